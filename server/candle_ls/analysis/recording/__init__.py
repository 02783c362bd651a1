"""Flattens a call tree into a record, with what it needs to succeed and which reads are to blame."""

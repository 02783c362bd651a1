"""Findings from records: one rule a file."""

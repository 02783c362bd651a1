"""Finds the entries of a workspace, and the callers of a function."""

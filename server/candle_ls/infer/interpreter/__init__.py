"""Runs the IR over the domain's values: control flow, places, patterns, loops and calls."""

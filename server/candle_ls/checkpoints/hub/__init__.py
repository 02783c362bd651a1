"""Fetches and caches the headers of checkpoints on the Hub."""

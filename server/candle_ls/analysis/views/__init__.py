"""What is derived from a record: rows, families, sizes, sites and trails."""

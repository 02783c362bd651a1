"""Editor features as plain data with byte offsets."""

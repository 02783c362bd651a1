"""The standard library, and a few crates that loaders use like it."""

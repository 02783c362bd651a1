"""Models of the parts of std, serde and the regex crates that loaders use."""

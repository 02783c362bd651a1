"""A partial evaluator of Rust, with models of std, serde and candle."""

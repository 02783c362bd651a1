"""What is built in: std, serde and candle."""

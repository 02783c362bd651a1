"""candle's builders, constructors and variables."""

"""candle's primitives. Every wrapper around them is evaluated from its source."""

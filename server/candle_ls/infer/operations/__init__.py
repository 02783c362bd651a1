"""What candle's operations do to shapes, dtypes and layouts, as pure rules."""

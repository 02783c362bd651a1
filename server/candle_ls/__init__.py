"""Tensor keys and shapes of candle models, worked out from their source."""

__version__ = "0.1.0"

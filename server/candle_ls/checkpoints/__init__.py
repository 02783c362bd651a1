"""Names, shapes and dtypes from checkpoint headers. Tensor data is never read."""

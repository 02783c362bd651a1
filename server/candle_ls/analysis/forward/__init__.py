"""The tensors of a model as they go through `forward`."""

"""Importing this registers every model."""

from .candle import builders, gguf, layers, roots, tensors, variables
from .std import basics, files, iterators, json_values, lists, maybe, regexes, serde, strings, tables

MODULES = (
    *(builders, gguf, layers, roots, tensors, variables),
    *(basics, files, iterators, json_values, lists, maybe, regexes, serde, strings, tables),
)

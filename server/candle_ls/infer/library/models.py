"""Importing this registers every model."""

from .candle import builders, gguf, layers, roots, tensors, variables
from .serde import json_values
from .serde import parsing as serde
from .std import basics, files, iterators, lists, maybe, regexes, strings, tables

MODULES = (
    *(builders, gguf, layers, roots, tensors, variables),
    *(basics, files, iterators, json_values, lists, maybe, regexes, serde, strings, tables),
)

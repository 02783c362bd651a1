"""What is built in: std, serde and candle. The evaluator is handed all of it as one table."""

from ..interpreter.builtins import Library
from ..interpreter.conversion import settle_default, settle_into
from ..interpreter.table import Builtins
from .candle import builders, gguf, layers, roots, tensor_maps, tensors, variables
from .entry_arguments import enter
from .serde import json_values, parsing
from .std import (
    adaptors,
    basics,
    cells,
    collecting,
    consumers,
    files,
    lists,
    maybe,
    numbers,
    regexes,
    sorting,
    strings,
    tables,
)

_MODULES = (
    *(builders, gguf, layers, roots, tensor_maps, tensors, variables),
    *(json_values, parsing),
    *(adaptors, basics, cells, collecting, consumers, files, lists, maybe, numbers, regexes, sorting, strings, tables),
)
_BUILTINS = Builtins()
_BUILTINS.add(entry for module in _MODULES for entry in module.BUILTINS.items())

LIBRARY = Library(
    _BUILTINS,
    {
        "default": settle_default,
        "into": settle_into,
        "collect": collecting.settle,
        "parse": strings.settle,
        "serde": parsing.settle,
        "deserializer": parsing.settle,
    },
    parsing.from_setting,
    enter,
)

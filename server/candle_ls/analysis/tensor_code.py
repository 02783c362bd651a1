"""Which functions compute with tensors, and through which model each is seen."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..project.definitions import Function
from ..project.modules import Module
from .workspace import Workspace

if TYPE_CHECKING:
    from .forward.shapes import TraceShapes

# Each starts with plain text, which is many times quicker to search for.
_NAMES_TENSOR = re.compile(rb"Tensor\b(?<!\wTensor)")
_APPLIES_A_MODULE = re.compile(rb"\.(?:forward|apply)\w*\(")


def tensor_functions_in(module: Module) -> list[Function]:
    """By their text alone, so that a file or a range with only loaders costs nothing."""
    functions = (function for inner in module.with_inline_modules() for function in inner.functions)
    return [one for one in functions if one.item.body and _may_compute(one.item.text) and one.span]


def _may_compute(text: bytes) -> bool:
    return bool(_NAMES_TENSOR.search(text) or _APPLIES_A_MODULE.search(text))


def traces_through(workspace: Workspace, module: Module, wanted: list[Function]) -> "dict[Function, TraceShapes]":
    """The first trace that gets to each function. The order of the traces does not depend on what is wanted."""
    found: dict[Function, TraceShapes] = {}
    for shapes in traces_for(workspace, module) if wanted else ():
        found |= {one: shapes for one in wanted if one not in found and shapes.trace.reaches(one)}
        if len(found) == len(wanted):
            break
    return found


def traces_for(workspace: Workspace, module: Module) -> "Iterator[TraceShapes]":
    """Bound models first, then the file's own, and last each function that none of them gets to, on its own."""
    own = workspace.records_for(workspace.entries.loaders_in(module)).values()
    records = dict.fromkeys([*workspace.bound_records(), *(record for records in own for record in records)])
    left = sorted(tensor_functions_in(module), key=_callers_first)
    for record in sorted(records, key=lambda one: (not one.is_bound, one.entry.module.file is not module.file)):
        if any(function.enabled for function in left) and not record.was_given_up:
            yield (shapes := workspace.tracer.of_record(record))
            left = [function for function in left if not shapes.trace.reaches(function)]
    while left:
        yield (shapes := workspace.tracer.of_function(left.pop(0)))
        left = [function for function in left if not shapes.trace.reaches(function)]


def _callers_first(function: Function) -> tuple[bool, bool, int]:
    """A guess: a model is public, and is written below its parts."""
    return not function.item.public, function.name != "forward", -function.span.start

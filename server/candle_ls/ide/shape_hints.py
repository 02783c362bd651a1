"""Inlay hints: the shape of the tensor that each line gives."""

from collections.abc import Iterator
from functools import lru_cache

from ..analysis.forward.shapes import Shown, shape_text
from ..analysis.tensor_code import traces_through
from ..analysis.workspace import Workspace
from ..project.definitions import Function
from ..project.modules import Module
from .escape import printable

_MAX_LISTED = 8  # values in a tooltip
_MAX_REMEMBERED = 500  # tooltips


def shape_hints(workspace: Workspace, module: Module, functions: list[Function]) -> Iterator[tuple[int, str, str]]:
    """Each with its offset in the file, its label and its tooltip."""
    for function, shapes in traces_through(workspace, module, functions).items():
        start = function.span.start
        for line in workspace.tracer.lines_of(shapes, function):
            yield start + line.offset, printable(line.label), _tooltip(*line.values)


@lru_cache(maxsize=_MAX_REMEMBERED)
def _tooltip(*values: Shown) -> str:
    texts = (f"{'?' if one.shape is None else shape_text(one.shape)} {one.dtype or ''}" for one in values)
    return "\n".join(list(dict.fromkeys(printable(text.strip()) for text in texts))[:_MAX_LISTED])

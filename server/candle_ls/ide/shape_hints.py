"""Inlay hints: the shape of the tensor that each line gives."""

from collections.abc import Iterator

from ..analysis.forward.lines import LineShape
from ..analysis.forward.shapes import shape_text
from ..analysis.tensor_code import traces_through
from ..analysis.workspace import Workspace
from ..project.definitions import Function
from ..project.modules import Module
from .escape import printable

_MAX_LISTED = 8  # values in a tooltip


def shape_hints(workspace: Workspace, module: Module, functions: list[Function]) -> Iterator[tuple[int, str, str]]:
    """Each with its offset in the file, its label and its tooltip."""
    for function, shapes in traces_through(workspace, module, functions).items():
        start = function.span.start
        for line in workspace.tracer.lines_of(shapes, function):
            yield start + line.offset, printable(line.label), _tooltip(line)


def _tooltip(line: LineShape) -> str:
    texts = (f"{'?' if one.shape is None else shape_text(one.shape)} {one.dtype or ''}" for one in line.values)
    return "\n".join(list(dict.fromkeys(printable(text.strip()) for text in texts))[:_MAX_LISTED])

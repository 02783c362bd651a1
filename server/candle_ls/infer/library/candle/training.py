"""Where a `Var` goes once it is made."""

from collections.abc import Iterator

from ....syntax import ir
from ...domain.structure import contents
from ...domain.values import Tensor, Value
from ...interpreter.events import Training
from ...interpreter.frame import Frame

_MAX_SEARCHED = 2000


def _variables(values: tuple[Value, ...]) -> Iterator[Tensor]:
    queue = list(values)
    for value in queue:
        if type(value) is Tensor:
            if value.variable is not None:
                yield value
        elif len(queue) < _MAX_SEARCHED:
            queue += contents(value)


def holds_variable(frame: Frame, values: tuple[Value, ...]) -> bool:
    return frame.evaluator.has_variables and any(_variables(values))


def note_escapes(frame: Frame, values: tuple[Value, ...]) -> None:
    """A `Var` that goes into a list or into unknown code may reach an optimizer."""
    for tensor in _variables(values) if frame.evaluator.has_variables else ():
        if tensor.is_var:
            frame.note(ir.Located(0, 0), Training("escape", tensor.variable))

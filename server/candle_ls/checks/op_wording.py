"""The words and places for a finding about one operation."""

from collections.abc import Iterable

from ..analysis.forward.digests import is_in_candle_nn
from ..analysis.forward.failures import Step
from ..analysis.forward.origins import Test, origin_of_operand
from ..analysis.forward.shapes import TraceShapes
from ..analysis.recording.record import Spot, name_spot, node_spot
from ..analysis.views.sites import is_own
from ..infer import Operated, Repeated, Size, Symbol, Tensor
from .finding import Note

_MAX_OPERANDS = 4
_TAKING_A_SHAPE = ("reshape", "broadcast_as", "expand", "from_vec", "from_slice")


class OperationText:
    """`steps` lead from the operation out to the outermost call."""

    def __init__(self, shapes: TraceShapes, steps: tuple[Step, ...]) -> None:
        event = steps[0].noted.event
        assert isinstance(event, Operated)
        self._operation = event
        self._steps = [step for step in steps if step.noted.node.end] or list(steps)
        self.written = next((step for step in self._steps if not is_in_candle_nn(step.call.code)), self._steps[-1])
        self._own = next((step for step in self._steps if is_own(step.call.code)), self.written)
        # A model of a dependency that is run with open inputs has no call of the user's above it.
        entry = shapes.trace.entry
        self._entry = entry if is_own(entry) and not is_own(self._own.call.code) else None
        self._words = shapes.of(self._own.call.code)

    @property
    def spot(self) -> Spot:
        return name_spot(self._entry) if self._entry else _spot_of(self._own)

    @property
    def subject(self) -> str:
        name = f"`{self._operation.name.rpartition('::')[2]}`"
        if self._entry:
            return f"{name} in `{self.written.call.code.short_name}`"
        if self._own is self._steps[0]:
            return name
        is_in_a_layer = self._own is self.written
        inner = self._steps[self._steps.index(self._own) - 1] if is_in_a_layer else self.written
        return f"{name} in `{inner.call.code.short_name}`"

    def size(self, size: Size) -> str:
        text = self._words.size_text(size, self._own.call.scenario)
        return "?" if text is None else str(text)

    def shape(self, tensor: Tensor) -> str:
        return self._words.tensor_text(Tensor(tensor.shape), self._own.call.scenario)

    def tensors_at(self, position: int) -> list[Tensor]:
        operand = self._operation.operands[position]
        items = (
            operand if isinstance(operand, tuple) else operand.children if isinstance(operand, Repeated) else [operand]
        )
        return list(dict.fromkeys(item for item in items if isinstance(item, Tensor)))[:_MAX_OPERANDS]

    def operands(self, at_fault: Iterable[int] = ()) -> str:
        """All of them, unless there are many."""
        positions = range(len(self._operation.operands))
        tensors = [tensor for position in positions for tensor in self.tensors_at(position)]
        if len(tensors) > _MAX_OPERANDS:
            tensors = [tensor for position in at_fault for tensor in self.tensors_at(position)]
        texts = [self._words.tensor_text(tensor, self._own.call.scenario) for tensor in tensors]
        *others, last = [*texts, *self._target()] or ["its input"]
        return f"{', '.join(others)} and {last}" if others else last

    def _target(self) -> list[str]:
        wanted = self._operation.operands[-1]
        if self._operation.name not in _TAKING_A_SHAPE or not isinstance(wanted, tuple):
            return []
        sizes = (self.size(size) if isinstance(size, (int, Symbol)) else "()" for size in wanted)
        return [f"the shape [{', '.join(sizes)}]"]

    def way(self) -> list[Note]:
        """From the operation out to the finding."""
        inner = self._steps if self._entry else self._steps[: self._steps.index(self._own)]
        kept = [step for step in inner if step is self._steps[0] or not is_in_candle_nn(step.call.code)]
        words = ("the operation is in" if step is self._steps[0] else "through" for step in kept)
        return [
            (_spot_of(step), f"{word} `{step.call.code.short_name}`") for word, step in zip(words, kept, strict=True)
        ]

    def origin(self, has_it: Test, what: str) -> list[Note]:
        spot = origin_of_operand(self.written.call, self.written.noted, has_it)
        return [] if spot is None else [(spot, f"{what} comes from here")]


def _spot_of(step: Step) -> Spot:
    return node_spot(step.call.code, step.noted.node)

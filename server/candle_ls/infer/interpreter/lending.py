"""Carries what references point to into a call and out again.

A `&mut` is exclusive, so it is exact to copy its slot into a cell of the callee, and to copy the cell back at the end.
The cells are part of the call's key, so a call still depends on its key alone. Invariant: cells are numbered in the
order in which they are met, so two calls that differ only in where their caller keeps things have the same key.
"""

from collections.abc import Callable, Iterable

from ..domain.conditions import Condition
from ..domain.joins import join
from ..domain.symbols import HAS_REFS, UNSET
from ..domain.values import Ref, Value, Values, flags_of, map_children
from .events import Outcome
from .frame import ESCAPED, Frame
from .places import forgotten


def _renumbered(value: Value, number_of: Callable[[int], int], done: dict[int, Value]) -> Value:
    """A part that the value holds many times is renumbered once."""
    if isinstance(value, Ref):
        return Ref(number_of(value.slot), value.path)
    if not flags_of(value) & HAS_REFS:
        return value
    if id(value) not in done:
        done[id(value)] = map_children(value, lambda part: _renumbered(part, number_of, done))
    return done[id(value)]


class Packing:
    """Gives the slots that values point to the numbers of cells."""

    def __init__(self, frame: Frame, first: Iterable[int] = ()) -> None:
        self._frame = frame
        self.slots = list(first)

    def _number_of(self, slot: int) -> int:
        if slot not in self.slots:
            self.slots.append(slot)
        return -1 - self.slots.index(slot)

    def pack(self, value: Value) -> Value:
        return _renumbered(value, self._number_of, {})

    def cells(self) -> Values:
        """The list of slots grows while it is walked, since a cell may point to another."""
        return tuple([self.pack(self._frame.slots.get(slot, UNSET)) for slot in self.slots])


def take_back(frame: Frame, lent: list[int], outcome: Outcome, propagates: bool) -> Value:
    """Stores the cells of a finished call, and gives its value."""
    slots = lent + [frame.new_cell(UNSET).slot for _ in outcome.cells[len(lent) :]]

    def unpack(value: Value) -> Value:
        return _renumbered(value, lambda number: slots[-1 - number], {})

    on_error: dict[int, Value] = {}
    for slot, cell in zip(lent, outcome.cells_on_error, strict=False):
        is_known = cell is not UNSET
        on_error[slot] = (
            unpack(cell) if is_known else forgotten(frame, frame.slots[slot], "a value that a failed call may change")
        )
    if on_error and propagates:
        frame.slots.update(on_error)
        frame.note_error()
    succeeds: Condition = propagates or outcome.succeeds
    frame.slots.update(on_error)
    for slot, cell in zip(slots, outcome.cells, strict=False):
        frame.slots[slot] = cell if cell is ESCAPED else join(succeeds, unpack(cell), on_error.get(slot, UNSET))
    return unpack(outcome.value)

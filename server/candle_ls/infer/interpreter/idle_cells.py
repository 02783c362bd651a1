"""Keeps the shared cells that loading has no use for out of the keys of calls.

A registry that travels with the builder changes at every layer, so no call that is lent it would ever be made twice.
It is given up once it holds nothing that a name or a shape could come from, and is then no longer lent. Invariant:
this only makes the content of a cell unknown, and never that of a cell with a builder.
"""

from ..domain.arithmetic import is_bool
from ..domain.symbols import HAS_REFS, OPAQUE, is_opaque
from ..domain.values import Choice, Maybe, Ref, Seq, Shared, Struct, Table, Value, Values, children_of, part_count, walk
from ..limits import MAX_VALUE_PARTS
from .frame import ESCAPED, Frame, without_cells
from .places import forget


def give_up_registries(frame: Frame) -> None:
    """At the end of a call, among the shared cells that it was lent."""
    key = frame.key
    lent = {Ref(-1 - number): old for number, old in enumerate(key.cells)}
    idle = [cell for cell, old in lent.items() if _has_become_idle(old, frame.slots[cell.slot])]
    if not idle:
        return
    for part in walk((key.args or (), key.cells, key.closure or ()), HAS_REFS):
        if isinstance(part, Shared) and part.place in idle:
            forget(frame, part, ESCAPED.reason)


def without_escaped(frame: Frame, args: Values) -> Values:
    escaped = {slot for slot, content in frame.slots.items() if content is ESCAPED}
    return tuple([without_cells(arg, escaped) for arg in args]) if escaped else args


def _has_become_idle(old: Value, new: Value) -> bool:
    if new is old or new is ESCAPED or part_count(new) > MAX_VALUE_PARTS:
        return False
    return _is_blank(new) and not _unknowns_in(new) <= _unknowns_in(old)


def _is_blank(value: Value) -> bool:
    """It holds only unknowns, flags and empty containers."""
    if isinstance(value, Table):
        return not value.keys
    if isinstance(value, Seq):
        return not value.items
    if isinstance(value, (Choice, Maybe, tuple)) or (isinstance(value, Struct) and not value.variant):
        return all(map(_is_blank, children_of(value)))
    return is_opaque(value) or is_bool(value)


def _unknowns_in(value: Value) -> set[Value]:
    return set(filter(is_opaque, walk(value, OPAQUE)))

"""Lets one pass of a loop stand for all of them, although each changes its own item of a list.

`for (i, layer) in layers.iter_mut().enumerate() { caches[i] = … }` writes to two lists. Before the pass, each list of
layers or caches that the loop's range fits is focused on the index. Invariant: within the pass only that item can be
read or written, so no pass sees what another one does. Afterwards the item that one pass left is that of every pass.
"""

from collections.abc import Callable

from ..domain.containers import items_of, length_of
from ..domain.substitution import at_index
from ..domain.symbols import HAS_FOCUS, HAS_REFS, HAS_TENSOR, LoopIndex
from ..domain.values import Focused, Maybe, Repeated, Seq, Struct, Value, children_of, flags_of, map_children
from ..resolve.inference import type_of
from .frame import NOWHERE, Frame, Slots
from .parts import uniform_item


def focus(frame: Frame, index: LoopIndex, skipped: frozenset[int]) -> None:
    for slot, value in frame.slots.items():
        if (slot < 0 or slot in frame.code.body.mutable) and slot not in skipped:
            frame.slots[slot] = _focused(value, index)


def _focused(value: Value, index: LoopIndex) -> Value:
    if isinstance(value, (Seq, Repeated)):
        item = _item_of_each_pass(value, index)
        is_state = item is not None and (isinstance(item, Maybe) or flags_of(item) & HAS_TENSOR)
        return Focused(index, item, value) if item is not None and is_state else value
    if isinstance(value, Focused):
        return Focused(value.index, _focused(value.item, index), value.whole)
    if not isinstance(value, (Struct, Maybe, tuple)):
        return value
    parts = tuple([_focused(part, index) for part in children_of(value)])
    if all(new is old for new, old in zip(parts, children_of(value), strict=True)):
        return value
    return parts if isinstance(value, tuple) else value.rebuild(parts)


def _item_of_each_pass(items: Seq | Repeated, index: LoopIndex) -> Value | None:
    if length_of(items) != index.end or items.flags & HAS_REFS:
        return None
    if isinstance(items, Seq):
        return uniform_item(items, index)
    is_covered = items.index.start == 0 and (index.start == 0 or items_of(items) is not None)
    return at_index(items.index, index).value(items.item) if is_covered else None


def unfocus(frame: Frame, index: LoopIndex, first_exit: int) -> Slots:
    """Puts the lists back as they were before the pass. Gives the slots that had any, as the pass left them."""
    left = {slot: value for slot, value in frame.slots.items() if flags_of(value) & HAS_FOCUS}
    frame.slots.update({slot: _replaced(value, index, lambda one: one.whole) for slot, value in left.items()})
    for jump in frame.exits[first_exit:]:
        for slot, value in jump.slots.items():
            jump.slots[slot] = _replaced(value, index, lambda one: _after_some_passes(frame, one))
    return left


def _replaced(value: Value, index: LoopIndex, replace: Callable[[Focused], Value]) -> Value:
    if isinstance(value, Focused) and value.index == index:
        return replace(value)
    if not flags_of(value) & HAS_FOCUS:
        return value
    return map_children(value, lambda part: _replaced(part, index, replace))


def apply_passes(frame: Frame, index: LoopIndex, left: Slots, are_all_run: bool) -> None:
    """Changes each list that was focused in the way in which the pass changed its item."""

    def merged(now: Value, after: Value) -> Value:
        if not flags_of(after) & HAS_FOCUS:
            return now
        if isinstance(after, Focused) and after.index == index:
            return _after_all_passes(frame, after) if are_all_run else _after_some_passes(frame, after)
        ours, theirs = children_of(now), children_of(after)
        if type(now) is not type(after) or len(ours) != len(theirs):
            return frame.unknown(NOWHERE, "a value that a loop changes")
        parts = iter(theirs)
        return map_children(now, lambda part: merged(part, next(parts)))

    frame.slots.update({slot: merged(frame.slots[slot], after) for slot, after in left.items() if slot in frame.slots})


def _is_unchanged(focused: Focused) -> bool:
    whole = focused.whole
    return isinstance(whole, (Seq, Repeated)) and focused.item == _item_of_each_pass(whole, focused.index)


def _after_some_passes(frame: Frame, focused: Focused) -> Value:
    """It keeps its type, so that later calls of its layers are still followed."""
    if _is_unchanged(focused):
        return focused.whole
    return frame.unknown(NOWHERE, "a list that a loop changes in part", type_of(focused.whole))


def _after_all_passes(frame: Frame, focused: Focused) -> Value:
    index, item, whole = focused.index, focused.item, focused.whole
    if _is_unchanged(focused) or flags_of(item) & HAS_REFS:
        return _after_some_passes(frame, focused)
    known, span = items_of(whole), index.range
    if known is not None and span is not None:
        return Seq((*known[: span.start], *(at_index(index, number).value(item) for number in span)))
    assert isinstance(whole, Repeated)
    return Repeated(whole.index, at_index(index, whole.index).value(item))

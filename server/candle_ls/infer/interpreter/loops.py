"""Runs a loop's body: once for all members where that is exact or nothing more is known, and else once for each.

A loop with a known range is first tried as a family: one pass, with a symbol for its index. That is exact if the pass
changes nothing outside itself, and if nothing in it needs the index's value; whatever does raises `Unroll`. A loop with
no known range also runs with a symbol. Each variable that the pass changes is widened and the pass is run again, until
the state before the pass covers the state after it. That state then holds before every pass, and after the last.
"""

from collections.abc import Callable
from itertools import islice, pairwise
from typing import NamedTuple

from ...syntax import ir
from ..domain.arithmetic import compare
from ..domain.atoms import Happens
from ..domain.conditions import Condition, conjuncts, holds, truth
from ..domain.containers import items_of
from ..domain.dimensions import Size
from ..domain.growing_lists import after_last_pass, grown
from ..domain.joins import widen
from ..domain.numbers import FLOATS, INTEGERS
from ..domain.per_pass import of_each_pass
from ..domain.rust_types import VEC, Type
from ..domain.substitution import at_index
from ..domain.symbols import (
    HAS_BUILDER,
    HAS_REFS,
    HAS_TENSOR,
    OPAQUE,
    UNSET,
    VOLATILE,
    LoopIndex,
    StoredUnalike,
    Unroll,
    is_opaque,
    refuse_speculation,
)
from ..domain.values import Captured, Choice, Ref, Repeated, Seq, Shared, Value, Values, flags_of, refs_in, walk
from ..limits import MAX_IDLE_STEPS, MAX_ITEMS, MAX_OPEN_EXITS, MAX_PASSES, MAX_TENSOR_LOOP_STEPS, MAX_WIDENINGS
from ..resolve.inference import type_of
from .events import Called, Evaluated, Pass, Read, Requirement
from .focus import apply_passes, focus, unfocus
from .frame import ESCAPED, Diverged, Frame, Slots, Snapshot
from .places import escape, forget, forgotten, note_lost, reachable

_MIN_SAMPLE_STEPS = 300  # before the cost of the other passes is foreseen
_MIN_FAMILY = 3
_MIN_HALVED = 128  # more than any stack of layers, whose passes often differ
_NO_ITEMS = Seq(())

Body = Callable[[Size], object]


class _ChangesState(Unroll):
    """The pass leaves another state than it found."""


class Loop(NamedTuple):
    node: ir.Located
    name: str = "i"
    inner_slots: range = range(0)
    appended: frozenset[int] = frozenset()  # lists that the body only pushes to


def appended_lists(frame: Frame, slots: frozenset[int]) -> frozenset[int]:
    """The slots that hold the lists themselves."""
    found = set()
    for slot in slots:
        value = frame.slots.get(slot, UNSET)
        place = value.place if isinstance(value, Captured) else value
        if isinstance(place, Ref) and not place.path:
            slot, value = place.slot, frame.slots.get(place.slot, UNSET)
        if value is not UNSET and (isinstance(value, (Seq, Repeated)) or is_opaque(value)):
            found.add(slot)
    return frozenset(found)


def is_not_empty(index: LoopIndex) -> Condition:
    return holds(Happens("the loop runs", index)) if index.end is None else compare(">", index.end, index.start)


def repeat(frame: Frame, loop: Loop, start: Size, end: Size | None, body: Body) -> None:
    refuse_speculation(start, end)
    if start == end:
        return
    if isinstance(start, int) and (end is None or isinstance(end, int)):
        if end is not None and end <= start:
            return
        before = frame.snapshot()
        if _run_known(frame, loop, int(start), None if end is None else int(end), body, _MIN_HALVED):
            return
        frame.restore(before)
    _run_widened(frame, loop, LoopIndex(loop.name, start, end, frame.depth), body)


def _run_known(frame: Frame, loop: Loop, start: int, end: int | None, body: Body, least_halved: int) -> bool:
    """As one family, or in halves where one absent expert leaves hundreds of others alike, or pass by pass."""
    may_be_family = end is not None and end - start >= _MIN_FAMILY and frame.evaluator.speculates
    worthwhile = HAS_BUILDER | HAS_TENSOR if frame.evaluator.follows_tensors else HAS_BUILDER
    if end is not None and may_be_family and any(flags_of(value) & worthwhile for value in frame.slots.values()):
        before = frame.snapshot()
        refusal = _run_as_family(frame, loop, start, end, body)
        if refusal is None:
            return True
        frame.restore(before)
        if refusal is _ChangesState and frame.evaluator.follows_tensors:
            return _run_peeled(frame, loop, start, end, body)
        if refusal is StoredUnalike and end - start >= least_halved:
            halves = pairwise((start, (start + end) // 2, end))
            return all(_run_known(frame, loop, first, last, body, 2 * _MIN_FAMILY) for first, last in halves)
    return _run_each(frame, loop, start, end, body)


def _run_peeled(frame: Frame, loop: Loop, start: int, end: int, body: Body) -> bool:
    """The first layer often differs from the others, as where it makes the mask that they reuse."""
    if not _run_each(frame, loop, start, start + 1, body):
        return False
    before = frame.snapshot()
    if _run_as_family(frame, loop, start + 1, end, body) is None:
        return True
    frame.restore(before)
    return _run_each(frame, loop, start + 1, end, body)


def _run_each(frame: Frame, loop: Loop, start: int, end: int | None, body: Body) -> bool:
    outer, base, progress = frame.loops, len(frame.guard), _Progress(frame)
    last = start + MAX_PASSES + 1
    try:
        for number in range(start, last if end is None else min(end, last)):
            frame.evaluator.budget.spend(1)
            frame.loops = (*outer, Pass(loop.name, number))
            body(number)
            answers = [truth(part) for part in frame.guard[base:]]
            if False in answers:
                raise Diverged
            if answers.count(None) > (0 if end is None else MAX_OPEN_EXITS):
                return False
            if not frame.is_patient and progress.is_idle(number + 1 - start, None if end is None else end - number - 1):
                frame.gave_up = True
                return False
    finally:
        frame.loops = outer
    return end is not None and end - start <= MAX_PASSES


class _Progress:
    """Tells a loop that builds layers from one that fills a table or trains."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._budget = frame.evaluator.budget
        self._steps, self._events = self._budget.steps, len(frame.events)  # when it last asked for a new key
        self._seen: set[object] = set()
        self._first_event, self._before_pass = self._events, self._steps

    def is_idle(self, passes_done: int, passes_left: int | None) -> bool:
        spent = self._budget.steps - self._steps
        last_pass, self._before_pass = self._budget.steps - self._before_pass, self._budget.steps
        if passes_left == 0 or spent < _MIN_SAMPLE_STEPS:
            return False
        if self._has_new_key():
            self._steps = self._budget.steps
            return False
        if self._frame.evaluator.follows_tensors and self._computes_tensors():
            # Later passes are often remembered calls, so the first says little about them.
            to_come = last_pass * (passes_left or 0) if passes_done > 1 else 0
            return spent + to_come > MAX_TENSOR_LOOP_STEPS
        to_come = 0 if self._seen or passes_left is None else spent // passes_done * passes_left
        return spent + to_come > MAX_IDLE_STEPS

    def _computes_tensors(self) -> bool:
        events = islice(self._frame.events, self._first_event, None)
        return any(isinstance(event, Evaluated) and flags_of(event.value) & HAS_TENSOR for *_, event in events)

    def _has_new_key(self) -> bool:
        events, self._events = self._frame.events[self._events :], len(self._frame.events)
        is_new = False
        for *_, event in events:
            if isinstance(event, Called) and event.invocation not in self._seen:
                self._seen.add(event.invocation)
                events += event.invocation.events
            elif isinstance(event, Read) and event.key not in self._seen:
                self._seen.add(event.key)
                is_new = True
        return is_new


def _run_once(frame: Frame, loop: Loop, index: LoopIndex, body: Body, focused: Slots) -> tuple[()]:
    """Leaves in each appended list what one pass adds to it, and in `focused` what it does to its own items."""
    outer, first_exit = frame.loops, len(frame.exits)
    frame.slots.update(dict.fromkeys(loop.appended, _NO_ITEMS))
    frame.loops, frame.depth = (*outer, index), frame.depth + 1
    if frame.evaluator.follows_tensors:
        focus(frame, index, loop.appended)
    try:
        body(index)
    finally:
        frame.loops, frame.depth = outer, frame.depth - 1
        if frame.evaluator.follows_tensors:
            focused.update(unfocus(frame, index, first_exit))
    return ()


def changed_slots(frame: Frame, loop: Loop, before: Snapshot) -> list[int]:
    after = frame.slots
    return [
        slot
        for slot, old in before.slots.items()
        if (new := after.get(slot, old)) is not old
        and slot not in loop.inner_slots
        and slot not in loop.appended
        and old != new
    ]


def _run_as_family(frame: Frame, loop: Loop, start: int, end: int, body: Body) -> type[Unroll] | None:
    """None if one pass could stand for all of them, and else why not."""
    before = frame.snapshot()
    index = LoopIndex(loop.name, start, end, frame.depth, is_exact=True)
    focused: Slots = {}
    try:
        _run_once(frame, loop, index, body, focused)
    except Unroll as refusal:
        if refusal.outermost_depth != before.depth:
            raise
        return type(refusal)
    except Diverged:
        return Unroll
    if len(frame.events) == before.events or len(frame.exits) > before.exits:
        return Unroll
    for slot in changed_slots(frame, loop, before):
        if not (is_opaque(before.slots[slot]) and is_opaque(frame.slots[slot])):
            return _ChangesState
    added = tuple(frame.slots[slot] for slot in loop.appended)
    if not all(isinstance(items, (Seq, Repeated)) for items in added) or not _holds_only_idle_cells(
        frame, added, before
    ):
        return Unroll
    _tell_passes_apart(frame, loop, index, focused, before)
    apply_passes(frame, index, focused, are_all_run=True)
    _append_all(frame, loop, index, before)
    return None


def _tell_passes_apart(frame: Frame, loop: Loop, index: LoopIndex, focused: Slots, before_loop: Snapshot) -> None:
    if frame.evaluator.follows_tensors:
        shared = tuple(before_loop.slots.values())
        frame.slots.update({slot: of_each_pass(frame.slots[slot], index, shared) for slot in loop.appended})
        focused.update({slot: of_each_pass(value, index, shared) for slot, value in focused.items()})


def _holds_only_idle_cells(frame: Frame, added: Values, before: Snapshot) -> bool:
    """One cell cannot stand for a cell in each layer. A new one that no loading needs, such as a cache, is given up."""
    if not flags_of(added) & HAS_REFS:
        return True
    if frame.evaluator.follows_tensors:
        return False
    cells = [one.place for one in walk(added, HAS_REFS) if isinstance(one, Shared)]
    are_new = all(ref in cells and ref.slot not in before.slots for ref in refs_in(added))
    return are_new and not flags_of(reachable(frame, tuple(cells))) & HAS_BUILDER


def _run_widened(frame: Frame, loop: Loop, index: LoopIndex, body: Body) -> None:
    reached = holds(Happens(f"the loop reaches {loop.name}", (index, frame.fresh_identity()), OPAQUE))
    identity, leaves_early = frame.fresh_identity(), False
    focused: Slots = {}
    before_loop = frame.snapshot()
    for _ in range(MAX_WIDENINGS):
        before = frame.snapshot()
        focused.clear()
        try:
            frame.branch(reached if leaves_early else True, lambda: _run_once(frame, loop, index, body, focused), tuple)
            must_guard = len(frame.exits) > before.exits and index.end is not None and not leaves_early
        except Diverged:
            if frame.evaluator.follows_tensors and len(frame.exits) == before.exits:
                raise  # a stack of layers is not empty
            must_guard = True
        pairs = {slot: (before.slots[slot], frame.slots[slot]) for slot in changed_slots(frame, loop, before)}
        widened = {slot: _widened(frame, slot, *pair, index, identity) for slot, pair in pairs.items()}
        if not must_guard and all(value == before.slots[slot] for slot, value in widened.items()):
            _tell_passes_apart(frame, loop, index, focused, before_loop)
            _finish_widened(frame, loop, index, before, list(pairs))
            apply_passes(frame, index, focused, are_all_run=not leaves_early)
            return
        if frame.evaluator.follows_tensors and _is_certain_to_fail(frame.requirements[before.requirements :], before):
            _finish_widened(frame, loop, index, before, list(pairs))
            frame.slots.update(widened)
            return  # a wider state would hide the failure
        leaves_early |= must_guard
        frame.restore(before)
        frame.slots.update(widened)
        for slot, pair in pairs.items():
            _let_go(frame, loop, pair, widened[slot])
    _give_up(frame, loop)


def _is_certain_to_fail(requirements: list[Requirement], before: Snapshot) -> bool:
    return any(needed.guard == before.guard and truth(needed.condition) is False for needed in requirements)


def _widened(frame: Frame, slot: int, before: Value, after: Value, index: LoopIndex, identity: object) -> Value:
    if before is ESCAPED or after is ESCAPED:
        return ESCAPED
    if frame.evaluator.follows_tensors and (items := grown(before, after, index, (identity, slot))):
        return items
    name = frame.code.body.names[slot] if slot >= 0 else ""
    return widen(before, after, name or "n", (identity, slot))


def _let_go(frame: Frame, loop: Loop, values: Values, widened: Value) -> None:
    """What the widened value no longer points to may be written through it all the same."""
    kept = set(refs_in(widened))
    dropped = tuple(ref for ref in refs_in(values) if ref not in kept and ref.slot in frame.slots)
    escape(frame, loop.node, dropped, "a loop whose length is not known")


def _give_up(frame: Frame, loop: Loop) -> None:
    reason = "a loop whose variables do not settle"
    everything = tuple(frame.slots.values())
    escape(frame, loop.node, everything, reason)
    for slot in frame.code.body.mutable.intersection(frame.slots) | loop.appended:
        frame.slots[slot] = forgotten(frame, frame.slots[slot], reason)


def _finish_widened(frame: Frame, loop: Loop, index: LoopIndex, before: Snapshot, changed: list[int]) -> None:
    frame.slots.update({slot: after_last_pass(before.slots[slot], index) for slot in changed})
    if not frame.evaluator.follows_tensors:
        runs, own = conjuncts(is_not_empty(index)), frame.requirements[before.requirements :]
        frame.requirements[before.requirements :] = [needed._replace(guard=needed.guard + runs) for needed in own]
    _append_all(frame, loop, index, before)
    for slot in loop.appended if len(frame.exits) > before.exits else ():
        frame.slots[slot] = unknown_list(frame, loop.node, frame.slots[slot])
        for jump in frame.exits[before.exits :]:
            jump.slots[slot] = frame.slots[slot]


def _append_all(frame: Frame, loop: Loop, index: LoopIndex, before: Snapshot) -> None:
    for slot in loop.appended:
        old, added = before.slots[slot], frame.slots[slot]
        forget(frame, added, "a value that a list of layers holds")
        head, each, span = items_of(old), items_of(added), index.range
        if added == _NO_ITEMS:
            frame.slots[slot] = old
        elif old == _NO_ITEMS and isinstance(added, Seq) and len(added.items) == 1 and index.end is not None:
            frame.slots[slot] = Repeated(index, added.items[0])
        elif index.is_exact and span and head is not None and each is not None and len(each) * len(span) <= MAX_ITEMS:
            frame.slots[slot] = Seq((*head, *(at_index(index, number).value(item) for number in span for item in each)))
        else:
            frame.slots[slot] = unknown_list(frame, loop.node, (old, added))


def unknown_list(frame: Frame, node: ir.Located, contents: Value) -> Value:
    reason = "a list whose length is not known"
    note_lost(frame, node, (contents,), reason)
    forget(frame, contents, f"a value in {reason}")
    make = frame.volatile if flags_of(contents) & VOLATILE else frame.unknown
    return make(node, reason, Type(VEC.head, (_item_type(contents),)))


def _item_type(contents: Value) -> Type | None:
    """Of a list, or of a list and what is added to it."""
    parts: list[Value] = list(contents) if isinstance(contents, tuple) else [contents]
    for part in parts:
        if isinstance(part, (Seq, Repeated, Choice)):
            parts += part.children[:2]
        declared = None if isinstance(part, (Seq, Repeated, LoopIndex)) else type_of(part)
        item = declared.arg(0) if declared and declared.head == VEC.head else declared
        if item and (item.head in INTEGERS or item.head in FLOATS):
            return item
    return None

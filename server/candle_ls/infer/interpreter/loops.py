"""Runs a loop's body: once for all members where that is exact or nothing more is known, and else once for each."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from ...syntax import ir
from ..domain.arithmetic import USIZE, compute
from ..domain.equality import as_condition
from ..domain.logic import BOOL, literals, truth
from ..domain.structure import StoredUnalike, Unroll, carries_builder, refuse_speculation, substitute, widen
from ..domain.values import INDEX, OPAQUE, SPECULATIVE_SHIFT, Condition, Repeated, Seq, Sym, Type, Value
from .calls import lose
from .events import Called, Pass, Read
from .frame import Diverged, Frame, Snapshot
from .symbols import MAX_ITEMS, items_of

MAX_PASSES = 10_000
MAX_IDLE_STEPS = 3000  # in a loop that loads nothing new, such as one that fills a table of sines
MAX_OPEN_EXITS = 32  # conditions, not known, under which an earlier pass left the loop
_MIN_SAMPLE_STEPS = 300  # before the cost of the other passes is foreseen
_MIN_FAMILY = 3
_MIN_HALVED = 128  # more than any stack of layers, whose passes often differ
_MAX_WIDENINGS = 5

Body = Callable[[Value], object]


class Loop(NamedTuple):
    node: ir.Located
    name: str = "i"
    inner_slots: range = range(0)
    appended: frozenset[int] = frozenset()  # lists that the body only pushes to


def index_symbol(name: str, start: Value, end: Value, depth: int, flags: int = 0) -> Sym:
    """An end of None is not known at all."""
    return Sym("loop", (name, start, end, depth), USIZE, INDEX | flags, leaf=True)


def is_not_empty(index: Sym) -> Condition:
    _, start, end, _ = index.args
    return (
        Sym("maybe", ("the loop runs", index), BOOL, leaf=True)
        if end is None
        else as_condition(compute(">", end, start))
    )


def repeat(frame: Frame, loop: Loop, start: Value, end: Value, body: Body) -> None:
    refuse_speculation(start)
    refuse_speculation(end)
    if type(start) is int and (end is None or type(end) is int):
        if end is not None and end <= start:
            return
        before = frame.snapshot()
        if _run_known(frame, loop, start, end, body, _MIN_HALVED):
            return
        frame.restore(before)
    _run_widened(frame, loop, index_symbol(loop.name, start, end, frame.depth), body)


def _run_known(frame: Frame, loop: Loop, start: int, end: int | None, body: Body, least_halved: int) -> bool:
    """As one family, or in halves where one absent expert leaves hundreds of others alike, or pass by pass."""
    if (
        end is not None
        and end - start >= _MIN_FAMILY
        and frame.evaluator.speculates
        and any(map(carries_builder, frame.slots))
    ):
        before = frame.snapshot()
        refusal = _run_as_family(frame, loop, start, end, body)
        if refusal is None:
            return True
        frame.restore(before)
        if refusal is StoredUnalike and end - start >= least_halved:
            halves = pairwise((start, (start + end) // 2, end))
            return all(_run_known(frame, loop, first, last, body, 2 * _MIN_FAMILY) for first, last in halves)
    return _run_each(frame, loop, start, end, body)


def _run_each(frame: Frame, loop: Loop, start: int, end: int | None, body: Body) -> bool:
    outer, base, progress = frame.loops, len(frame.guard), _Progress(frame)
    try:
        for number in range(start, start + MAX_PASSES + 1 if end is None else min(end, start + MAX_PASSES + 1)):
            frame.evaluator.spend(1)
            frame.loops = (*outer, Pass(loop.name, number))
            body(number)
            answers = [truth(literal) for literal in frame.guard[base:]]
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
        self._steps, self._events = frame.evaluator.steps, len(frame.events)  # when it last asked for a new key
        self._seen: set[object] = set()

    def is_idle(self, passes_done: int, passes_left: int | None) -> bool:
        frame = self._frame
        spent = frame.evaluator.steps - self._steps
        if passes_left == 0 or spent < _MIN_SAMPLE_STEPS:
            return False
        if self._has_new_key():
            self._steps = frame.evaluator.steps
            return False
        to_come = 0 if self._seen or passes_left is None else spent // passes_done * passes_left
        return spent + to_come > MAX_IDLE_STEPS

    def _has_new_key(self) -> bool:
        events, self._events = self._frame.events[self._events :], len(self._frame.events)
        is_new = False
        for *_, event in events:
            subject = event.invocation if type(event) is Called else event.key if type(event) is Read else None
            if subject is not None and subject not in self._seen:
                self._seen.add(subject)
                events += event.invocation.events if type(event) is Called else ()
                is_new |= type(event) is Read
        return is_new


def _run_once(frame: Frame, loop: Loop, index: Sym, body: Body) -> None:
    """Leaves in each appended list what one pass adds to it."""
    outer = frame.loops
    for slot in loop.appended:
        frame.slots[slot] = Seq(())
    frame.loops, frame.depth = (*outer, index), frame.depth + 1
    try:
        body(index)
    finally:
        frame.loops, frame.depth = outer, frame.depth - 1


def _changed_slots(frame: Frame, loop: Loop, before: Snapshot) -> list[int]:
    return [
        slot
        for slot, (old, new) in enumerate(zip(before.slots, frame.slots, strict=False))
        if old is not new and slot not in loop.inner_slots and slot not in loop.appended and old != new
    ]


def _run_as_family(frame: Frame, loop: Loop, start: int, end: int, body: Body) -> type[Unroll] | None:
    """None if one pass could stand for all of them, and else why not."""
    before, own = frame.snapshot(), 1 << frame.depth
    index = index_symbol(loop.name, start, end, frame.depth, own << SPECULATIVE_SHIFT)
    try:
        _run_once(frame, loop, index, body)
    except Unroll as refusal:
        if refusal.loops & (own - 1) or not refusal.loops & own:
            raise
        return type(refusal)
    except Diverged:
        return Unroll
    events, exits, _, _ = before.lengths
    if len(frame.events) == events or len(frame.exits) > exits or _changed_slots(frame, loop, before):
        return Unroll
    if any(type(frame.slots[slot]) not in (Seq, Repeated) for slot in loop.appended):
        return Unroll
    _append_all(frame, loop, index, before)
    return None


def _run_widened(frame: Frame, loop: Loop, index: Sym, body: Body) -> None:
    """Variables that change from pass to pass become symbols, until one pass stands for all of them."""
    reached = Sym("maybe", (f"the loop reaches {loop.name}", index), BOOL, OPAQUE, leaf=True)
    leaves_early = False
    for _ in range(_MAX_WIDENINGS):
        before = frame.snapshot()
        try:
            if leaves_early:
                frame.branch(reached, lambda: _run_once(frame, loop, index, body), tuple)
            else:
                _run_once(frame, loop, index, body)
            must_guard = len(frame.exits) > before.lengths[1] and index.args[2] is not None and not leaves_early
        except Diverged:
            must_guard = True
        after, changed = frame.slots, _changed_slots(frame, loop, before)
        widened = {
            slot: widen(before.slots[slot], after[slot], _slot_name(frame, slot), (loop.node.start, slot))
            for slot in changed
        }
        if not must_guard and all(value == before.slots[slot] for slot, value in widened.items()):
            _finish_widened(frame, loop, index, before, changed)
            return
        leaves_early |= must_guard
        frame.restore(before)
        for slot, value in widened.items():
            frame.slots[slot] = value
    lose(frame, loop.node, tuple(frame.slots), "a loop whose variables do not settle")


def _finish_widened(frame: Frame, loop: Loop, index: Sym, before: Snapshot, changed: list[int]) -> None:
    for slot in changed:
        frame.slots[slot] = before.slots[slot]
    runs, first = literals(is_not_empty(index)), before.lengths[2]
    frame.requirements[first:] = [needed._replace(guard=needed.guard + runs) for needed in frame.requirements[first:]]
    _append_all(frame, loop, index, before)
    for jump in frame.exits[before.lengths[1] :]:
        for slot in loop.appended:
            jump.slots[slot] = frame.slots[slot] = _unknown_list(frame, loop, frame.slots[slot])


def _slot_name(frame: Frame, slot: int) -> str:
    names = frame.code.body.names
    return (slot < len(names) and names[slot]) or "n"


def _append_all(frame: Frame, loop: Loop, index: Sym, before: Snapshot) -> None:
    _, start, end, _ = index.args
    for slot in loop.appended:
        old, added = before.slots[slot], frame.slots[slot]
        if added == Seq(()):
            frame.slots[slot] = old
        elif old == Seq(()) and type(added) is Seq and len(added.items) == 1 and end is not None:
            frame.slots[slot] = Repeated(index, added.items[0])
        elif (
            index.flags >> SPECULATIVE_SHIFT
            and (head := items_of(old)) is not None
            and (each := items_of(added)) is not None
            and len(each) * (end - start) <= MAX_ITEMS
        ):
            frame.slots[slot] = Seq((*head, *(substitute(item, index, n) for n in range(start, end) for item in each)))
        else:
            frame.slots[slot] = _unknown_list(frame, loop, (old, added))


def _unknown_list(frame: Frame, loop: Loop, contents: Value) -> Sym:
    lose(frame, loop.node, (contents,), "a list whose length is not known")
    return frame.unknown(loop.node, "a list whose length is not known", Type("Vec"))

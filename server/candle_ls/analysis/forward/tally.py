"""Sums a measure of operations over a call, in all and by module.

Each invocation is summed once, from the innermost outwards, however many calls share it. Invariant: a tally holds the
work of one run of its invocation, with the guards and loops inside it and none of those around it. The work of a call
with no weights of its own waits under `None`, until a caller that belongs to a module takes it.
"""

from collections.abc import Callable
from typing import NamedTuple

from ...infer import (
    COUNTER,
    INDEX,
    LOADS,
    VOLATILE,
    Called,
    Condition,
    Decision,
    GuardedEvent,
    Invocation,
    LoopIndex,
    Loops,
    ModulePath,
    Operated,
    Size,
    Unfollowed,
    conj,
    conjuncts,
    given,
    settled,
)
from ..recording.record import node_spot
from .counts import NOTHING, Count, Gap, Guarded, count_of, over_branches, over_loop
from .digests import is_in_candle_nn
from .trace import Call

_PER_PASS = INDEX | COUNTER | VOLATILE

Measure = Callable[[Operated], list[Size]]  # one size for each case
Group = ModulePath | None


class Tally(NamedTuple):
    total: Count
    by_module: dict[Group, Count]


class _Term(NamedTuple):
    noted: GuardedEvent
    condition: Condition
    work: Count


def tally_of(call: Call, measure: Measure, group_of: Callable[[Invocation], Group]) -> Tally:
    digests = call.scenario.digests
    done: dict[Invocation, Tally] = {}

    def under(invocation: Invocation) -> Tally:
        if invocation not in done:
            parts = [(noted, part) for noted in digests[invocation].events if (part := of_event(invocation, noted))]
            done[invocation] = _summed(invocation, parts, group_of(invocation) if parts else None)
        return done[invocation]

    def of_event(invocation: Invocation, noted: GuardedEvent) -> Tally | None:
        event = noted.event
        if type(event) is Called:
            inner = under(event.invocation)
            return None if inner.total == NOTHING else _placed(inner, invocation, noted)
        if type(event) is Unfollowed:
            count = Count(gaps=(Gap(f"`{event.name}`, which is not followed"),))
        elif type(event) is Operated and (cases := measure(event)) != [0]:
            reason = f"a `{event.name.rpartition('::')[2]}` whose sizes are not known"
            count = count_of(cases, Gap(reason, is_operation=True))
        else:
            return None
        return _placed(Tally(count, {None: count}), invocation, noted)

    return under(call.invocation)


def _placed(tally: Tally, invocation: Invocation, noted: GuardedEvent) -> Tally:
    """A gap is shown at the innermost line outside candle-nn."""
    if is_in_candle_nn(invocation.code) or all(gap.spot for gap in tally.total.gaps):
        return tally
    spot = node_spot(invocation.code, noted.node)

    def placed(count: Count) -> Count:
        return count._replace(gaps=tuple(gap._replace(spot=gap.spot or spot) for gap in count.gaps))

    return Tally(placed(tally.total), {group: placed(count) for group, count in tally.by_module.items()})


def _summed(invocation: Invocation, parts: list[tuple[GuardedEvent, Tally]], own: Group) -> Tally:
    total: list[_Term] = []
    by_module: dict[Group, list[_Term]] = {}
    needed = _needed_by(invocation) if any(noted.guard for noted, _ in parts) else []
    for noted, part in parts:
        condition = given(settled(conj(noted.guard)), needed)
        total.append(_Term(noted, condition, part.total))
        for group, count in part.by_module.items():
            by_module.setdefault(own if group is None else group, []).append(_Term(noted, condition, count))
    sums = {group: _over_loops(invocation, terms, 0) for group, terms in by_module.items()}
    return Tally(_over_loops(invocation, total, 0), sums)


def _needed_by(invocation: Invocation) -> list[Condition]:
    """What holds whenever it succeeds. A branch that only ends in an error is no cheaper way through."""
    formulas = (needed.formula for needed in invocation.requirements)
    known = conj(one for one in formulas if isinstance(one, Decision) and not one.flags & LOADS)
    return [known] if isinstance(known, Decision) else []


def _over_loops(invocation: Invocation, terms: list[_Term], depth: int) -> Count:
    """The terms share their first `depth` loops."""
    guarded: list[Guarded] = []
    inner: dict[LoopIndex, list[_Term]] = {}
    for term in terms:
        indices = _indices(term.noted.loops)
        if len(indices) > depth:
            inner.setdefault(indices[depth], []).append(term)
        else:
            guarded.append((term.condition, term.work))
    for index, own in inner.items():
        guarded += _of_loop(invocation, index, own, depth)
    return over_branches(guarded)


def _of_loop(invocation: Invocation, index: LoopIndex, terms: list[_Term], depth: int) -> list[Guarded]:
    """A condition that may differ from pass to pass is settled inside the loop, and any other outside it."""
    spot = node_spot(invocation.code, terms[0].noted.node)
    steady: dict[Condition, list[_Term]] = {}
    for term in terms:
        outer = conj(part for part in conjuncts(term.condition) if not part.flags & _PER_PASS)
        steady.setdefault(outer, []).append(term._replace(condition=given(term.condition, [outer])))
    return [(outer, over_loop(_over_loops(invocation, own, depth + 1), index, spot)) for outer, own in steady.items()]


def _indices(loops: Loops) -> list[LoopIndex]:
    return [loop for loop in loops if isinstance(loop, LoopIndex)]

"""Decides which failed reads fail the load. Where every arm of a fallback fails, the closest arm is to blame.

A read that fails stays an atom in the conditions, with False as its answer. The reads to blame are the cheapest repair
of the entry's requirements: the failed atoms that would have to hold for the load to succeed. Invariant: a read gets
the fate FAILS only if no value that is still unknown could get the load past it, or if every such value fails the load.
"""

import math
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from ...infer import (
    Atom,
    Condition,
    ConfigRead,
    Decision,
    Failure,
    Guard,
    Probe,
    atoms,
    conj,
    conjuncts,
    holds,
    implies,
    truth,
)
from ...syntax import ir
from .record import Fate, Record, Request, Visit

_PROBE_COST = 1e6  # a read says more than the test in front of it
_MISMATCH_COST = 0.5  # a key that is there is closer than one that is not
_REFUSED = ("missing", "mismatch", "unreadable")

FailedVisits = dict[Decision, list[Visit]]  # by the condition that the call succeeds
_Causes = dict[Condition, tuple[Atom, ...]]  # each with the arms that were tried besides


class _Repair(NamedTuple):
    """A way to make a condition hold."""

    cost: float
    position: float  # of its first cause, so that the earlier of two equal arms is blamed
    causes: _Causes

    @property
    def rank(self) -> tuple[float, float]:
        return self.cost, self.position


_NEEDLESS = _Repair(0, math.inf, {})
_IMPOSSIBLE = _Repair(math.inf, math.inf, {})


def assign_blame(record: Record, failed_visits: FailedVisits) -> None:
    failed = [request for request in record.requests if _has_failed(request)]
    repairs = _Repairs(record, failed, failed_visits)
    causes = repairs.of_call(record.visits[0]).causes if record.visits else {}
    if not causes and not record.always_fails:
        if record.success is False:
            _blame_the_closest_arm(record, failed)
            return
        causes = _swallowed_failure(record, failed_visits, repairs)
    for request in failed:
        _decide_fate(request, causes)
    record.failed_probes = [seen for seen in record.seen(Probe) if seen.event.answer in causes]
    record.failed_parses = [seen for seen in record.seen(ConfigRead) if seen.event.parses in causes]
    for succeeds, visits in failed_visits.items():
        if succeeds not in causes:
            for visit in visits:
                _abandon(record.requests[visit.first : visit.last], repairs.of(succeeds).causes)
    if failed:
        _skip_the_rest_of_each_layer(record.requests)
    _fail_as_varmap_load_would(record.requests)


def _has_failed(request: Request) -> bool:
    return isinstance(request.read.loads, Decision) and truth(request.read.loads) is False


def _decide_fate(request: Request, causes: _Causes) -> None:
    if request.read.loads in causes and (request.fate is Fate.READ or not request.guard):
        request.fate, request.alternatives = Fate.FAILS, causes[request.read.loads]
    elif request.fate is Fate.READ:
        is_undecided = request.is_required and bool(request.guard)
        request.fate = Fate.READ if is_undecided else Fate.RECOVERED


def _skip_the_rest_of_each_layer(requests: list[Request]) -> None:
    for before, request in pairwise(requests):
        is_same_layer = request.node is before.node and request.visit is before.visit and request.loops == before.loops
        if is_same_layer and before.fate is Fate.RECOVERED and request.fate is Fate.READ:
            request.fate = Fate.SKIPPED


def _fail_as_varmap_load_would(requests: list[Request]) -> None:
    for request in requests:
        is_certain = request.fate is Fate.READ and not request.guard
        if is_certain and request.root.backing == "varmap" and request.read.status in _REFUSED:
            request.fate = Fate.FAILS


def _swallowed_failure(record: Record, failed_visits: FailedVisits, repairs: "_Repairs") -> _Causes:
    """A program that prints the error and goes on has not loaded its model, if it reads nothing outside that call."""
    bailing = [visit for visit in record.visits if visit.invocation.outcome.succeeds is False]
    reached = {succeeds: visit for succeeds, visits in failed_visits.items() for visit in visits if _is_reached(visit)}
    failing = [*reached.values(), *filter(_is_reached, bailing)]
    inside = {position for visit in failing for position in range(visit.first, visit.last)}
    asked = [r for r in record.requests if r.fate is Fate.READ and r.root in record.world.checkpoints]
    if not asked or any(request.position not in inside for request in asked):
        return {}
    if reached:
        return min(map(repairs.of, reached), key=lambda repair: repair.cost).causes
    record.always_fails, record.failure = True, Failure(ir.Located(0, 0), "", failing[0].invocation)
    return {}


def _is_reached(visit: Visit) -> bool:
    return truth(conj(visit.guard)) is not False


def _blame_the_closest_arm(record: Record, failed: list[Request]) -> None:
    """A value that is not known picks an arm, and each arm fails."""
    reached = [request for request in failed if request.fate is Fate.READ]
    requests = [request for request in reached if request.is_required] or reached
    parses = [seen for seen in record.seen(ConfigRead) if seen.is_reached and truth(seen.event.parses) is False]
    probes = [seen for seen in record.seen(Probe) if seen.is_reached and truth(seen.event.answer) is False]
    guards = [request.guard for request in requests] + [seen.guard for seen in parses]
    arms = dict.fromkeys(guards or [seen.guard for seen in probes])

    @cache
    def runs_in(arm: Guard, guard: Guard) -> bool:
        return implies(conj(arm), conj(guard))

    def share_missed(arm: Guard) -> float:
        asked = [request for request in record.requests if request.fate is Fate.READ and runs_in(arm, request.guard)]
        missed = [request for request in asked if request.read.status != "found"]
        return len(missed) / len(asked) if asked else 1

    blamed = set(requests)
    closest = min(arms, key=share_missed, default=())
    for request in reached:
        request.fate = Fate.FAILS if request in blamed and runs_in(closest, request.guard) else Fate.RECOVERED
    record.failed_parses = [seen for seen in parses if runs_in(closest, seen.guard)]
    if not requests and not parses:
        record.failed_probes = [seen for seen in probes if runs_in(closest, seen.guard)]


def _abandon(requests: list[Request], causes: _Causes) -> None:
    """candle leaves a call at its first failure. Only the analysis goes on."""
    has_left = False
    for request in requests:
        if has_left and request.fate is Fate.READ:
            request.fate = Fate.SKIPPED
        elif request.fate is Fate.RECOVERED and request.read.loads in causes:
            has_left = True


def _together(repairs: Iterable[_Repair]) -> _Repair:
    cost, position, causes = 0.0, math.inf, _Causes()
    for repair in repairs:
        cost += repair.cost
        position = min(position, repair.position)
        causes |= repair.causes
    return _Repair(cost, position, causes)


def _failed_atoms(condition: Condition) -> list[Atom]:
    return [atom for atom in atoms(condition) if atom.answer is False]


class _Repairs:
    """The cheapest repair of a condition is the shortest path to True in its diagram.

    To take the high branch of a failed atom costs that atom's repair, and every other branch is free. A failed call is
    repaired by repairing its own requirements. Each conjunct is repaired by itself, so a read is not blamed for what
    fails only together with another requirement.
    """

    def __init__(self, record: Record, failed: list[Request], visits: FailedVisits) -> None:
        self._requests = {request.read.loads: request for request in failed}
        self._visits = visits
        self._probes = {seen.event.answer: number for number, seen in enumerate(record.seen(Probe))}
        self._paths: dict[Decision, _Repair] = {}
        self._calls: dict[Visit, _Repair] = {}

    def of_call(self, visit: Visit) -> _Repair:
        if visit not in self._calls:
            self._calls[visit] = _NEEDLESS
            formulas = [needed.formula for needed in visit.invocation.requirements]
            if False not in formulas:  # or else no checkpoint would help
                self._calls[visit] = _together(map(self.of, formulas))
        return self._calls[visit]

    def of(self, condition: Condition) -> _Repair:
        if truth(condition) is not False:
            return _NEEDLESS
        return _together(self._of_conjunct(part) for part in conjuncts(condition) if truth(part) is False)

    def _of_conjunct(self, condition: Decision) -> _Repair:
        repair = self._shortest_path(condition)
        others = [atom for atom in _failed_atoms(condition) if holds(atom) not in repair.causes]
        others.sort(key=lambda atom: self._shortest_path(holds(atom)).position)
        return repair._replace(causes={cause: (*tried, *others) for cause, tried in repair.causes.items()})

    def _shortest_path(self, node: Condition) -> _Repair:
        if not isinstance(node, Decision):
            return _NEEDLESS if node else _IMPOSSIBLE
        if node not in self._paths:
            test = holds(node.atom)
            high, low = self._shortest_path(node.high), self._shortest_path(node.low)
            if truth(test) is False:
                high = _together([*map(self._of_atom, _failed_atoms(test)), high])
            self._paths[node] = low if low.rank <= high.rank else high
        return self._paths[node]

    def _of_atom(self, atom: Atom) -> _Repair:
        test = holds(atom)
        if visits := self._visits.get(test):
            inner = self.of_call(visits[0])
            return _Repair(inner.cost, visits[0].first, {test: (), **inner.causes})
        if request := self._requests.get(test):
            each = _MISMATCH_COST if request.read.status == "mismatch" else 1
            return _Repair(each * len(request.read.members or ()), request.position, {test: ()})
        return _Repair(_PROBE_COST, self._probes.get(test, 0), {test: ()})

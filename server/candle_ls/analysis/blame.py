"""Decides which failed reads fail the load. Where every arm of a fallback fails, the closest arm is to blame."""

from typing import NamedTuple

from ..infer.domain.logic import atoms, can_hold, conj, disj, negate, truth
from ..infer.domain.values import Condition, Guard, Sym
from ..infer.interpreter.events import ConfigRead, Failure, Probe
from ..infer.interpreter.outcomes import as_formula
from ..syntax import ir
from .record import Fate, Record, Request, Visit

_PROBE_COST = 1e6  # a read says more than the test in front of it
_MISMATCH_COST = 0.5  # a key that is there is closer than one that is not


class _Repair(NamedTuple):
    """The cheapest way to make a condition hold."""

    cost: float
    causes: dict[Condition, tuple[Sym, ...]]  # each with the arms that were tried besides


def assign_blame(record: Record, failed_visits: dict[Sym, list[Visit]]) -> None:
    failed = [r for r in record.requests if type(r.read.loads) is Sym and r.read.loads.known is False]
    repairs = _Repairs({r.read.loads: r for r in failed}, failed_visits)
    causes = repairs.of(_formula(record.visits[:1])).causes
    if not causes and not record.always_fails and not can_hold(record.success):
        _blame_the_closest_arm(record, failed)
        return
    if not causes and not record.always_fails:
        causes = _swallowed_failure(record, failed_visits, repairs)
    for request in failed:
        if request.read.loads in causes and (request.fate is Fate.READ or not request.guard):
            request.fate, request.alternatives = Fate.FAILS, causes[request.read.loads]
        elif request.fate is Fate.READ:
            is_undecided = request.is_required and bool(request.guard)
            request.fate = Fate.READ if is_undecided else Fate.RECOVERED
    record.failed_probes = [seen for seen in record.seen(Probe) if seen.event.answer in causes]
    record.failed_parses = [seen for seen in record.seen(ConfigRead) if seen.event.parses in causes]
    for atom, visits in failed_visits.items():
        for visit in visits if atom not in causes else ():
            _abandon(record.requests[visit.first : visit.last], repairs.of(atom).causes)
    for before, request in zip(record.requests, record.requests[1:], strict=False) if failed else ():
        is_same_layer = request.node is before.node and request.visit is before.visit and request.loops == before.loops
        if is_same_layer and before.fate is Fate.RECOVERED and request.fate is Fate.READ:
            request.fate = Fate.SKIPPED
    for request in record.requests:
        is_certain = request.fate is Fate.READ and not request.guard
        if (
            is_certain
            and request.root.backing == "varmap"
            and request.read.status in ("missing", "mismatch", "unreadable")
        ):
            request.fate = Fate.FAILS  # as `VarMap::load` would


def _swallowed_failure(
    record: Record, failed_visits: dict[Sym, list[Visit]], repairs: "_Repairs"
) -> dict[Condition, tuple[Sym, ...]]:
    """A program that prints the error and goes on has not loaded its model, if it reads nothing outside that call."""
    bailing = [visit for visit in record.visits if visit.invocation.outcome.succeeds is False]
    reached = {atom: visit for atom, visits in failed_visits.items() for visit in visits if _is_reached(visit)}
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
    return all(truth(literal) is not False for literal in visit.guard)


def _blame_the_closest_arm(record: Record, failed: list[Request]) -> None:
    """A value that is not known picks an arm, and each arm fails."""
    reached = [request for request in failed if request.fate is Fate.READ]
    requests = [request for request in reached if request.is_required] or reached
    parses = [seen for seen in record.seen(ConfigRead) if seen.is_reached and truth(seen.event.parses) is False]
    probes = [seen for seen in record.seen(Probe) if seen.is_reached and truth(seen.event.answer) is False]
    guards = [request.guard for request in requests] + [seen.guard for seen in parses]
    arms = dict.fromkeys(guards or [seen.guard for seen in probes])

    def share_missed(arm: Guard) -> float:
        asked = [request for request in record.requests if request.fate is Fate.READ and {*request.guard} <= {*arm}]
        return sum(request.read.status != "found" for request in asked) / len(asked) if asked else 1

    blamed = set(requests)
    closest = set(min(arms, key=share_missed, default=()))
    for request in reached:
        request.fate = Fate.FAILS if request in blamed and {*request.guard} <= closest else Fate.RECOVERED
    record.failed_parses = [seen for seen in parses if {*seen.guard} <= closest]
    if not requests and not parses:
        record.failed_probes = [seen for seen in probes if {*seen.guard} <= closest]


def _formula(visits: list[Visit]) -> Condition:
    return conj(as_formula(needed) for visit in visits for needed in visit.invocation.requirements)


def _abandon(requests: list[Request], causes: dict[Condition, tuple[Sym, ...]]) -> None:
    """candle leaves a call at its first failure. Only the analysis goes on."""
    first = next(
        (at for at, r in enumerate(requests) if r.read.loads in causes and r.fate is Fate.RECOVERED), len(requests)
    )
    for request in requests[first + 1 :]:
        if request.fate is Fate.READ:
            request.fate = Fate.SKIPPED


class _Repairs:
    def __init__(self, requests: dict[Condition, Request], visits: dict[Sym, list[Visit]]) -> None:
        self._requests = requests
        self._visits = visits
        self._known: dict[Sym, _Repair] = {}

    def of(self, condition: Condition) -> _Repair:
        if isinstance(condition, bool) or truth(condition) is not False:
            return _Repair(0, {})
        if condition not in self._known:
            self._known[condition] = self._find(condition)
        return self._known[condition]

    def _find(self, condition: Sym) -> _Repair:
        if condition.op == "and":
            parts = [self.of(part) for part in condition.args]
            return _Repair(sum(part.cost for part in parts), {a: b for part in parts for a, b in part.causes.items()})
        if condition.op == "or":
            best = min(condition.args, key=lambda option: self.of(option).cost)
            others = tuple(
                a for option in condition.args if option is not best for a in atoms(option) if a.known is False
            )
            cost, causes = self.of(best)
            return _Repair(cost, {atom: tried + others for atom, tried in causes.items()})
        if condition.op == "not" and condition.args[0].op in ("and", "or"):
            inner = condition.args[0]
            return self.of((disj if inner.op == "and" else conj)(map(negate, inner.args)))
        if visits := self._visits.get(condition):
            cost, causes = self.of(_formula(visits[:1]))
            return _Repair(cost, {condition: (), **causes})
        if request := self._requests.get(condition):
            each = _MISMATCH_COST if request.read.status == "mismatch" else 1
            return _Repair(each * len(request.read.members or ()), {condition: ()})
        return _Repair(_PROBE_COST, {condition: ()})

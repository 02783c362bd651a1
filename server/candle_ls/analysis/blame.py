"""Decides which failed reads fail the load. Where every arm of a fallback fails, the closest arm is to blame."""

from typing import NamedTuple

from ..infer.events import Probe
from ..infer.logic import atoms, conj, disj, negate, truth
from ..infer.outcomes import as_formula
from ..infer.values import Condition, Sym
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
    for request in failed:
        if request.read.loads in causes and (request.fate is Fate.READ or not request.guard):
            request.fate, request.alternatives = Fate.FAILS, causes[request.read.loads]
        elif request.fate is Fate.READ:
            is_undecided = request.is_required and bool(request.guard)
            request.fate = Fate.READ if is_undecided else Fate.RECOVERED
    record.failed_probes = [seen for seen in record.seen(Probe) if seen.event.answer in causes]
    for atom, visits in failed_visits.items():
        for visit in visits if atom not in causes else ():
            _abandon(record.requests[visit.first : visit.last], repairs.of(atom).causes)
    for before, request in zip(record.requests, record.requests[1:], strict=False) if failed else ():
        is_same_layer = request.node is before.node and request.visit is before.visit and request.loops == before.loops
        if is_same_layer and before.fate is Fate.RECOVERED and request.fate is Fate.READ:
            request.fate = Fate.SKIPPED
    for request in record.requests:
        is_certain = request.fate is Fate.READ and not request.guard
        if is_certain and request.root.backing == "varmap" and request.read.status in ("missing", "mismatch"):
            request.fate = Fate.FAILS  # as `VarMap::load` would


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

"""The operations that fail in a trace, and the conditions under which each ends the run.

A failure counts only if every call on the way hands its error on. Failures are gathered from the innermost calls
outwards, once for each invocation. Invariant: a failure's condition is that of getting to it by any of the ways that
go through the same calls outside candle-nn, so a layer that fails in each of its branches fails for certain.
"""

from typing import NamedTuple

from ...infer import Called, Condition, Decision, GuardedEvent, Invocation, Operated, conj, disj, settled
from .digests import is_in_candle_nn
from .trace import Call, Scenario

_MAX_KEPT = 32  # failures under one call


class Step(NamedTuple):
    call: Call
    noted: GuardedEvent


class Failure(NamedTuple):
    steps: tuple[Step, ...]  # from the operation out to the outermost call
    condition: Condition

    @property
    def operation(self) -> Operated:
        event = self.steps[0].noted.event
        assert isinstance(event, Operated)
        return event


def failures_in(scenario: Scenario) -> list[Failure]:
    """In the order of the run."""
    if not any(call.digest.faults for call in scenario.calls):
        return []
    calls = {call.invocation: call for call in reversed(scenario.calls)}
    done: dict[Invocation, list[Failure]] = {}

    def under(call: Call) -> list[Failure]:
        if call.invocation not in done:
            done[call.invocation] = _merged([one for noted in call.digest.events for one in through(call, noted)])
        return done[call.invocation]

    def through(call: Call, noted: GuardedEvent) -> list[Failure]:
        event = noted.event
        if type(event) is Operated and event.fault:
            inner, succeeds = [Failure((), True)], event.succeeds
        elif type(event) is Called:
            inner, succeeds = under(calls[event.invocation]), event.loads
        else:
            return []
        if not inner or not _is_handed_on(call.invocation, noted, succeeds):
            return []
        here = settled(conj(noted.guard))
        return [Failure((*one.steps, Step(call, noted)), conj([here, one.condition])) for one in inner]

    found = (failure for call in scenario.calls if call.caller is None for failure in under(call))
    return [failure for failure in found if failure.condition is not False]


def _is_handed_on(invocation: Invocation, noted: GuardedEvent, succeeds: Condition) -> bool:
    if isinstance(succeeds, Decision):
        conditions = (needed.condition for needed in invocation.requirements)
        return any(isinstance(one, Decision) and not one.support.isdisjoint(succeeds.support) for one in conditions)
    return not succeeds and (getattr(noted.node, "propagates", False) or invocation.outcome.succeeds is False)


def _merged(failures: list[Failure]) -> list[Failure]:
    merged: dict[object, Failure] = {}
    for failure in failures:
        way = tuple(noted.node for call, noted in failure.steps if not is_in_candle_nn(call.code))
        first = merged.setdefault(way, failure)
        if first is not failure:
            merged[way] = first._replace(condition=disj([first.condition, failure.condition]))
    return list(merged.values())[:_MAX_KEPT]

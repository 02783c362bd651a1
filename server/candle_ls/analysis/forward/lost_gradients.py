"""The operations that keep trained variables from learning, each with the variables that it is to blame for."""

from collections.abc import Iterator
from typing import NamedTuple

from ...infer import Called, GuardedEvent, Invocation, Operated, Source, Stop, Written, gradient_of
from .failures import Step
from .trace import Call, Trace
from .training import TrainingRun, Variable, training_of

DETACHING = ("detach", "as_detached_tensor", "Var::from_tensor")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_CHOOSING = ("cmp", "argmax", "argmin", "arg_sort_last_dim", *_COMPARISONS)


class LostGradient(NamedTuple):
    steps: tuple[Step, ...]  # from the operation out to the outermost call
    variables: list[Variable]
    fails: bool  # `backward` ends with an error there

    @property
    def operation(self) -> Operated:
        event = self.steps[0].noted.event
        assert isinstance(event, Operated)
        return event

    @property
    def makes_a_choice(self) -> bool:
        """It gives a mask or positions, which is often meant to stand beside a path that has a gradient."""
        return self.operation.name.removeprefix("broadcast_").removesuffix("_keepdim") in _CHOOSING


def lost_gradients_in(trace: Trace) -> list[LostGradient]:
    run = training_of(trace)
    return [*_failures(trace, run), *_cuts(trace, run)] if run.steps else []


def _failures(trace: Trace, run: TrainingRun) -> Iterator[LostGradient]:
    for stop in _in_order({stop for step in run.steps for stop in step.loss.failures}):
        if steps := steps_to(trace, stop):
            behind = _sources_at(steps[0].noted)
            yield LostGradient(steps, [one for one in run.variables if one.source in behind], True)


def _cuts(trace: Trace, run: TrainingRun) -> Iterator[LostGradient]:
    """A variable that is cut off on several ways needs only one of them back, so it is named once."""
    by_stop: dict[Stop, list[Variable]] = {}
    for variable in run.variables:
        progress = run.progress_of(variable)
        for stop in progress.stops if progress.kind == "cut" else ():
            by_stop.setdefault(stop, []).append(variable)
    found = [
        LostGradient(steps, by_stop[stop], False)
        for stop in _in_order(set(by_stop))
        if (steps := steps_to(trace, stop, {one.source for one in by_stop[stop]}))
    ]
    # A codebook or a target network is cut off on purpose, and the code sets it by hand.
    on_purpose = (lost for lost in found if lost.operation.name in DETACHING or lost.makes_a_choice)
    settled = {one for lost in on_purpose for one in lost.variables if run.is_set_by_hand(one)}
    for lost in sorted(found, key=lambda one: (one.makes_a_choice, -len(one.variables))):
        if variables := [one for one in lost.variables if one not in settled]:
            settled.update(variables)
            yield lost._replace(variables=variables)


def _in_order(stops: set[Stop]) -> list[Stop]:
    def place(written: Written) -> tuple[object, ...]:
        return written.code.module.file.path, written.code.place(written.start, written.end).start, written.end

    return sorted(stops, key=lambda stop: (place(stop.own or stop.operation), place(stop.operation)))


def steps_to(trace: Trace, stop: Stop, sources: set[Source] | None = None) -> tuple[Step, ...] | None:
    """A way to the operation on which one of these variables, or else any, is behind it."""
    calls = {call.invocation: call for scenario in trace.scenarios for call in scenario.calls}
    seen: set[Invocation] = set()

    def down_from(call: Call, noted: GuardedEvent) -> tuple[Step, ...] | None:
        event = noted.event
        if isinstance(event, Operated) and _is_at(call, noted, stop.operation):
            behind = _sources_at(noted)
            return (Step(call, noted),) if (behind if sources is None else behind & sources) else None
        if not isinstance(event, Called) or event.invocation in seen:
            return None
        seen.add(event.invocation)
        callee = calls[event.invocation]
        inner = next(filter(None, (down_from(callee, one) for one in callee.digest.events)), None)
        return inner and (*inner, Step(call, noted))

    start = stop.own or stop.operation
    for call in trace.calls_of(start.code):
        for noted in call.digest.events:
            if _is_at(call, noted, start) and (inner := down_from(call, noted)):
                return *inner, *(Step(one.caller, one.site) for one in call.chain() if one.caller)
    return None


def _is_at(call: Call, noted: GuardedEvent, written: Written) -> bool:
    return (call.code, noted.node.start, noted.node.end) == written


def _sources_at(noted: GuardedEvent) -> frozenset[Source]:
    assert isinstance(noted.event, Operated)
    return gradient_of(noted.event.operands).reached

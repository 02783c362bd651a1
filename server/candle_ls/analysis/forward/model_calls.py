"""Which module a call belongs to, and which calls run the whole model. The trace must mark its weights."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

from ...infer import (
    HAS_TENSOR,
    LOADS,
    PROBE,
    Choice,
    Invocation,
    ModulePath,
    Operated,
    Ref,
    Seq,
    Step,
    Struct,
    Tensor,
    Value,
    calls_under,
    children_of,
    common_path,
    flags_of,
    multiply_adds,
    truth,
    walk,
)
from ...project.definitions import Function
from .digests import is_in_candle_nn
from .trace import Call, Scenario, Trace


class Modules:
    def __init__(self) -> None:
        self._held: dict[Value, frozenset[ModulePath]] = {}
        self._modules: dict[Invocation, ModulePath | None] = {}

    def of(self, invocation: Invocation) -> ModulePath | None:
        """The innermost module with all the weights of `self`, or of a closure's captures. None if there are none.

        A struct around a single layer has the same keys as that layer, so it is taken for the module around it.
        """
        if invocation not in self._modules:
            held = self.held_by(invocation)
            path = common_path(held)
            self._modules[invocation] = None if not held else path[:-1] if self._wraps(invocation) else path
        return self._modules[invocation]

    def held_by(self, invocation: Invocation) -> frozenset[ModulePath]:
        return self._held_in(_receiver_of(invocation))

    def _wraps(self, invocation: Invocation) -> bool:
        """Whether it calls a value of another type that holds all its weights."""
        if is_in_candle_nn(invocation.code):
            return False
        held, kind = self.held_by(invocation), _kind_of(invocation)
        alike = {callee for callee, _ in invocation.calls if self.held_by(callee) == held and inputs_of(callee)}
        return any(not callee.key.closure and (_kind_of(callee) != kind or self._wraps(callee)) for callee in alike)

    def _held_in(self, value: Value) -> frozenset[ModulePath]:
        if isinstance(value, Tensor):
            return frozenset(() if value.module is None else (value.module,))
        if isinstance(value, Choice) and value.condition.flags & (LOADS | PROBE):  # one layer under either of two names
            return self._held_in(value.otherwise if truth(value.condition) is False else value.then)
        if not flags_of(value) & HAS_TENSOR:
            return frozenset()
        if value not in self._held:
            self._held[value] = frozenset().union(*map(self._held_in, children_of(value)))
        return self._held[value]


def _kind_of(invocation: Invocation) -> object:
    receiver = _receiver_of(invocation)
    return receiver.kind if isinstance(receiver, Struct) else None


def _receiver_of(invocation: Invocation) -> Value:
    key = invocation.key
    if key.closure:
        return key.closure
    if not key.args or not isinstance(key.code, Function) or not key.code.signature.is_method:
        return ()
    receiver = key.args[0]
    return reduce(_part_at, receiver.path, key.cells[-1 - receiver.slot]) if isinstance(receiver, Ref) else receiver


def _part_at(value: Value, step: Step) -> Value:
    """Enough of it to say which weights it holds. Any item of a list will do unless its number is known."""
    match value:
        case Choice():
            return _part_at(value.then, step) or _part_at(value.otherwise, step)
        case Struct():
            return value.get(str(step.key)) or ()
        case tuple() | Seq() if str(step.key).isdecimal():
            return next(iter(children_of(value)[int(str(step.key)) :]), ())
    return next(iter(children_of(value)), ())


def inputs_of(invocation: Invocation) -> list[Tensor]:
    """Its arguments that are tensors, and no weights."""
    return [arg for arg in invocation.key.args or () if isinstance(arg, Tensor) and arg.module is None]


class ModelCall(NamedTuple):
    first: Call
    later: Call | None = None  # which finds what the first one left in the caches


def model_calls(trace: Trace, modules: Modules) -> list[ModelCall]:
    """The entry's own calls of its model, or else those of the model's methods with open inputs.

    A call is left out if it runs no layer that those before it do not. An entry that runs its layers one by one is
    itself the model.
    """
    own, *tried = trace.scenarios
    outermost = _outermost_with_weights(own, modules)
    if outermost and not _are_single_layers(outermost, modules):
        calls = [ModelCall(call, _next_of(call, outermost, modules)) for call in outermost]
    elif not (calls := list(_calls_of_methods(tried))):
        return [ModelCall(call) for call in own.calls[:1] if _uses_weights(own)]
    found: list[ModelCall] = []
    reached: set[ModulePath] = set()
    for call in calls:
        layers = _layers_run(call.first.invocation, modules)
        is_other_rank = any(one.first.code is call.first.code and one.first.scenario.tried for one in found)
        if not found or not (layers <= reached or is_other_rank):
            found.append(call)
            reached |= layers
    return found


def _outermost_with_weights(scenario: Scenario, modules: Modules) -> list[Call]:
    running = {call: None for call in scenario.calls if inputs_of(call.invocation) and modules.held_by(call.invocation)}
    return [call for call in running if running.keys().isdisjoint(_callers_of(call))]


def _are_single_layers(calls: list[Call], modules: Modules) -> bool:
    if any(_reads_weights_itself(caller) for caller in {one for call in calls for one in _callers_of(call)}):
        return True
    held = {modules.held_by(call.invocation) for call in calls}
    is_in_a_stack = any(call.site.loops and "*" in (modules.of(call.invocation) or ()) for call in calls)
    return is_in_a_stack or (len(held) > 1 and any(is_in_candle_nn(call.code) for call in calls))


def _next_of(first: Call, calls: list[Call], modules: Modules) -> Call | None:
    held, following = modules.held_by(first.invocation), calls[calls.index(first) + 1 :]
    return next((one for one in following if one.code is first.code and modules.held_by(one.invocation) == held), None)


def _calls_of_methods(scenarios: list[Scenario]) -> Iterator[ModelCall]:
    for scenario, following in zip(scenarios, [*scenarios[1:], None], strict=False):
        if not _has_past(scenario) and (first := _call_of_method(scenario)):
            yield ModelCall(first, _call_of_method(following) if following and _has_past(following) else None)


def _has_past(scenario: Scenario) -> bool:
    return scenario.tried is not None and scenario.tried.has_past


def _call_of_method(scenario: Scenario) -> Call | None:
    method = scenario.tried and scenario.tried.method
    return next((call for call in scenario.calls if call.caller is None and call.code is method), None)


def _layers_run(invocation: Invocation, modules: Modules) -> set[ModulePath]:
    held = (modules.held_by(one) for one in calls_under([(invocation, invocation.outcome)]))
    return {module for own in held if len(own) == 1 for module in own}


def _callers_of(call: Call) -> Iterator[Call]:
    return call.caller.chain() if call.caller else iter(())


def _uses_weights(scenario: Scenario) -> bool:
    """Whether it does more than load them."""
    return any(_meets_weights(operation) for call in scenario.calls for operation in _operations_of(call))


def _reads_weights_itself(call: Call) -> bool:
    """Whether it multiplies by a weight that is in no layer."""
    return any(_meets_weights(operation) and multiply_adds(operation) != 0 for operation in _operations_of(call))


def _operations_of(call: Call) -> Iterator[Operated]:
    return (noted.event for noted in call.digest.events if isinstance(noted.event, Operated))


def _meets_weights(operation: Operated) -> bool:
    """With a tensor that is none."""
    tensors = (part for part in walk(operation.operands, HAS_TENSOR) if isinstance(part, Tensor))
    return len({tensor.module is None for tensor in tensors}) == 2

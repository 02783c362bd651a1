"""Where a tensor got a size or its dtype: the earliest expression on its way from which on it has had it.

The way leads from an expression to one inside it, from a variable to what was last stored in it, and from a parameter
to the call. Invariant: each step goes to an earlier event of the same call or to its caller, so the way ends.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...infer import Assigned, Bound, Choice, Evaluated, GuardedEvent, Tensor, Value
from ...syntax import ir
from ..recording.record import Spot
from .digests import is_in_candle_nn
from .trace import Call

Test = Callable[[Tensor], bool]


class _Position(NamedTuple):
    call: Call
    number: int  # of an event

    @property
    def noted(self) -> GuardedEvent:
        return self.call.digest.events[self.number]

    def earlier(self) -> "Iterator[_Position]":
        return (_Position(self.call, number) for number in range(self.number - 1, -1, -1))


def origin_of(call: Call, noted: GuardedEvent, has_it: Test) -> Spot:
    return _followed(_position_of(call, noted), has_it)


def origin_of_operand(call: Call, noted: GuardedEvent, has_it: Test) -> Spot | None:
    """For an operation or a call. None if no operand that is written there has it."""
    operand = _operand_of(_position_of(call, noted), has_it)
    return operand and _followed(operand, has_it)


def _followed(position: _Position, has_it: Test) -> Spot:
    origin = position
    while before := _step_back(position, has_it):
        position = before
        if not is_in_candle_nn(position.call.code):
            origin = position
    slot = _variable_at(origin)
    parameters = (mention for mention in origin.call.code.body.mentions if mention[0] == slot)
    _, start, end = next(parameters, (None, origin.noted.node.start, origin.noted.node.end))
    return Spot(origin.call.code, start, end) if slot is not None else _last_step(origin)


def _last_step(position: _Position) -> Spot:
    """Of a chain, only its last call."""
    node = position.noted.node
    start = node.name_end - len(node.name.encode()) if isinstance(node, ir.MethodCall) else node.start
    return Spot(position.call.code, start, node.end)


def _position_of(call: Call, noted: GuardedEvent) -> _Position:
    return _Position(call, next(number for number, one in enumerate(call.digest.events) if one is noted))


def _step_back(position: _Position, has_it: Test) -> _Position | None:
    slot = _variable_at(position)
    if slot is None:
        return _operand_of(position, has_it)
    for before in position.earlier():
        event = before.noted.event
        if isinstance(event, (Bound, Assigned)) and event.slot == slot and _holds(event.value, has_it):
            return before
    call = position.call
    is_parameter = any(isinstance(one, ir.Bind) and one.slot == slot for one in call.code.body.parameters)
    if not is_parameter or call.caller is None:
        return None
    return _operand_of(_position_of(call.caller, call.site), has_it)


def _variable_at(position: _Position) -> int | None:
    node = position.noted.node
    if not isinstance(position.noted.event, Evaluated):
        return None
    mentions = position.call.code.body.mentions
    return next((slot for slot, start, end in mentions if (start, end) == (node.start, node.end)), None)


def _operand_of(position: _Position, has_it: Test) -> _Position | None:
    """The leftmost of the largest expressions inside one that has it too."""
    outer = position.noted.node
    found, limit = None, outer.end
    for before in position.earlier():
        node, event = before.noted.node, before.noted.event
        if not isinstance(event, Evaluated):
            continue
        if node.start < outer.start or node.end > outer.end:
            break
        if node.end <= limit:
            limit = node.start
            found = before if _holds(event.value, has_it) else found
    return found


def _holds(value: Value, has_it: Test) -> bool:
    if isinstance(value, (Choice, tuple)):
        return any(_holds(part, has_it) for part in (value.children if isinstance(value, Choice) else value))
    return isinstance(value, Tensor) and has_it(value)

"""The gradient states of values. What is not known may lead to any variable, unless it is plain data."""

from collections.abc import Iterator
from functools import reduce

from attrs import evolve

from .arithmetic import is_bool, is_integer
from .gradient_states import CONSTANT, OPEN, Gradient, Source, Stop, Written, combined, joined, with_stops
from .numbers import FLOATS
from .rust_types import STRING, head_of
from .symbols import FROM_VARIABLES, HAS_BUILDER, HAS_TENSOR, OPAQUE, UNSET, Named, Symbol, Unknown
from .values import (
    Builder,
    BuiltinRef,
    Choice,
    Compound,
    Maybe,
    Range,
    Repeated,
    Seq,
    Struct,
    Tensor,
    Value,
    children_of,
    flags_of,
    map_children,
    walk,
)

_WITHOUT_TENSORS = (*FLOATS, STRING.head, "candle_core::DType", "candle_core::Device")
_TRANSPARENT = (Seq, Repeated, Maybe, Struct, Range, BuiltinRef)


def gradient_of(value: Value) -> Gradient:
    """Of an operand, which may be a list of tensors."""
    if isinstance(value, Tensor):
        return value.gradient or OPEN
    if isinstance(value, Symbol):
        return CONSTANT if _is_data(value) else OPEN
    if isinstance(value, Choice):
        return reduce(lambda a, b: joined(a, b) or OPEN, map(gradient_of, value.alternatives))
    if isinstance(value, Compound) and not isinstance(value, _TRANSPARENT):
        return OPEN
    return combined(map(gradient_of, children_of(value)))


def _is_data(symbol: Symbol) -> bool:
    """It comes from the entry's parameters, or from calls that were given nothing which leads to a variable."""
    is_plain = is_integer(symbol) or is_bool(symbol) or head_of(symbol.type) in _WITHOUT_TENSORS
    if is_plain or symbol is UNSET or not symbol.flags & OPAQUE:
        return True
    if symbol.is_leaf and not isinstance(symbol, Named):
        return isinstance(symbol, Unknown) and symbol.is_call and not symbol.flags & FROM_VARIABLES
    return all(_is_data(part) for part in symbol.parts if isinstance(part, Symbol))


def may_lead_to_variables(value: Value) -> bool:
    for part in walk(value, HAS_TENSOR | HAS_BUILDER | OPAQUE):
        if isinstance(part, Builder) and part.root.backing != "file":
            return True
        if isinstance(part, (Tensor, Symbol)) and ((state := gradient_of(part)).reached or state.is_open):
            return True
    return False


def with_gradient(value: Value, state: Gradient) -> Value:
    """For each tensor in it."""
    if isinstance(value, Tensor):
        return evolve(value, gradient=state)
    return map_children(value, lambda part: with_gradient(part, state)) if flags_of(value) & HAS_TENSOR else value


def placed_at(call: Written, result: Value, args: Value) -> Value:
    """The result of the user's call of a library. The stops that are new in it are the work of that call."""
    unplaced = set(_unplaced(result))
    new = unplaced and unplaced.difference(_unplaced(args))

    def moved(source: Source | None, stop: Stop) -> Stop:
        return stop._replace(own=call) if (source, stop) in new else stop

    def placed(value: Value) -> Value:
        if isinstance(value, Tensor):
            return evolve(value, gradient=value.gradient and with_stops(value.gradient, moved))
        return map_children(value, placed) if flags_of(value) & HAS_TENSOR else value

    return placed(result) if new else result


def _unplaced(value: Value) -> Iterator[tuple[Source | None, Stop]]:
    for part in walk(value, HAS_TENSOR):
        if isinstance(part, Tensor) and part.gradient:
            yield from (cut for cut in part.gradient.cuts if cut[1].own is None)
            yield from ((None, stop) for stop in part.gradient.failures if stop.own is None)

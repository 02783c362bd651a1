"""Tensors that are made from a list of numbers or from a range."""

from attrs import evolve

from ..domain import sizes
from ..domain.dimensions import Size
from ..domain.numbers import Float
from ..domain.sizes import HOLE
from ..domain.symbols import Cast, Symbol
from ..domain.values import Tensor, Value
from .arguments import UNKNOWN, as_size, as_target
from .call import Call
from .outcome import Applied, Refused, Version
from .views import fill_shape

_MOST_EXACT = 1 << 24  # up to here an f32 counts in whole steps


def from_values(flat: Tensor, shape: Value, version: Version) -> Applied:
    """`from_vec` and `from_slice`. Before 0.11.1 they compare the list's length only with a shape that has a `()`."""
    call, target = Call((flat, shape), version), as_target(shape)
    if target is None or not isinstance(flat.shape, tuple):
        return Applied(evolve(flat, shape=UNKNOWN.shape))
    is_checked = None in target or call.is_since(0, 11, 1)
    try:
        filled = fill_shape(call, target, flat.shape[0] if is_checked else HOLE, flat)
    except Refused as refused:
        return Applied(UNKNOWN, refused.fault)
    return Applied(evolve(flat, shape=filled))


def range_length(start: Value, end: Value, step: Value) -> Size:
    """Of `arange` and `arange_step`. Floats count only where they are whole numbers."""
    first, last, stride = map(_whole, (start, end, step))
    if isinstance(first, int) and isinstance(last, int) and isinstance(stride, int):
        return len(range(first, last, stride)) if stride else HOLE
    if not isinstance(stride, int) or stride <= 0:
        return HOLE
    return sizes.floor_divide(sizes.add(sizes.subtract(last, first), stride - 1), stride)


def _whole(number: Value) -> Size:
    if isinstance(number, Float):
        reading = number.readings[0]
        return int(reading) if reading.is_integer() and abs(reading) <= _MOST_EXACT else HOLE
    if isinstance(number, Cast) and number.to in ("f32", "f64"):
        return as_size(number.value)
    if isinstance(number, int):
        return int(number)
    return as_size(number) if isinstance(number, Symbol) and number.type else HOLE

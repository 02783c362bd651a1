"""Reads an argument as the kind that a rule expects. Whatever is of another kind is unknown."""

from typing import TypeAlias

from ..domain.arithmetic import is_integer
from ..domain.dimensions import Size
from ..domain.numbers import FLOATS, Float, is_int
from ..domain.rust_types import head_of
from ..domain.sizes import HOLE, NO_RANK
from ..domain.symbols import Splat, Symbol
from ..domain.values import Repeated, Seq, Shape, Tensor

Axis: TypeAlias = int | None  # a negative one counts from the end
Axes: TypeAlias = tuple[Axis, ...] | None
DType: TypeAlias = str | Symbol | None
Target: TypeAlias = tuple[Size | None, ...] | None  # a shape in which None stands for `()`

UNKNOWN = Tensor(NO_RANK)


def as_is(value: object) -> object:
    return value


def as_tensor(value: object) -> Tensor:
    return value if isinstance(value, Tensor) else UNKNOWN


def as_tensors(value: object) -> tuple[Tensor, ...] | Repeated | None:
    items = as_items(value)
    if items is not None:
        return tuple(map(as_tensor, items))
    return value if isinstance(value, Repeated) else None


def as_items(value: object) -> tuple[object, ...] | None:
    """Of a list whose length is known."""
    items = value.items if isinstance(value, Seq) and not value.is_shuffled else value
    if not isinstance(items, tuple):
        return None
    for item in items:
        if isinstance(item, Splat):
            return None
    return items


def as_size(value: object) -> Size:
    if isinstance(value, Symbol):
        return value if value.type is None or is_integer(value) else HOLE
    return int(value) if is_int(value) and value >= 0 else HOLE


def as_pair(value: object) -> tuple[Size, Size]:
    """A height and a width, or one size for both."""
    if isinstance(value, tuple) and len(value) == 2:
        return as_size(value[0]), as_size(value[1])
    size = as_size(value) if is_integer(value) else HOLE
    return size, size


def as_shape(value: object) -> Shape | None:
    items = _one_or_many(value)
    return None if items is None else tuple(map(as_size, items))


def as_target(value: object) -> Target:
    items = _one_or_many(value)
    if items is None:
        return None
    return tuple([None if isinstance(item, tuple) and not item else as_size(item) for item in items])


def as_int(value: object) -> int | None:
    return int(value) if is_int(value) else None


def as_axes(value: object) -> Axes:
    items = _one_or_many(value)
    return None if items is None else tuple(map(as_int, items))


def _one_or_many(value: object) -> tuple[object, ...] | None:
    return (value,) if is_integer(value) else as_items(value)


def as_float(value: object) -> float | None:
    return value.readings[0] if isinstance(value, Float) else None


def as_flag(value: object) -> bool | None:
    return value if isinstance(value, bool) else None


def as_dtype(value: object) -> DType:
    return value if isinstance(value, (str, Symbol)) else None


def as_device(value: object) -> str | None:
    return value if isinstance(value, str) else None


def is_float(value: object) -> bool:
    return isinstance(value, Float) or (isinstance(value, Symbol) and head_of(value.type) in FLOATS)

"""The type of a list of numbers, which is still known when its items no longer are."""

from .numbers import FLOATS, INTEGERS, Float, Int
from .rust_types import USIZE, VEC, Type
from .symbols import LoopIndex, Symbol
from .values import Choice, Repeated, Seq, Value, Values

_MAX_LOOKED_AT = 4  # items of one list


def list_type(lists: Values) -> Type:
    """They have one type, so any that shows it will do."""
    return next(filter(None, map(numeric_type, lists)), VEC)


def numeric_type(value: Value) -> Type | None:
    """Of a number, or of lists of them."""
    if isinstance(value, (Seq, Repeated, Choice)):
        inner = next(filter(None, map(numeric_type, value.children[:_MAX_LOOKED_AT])), None)
        return inner if inner is None or isinstance(value, Choice) else Type(VEC.head, (inner,))
    if not isinstance(value, (Int, Float, Symbol)):
        return None
    if isinstance(value, LoopIndex) and value.type == USIZE:  # it has that type in a range of any type
        return None
    element = value.type
    while element and element.head == VEC.head:
        element = element.arg(0)
    return value.type if element and (element.head in INTEGERS or element.head in FLOATS) else None

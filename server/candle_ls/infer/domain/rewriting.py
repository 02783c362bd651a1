"""Puts sizes in for the parts of a size, and brings the result into canonical form."""

from collections.abc import Callable

from . import sizes
from .dimensions import Dim, Size
from .numbers import FLOATS, Float
from .rust_types import head_of
from .sizes import Positive
from .symbols import Cast, Operation, Scalar, Symbol
from .values import Tensor

Replace = Callable[[Symbol], Size | None]  # None leaves the symbol, and looks inside it
Fraction = tuple[Size, int]

_MOST_EXACT = 1 << 20  # of a constant in a float expression, so that rounding cannot cross a whole number


def _divided_up(dividend: Size, divisor: Size) -> Size:
    return sizes.floor_divide(sizes.add(dividend, sizes.subtract(divisor, 1)), divisor)


ON_SIZES: dict[str, Callable[[Size, Size, Positive], Size]] = {
    "/": lambda a, b, _: sizes.floor_divide(a, b),
    "%": lambda a, b, _: sizes.remainder(a, b),
    "min": sizes.minimum,
    "max": sizes.maximum,
    "div_ceil": lambda a, b, _: _divided_up(a, b),
    "saturating_sub": lambda a, b, positive: sizes.subtract(sizes.maximum(a, b, positive), b),
}


def is_unsigned(value: object) -> bool:
    if isinstance(value, Symbol):
        return head_of(value.type) in ("usize", "u32", "u64")
    return isinstance(value, int) and not isinstance(value, bool) and value >= 0


def is_arithmetic(size: Symbol) -> bool:
    """Whether it is made of other sizes by arithmetic on unsigned integers."""
    if isinstance(size, Operation):
        return size.operator in ON_SIZES and len(size.operands) == 2 and all(map(is_unsigned, size.operands))
    return isinstance(size, Dim)


def rewritten(size: Size, replace: Replace) -> Size:
    if isinstance(size, int):
        return int(size)
    if (replaced := replace(size)) is not None:
        return replaced
    if isinstance(size, Dim):
        terms = [[count, *(rewritten(factor, replace) for factor in factors)] for factors, count in size.terms]
        return sizes.sum_of([sizes.product_of(term) for term in terms])
    if not isinstance(size, Operation) or not is_arithmetic(size):
        return size
    a, b = (rewritten(one, replace) for one in size.operands if isinstance(one, (int, Symbol)))
    return ON_SIZES[size.operator](a, b, ())


def factors_in(tensor: Tensor) -> list[Symbol]:
    """The symbols that its sizes are computed from."""
    found: list[Symbol] = []
    for size in tensor.shape if isinstance(tensor.shape, tuple) else ():
        rewritten(size, lambda part: None if is_arithmetic(part) else found.append(part))
    return found


def rounded(size: Cast) -> Size | None:
    """`(len as f64 / 4.).ceil() as usize` and the like, in integers."""
    value: Scalar = size.value
    way = "floor"
    if isinstance(value, Operation) and value.operator in ("ceil", "floor"):
        way, value = value.operator, value.operands[0]
    fraction = _fraction(value) if is_unsigned(size) else None
    if fraction is None or not sizes.at_most(0, fraction[0]):  # the cast would make a negative number 0
        return None
    return _divided_up(*fraction) if way == "ceil" else sizes.floor_divide(*fraction)


def _fraction(number: Scalar) -> Fraction | None:
    """Of a float that is rounded at most once on the way: by one division, after which only whole numbers are added."""
    if isinstance(number, Float):
        reading = number.readings[0]
        return (int(reading), 1) if reading.is_integer() and abs(reading) <= _MOST_EXACT else None
    if isinstance(number, Cast):
        return (number.value, 1) if number.to in FLOATS and is_unsigned(number.value) else None
    if not isinstance(number, Operation) or len(number.operands) != 2:
        return None
    match number.operator, _fraction(number.operands[0]), _fraction(number.operands[1]):
        case "+", (above, below), (whole, 1):
            return sizes.add(above, sizes.multiply(whole, below)), below
        case "-", (above, below), (whole, 1):
            return sizes.subtract(above, sizes.multiply(whole, below)), below
        case "*", (left, 1), (right, 1):
            return sizes.multiply(left, right), 1
        case "/", (above, 1), (int(below), 1) if below > 0:
            return above, below
    return None

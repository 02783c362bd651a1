"""Known numbers and characters, with their Rust types.

A plain `int` is an integer whose type is not settled yet, as a literal's is. Rust's arithmetic does not depend on the
type until it overflows, so most operations need none; one that does gives an unknown.
"""

import math
import struct
from typing import ClassVar, TypeGuard

from attrs import field, frozen

from .rust_types import Type


class Int(int):
    """An integer of a known type. There is one subclass for each."""

    __slots__ = ()
    type: ClassVar[Type]
    bits: ClassVar[int]
    least: ClassVar[int]
    most: ClassVar[int]

    @classmethod
    def wrapping(cls, number: int) -> "Int":
        return cls((number - cls.least) % (1 << cls.bits) + cls.least)

    @classmethod
    def saturating(cls, number: float) -> "Int":
        return cls(min(max(number, cls.least), cls.most))

    @classmethod
    def holds(cls, number: int) -> bool:
        return cls.least <= number <= cls.most


def _integer_class(name: str, bits: int) -> type[Int]:
    least = -(1 << (bits - 1)) if name.startswith("i") else 0
    members = {"__slots__": (), "type": Type(name), "bits": bits, "least": least, "most": least + (1 << bits) - 1}
    return type(name, (Int,), members)


_WIDTHS = {"8": 8, "16": 16, "32": 32, "64": 64, "128": 128, "size": 64}
INTEGERS: dict[object, type[Int]] = {
    sign + width: _integer_class(sign + width, bits) for sign in "iu" for width, bits in _WIDTHS.items()
}
Usize = INTEGERS["usize"]
FLOATS = ("f32", "f64")


def is_int(value: object) -> TypeGuard[int]:
    """Of any type. Python's booleans are integers, and Rust's are not."""
    return isinstance(value, int) and value is not True and value is not False


class Char(str):
    __slots__ = ()


@frozen(repr=False, weakref_slot=False, getstate_setstate=False)
class Float:
    """A literal may still turn out to be either type, so it is computed as both until something settles it."""

    # They are compared as text, since Python takes -0.0 for 0.0.
    wide: float | None = field(eq=repr)  # as an f64
    narrow: float | None = field(eq=repr)  # as an f32

    @staticmethod
    def of(number: float, type_name: object = None) -> "Float":
        return Float(None if type_name == "f32" else float(number), None if type_name == "f64" else to_f32(number))

    @property
    def type(self) -> Type | None:
        return Type("f32") if self.wide is None else Type("f64") if self.narrow is None else None

    @property
    def readings(self) -> list[float]:
        return [number for number in (self.wide, self.narrow) if number is not None]

    def settled(self, type_name: object) -> "Float":
        """Of a value that already has the other type, it is the converted value."""
        number = self.narrow if type_name == "f32" else self.wide
        return Float.of(self.readings[0] if number is None else number, type_name)

    @property
    def digits(self) -> list[str]:
        """For each reading, the shortest text that gives it back."""
        found = [] if self.wide is None else [repr(self.wide)]
        return found if self.narrow is None else [*found, _shortest_f32(self.narrow)]


def to_f32(number: float) -> float:
    try:
        rounded: float = struct.unpack("f", struct.pack("f", number))[0]
    except OverflowError:
        return math.inf if number > 0 else -math.inf
    return rounded


def _shortest_f32(number: float) -> str:
    if not math.isfinite(number):
        return repr(number)
    from decimal import ROUND_HALF_UP, Context  # few runs write a float

    # Between two that are equally near, Rust takes the larger.
    tries = (float(Context(digits, ROUND_HALF_UP).create_decimal_from_float(number)) for digits in range(1, 10))
    return repr(next(short for short in tries if to_f32(short) == number))


def without_exponent(digits: str) -> str:
    """As Rust's `Display` writes a float."""
    if digits in ("inf", "-inf", "nan"):
        return digits.replace("nan", "NaN")
    from decimal import Decimal  # few runs write a float

    return format(Decimal(digits), "f").removesuffix(".0")

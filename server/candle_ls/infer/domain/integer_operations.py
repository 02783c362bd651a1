"""Rust's operators and methods on known integers. An overflow is a panic, as in a debug build."""

import math
import operator
from collections.abc import Callable

from .numbers import INTEGERS, Int
from .symbols import Panic, Scalar, Unknown

_U32 = INTEGERS["u32"]
_WIDEST = 128


def _divide(a: int, b: int) -> int:
    quotient = abs(a) // abs(b)
    return quotient if (a < 0) == (b < 0) else -quotient


def _power(a: int, b: int) -> int:
    return 1 << _WIDEST if abs(a) > 1 and b > _WIDEST else int(a**b)


def _logarithm(a: int, base: int) -> int:
    if a <= 0 or base < 2:
        raise ValueError
    return next(power for power in range(_WIDEST + 1) if base ** (power + 1) > a)


def _clamp(a: int, low: int, high: int) -> int:
    if low > high:
        raise ValueError
    return min(max(a, low), high)


# The result has the operands' type, and is the same in every type that it fits in.
_EXACT: dict[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda a, b: a - b * _divide(a, b),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "neg": operator.neg,
    "min": min,
    "max": max,
    "clamp": _clamp,
    "abs": abs,
    "signum": lambda a: 0 if a == 0 else a // abs(a),
    "pow": _power,
    "div_ceil": lambda a, b: -(-a // b),
    "div_euclid": lambda a, b: (a - a % abs(b)) // b,
    "rem_euclid": lambda a, b: a % abs(b),
    "next_multiple_of": lambda a, b: -(-a // b) * b,
    "next_power_of_two": lambda a: 1 << max(a - 1, 0).bit_length(),
    "isqrt": math.isqrt,
}
_COUNTS: dict[str, Callable[..., int]] = {
    "ilog2": lambda a: _logarithm(a, 2),
    "ilog10": lambda a: _logarithm(a, 10),
    "ilog": _logarithm,
}
_TESTS: dict[str, Callable[..., bool]] = {
    "is_power_of_two": lambda a: bool(a.bit_count() == 1),
    "is_multiple_of": lambda a, b: bool(a % b == 0 if b else a == 0),
    "is_positive": lambda a: bool(a > 0),
    "is_negative": lambda a: bool(a < 0),
}
# Each takes the type's width, and the bits as an unsigned number.
_BIT_COUNTS: dict[str, Callable[[int, int], int]] = {
    "count_ones": lambda _, bits: bits.bit_count(),
    "count_zeros": lambda width, bits: width - bits.bit_count(),
    "leading_zeros": lambda width, bits: width - bits.bit_length(),
    "trailing_zeros": lambda width, bits: (bits & -bits).bit_length() - 1 if bits else width,
}
OPERATOR_OF = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "pow": "pow", "neg": "neg"}
_MODES = ("wrapping", "saturating")
_ON_THE_LEFT = ("<<", ">>", "pow", "ilog")  # the other operand has a type of its own

INTEGER_METHODS = (
    *(name for name in (*_EXACT, *_COUNTS, *_TESTS, *_BIT_COUNTS) if name.isidentifier()),
    *(f"{mode}_{name}" for mode in _MODES for name in OPERATOR_OF),
    "abs_diff",
    "unsigned_abs",
)


def on_integers(name: str, operands: tuple[int, ...]) -> Scalar:
    mode, _, plain = name.partition("_")
    if mode not in _MODES:
        mode, plain = "", name
    plain = OPERATOR_OF[plain] if mode else plain
    kind = None
    for one in operands[:1] if plain in _ON_THE_LEFT else operands:
        if isinstance(one, Int):
            kind = type(one)
            break
    try:
        result = _by_name(plain, mode, kind, operands)
    except ZeroDivisionError:
        return Panic("the code divides by zero")
    except ValueError:
        return Panic(f"`{name}` has no result for {', '.join(map(str, operands))}")
    except TypeError:
        result = None
    return (
        Unknown(f"the result of `{name}` on an integer of a type that is not known", operands)
        if result is None
        else result
    )


def _by_name(name: str, mode: str, kind: type[Int] | None, operands: tuple[int, ...]) -> Scalar | None:
    first = int(operands[0])
    if exact := _EXACT.get(name):
        return _fitted(name, mode, kind, exact(*operands))
    if name in _COUNTS:
        return _U32(_COUNTS[name](*operands))
    if name in _TESTS:
        return _TESTS[name](*operands)
    if name in ("abs_diff", "unsigned_abs"):
        distance = abs(first - sum(operands[1:]))
        return INTEGERS[f"u{kind.__name__[1:]}"](distance) if kind else distance
    if name in ("<<", ">>"):
        return _shifted(name, kind, first, operands[1])
    if kind is None:
        return None
    if name == "!":
        return kind.wrapping(~first)
    return _U32(_BIT_COUNTS[name](kind.bits, first % (1 << kind.bits))) if name in _BIT_COUNTS else None


def _fitted(name: str, mode: str, kind: type[Int] | None, result: int) -> Scalar | None:
    if kind is None:
        is_same_in_every_type = INTEGERS["i8"].holds(result) and result >= 0
        if mode:
            return int(result) if is_same_in_every_type else None
        return int(result) if abs(result) < 1 << _WIDEST else Panic(f"`{name}` overflows")
    if kind.least <= result <= kind.most:
        return kind(result)
    if mode == "saturating":
        return kind.saturating(result)
    if mode == "wrapping":
        return kind.wrapping(result) if name != "pow" or abs(result) != 1 << _WIDEST else None
    return Panic(f"`{name}` overflows a `{kind.__name__}`")


def _shifted(name: str, kind: type[Int] | None, number: int, distance: int) -> Scalar | None:
    if not 0 <= distance < (kind.bits if kind else _WIDEST):
        return Panic(f"`{name}` by {distance} overflows")
    result = number << distance if name == "<<" else number >> distance
    if kind:
        return kind.wrapping(result)
    # A literal that nothing settles is an `i32`, from which bits would fall off.
    return result if INTEGERS["i32"].holds(result) or name == ">>" else None

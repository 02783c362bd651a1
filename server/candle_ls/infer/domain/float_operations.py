"""Rust's operators and methods on known floats."""

import math
import operator
from collections.abc import Callable

from .numbers import Float, to_f32
from .symbols import Scalar, Unknown


def _whole(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda a: math.copysign(rounding(a), a)


def _round_half_away(a: float) -> int:
    return math.floor(abs(a)) + (1 if abs(a) % 1 >= 0.5 else 0)


_OPERATIONS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": math.fmod,
    "neg": operator.neg,
    "abs": abs,
    "min": min,
    "max": max,
    "clamp": lambda a, low, high: min(max(a, low), high),
    "powi": math.pow,
    "powf": math.pow,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "ln": math.log,
    "log2": math.log2,
    "log10": math.log10,
    "recip": lambda a: 1 / a,
    "floor": _whole(math.floor),
    "ceil": _whole(math.ceil),
    "trunc": _whole(math.trunc),
    "round": _whole(_round_half_away),
    "fract": lambda a: a - math.trunc(a),
}
FLOAT_METHODS = tuple(name for name in _OPERATIONS if name.isidentifier())


def on_floats(name: str, operands: tuple[Float | int, ...]) -> Scalar:
    wide, narrow = readings_of(operands)
    try:
        if not all(math.isfinite(number) for number in (*(wide or ()), *(narrow or ()))) or not (wide or narrow):
            raise ValueError
        operation = _OPERATIONS[name]
        return Float(operation(*wide) if wide else None, to_f32(operation(*narrow)) if narrow else None)
    except (ArithmeticError, ValueError, TypeError, KeyError):
        return Unknown(f"the result of `{name}`, which is not a finite number", operands)


def readings_of(operands: tuple[Float | int, ...]) -> tuple[list[float] | None, list[float] | None]:
    """The operands as f64 and as f32, where all of them may have that type."""
    wide = [one.wide if isinstance(one, Float) else one for one in operands]
    narrow = [one.narrow if isinstance(one, Float) else one for one in operands]
    return _if_complete(wide), _if_complete(narrow)


def _if_complete(numbers: list[float | None]) -> list[float] | None:
    found = [number for number in numbers if number is not None]
    return found if len(found) == len(numbers) else None

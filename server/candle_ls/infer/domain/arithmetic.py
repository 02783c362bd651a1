"""Rust's operators, comparisons and casts on scalars, known or not."""

import math
import operator
from collections.abc import Callable
from typing import Any

from .atoms import Compares, Is, IsTrue
from .conditions import Condition, Decision, conj, disj, either, holds, negate
from .dimensions import Size, add, exact_quotient, multiply, polynomial, subtract
from .float_operations import on_floats, readings_of
from .integer_operations import on_integers
from .numbers import FLOATS, INTEGERS, Char, Float, Int, is_int
from .rust_types import BOOL, Type, head_of
from .symbols import CONFIG, OPAQUE, Cast, LoopIndex, Operation, Scalar, Symbol, Unknown, bounded, refuse_speculation
from .text import Text

ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_POLYNOMIAL: dict[str, Callable[[Size, Size], Size]] = {"+": add, "-": subtract, "*": multiply}
_SAME_IN_EVERY_TYPE = frozenset({"+", "-", "*", "/", "%", "min", "max", "div_ceil"})
WIDE_ENOUGH = 32  # bits, for any size or count


def condition_of(value: Scalar) -> Condition:
    if isinstance(value, (bool, Decision)):
        return value
    return holds(IsTrue(value if isinstance(value, Symbol) else Unknown("a condition", value)))


def is_bool(value: object) -> bool:
    return isinstance(value, bool) or (isinstance(value, Symbol) and value.type == BOOL)


def is_integer(value: object) -> bool:
    return is_int(value) or (isinstance(value, Symbol) and head_of(value.type) in INTEGERS)


def compute(name: str, *operands: Scalar) -> Scalar:
    """An operator or a method of numbers, by its name."""
    integers = tuple([one for one in operands if is_int(one)])
    if len(integers) == len(operands):
        return on_integers(name, integers)
    if name in ("&", "|", "^") and any(map(is_bool, operands)):
        a, b = map(condition_of, operands)
        return conj([a, b]) if name == "&" else disj([a, b]) if name == "|" else either(a, negate(b), b)
    symbols = [one for one in operands if isinstance(one, Symbol)]
    if not symbols:
        numbers = tuple([one for one in operands if isinstance(one, Float) or is_int(one)])
        return (
            on_floats(name, numbers) if len(numbers) == len(operands) else Unknown(f"the result of `{name}`", operands)
        )
    sizes = [one for one in operands if isinstance(one, (int, Symbol)) and _may_be_integer(one)]
    if len(sizes) == len(operands) == 2:
        if name in _POLYNOMIAL:
            result = _POLYNOMIAL[name](*sizes)
            if name == "-" and isinstance(result, Symbol) and not result.flags & CONFIG and not _is_natural(result):
                refuse_speculation(result)  # it may overflow in some pass
            return result
        if name == "/" and (quotient := exact_quotient(*sizes)) is not None:
            return quotient
    if name not in _SAME_IN_EVERY_TYPE or len(sizes) < len(operands):
        refuse_speculation(*symbols)
    declared = BOOL if name.startswith("is_") else symbols[0].type
    return bounded(Operation(name, operands, declared=declared))


def _may_be_integer(value: Size) -> bool:
    if isinstance(value, int):
        return is_int(value)
    return value.type.head in INTEGERS if value.type else not value.flags & OPAQUE


def compare(sign: str, a: Scalar, b: Scalar) -> Condition:
    """By `<`, `>`, `<=` or `>=`."""
    if not isinstance(a, Symbol) and not isinstance(b, Symbol):
        return _known(ORDERINGS[sign], a, b)
    if isinstance(a, (int, Symbol)) and isinstance(b, (int, Symbol)) and _may_be_integer(a) and _may_be_integer(b):
        difference = subtract(a, b)
        if isinstance(difference, int):
            return ORDERINGS[sign](difference, 0)
    if sign in ("<=", ">="):
        return negate(compare(">" if sign == "<=" else "<", a, b))
    if sign == "<" and isinstance(a, LoopIndex) and b == a.end:
        return True
    return holds(Compares(a, sign, b))


def are_equal(a: Scalar, b: Scalar) -> Condition:
    if not isinstance(a, Symbol):
        return are_equal(b, a) if isinstance(b, Symbol) else _known(operator.eq, a, b)
    if is_bool(a) or is_bool(b):
        return either(condition_of(b), condition_of(a), negate(condition_of(a)))
    if isinstance(b, str) and isinstance(a, Text):
        first, last = (piece if isinstance(piece, str) else "" for piece in (a.pieces[0], a.pieces[-1]))
        if not (b.startswith(first) and b.endswith(last)):
            return False
    if isinstance(b, (int, str)):
        return holds(Is(a, b))
    if a == b and not a.flags & OPAQUE:
        return True
    return holds(Compares(a, "==", b))


def _known(test: Callable[[Any, Any], bool], a: Scalar, b: Scalar) -> Condition:
    if isinstance(a, (Float, int)) and isinstance(b, (Float, int)) and (isinstance(a, Float) or isinstance(b, Float)):
        answers = {test(*pair) for pair in readings_of((a, b)) if pair}
        if len(answers) == 1:
            return answers.pop()
    elif (isinstance(a, str) and isinstance(b, str)) or (isinstance(a, int) and isinstance(b, int)):
        return test(a, b)
    return condition_of(Unknown("a comparison", (test, a, b)))


def cast(value: Scalar, to: str) -> Scalar:
    """Rust's `as`."""
    kind = INTEGERS.get(to)
    if isinstance(value, Symbol):
        return _cast_symbol(value, to, kind)
    if isinstance(value, str):
        if to == "char":
            return value
        return kind.wrapping(ord(value)) if kind and len(value) == 1 else Unknown(f"a cast to `{to}`", value)
    if isinstance(value, Float):
        return _cast_float(value, to, kind)
    if to in FLOATS:
        return Float.of(value, to)
    if to == "char" and 0 <= value < 256:
        return Char(chr(value))
    return kind.wrapping(value) if kind else Unknown(f"a cast to `{to}`", value)


def _cast_float(value: Float, to: str, kind: type[Int] | None) -> Scalar:
    if to in FLOATS:
        return value.settled(to)
    results = {kind(0) if math.isnan(one) else kind.saturating(one) for one in value.readings} if kind else set()
    return (
        results.pop() if len(results) == 1 else Unknown(f"a cast to `{to}` of a float whose type is not known", value)
    )


def _cast_symbol(value: Symbol, to: str, kind: type[Int] | None) -> Symbol:
    source = head_of(value.type)
    if kind and kind.bits >= WIDE_ENOUGH and (source in INTEGERS or source is None):
        if not _is_natural(value):
            refuse_speculation(value)
        return value.typed(kind.type)
    refuse_speculation(value)
    return bounded(Cast(value, to, declared=Type(to)))


def _is_natural(value: Symbol) -> bool:
    """Whether it is made of loops' indices, and negative in no pass."""
    least = 0
    for factors, count in polynomial(value).items():
        spans = [span for one in factors if isinstance(one, LoopIndex) and (span := one.range) and span.start >= 0]
        if len(spans) < len(factors):
            return False
        least += count * math.prod(span[0] if count > 0 else span[-1] for span in spans)
    return least >= 0

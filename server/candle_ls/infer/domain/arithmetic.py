"""Rust's operators on known and symbolic numbers. Sums and products of symbols are kept as polynomials."""

import math
import operator
from collections.abc import Callable

from .logic import BOOL, conj, disj, negate
from .show import show
from .values import F32, OPAQUE, Sym, Type, Value, unknown

USIZE = Type("usize")
MAX_TERMS = 256
INTEGER_BITS = {f"{sign}{bits}": bits for sign in "iu" for bits in (8, 16, 32, 64, 128)} | {"usize": 64, "isize": 64}
_LIMIT = 1 << 128
_COMPARISONS = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}

Polynomial = dict[tuple[Sym, ...], int]


def _divide(a: float, b: float) -> float:
    if isinstance(a, int) and isinstance(b, int):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return a / b


def _power(a: float, b: float) -> float:
    if isinstance(a, int) and abs(a) > 1 and b > 128:
        raise OverflowError
    return a ** int(b) if isinstance(a, int) and b >= 0 else math.pow(a, b)


def _whole(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda a: float(rounding(a))


# By operator or method name.
OPERATIONS: dict[str, Callable[..., Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda a, b: a - b * _divide(a, b) if isinstance(a, int) else math.fmod(a, b),
    "<<": lambda a, b: a << min(b, 129),
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    **_COMPARISONS,
    "min": min,
    "max": max,
    "clamp": lambda a, low, high: min(max(a, low), high),
    "abs": abs,
    "abs_diff": lambda a, b: abs(a - b),
    "pow": _power,
    "powi": _power,
    "powf": _power,
    "div_ceil": lambda a, b: -(-a // b),
    "div_euclid": lambda a, b: (a - a % abs(b)) // b,
    "rem_euclid": lambda a, b: a % abs(b),
    "next_multiple_of": lambda a, b: -(-a // b) * b,
    "next_power_of_two": lambda a: 1 << max(a - 1, 0).bit_length(),
    "is_power_of_two": lambda a: a.bit_count() == 1,
    "is_multiple_of": lambda a, b: a % b == 0 if b else a == 0,
    "saturating_sub": lambda a, b: max(a - b, 0),
    "saturating_add": operator.add,
    "saturating_mul": operator.mul,
    "ilog2": lambda a: a.bit_length() - 1,
    "trailing_zeros": lambda a: math.gcd(a, _LIMIT).bit_length() - 1,
    "isqrt": math.isqrt,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "ln": math.log,
    "log2": math.log2,
    "log10": math.log10,
    "recip": lambda a: 1 / a,
    "floor": _whole(math.floor),
    "ceil": _whole(math.ceil),
    "trunc": _whole(math.trunc),
    "round": lambda a: math.copysign(math.floor(abs(a) + 0.5), a),
}


def compute(op: str, *args: Value) -> Value:
    """The operands hold no choices."""
    kinds = set(map(type, args))
    if kinds <= {int, float, F32, bool} or (kinds == {str} and op in _COMPARISONS):
        try:
            result = OPERATIONS[op](*(map(F32, args) if F32 in kinds else args))
        except (ArithmeticError, ValueError, TypeError, AttributeError):
            return unknown(f"`{op}` has no result for {', '.join(map(show, args))}")
        if type(result) is int and abs(result) >= _LIMIT:
            return unknown("a number that overflows")
        return F32(result) if F32 in kinds and type(result) is float else result
    if not kinds <= {int, float, F32, bool, str, Sym}:
        return unknown(f"the result of `{op}`", *map(hash, args))
    if op in "+-*" and kinds <= {int, Sym} and all(map(_may_be_integer, args)):
        return _polynomial_operation(op, *args)
    if op in _COMPARISONS:
        return _compare(op, *args)
    if op == "/" and type(args[1]) is int and args[1] and type(args[0]) is Sym and args[0].op == "sum":
        terms = polynomial(args[0])
        if all(count % args[1] == 0 for count in terms.values()):
            return from_polynomial({factors: count // args[1] for factors, count in terms.items()})
    if op == "/" and args[1] == 1:
        return args[0]
    if op in "&|" and any(a is True or a is False or (type(a) is Sym and a.type == BOOL) for a in args):
        return conj(args) if op == "&" else disj(args)
    operand_type = next((a.type for a in args if type(a) is Sym), None)
    return Sym(op, args, BOOL if op.startswith("is_") else operand_type)


def is_integer(value: Value) -> bool:
    return type(value) is int or (type(value) is Sym and value.type is not None and value.type.head in INTEGER_BITS)


def _may_be_integer(value: int | Sym) -> bool:
    if isinstance(value, int):
        return True
    return value.type.head in INTEGER_BITS if value.type else not value.flags & OPAQUE


def add(a: Value, b: Value) -> Value:
    return compute("+", a, b)


def subtract(a: Value, b: Value) -> Value:
    return compute("-", a, b)


def multiply(a: Value, b: Value) -> Value:
    return compute("*", a, b)


def polynomial(value: int | Sym) -> Polynomial:
    if isinstance(value, int):
        return {(): value}
    if value.op != "sum":
        return {value.args if value.op == "product" else (value,): 1}
    constant, *rest = value.args
    terms = {(t.args if t.op == "product" else (t,)): count for count, t in zip(rest[::2], rest[1::2], strict=True)}
    return terms | {(): constant}


def from_polynomial(terms: Polynomial) -> int | Sym:
    flat: list[Value] = [terms.get((), 0)]
    for factors, count in terms.items():
        if factors and count:
            flat += [count, factors[0] if len(factors) == 1 else Sym("product", factors, USIZE)]
    if len(flat) > 2 * MAX_TERMS or any(abs(count) >= _LIMIT for count in terms.values()):
        return unknown("a value that is too complex", hash(tuple(flat)), Sym("sum", tuple(flat)), type=USIZE)
    is_simple = len(flat) == 1 or flat[:-1] == [0, 1]
    result: int | Sym = flat[-1] if is_simple else Sym("sum", tuple(flat), USIZE)
    return result


def _polynomial_operation(op: str, a: int | Sym, b: int | Sym) -> Value:
    left, right = polynomial(a), polynomial(b)
    if op != "*":
        for factors, count in right.items():
            left[factors] = left.get(factors, 0) + (count if op == "+" else -count)
        return from_polynomial(left)
    terms: Polynomial = {}
    for ours, our_count in left.items():
        for theirs, their_count in right.items():
            if len(ours) + len(theirs) > MAX_TERMS:
                return unknown("a value that is too complex", a, b, type=USIZE)
            factors = tuple(sorted(ours + theirs, key=show)) if ours and theirs else ours + theirs
            terms[factors] = terms.get(factors, 0) + our_count * their_count
    return from_polynomial(terms)


def _compare(op: str, a: Value, b: Value) -> Value:
    if {type(a), type(b)} <= {int, Sym} and not is_opaque(a) and type(difference := subtract(a, b)) is int:
        return _COMPARISONS[op](difference, 0)
    if op in ("<=", ">="):
        return negate(_compare(">" if op == "<=" else "<", a, b))
    if op == "<" and type(a) is Sym and a.op == "loop" and b == a.args[2]:
        return True
    return Sym(op, (a, b), BOOL)


def is_opaque(value: Value) -> bool:
    """Two such values may differ though they are written alike."""
    return type(value) is Sym and bool(value.flags & OPAQUE)


def cast(value: Value, to: str) -> Value:
    bits = INTEGER_BITS.get(to)
    if type(value) is Sym:
        source = value.type.head if value.type else None
        if bits and bits >= 32 and (source in INTEGER_BITS or source is None):
            return value.typed(Type(to))
        return Sym("as", (value, to), Type(to))
    if type(value) is str and len(value) == 1 and bits:
        value = ord(value)
    if not isinstance(value, int | float):
        return unknown(f"a cast to `{to}`", hash(value))
    if to in ("f32", "f64"):
        return F32(value) if to == "f32" else float(value)
    if bits is None:
        return chr(value) if to == "char" and isinstance(value, int) and 0 <= value < 256 else unknown("a cast", value)
    low = -(1 << bits - 1) if to[0] == "i" else 0
    if isinstance(value, float):
        return 0 if math.isnan(value) else int(min(max(value, low), low + (1 << bits) - 1))
    return (value - low) % (1 << bits) + low

"""Methods of numbers and characters."""

from collections.abc import Callable

from ...domain.arithmetic import WIDE_ENOUGH, compare, compute
from ...domain.comparison import equals
from ...domain.conditions import Condition, negate
from ...domain.display import as_scalar
from ...domain.float_operations import FLOAT_METHODS
from ...domain.integer_operations import INTEGER_METHODS, OPERATOR_OF
from ...domain.numbers import INTEGERS, Char, Int, is_int
from ...domain.rust_types import head_of
from ...domain.symbols import Panic, Symbol, refuse_speculation
from ...domain.values import NONE, Compound, Maybe, Value, optional, some
from ...interpreter.builtins import BuiltinCall
from ...interpreter.operators import computed
from ...interpreter.table import Builtins

BUILTINS = Builtins()
_SAME_IN_EVERY_TYPE = range(128)
_ASCII: dict[str, Callable[[str], Value]] = {
    **dict.fromkeys(("is_ascii_digit", "is_numeric"), str.isdigit),
    **dict.fromkeys(("is_ascii_alphabetic", "is_alphabetic"), str.isalpha),
    **dict.fromkeys(("is_ascii_alphanumeric", "is_alphanumeric"), str.isalnum),
    **dict.fromkeys(("is_ascii_uppercase", "is_uppercase"), str.isupper),
    **dict.fromkeys(("is_ascii_lowercase", "is_lowercase"), str.islower),
    "to_ascii_uppercase": lambda letter: Char(letter.upper()),
    "to_ascii_lowercase": lambda letter: Char(letter.lower()),
}


@BUILTINS.method("number", *{*INTEGER_METHODS, *FLOAT_METHODS})
def _arithmetic(call: BuiltinCall, *numbers: Value) -> Value | None:
    is_an_iterators = call.name in ("min", "max") and len(numbers) == 1
    if is_an_iterators or any(isinstance(number, (Compound, tuple)) for number in numbers):
        return None
    return computed(call.frame, call.node, call.name, *map(as_scalar, numbers))


@BUILTINS.method("number", *(f"checked_{name}" for name in OPERATOR_OF if name != "neg"))
def _checked(call: BuiltinCall, first: Value, second: Value) -> Value | None:
    sign, a, b = OPERATOR_OF[call.name.removeprefix("checked_")], as_scalar(first), as_scalar(second)
    refuse_speculation(a, b)
    result = compute(sign, a, b)
    if isinstance(result, Panic):
        return NONE
    if is_int(result) and is_int(b):
        return some(result) if isinstance(result, Int) or result in _SAME_IN_EVERY_TYPE else None
    kind = INTEGERS.get(head_of(result.type)) if isinstance(result, Symbol) else None
    if kind is None or kind.bits < WIDE_ENOUGH or (sign == "-" and kind.least < 0):
        return None
    fits: Condition = True  # sizes are far from the top of a wide type
    if sign == "-":
        fits = compare(">=", a, b)
    elif sign in ("/", "%"):
        fits = negate(equals(b, 0))
    return Maybe(fits, result)


@BUILTINS.method("char", *_ASCII)
def _of_ascii(call: BuiltinCall, letter: Char) -> Value | None:
    return _ASCII[call.name](letter) if letter.isascii() else None


@BUILTINS.method("char", "to_digit")
def _to_digit(call: BuiltinCall, letter: Char, radix: Value) -> Value | None:
    if not is_int(radix):
        return None
    digit = int(letter, 36) if letter.isascii() and letter.isalnum() else radix
    return optional(INTEGERS["u32"](digit) if digit < radix else None)

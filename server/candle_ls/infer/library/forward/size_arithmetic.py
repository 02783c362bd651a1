"""The code's own arithmetic on sizes, in the canonical form that the operations use, so that the two agree."""

from ...domain import sizes
from ...domain.arithmetic import are_equal, cast
from ...domain.conditions import negate
from ...domain.dimensions import Size
from ...domain.extents import InputSize
from ...domain.rewriting import ON_SIZES, is_unsigned, rounded
from ...domain.rust_types import head_of
from ...domain.symbols import SPECULATIVE_SHIFT, Cast, Symbol, leaves_of
from ...domain.values import Value
from ...interpreter.builtins import BuiltinCall
from ...interpreter.frame import Frame
from ...interpreter.table import Builtins
from ...interpreter.views import positive_sizes
from .. import LIBRARY

BUILTINS = Builtins()
_METHODS = [name for name in ON_SIZES if name.isidentifier()]


def _as_sizes(a: Value, b: Value) -> tuple[Size, Size] | None:
    """If both are sizes, and one is a symbol."""
    if not isinstance(a, (int, Symbol)) or not isinstance(b, (int, Symbol)):
        return None
    symbols = [one for one in (a, b) if isinstance(one, Symbol)]
    if (
        not symbols
        or not is_unsigned(a)
        or not is_unsigned(b)
        or any(one.flags >> SPECULATIVE_SHIFT for one in symbols)
    ):
        return None
    return None if any(_is_signed(leaf) for one in symbols for leaf in leaves_of(one)) else (a, b)


def _is_signed(symbol: Symbol) -> bool:
    return symbol.type is not None and symbol.type.head in ("i8", "i16", "i32", "i64", "isize")


def computed(frame: Frame, name: str, left: Value, right: Value) -> Value | None:
    pair = _as_sizes(left, right) if name in ON_SIZES else None
    if pair is None or (name in ("/", "%", "div_ceil") and right == 0):
        return None
    result = ON_SIZES[name](*pair, positive_sizes(frame))
    declared = next(one.type for one in pair if isinstance(one, Symbol))
    return cast(result, str(head_of(declared)))  # a token that is a `u32` stays one


@BUILTINS.method("number", *_METHODS)
def _method(call: BuiltinCall, *numbers: Value) -> Value | None:
    result = computed(call.frame, call.name, *numbers) if len(numbers) == 2 else None
    return LIBRARY.builtins["number", call.name].handler(call, *numbers) if result is None else result


@BUILTINS.method("size", "==", "<", "<=", ">", ">=")
def _comparison(call: BuiltinCall, left: Value, right: Value) -> Value | None:
    pair = _as_sizes(left, right)
    if pair is None:
        return None
    (a, b), positive = pair, positive_sizes(call.frame)
    positive.update(one for one in pair if isinstance(one, InputSize) and not one.is_past)
    if call.name == "==":
        return sizes.equal(a, b, positive)
    if call.name.startswith(">"):
        a, b = b, a
    if not call.name.endswith("="):
        a = sizes.add(a, 1)
    # Tests of one size against 1 become the same test, so that no path takes both `n > 1` and `n == 1`.
    if b == 1 and a in positive:
        return are_equal(a, 1)
    if a == 2 and b in positive:
        return negate(are_equal(b, 1))
    if sizes.subtract(a, 1) in positive and b == 2:
        return are_equal(sizes.subtract(a, 1), 1)
    return sizes.at_most(a, b, positive)


@BUILTINS.method("size", "as")
def _cast(call: BuiltinCall, value: Value) -> Value | None:
    return rounded(value) if isinstance(value, Cast) else None

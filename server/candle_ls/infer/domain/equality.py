"""`==` on any two values, as a condition."""

from ..catalog import ENUMS
from .arithmetic import is_opaque
from .logic import BOOL, conj, disj, either, is_equal, negate
from .show import show
from .values import F32, Choice, Condition, Maybe, Seq, Struct, Sym, Value, unknown

_SCALARS = (int, float, F32, str)


def as_condition(value: Value) -> Condition:
    if type(value) is bool or type(value) is Sym:
        return value
    if type(value) is Choice:
        return either(value.condition, as_condition(value.then), as_condition(value.otherwise))
    return unknown("a condition", hash(value))


def presence(value: Value, is_result: bool = False) -> Maybe:
    """Any value, as the `Option` or `Result` that the code takes it for."""
    if type(value) is Maybe:
        return value
    if type(value) is Choice:
        ours, theirs = presence(value.then, is_result), presence(value.otherwise, is_result)
        inner: Value = Choice(value.condition, ours.value, theirs.value, value.size)
        inner = theirs.value if ours.present is False else ours.value if theirs.present is False else inner
        return Maybe(either(value.condition, ours.present, theirs.present), inner, ours.is_result or theirs.is_result)
    symbol = value if type(value) is Sym else unknown(show(value), hash(value))
    inner = Sym("inner", (symbol,), symbol.type.arg(0) if symbol.type else None)
    return Maybe(Sym("present", (symbol,), BOOL), inner, is_result)


def equals(a: Value, b: Value) -> Condition:
    if type(b) is Choice or (type(b) is Sym and type(a) not in (Sym, Choice)):
        a, b = b, a
    if type(a) is Choice:
        return either(a.condition, equals(a.then, b), equals(a.otherwise, b))
    if type(b) is Maybe:
        a = presence(a)
        both = conj([a.present, b.present])
        neither = conj([negate(a.present), negate(b.present)])
        return disj([both is not False and conj([both, equals(a.value, b.value)]), neither])
    if type(a) is Sym:
        return _symbol_equals(a, b)
    if isinstance(a, int | float | str) and isinstance(b, int | float | str):
        return (
            F32(a) == F32(b)
            if F32 in (type(a), type(b)) and not isinstance(a, str) and not isinstance(b, str)
            else a == b
        )
    if type(a) is Struct and type(b) is Struct:
        return a.variant == b.variant and equals(a.values, b.values)
    if type(a) is Seq and type(b) is Seq:
        return equals(a.items, b.items)
    if type(a) is tuple and type(b) is tuple:
        return len(a) == len(b) and conj(map(equals, a, b))
    return unknown("a comparison", hash(a), hash(b), type=BOOL)


def _symbol_equals(a: Sym, b: Value) -> Condition:
    if type(b) is bool:
        return a if b else negate(a)
    if type(b) is Struct and b.variant and not b.values:
        return is_variant(a, b)
    if type(b) is str and a.op == "text":
        first, last = (part if type(part) is str else "" for part in (a.args[0], a.args[-1]))
        if not (b.startswith(first) and b.endswith(last)):
            return False
    if type(b) in _SCALARS:
        return is_equal(a, b)
    if a == b and not is_opaque(a):
        return True
    return Sym("==", (a, b if type(b) is Sym else Sym("name", (show(b), hash(b)))), BOOL)


def is_variant(subject: Sym, variant: Struct) -> Condition:
    """Of two variants the second is "not the first", so that a test of each covers both."""
    kind = variant.kind
    names = tuple(ENUMS.get(kind, ()) if isinstance(kind, str) else kind.variants)
    if len(names) > 2 or variant.variant not in names:
        return is_equal(subject, Struct(kind, variant.variant, (), ()))
    first = len(names) == 1 or is_equal(subject, Struct(kind, names[0], (), ()))
    return first if variant.variant == names[0] else negate(first)

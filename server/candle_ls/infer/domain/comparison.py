"""`==` and `<` on any two values, as derived traits compare them, and any value as a condition or an `Option`."""

from collections.abc import Sequence
from typing import Any

from ...project.definitions import Adt
from .arithmetic import are_equal, compare, condition_of
from .atoms import Is, IsPresent, Variant
from .conditions import Condition, Decision, conj, disj, either, holds, negate
from .display import as_scalar, show
from .numbers import Float
from .symbols import UNSET, Payload, Symbol, Unknown
from .values import Choice, Compound, Json, Maybe, Seq, Struct, Table, Value, Values


def as_condition(value: Value) -> Condition:
    if isinstance(value, (bool, Decision)):
        return value
    if isinstance(value, Choice):
        return either(value.condition, as_condition(value.then), as_condition(value.otherwise))
    return condition_of(as_scalar(value))


def as_maybe(value: Value, is_result: bool = False) -> Maybe:
    """As the `Option` or `Result` that the code takes it for."""
    if isinstance(value, Maybe):
        return value
    if isinstance(value, Choice):
        ours, theirs = as_maybe(value.then, is_result), as_maybe(value.otherwise, is_result)
        inner: Value = Choice(value.condition, ours.value, theirs.value)
        if ours.present is False or theirs.present is False:
            inner = theirs.value if ours.present is False else ours.value
        return Maybe(either(value.condition, ours.present, theirs.present), inner, ours.is_result or theirs.is_result)
    symbol = value if isinstance(value, Symbol) else Unknown(f"the value `{show(value)}`", hash(value))
    payload = Payload(symbol, declared=symbol.type.arg(0) if symbol.type else None)
    return Maybe(holds(IsPresent(symbol)), payload, is_result)


def is_variant(subject: Symbol, name: str, variants: Sequence[str]) -> Condition:
    """The last variant is "none of the others", so that a test of each covers them all."""
    names = tuple(variants)
    if names[-1:] != (name,):
        return holds(Is(subject, Variant(name), names))
    return conj(negate(holds(Is(subject, Variant(other), names))) for other in names[:-1])


def _variants_of(value: Struct) -> Sequence[str]:
    return tuple(value.kind.variants) if isinstance(value.kind, Adt) else ()


def _derives(value: Struct, trait: str) -> bool:
    return not isinstance(value.kind, Adt) or trait in value.kind.derives


def equals(a: Value, b: Value) -> Condition:
    if not isinstance(a, (Compound, tuple)) and not isinstance(b, (Compound, tuple)):
        return are_equal(a, b)
    if isinstance(a, Choice):
        return either(a.condition, equals(a.then, b), equals(a.otherwise, b))
    if isinstance(b, (Choice, Json)) and not isinstance(a, Json):
        return equals(b, a)
    match a, b:
        case (Maybe() | Symbol(), Maybe() | Symbol()):
            return _maybes_equal(as_maybe(a), as_maybe(b))
        case (Symbol() as symbol, Struct() as other) | (Struct() as other, Symbol() as symbol):
            if other.variant and not other.values and _derives(other, "PartialEq"):
                return is_variant(symbol, other.variant, _variants_of(other))
        case (Struct() as ours, Struct() as theirs) if ours.kind == theirs.kind and _derives(ours, "PartialEq"):
            return ours.variant == theirs.variant and equals(ours.values, theirs.values)
        case (Seq(is_shuffled=False) as ours, Seq(is_shuffled=False) as theirs):
            return equals(ours.items, theirs.items)
        case (Table() as ours, Table() as theirs):
            return ours.keys == theirs.keys and equals(ours.values, theirs.values)
        case (Json() as document, str() | bool() | int() as constant):
            is_same_kind = isinstance(document.data, bool) == isinstance(constant, bool)
            return is_same_kind and not isinstance(document.data, float) and bool(document.data == constant)
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and conj(map(equals, a, b))
    return _undecided("==", a, b)


def _maybes_equal(a: Maybe, b: Maybe) -> Condition:
    both, neither = conj([a.present, b.present]), conj([negate(a.present), negate(b.present)])
    if neither is not False and (a.is_result or b.is_result):  # the errors are not kept
        neither = conj([neither, _undecided("==", a, b)])
    return disj([both is not False and conj([both, equals(a.value, b.value)]), neither])


def _undecided(sign: str, a: Value, b: Value) -> Condition:
    return condition_of(Unknown("a comparison", (sign, as_scalar(a), as_scalar(b))))


def ordered(sign: str, a: Value, b: Value) -> Condition:
    """By `<`, `>`, `<=` or `>=`."""
    if not isinstance(a, (Compound, tuple)) and not isinstance(b, (Compound, tuple)):
        return compare(sign, a, b)
    if isinstance(a, Choice):
        return either(a.condition, ordered(sign, a.then, b), ordered(sign, a.otherwise, b))
    if isinstance(b, Choice):
        return either(b.condition, ordered(sign, a, b.then), ordered(sign, a, b.otherwise))
    ours, theirs = sort_key(a), sort_key(b)
    if ours is None or theirs is None:
        return _undecided(sign, a, b)
    return compare(sign, 0, 0 if ours == theirs else 1 if ours < theirs else -1)


def sort_key(value: Value) -> Any:
    """What Python orders as Rust orders the value. None unless all of it is known and its order is derived."""
    match value:
        case int() | str():
            return value
        case Float() if value.readings[0] == value.readings[0]:  # NaN has no order
            return value.readings[0]
        case tuple():
            return _sort_keys(value)
        case Seq(is_shuffled=False):
            return _sort_keys(value.items)
        case Maybe(present=bool(), is_result=False):
            return _sort_keys(() if value.value is UNSET or not value.present else (value.value,))
        case Struct(kind="Reverse"):
            inner = sort_key(value.values[0])
            return None if inner is None else _Reversed(inner)
        case Struct(kind=Adt() as adt) if "PartialOrd" in adt.derives:
            has_discriminants = any(variant.discriminant for variant in adt.variants.values())
            rank = discriminant_of(value) if has_discriminants else list(adt.variants).index(value.variant)
            return None if rank is None else _sort_keys((rank, *value.values))
    return None


def _sort_keys(values: Values) -> tuple[Any, ...] | None:
    keys = tuple(map(sort_key, values))
    return None if any(key is None for key in keys) else keys


class _Reversed:
    def __init__(self, key: Any) -> None:
        self._key = key

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Reversed) and bool(self._key == other._key)

    def __lt__(self, other: "_Reversed") -> bool:
        return bool(other._key < self._key)


def discriminant_of(value: Struct) -> int | None:
    """None where it is written as more than a number."""
    number: int | None = -1
    for variant in value.kind.variants.values() if isinstance(value.kind, Adt) else ():
        written = variant.discriminant.replace("_", "")
        if written:
            number = int(written) if written.removeprefix("-").isdecimal() else None
        elif number is not None:
            number += 1
        if variant.name == value.variant:
            return number
    return None

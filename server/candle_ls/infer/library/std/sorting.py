"""`Ordering`, and what depends on it: comparing, sorting, and the least and the greatest."""

from collections.abc import Callable
from functools import cmp_to_key
from itertools import pairwise
from typing import Any

from ...domain.comparison import ordered, sort_key
from ...domain.containers import items_of, shuffled
from ...domain.joins import join
from ...domain.numbers import Usize
from ...domain.values import ERROR, NONE, UNIT, Seq, Struct, Value, Values, ok, some
from ...interpreter.builtins import BuiltinCall
from ...interpreter.iteration import collected
from ...interpreter.operators import is_users
from ...interpreter.places import frozen
from ...interpreter.table import Builtins
from ...resolve.paths import ORDERING_VARIANTS

BUILTINS = Builtins()
_SIGNS = {"Less": -1, "Equal": 0, "Greater": 1}
_BY_SIGN = {sign: ORDERING_VARIANTS[name] for name, sign in _SIGNS.items()}
_MAX_SORTED = 256  # items, where a closure compares them


class _Undecided(Exception):
    pass


@BUILTINS.method("any", "cmp", "partial_cmp", "total_cmp")
def _compare(call: BuiltinCall, a: Value, b: Value) -> Value | None:
    a, b = frozen(call.frame, a), frozen(call.frame, b)
    if call.name != "cmp" and (sort_key(a) is None or sort_key(b) is None):
        return None
    ordering = join(ordered("<", a, b), _BY_SIGN[-1], join(ordered(">", a, b), _BY_SIGN[1], _BY_SIGN[0]))
    return some(ordering) if call.name == "partial_cmp" else ordering


@BUILTINS.method("Ordering", "reverse")
def _reverse(call: BuiltinCall, ordering: Struct) -> Value | None:
    return _BY_SIGN[-_SIGNS[ordering.variant]] if isinstance(ordering, Struct) else None


@BUILTINS.method("Ordering", "then", "then_with")
def _then(call: BuiltinCall, ordering: Struct, other: Value) -> Value | None:
    if not isinstance(ordering, Struct):
        return None
    if ordering.variant != "Equal":
        return ordering
    return other if call.name == "then" else call.call(other)


@BUILTINS.function("Reverse")
def _reversed(call: BuiltinCall, value: Value) -> Value:
    return Struct("Reverse", "", ("0",), (value,))


@BUILTINS.function("std::min", "std::max")
def _extreme_of_two(call: BuiltinCall, a: Value, b: Value) -> Value:
    return call.frame.call_method(call.node, call.last_name, a, b)


@BUILTINS.method("any", "min", "max")
def _extreme_by_order(call: BuiltinCall, a: Value, b: Value) -> Value:
    is_greater = ordered(">", a, b)
    return join(is_greater, a, b) if call.name == "max" else join(is_greater, b, a)


def _keys(call: BuiltinCall, items: Values, function: Value | None) -> list[Any]:
    """What Python orders as the method orders the items."""
    items = tuple(frozen(call.frame, item) for item in items)
    if function is not None and call.name.endswith("_by"):
        if len(items) > _MAX_SORTED:
            raise _Undecided
        return list(map(cmp_to_key(_comparison(call, function)), items))
    keys = [sort_key(item if function is None else frozen(call.frame, call.call(function, item))) for item in items]
    if any(key is None for key in keys):
        raise _Undecided
    return keys


def _comparison(call: BuiltinCall, function: Value) -> Callable[[Value, Value], int]:
    def compare(a: Value, b: Value) -> int:
        ordering = call.call(function, a, b)
        if not isinstance(ordering, Struct) or ordering.variant not in _SIGNS:
            raise _Undecided
        return _SIGNS[ordering.variant]

    return compare


def _sorted(call: BuiltinCall, source: Value, function: Value | None) -> tuple[Values, list[bool]] | None:
    """The items in a stable order, and for each but the first whether it ties with the one before it."""
    items = source.items if isinstance(source, Seq) else items_of(source)
    if items is None:
        return None
    try:
        keys = _keys(call, items, function)
        order = sorted(range(len(items)), key=keys.__getitem__)
        return tuple(items[at] for at in order), [not keys[a] < keys[b] for a, b in pairwise(order)]
    except _Undecided:
        return None


@BUILTINS.method("list", "sort", "sort_by", "sort_by_key", "sort_unstable", "sort_unstable_by", "sort_unstable_by_key")
def _sort(call: BuiltinCall, source: Value, function: Value | None = None) -> Value | None:
    found = _sorted(call, source, function)
    if found is None:
        return None
    items, ties = found
    is_arbitrary = "unstable" in call.name or (isinstance(source, Seq) and source.is_shuffled)
    has_ties = any(is_tie and a != b for is_tie, (a, b) in zip(ties, pairwise(items), strict=True))
    call.update(shuffled(items, is_arbitrary and has_ties))
    return UNIT


@BUILTINS.method("iterator", "min_by", "max_by", "min_by_key", "max_by_key")
def _extreme_by(call: BuiltinCall, source: Value, function: Value) -> Value:
    return call.frame.each_choice(
        collected(call.frame, call.node, source), lambda items: extreme(call, items, function) or call.unknown()
    )


def extreme(call: BuiltinCall, source: Value, function: Value | None = None) -> Value | None:
    """Of several that tie, the least is the first and the greatest is the last."""
    found = _sorted(call, source, function)
    if found is None:
        return None
    items, ties = found
    if not items:
        return NONE
    end = 0 if call.name.startswith("min") else -1
    is_arbitrary = isinstance(source, Seq) and source.is_shuffled and function is not None and ties[end]
    return None if is_arbitrary else some(items[end])


@BUILTINS.method("list", "binary_search")
def _binary_search(call: BuiltinCall, source: Value, wanted: Value) -> Value | None:
    keys = [sort_key(item) for item in items_of(source) or ()]
    key = sort_key(wanted)
    if not keys or key is None or None in keys or is_users(wanted) or not all(a < b for a, b in pairwise(keys)):
        return None
    return ok(Usize(keys.index(key))) if key in keys else ERROR

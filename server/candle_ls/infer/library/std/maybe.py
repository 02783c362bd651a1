"""`Option` and `Result`."""

from collections.abc import Callable

from ...domain.equality import as_condition, presence
from ...domain.logic import conj, disj, negate
from ...domain.structure import merge
from ...domain.values import NONE, UNSET, Closure, Maybe, Pending, Sym, Value, some, unknown
from ...interpreter.calls import call_value
from ...interpreter.conversion import default_of
from ...interpreter.iteration import staged
from ...interpreter.registry import Use, method
from ...interpreter.symbols import realised
from ...resolve.types import type_of

_RESULT_ONLY = frozenset({"map_err", "ok", "err", "is_ok", "is_err", "is_ok_and", "inspect_err", "bt", "w"})


def _opened(use: Use, value: Value) -> Maybe:
    if type(value) is not Sym:
        return presence(value)
    maybe = presence(value, use.name in _RESULT_ONLY or (value.type is not None and value.type.head == "Result"))
    return Maybe(maybe.present, realised(use.frame, maybe.value), maybe.is_result)


def _by_presence(use: Use, maybe: Maybe, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
    return use.frame.branch(maybe.present, then, otherwise)


def _on_value(use: Use, function: Value, maybe: Maybe) -> Value:
    return call_value(use.frame, use.node, function, (maybe.value,))


def _on_absence(use: Use, function: Value, maybe: Maybe) -> Value:
    takes_error = maybe.is_result or (type(function) is Closure and bool(function.node.parameters))
    return call_value(use.frame, use.node, function, (unknown("an error"),) if takes_error else ())


def _absent(maybe: Maybe) -> Maybe:
    return Maybe(False, UNSET, maybe.is_result)


def _note_if_absent(use: Use, maybe: Maybe) -> None:
    if maybe.present is False:
        use.frame.note_absence(use.node, f"`{use.name}` is given {'an error' if maybe.is_result else '`None`'}")


@method("maybe", "unwrap", "expect")
def unwrap(use: Use, value: Value, message: Value = None) -> Value:
    maybe = _opened(use, value)
    _note_if_absent(use, maybe)
    use.frame.require(maybe.present, panics=True)
    return maybe.value


@method("maybe", "map_err", "inspect_err", "inspect", "bt", "w")
def _unchanged(use: Use, value: Value, function: Value = None) -> Value:
    return _opened(use, value)


@method("maybe", "context", "with_context", "wrap_err", "wrap_err_with", "ok_or", "ok_or_else")
def _to_result(use: Use, value: Value, error: Value) -> Value:
    maybe = _opened(use, value)
    _note_if_absent(use, maybe)
    return Maybe(maybe.present, maybe.value, True)


@method("maybe", "ok")
def _to_option(use: Use, value: Value) -> Value:
    maybe = _opened(use, value)
    return Maybe(maybe.present, maybe.value)


@method("maybe", "err")
def _error(use: Use, value: Value) -> Value:
    return Maybe(negate(_opened(use, value).present), unknown("an error"))


@method("maybe", "is_some", "is_ok", "is_none", "is_err")
def _test(use: Use, value: Value) -> Value:
    present = _opened(use, value).present
    return present if use.name in ("is_some", "is_ok") else negate(present)


@method("maybe", "is_some_and", "is_ok_and", "is_none_or")
def _test_value(use: Use, value: Value, test: Value) -> Value:
    maybe = _opened(use, value)
    return _by_presence(use, maybe, lambda: as_condition(_on_value(use, test, maybe)), lambda: use.name == "is_none_or")


@method("maybe", "unwrap_or")
def _unwrap_or(use: Use, value: Value, fallback: Value) -> Value:
    maybe = _opened(use, value)
    return merge(use.frame.simplify(maybe.present), maybe.value, fallback)


@method("maybe", "unwrap_or_default")
def _unwrap_or_default(use: Use, value: Value) -> Value:
    maybe = _opened(use, value)
    declared = maybe.inner_type or type_of(maybe.value)
    fallback = default_of(use.frame, use.node, declared) if declared else Pending("default")
    return merge(use.frame.simplify(maybe.present), maybe.value, fallback)


@method("maybe", "unwrap_or_else")
def _unwrap_or_else(use: Use, value: Value, make: Value) -> Value:
    maybe = _opened(use, value)
    return _by_presence(use, maybe, lambda: maybe.value, lambda: _on_absence(use, make, maybe))


@method("maybe", "map")
def _map(use: Use, value: Value, function: Value) -> Value:
    maybe = _opened(use, value)
    return _by_presence(
        use, maybe, lambda: Maybe(True, _on_value(use, function, maybe), maybe.is_result), lambda: _absent(maybe)
    )


@method("maybe", "map_or", "map_or_else")
def _map_or(use: Use, value: Value, fallback: Value, function: Value) -> Value:
    maybe = _opened(use, value)
    return _by_presence(
        use,
        maybe,
        lambda: _on_value(use, function, maybe),
        lambda: fallback if use.name == "map_or" else _on_absence(use, fallback, maybe),
    )


@method("maybe", "and_then")
def _and_then(use: Use, value: Value, function: Value) -> Value:
    maybe = _opened(use, value)
    return _by_presence(
        use, maybe, lambda: presence(_on_value(use, function, maybe), maybe.is_result), lambda: _absent(maybe)
    )


@method("maybe", "or_else", "or")
def _or(use: Use, value: Value, other: Value) -> Value:
    maybe = _opened(use, value)
    return _by_presence(
        use,
        maybe,
        lambda: Maybe(True, maybe.value, maybe.is_result),
        lambda: presence(other if use.name == "or" else _on_absence(use, other, maybe), maybe.is_result),
    )


@method("maybe", "and", "zip")
def _both(use: Use, value: Value, other: Value) -> Value:
    if use.name == "zip" and type(value) is Sym and value.type is None and type(other) is not Maybe:
        return NotImplemented
    ours, theirs = _opened(use, value), _opened(use, other)
    inner = theirs.value if use.name == "and" else (ours.value, theirs.value)
    return Maybe(conj([ours.present, theirs.present]), inner, ours.is_result)


@method("maybe", "filter")
def _filter(use: Use, value: Value, test: Value) -> Value:
    maybe = _opened(use, value)
    return _by_presence(use, maybe, lambda: Maybe(as_condition(_on_value(use, test, maybe)), maybe.value), lambda: NONE)


@method("maybe", "flatten")
def _flatten(use: Use, value: Value) -> Value:
    outer = _opened(use, value)
    inner = _opened(use, outer.value)
    return Maybe(conj([outer.present, inner.present]), inner.value, outer.is_result)


@method("maybe", "transpose")
def _transpose(use: Use, value: Value) -> Value:
    outer = _opened(use, value)
    inner = NONE if outer.present is False else presence(outer.value)
    present = disj([negate(outer.present), inner.present])
    return Maybe(present, Maybe(outer.present, inner.value, outer.is_result), not outer.is_result)


@method("maybe", "take", "replace")
def _take(use: Use, value: Value, new: Value = None) -> Value:
    if (new is None) != (use.name == "take"):
        return NotImplemented
    use.update(NONE if new is None else some(new))
    return value


@method("maybe", "iter", "into_iter")
def _iterate(use: Use, value: Value) -> Value:
    return NotImplemented if type(value) is Sym and value.type is None else staged(_opened(use, value))

"""`Option` and `Result`."""

from collections.abc import Callable
from contextlib import suppress

from ...domain.comparison import as_condition
from ...domain.conditions import conj, disj, either, negate
from ...domain.joins import join
from ...domain.symbols import HAS_REFS, UNSET, Symbol
from ...domain.values import NONE, UNIT, Closure, Maybe, Step, Value, carries_builder, flags_of, some
from ...interpreter.builtins import BuiltinCall
from ...interpreter.cloning import cloned
from ...interpreter.conversion import default_of, settled_as
from ...interpreter.frame import Diverged
from ...interpreter.iteration import may_be_an_iterator, staged
from ...interpreter.parts import opened
from ...interpreter.places import extended, is_place, plain
from ...interpreter.table import Builtins
from ...resolve.inference import type_of

BUILTINS = Builtins()
_RESULT_ONLY = frozenset({"map_err", "ok", "err", "is_ok", "is_err", "is_ok_and", "inspect_err", "bt", "w"})


def _opened(call: BuiltinCall, value: Value) -> Maybe:
    return (
        value if isinstance(value, Maybe) else opened(call.frame, plain(call.frame, value), call.name in _RESULT_ONLY)
    )


def _is_untyped(value: Value) -> bool:
    return isinstance(value, Symbol) and value.type is None


def _may_repeat(call: BuiltinCall, value: Value, function: Value) -> bool:
    """Whether it matters that an iterator would call the function any number of times."""
    return bool(flags_of(function) & HAS_REFS) and may_be_an_iterator(_opened(call, value))


def _by_presence(call: BuiltinCall, maybe: Maybe, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
    return call.frame.branch(maybe.present, then, otherwise)


def _on_absence(call: BuiltinCall, function: Value, maybe: Maybe) -> Value:
    takes_error = maybe.is_result or (isinstance(function, Closure) and bool(function.node.parameters))
    return call.call(function, call.frame.unknown(call.node, "an error")) if takes_error else call.call(function)


def _absent(call: BuiltinCall, maybe: Maybe, function: Value) -> Maybe:
    """What `map` or `and_then` gives for nothing. Only a later `unwrap_or_default` needs its type."""
    frame = call.frame
    if maybe.present is not False or b"unwrap_or_default" not in frame.code.item.text or carries_builder(function):
        return Maybe(False, UNSET, maybe.is_result)
    before, notes = frame.snapshot(), (frame.failure, frame.doubt, frame.cells_on_error)
    declared = None
    with suppress(Diverged):
        declared = type_of(call.call(function, frame.unknown(call.node, "what is absent", maybe.inner_type)))
    frame.restore(before)
    frame.failure, frame.doubt, frame.cells_on_error = notes
    return Maybe(False, UNSET, maybe.is_result, declared.arg(0) if declared and call.name == "and_then" else declared)


def _note_if_absent(call: BuiltinCall, maybe: Maybe) -> None:
    if maybe.present is False:
        call.frame.note_absence(call.node, f"`{call.name}` is given {'an error' if maybe.is_result else '`None`'}")


def _like_payload(call: BuiltinCall, maybe: Maybe, value: Value) -> Value:
    return settled_as(call.frame, call.node, value, maybe.inner_type or type_of(maybe.value))


@BUILTINS.method("maybe", "unwrap", "expect")
def _unwrap(call: BuiltinCall, value: Value, message: Value = UNIT) -> Value:
    maybe = _opened(call, value)
    _note_if_absent(call, maybe)
    call.frame.require(maybe.present, panics=True)
    return maybe.value


@BUILTINS.method("maybe", "map_err", "inspect_err", "bt", "w")
def _unchanged(call: BuiltinCall, value: Value, function: Value = UNIT) -> Value:
    call.may_call(function)
    return _opened(call, value)


@BUILTINS.method("maybe", "inspect")
def _inspect(call: BuiltinCall, value: Value, function: Value) -> Value | None:
    if _is_untyped(value) or _may_repeat(call, value, function):
        return None
    maybe = _opened(call, value)
    _by_presence(call, maybe, lambda: call.call(function, maybe.value), tuple)
    return maybe


@BUILTINS.method("maybe", "context", "with_context", "wrap_err", "wrap_err_with", "ok_or", "ok_or_else", takes="whole")
def _to_result(call: BuiltinCall, value: Value, error: Value) -> Value:
    maybe = _opened(call, value)
    _note_if_absent(call, maybe)
    call.may_call(error)
    return Maybe(maybe.present, maybe.value, True, maybe.inner_type)


@BUILTINS.method("maybe", "ok")
def _to_option(call: BuiltinCall, value: Value) -> Value:
    maybe = _opened(call, value)
    return Maybe(maybe.present, maybe.value, False, maybe.inner_type)


@BUILTINS.method("maybe", "err")
def _error(call: BuiltinCall, value: Value) -> Value:
    return Maybe(negate(_opened(call, value).present), call.frame.unknown(call.node, "an error"))


@BUILTINS.method("maybe", "is_some", "is_ok", "is_none", "is_err")
def _test(call: BuiltinCall, value: Value) -> Value:
    present = _opened(call, value).present
    return present if call.name in ("is_some", "is_ok") else negate(present)


@BUILTINS.method("maybe", "is_some_and", "is_ok_and", "is_none_or")
def _test_value(call: BuiltinCall, value: Value, test: Value) -> Value:
    maybe = _opened(call, value)
    return _by_presence(
        call, maybe, lambda: as_condition(call.call(test, maybe.value)), lambda: call.name == "is_none_or"
    )


@BUILTINS.method("maybe", "unwrap_or", takes="references")
def _unwrap_or(call: BuiltinCall, value: Value, fallback: Value) -> Value:
    maybe = _opened(call, value)
    payload = settled_as(call.frame, call.node, maybe.value, type_of(fallback))
    return join(call.frame.simplify(maybe.present), payload, _like_payload(call, maybe, fallback))


@BUILTINS.method("maybe", "unwrap_or_default")
def _unwrap_or_default(call: BuiltinCall, value: Value) -> Value:
    maybe = _opened(call, value)
    present, declared = call.frame.simplify(maybe.present), maybe.inner_type or type_of(maybe.value) or call.expected
    return maybe.value if present is True else join(present, maybe.value, default_of(call.frame, call.node, declared))


@BUILTINS.method("maybe", "unwrap_or_else")
def _unwrap_or_else(call: BuiltinCall, value: Value, make: Value) -> Value:
    maybe = _opened(call, value)
    return _by_presence(
        call, maybe, lambda: maybe.value, lambda: _like_payload(call, maybe, _on_absence(call, make, maybe))
    )


@BUILTINS.method("maybe", "map")
def _map(call: BuiltinCall, value: Value, function: Value) -> Value | None:
    if _may_repeat(call, value, function):
        return None
    maybe = _opened(call, value)
    return _by_presence(
        call,
        maybe,
        lambda: Maybe(True, call.call(function, maybe.value), maybe.is_result),
        lambda: _absent(call, maybe, function),
    )


@BUILTINS.method("maybe", "map_or", "map_or_else", takes="references")
def _map_or(call: BuiltinCall, value: Value, fallback: Value, function: Value) -> Value:
    maybe = _opened(call, value)
    return _by_presence(
        call,
        maybe,
        lambda: call.call(function, maybe.value),
        lambda: fallback if call.name == "map_or" else _on_absence(call, fallback, maybe),
    )


@BUILTINS.method("maybe", "and_then")
def _and_then(call: BuiltinCall, value: Value, function: Value) -> Value:
    maybe = _opened(call, value)
    return _by_presence(
        call,
        maybe,
        lambda: opened(call.frame, call.call(function, maybe.value), maybe.is_result),
        lambda: _absent(call, maybe, function),
    )


@BUILTINS.method("maybe", "or_else", "or")
def _or(call: BuiltinCall, value: Value, other: Value) -> Value:
    maybe = _opened(call, value)
    return _by_presence(
        call,
        maybe,
        lambda: Maybe(True, maybe.value, maybe.is_result),
        lambda: opened(call.frame, other if call.name == "or" else _on_absence(call, other, maybe), maybe.is_result),
    )


@BUILTINS.method("maybe", "and", "zip", "xor")
def _both(call: BuiltinCall, value: Value, other: Value) -> Value | None:
    if call.name == "zip" and _is_untyped(value) and not isinstance(other, Maybe):
        return None
    ours, theirs = _opened(call, value), _opened(call, other)
    if call.name == "xor":
        return Maybe(
            either(ours.present, negate(theirs.present), theirs.present), join(ours.present, ours.value, theirs.value)
        )
    inner = theirs.value if call.name == "and" else (ours.value, theirs.value)
    return Maybe(conj([ours.present, theirs.present]), inner, ours.is_result)


@BUILTINS.method("maybe", "filter")
def _filter(call: BuiltinCall, value: Value, test: Value) -> Value | None:
    if _may_repeat(call, value, test):
        return None
    maybe = _opened(call, value)
    return _by_presence(
        call,
        maybe,
        lambda: Maybe(as_condition(call.call(test, maybe.value)), maybe.value),
        lambda: maybe if maybe.present is False else NONE,
    )


@BUILTINS.method("maybe", "flatten")
def _flatten(call: BuiltinCall, value: Value) -> Value:
    outer = _opened(call, value)
    inner = _opened(call, outer.value)
    return Maybe(conj([outer.present, inner.present]), inner.value, outer.is_result)


@BUILTINS.method("maybe", "transpose")
def _transpose(call: BuiltinCall, value: Value) -> Value:
    outer = _opened(call, value)
    inner = NONE if outer.present is False else _opened(call, outer.value)
    present = disj([negate(outer.present), inner.present])
    return Maybe(present, Maybe(outer.present, inner.value, outer.is_result), not outer.is_result)


@BUILTINS.method("maybe", "cloned", "copied")
def _cloned(call: BuiltinCall, value: Value) -> Value:
    return cloned(call.frame, call.node, value)


@BUILTINS.method("maybe", "take")
def _take(call: BuiltinCall, value: Value) -> Value:
    call.update(Maybe(False, UNSET, False, type_of(_opened(call, value).value)))
    return value


@BUILTINS.method("maybe", "replace", "insert", "get_or_insert", "get_or_insert_with", takes="references")
def _put(call: BuiltinCall, value: Value, given: Value) -> Value | None:
    if _is_untyped(value):
        return None
    maybe, place = _opened(call, value), call.borrow(value)

    def made() -> Value:
        return _like_payload(call, maybe, call.call(given) if call.name.endswith("_with") else given)

    call.place = place
    call.update(some(_by_presence(call, maybe, lambda: maybe.value, made) if call.name.startswith("get_") else made()))
    return value if call.name == "replace" else extended(place, Step("payload"))


@BUILTINS.method("maybe", "as_mut", "as_deref_mut", "iter_mut")
def _as_mut(call: BuiltinCall, value: Value) -> Value | None:
    if _is_untyped(value):
        return None
    maybe = _opened(call, value)
    if not (call.name == "as_deref_mut" and is_place(maybe.value)):
        maybe = Maybe(maybe.present, extended(call.borrow(value), Step("payload")), maybe.is_result)
    return staged(maybe) if call.name == "iter_mut" else maybe


@BUILTINS.method("maybe", "iter", "into_iter")
def _iterate(call: BuiltinCall, value: Value) -> Value | None:
    return None if _is_untyped(value) else staged(_opened(call, value))

"""`String` and `str`."""

import re
from collections.abc import Callable, Iterable

from ....project.definitions import Adt
from ....syntax import ir
from ...domain.comparison import equals
from ...domain.display import as_scalar
from ...domain.formatting import formatted
from ...domain.numbers import FLOATS, INTEGERS, Char, Float, Usize, is_int
from ...domain.rust_types import Type
from ...domain.symbols import MethodResult, bounded, refuse_speculation
from ...domain.text import Key, concat, is_numeric, pieces_of
from ...domain.values import (
    ERROR,
    NONE,
    UNIT,
    Closure,
    FunctionRef,
    Iter,
    Maybe,
    Pending,
    Seq,
    Value,
    Values,
    ok,
    optional,
    some,
)
from ...interpreter.builtins import BuiltinCall
from ...interpreter.frame import Frame
from ...interpreter.parts import opened
from ...interpreter.table import Builtins
from ...limits import MAX_STRING_LENGTH

BUILTINS = Builtins()
_START, _END = "^{}", r"{}\Z"
# Unicode's White_Space, which lacks four control characters that Python's has.
_WHITESPACE = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_MAX_DIGITS = 40
_FITS_EVERY_NUMBER = re.compile(r"[0-9]{1,2}")


def _parts(pieces: Iterable[Value]) -> Iter:
    return Iter(Seq(tuple(pieces)))


def _halves(before: str, separator: str, after: str) -> Maybe:
    return some((before, after)) if separator else NONE


def _offset(text: str, at: int) -> Maybe:
    return some(Usize(len(text[:at].encode()))) if at >= 0 else NONE


def _trimmed(text: str, pattern: str, *ends: str) -> str:
    run = f"(?:{re.escape(pattern)})+"
    return re.sub("|".join(where.format(run) for where in ends), "", text) if pattern else text


# Each takes known strings and numbers, and gives a value of this type.
_KNOWN: dict[str, tuple[Callable[..., Value], str]] = {
    "len": (lambda text: Usize(len(text.encode())), "usize"),
    "trim": (lambda text: text.strip(_WHITESPACE), "String"),
    "trim_start": (lambda text: text.lstrip(_WHITESPACE), "String"),
    "trim_end": (lambda text: text.rstrip(_WHITESPACE), "String"),
    "trim_matches": (lambda text, pattern: _trimmed(text, pattern, _START, _END), "String"),
    "trim_start_matches": (lambda text, pattern: _trimmed(text, pattern, _START), "String"),
    "trim_end_matches": (lambda text, pattern: _trimmed(text, pattern, _END), "String"),
    "to_lowercase": (str.lower, "String"),
    "to_uppercase": (str.upper, "String"),
    "to_ascii_lowercase": (lambda text: text.encode().lower().decode(), "String"),
    "to_ascii_uppercase": (lambda text: text.encode().upper().decode(), "String"),
    "eq_ignore_ascii_case": (lambda a, b: a.encode().lower() == b.encode().lower(), "bool"),
    "replace": (lambda text, old, new: concat([text.replace(old, new)]), "String"),
    "replacen": (lambda text, old, new, count: concat([text.replace(old, new, count)]), "String"),
    "repeat": (lambda text, times: concat([text * min(times, MAX_STRING_LENGTH + 1)]), "String"),
    "starts_with": (str.startswith, "bool"),
    "ends_with": (str.endswith, "bool"),
    "contains": (str.__contains__, "bool"),
    "find": (lambda text, wanted: _offset(text, text.find(wanted)), "Option"),
    "rfind": (lambda text, wanted: _offset(text, text.rfind(wanted)), "Option"),
    "strip_prefix": (
        lambda text, start: optional(text.removeprefix(start) if text.startswith(start) else None),
        "Option",
    ),
    "strip_suffix": (lambda text, end: optional(text.removesuffix(end) if text.endswith(end) else None), "Option"),
    "split_once": (lambda text, at: _halves(*text.partition(at)), "Option"),
    "rsplit_once": (lambda text, at: _halves(*text.rpartition(at)), "Option"),
    "split": (lambda text, at: _parts(text.split(at)), "Iterator"),
    "rsplit": (lambda text, at: _parts(text.rsplit(at)[::-1]), "Iterator"),
    "splitn": (lambda text, count, at: _parts(text.split(at, count - 1)[:count]), "Iterator"),
    "split_whitespace": (lambda text: _parts(re.findall(f"[^{_WHITESPACE}]+", text)), "Iterator"),
    "chars": (lambda text: _parts(map(Char, text)), "Iterator"),
    "bytes": (lambda text: _parts(map(INTEGERS["u8"], text.encode())), "Iterator"),
}


@BUILTINS.function("String::new", "String::with_capacity", takes="whole")
def _new(call: BuiltinCall, capacity: Value = 0) -> Value:
    return ""


@BUILTINS.method("text untyped", "as_str")
def _same(call: BuiltinCall, text: Value) -> Value:
    return text


@BUILTINS.method("text", "as_bytes")
def _as_bytes(call: BuiltinCall, text: Value) -> Value | None:
    return Seq(tuple(map(INTEGERS["u8"], text.encode()))) if isinstance(text, str) else None


@BUILTINS.method("text", "push", "push_str", "write_str")
def _append(call: BuiltinCall, text: Key, more: Value) -> Value:
    call.update(concat([text, formatted(more)]))
    return ok(UNIT) if call.name == "write_str" else UNIT


@BUILTINS.method("text", "clear")
def _clear(call: BuiltinCall, text: Value) -> Value:
    call.update("")
    return UNIT


@BUILTINS.method("text", "pop")
def _pop(call: BuiltinCall, text: Value) -> Value | None:
    if not isinstance(text, str):
        return None
    call.update(text[:-1])
    return some(Char(text[-1])) if text else NONE


@BUILTINS.method("text", "truncate", "insert", "insert_str")
def _edit(call: BuiltinCall, text: Value, at: Value, more: Value = "") -> Value | None:
    if not isinstance(text, str) or not text.isascii() or not is_int(at):
        return None
    if call.name != "truncate" and at > len(text):
        call.frame.fail(
            call.node, f"`{call.name}` is given {at}, but the string has a length of {len(text)}", panics=True
        )
    call.update(text[:at] if call.name == "truncate" else concat([text[:at], formatted(more), text[at:]]))
    return UNIT


@BUILTINS.method("text", "is_empty")
def _is_empty(call: BuiltinCall, text: Key) -> Value:
    return False if any(isinstance(piece, str) and piece for piece in pieces_of(text)) else equals(text, "")


@BUILTINS.method("text", *_KNOWN)
def _operation(call: BuiltinCall, text: Key, *args: Value) -> Value | None:
    operation, result = _KNOWN[call.name]
    if all(isinstance(one, (str, int)) for one in (text, *args)):
        try:
            return operation(text, *args)
        except (TypeError, ValueError, AttributeError):
            return call.unknown(Type(result))
    if any(isinstance(arg, Closure) for arg in args):
        return None
    refuse_speculation(text, *args)
    if (answer := _around_holes(call.name, pieces_of(text), args)) is not None:
        return answer
    return bounded(MethodResult(text, call.name, tuple(map(as_scalar, args)), declared=Type(result)))


def _around_holes(name: str, pieces: tuple[Key, ...], args: Values) -> Value | None:
    """The answer, where the known pieces of a text give it whatever is in the holes."""
    texts = [arg for arg in args if isinstance(arg, str)]
    if not texts or len(texts) < len(args) or not (pattern := texts[0]):
        return None
    first, last = (piece if isinstance(piece, str) else "" for piece in (pieces[0], pieces[-1]))
    if name in ("starts_with", "strip_prefix") and (len(first) >= len(pattern) or not pattern.startswith(first)):
        rest = concat([first.removeprefix(pattern), *pieces[1:]]) if first.startswith(pattern) else None
        return rest is not None if name == "starts_with" else optional(rest)
    if name in ("ends_with", "strip_suffix") and (len(last) >= len(pattern) or not pattern.endswith(last)):
        rest = concat([*pieces[:-1], last.removesuffix(pattern)]) if last.endswith(pattern) else None
        return rest is not None if name == "ends_with" else optional(rest)
    is_apart = not re.search(r"\d", pattern) and all(isinstance(piece, str) or is_numeric(piece) for piece in pieces)
    if name == "contains" and ((found := any(isinstance(p, str) and pattern in p for p in pieces)) or is_apart):
        return found
    if name == "replace" and is_apart and len(args) == 2:
        return concat(piece.replace(pattern, texts[1]) if isinstance(piece, str) else piece for piece in pieces)
    return None


@BUILTINS.method("text", "parse")
def _parse(call: BuiltinCall, text: Key) -> Value:
    target = call.generic or (call.expected and call.expected.arg(0))
    if target is None and isinstance(text, str) and (call.propagates or _FITS_EVERY_NUMBER.fullmatch(text)):
        return ok(Pending("parse", text))
    return _parsed(call.frame, call.node, text, target)


def settle(frame: Frame, node: ir.Located, pending: Pending, declared: Type) -> Value:
    result = opened(frame, _parsed(frame, node, formatted(pending.source), declared), True)
    return result.value if result.present is True else frame.unknown(node, "a text that may not parse", declared)


def _parsed(frame: Frame, node: ir.Located, text: Key, target: Type | None) -> Value:
    members, head = frame.evaluator.members, target.head if target else None
    if target and isinstance(head, Adt) and (function := members.function(target, "from_str", frame.crate)):
        return frame.call(node, FunctionRef(function, members.generics_for(function, target)), text)
    if head == "String":
        return ok(text)
    if isinstance(text, str) and len(text) < _MAX_DIGITS:
        if kind := INTEGERS.get(head):
            is_number = re.fullmatch(r"[-+]?[0-9]+" if kind.least else r"\+?[0-9]+", text)
            return ok(kind(text)) if is_number and kind.holds(int(text)) else ERROR
        if head == "bool":
            return ok(text == "true") if text in ("true", "false") else ERROR
        if head in FLOATS and re.fullmatch(r"[-+]?[0-9]+\.?[0-9]*(e-?[0-9]{1,2})?", text):
            return ok(Float.of(float(text), head))
    refuse_speculation(text)
    if isinstance(text, str):
        return frame.unknown(node, "the result of `parse`", Type("Result", (target,)))
    return MethodResult(text, "parse", declared=Type("Result", (target,)))

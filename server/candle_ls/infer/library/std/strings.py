"""`String` and `str`."""

import re
from collections.abc import Callable

from ...domain.arithmetic import INTEGER_BITS
from ...domain.equality import equals
from ...domain.logic import BOOL
from ...domain.structure import flat, refuse_speculation, spread
from ...domain.text import MAX_LENGTH, concat, is_numeric, pieces_of
from ...domain.values import ERROR, F32, NONE, Iter, Maybe, Seq, Sym, Type, Value, ok, optional, some
from ...interpreter.registry import Use, function, method


def _parts(pieces: list[str]) -> Iter:
    return Iter(Seq(tuple(pieces)))


def _halves(before: str, separator: str, after: str) -> Maybe:
    return some((before, after)) if separator else NONE


def _offset(text: str, at: int) -> Maybe:
    return some(len(text[:at].encode())) if at >= 0 else NONE


def _trimmed(text: str, pattern: str, start: bool, end: bool) -> str:
    run = f"(?:{re.escape(pattern)})+"
    return re.sub("|".join([f"^{run}"] * start + [rf"{run}\Z"] * end), "", text) if pattern else text


# Each takes known strings and numbers, and gives a value of this type.
_KNOWN: dict[str, tuple[Callable[..., Value], str]] = {
    "len": (lambda text: len(text.encode()), "usize"),
    "trim": (str.strip, "String"),
    "trim_start": (str.lstrip, "String"),
    "trim_end": (str.rstrip, "String"),
    "trim_matches": (lambda text, pattern: _trimmed(text, pattern, True, True), "String"),
    "trim_start_matches": (lambda text, pattern: _trimmed(text, pattern, True, False), "String"),
    "trim_end_matches": (lambda text, pattern: _trimmed(text, pattern, False, True), "String"),
    "to_lowercase": (str.lower, "String"),
    "to_uppercase": (str.upper, "String"),
    "to_ascii_lowercase": (lambda text: text.encode().lower().decode(), "String"),
    "to_ascii_uppercase": (lambda text: text.encode().upper().decode(), "String"),
    "eq_ignore_ascii_case": (lambda a, b: a.encode().lower() == b.encode().lower(), "bool"),
    "replace": (lambda text, old, new: concat([text.replace(old, new)]), "String"),
    "replacen": (lambda text, old, new, count: concat([text.replace(old, new, count)]), "String"),
    "repeat": (lambda text, times: concat([text * min(times, MAX_LENGTH + 1)]), "String"),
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
    "rsplit": (lambda text, at: _parts(text.split(at)[::-1]), "Iterator"),
    "splitn": (lambda text, count, at: _parts(text.split(at, count - 1)), "Iterator"),
    "split_whitespace": (lambda text: _parts(text.split()), "Iterator"),
    "chars": (lambda text: _parts(list(text)), "Iterator"),
}


@function("String::new", "String::with_capacity")
def _new(use: Use, capacity: Value = 0) -> Value:
    return ""


@method("text untyped", "as_str")
def _same(use: Use, text: Value) -> Value:
    return text


@method("text", "push", "push_str", "write_str")
def _append(use: Use, text: Value, more: Value) -> Value:
    use.update(spread(lambda added: concat([text, flat(added)]), more))
    return ok(()) if use.name == "write_str" else ()


@method("text", "is_empty")
def _is_empty(use: Use, text: Value) -> Value:
    return False if any(type(piece) is str and piece for piece in pieces_of(text)) else equals(text, "")


@method("text", *_KNOWN)
def _operation(use: Use, text: Value, *args: Value) -> Value:
    return spread(lambda *given: _apply(use, text, given), *args)


def _apply(use: Use, text: Value, args: tuple[Value, ...]) -> Value:
    operation, result = _KNOWN[use.name]
    if all(type(one) in (str, int) for one in (text, *args)):
        try:
            return operation(text, *args)
        except (TypeError, ValueError, AttributeError):
            return use.unknown(Type(result))
    for one in (text, *args):
        refuse_speculation(one)
    if (answer := _around_holes(use.name, pieces_of(text), args)) is not None:
        return answer
    return Sym("method", (text, use.name, *map(flat, args)), BOOL if result == "bool" else Type(result))


def _around_holes(name: str, pieces: tuple[Value, ...], args: tuple[Value, ...]) -> Value:
    """The answer, where the known pieces of a text give it whatever is in the holes."""
    if not args or not all(type(arg) is str for arg in args) or not (pattern := args[0]):
        return None
    first, last = (piece if type(piece) is str else "" for piece in (pieces[0], pieces[-1]))
    if name in ("starts_with", "strip_prefix") and (len(first) >= len(pattern) or not pattern.startswith(first)):
        rest = concat([first.removeprefix(pattern), *pieces[1:]]) if first.startswith(pattern) else None
        return rest is not None if name == "starts_with" else optional(rest)
    if name in ("ends_with", "strip_suffix") and (len(last) >= len(pattern) or not pattern.endswith(last)):
        rest = concat([*pieces[:-1], last.removesuffix(pattern)]) if last.endswith(pattern) else None
        return rest is not None if name == "ends_with" else optional(rest)
    is_apart = not re.search(r"\d", pattern) and all(type(piece) is str or is_numeric(piece) for piece in pieces)
    if name == "contains" and ((found := any(type(p) is str and pattern in p for p in pieces)) or is_apart):
        return found
    if name == "replace" and is_apart and len(args) == 2:
        return concat(piece.replace(*args) if type(piece) is str else piece for piece in pieces)
    return None


@method("text", "parse")
def _parse(use: Use, text: Value) -> Value:
    target = use.generic.arg(0) if use.generic and use.generic.head == "Result" else use.generic
    head = str(target.head) if target else ""
    if type(text) is str and len(text) < 40:
        if head in INTEGER_BITS:
            return ok(int(text)) if re.fullmatch(r"[-+]?[0-9]+" if head[0] == "i" else r"\+?[0-9]+", text) else ERROR
        if head in ("f32", "f64") and re.fullmatch(r"[-+]?[0-9]+\.?[0-9]*(e-?[0-9]+)?", text):
            return ok(F32(float(text)) if head == "f32" else float(text))
    refuse_speculation(text)
    return Sym("method", (text, "parse"), Type("Result", (target,)))

"""Strings with holes, and `format!`."""

import re
from collections.abc import Iterable

from .arithmetic import INTEGER_BITS
from .show import show, show_float
from .values import Struct, Sym, Type, Value, unknown

STRING = Type("String")
MAX_LENGTH = 10_000
MAX_PIECES = 200
_SPEC = re.compile(r"(?:(.)?([<^>]))?(\+)?(#)?(0)?(\d{1,3})?(?:\.(\d{1,2}))?([?xXbo])?", re.S)


def pieces_of(text: Value) -> tuple[Value, ...]:
    return text.args if type(text) is Sym and text.op == "text" else (text,)


def is_text(value: Value) -> bool:
    return type(value) is str or (type(value) is Sym and value.type == STRING)


def is_numeric(hole: Sym) -> bool:
    """Whether a hole is written with digits alone."""
    if hole.op == "format":
        return is_numeric(hole.args[0]) and hole.args[1].isdigit() and hole.args[1][0] == "0"
    return hole.type is not None and hole.type.head in INTEGER_BITS


def concat(texts: Iterable[str | Sym]) -> str | Sym:
    pieces: list[Value] = []
    for text in texts:
        for piece in (text,) if type(text) is str else pieces_of(text):
            if type(piece) is str and pieces and type(pieces[-1]) is str:
                pieces[-1] += piece
            elif piece:
                pieces.append(piece)
    if len(pieces) > MAX_PIECES or sum(len(piece) for piece in pieces if type(piece) is str) > MAX_LENGTH:
        return unknown(f"a string longer than {MAX_LENGTH} characters", hash(tuple(pieces)), type=STRING)
    if len(pieces) == 1 and type(only := pieces[0]) is str:
        return only
    return Sym("text", tuple(pieces), STRING) if pieces else ""


def formatted(value: Value, spec: str = "") -> str | Sym:
    """`Display`, or what the specification asks for. The value is no choice."""
    kind = type(value)
    if not spec and kind in (str, int):
        return str(value)
    if kind is Sym:
        symbol: Sym = Sym("format", (value, spec), STRING) if spec else value
        return symbol if symbol.op == "text" else Sym("text", (symbol,), STRING)
    match = _SPEC.fullmatch(spec)
    if match and match[8] == "?" and (kind is str or (kind is Struct and not value.values)):
        return show(value)
    if match is None or not isinstance(value, int | float | str):
        return unknown("a value whose text is not known", hash(value), spec, type=STRING)
    fill, align, sign, alternate, zero, width, precision, style = (part or "" for part in match.groups())
    if isinstance(value, bool | str):
        text = show(value) if kind is bool else str(value)[: int(precision) if precision else None]
        return format(text, f"{fill}{align}{width}")
    if isinstance(value, float):
        text = f"{value:.{precision}f}" if precision else show_float(value).removesuffix("" if style else ".0")
        return text.zfill(int(width or 0)) if zero else format(text, f"{fill}{align or '>'}{width}")
    return format(value, f"{'' if zero else fill + align}{sign}{alternate}{zero}{width}{style.strip('?')}")

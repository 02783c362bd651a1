"""`format!` for one value, as std's `Display` and `Debug` write it."""

import re
from typing import NamedTuple

from ...project.definitions import Adt
from .numbers import Char, Float, Int, without_exponent
from .rust_types import STRING
from .symbols import SPECULATIVE_SHIFT, Symbol, Unknown, Unroll, show_scalar
from .text import Formatted, Key, Text, concat
from .values import Maybe, Seq, Struct, Value, flags_of

_SPEC = re.compile(r"(?:(.)?([<^>]))?(\+)?(#)?(0)?(\d{1,3})?(?:\.(\d{1,2}))?([?xXbo])?", re.S)
_NEEDS_NO_ESCAPE = re.compile(r"""(?:(?![\\"'])[ -~])*""")


class _Spec(NamedTuple):
    fill: str = ""
    align: str = ""
    sign: str = ""
    alternate: str = ""
    zero: str = ""
    width: str = ""
    precision: str = ""
    style: str = ""


_DEBUG = _Spec(style="?")


def formatted(value: Value, spec: str = "") -> Key:
    """The value is no choice, and has no `Display` of the user's."""
    if not spec and isinstance(value, (str, int)):
        return show_scalar(value) if isinstance(value, int) else str.__str__(value)
    if isinstance(value, Symbol):
        if spec and value.flags >> SPECULATIVE_SHIFT and not spec.isdigit():
            raise Unroll(value.flags)
        symbol = Formatted(value, spec) if spec else value
        return symbol if isinstance(symbol, Text) else Text((symbol,))
    found = _SPEC.fullmatch(spec)
    text = _known(value, _Spec(*(part or "" for part in found.groups()))) if found else None
    if text is not None:
        return concat([text])
    if flags_of(value) >> SPECULATIVE_SHIFT:
        raise Unroll(flags_of(value))
    return concat([Unknown("a value whose text is not known", (value, spec), declared=STRING)])


def _known(value: Value, spec: _Spec) -> str | None:
    if isinstance(value, bool) or (isinstance(value, str) and spec.style != "?"):
        text = show_scalar(value) if isinstance(value, bool) else value
        return format(text[: int(spec.precision) if spec.precision else None], f"{spec.fill}{spec.align}{spec.width}")
    if isinstance(value, int):
        return _integer(value, spec)
    if isinstance(value, Float):
        texts = {_float(number, digits, spec) for number, digits in zip(value.readings, value.digits, strict=True)}
        return texts.pop() if len(texts) == 1 else None
    return _debug(value) if spec == _DEBUG else None


def _integer(number: int, spec: _Spec) -> str | None:
    radix = spec.style.strip("?")
    if radix and number < 0:
        if not isinstance(number, Int):
            return None
        number = number % (1 << number.bits)
    padding = "0" if spec.zero else spec.fill + spec.align
    alternate = spec.alternate if radix else ""
    layout = f"{spec.sign}{alternate}0" if spec.zero else f"{padding}{spec.sign}{alternate}"
    return format(int(number), f"{layout}{spec.width}{radix}").replace("0X", "0x")


def _float(number: float, digits: str, spec: _Spec) -> str | None:
    if digits in ("inf", "-inf", "nan") or (spec.style and "e" in digits and not spec.precision):
        return None
    text = f"{number:.{spec.precision}f}" if spec.precision else digits if spec.style else without_exponent(digits)
    if spec.sign and not text.startswith("-"):
        text = f"+{text}"
    return (
        text.zfill(int(spec.width or 0)) if spec.zero else format(text, f"{spec.fill}{spec.align or '>'}{spec.width}")
    )


def _debug(value: Value) -> str | None:
    match value:
        case str():
            quote = "'" if isinstance(value, Char) else '"'
            return f"{quote}{value}{quote}" if _NEEDS_NO_ESCAPE.fullmatch(value) else None
        case int() | Float():
            return _known(value, _DEBUG)
        case tuple() if len(value) != 1:
            return _debug_list("(", value, ")")
        case Seq(is_shuffled=False):
            return _debug_list("[", value.items, "]")
        case Maybe(present=True):
            return _debug_list("Ok(" if value.is_result else "Some(", (value.value,), ")")
        case Maybe(present=False, is_result=False):
            return "None"
        case Struct(values=()) if not isinstance(value.kind, Adt):
            return value.variant or None
        case Struct(kind=Adt() as adt, values=()) if "Debug" in adt.derives:
            return value.variant or adt.name
    return None


def _debug_list(opening: str, items: tuple[Value, ...], closing: str) -> str | None:
    texts = [text for item in items if (text := _debug(item)) is not None]
    return f"{opening}{', '.join(texts)}{closing}" if len(texts) == len(items) else None

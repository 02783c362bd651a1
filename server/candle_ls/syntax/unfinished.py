"""A line that is being typed: the string at the cursor, and the brackets that are still open."""

import re
from typing import NamedTuple

from .outline import Outliner
from .tokens import CHAR

_ON_LINE = re.compile(rf"""//.*|{CHAR}|"(?P<inside>(?:[^"\\]|\\.)*+)(?P<closed>")?|(?P<bracket>[][(){{}}])""".encode())
_LINE_REST = re.compile(rb"[^\r\n]*")
_CLOSER = {b"(": b")", b"[": b"]", b"{": b"}"}


class Literal(NamedTuple):
    start: int  # inside the quotes
    end: int
    is_closed: bool


def _tokens(text: bytes, offset: int) -> tuple[list[re.Match[bytes]], int]:
    rest = _LINE_REST.match(text, offset)
    end = rest.end() if rest else offset
    return list(_ON_LINE.finditer(text, max(text.rfind(b"\n", 0, offset), text.rfind(b"\r", 0, offset)) + 1, end)), end


def string_at(text: bytes, offset: int) -> Literal | None:
    for token in _tokens(text, offset)[0]:
        if token["inside"] is not None and token.start("inside") <= offset <= token.end("inside"):
            return Literal(*token.span("inside"), bool(token["closed"]))
    return None


def with_line_finished(text: bytes, offset: int, outliner: Outliner) -> bytes:
    """The first way of ending the line that parses, or else the text as it is."""
    tokens, end = _tokens(text, offset)
    closers = b""
    for token in tokens:
        if bracket := token["bracket"]:
            closers = _CLOSER[bracket] + closers if bracket in _CLOSER else closers[1:]
        elif token[0].startswith(b"//"):
            end = token.start()
    endings = dict.fromkeys([b"", closers + b";", closers + b",", closers, b";"])
    candidates = (text[:end] + ending + text[end:] for ending in endings)
    return next(filter(outliner.is_valid, candidates), text)

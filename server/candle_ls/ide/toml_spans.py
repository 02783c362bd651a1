"""Where each table and value of a TOML text is. The libraries give no offsets, and move tables when they write."""

import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from typing import Literal

KeyPath = tuple[str | int, ...]  # a number is a place in an array

_STRING = rb'''"""(?:[^\\]|\\.)*?"{3,5}|"(?:[^"\\]|\\.)*"|''' + rb"""'''.*?'{3,5}|'[^']*'"""
_TOKEN = re.compile(rb"""%s|#[^\n]*|[][{}=,\n]|[^][{}=,\s#"']+|\Z""" % _STRING, re.S)
_BOM = b"\xef\xbb\xbf"


@dataclass
class Span:
    kind: Literal["section", "inline table", "array", "scalar"]
    start: int
    end: int  # of a section, only its header's
    last: tuple[int, int] | None = None  # its last member, from the key to the end of the value
    has_trailing_comma: bool = False


def spans_of(text: bytes) -> dict[KeyPath, Span]:
    """The text must be valid. A table that only dotted keys or other headers imply has no span."""
    return _Scanner(text).document()


class _Scanner:
    def __init__(self, text: bytes) -> None:
        self._text = text
        tokens = _TOKEN.finditer(text, len(_BOM) if text.startswith(_BOM) else 0)
        self._tokens = (token for token in tokens if not token[0].startswith(b"#"))
        self._next = next(self._tokens)
        self._end = 0  # of the last token taken
        self._spans: dict[KeyPath, Span] = {(): Span("section", 0, 0)}
        self._lengths = Counter[KeyPath]()  # of the arrays of tables

    def document(self) -> dict[KeyPath, Span]:
        section: KeyPath = ()
        while self._next[0]:
            if self._next[0] == b"\n":
                self._take()
            elif self._next[0] == b"[":
                section = self._header()
            else:
                self._spans[section].last = self._pair(section)
        return self._spans

    def _take(self) -> None:
        self._end = self._next.end()
        self._next = next(self._tokens, self._next)

    def _take_until(self, *stops: bytes) -> bytes:
        start = self._next.start()
        while self._next[0] not in (*stops, b""):
            self._take()
        return self._text[start : self._end]

    def _header(self) -> KeyPath:
        start = self._next.start()
        header = self._take_until(b"\n")
        *above, name = _key_parts(header.strip(b"[]"))
        path: KeyPath = ()
        for part in above:
            path += (part,)
            if path in self._lengths:
                path += (self._lengths[path] - 1,)
        path += (name,)
        if header.startswith(b"[["):
            self._lengths[path] += 1
            path += (self._lengths[path] - 1,)
        self._spans[path] = Span("section", start, self._end)
        return path

    def _pair(self, table: KeyPath) -> tuple[int, int]:
        start = self._next.start()
        key = _key_parts(self._take_until(b"="))
        self._take()
        return start, self._value((*table, *key))[1]

    def _value(self, path: KeyPath) -> tuple[int, int]:
        span = self._spans[path] = Span("scalar", self._next.start(), self._next.start())
        if self._next[0] in (b"[", b"{"):
            span.kind = "array" if self._next[0] == b"[" else "inline table"
            self._members(path, span)
        else:
            self._take_until(b",", b"]", b"}", b"\n")
        span.end = self._end
        return span.start, span.end

    def _members(self, path: KeyPath, span: Span) -> None:
        count = 0
        self._take()
        while self._next[0] not in (b"]", b"}", b""):
            if self._next[0] == b"\n":
                self._take()
            elif self._next[0] == b",":
                span.has_trailing_comma = True
                self._take()
            else:
                span.last = self._value((*path, count)) if span.kind == "array" else self._pair(path)
                span.has_trailing_comma = False
                count += 1
        self._take()


def _key_parts(written: bytes) -> list[str]:
    parts, nested = [], tomllib.loads(f"{written.decode()} = 0")
    while isinstance(nested, dict):
        [(part, nested)] = nested.items()
        parts.append(part)
    return parts

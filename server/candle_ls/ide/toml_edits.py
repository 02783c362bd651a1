"""Edits of a TOML text. Each inserts text or replaces one value, and leaves every other byte as it is."""

import json
import re
from collections.abc import Mapping, Sequence

from .edits import Edit, indent_at, insertion, line_ending
from .toml_spans import KeyPath, Span, spans_of

Value = bool | int | str | Sequence["Value"] | Mapping[str, "Value"]
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


def assigning(text: bytes, path: KeyPath, value: Value) -> list[Edit]:
    spans = spans_of(text)
    if path in spans:
        return [Edit(spans[path].start, spans[path].end, _written(value))]
    table = _innermost(spans, path)
    pair, span = f"{_dotted(path[len(table) :])} = {_written(value)}", spans[table]
    if span.kind == "section":
        return [_line_after(text, span.last or (span.start, span.end), pair)]
    if span.last:
        return [insertion(span.last[1], f", {pair}")]
    return [insertion(span.start + 1, f" {pair} ")]


def extending(text: bytes, path: KeyPath, items: Sequence[Value]) -> list[Edit]:
    """Makes the array if there is none. A single value becomes its first item."""
    span, written = spans_of(text).get(path), ", ".join(map(_written, items))
    if span is None:
        return assigning(text, path, items)
    if span.kind != "array":
        return [insertion(span.start, "["), insertion(span.end, f", {written}]")]
    if span.last is None:
        return [insertion(span.start + 1, written)]
    start, end = span.last
    is_one_a_line = b"\n" in text[span.start : start] and b"\n" in text[end : span.end]
    if is_one_a_line and span.has_trailing_comma and text[end:].startswith(b","):
        return [_line_after(text, span.last, f"{written},")]
    return [insertion(end, f", {written}")]


def adding_table(text: bytes, path: KeyPath, table: Mapping[str, Value]) -> list[Edit]:
    """To an array of tables. What is written inline can only be continued inline."""
    spans = spans_of(text)
    if spans[_innermost(spans, path)].kind != "section":
        return extending(text, path, [table])
    lines = ["", f"[[{_dotted(path)}]]", *_pairs(table), ""]
    if not text.endswith(b"\n"):
        lines.insert(0, "")
    return [insertion(len(text), line_ending(text, len(text)).join(lines))]


def _innermost(spans: dict[KeyPath, Span], path: KeyPath) -> KeyPath:
    return next(path[:length] for length in range(len(path), -1, -1) if path[:length] in spans)


def _line_after(text: bytes, member: tuple[int, int], line: str) -> Edit:
    start, end = member
    indented, ending = indent_at(text, start) + line, line_ending(text, end)
    line_end = text.find(b"\n", end)
    if line_end < 0:
        return insertion(len(text), ending + indented)
    return insertion(line_end + 1, indented + ending)


def _dotted(path: KeyPath) -> str:
    return ".".join(part if _BARE_KEY.fullmatch(part) else _written(part) for part in map(str, path))


def _pairs(table: Mapping[str, Value]) -> list[str]:
    return [f"{_dotted((key,))} = {_written(value)}" for key, value in table.items()]


def _written(value: Value) -> str:
    if isinstance(value, bool | int | str):
        # These are written as in JSON, except that TOML also counts DEL as a control character.
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(value, Mapping):
        return f"{{ {', '.join(_pairs(value))} }}"
    return f"[{', '.join(map(_written, value))}]"

"""Keys with holes: their members where the ranges are known, and otherwise a pattern."""

import math
import re
from collections.abc import Iterator

from .structure import substitute
from .text import is_numeric, pieces_of
from .values import INDEX, PREFIX, SPECULATIVE_SHIFT, Sym, Value

MAX_MEMBERS = 500_000  # of one family


def holes_of(key: str | Sym) -> list[Sym]:
    return [] if type(key) is str else [piece for piece in pieces_of(key) if type(piece) is Sym]


def leaves_of(value: Value) -> Iterator[Sym]:
    """The named things in an expression."""
    if type(value) is Sym:
        inner = [arg for arg in value.args if type(arg) is Sym]
        if not inner or value.op in (
            "loop",
            "let",
            "counter",
            "changed",
            "prefix",
            "name",
            "unknown",
            "loads",
            "has",
            "maybe",
        ):
            yield value
        else:
            for arg in inner:
                yield from leaves_of(arg)


def indices_of(value: Value) -> list[Sym]:
    """Of the loops that it depends on, outermost first."""
    if type(value) is not Sym or not value.flags & INDEX:
        return []
    return sorted({leaf for leaf in leaves_of(value) if leaf.op == "loop"}, key=lambda index: int(index.args[3]))


def range_of(index: Sym) -> range | None:
    _, start, end, _ = index.args
    return range(start, end) if type(start) is int and type(end) is int else None


def member_count(key: str | Sym) -> int:
    """Of the keys that `members_of` would list. A family that is not listed counts as one."""
    spans = [range_of(index) for index in indices_of(key)]
    count = math.prod(max(span.stop - span.start, 0) if span is not None else MAX_MEMBERS + 1 for span in spans)
    return count if count <= MAX_MEMBERS else 1


def members_of(key: str | Sym, only_exact: bool = False) -> list[str] | None:
    """None unless every hole is an index with a known range. An exact loop is certain to run over all of it."""
    if type(key) is str:
        return [key]
    indices = indices_of(key)
    ranges = [span for index in indices if (span := range_of(index)) is not None]
    if not indices or len(ranges) < len(indices) or math.prod(max(r.stop - r.start, 0) for r in ranges) > MAX_MEMBERS:
        return None
    if only_exact and not all(index.flags >> SPECULATIVE_SHIFT for index in indices):
        return None
    templates: list[list[Value]] = [list(pieces_of(key))]
    for index, span in zip(indices[:-1], ranges, strict=False):
        templates = [[_put(piece, index, number) for piece in pieces] for pieces in templates for number in span]
    members: list[str] = []
    index, digits = indices[-1], list(map(str, ranges[-1]))
    for pieces in templates:
        columns = [
            [piece] * len(digits)
            if type(piece) is str
            else digits
            if piece == index
            else [_put(piece, index, n) for n in ranges[-1]]
            for piece in pieces
        ]
        try:
            members += map("".join, zip(*columns, strict=True))
        except TypeError:  # a hole that holds more than indices
            return None
    return members


def _put(piece: Value, index: Sym, number: int) -> Value:
    if type(piece) is str:
        return piece
    value = substitute(piece, index, number)
    return str(value) if type(value) is int else value


def pattern_of(key: str | Sym, open_ended: bool = False) -> re.Pattern[str]:
    """Matches every key that it may be; if open-ended, also those under it."""
    text, wildcards = "", 0
    after_prefix = False
    for piece in pieces_of(key):
        if type(piece) is str:
            text += (r"\.?" + re.escape(piece[1:])) if after_prefix and piece[:1] == "." else re.escape(piece)
        elif is_numeric(piece):
            text += "" if text.endswith(r"\d+") else r"-?\d+"
        elif (wildcards := wildcards + 1) > 2:  # more would take too long to match
            return re.compile(text + ".*", re.S)
        else:
            text += ".*"
        after_prefix = type(piece) is Sym and bool(piece.flags & PREFIX)
    return re.compile(text + r"(?:\..*)?" * open_ended, re.S)

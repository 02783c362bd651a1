"""Keys with holes: their members where the ranges are known, and otherwise a pattern."""

import math
import re

from ..limits import MAX_MEMBERS
from .substitution import at_index
from .symbols import INDEX, PREFIX, LoopIndex, Splat, Symbol, leaves_of
from .text import Key, is_numeric, pieces_of
from .values import Shape

_MAX_WILDCARDS = 2  # more would take too long to match


def indices_of(value: object) -> list[LoopIndex]:
    """Of the loops that it depends on, outermost first."""
    if not isinstance(value, Symbol) or not value.flags & INDEX:
        return []
    found = dict.fromkeys(leaf for leaf in leaves_of(value) if isinstance(leaf, LoopIndex))
    return sorted(found, key=lambda index: index.depth)


def _listed_ranges(indices: list[LoopIndex]) -> list[range] | None:
    ranges = [span for index in indices if (span := index.range) is not None]
    is_listed = indices and len(ranges) == len(indices) and _count(ranges) <= MAX_MEMBERS
    return ranges if is_listed else None


def _count(ranges: list[range]) -> int:
    return math.prod(max(span.stop - span.start, 0) for span in ranges)


def member_count(key: Key) -> int:
    """Of the keys that `members_of` would list. A family that is not listed counts as one."""
    return _count(_listed_ranges(indices_of(key)) or [])


def members_of(key: Key, only_exact: bool = False) -> list[str] | None:
    """None unless every hole is an index with a known range."""
    if isinstance(key, str):
        return [key]
    indices = indices_of(key)
    ranges = _listed_ranges(indices)
    if ranges is None or (only_exact and not all(index.is_exact for index in indices)):
        return None
    templates = [list(pieces_of(key))]
    for index, span in zip(indices[:-1], ranges, strict=False):
        templates = [[_put(piece, index, number) for piece in pieces] for pieces in templates for number in span]
    members: list[str] = []
    innermost, span = indices[-1], ranges[-1]
    digits = list(map(str, span))
    for pieces in templates:
        columns = [digits if piece == innermost else _column(piece, innermost, span) for piece in pieces]
        if any(len(column) < len(digits) for column in columns):  # a hole that holds more than indices
            return None
        members += map("".join, zip(*columns, strict=True))
    return members


def _column(piece: Key, index: LoopIndex, span: range) -> list[str]:
    if isinstance(piece, str):
        return [piece] * len(span)
    return [text for number in span if isinstance(text := _put(piece, index, number), str)]


def _put(piece: Key, index: LoopIndex, number: int) -> Key:
    return piece if isinstance(piece, str) else at_index(index, number).key(piece)


def pattern_of(key: Key, open_ended: bool = False) -> re.Pattern[str]:
    """Matches every key that it may be; if open-ended, also those under it."""
    text, wildcards, is_after_prefix = "", 0, False
    for piece in pieces_of(key):
        if isinstance(piece, str):
            is_dot_optional = is_after_prefix and piece.startswith(".")
            text += r"\.?" + re.escape(piece[1:]) if is_dot_optional else re.escape(piece)
        elif is_numeric(piece):
            text += "" if text.endswith(r"\d+") else r"-?\d+"
        elif (wildcards := wildcards + 1) > _MAX_WILDCARDS:
            return re.compile(text + ".*", re.S)
        else:
            text += ".*"
        is_after_prefix = isinstance(piece, Symbol) and bool(piece.flags & PREFIX)
    return re.compile(text + (r"(?:\..*)?" if open_ended else ""), re.S)


def has_rank(shape: Shape) -> bool:
    return Splat not in map(type, shape)


def fits(shape: Shape | None, stored: tuple[int, ...]) -> bool:
    """False only where it is certain."""
    if shape is None or shape == stored or not has_rank(shape):
        return True
    if len(shape) != len(stored):
        return False
    return all(isinstance(ours, Symbol) or ours == theirs for ours, theirs in zip(shape, stored, strict=True))

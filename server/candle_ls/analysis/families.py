"""Folds rows for people: keys that differ only in their numbers become one family again."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from ..infer.candle.reads import Shape
from ..infer.events import Pass
from ..infer.keys import indices_of, range_of
from ..infer.show import show, show_key
from ..infer.values import Range, Sym
from .record import Fate
from .rows import Row

_NUMBER = re.compile(r"(\d+)(?![^{}]*\})")
_SEGMENT_END = re.compile(r"\.(?![^{}]*\})")
_MAX_LISTED = 8


@dataclass(slots=True, eq=False)
class Family:
    key: str
    rows: list[Row]
    ranges: dict[str, str]  # by the name of each hole

    @property
    def first(self) -> Row:
        return self.rows[0]

    @property
    def count(self) -> int | None:
        """Of its keys, if that is known."""
        spans = [range_of(index) for index in indices_of(self.first.key)]
        if None in spans:
            return None
        return len({row.key for row in self.rows}) * math.prod(max(s.stop - s.start, 0) for s in spans if s is not None)


def status_of(row: Row) -> str:
    """unchecked, found, missing, mismatch, or what became of a request that does not count."""
    request = row.first
    if request.fate is Fate.SKIPPED:
        return "skipped"
    status = request.read.status
    if status == "unsure":
        return "found" if request.read.members else "absent"
    return status if status != "missing" or request.fate is Fate.FAILS else "absent"


def shape_text(shape: Shape | None) -> str:
    return "any shape" if shape is None else f"[{', '.join(map(show, shape))}]"


def segments_of(key: str) -> list[str]:
    return _SEGMENT_END.split(key)


def without_numbers(key: str) -> str:
    return _NUMBER.sub("#", key)


def fold(rows: Iterable[Row], by_key_alone: bool = False) -> list[Family]:
    groups: dict[object, list[tuple[list[str], Row]]] = {}
    for row in rows:
        request, text = row.first, show_key(row.key)
        is_unrolled = any(type(loop) is Pass for loop in request.loops)
        parts = _NUMBER.split(text) if is_unrolled else [text]
        callers = tuple(site.node for site in request.chain()) if is_unrolled else None
        details = None if by_key_alone else (row.shape, row.when, status_of(row), tuple(map(range_of, indices_of(row.key))))
        groups.setdefault((tuple(parts[::2]), callers, details), []).append((parts, row))
    return [_family(group) for group in groups.values()]


def _family(group: list[tuple[list[str], Row]]) -> Family:
    parts, rows = list(group[0][0]), [row for _, row in group]
    symbolic = {index.args[0]: _range_text(index) for index in indices_of(rows[0].key)}
    ranges: dict[str, str] = {}
    for at in range(1, len(parts), 2):
        numbers = [int(own[at][:30]) for own, _ in group]
        if len(set(numbers)) > 1:
            name = _pass_name(rows, numbers)
            if name is None or name in ranges or name in symbolic:
                name = next(n for n in (*"ijklmn", f"n{at}") if n not in ranges and n not in symbolic)
            parts[at], ranges[name] = f"{{{name}}}", numbers_text(numbers)
    return Family("".join(parts), rows, ranges | symbolic)


def _pass_name(rows: list[Row], numbers: list[int]) -> str | None:
    for depth, loop in enumerate(rows[0].first.loops):
        if type(loop) is Pass and all(
            row.first.loops[depth : depth + 1] == (Pass(loop.name, n),) for row, n in zip(rows, numbers, strict=True)
        ):
            return loop.name
    return None


def _range_text(index: Sym) -> str:
    return show(Range(index.args[1], index.args[2]))


def numbers_text(numbers: Iterable[int]) -> str:
    ordered = sorted(set(numbers))
    if ordered[-1] - ordered[0] == len(ordered) - 1:
        return f"{ordered[0]}..{ordered[-1] + 1}"
    shown = ordered if len(ordered) <= _MAX_LISTED else [*ordered[: _MAX_LISTED - 2], "…", ordered[-1]]
    return f"[{', '.join(map(str, shown))}]"

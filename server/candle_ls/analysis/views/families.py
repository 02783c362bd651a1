"""Folds rows for people: keys that differ only in their numbers become one family again."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ...infer import Loops, Pass, Range, Shape, indices_of, show, show_key
from ..recording.record import Fate
from .rows import Row

HOLE = re.compile(r"\{[^{}]*\}")
NUMBER_OR_HOLE = re.compile(rf"\d+|{HOLE.pattern}")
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


def status_of(row: Row) -> str:
    """unchecked, found, missing, mismatch, unreadable, or what became of a request that does not count."""
    request = row.first
    if request.fate is Fate.SKIPPED:
        return "skipped"
    status = request.read.status
    if status == "unsure":
        return "unchecked" if request.read.members or request.read.guessed_for else "absent"
    return status if status != "missing" or request.fate is Fate.FAILS else "absent"


def shape_text(shape: Shape | None) -> str:
    return "any shape" if shape is None else f"[{', '.join(map(show, shape))}]"


def segments_of(key: str) -> list[str]:
    return _SEGMENT_END.split(key) if "{" in key else key.split(".")


def without_numbers(key: str) -> str:
    return _NUMBER.sub("\0", key)


def fold(rows: Iterable[Row]) -> list[Family]:
    groups: dict[object, list[Row]] = {}
    for row in rows:
        is_unrolled = any(isinstance(loop, Pass) for loop in row.first.loops)
        kind = (without_numbers(show_key(row.key)), row.first.call_path) if is_unrolled else row.key
        spans = tuple(index.range for index in indices_of(row.key))
        groups.setdefault((kind, row.shape, row.when, status_of(row), spans), []).append(row)
    families = []
    for group in groups.values():
        key, ranges = with_holes([(show_key(row.key), row.first.loops) for row in group])
        ranges |= {index.name: show(Range(index.start, index.end)) for index in indices_of(group[0].key)}
        families.append(Family(key, group, ranges))
    return families


def with_holes(members: Sequence[tuple[str, Loops]]) -> tuple[str, dict[str, str]]:
    """Of texts that are alike but for their numbers, each with the passes that made it. Also the holes' ranges."""
    if len(members) == 1:
        return members[0][0], {}
    split = [_NUMBER.split(text) for text, _ in members]
    parts, ranges = list(split[0]), dict[str, str]()
    for at in range(1, len(parts), 2):
        numbers = [int(own[at][:30]) for own in split]
        if len(set(numbers)) > 1:
            names = (*_pass_names([loops for _, loops in members], numbers), *"ijklmn", f"n{at}")
            name = next(name for name in names if name not in ranges and f"{{{name}}}" not in members[0][0])
            parts[at], ranges[name] = f"{{{name}}}", numbers_text(numbers)
    return "".join(parts), ranges


def _pass_names(members: list[Loops], numbers: list[int]) -> Iterator[str]:
    for depth, loop in enumerate(members[0]):
        if type(loop) is Pass and all(
            own[depth : depth + 1] == (Pass(loop.name, n),) for own, n in zip(members, numbers, strict=True)
        ):
            yield loop.name


def numbers_text(numbers: Iterable[int]) -> str:
    ordered = sorted(set(numbers))
    if ordered[-1] - ordered[0] == len(ordered) - 1:
        return f"{ordered[0]}..{ordered[-1] + 1}"
    shown = ordered if len(ordered) <= _MAX_LISTED else [*ordered[: _MAX_LISTED - 2], "…", ordered[-1]]
    return f"[{', '.join(map(str, shown))}]"

"""Folds rows for people: keys that differ only in their numbers become one family again."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..infer.domain.keys import indices_of, range_of
from ..infer.domain.show import show, show_key
from ..infer.domain.values import Range, Sym
from ..infer.interpreter.events import Loops, Pass
from ..infer.library.candle.reads import Shape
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
        request = row.first
        is_unrolled = any(type(loop) is Pass for loop in request.loops)
        kind = (
            (without_numbers(show_key(row.key)), *(site.node for site in request.chain())) if is_unrolled else row.key
        )
        groups.setdefault((kind, row.shape, row.when, status_of(row), *map(range_of, indices_of(row.key))), []).append(
            row
        )
    families = []
    for group in groups.values():
        key, ranges = with_holes([(show_key(row.key), row.first.loops) for row in group])
        families.append(
            Family(key, group, ranges | {index.args[0]: _range_text(index) for index in indices_of(group[0].key)})
        )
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


def _range_text(index: Sym) -> str:
    return show(Range(index.args[1], index.args[2]))


def numbers_text(numbers: Iterable[int]) -> str:
    ordered = sorted(set(numbers))
    if ordered[-1] - ordered[0] == len(ordered) - 1:
        return f"{ordered[0]}..{ordered[-1] + 1}"
    shown = ordered if len(ordered) <= _MAX_LISTED else [*ordered[: _MAX_LISTED - 2], "…", ordered[-1]]
    return f"[{', '.join(map(str, shown))}]"

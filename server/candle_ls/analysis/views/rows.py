"""The tensors of a record: one row for each key and shape, however many paths ask for it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...infer import (
    Condition,
    Key,
    LoopIndex,
    Root,
    RootMade,
    Shape,
    Symbol,
    at_index,
    conj,
    disj,
    indices_of,
    is_not_empty,
    members_of,
    show,
    show_key,
)
from ..recording.record import Fate, Record, Request, per_record

OPTIONAL = "the checkpoint has it"
SAME_NAME = "the code that makes the map of tensors keeps this name"


@dataclass(slots=True, eq=False)
class Row:
    requests: list[Request]
    key: Key  # with a name of its own for each hole
    shape: Shape | None
    condition: Condition  # under which it is asked for
    is_optional: bool  # the load goes on without it

    @property
    def first(self) -> Request:
        return self.requests[0]

    @property
    def when(self) -> str | None:
        parts = [] if self.condition is True else [show(self.condition)]
        if self.is_optional:
            parts.append(OPTIONAL)
        if self.first.root.backing == "edited":
            parts.append(SAME_NAME)
        return ", and ".join(parts) or None

    def members(self) -> list[str]:
        """Every member if the ranges are known, and else the family."""
        if isinstance(self.key, str):
            return [self.key]
        read = self.first.read
        return (read.members if read.status != "unsure" else None) or members_of(read.key) or [show_key(self.key)]

    def spellings(self) -> Iterator[tuple[str, str | None]]:
        """Each key with its condition. Where no checkpoint decides, candle-nn's other names for it are listed too."""
        read = self.first.read
        if not read.other_names or read.status != "unchecked":
            yield from ((key, self.when) for key in self.members())
            return
        own = f"{self.when}, and " if self.when else ""
        for key in self.members():
            module, dot, leaf = key.rpartition(".")
            yield key, f"{own}the checkpoint has it, or has no {' or '.join(read.other_names)} beside it"
            for name in read.other_names:
                yield module + dot + name, f"{own}the checkpoint has it, and has no {leaf} beside it"


@per_record
def rows_of(record: Record) -> list[Row]:
    return list(merged(record, record.live))


def merged(record: Record, requests: Iterable[Request]) -> Iterator[Row]:
    groups: dict[object, list[Request]] = {}
    files = _alternative_roots(record)
    for request in requests:
        root = files.get(request.root, request.root) if files else request.root
        shape = _shape(record, request)
        as_shown = None if shape is None else tuple([size if isinstance(size, int) else size.text for size in shape])
        groups.setdefault((root, request.key, as_shown), []).append(request)
    for group in groups.values():
        first, conditions = group[0], [_reached(request) for request in group]
        condition = conditions[0] if len(group) == 1 else disj(conditions)
        required = [own for own, r in zip(conditions, group, strict=True) if r.is_required or r.fate is Fate.FAILS]
        is_optional = len(required) < len(group) and disj(required) != condition
        yield Row(group, distinct_holes(first.key), _shape(record, first), condition, is_optional)


def _alternative_roots(record: Record) -> dict[Root, Root]:
    """A program that opens its weights in one of several formats has one model, not one for each format."""
    made = [seen for seen in record.seen(RootMade) if seen.guard]
    first_of: dict[Root, Root] = {}
    for number, seen in enumerate(made):
        root, checkpoints = seen.event.root, record.world.checkpoints
        for earlier in made[:number]:
            other = earlier.event.root
            if checkpoints.get(root) is checkpoints.get(other) and conj(seen.guard + earlier.guard) is False:
                first_of.setdefault(root, first_of.get(other, other))
    return first_of


def _shape(record: Record, request: Request) -> Shape | None:
    stored = record.stored(request) if request.read.status == "found" else None
    return stored.shape if stored and request.read.checks_shape else request.read.shape


def _reached(request: Request) -> Condition:
    """A key with no hole is read only if the loops around it run. A family says that itself."""
    if isinstance(request.key, Symbol) or not request.loops:
        return conj(request.guard)
    runs = (is_not_empty(loop) for loop in request.loops if isinstance(loop, LoopIndex))
    return conj([*request.guard, *runs])


def key_text(key: Key) -> str:
    if isinstance(key, str):
        return key
    if key.as_key is None:
        key.as_key = show_key(distinct_holes(key))
    return key.as_key


def distinct_holes(key: Key) -> Key:
    """Two functions may each call their index `i`."""
    indices = indices_of(key)
    names = [index.name for index in indices]
    for at, index in enumerate(indices):
        if names[at] in names[:at]:
            names[at] = next(name for name in (*"jklmn", f"i{at}") if name not in names)
            key = at_index(index, LoopIndex(names[at], index.start, index.end, index.depth, index.is_exact)).key(key)
    return key

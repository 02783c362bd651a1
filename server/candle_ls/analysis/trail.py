"""The `pp` calls that make up a key, and which of its segments each one adds."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple, cast

from ..infer.domain.show import show_key
from ..infer.domain.structure import builders_in
from ..infer.domain.values import Builder
from ..infer.interpreter.events import Prefix
from .families import segments_of
from .record import Record, Request, Seen


class Push(NamedTuple):
    site: Seen[Prefix]
    segments: range


def depth_of(builder: Builder) -> int:
    """The number of segments in its prefix."""
    return 0 if builder.prefix is None else len(segments_of(show_key(builder.prefix)))


def pushes_of(record: Record, request: Request) -> list[Push]:
    """Outermost first. A renamed builder's keys are not made of its pushes."""
    return [] if request.read.builder.renamed else list(_walk(record, request))[::-1]


def _walk(record: Record, request: Request) -> Iterator[Push]:
    builder, position, makers = request.read.builder, request.position, _makers(record)
    while (made := makers.get(builder)) and (earlier := bisect_right(made, position, key=lambda seen: seen.position)):
        seen = made[earlier - 1]
        parent = seen.event.parent
        assert parent
        is_extended = parent.prefix is None or show_key(builder.prefix).startswith(f"{show_key(parent.prefix)}.")
        yield Push(seen, range(depth_of(parent) if is_extended else 0, depth_of(builder)))
        if not is_extended:
            return
        builder, position = parent, seen.position


def _makers(record: Record) -> dict[Builder, list[Seen[Prefix]]]:
    if Push not in record.derived:
        found: dict[Builder, list[Seen[Prefix]]] = {}
        for seen in record.seen(Prefix):
            for builder in builders_in(seen.event.builder) if seen.event.parent else ():
                found.setdefault(builder, []).append(seen)
        record.derived[Push] = found
    return cast(dict[Builder, list[Seen[Prefix]]], record.derived[Push])

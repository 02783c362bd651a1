"""The `pp` calls that make up a key, and which of its segments each one adds."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from ...infer import Builder, Prefix, builders_in, show_key
from ..recording.record import Record, Request, Seen, per_record
from .families import segments_of


class Push(NamedTuple):
    site: Seen[Prefix]
    segments: range


def has_prefix(builder: Builder) -> bool:
    """Whether its kind has `pp`, as a map of tensors or a GGUF file has not."""
    return builder.api in ("nn", "sharded", "quantized")


def depth_of(builder: Builder) -> int:
    """The number of segments in its prefix."""
    return 0 if builder.prefix is None else len(segments_of(show_key(builder.prefix)))


def pushes_of(record: Record, request: Request) -> list[Push]:
    """Outermost first. A renamed builder's keys are not made of its pushes."""
    return [] if request.read.builder.renamed else list(_walk(record, request))[::-1]


def _walk(record: Record, request: Request) -> Iterator[Push]:
    builder, position, makers = request.read.builder, request.position, _makers(record)
    steps = _steps(record)
    while (made := makers.get(builder)) and (earlier := bisect_right(made, position, key=lambda seen: seen.position)):
        seen = made[earlier - 1]
        parent = seen.event.parent
        assert parent
        if (builder, parent) not in steps:
            steps[builder, parent] = _step(builder, parent)
        segments, is_extended = steps[builder, parent]
        yield Push(seen, segments)
        if not is_extended:
            return
        builder, position = parent, seen.position


def _step(builder: Builder, parent: Builder) -> tuple[range, bool]:
    """The segments that a builder adds, and whether it keeps those of its parent."""
    is_extended = parent.prefix is None or show_key(builder.prefix or "").startswith(f"{show_key(parent.prefix)}.")
    return range(depth_of(parent) if is_extended else 0, depth_of(builder)), is_extended


@per_record
def _steps(record: Record) -> dict[tuple[Builder, Builder], tuple[range, bool]]:
    """Filled as they are asked for. The tensors of a module share most of their steps."""
    return {}


@per_record
def _makers(record: Record) -> dict[Builder, list[Seen[Prefix]]]:
    found: dict[Builder, list[Seen[Prefix]]] = {}
    for seen in record.seen(Prefix):
        if seen.event.parent:
            for builder in builders_in(seen.event.builder):
                found.setdefault(builder, []).append(seen)
    return found

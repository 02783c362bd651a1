"""Completes a name with what the checkpoint has under its builder.

The line is finished with a mark at the cursor and evaluated, so wrappers and `format!` need no rules of their own.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ..analysis.ledger import Ledger, ledgers_of
from ..analysis.recording.record import Record
from ..analysis.session import Session
from ..analysis.views.families import shape_text
from ..analysis.views.size import counted
from ..infer import Key, Prefix, Probe, Root, builders_in, concat, pattern_of, pieces_of
from ..syntax.outline import Outliner
from ..syntax.unfinished import string_at, with_line_finished
from .escape import printable, rust_string

_MARK = "\u2038"
_MAX_OFFERED = 500
_MAX_DESCRIBED = 6
_SEGMENT_START = re.compile(rb'[^."{}]*\Z')
_SEGMENT_END = re.compile(rb"[\w\x80-\xff-]*")
_HINTED = re.compile(rb"\bget_with_hints(?:_dtype)?(?=\([^;]*\Z)")


class Completion(NamedTuple):
    label: str
    text: str
    detail: str
    documentation: str  # plain text
    is_module: bool
    span: range


def completions_at(session: Session, path: Path, offset: int) -> list[Completion]:
    """Those with unread tensors come first."""
    located = session.locate(path)
    text = located[1].file.text if located else b""
    literal = string_at(text, offset)
    if not located or literal is None or not located[0].entries.loader_at(located[1], offset):
        return []
    if not located[0].bound and not any(record.checkpoints for record in _records(session, path, offset)):
        return []
    begun, rest = _SEGMENT_START.search(text, literal.start, offset), _SEGMENT_END.match(text, offset, literal.end)
    assert begun and rest
    before, after = text[: begun.start()], text[literal.end :] if literal.is_closed else b'"' + text[rest.end() :]
    if not after.startswith(b'",'):  # the arguments after the name are still to come
        line = before.rfind(b"\n") + 1
        before = before[:line] + _HINTED.sub(b"get", before[line:])
    marked = with_line_finished(before + _MARK.encode() + after, len(before), located[1].file.outliner or Outliner())
    with session.trying(path, marked):
        found = _offers(_records(session, path, len(before)))
    is_format = text[: literal.start - 1].rstrip().endswith(b"format!(")
    span = range(begun.start(), rest.end())
    return [one._replace(text=rust_string(one.text, is_format), span=span) for one in found[:_MAX_OFFERED]]


def _records(session: Session, path: Path, offset: int) -> list[Record]:
    located = session.locate(path)
    function = located and located[0].entries.loader_at(located[1], offset)
    return located[0].records_reaching(function) if located and function else []


def _offers(records: list[Record]) -> list[Completion]:
    for record in records:
        for ledger in ledgers_of(record):
            starts = {(start, modules_only) for root, start, modules_only in _marked(record) if root in ledger.roots}
            if offers := _segments(ledger, {start for start, _ in starts}, all(only for _, only in starts)):
                return offers
    return []


def _marked(record: Record) -> Iterator[tuple[Root, Key, bool]]:
    """What stands before the mark in each name, and whether only a module can follow."""
    names = [
        (builder.root, builder.prefix, True)
        for seen in record.seen(Prefix)
        for builder in builders_in(seen.event.builder)
        if builder.prefix is not None and not builder.renamed
    ]
    names += [(request.root, request.key, False) for request in record.requests]
    names += [(seen.event.root, seen.event.key, False) for seen in record.seen(Probe) if not seen.event.is_metadata]
    for root, name, is_prefix in names:
        pieces = pieces_of(name)
        for at, piece in enumerate(pieces):
            if isinstance(piece, str) and _MARK in piece:
                head, _, tail = piece.partition(_MARK)
                yield root, concat([*pieces[:at], head]), is_prefix or bool(tail) or at + 1 < len(pieces)


def _segments(ledger: Ledger, starts: set[Key], modules_only: bool) -> list[Completion]:
    if not starts:
        return []
    pattern = re.compile("|".join(f"(?:{pattern_of(start).pattern})" for start in starts), re.S)
    below: dict[tuple[str, bool], dict[str, str]] = {}
    unread = set()
    for key in ledger.tensors:
        if start := pattern.match(key):
            segment, dot, tail = key[start.end() :].partition(".")
            if dot or not modules_only:
                below.setdefault((segment, bool(dot)), {}).setdefault(tail, key)
                unread.update([segment] * (key not in ledger.read))
    ordered = sorted(below, key=lambda name: (name[0] not in unread, len(name[0]) * name[0].isdecimal(), name))
    return [
        _completion(ledger, segment, is_module, below[segment, is_module], segment in unread)
        for segment, is_module in ordered
    ]


def _completion(ledger: Ledger, segment: str, is_module: bool, keys: Mapping[str, str], is_unread: bool) -> Completion:
    shapes = [
        f"{tail} {shape_text(ledger.tensors[key].shape)}".strip() for tail, key in list(keys.items())[:_MAX_DESCRIBED]
    ]
    detail = ", ".join(shapes[::-1]) if len(keys) <= 2 else counted(len(keys), "tensor")
    lines = "\n".join(map(printable, shapes + ["…"] * (len(keys) > len(shapes))))
    return Completion(
        printable(segment), segment, printable(detail) + ", unread" * is_unread, lines, is_module, range(0)
    )

"""From a key, or from candle's error message, to the lines that ask for it."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..analysis.forward.run_errors import RunError, run_error_in
from ..analysis.naming import naming_site
from ..analysis.recording.record import Record, Request, Site
from ..analysis.views.families import NUMBER_OR_HOLE, segments_of
from ..analysis.views.rows import Row, merged, rows_of
from ..infer import Symbol, is_numeric, pattern_of, pieces_of, show_key
from .models import is_chosen

# candle-core error.rs and gguf_file.rs; candle-nn var_builder.rs and var_map.rs
_IN_MESSAGE = re.compile(
    r"""(?:cannot find tensor(?: info for)?|shape mismatch (?:for|on)|CannotFindTensor \{ path:"""
    r"""|TensorNotFound\(|cannot find|error setting)\s*\\?["'`]?([^\s"'`,\\]+)"""
)
MAX_KEY_LENGTH = 1000
_EXACT, _UNDER_PREFIX, _PARTIAL = range(3)
_Rank = tuple[int, int]  # the kind of match, and the segments that were dropped from the front of the key


class Match(NamedTuple):
    record: Record
    request: Request
    key: str
    site: Site  # that names the key

    @property
    def line(self) -> tuple[Path, int]:
        place = self.site.place
        return place.file.path, place.line


def forward_error_in(text: str) -> RunError | None:
    """An error from loading may quote that of an operation, and is still about its key."""
    return None if _IN_MESSAGE.search(text) else run_error_in(text)


def key_in(text: str) -> str:
    found = _IN_MESSAGE.search(text)
    return (found[1].rstrip(":.") if found else text.strip().strip("\"'`"))[:MAX_KEY_LENGTH]


def find_key(records: Iterable[Record], key: str, open_files: Collection[Path] = ()) -> list[Match]:
    """Those that ask for just this key; else for it under a prefix; else for keys that contain it.

    The models that the user is working on come first, and a closer match in some other model does not hide them.
    """
    ranked = [pair for record in records for pair in _ranked_matches(record, key)]
    in_open_files = [(rank, match) for rank, match in ranked if _is_open(match, open_files)]
    bound = [(rank, match) for rank, match in ranked if is_chosen(match.record)]
    matches = [*_closest(in_open_files), *_closest(bound), *_closest(ranked)]
    matches.sort(key=lambda match: _order(match, open_files))
    unique: dict[object, Match] = {}
    for match in matches:
        unique.setdefault((match.record.entry, match.line, match.key), match)
    return list(unique.values())


def one_for_each_line(matches: list[Match]) -> list[Match]:
    """A line that a model and every program around it get to is one result."""
    firsts: dict[tuple[Path, int], Match] = {}
    for match in matches:
        firsts.setdefault(match.line, match)
    return list(firsts.values())


def _ranked_matches(record: Record, key: str) -> Iterator[tuple[_Rank, Match]]:
    segments = segments_of(key)
    endings = [".".join(segments[start:]) for start in range(len(segments) - 1)] or [key]
    loose = re.compile(f"(?:{NUMBER_OR_HOLE.pattern})".join(map(re.escape, NUMBER_OR_HOLE.split(key)))) if key else None
    tried = [request for request in record.requests if request.read.status == "missing"]
    for row in (*rows_of(record), *merged(record, tried)):
        if (at := next((at for at, ending in enumerate(endings) if _is_member(row, ending)), None)) is not None:
            rank, name = (_UNDER_PREFIX if at else _EXACT, at), endings[at]
        elif loose and loose.search(name := show_key(row.key)):
            # `cls_token` means `embeddings.cls_token` as much as it means a tensor at the root.
            is_its_name = len(segments) == 1 and name.endswith(f".{key}")
            rank = (_EXACT if is_its_name else _PARTIAL, 0)
        else:
            continue
        for request in row.requests:
            yield rank, Match(record, request, name, naming_site(record, request))


def _closest(ranked: list[tuple[_Rank, Match]]) -> list[Match]:
    best = min((rank for rank, _ in ranked), default=None)
    return [match for rank, match in ranked if rank == best]


def _is_open(match: Match, open_files: Collection[Path]) -> bool:
    return match.record.entry.module.file.path in open_files or match.line[0] in open_files


def _order(match: Match, open_files: Collection[Path]) -> tuple[object, ...]:
    """Among the entries that get to one line, the model comes before the programs that load it."""
    depth = sum(1 for _ in match.site.chain())
    is_elsewhere = match.record.entry.module.file.path != match.line[0]
    return not _is_open(match, open_files), not is_chosen(match.record), match.line, is_elsewhere, depth


def _is_member(row: Row, key: str) -> bool:
    if isinstance(row.key, str):
        return row.key == key
    pieces = pieces_of(row.key)
    # A name that is nearly all holes would match anything.
    is_vague = (
        any(isinstance(piece, Symbol) and not is_numeric(piece) for piece in pieces)
        and sum(p.count(".") for p in pieces if isinstance(p, str)) < 2
    )
    if is_vague or not pattern_of(row.key).fullmatch(key):
        return show_key(row.key) == key
    members = row.members()
    return key in members or members == [show_key(row.key)] or row.first.read.status == "unsure"

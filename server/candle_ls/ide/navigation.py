"""From a key, or from candle's error message, to the lines that ask for it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..analysis.families import segments_of
from ..analysis.record import Record, Request
from ..analysis.rows import Row, merged, rows_of
from ..infer.keys import pattern_of
from ..infer.show import show_key
from ..infer.text import is_numeric, pieces_of
from ..infer.values import Sym

# candle-core error.rs and gguf_file.rs; candle-nn var_builder.rs and var_map.rs
_IN_MESSAGE = re.compile(
    r"""(?:cannot find tensor(?: info for)?|shape mismatch (?:for|on)|CannotFindTensor \{ path:"""
    r"""|TensorNotFound\(|cannot find|error setting)\s*\\?["'`]?([^\s"'`,\\]+)"""
)
MAX_KEY_LENGTH = 1000
_EXACT, _UNDER_PREFIX, _PARTIAL = range(3)


class Match(NamedTuple):
    record: Record
    request: Request
    key: str


def key_in(text: str) -> str:
    found = _IN_MESSAGE.search(text)
    return (found[1].rstrip(":.") if found else text.strip().strip("\"'`"))[:MAX_KEY_LENGTH]


def find_key(records: Iterable[Record], key: str) -> list[Match]:
    """Those that ask for just this key; else for it under a prefix; else for keys that contain it."""
    segments = segments_of(key)
    endings = [".".join(segments[start:]) for start in range(len(segments) - 1)] or [key]
    loose = re.compile(r"(?:\d+|\{[^{}]*\})".join(map(re.escape, re.split(r"\d+|\{[^{}]*\}", key)))) if key else None
    found: dict[tuple[int, int], list[Match]] = {}
    for record in records:
        tried = [request for request in record.requests if request.read.status == "missing"]
        for row in (*rows_of(record), *merged(record, tried)):
            if (at := next((at for at, ending in enumerate(endings) if _is_member(row, ending)), None)) is not None:
                rank, name = (_UNDER_PREFIX if at else _EXACT, at), endings[at]
            elif loose and loose.search(show_key(row.key)):
                rank, name = (_PARTIAL, 0), show_key(row.key)
            else:
                continue
            found.setdefault(rank, []).extend(Match(record, request, name) for request in row.requests)
    matches = found[min(found)] if found else []
    return list(
        {(match.record, *(site.node for site in match.request.chain()), match.key): match for match in matches}.values()
    )


def _is_member(row: Row, key: str) -> bool:
    if type(row.key) is str:
        return row.key == key
    pieces = pieces_of(row.key)
    # A name that is nearly all holes would match anything.
    is_vague = (
        any(type(piece) is Sym and not is_numeric(piece) for piece in pieces)
        and sum(p.count(".") for p in pieces if type(p) is str) < 2
    )
    if is_vague or not pattern_of(row.key).fullmatch(key):
        return show_key(row.key) == key
    members = row.members()
    return key in members or members == [show_key(row.key)] or row.first.read.status == "unsure"

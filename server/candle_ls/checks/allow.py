"""`// candle-ls: allow(code)` silences its own line, or the statement or item below it."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ..project.definitions import Place
from ..syntax.extent import extent_from

_ALLOW = re.compile(rb"//[/! \t]*candle-ls:[ \t]*allow\(([^)\r\n]*)\)[^\r\n]*")


def is_allowed(code: str, place: Place) -> bool:
    return any(code in codes and place.start in span for codes, span in _allowances(place.file.text))


@lru_cache(maxsize=16)
def _allowances(text: bytes) -> list[tuple[list[str], range]]:
    return list(_find(text)) if b"candle-ls:" in text else []


def _find(text: bytes) -> Iterator[tuple[list[str], range]]:
    for comment in _ALLOW.finditer(text):
        line_start = max(text.rfind(b"\n", 0, comment.start()), text.rfind(b"\r", 0, comment.start())) + 1
        is_alone = not text[line_start : comment.start()].decode("utf-8-sig", "replace").strip()
        span = (
            range(comment.end(), extent_from(text, comment.end())) if is_alone else range(line_start, comment.start())
        )
        yield [code.strip() for code in comment[1].decode(errors="replace").split(",")], span

"""Where the statement, field or item that starts at an offset ends."""

import re

from .tokens import CHAR, COMMENT, STRING

_MARK = re.compile(rf"{COMMENT}|{STRING}|{CHAR}|(?P<mark>[][(){{}};]|,(?=[ \t]*(?://|[\r\n])))".encode(), re.S)
_GOES_ON = re.compile(rb"\s*(?:else\b|[.?;])")
_BOUNDS = re.compile(rb"\bwhere\b")


def extent_from(text: bytes, start: int) -> int:
    depth = 0
    for token in _MARK.finditer(text, start):
        if mark := token["mark"]:
            if mark in b"([{":
                depth += 1
            elif mark in b")]}":
                depth -= 1
            ends_block = mark == b"}" and not _GOES_ON.match(text, token.end())
            ends_field = mark == b"," and not depth and not _BOUNDS.search(text, start, token.start())
            if depth < 0 or (depth == 0 and (mark == b";" or ends_block or ends_field)):
                return token.end()
    return len(text)

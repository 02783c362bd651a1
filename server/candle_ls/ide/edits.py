"""Changes to one file."""

from itertools import takewhile
from typing import NamedTuple

from ..project.files import File


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Fix(NamedTuple):
    title: str
    file: File
    edits: list[Edit]

    @property
    def result(self) -> bytes:
        text = self.file.text
        for start, end, new in sorted(self.edits, reverse=True):
            text = text[:start] + new.encode() + text[end:]
        return text


def line_ending(text: bytes) -> str:
    return "\r\n" if b"\r\n" in text else "\n"


def edit_between(old: str, new: str) -> Edit:
    """Whole lines, so that it never ends inside a line ending."""
    ours, theirs = old.encode().splitlines(keepends=True), new.encode().splitlines(keepends=True)
    head = _shared_lines(ours, theirs)
    tail = _shared_lines(ours[head:][::-1], theirs[head:][::-1])
    start, end = sum(map(len, ours[:head])), sum(map(len, ours[: len(ours) - tail]))
    return Edit(start, end, b"".join(theirs[head : len(theirs) - tail]).decode())


def _shared_lines(ours: list[bytes], theirs: list[bytes]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False)))

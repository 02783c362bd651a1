"""Changes to one file."""

from os.path import commonprefix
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
    start = commonprefix([old, new]).rfind("\n") + 1
    kept = commonprefix([old[start:][::-1], new[start:][::-1]]).rpartition("\n")[0]
    head, tail = len(old[:start].encode()), len(kept[::-1].encode())
    return Edit(head, len(old.encode()) - tail, new[start : len(new) - len(kept)])

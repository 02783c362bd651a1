"""Changes to one file."""

import re
from typing import NamedTuple

from ..analysis.recording.record import Site
from ..analysis.views.sites import is_own
from ..project.files import File
from ..syntax import ir
from ..syntax.tokens import comment_spans

_INDENT = re.compile(rb"[ \t]*")
_COMMENT_AFTER = re.compile(rb"[ \t]*//[^\r\n]*")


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


def insertion(at: int, text: str) -> Edit:
    return Edit(at, at, text)


def replacing(text: bytes, start: int, end: int, new: str) -> Edit:
    """Replaces the code in a range. Its comments are kept, in front of the new code."""
    old, kept = text[start:end], ""
    for first, last in comment_spans(old):
        comment = old[first:last].decode().removesuffix("\r")
        line_break = line_ending(text, start + first) + indent_at(text, start + last + 1)
        kept += f" {comment}{line_break if comment.startswith('//') else ' '}"
    return Edit(start, end, kept + new)


def is_editable(site: Site) -> bool:
    """What a macro made has the offsets of the whole invocation, so no part of it can be edited."""
    node = site.node
    is_from_macro = isinstance(node, ir.Call | ir.MethodCall) and not node.start < node.name_end < node.end
    return is_own(site.code) and not is_from_macro


def placed(site: Site, *edits: Edit) -> list[Edit]:
    """From offsets in the site's function to offsets in its file."""
    shift = site.code.place(0, 0).start
    return [Edit(shift + start, shift + end, text) for start, end, text in edits]


def fix_at(site: Site, title: str, *edits: Edit) -> Fix:
    return Fix(title, site.code.module.file, placed(site, *edits))


def past_comment(text: bytes, at: int) -> int:
    """Where a new line can start without taking this line's comment along."""
    comment = _COMMENT_AFTER.match(text, at)
    return comment.end() if comment else at


def line_ending(text: bytes, at: int) -> str:
    """That of the line at an offset, or else of the line before. A file may have both kinds."""
    end = text.find(b"\n", at)
    if end < 0:
        end = text.rfind(b"\n")
    return "\r\n" if text.endswith(b"\r\n", 0, end + 1) else "\n"


def indent_at(text: bytes, at: int) -> str:
    """That of the line at an offset."""
    found = _INDENT.match(text, text.rfind(b"\n", 0, at) + 1)
    return found[0].decode() if found else ""

"""The quick fix that writes `// candle-ls: allow(code)` above a finding."""

import re

from ..checks.allow import is_allowed
from ..checks.finding import Finding
from ..project.definitions import Place
from ..project.files import File
from ..syntax.tokens import CHAR, COMMENT, STRING
from .edits import Edit, Fix, line_ending

_LITERAL_OR_COMMENT = re.compile(f"{COMMENT}|{STRING}|{CHAR}".encode(), re.S)
_INDENT = re.compile(rb"[ \t]*")


def allowing(finding: Finding) -> Fix | None:
    """None where a comment above the line would be part of a string, or would not cover the finding."""
    file, start = finding.place.file, finding.place.start
    line_start = file.text.rfind(b"\n", 0, start) + 1
    if _is_inside_a_token(file.text, line_start):
        return None
    indent = _INDENT.match(file.text, line_start)
    assert indent
    comment = f"{indent[0].decode()}// candle-ls: allow({finding.code}){line_ending(file.text)}"
    fix = Fix(f"Allow `{finding.code}` here", file, [Edit(line_start, line_start, comment)])
    moved = start + len(comment)
    return fix if is_allowed(finding.code, Place(File(file.path, fix.result), moved, moved)) else None


def _is_inside_a_token(text: bytes, offset: int) -> bool:
    return any(token.start() < offset < token.end() for token in _LITERAL_OR_COMMENT.finditer(text))

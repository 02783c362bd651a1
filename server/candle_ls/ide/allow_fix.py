"""The quick fix that writes `// candle-ls: allow(code)` above a finding."""

from ..checks.allow import is_allowed
from ..checks.finding import Finding
from ..project.definitions import Place
from ..project.files import File
from ..syntax.tokens import only_code
from .edits import Fix, indent_at, insertion, line_ending


def allowing(finding: Finding) -> Fix | None:
    """None where a comment above the line would be part of a string, or would not cover the finding."""
    file, start = finding.place.file, finding.place.start
    line_start = file.text.rfind(b"\n", 0, start) + 1
    if not _is_between_tokens(file.text, line_start):
        return None
    comment = f"{indent_at(file.text, start)}// candle-ls: allow({finding.code}){line_ending(file.text, start)}"
    fix = Fix(f"Allow `{finding.code}` here", file, [insertion(line_start, comment)])
    moved = start + len(comment)
    return fix if is_allowed(finding.code, Place(File(file.path, fix.result), moved, moved)) else None


def _is_between_tokens(text: bytes, offset: int) -> bool:
    """A mark that is put into a string or a comment is blanked with it."""
    return only_code(text[:offset] + b";" + text[offset:]).startswith(b";", offset)

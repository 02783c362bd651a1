"""Where each diagnostic's code is explained, in the copy of docs/diagnostics.md that comes with the server."""

import re
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the page. An editable installation has the checkout's.
_PAGES = (_PACKAGE / "diagnostics.md", _PACKAGE.parents[1] / "docs/diagnostics.md")


@cache
def explanation_uri(code: str) -> str | None:
    """With a line number: editors open a Markdown file as text, and know no anchors of headings there."""
    page = next((page for page in _PAGES if page.is_file()), None)
    if page is None:
        return None
    text = page.read_text(encoding="utf-8")
    heading = re.search(rf"^### {re.escape(code)}$", text, re.MULTILINE)
    if heading is None:
        return None
    line = text.count("\n", 0, heading.start()) + 1
    return f"{page.as_uri()}#L{line}"

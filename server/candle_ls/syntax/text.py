"""Lines and columns of a text, as editors count them."""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

_LINE_END = re.compile(rb"\r\n?|\n")


class Lines:
    """A column counts units of the encoding: utf-8, utf-16 or utf-32."""

    def __init__(self, text: bytes) -> None:
        self.text = text

    @cached_property
    def _starts(self) -> list[int]:
        lines = self.text.splitlines(keepends=True)  # of bytes, so only at LF, CRLF and CR
        return [0, *accumulate(map(len, lines if self.text.endswith((b"\n", b"\r")) else lines[:-1]))]

    def line_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def line_span(self, line: int) -> tuple[int, int]:
        """Without the line's ending."""
        if line >= len(self._starts):
            return len(self.text), len(self.text)
        start = self._starts[line]
        ending = _LINE_END.search(self.text, start)
        return start, ending.start() if ending else len(self.text)

    def position(self, offset: int, encoding: str = "utf-32") -> tuple[int, int]:
        line = self.line_of(offset)
        before = self.text[self._starts[line] : offset]
        if encoding == "utf-8" or before.isascii():
            return line, len(before)
        decoded = before.decode(errors="replace")
        return line, len(decoded.encode("utf-16-le")) // 2 if encoding == "utf-16" else len(decoded)

    def offset(self, line: int, column: int, encoding: str) -> int:
        start, end = self.line_span(line)
        written = self.text[start:end]
        if encoding == "utf-8" or written.isascii():
            return min(start + column, end)
        units = written.decode(errors="replace").encode(f"{encoding}-le")[: column * (2 if encoding == "utf-16" else 4)]
        return start + len(units.decode(f"{encoding}-le", errors="ignore").encode())

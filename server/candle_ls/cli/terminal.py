"""Colour, progress and messages."""

import json
import os
import shutil
import sys
import time
from functools import cache
from pathlib import Path

from ..ide.escape import printable

_STYLES = {"bold": "1", "dim": "2", "error": "1;31", "warning": "1;33", "information": "1;36", "hint": "1;32"}
_STYLES |= {"gutter": "1;34", "missing": "31", "mismatch": "31", "found": "32"}
_STYLES |= {"loads": "32", "fails": "31", "unverified": "33"}
_QUIET_SECONDS = 0.7
_REDRAW_SECONDS = 0.1


class Terminal:
    def __init__(self) -> None:
        is_plain = bool(os.environ.get("NO_COLOR")) or os.environ.get("TERM") == "dumb"
        self._has_colour = sys.stdout.isatty() and not is_plain
        self._shows_progress = sys.stderr.isatty()
        self._next_draw = time.monotonic() + _QUIET_SECONDS
        self._drawn = 0

    def styled(self, text: str, style: str = "") -> str:
        text = printable(text)
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._has_colour and text and style in _STYLES else text

    def print(self, *lines: str) -> None:
        """Users' text in the lines has been through `styled`."""
        self.clear()
        sys.stdout.write("".join(f"{line}\n" for line in lines))

    def print_json(self, document: object) -> None:
        self.print(json.dumps(document))

    def note(self, message: str, kind: str = "note") -> None:
        self.clear()
        print(f"{kind}: {printable(message)}", file=sys.stderr)

    def progress(self, message: str, at_once: bool = False) -> None:
        if self._shows_progress and (at_once or time.monotonic() >= self._next_draw):
            self._next_draw = time.monotonic() + _REDRAW_SECONDS
            line = printable(message)[: shutil.get_terminal_size().columns - 1]
            print(f"\r{line.ljust(self._drawn)}", end="", file=sys.stderr, flush=True)
            self._drawn = len(line)

    def clear(self) -> None:
        if self._drawn:
            print(f"\r{' ' * self._drawn}\r", end="", file=sys.stderr, flush=True)
            self._drawn = 0


@cache
def shown_path(path: Path, base: Path) -> str:
    return (path.relative_to(base) if path.is_relative_to(base) and path != base else path).as_posix()

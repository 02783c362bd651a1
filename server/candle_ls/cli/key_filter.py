"""`--include` and `--exclude`."""

from collections.abc import Iterator
from dataclasses import replace

from ..analysis.views.rows import Row
from .arguments import Options
from .terminal import Terminal


class KeyFilter:
    """It remembers which patterns matched."""

    def __init__(self, options: Options) -> None:
        self._include, self._exclude = options.include, options.exclude
        self._matched: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._include or self._exclude)

    def keeps(self, key: str) -> bool:
        found = {pattern for pattern in (*self._include, *self._exclude) if pattern in key}
        self._matched |= found
        return (not self._include or not found.isdisjoint(self._include)) and found.isdisjoint(self._exclude)

    def rows(self, rows: list[Row]) -> Iterator[Row]:
        """A family of which only some members are kept gives a row for each of them."""
        for row in rows:
            keys = row.members() if self else []
            kept = list(filter(self.keeps, keys))
            yield from [row] if kept == keys else (replace(row, key=key) for key in kept)

    def report(self, terminal: Terminal) -> None:
        for flag, patterns in (("--include", self._include), ("--exclude", self._exclude)):
            for pattern in patterns:
                if pattern not in self._matched:
                    terminal.note(f"{flag} `{pattern}` matches no key", "warning")

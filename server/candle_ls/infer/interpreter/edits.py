"""Which bodies have been edited since a revision, so that a call which reads none of them is not looked into."""

from collections.abc import Iterable

from ...syntax.outline import Item


class Edits:
    """A set of items is an integer with a bit for each, since every call keeps the set of all that it reads."""

    def __init__(self) -> None:
        self.revision = 0
        self._bits: dict[Item, int] = {}
        self._last_edited: dict[int, int] = {}  # the revision, by bit
        self._since: dict[int, int] = {}

    def bit_of(self, item: Item) -> int:
        bit = self._bits.get(item)
        if bit is None:
            bit = self._bits[item] = 1 << len(self._bits)
        return bit

    def note(self, items: Iterable[Item]) -> None:
        self.revision += 1
        self._last_edited |= dict.fromkeys(map(self.bit_of, items), self.revision)
        self._since = {}

    def since(self, revision: int) -> int:
        if revision not in self._since:
            self._since[revision] = sum(bit for bit, last in self._last_edited.items() if last > revision)
        return self._since[revision]

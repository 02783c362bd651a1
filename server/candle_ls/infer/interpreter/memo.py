"""The remembered calls, by their keys.

An entry holds on to all the calls that it makes, so the table needs only those that were made or let go lately. It
keeps them for a few edits, since what one keystroke makes a model stop calling, the next often brings back.
Invariant: an invocation says itself whether it is up to date, so one of any age may be handed out.
"""

from collections import deque
from collections.abc import Iterable

from ...syntax.outline import Item
from .edits import Edits
from .events import CallKey, Invocation

_EDITS_KEPT = 3  # counting those after which something was evaluated


class Memo:
    def __init__(self) -> None:
        self.edits = Edits()
        self.symbols_set: set[str] = set()  # the user's settings that its calls have used
        self._latest: dict[CallKey, Invocation] = {}
        self._earlier: deque[dict[CallKey, Invocation]] = deque(maxlen=_EDITS_KEPT)

    def note_edit(self, items: Iterable[Item]) -> None:
        self.edits.note(items)
        if self._latest:
            self._earlier.appendleft(self._latest)
            self._latest = {}

    def invocation(self, key: CallKey) -> Invocation:
        """A new one, if there is none."""
        found = self._latest.get(key)
        if found is None:
            found = self._latest[key] = self._from_earlier(key) or Invocation(key)
        return found

    def _from_earlier(self, key: CallKey) -> Invocation | None:
        for calls in self._earlier:
            if found := calls.get(key):
                return found
        return None

    def keep_calls_of(self, caller: Invocation) -> None:
        """Before it is evaluated again."""
        for callee, _ in caller.calls:
            self._latest.setdefault(callee.key, callee)

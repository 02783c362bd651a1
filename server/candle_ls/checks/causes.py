"""Sorts the keys that a checkpoint lacks by their cause.

The explanations are tried from the surest to the vaguest, and each takes the keys that it explains. Invariant: a
missing key gets one cause, and a stored tensor that one explanation claims is offered to no later one.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice, product
from typing import NamedTuple

from ..analysis.ledger import Ledger
from ..analysis.recording.record import Fate, Request
from ..analysis.views.families import segments_of
from ..analysis.views.rows import key_text
from ..infer import fits, holes_of, is_numeric, show_key
from .renaming import Change, Unread, Wanted, first_member, outline
from .unused_tensor import NEVER_READ

MAX_SEARCHES = 60  # for a change that explains a key; the other keys go without a suggestion
_MAX_COMPARED = 300  # kinds of key that each change is tried on
_HEAD = re.compile(r"(^|\.)(\w*head|output|output_proj\w*|proj_out|decoder|embed_out)\.weight$")
_TOKEN_TABLE = re.compile(r"(embed_tokens|(token|tok|word)s?_?emb\w*|wte|shared|embed|embed_in|embeddings?)\.weight$")


class Absent(NamedTuple):
    request: Request
    key: str

    @property
    def wanted(self) -> Wanted:
        return Wanted(self.key, self.request.read.shape)

    @property
    def is_certain(self) -> bool:
        return self.request.fate is Fate.FAILS


class Cause(NamedTuple):
    kind: str  # nested, skipped, changed, tied, absent, or a kind of spelling
    detail: Change | str = ""


@dataclass
class Group:
    cause: Cause
    members: dict[Absent, str | None] = field(default_factory=dict)  # each with the key that was meant

    @property
    def requests(self) -> list[Request]:
        return list(dict.fromkeys(absent.request for absent in self.members))


class Causes:
    def __init__(self, ledger: Ledger, unread: Unread) -> None:
        self._ledger = ledger
        self._unread = unread
        self._groups: dict[Cause, Group] = {}
        self._meant: dict[str, str] = {}  # the stored key for each missing key that is explained so far
        self._left = dict.fromkeys(absent for request in ledger.requests for absent in _absent(request))

    def groups(self) -> list[Group]:
        for explain in (self._unseen, self._respelled):
            self._take(explain)
        self._learn_changes()
        self._take(self._tied)
        self._take(lambda absent: (Cause("absent", outline(self.absent_module(absent.key))), None))
        # What is merely possible, or tried in vain, is not reported. It still claims the tensors that it means.
        changes = [cause.detail for cause in self._groups if isinstance(cause.detail, Change)]
        for request in self._ledger.requests if changes else ():
            if request.read.status in ("missing", "unsure") and request.fate is not Fate.FAILS:
                for change, key in product(changes, request.read.members or [show_key(request.key)]):
                    self._unread.claim(change.apply(key) or "")
        return list(self._groups.values())

    def _take(self, explain: Callable[[Absent], tuple[Cause, str | None] | None]) -> None:
        explained = {absent: answer for absent in self._left if (answer := explain(absent))}
        self._left = dict.fromkeys(absent for absent in self._left if absent not in explained)
        for absent, (cause, meant) in explained.items():
            self._groups.setdefault(cause, Group(cause)).members[absent] = meant
            if meant:
                self._unread.claim(meant)
                self._meant[first_member(absent.key)] = first_member(meant)

    def _unseen(self, absent: Absent) -> tuple[Cause, None] | None:
        """It is in the file, where candle does not look."""
        checkpoint = self._ledger.checkpoint
        for state, tensors in checkpoint.nested.items():
            if absent.key in tensors or absent.key.removeprefix(f"{state}.") in tensors:
                return Cause("nested", state), None
        if checkpoint.nested and not self._ledger.tensors:
            return Cause("nested", max(checkpoint.nested, key=lambda state: len(checkpoint.nested[state]))), None
        return (Cause("skipped", checkpoint.skipped[absent.key]), None) if absent.key in checkpoint.skipped else None

    def _respelled(self, absent: Absent) -> tuple[Cause, str] | None:
        found = self._unread.respelled(*absent.wanted)
        return found and (Cause(found[0]), found[1])

    def _learn_changes(self) -> None:
        kinds: dict[str, Absent] = {}
        for absent in self._left if self._unread.tensors else ():
            kinds.setdefault(outline(absent.key), absent)
        for first in islice((absent for absent in kinds.values() if absent in self._left), MAX_SEARCHES):
            others = [absent.wanted for absent in kinds.values() if absent in self._left]
            is_excluded = partial(self._is_of_another_layer, first_member(first.key))
            change = self._unread.best_change(first.wanted, others[:_MAX_COMPARED], is_excluded)
            # Where a loop's numbers are off, each of its keys is meant for another, and not just this one.
            if change and not (first.request.loops and outline(".".join(change.old)) == outline(".".join(change.new))):
                self._take_changed(change)

    def _is_of_another_layer(self, key: str, stored: str) -> bool:
        """`norm.bias` is not what `conv.bias` means, where `conv.weight` and `norm.weight` are two tensors."""
        ours, theirs = _module_of(key), _module_of(stored)
        if ours == theirs:
            return False
        for leaf in self._leaves[theirs]:
            own = ours + leaf
            if own in self._ledger.read or self._meant.get(own, theirs + leaf) != theirs + leaf:
                return True
        return False

    @cached_property
    def _leaves(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for key in self._ledger.tensors:
            found.setdefault(_module_of(key), []).append(key.rpartition(".")[2])
        return found

    def _take_changed(self, change: Change) -> None:
        cause = Cause("changed", change)
        self._take(lambda absent: (cause, meant) if (meant := self._unread.after(change, absent.wanted)) else None)

    def _tied(self, absent: Absent) -> tuple[Cause, str] | None:
        if not _HEAD.search(absent.key) or any(map(str.isdecimal, absent.key.split("."))):
            return None
        tables = [
            key for key, stored in self._ledger.tensors.items() if len(stored.shape) == 2 and _TOKEN_TABLE.search(key)
        ]
        fitting = [
            key for key in tables if fits(absent.wanted.shape, self._ledger.tensors[key].shape) and "pos" not in key
        ]
        return (Cause("tied", absent.key), fitting[0]) if fitting else None

    def absent_module(self, key: str) -> str:
        """The shortest start of a key that no stored key has."""
        segments = segments_of(key)
        starts = (".".join(segments[:end]) for end in range(1, len(segments)))
        return next((start for start in starts if first_member(start) not in self._modules), key)

    def unread_neighbours(self, key: str) -> tuple[str, list[str]]:
        """The innermost stored module on a missing key's path, and its unread tensors, the likest first."""
        key, absent = first_member(key), first_member(self.absent_module(key))
        module, leaf = _module_of(absent), key.rpartition(".")[2]
        inside = [stored for stored in self._unread.tensors if stored.startswith(module)]
        near = [stored for stored in inside if stored.count(".") <= key.count(".") + 1]
        near = [stored for stored in near if not stored.endswith(NEVER_READ)]
        return module, sorted(near, key=lambda stored: (not stored.endswith(leaf), -_shared_length(stored, absent)))

    @cached_property
    def _modules(self) -> set[str]:
        found: set[str] = set()
        for key in self._ledger.tensors:
            while (key := key.rpartition(".")[0]) and key not in found:
                found.add(key)
        return found


def _shared_length(ours: str, theirs: str) -> int:
    differing = (at for at, pair in enumerate(zip(ours, theirs, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(ours), len(theirs)))


def _module_of(key: str) -> str:
    """With its dot, or empty at the top."""
    return key[: key.rfind(".") + 1]


def _absent(request: Request) -> Iterator[Absent]:
    read = request.read
    if request.fate is Fate.FAILS and read.status == "missing":
        yield from (Absent(request, key) for key in read.members or ())
    elif read.status == "unsure" and not read.members and request.fate is Fate.READ:
        is_needed = request.is_required and not request.guard
        if is_needed and all(map(is_numeric, holes_of(read.key))):
            yield Absent(request, key_text(read.key))

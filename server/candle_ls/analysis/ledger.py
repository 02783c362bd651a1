"""What a record does with a checkpoint: which tensors it reads, and which it leaves."""

import math
import re
from collections.abc import Mapping
from functools import cached_property

from ..checkpoints.model import Checkpoint, Stored
from ..infer import Builder, Lost, Root, Training, builders_in, pattern_of
from .recording.record import Fate, Record, per_record

_REFUSED = ("mismatch", "unreadable")


class Ledger:
    def __init__(self, record: Record, checkpoint: Checkpoint, roots: list[Root]) -> None:
        self.record = record
        self.checkpoint = checkpoint
        self.roots = roots
        self.tensors: Mapping[str, Stored] = record.world.tensors(roots[0]) or {}
        # `VarMap::load` fills only what was asked for before it.
        loaded = {s.event.subject: s.position for s in record.seen(Training) if s.event.action == "load"}
        own = (request for request in record.requests if request.root in roots)
        self.requests = [request for request in own if request.position < loaded.get(request.root, math.inf)]
        self.failures = [request for request in self.requests if request.fate is Fate.FAILS]

    @cached_property
    def checked(self) -> set[str]:
        """The keys that are asked for by their whole name, and found."""
        found = (request for request in self.requests if request.fate is Fate.READ and request.read.status == "found")
        return {key for request in found for key in request.read.members or ()}

    @cached_property
    def read(self) -> set[str]:
        """With those that a key with a hole may stand for."""
        found = (r for r in self.requests if r.fate is Fate.READ and r.read.status in ("found", "unsure"))
        return {key for request in found for key in request.read.members or ()}

    @cached_property
    def unread(self) -> dict[str, Stored]:
        """While the load fails, it is not known which fallback will run, so every request counts."""
        fails = self.failures or self.record.failed_probes
        asked = (r for r in self.record.requests if r.root in self.roots and (fails or r.read.status in _REFUSED))
        left = self.tensors.keys() - self.read - {key for request in asked for key in request.read.members or ()}
        return {key: self.tensors[key] for key in sorted(left)}

    @cached_property
    def open_patterns(self) -> list[re.Pattern[str]]:
        """The keys that code which is not followed may read."""
        record = self.record
        builders: list[Builder] = [
            b for visit in record.visits[:1] for b in builders_in(visit.invocation.outcome.value)
        ]
        for seen in record.seen(Lost):
            if seen.event.builders is None:
                return [re.compile("")]
            builders += seen.event.builders if seen.is_reached else ()
        prefixes = {
            None if b.renamed else b.prefix for b in builders if b.root in self.roots or b.root.backing == "unknown"
        }
        if None in prefixes:
            return [re.compile("")]
        stray = {request.key for request in record.live if request.root.backing in ("unknown", "edited")}
        patterns = [*(pattern_of(prefix, True) for prefix in prefixes if prefix is not None), *map(pattern_of, stray)]
        return [re.compile(rf"(?:{pattern.pattern})\Z", re.S) for pattern in patterns]


@per_record
def ledgers_of(record: Record) -> list[Ledger]:
    roots: dict[tuple[Checkpoint, str | None], list[Root]] = {}
    for root, checkpoint in record.world.checkpoints.items():
        roots.setdefault((checkpoint, root.state), []).append(root)
    return [Ledger(record, checkpoint, own) for (checkpoint, _), own in roots.items()]

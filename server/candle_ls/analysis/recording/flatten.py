"""Walks the tree of calls into a record.

An invocation is shared by all the calls with its arguments, so its events know only the guards and loops inside it.
Invariant: an event in the record has those of the whole call path, less all that the checkpoint has answered and all
that holds whenever the load succeeds.
"""

from ...infer import (
    LOADS,
    Atom,
    Called,
    Condition,
    Decision,
    Guard,
    GuardedEvent,
    Invocation,
    Key,
    Loads,
    LoopIndex,
    Lost,
    Prefix,
    Probe,
    Read,
    Requirement,
    Root,
    Training,
    World,
    atoms,
    conj,
    conjuncts,
    given,
    implies,
    indices_of,
    is_not_empty,
    negate,
    pattern_of,
    settled,
    show_key,
    truth,
)
from ...project.definitions import Function
from .blame import FailedVisits, assign_blame
from .record import Fate, Record, Request, Seen, Site, Visit
from .success import success_of

MAX_EVENTS = 600_000  # a call that is remembered counts each time that it is made


def flatten(entry: Function, invocation: Invocation, world: World) -> Record:
    return _Flattener(Record(entry, world)).run(invocation)


class _Flattener:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._left = MAX_EVENTS
        self._opened: tuple[Guard, Condition] = (), True  # neighbouring events mostly share their guard
        self._facts: Guard = ()  # what is known of VarMaps
        self._required: dict[Decision, Guard] = {}  # what must load, each where its guard holds
        self._failed_visits: FailedVisits = {}
        self._needs: dict[Invocation, dict[Atom, list[Requirement]]] = {}

    def run(self, invocation: Invocation) -> Record:
        record, top = self._record, Visit(invocation, None, None, (), (), ())
        self._walk(top)
        if self._left < 0:
            lost = Lost(f"the analysis stops after {MAX_EVENTS:,} calls and reads", None)
            record.requests, record.visits = [], []
            record.events = {Lost: [Seen(top, invocation.events[0].node, lost, True, (), 0, True)]}
            return record
        record.always_fails, record.failure = invocation.outcome.succeeds is False, invocation.failure
        if record.world.is_bound:
            record.success = success_of(invocation)
            assign_blame(record, self._failed_visits)
        return record

    def _walk(self, visit: Visit) -> None:
        visit.first = len(self._record.requests)
        self._left -= len(visit.invocation.events)
        if self._left >= 0:
            for guarded in visit.invocation.events:
                if isinstance(guarded.event, Called):
                    self._take_call(visit, guarded, guarded.event)
                elif isinstance(guarded.event, Read):
                    self._take_read(visit, guarded, guarded.event)
                else:
                    self._take_other(visit, guarded)
        visit.last = len(self._record.requests)

    def _take_call(self, visit: Visit, guarded: GuardedEvent, call: Called) -> None:
        guard, loops = visit.guard + guarded.guard, visit.loops + guarded.loops
        caller = Site(visit, guarded.node) if visit.parent else None
        is_required = self._is_required(call.loads, visit, guarded)
        inner = Visit(call.invocation, caller, visit, guard, guarded.guard, loops, is_required)
        if isinstance(call.loads, Decision) and isinstance(atom := call.loads.sole_atom, Loads) and atom.fails:
            self._failed_visits.setdefault(call.loads, []).append(inner)
        self._record.visits.append(inner)
        self._assume(call.loads, is_required, guard)
        self._walk(inner)

    def _take_read(self, visit: Visit, guarded: GuardedEvent, read: Read) -> None:
        guard, loops, requests = visit.guard + guarded.guard, visit.loops + guarded.loops, self._record.requests
        is_open = self._open(guard)
        is_required = self._is_required(read.loads, visit, guarded)
        self._assume(read.loads, is_required, guard)
        fate = Fate.SKIPPED if is_open is False else Fate.READ
        left = conjuncts(is_open)
        requests.append(
            Request(visit, guarded.node, read, left, guarded.guard, loops, is_required, len(requests), fate)
        )

    def _take_other(self, visit: Visit, guarded: GuardedEvent) -> None:
        record, (own, loops, node, event) = self._record, guarded
        if isinstance(event, Prefix) and not record.world.has_answers:
            is_open: Condition = True  # only a checkpoint can rule a path out, and builders are many
        else:
            is_open = self._open(visit.guard + own)
        position, is_reached = len(record.requests), is_open is not False
        seen = Seen(visit, node, event, is_open, visit.loops + loops, position, is_reached)
        record.events.setdefault(type(event), []).append(seen)
        if isinstance(event, Probe) and event.root.backing == "varmap":
            self._answer_for_varmap(record.seen(Probe)[-1])
            self._opened = (), True

    def _assume(self, loads: Condition, is_required: bool, guard: Guard) -> None:
        """In `a.and_then(|_| b)?`, `b` is read whenever the load succeeds."""
        if is_required and isinstance(loads, Decision) and loads.flags & LOADS and truth(loads) is None:
            self._required.setdefault(loads, guard)

    def _open(self, guard: Guard) -> Condition:
        """What is still not known of a guard."""
        if guard != self._opened[0]:
            needed = (part for part in guard if not self._is_assumed(part, guard))
            self._opened = guard, given(conj(map(settled, needed)), self._facts)
        return self._opened[1]

    def _is_assumed(self, part: Decision, guard: Guard) -> bool:
        return part in self._required and set(self._required[part]) <= set(guard)

    def _is_required(self, loads: Condition, visit: Visit, guarded: GuardedEvent) -> bool:
        """Whether its failure, where it is reached, fails the entry. Its `Result` may be unwrapped further out."""
        if not isinstance(loads, Decision):
            return visit.is_required
        outer: Visit | None = visit
        while outer:
            for needed in self._needs_of(outer.invocation).get(loads.atom, ()):
                if _is_fatal(needed, loads, visit, guarded):
                    return outer.is_required
            outer = outer.parent
        return False

    def _needs_of(self, invocation: Invocation) -> dict[Atom, list[Requirement]]:
        """Its requirements, by the atoms in them."""
        if invocation not in self._needs:
            by_atom = self._needs[invocation] = {}
            for needed in invocation.requirements:
                for atom in atoms(needed.condition):
                    by_atom.setdefault(atom, []).append(needed)
        return self._needs[invocation]

    def _answer_for_varmap(self, seen: Seen[Probe]) -> None:
        record, probe = self._record, seen.event
        earlier = [request for request in record.requests if request.root == probe.root]
        if any(request.key == probe.key and not request.guard for request in earlier):
            self._facts += conjuncts(probe.answer)
        elif is_untouched(record, probe.root) and not any(_may_be_same(request.key, probe.key) for request in earlier):
            is_new_in_each_pass = all(
                loop in indices_of(probe.key) for loop in seen.loops if isinstance(loop, LoopIndex)
            )
            if is_new_in_each_pass:
                self._facts += conjuncts(negate(probe.answer))
                record.empty_probes.append(seen)


def is_untouched(record: Record, varmap: object, before: int | None = None) -> bool:
    """Whether a VarMap is new, and holds just what the record's requests put in it."""
    if not isinstance(varmap, Root) or not varmap.maker:
        return False
    lost = [seen.event.builders for seen in record.seen(Lost) if before is None or seen.position <= before]
    if any(builders is None or any(b.root == varmap for b in builders) for builders in lost):
        return False
    return not any(seen.event.action == "touch" and seen.event.subject == varmap for seen in record.seen(Training))


def _may_be_same(a: Key, b: Key) -> bool:
    if isinstance(b, str):
        return bool(pattern_of(a).fullmatch(b))
    if isinstance(a, str):
        return bool(pattern_of(b).fullmatch(a))
    return show_key(a).rpartition(".")[2] == show_key(b).rpartition(".")[2] or show_key(a).endswith("}")


def _is_fatal(needed: Requirement, loads: Decision, visit: Visit, guarded: GuardedEvent) -> bool:
    """Whether a requirement cannot be met where the event is reached and fails."""
    if needed.guard == guarded.guard and (needed.condition is loads or loads in conjuncts(needed.condition)):
        return True
    runs = [is_not_empty(loop) for loop in visit.loops + guarded.loops if isinstance(loop, LoopIndex)]
    reached = conj([*visit.guard, *guarded.guard, *runs])
    return implies(reached, conj(needed.guard)) and conj([reached, negate(loads), needed.condition]) is False

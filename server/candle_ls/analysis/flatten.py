"""Walks the tree of calls into a record."""

from ..infer.domain.keys import indices_of, pattern_of
from ..infer.domain.logic import atoms, conj, given, literals, negate, settled
from ..infer.domain.show import show_key
from ..infer.domain.values import LOADS, Condition, Guard, Root, Sym
from ..infer.interpreter.events import (
    Called,
    Invocation,
    Lost,
    Noted,
    Prefix,
    Probe,
    Read,
    Requirement,
    Training,
    World,
)
from ..infer.interpreter.loops import is_not_empty
from ..project.definitions import Function
from .blame import assign_blame
from .record import Fate, Record, Request, Seen, Site, Visit
from .success import success_of

MAX_EVENTS = 600_000  # a call that is remembered counts each time that it is made


def flatten(entry: Function, invocation: Invocation, world: World) -> Record:
    return _Flattener(Record(entry, world)).run(invocation)


class _Flattener:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._left = MAX_EVENTS
        self._facts: Guard = ()  # what is known of VarMaps
        self._required: dict[Sym, Guard] = {}  # what must load, each where its guard holds
        self._visit_of: dict[Sym, list[Visit]] = {}

    def run(self, invocation: Invocation) -> Record:
        record, top = self._record, Visit(invocation, None, None, (), (), ())
        self._walk(top)
        if self._left < 0:
            lost = Lost(f"the analysis stops after {MAX_EVENTS:,} calls and reads", None)
            record.requests, record.visits = [], []
            record.events = {Lost: [Seen(top, invocation.events[0].node, lost, (), (), 0, True)]}
            return record
        record.always_fails, record.failure = invocation.outcome.succeeds is False, invocation.failure
        if record.world.is_bound:
            record.success = success_of(invocation)
            assign_blame(record, self._visit_of)
        return record

    def _walk(self, visit: Visit) -> None:
        record = self._record
        visit.first = len(record.requests)
        self._left -= len(visit.invocation.events)
        opened: tuple[Guard, Condition] = (), True  # neighbouring events mostly share their guard
        for noted in visit.invocation.events if self._left >= 0 else ():
            own, loops, node, event = noted
            guard, loops = visit.guard + own, visit.loops + loops
            if type(event) is Called:
                caller = Site(visit, node) if visit.parent else None
                inner = Visit(
                    event.invocation, caller, visit, guard, own, loops, self._is_required(event.loads, visit, noted)
                )
                if type(event.loads) is Sym and event.loads.known is False and event.loads.op == "loads":
                    self._visit_of.setdefault(event.loads, []).append(inner)
                record.visits.append(inner)
                self._assume(event.loads, inner.is_required, guard)
                self._walk(inner)
                continue
            if type(event) is Prefix and not record.world.has_answers:
                is_open: Condition = True  # only a checkpoint can rule a path out, and builders are many
            else:
                opened = opened if opened[0] == guard else (guard, self._open(guard))
                is_open = opened[1]
            if type(event) is Read:
                is_required = self._is_required(event.loads, visit, noted)
                self._assume(event.loads, is_required, guard)
                fate = Fate.SKIPPED if is_open is False else Fate.READ
                record.requests.append(
                    Request(visit, node, event, literals(is_open), own, loops, is_required, len(record.requests), fate)
                )
            else:
                seen = Seen(visit, node, event, literals(is_open), loops, len(record.requests), is_open is not False)
                record.events.setdefault(type(event), []).append(seen)
                if type(event) is Probe and event.root.backing == "varmap":
                    self._answer_for_varmap(record.seen(Probe)[-1])
                    opened = (), True
        visit.last = len(record.requests)

    def _assume(self, loads: Condition, is_required: bool, guard: Guard) -> None:
        """In `a.and_then(|_| b)?`, `b` is read whenever the load succeeds."""
        if is_required and type(loads) is Sym and loads.known is None and loads.flags & LOADS:
            self._required.setdefault(loads, guard)

    def _open(self, guard: Guard) -> Condition:
        if self._required and any(literal.flags & LOADS for literal in guard):
            guard = tuple(one for one in guard if one not in self._required or not {*self._required[one]} <= {*guard})
        condition = conj(map(settled, guard)) if self._record.world.has_answers else conj(guard)
        return given(condition, self._facts)

    def _is_required(self, loads: Condition, visit: Visit, noted: Noted) -> bool:
        """Whether its failure, where it is reached, fails the entry. Its `Result` may be unwrapped further out."""
        if type(loads) is not Sym:
            return visit.is_required
        outer: Visit | None = visit
        while outer:
            for needed in _needs(outer.invocation).get(loads, ()):
                if (needed.condition == loads and needed.guard == noted.guard) or _is_fatal(
                    needed, loads, visit, noted
                ):
                    return outer.is_required
            outer = outer.parent
        return False

    def _answer_for_varmap(self, seen: Seen[Probe]) -> None:
        record, probe, atom = self._record, seen.event, seen.event.answer
        assert isinstance(atom, Sym)
        earlier = [request for request in record.requests if request.root == probe.root]
        if any(request.key == probe.key and not request.guard for request in earlier):
            self._facts += (atom,)
        elif is_untouched(record, probe.root) and not any(_may_be_same(request.key, probe.key) for request in earlier):
            is_new_in_each_pass = all(loop in indices_of(probe.key) for loop in seen.loops if type(loop) is Sym)
            if is_new_in_each_pass:
                self._facts += literals(negate(atom))
                record.empty_probes.append(seen)


def is_untouched(record: Record, varmap: Root, before: int | None = None) -> bool:
    """Whether a VarMap is new, and holds just what the record's requests put in it."""
    lost = [seen.event.builders for seen in record.seen(Lost) if before is None or seen.position <= before]
    if not varmap.maker or any(builders is None or any(b.root == varmap for b in builders) for builders in lost):
        return False
    return not any(seen.event.action == "touch" and seen.event.subject == varmap for seen in record.seen(Training))


def _may_be_same(a: str | Sym, b: str | Sym) -> bool:
    if type(a) is Sym and type(b) is Sym:
        return show_key(a).rpartition(".")[2] == show_key(b).rpartition(".")[2] or show_key(a).endswith("}")
    return bool(pattern_of(a).fullmatch(b) if type(b) is str else pattern_of(b).fullmatch(str(a)))


def _needs(invocation: Invocation) -> dict[Sym, list[Requirement]]:
    if invocation.needs is None:
        invocation.needs = {}
        for needed in invocation.requirements:
            for atom in atoms(needed.condition):
                invocation.needs.setdefault(atom, []).append(needed)
    return invocation.needs


def _is_fatal(needed: Requirement, loads: Sym, visit: Visit, noted: Noted) -> bool:
    runs = (
        literal for loop in visit.loops + noted.loops if type(loop) is Sym for literal in literals(is_not_empty(loop))
    )
    facts = {*visit.guard, *noted.guard, *runs}
    if not all(literal in facts or given(literal, facts) is True for literal in needed.guard):
        return False
    return loads in literals(needed.condition) or given(needed.condition, {*facts, *literals(negate(loads))}) is False

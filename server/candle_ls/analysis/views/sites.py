"""Where in the user's own code something is shown."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from ...infer import (
    OPAQUE,
    Choice,
    Decision,
    Key,
    Lost,
    Maybe,
    Named,
    Prefix,
    PrefixHole,
    Symbol,
    Unknown,
    Value,
    Widened,
    atoms,
    children_of,
    hole_text,
    holes_of,
    leaves_of,
    pieces_of,
    show_key,
)
from ...project.definitions import Declared
from ...syntax import ir
from ..operands import subject_of
from ..recording.record import Fate, Record, Request, Site, Spot

_MAX_DEPTH, _MAX_SEARCHED = 2, 50  # of the structs and their fields that an argument is searched in


def is_own(code: Declared) -> bool:
    return code.module.crate.project.owns(code.module)


def own_site(site: Site) -> Site:
    """The nearest call that the user can change, or else the outermost."""
    chain = [outer for outer in site.chain() if outer.node.end] or [site]
    return next((outer for outer in chain if is_own(outer.code)), chain[-1])


def common_site(sites: Sequence[Site]) -> Site | None:
    """The innermost call that leads to them all."""
    shared = list(sites[0].chain())[::-1]
    for site in {(site.visit, site.node): site for site in sites}.values():
        pairs = zip(shared, list(site.chain())[::-1], strict=False)
        shared = [ours for ours, _ in takewhile(lambda pair: pair[0].node is pair[1].node, pairs)]
    return shared[-1] if shared else None


class Placer:
    """Steps out of dependencies, and out of helpers that also serve callers at which nothing is wrong."""

    def __init__(self, record: Record, faulty: Iterable[Site]) -> None:
        self._record = record
        self._blamed = {outer.node for site in {one.visit: one for one in faulty}.values() for outer in site.chain()}
        self._is_shared: dict[ir.Located, bool] = {}

    def site(self, site: Site) -> Site:
        site = own_site(site)
        while site.visit.caller and is_own(site.visit.caller.code) and self._serves_others(site):
            site = own_site(site.visit.caller)
        return site

    def _serves_others(self, site: Site) -> bool:
        if site.node not in self._is_shared:
            self._is_shared[site.node] = any(
                any(guarded.node is site.node for guarded in visit.invocation.events)
                and any(request.fate is Fate.READ for request in self._record.requests[visit.first : visit.last])
                for visit in self._record.visited[site.code]
                if visit.caller and visit.caller.node not in self._blamed
            )
        return self._is_shared[site.node]


def origin_of(site: Site, symbol: Symbol) -> Site:
    """A function that is handed a value is not where it is chosen."""
    while site.visit.caller and any(_holds(arg, symbol, 0) for arg in site.visit.inputs):
        site = site.visit.caller
    return site


def _holds(value: Value, symbol: Symbol, depth: int) -> bool:
    if symbol in _symbols_of(value):
        return True
    if depth >= _MAX_DEPTH:
        return False
    inner_depth = depth if isinstance(value, Choice) else depth + 1
    return any(_holds(child, symbol, inner_depth) for child in children_of(value)[:_MAX_SEARCHED])


def _symbols_of(value: Value) -> list[Key]:
    """The value itself, the holes of a text, or what a condition tests."""
    match value:
        case Choice():
            return _symbols_of(value.condition)
        case Maybe():
            return _symbols_of(value.present)
        case Decision():
            return [part for atom in atoms(value) for part in (atom, subject_of(atom))]
        case Symbol():
            return [value, *pieces_of(value)]
    return []


class Hole(NamedTuple):
    """A part of a key that is not known, at the call that puts it there."""

    symbol: Symbol
    site: Site
    requests: list[Request]


def holes_in(record: Record) -> list[Hole]:
    pushed: dict[Symbol, Site] = {}
    found: dict[tuple[Symbol, object], Hole] = {}
    with_holes = [request for request in record.live if isinstance(request.key, Symbol)]
    for seen in record.seen(Prefix) if with_holes else ():
        for text in _alternatives(seen.event.segment):
            for hole in holes_of(text):
                pushed.setdefault(hole, seen)
    for request in with_holes:
        in_prefix = holes_of(request.read.builder.prefix or "")
        for hole in holes_of(request.key):
            site = pushed.get(hole, request) if hole in in_prefix else request
            found.setdefault((hole, site.node), Hole(hole, site, [])).requests.append(request)
    return list(found.values())


def _alternatives(text: "Value | None") -> Iterator[Key]:
    if type(text) is Choice:
        yield from _alternatives(text.then)
        yield from _alternatives(text.otherwise)
    elif isinstance(text, str | Symbol):
        yield text


class Unresolved(NamedTuple):
    spot: Spot
    site: Site
    reason: str
    keys: tuple[str, ...] = ()


def unresolved_in(record: Record) -> list[Unresolved]:
    escapes = [seen for seen in record.seen(Lost) if seen.is_reached and not seen.event.quiet]
    lost: list[tuple[Site, str, tuple[str, ...]]] = [(seen, seen.event.reason, ()) for seen in escapes]
    for hole in holes_in(record):
        is_of_a_lost_builder = isinstance(hole.symbol, PrefixHole) and isinstance(hole.symbol.builder, Symbol)
        if hole.symbol.flags & OPAQUE and not (is_of_a_lost_builder and escapes):
            keys = tuple(dict.fromkeys(show_key(request.key) for request in hole.requests))
            lost.append((hole.site, f"`{{{hole_text(hole.symbol)}}}` is not known: {_why(hole.symbol)}", keys))
    unique: dict[tuple[Spot, str], Unresolved] = {}
    for site, reason, keys in lost:
        spot = own_site(site).spot
        unique.setdefault((spot, reason), Unresolved(spot, site, reason, keys))
    return list(unique.values())


def _why(symbol: Symbol) -> str:
    for leaf in leaves_of(symbol):
        match leaf:
            case Named(value=inner) | PrefixHole(builder=Symbol() as inner) if leaf.flags & OPAQUE:
                return _why(inner)
            case Unknown(is_call=True):
                return f"it comes from `{leaf.reason}`, which is not followed"
            case Unknown():
                return f"it comes from {leaf.reason}"
            case Widened(is_count=False):
                return "it changes from one pass of a loop to the next"
    return "it is known only at run time"

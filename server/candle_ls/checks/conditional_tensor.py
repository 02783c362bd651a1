"""`conditional-tensor`: whether a tensor is read, or under which name, depends on something that is not known."""

from collections.abc import Iterator

from ..analysis.operands import subject_of
from ..analysis.recording.record import Record, Request, Site
from ..analysis.views.rows import key_text, rows_of
from ..analysis.views.sites import origin_of, own_site
from ..infer import (
    Atom,
    Condition,
    Guard,
    Happens,
    Has,
    Key,
    Loads,
    LoopIndex,
    Probe,
    Symbol,
    Widened,
    atoms,
    disj,
    leaves_of,
    show,
    show_key,
)
from .finding import Finding, Named, listed

CODE = "conditional-tensor"
_FALLBACK = "whether an earlier load fails"


def conditional_tensors(record: Record) -> Iterator[Finding]:
    groups: dict[object, tuple[Site, str, dict[Key, None], Request]] = {}
    places: dict[tuple[object, object, Atom], tuple[Site, str] | None] = {}
    for key, request, site, atom in _open_tests(record):
        test = site.visit, site.node, atom
        if test not in places:
            decider = _decider(atom)
            places[test] = (own_site(origin_of(site, subject_of(atom))), decider) if decider else None
        if found := places[test]:
            _, _, decided, _ = groups.setdefault((found[0].code, found[1]), (*found, {}, request))
            decided[key] = None
    for site, decider, decided, first in groups.values():
        keys = dict.fromkeys(map(show_key, decided))
        message = f"{listed(keys)} {'depends' if len(keys) == 1 else 'depend'} on {decider}"
        yield Finding(CODE, "information", message, site.spot, list(map(Named, keys)), [first])
    yield from _idle_probes(record)


def _open_tests(record: Record) -> Iterator[tuple[Key, Request, Site, Atom]]:
    """Each test that decides whether a key is read, with the read or the call that it guards."""
    conditions: dict[Key, list[Condition]] = {}  # a key that both arms read, in two shapes, is always read
    for row in rows_of(record):
        conditions.setdefault(row.key, []).append(row.condition)
    for row in rows_of(record):
        open_atoms = set(atoms(disj(conditions[row.key])))
        if not open_atoms:
            continue
        for request in row.requests:
            for site, guard in _guards(request):
                tests = (atom for part in guard for atom in atoms(part) if atom in open_atoms)
                yield from ((row.key, request, site, atom) for atom in tests)


def _guards(request: Request) -> Iterator[tuple[Site, Guard]]:
    yield request, request.own_guard
    for site in request.chain():
        if site.visit.caller and site.visit.own_guard:
            yield site.visit.caller, site.visit.own_guard


def _decider(atom: Atom) -> str | None:
    """None for a test of a loop's progress, which no binding decides."""
    if isinstance(atom, Loads):
        return _FALLBACK
    if isinstance(atom, Has):
        return f"whether the checkpoint has `{show_key(atom.key)}`"
    if all(map(_is_progress, leaves_of(atom))):
        return None
    subject = show(subject_of(atom))
    return f"`{subject}`" if subject != "?" else "a value that is known only at run time"


def _is_progress(leaf: Symbol) -> bool:
    return isinstance(leaf, LoopIndex | Happens) or (isinstance(leaf, Widened) and leaf.is_count)


def _idle_probes(record: Record) -> Iterator[Finding]:
    """Guards that can never hold."""
    asked = {show_key(request.key) for request in record.requests} if record.seen(Probe) else set()
    for seen in record.seen(Probe):
        probe, key = seen.event, show_key(seen.event.key)
        is_empty = seen in record.empty_probes
        if probe.is_metadata or not isinstance(probe.answer, Symbol) or (key in asked and not is_empty):
            continue
        later = record.requests[seen.position : seen.visit.last]
        guarded = [request for request in later if probe.answer in request.visit.guard + request.own_guard]
        keys = list(dict.fromkeys(key_text(request.key) for request in guarded))
        if keys and is_empty:
            message = f"a new VarMap never contains `{key}` here, so what it guards is never created"
        elif keys and all(one.startswith(f"{key}.") for one in keys):
            message = f"`{key}` is a module, and only a whole key is ever found, so {listed(keys)} will not be read"
        else:
            continue
        yield Finding(CODE, "information", message, own_site(seen).spot, list(map(Named, keys)), guarded)

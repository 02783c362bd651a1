"""`conditional-tensor`: whether a tensor is read, or under which name, depends on something that is not known."""

from collections.abc import Iterator

from ..analysis.record import Record, Request, Site
from ..analysis.rows import key_text, rows_of
from ..analysis.sites import origin_of, own_site
from ..infer.domain.keys import leaves_of
from ..infer.domain.logic import atoms, disj
from ..infer.domain.show import show, show_key
from ..infer.domain.values import Condition, Guard, Sym
from ..infer.interpreter.events import Probe
from .finding import Finding, Named, listed

CODE = "conditional-tensor"
_FALLBACK = "whether an earlier load fails"


def conditional_tensors(record: Record) -> Iterator[Finding]:
    groups: dict[object, tuple[Site, str, dict[str, None], list[Request]]] = {}
    places: dict[tuple[object, object, Sym], tuple[Site, str] | None] = {}
    conditions: dict[str | Sym, list[Condition]] = {}  # a key that both arms read, in two shapes, is always read
    for row in rows_of(record):
        conditions.setdefault(row.key, []).append(row.condition)
    for row in rows_of(record):
        open_atoms = set(atoms(disj(conditions[row.key]) if len(conditions[row.key]) > 1 else row.condition))
        for request in row.requests if open_atoms else ():
            for site, guard in _guards(request):
                for atom in (atom for literal in guard for atom in atoms(literal) if atom in open_atoms):
                    if (known := (site.visit, site.node, atom)) not in places:
                        decider = _decider(atom)
                        places[known] = (own_site(origin_of(site, _subject(atom))), decider) if decider else None
                    if found := places[known]:
                        _, _, keys, requests = groups.setdefault((found[0].code, found[1]), (*found, {}, []))
                        keys[show_key(row.key)] = None
                        requests.append(request)
    for site, decider, keys, requests in groups.values():
        message = f"{listed(keys)} {'depends' if len(keys) == 1 else 'depend'} on {decider}"
        yield Finding(CODE, "information", message, site.spot, list(map(Named, keys)), requests[:1])
    yield from _idle_probes(record)


def _guards(request: Request) -> Iterator[tuple[Site, Guard]]:
    yield request, request.own_guard
    for site in request.chain():
        if site.visit.caller and site.visit.own_guard:
            yield site.visit.caller, site.visit.own_guard


def _subject(atom: Sym) -> Sym:
    return atom.args[0] if atom.op in ("is", "present") and type(atom.args[0]) is Sym else atom


def _decider(atom: Sym) -> str | None:
    """None for a test of a loop's progress, which no binding decides."""
    if atom.op == "loads":
        return _FALLBACK
    if atom.op == "has":
        return f"whether the checkpoint has `{show_key(atom.args[0])}`"
    if all(leaf.op in ("loop", "counter", "maybe") for leaf in leaves_of(atom)):
        return None
    subject = _subject(atom)
    return f"`{show(subject)}`" if show(subject) != "?" else "a value that is known only at run time"


def _idle_probes(record: Record) -> Iterator[Finding]:
    """Guards that can never hold."""
    asked = {show_key(request.key) for request in record.requests} if record.seen(Probe) else set()
    for seen in record.seen(Probe):
        probe, key = seen.event, show_key(seen.event.key)
        is_empty = seen in record.empty_probes
        if probe.is_metadata or type(probe.answer) is not Sym or (key in asked and not is_empty):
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

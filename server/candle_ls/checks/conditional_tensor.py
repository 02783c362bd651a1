"""`conditional-tensor`: whether a tensor is read, or under which name, depends on something that is not known."""

from collections.abc import Iterator

from ..analysis.record import Fate, Record, Request, Site
from ..analysis.rows import distinct_holes, rows_of
from ..analysis.sites import origin_of, own_site
from ..infer.keys import leaves_of
from ..infer.logic import atoms
from ..infer.show import show, show_key
from ..infer.values import Guard, Sym
from .finding import Finding, Named, listed

CODE = "conditional-tensor"
_FALLBACK = "whether an earlier load fails"


def conditional_tensors(record: Record) -> Iterator[Finding]:
    groups: dict[object, tuple[Site, str, dict[str, None], list[Request]]] = {}
    places: dict[tuple[object, object, Sym], tuple[Site, str] | None] = {}
    for row in rows_of(record):
        open_atoms = set(atoms(row.condition))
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
    yield from _empty_probes(record)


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


def _empty_probes(record: Record) -> Iterator[Finding]:
    for seen in record.empty_probes:
        probe = seen.event
        skipped = [r for r in record.requests if r.fate is Fate.SKIPPED and probe.answer in r.visit.guard + r.own_guard]
        keys = list(dict.fromkeys(show_key(distinct_holes(request.key)) for request in skipped))
        if keys:
            message = f"a new VarMap never contains `{show_key(probe.key)}` here, so what it guards is never created"
            yield Finding(CODE, "information", message, own_site(seen).spot, list(map(Named, keys)), skipped)

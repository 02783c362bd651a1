"""`duplicate-key`: two layers get one key by accident."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from ..analysis.ledger import Ledger
from ..analysis.operands import is_concrete
from ..analysis.recording.record import Fate, Record, Request, Site
from ..analysis.views.families import shape_text
from ..analysis.views.rows import key_text
from ..analysis.views.sites import own_site
from ..infer import (
    COUNTER,
    OPAQUE,
    LoopIndex,
    Loops,
    RootMade,
    Symbol,
    builders_in,
    catalog,
    conj,
    fits,
    implies,
    indices_of,
    show_key,
)
from .finding import Finding, Named, listed
from .renaming import Unread, Wanted

CODE = "duplicate-key"


class Repeat(NamedTuple):
    first: Request
    again: Request  # the same request, where a loop repeats it


def duplicates_on_varmaps(record: Record) -> Iterator[Finding]:
    repeats = list(_repeats(record, [request for request in record.live if request.root.backing == "varmap"]))
    for site, group in _by_site(filter(_has_another_shape, repeats)):
        (first, again), keys = group[0], list(dict.fromkeys(show_key(repeat.again.key) for repeat in group))
        held, wanted = shape_text(first.read.shape), shape_text(again.read.shape)
        message = f"the VarMap already has `{keys[0]}` with the shape {held}, but the code asks for {wanted}"
        yield Finding("shape-mismatch", "error", message, site.spot, list(map(Named, keys)), [again, first])
    alike = (r for r in repeats if r.first.read.shape == r.again.read.shape and _is_accidental(record, r))
    for site, group in _by_site(alike):
        keys = list(dict.fromkeys(key_text(repeat.again.key) for repeat in group))
        message = f"{_who(group[0])} {listed(keys)}, so the VarMap makes these layers share their variables"
        yield Finding(CODE, "warning", message, site.spot, list(map(Named, keys)), [group[0].again, group[0].first])


def _has_another_shape(repeat: Repeat) -> bool:
    held = repeat.first.read.shape
    return is_concrete(held) and not fits(repeat.again.read.shape, held)


def duplicates_in_checkpoint(ledger: Ledger, unread: Unread) -> Iterator[Finding]:
    """Reading a tensor twice is harmless, unless others that fit are left."""
    record = ledger.record
    found = [
        r for r in ledger.requests if r.fate is Fate.READ and r.read.status == "found" and r.root.backing != "varmap"
    ]
    repeats = _repeats(record, found) if unread.tensors else ()
    for site, group in _by_site(repeat for repeat in repeats if _is_accidental(record, repeat)):
        wanted = list({Wanted(key, r.again.read.shape): None for r in group for key in r.again.read.members or ()})
        meant = {one.key: _meant(unread, one, wanted) for one in wanted[:1]}
        meant |= {one.key: _meant(unread, one, wanted) for one in wanted[1:] if all(meant.values())}
        if all(meant.values()):
            left = listed(filter(None, meant.values()))
            message = f"{_who(group[0])} {listed(meant)}, while the code never reads {left} in {ledger.checkpoint.name}"
            for other in meant.values():
                unread.claim(other or "")
            keys = [Named(key, other) for key, other in meant.items()]
            yield Finding(CODE, "warning", message, site.spot, keys, [group[0].again, group[0].first])


def _meant(unread: Unread, wanted: Wanted, others: list[Wanted]) -> str | None:
    change = unread.best_change(wanted, others[:20]) or unread.next_in_series(wanted)
    return change and unread.after(change, wanted)


def _who(repeat: Repeat) -> str:
    is_loop = repeat.first.call_path == repeat.again.call_path
    return "every pass of the loop asks for" if is_loop else "this layer and an earlier one both ask for"


def _repeats(record: Record, requests: list[Request]) -> Iterator[Repeat]:
    made = record.seen(RootMade)
    starts = {seen.event.root: [one.position for one in made if one.event.root == seen.event.root] for seen in made}
    outer_loops = {seen.event.root: seen.loops for seen in made}
    firsts: dict[object, Request] = {}
    for request in requests:
        key = request.key
        if isinstance(key, Symbol) and key.flags & (OPAQUE | COUNTER):
            continue
        # One line that makes a root may run twice, and then makes two.
        run = bisect_right(starts.get(request.root, []), request.position)
        first = firsts.setdefault((request.root, run, key), request)
        if first is not request and implies(conj(request.guard), conj(first.guard)) and _share_loops(first, request):
            yield Repeat(first, request)
        elif _is_repeated_by_a_loop(request, outer_loops.get(request.root, ())):
            yield Repeat(request, request)


def _is_repeated_by_a_loop(request: Request, outer_loops: Loops) -> bool:
    """By one whose index is not in the key. The outer loops make a new root in each pass."""
    inner = (loop for loop in request.loops if isinstance(loop, LoopIndex) and loop not in outer_loops)
    idle = [loop for loop in inner if loop not in indices_of(request.key)]
    if not any(loop.range is None or len(loop.range[:2]) > 1 for loop in idle):
        return False
    may_pick_one_pass = any(part.flags & idle[0].flags for part in request.guard)
    return not may_pick_one_pass


def _share_loops(first: Request, again: Request) -> bool:
    return all(index in again.loops and index in first.loops for index in indices_of(first.key))


def _is_accidental(record: Record, repeat: Repeat) -> bool:
    """Tying goes through a plain `get` or an embedding. A model may also be built twice."""
    first, again = repeat.first.read, repeat.again.read
    are_layers = all(read.via in catalog.LAYERS and read.via != "embedding" for read in (first, again))
    if not are_layers and not (again.init and again.via.startswith("get") and repeat.first.node is repeat.again.node):
        return False
    return not _builds_whole_model(record, _parting(repeat))


def _parting(repeat: Repeat) -> list[Site]:
    """The second request's calls, from the one that the first does not share."""
    ours, theirs = list(repeat.again.chain())[::-1], list(repeat.first.chain())[::-1]
    if repeat.first is repeat.again:
        inner_loop = len(repeat.again.loops)
        return ours[max((at for at, site in enumerate(ours) if len(site.visit.loops) < inner_loop), default=0) :]
    shared = len([a for a, b in zip(ours, theirs, strict=False) if a.visit is b.visit])
    return ours[max(shared - 1, 0) :]


def _builds_whole_model(record: Record, parting: list[Site]) -> bool:
    if len(parting) < 2:
        return False
    visit = parting[1].visit
    builders = list(builders_in(visit.inputs))
    if not builders or any(builder.prefix is not None for builder in builders):
        return False
    roots = {builder.root for builder in builders}
    built = {request.key for request in record.requests[visit.first : visit.last]}
    return all(request.key in built for request in record.live if request.root in roots)


def _site(repeat: Repeat) -> Site:
    return own_site(_parting(repeat)[0])


def _by_site(repeats: Iterator[Repeat]) -> list[tuple[Site, list[Repeat]]]:
    groups: dict[object, tuple[Site, list[Repeat]]] = {}
    for repeat in repeats:
        site = _site(repeat)
        groups.setdefault(site.spot, (site, []))[1].append(repeat)
    return list(groups.values())

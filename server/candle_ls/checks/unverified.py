"""`unverified`: each place where knowledge that a bound model needs is lost, with what would supply it."""

from collections.abc import Iterable, Iterator
from functools import cache

from ..analysis.readability import whole_file_obstacle
from ..analysis.recording.record import LIVE, Fate, Record, Request, Seen, Site, Spot, name_spot
from ..analysis.recording.success import is_run_time
from ..analysis.views.rows import key_text
from ..analysis.views.sites import own_site
from ..infer import ConfigRead, Doubt, Guard, Lost, Probe, Root, RootMade, Symbol, Training, atoms, catalog, conj, show
from .finding import Finding, Named, listed
from .unknowns import ACCEPT, Explanation, explain, fetch_remedy

CODE = "unverified"
_NEEDS_NO_FILE = ("varmap", "zeros")
_FORMATS = {"safetensors": "safetensors", "gguf": "GGUF", "pth": "PyTorch", "npz": "npz"}
_MAX_NAMED_ROOTS = 6


def gaps(record: Record) -> Iterator[Finding]:
    """For a record that has a verdict, and no error."""

    @cache
    def leads_to_success(guard: Guard) -> bool:
        return conj([record.success, *guard]) is not False

    asked = [r for r in record.requests if r.fate is not Fate.SKIPPED and leads_to_success(r.guard)]
    live = [request for request in asked if request.fate in LIVE]
    bound = [request for request in live if request.root in record.world.checkpoints]
    lost = [seen for seen in record.seen(Lost) if seen.event.builders is None or leads_to_success(seen.guard)]
    found = list(_lost_builders(record, lost))
    found += _unbound_roots(record, live, is_builder_lost=bool(found))
    found += _other_formats(record, bound)
    found += _thinned_maps(asked, bound)
    found += _doubtful_reads(record, bound)
    found += _unknown_values(record, bound)
    found = found or list(_unknown_conditions(record)) or list(_failing_arms(record, bound))
    found = found or list(_doubts(seen for seen in record.seen(Doubt) if leads_to_success(seen.guard)))
    if not found and (record.always_fails or record.success is False):
        message = "no way through this function is known to succeed, and candle-ls cannot say why; please report it"
        found.append(_gap(message, name_spot(record.entry)))
    probed = [seen.event.root for seen in record.seen(Probe) if seen.is_reached and leads_to_success(seen.guard)]
    if not found and record.world.checkpoints.keys().isdisjoint([*probed, *(request.root for request in asked)]):
        found.append(_asks_for_nothing(record))
    yield from found


def idle_binding(record: Record) -> Iterator[Finding]:
    """For a record with no verdict: the entry or the config that the user named is of no use."""
    binding = record.binding
    if binding is None or not binding.is_certain or record.problem or record.is_fetching:
        return
    if not record.requests:
        yield from list(_lost_builders(record, record.seen(Lost))) or [_asks_for_nothing(record)]
    elif binding.config:
        used = {seen.event.file_name for seen in record.seen(ConfigRead) if _is_of_the_config(seen)}
        yield from (_unused_config(record, file.name) for file in record.world.configs if file.name not in used)


def _unused_config(record: Record, name: str) -> Finding:
    entry = record.entry.short_name
    if len(record.world.configs) > 1:
        message = f"{name} is not used: no parameter or parse of `{entry}` is known to take this file and no other"
        return _gap(f"{message}; name the file after the parameter that takes it", name_spot(record.entry))
    message = f"{name} is not used: `{entry}` takes no type that serde reads it into, and is not seen to parse it"
    return _gap(f"{message}; name a function that takes the config as the entry", name_spot(record.entry))


def _is_of_the_config(seen: Seen[ConfigRead]) -> bool:
    return seen.event.site is not None and (seen.event.certain or not seen.event.problems)


def _gap(message: str, spot: Spot, requests: list[Request] | None = None) -> Finding:
    keys = dict.fromkeys(key_text(request.key) for request in requests or ())
    return Finding(CODE, "warning", message, spot, list(map(Named, keys)), (requests or [])[:1])


def _subject(requests: list[Request]) -> str:
    keys = list(dict.fromkeys(key_text(request.key) for request in requests))
    return listed(keys) if len(keys) <= 2 else f"`{keys[0]}` and {len(keys) - 1:,} more"


def _asks_for_nothing(record: Record) -> Finding:
    message = f"`{record.entry.short_name}` asks for no tensor of a checkpoint, so nothing is checked"
    return _gap(f"{message}; name the function that loads the model as the entry", name_spot(record.entry))


def _lost_builders(record: Record, lost: list[Seen[Lost]]) -> Iterator[Finding]:
    said: set[object] = set()
    for seen in lost:
        reason, builders, is_quiet = seen.event
        spot = own_site(seen).spot
        if builders is None and is_quiet:
            spot, remedy = _syntax_error(seen), "complete or correct the line"
            reason = f"a syntax error keeps `{seen.code.short_name}` from being checked in full"
        elif builders is None:
            reason, remedy = f"nothing is checked, because {reason}", "name a function that loads less as the entry"
        elif is_quiet or not seen.is_reached or not any(_may_read_a_file(record, one.root) for one in builders):
            continue
        else:
            remedy = fetch_remedy(record, reason) or f"name the function that reads as an entry, or {ACCEPT}"
            reason = f"{reason}, so what is read there is not checked"
        if spot not in said:
            said.add(spot)
            yield _gap(f"{reason}; {remedy}", spot)


def _may_read_a_file(record: Record, root: Root) -> bool:
    return root in record.world.checkpoints or root.backing not in _NEEDS_NO_FILE


def _syntax_error(site: Site) -> Spot:
    code = site.code
    if code.item.gaps and own_site(site).code is code:
        return Spot(code, code.item.gaps[0], code.item.gaps[0] + 1)
    return own_site(site).spot


def _unbound_roots(record: Record, live: list[Request], is_builder_lost: bool) -> Iterator[Finding]:
    loads = {
        seen.event.subject: seen for seen in record.seen(Training) if seen.event.action == "load" and seen.is_reached
    }
    made: dict[Root, Site] = {seen.event.root: seen for seen in record.seen(RootMade)}
    by_root: dict[Root, list[Request]] = {}
    for request in live:
        if request.root not in record.world.checkpoints:
            by_root.setdefault(request.root, []).append(request)
    for root, requests in by_root.items():
        needs_no_file = root.backing in _NEEDS_NO_FILE and root not in loads
        if needs_no_file or (root.backing == "unknown" and is_builder_lost):
            continue
        site = loads.get(root) or made.get(root) or requests[0]
        message = f"{_subject(requests)} cannot be checked, because {_why_unbound(record, root)}"
        yield _gap(message, own_site(site).spot, requests)


def _why_unbound(record: Record, root: Root) -> str:
    if root in record.world.unreadable:
        return f"the file that the code names cannot be read: {record.world.unreadable[root]}"
    if root.backing == "edited":
        return f"the map of tensors is not known to be exactly what a file holds; {ACCEPT}"
    if root.backing in ("unknown", "custom"):
        return "it is not known what this builder reads from; name a function that takes the builder as the entry"
    remedy = "list each of their files in `checkpoint`"
    if root.backing == "given":
        return f"the entry takes several builders, and no bound checkpoint fits this one; {remedy}"
    used = {request.root for request in record.requests}
    places = [own_site(seen).place for seen in record.seen(RootMade) if seen.event.root in used]
    names = list(dict.fromkeys(f"{place.file.path.name}:{place.line}" for place in places))
    if len(names) == 1:
        return "this file is not bound; add it to `checkpoint` in the binding"
    several = f"`{record.entry.short_name}` makes several root builders ({', '.join(names[:_MAX_NAMED_ROOTS])})"
    return f"{several}, and no bound checkpoint fits this one; {remedy}, or bind each loader as an entry"


def _thinned_maps(asked: list[Request], bound: list[Request]) -> Iterator[Finding]:
    """`remove` is checked as a read of the file, but a builder over what is left no longer has all of the file."""
    removals = {request.root: request for request in asked if request.read.via == "remove"}
    for root, removal in removals.items():
        if requests := [request for request in bound if request.root == root and request.read.builder.api != "map"]:
            message = f"{_subject(requests)} cannot be checked, because the code removes tensors from the map"
            yield _gap(f"{message}; {ACCEPT}", own_site(removal).spot, requests)


def _other_formats(record: Record, bound: list[Request]) -> Iterator[Finding]:
    """An export of the same weights has the right names, but is not a file that this code opens."""
    made: dict[Root, Site] = {seen.event.root: seen for seen in record.seen(RootMade)}
    apis: dict[Root, set[str]] = {}
    for request in bound:
        apis.setdefault(request.root, set()).add(request.read.builder.api)
    for root, own_apis in apis.items():
        checkpoint = record.world.checkpoints[root]
        makers = [maker for name, maker in catalog.ROOTS.items() if name == root.maker or not root.maker]
        formats = dict.fromkeys(
            maker.format for maker in makers if maker.format and (root.maker or maker.api in own_apis)
        )
        spot = own_site(made[root]).spot if root in made else name_spot(record.entry)
        if formats and checkpoint.format not in formats:
            opened, given = " or ".join(_FORMATS[name] for name in formats), _FORMATS[checkpoint.format]
            message = f"this builder reads {opened} files, and {checkpoint.name} is a {given} file"
            yield _gap(f"{message}; bind the file that the program opens", spot)
        obstacle = whole_file_obstacle(checkpoint, record.entry.module.crate.package)
        if obstacle and not obstacle.is_certain:
            yield _gap(f"candle may not open {checkpoint.name}: {obstacle.reason}; try it, and then {ACCEPT}", spot)


def _doubtful_reads(record: Record, bound: list[Request]) -> Iterator[Finding]:
    """The user's candle is not one whose behaviour is known."""
    groups: dict[str, list[Request]] = {}
    for request in bound:
        read, obstacles = request.read, record.world.obstacles[record.world.checkpoints[request.root]]
        if read.guessed_for:
            reason = f"the source of {read.guessed_for} is not on this machine; run `cargo fetch`"
            groups.setdefault(reason, []).append(request)
        elif obstacles and (obstacle := next(filter(None, map(obstacles.get, read.members or ())), None)):
            groups.setdefault(f"{obstacle.reason}; try it, and then {ACCEPT}", []).append(request)
    for reason, requests in groups.items():
        yield _gap(f"{_subject(requests)} cannot be checked: {reason}", own_site(requests[0]).spot, requests)


def _unknown_values(record: Record, bound: list[Request]) -> Iterator[Finding]:
    groups: dict[object, tuple[Explanation, list[Request]]] = {}
    for request in bound:
        read = request.read
        unknown: list[object] = [part for part in read.shard or read.shape or () if not isinstance(part, int)]
        if read.status == "unsure" and isinstance(read.key, Symbol) and not (read.guessed_for and not unknown):
            unknown = [read.key, *request.loops, *unknown]
        if explanation := explain(record, unknown):
            groups.setdefault(explanation.source, (explanation, []))[1].append(request)
    for (_, _, reason, remedy, spot), requests in groups.values():
        has_holes = any(request.read.status == "unsure" for request in requests)
        subject = _subject(requests) if has_holes else f"the shape of {_subject(requests)}"
        yield _gap(
            f"{subject} cannot be checked, because {reason}; {remedy}", spot or own_site(requests[0]).spot, requests
        )


def _failing_arms(record: Record, bound: list[Request]) -> Iterator[Finding]:
    """A checkpoint is meant for an arm that fails, if it has tensors of that arm alone and none of another's."""
    if isinstance(record.success, bool):
        return
    read_anyway = {key for request in bound for key in request.read.members or ()}
    guards_that_load = {conj(request.guard) for request in bound if request.read.status == "found"}
    arms: dict[Guard, list[Request]] = {}
    for request in record.requests:
        if request.fate is not Fate.SKIPPED and conj([record.success, *request.guard]) is False:
            arms.setdefault(request.guard, []).append(request)
    for guard, requests in arms.items():
        stored = (r for r in requests if r.read.status in ("found", "mismatch"))
        own = next((r for r in stored if not read_anyway.issuperset(r.read.members or ())), None)
        failing = next((r for r in requests if r.read.status in ("missing", "mismatch")), None)
        if own and failing and all(conj([other, *guard]) is not False for other in guards_that_load):
            problem = "is missing" if failing.read.status == "missing" else "has another shape"
            message = (
                f"the checkpoint has `{key_text(own.key)}`, which is read only when `{show(conj(guard))}`, "
                f"and that way fails because `{key_text(failing.key)}` {problem}; "
                "choose the way with `set` in the binding, or with --set"
            )
            yield _gap(message, own_site(failing).spot, [failing])


def _doubts(doubts: Iterable[Seen[Doubt]]) -> Iterator[Finding]:
    reasons = {own_site(seen).spot: seen.event.reason for seen in doubts if seen.is_reached}
    for spot, reason in reasons.items():
        yield _gap(f"the load may fail here, because {reason}; {ACCEPT}", spot)


def _unknown_conditions(record: Record) -> Iterator[Finding]:
    """What a run-time value decides is part of the verdict, and no gap."""
    undecided = [atom for atom in atoms(record.success) if not is_run_time(atom)]
    if explanation := explain(record, undecided):
        failing = [request for request in record.live if request.read.status != "found" and request.guard]
        spot = explanation.spot or (own_site(failing[0]).spot if failing else name_spot(record.entry))
        message = f"the load succeeds only if `{show(record.success)}`, and {explanation.reason}"
        yield _gap(f"{message}; {explanation.remedy}", spot, failing)

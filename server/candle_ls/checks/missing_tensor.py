"""`missing-tensor`: the load would fail for want of a key."""

from collections.abc import Iterable, Iterator

from ..analysis.families import segments_of
from ..analysis.ledger import Ledger
from ..analysis.record import Record, Request, Site, Spot, name_spot
from ..analysis.sites import Placer, common_site
from ..analysis.size import counted
from ..analysis.trail import pushes_of
from ..infer.events import Prefix, Probe, RootMade
from ..infer.logic import atoms
from ..infer.show import show_key
from ..infer.values import Sym
from ..syntax import ir
from .causes import Cause, Causes, Group
from .finding import Finding, Named, listed
from .renaming import NORM_NAMES, WEIGHT_NORM, Change, Unread

CODE = "missing-tensor"
_MAX_SEPARATE = 3  # causes, where no key at all is found


def missing_tensors(ledger: Ledger, unread: Unread) -> Iterator[Finding]:
    causes = Causes(ledger, unread)
    groups = [group for group in causes.groups() if _is_evident(ledger, group)]
    is_unexplained = len(groups) > 1 and all(group.cause.kind == "absent" for group in groups)
    if not ledger.read and (len(groups) > _MAX_SEPARATE or is_unexplained) and not _has_mismatch(ledger):
        groups = [Group(Cause("foreign"), {a: meant for group in groups for a, meant in group.members.items()})]
    for site, group in _by_line(ledger, groups):
        requests = group.requests
        keys = list({absent.key: Named(absent.key, meant) for absent, meant in group.members.items()}.values())
        message = _message(ledger, causes, group.cause, keys, requests[0]) + _also_tried(ledger.record, requests[0])
        is_certain = any(absent.is_certain for absent in group.members)
        spot = _spot(ledger.record, site, requests) if site else name_spot(ledger.record.entry)
        yield Finding(CODE, "error" if is_certain else "warning", message, spot, keys, requests, group.cause)
    if ledger.checkpoint.refusal and ledger.checkpoint.format == "gguf":
        message = f"candle cannot open {ledger.checkpoint.name}: {ledger.checkpoint.refusal}"
        yield Finding(CODE, "error", message, name_spot(ledger.record.entry))


def failed_probes(record: Record) -> Iterator[Finding]:
    """The code tests for a key itself, and gives up without it."""
    for seen in record.failed_probes:
        probe = seen.event
        key, name = show_key(probe.key), record.world.checkpoints[probe.root].name
        message = f"the load stops here: {name} has no {'metadata' if probe.is_metadata else 'tensor'} `{key}`"
        yield Finding(
            "config-field" if probe.is_metadata else CODE,
            "error",
            message,
            Placer(record, [seen]).site(seen).spot,
            [Named(key)],
            [seen],
        )


def _has_mismatch(ledger: Ledger) -> bool:
    return any(request.read.status == "mismatch" for request in ledger.failures)


def _is_evident(ledger: Ledger, group: Group) -> bool:
    """Without a config, a family that matches nothing may belong to a loop that never runs."""
    if group.cause.kind != "absent" or any(absent.is_certain for absent in group.members):
        return True
    loops = next(iter(group.members)).request.loops
    return any(request.loops == loops and request.read.members for request in ledger.requests)


def _by_line(ledger: Ledger, groups: list[Group]) -> Iterable[tuple[Site | None, Group]]:
    """One wrong name in a block that the encoder and the decoder share is one cause."""
    merged: dict[object, tuple[Site | None, Group]] = {}
    for group in groups:
        site, (kind, detail) = _site(ledger, group.cause, group.requests), group.cause
        name = (
            (detail.old, detail.new)
            if isinstance(detail, Change)
            else detail.rpartition(".")[2]
            if kind == "absent"
            else detail
        )
        merged.setdefault((site and site.node, kind, name), (site, group))[1].members.update(group.members)
    return merged.values()


def _site(ledger: Ledger, cause: Cause, requests: list[Request]) -> Site | None:
    """The line to change. None is the entry itself."""
    record, first = ledger.record, requests[0]
    site: Site | None = first
    if type(change := cause.detail) is Change:
        pushes = (push for push in pushes_of(record, first) if change.old and change.span.start in push.segments)
        site = next((push.site for push in pushes), None) or common_site(requests)
        site = site or (first if change.old or change.context else None)
    elif cause.kind == "nested":
        made = next((seen for seen in record.seen(RootMade) if seen.event.root == first.root), None)
        return made
    elif cause.kind == "foreign":
        site = common_site(requests)
    elif cause.kind == "absent":
        site = common_site(requests) or first
    return site


def _spot(record: Record, site: Site, requests: list[Request]) -> Spot:
    """In a call that takes several lines, the line of the builder."""
    site = Placer(record, [site, *requests]).site(site)
    if type(call := site.node) is ir.Call and site.spot.end < call.end:
        slots = {seen.event.slot for seen in record.seen(Prefix) if seen.code is site.code}
        for slot, start, end in site.code.body.mentions:
            if slot in slots and any(start == span[0] for span in call.arg_spans):
                return Spot(site.code, start, end)
    return site.spot


def _message(ledger: Ledger, causes: Causes, cause: Cause, keys: list[Named], first: Request) -> str:
    name, (key, meant) = ledger.checkpoint.name, keys[0]
    others = f" and {len(keys) - 1:,} more" if len(keys) > 1 else ""
    lacks = f"{name} lacks `{key}`{others}"
    match cause:
        case Cause("changed", Change() as change):
            return f"{lacks}: {_change_text(change, keys)}"
        case Cause("nested", state):
            return (
                f"{lacks}: its tensors are in the inner dictionary `{state}`, which only `from_pth_with_state` enters"
            )
        case Cause("skipped", reason):
            return f"candle does not see `{key}`{others} in {name}: {reason}"
        case Cause("tied"):
            return f"{lacks}: the head is probably tied, so build it from `{meant}`"
        case Cause("foreign"):
            example = meant or next(iter(ledger.tensors), None)
            return f"{lacks}, and has none of this model's keys" + f": it has names such as `{example}`" * bool(example)
    if cause.kind == NORM_NAMES:
        return f"{lacks}: it has `{meant}`, and candle does not take `gamma` and `beta` for `weight` and `bias`"
    if cause.kind == WEIGHT_NORM:
        return f"{lacks}: it has `{meant}`, another form of a weight-normalised layer"
    modules = {causes.absent_module(named.key) for named in keys}
    if modules <= {named.key for named in keys}:
        text = f"{name} lacks {listed(modules)}"
    else:
        text = f"{lacks}: it has nothing under {listed(sorted(modules))}"
    is_hinted = first.read.via.startswith("get_with_hints") and first.root.backing == "file"
    return text + "; a builder that reads a file creates nothing, whatever its init hint" * is_hinted


def _change_text(change: Change, keys: list[Named]) -> str:
    span, count = change.span, f"{counted(len(keys), 'key')} {'match' if len(keys) > 1 else 'matches'}"
    ours, theirs = segments_of(keys[0].key), segments_of(keys[0].suggest or "")
    old, new = ".".join(ours[span.start : span.stop]), ".".join(theirs[span.start : span.start + len(change.new)])
    if not change.old:
        return f"{count} under `{'.'.join(theirs[: span.start + len(change.new)])}.`"
    return (
        f"{count} with `{new}` in place of `{old}`"
        if change.new
        else f"{count} without {f'`{old}`' if old else 'the empty segment'}"
    )


def _also_tried(record: Record, request: Request) -> str:
    """The other arms of a fallback, and the probes that sent the code this way."""
    tests = [atom for site in request.chain() for literal in site.visit.own_guard for atom in atoms(literal)]
    tests += [atom for literal in request.own_guard for atom in atoms(literal)]
    probed = (s.event.answer for s in record.seen(Probe) if s.position == request.position and s.is_reached)
    failed = [atom for atom in (*request.alternatives, *tests, *probed) if type(atom) is Sym and atom.known is False]
    names = [show_key(atom.args[0]) for atom in failed if atom.op in ("loads", "has") and atom.args[0] != request.key]
    names = [name for name in names if not name.startswith("`")]
    return f" (the code also tries {listed(names)})" if names else ""

"""`missing-tensor`: the load would fail for want of a key."""

from collections.abc import Iterable, Iterator

from ..analysis.ledger import Ledger
from ..analysis.recording.record import Record, Request, Site, Spot, name_spot
from ..analysis.views.sites import Placer, common_site
from ..analysis.views.trail import pushes_of
from ..infer import Prefix, RootMade, show_key
from ..syntax import ir
from .causes import Cause, Causes, Group
from .finding import Finding, Named
from .missing_messages import missing_message
from .renaming import Change, Unread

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
        message = missing_message(ledger, causes, group.cause, keys, requests[0])
        is_certain = any(absent.is_certain for absent in group.members)
        spot = _spot(ledger.record, site, requests) if site else name_spot(ledger.record.entry)
        yield Finding(CODE, "error" if is_certain else "warning", message, spot, keys, requests, group.cause)


def failed_probes(record: Record) -> Iterator[Finding]:
    """The code tests for a key itself, and gives up without it."""
    for seen in record.failed_probes:
        probe = seen.event
        key, name = show_key(probe.key), record.world.checkpoints[probe.root].name
        kind = "metadata entry" if probe.is_metadata else "tensor"
        message = f"the load stops here, because {name} has no {kind} `{key}`"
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
        site = _site(ledger, group.cause, group.requests)
        _, first = merged.setdefault((site and site.node, group.cause.kind, _wrong_name(group.cause)), (site, group))
        first.members.update(group.members)
    return merged.values()


def _wrong_name(cause: Cause) -> object:
    """Without the modules above it."""
    if isinstance(cause.detail, Change):
        return cause.detail.old, cause.detail.new
    return cause.detail.rpartition(".")[2] if cause.kind == "absent" else cause.detail


def _site(ledger: Ledger, cause: Cause, requests: list[Request]) -> Site | None:
    """The line to change. None is the entry itself."""
    record, first = ledger.record, requests[0]
    if isinstance(change := cause.detail, Change):
        for push in pushes_of(record, first):
            if change.old and change.span.start in push.segments:
                return push.site
        return common_site(requests) or (first if change.old or change.context else None)
    if cause.kind == "nested":
        return next((seen for seen in record.seen(RootMade) if seen.event.root == first.root), None)
    if cause.kind == "foreign":
        return common_site(requests)
    if cause.kind == "absent":
        return common_site(requests) or first
    return first


def _spot(record: Record, site: Site, requests: list[Request]) -> Spot:
    """In a call that takes several lines, the line of the builder."""
    site = Placer(record, [site, *requests]).site(site)
    if type(call := site.node) is ir.Call and site.spot.end < call.end:
        slots = {seen.event.slot for seen in record.seen(Prefix) if seen.code is site.code}
        for slot, start, end in site.code.body.mentions:
            if slot in slots and any(start == span[0] for span in call.arg_spans):
                return Spot(site.code, start, end)
    return site.spot

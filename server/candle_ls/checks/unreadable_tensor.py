"""`missing-tensor` and `shape-mismatch` for a tensor that is stored, and that candle still refuses."""

from collections.abc import Iterator

from ..analysis.ledger import Ledger
from ..analysis.readability import whole_file_obstacle
from ..analysis.recording.record import Request, name_spot
from ..analysis.views.families import shape_text
from ..analysis.views.sites import Placer, own_site
from ..infer import RootMade, catalog, show
from .finding import Finding, Named, listed

CODE = "missing-tensor"


def unreadable_tensors(ledger: Ledger) -> Iterator[Finding]:
    record, name = ledger.record, ledger.checkpoint.name
    made = next((seen for seen in record.seen(RootMade) if seen.event.root in ledger.roots), None)
    opening = own_site(made).spot if made else name_spot(record.entry)
    obstacle = whole_file_obstacle(ledger.checkpoint, record.entry.module.crate.package)
    if obstacle and obstacle.is_certain:
        yield Finding(CODE, "error", f"candle cannot open {name}: {obstacle.reason}", opening)
        return
    obstacles = record.world.obstacles[ledger.checkpoint]
    maker = catalog.ROOTS.get(made.event.root.maker) if made else None
    reads_every_tensor = maker is not None and maker.api == "map"
    failures = [request for request in ledger.failures if request.read.status == "unreadable"]
    asked = {key: request for request in failures for key in request.read.members or ()}
    by_reason: dict[str, list[str]] = {}
    for key in obstacles if reads_every_tensor else asked:
        if obstacles[key].is_certain:
            by_reason.setdefault(obstacles[key].reason, []).append(key)
    for reason, keys in by_reason.items():
        requests = [] if reads_every_tensor else [asked[key] for key in keys]
        spot = Placer(record, failures).site(requests[0]).spot if requests else opening
        others = f" ({len(keys) - 1:,} more like it)" if len(keys) > 1 else ""
        message = f"candle cannot read `{keys[0]}` from {name}: {reason}{others}"
        yield Finding(CODE, "error", message, spot, list(map(Named, keys)), requests)


def uneven_shards(ledger: Ledger) -> Iterator[Finding]:
    failures = [request for request in ledger.failures if request.read.status == "mismatch" and request.read.shard]
    placer, groups = Placer(ledger.record, failures), dict[object, list[Request]]()
    for request in failures:
        groups.setdefault(placer.site(request).spot, []).append(request)
    for requests in groups.values():
        first, keys = requests[0], [key for request in requests for key in request.read.members or ()]
        assert first.read.shard
        (axis, parts), stored = first.read.shard, ledger.tensors[keys[0]].shape
        reason = f"its dimension {show(axis)} cannot be split into {show(parts)} equal shards"
        if isinstance(axis, int) and axis > 1:
            reason = f"candle splits only dimension 0 or 1 into shards, and the code asks for dimension {show(axis)}"
        others = f" (also {listed(keys[1:])})" if keys[1:] else ""
        message = f"`{keys[0]}` is {shape_text(stored)} in {ledger.checkpoint.name}, and {reason}{others}"
        yield Finding("shape-mismatch", "error", message, placer.site(first).spot, list(map(Named, keys)), requests)

"""What happens inside one function, gathered from the records that reach it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from ..analysis.recording.record import LIVE, CallPath, Record, Request, Seen, Site, Visit, per_record
from ..infer import Loops, Prefix, Training
from ..project.definitions import Code
from ..syntax import ir


@dataclass(eq=False)
class Load:
    """The requests that one call makes, for one of its function's callers. A loop's passes are together."""

    record: Record
    site: Site
    passes: dict[Loops, list[Request]] = field(default_factory=dict)

    @cached_property
    def live_passes(self) -> dict[Loops, list[Request]]:
        live = {loops: [r for r in requests if r.fate in LIVE] for loops, requests in self.passes.items()}
        return {loops: requests for loops, requests in live.items() if requests}

    @property
    def shown(self) -> list[Request]:
        """Reads that the code recovers from, or does not get to, only where there is nothing else."""
        return [request for requests in (self.live_passes or self.passes).values() for request in requests]


@dataclass(slots=True)
class Usage:
    loads: dict[ir.Located, list[Load]] = field(default_factory=dict)
    # By the `pp` call, or by the slot of a variable. Each caller has a list, with an item for each pass.
    builders: dict[ir.Located | int, list[tuple[Record, list[Seen[Prefix]]]]] = field(default_factory=dict)
    variables: dict[ir.Located, Seen[Training]] = field(default_factory=dict)


def usage_of(function: Code, records: Iterable[Record]) -> Usage:
    """The bound model's callers come first, then those of the same file."""
    usage = Usage()
    for record in records:
        loads: dict[tuple[CallPath, ir.Located], Load] = {}
        builders: dict[tuple[CallPath, ir.Located | int], list[Seen[Prefix]]] = {}
        inside = _sites_by_visit(record)
        for visit in sorted(record.visited.get(function, ()), key=lambda visit: not _is_called_nearby(visit)):
            chain = visit.caller.call_path if visit.caller else ()
            for one in inside.get(visit, ()):
                if type(one) is Visit and one.caller and one.last > one.first:
                    load = loads.setdefault((chain, one.caller.node), Load(record, one.caller))
                    load.passes.setdefault(one.loops, []).extend(record.requests[one.first : one.last])
                elif type(one) is Request:
                    loads.setdefault((chain, one.node), Load(record, one)).passes.setdefault(one.loops, []).append(one)
                elif type(one) is Seen and type(event := one.event) is Prefix:
                    builders.setdefault((chain, one.node if event.slot is None else event.slot), []).append(
                        cast(Seen[Prefix], one)
                    )
                elif type(one) is Seen and type(event := one.event) is Training and event.action == "var":
                    usage.variables.setdefault(one.node, cast(Seen[Training], one))
        for (_, node), load in loads.items():
            usage.loads.setdefault(node, []).append(load)
        for (_, holder), passes in builders.items():
            usage.builders.setdefault(holder, []).append(
                (record, [seen for seen in passes if seen.is_reached] or passes)
            )
    for loads_here in usage.loads.values():
        loads_here.sort(key=lambda load: not load.live_passes)
    for callers in usage.builders.values():
        callers.sort(key=lambda caller: _is_abandoned(caller[0], caller[1][0].visit))
    return usage


def _is_abandoned(record: Record, visit: Visit) -> bool:
    """With this checkpoint, the code recovers from all that the call reads, or does not get to it."""
    requests = record.requests[visit.first : visit.last]
    return bool(requests) and not any(request.fate in LIVE for request in requests)


def _is_called_nearby(visit: Visit) -> bool:
    return visit.caller is None or visit.caller.code.module.file is visit.invocation.code.module.file


@per_record
def _sites_by_visit(record: Record) -> dict[Visit | None, list[object]]:
    found: dict[Visit | None, list[object]] = {}
    for visit in record.visits:
        found.setdefault(visit.parent, []).append(visit)
    for site in (*record.requests, *record.seen(Prefix), *record.seen(Training)):
        found.setdefault(site.visit, []).append(site)
    return found

"""`config-named`: a name is built from a config value that is not known."""

from collections.abc import Iterator

from ..analysis.operands import operands_of
from ..analysis.recording.record import Record, Request, Site
from ..analysis.views.rows import key_text
from ..analysis.views.sites import holes_in, origin_of, own_site
from ..infer import (
    CONFIG,
    COUNTER,
    INDEX,
    OPAQUE,
    Input,
    LoopIndex,
    Member,
    Symbol,
    catalog,
    is_numeric,
    leaves_of,
    show,
)
from .finding import Finding, Named, listed


def config_named(record: Record) -> Iterator[Finding]:
    found: list[tuple[Site, Symbol, list[Request]]] = [
        (r, r.read.chosen_by, [r]) for r in record.live if r.read.chosen_by
    ]
    for symbol, site, requests in holes_in(record):
        is_in_leaf = isinstance(site, Request) and site.read.via in catalog.LAYERS
        is_index = symbol.flags & (INDEX | COUNTER) and is_numeric(symbol)
        # A plain parameter of an entry is for its caller to choose, and is no config.
        if not symbol.flags & OPAQUE and not is_index and (is_in_leaf or _has_field(symbol)):
            found.append((origin_of(site, symbol), symbol, requests))
    groups: dict[object, tuple[Site, dict[str, None], list[Request]]] = {}
    for site, symbol, requests in found:
        if symbol.flags & CONFIG:
            _, values, all_requests = groups.setdefault(own_site(site).spot, (own_site(site), {}, []))
            values[show(symbol)] = None
            all_requests += requests
    for site, values, requests in groups.values():
        keys = list(dict.fromkeys(key_text(request.key) for request in requests))
        subject = f"the name `{keys[0]}` depends"
        if len(keys) > 1:
            subject = f"`{keys[0]}` and {len(keys) - 1:,} more names depend"
        advice = "bind a config to get the whole name"
        if record.world.configs:
            advice = f"{record.world.config_name} does not supply that, so give it with `set`"
        message = f"{subject} on {listed(values)}; {advice}"
        yield Finding("config-named", "warning", message, site.spot, list(map(Named, keys)), requests)


def _has_field(symbol: Symbol) -> bool:
    if isinstance(symbol, Member) and not symbol.name.isdecimal():
        return any(isinstance(leaf, Input) and leaf.name != "self" for leaf in leaves_of(symbol))
    return not isinstance(symbol, LoopIndex) and any(map(_has_field, operands_of(symbol)))

"""`load-fails`: a bound model fails on known values, for another reason than a tensor or a field."""

from collections.abc import Iterator

from ..analysis.recording.record import Record, Site, Visit, name_spot
from ..analysis.views.sites import own_site
from .finding import Finding

CODE = "load-fails"


def load_failures(record: Record) -> Iterator[Finding]:
    is_meant = record.binding is None or record.binding.is_certain
    if not (record.always_fails and record.is_bound and is_meant) or record.failed_parses:
        return
    given = f" with {record.world.config_name}" if record.world.config_name else ""
    message = f"`{record.entry.short_name}` always fails{given}"
    site = _innermost_failure(record)
    if site is None or site.visit.invocation.failure is None:
        yield Finding(CODE, "error", message, name_spot(record.entry))
        return
    shown, reason = own_site(site), site.visit.invocation.failure.reason
    where = "here" if shown is site else f"in `{site.code.short_name}`, where"
    yield Finding(CODE, "error", f"{message}: {where} {reason}", shown.spot, (), [site])


def _innermost_failure(record: Record) -> Site | None:
    """A call that reads nothing is no visit of the record, so the chain is made here."""
    site: Site | None = None
    failure = record.failure
    while failure and failure.callee:
        invocation = failure.callee
        failure = invocation.failure
        if failure:
            site = Site(Visit(invocation, site, site.visit if site else None, (), (), ()), failure.node)
    return site

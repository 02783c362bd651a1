"""`unresolved-key`: the analysis lost a builder or a name, or could not get to the end."""

from collections.abc import Iterator

from ..analysis.record import Record, name_spot
from ..analysis.sites import own_site, unresolved_in
from .finding import Finding, Named, Severity

CODE = "unresolved-key"


def unresolved_keys(record: Record) -> Iterator[Finding]:
    """A check that was asked for and could not be made must not look like a pass, so that is a warning."""
    for spot, site, reason, keys in unresolved_in(record):
        severity: Severity = "warning" if record.checkpoints and record.was_given_up else "hint"
        yield Finding(CODE, severity, reason, spot, list(map(Named, keys)), [site])
    failing = [visit for visit in record.visits if visit.invocation.outcome.succeeds is False]
    # A `todo!()` is no news to whoever wrote it.
    if record.always_fails and record.is_bound and failing and failing[-1].invocation.outcome.is_fallible:
        invocation, caller = failing[-1].invocation, failing[-1].caller
        message = f"with this binding, `{invocation.code.short_name}` always fails, so what follows is not checked"
        yield Finding(CODE, "warning", message, own_site(caller).spot if caller else name_spot(record.entry))

"""`unresolved-key`: the analysis lost a builder or a name."""

from collections.abc import Iterator

from ..analysis.record import Record
from ..analysis.sites import unresolved_in
from .finding import Finding, Named, Severity


def unresolved_keys(record: Record) -> Iterator[Finding]:
    for spot, site, reason, keys in unresolved_in(record):
        # A check that was asked for and could not be made at all must not look like a pass.
        severity: Severity = "warning" if record.checkpoints and not record.visits else "hint"
        yield Finding("unresolved-key", severity, reason, spot, list(map(Named, keys)), [site])

"""`unresolved-key`: the analysis lost a builder or a name."""

from collections.abc import Iterator

from ..analysis.recording.record import Record
from ..analysis.views.sites import unresolved_in
from .finding import Finding, Named

CODE = "unresolved-key"


def unresolved_keys(record: Record) -> Iterator[Finding]:
    for spot, site, reason, keys in unresolved_in(record):
        yield Finding(CODE, "hint", reason, spot, list(map(Named, keys)), [site])

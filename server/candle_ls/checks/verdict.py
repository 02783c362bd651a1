"""Whether a bound model loads. Every place that shows a verdict takes it from here."""

from typing import Literal, NamedTuple

from ..analysis.ledger import ledgers_of
from ..analysis.record import Record
from .rules import findings_of

Kind = Literal["loads", "fails", "unverified"]


class Verdict(NamedTuple):
    kind: Kind
    qualifier: str = ""  # such as the run-time value that a load needs

    @property
    def text(self) -> str:
        return f"{self.kind} {self.qualifier}".strip()


def verdict_of(record: Record) -> Verdict | None:
    """None if the record is compared with no checkpoint."""
    if not ledgers_of(record):
        return None
    return Verdict("fails" if any(finding.severity == "error" for finding in findings_of(record)) else "loads")

"""Whether a bound model loads. Every place that shows a verdict takes it from here."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..analysis.recording.record import Record
from ..analysis.views.size import counted
from ..infer import conj, show
from .finding import IN_FORWARD

Kind = Literal["loads", "fails", "unverified"]


class Verdict(NamedTuple):
    kind: Kind
    qualifier: str = ""  # such as the run-time value that a load needs

    @property
    def text(self) -> str:
        return f"{self.kind} {self.qualifier}".strip()


def verdict_of(record: Record) -> Verdict | None:
    """None if the record is compared with no checkpoint. A setting may accept a gap, but not a failed load."""
    if not record.has_verdict:
        return None
    from .rules import findings_of, level_of
    from .unverified import CODE as UNVERIFIED

    findings = findings_of(record)
    errors = [finding for finding in findings if finding.severity == "error"]
    shown = [error for error in errors if level_of(error, record, record.settings) != "off"]
    if in_loading := [error for error in errors if error.code not in IN_FORWARD]:
        return Verdict("fails", "" if shown else f"by a silenced `{in_loading[0].code}`")
    if shown:
        return Verdict("fails", f"in {counted(len(shown), 'tensor operation')}")
    gaps = [finding for finding in findings if finding.code == UNVERIFIED]
    if any(level_of(gap, record, record.settings) != "off" for gap in gaps):
        return Verdict("unverified")
    return Verdict("loads", " ".join(_qualifiers(record, len(gaps), len(errors))))


def _qualifiers(record: Record, accepted: int, silenced: int) -> Iterator[str]:
    prefixes = dict.fromkeys(origin.prefix for origin in record.world.given.values() if isinstance(origin.prefix, str))
    if prefixes and record.binding and record.binding.prefix is None:
        yield "under " + " and ".join(f"`{prefix}`" for prefix in prefixes)
    if (arm := conj([*record.world.facts, record.success])) not in (True, False):
        yield f"when `{show(arm)}`"
    if accepted:
        yield f"with {counted(accepted, 'accepted gap')}"
    if silenced:
        yield f"but with {counted(silenced, 'silenced error')} in tensor operations"

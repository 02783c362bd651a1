"""Runs every rule on a record, and merges the findings of several records."""

import logging
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Generic, TypeVar

from ..analysis.ledger import ledgers_of
from ..analysis.recording.record import Record, Site, name_spot, per_record
from ..analysis.settings import Level, Settings
from ..analysis.views.sites import is_own
from .allow import is_allowed
from .conditional_tensor import conditional_tensors
from .config_field import config_fields
from .config_named import config_named
from .duplicate_key import duplicates_in_checkpoint, duplicates_on_varmaps
from .empty_varmap import empty_varmaps
from .finding import ABOUT_THE_UNKNOWN, Finding
from .forward import forward_findings
from .load_fails import load_failures
from .missing_tensor import failed_probes, missing_tensors
from .renaming import Unread
from .shape_mismatch import shape_mismatches
from .unreadable_tensor import uneven_shards, unreadable_tensors
from .unresolved_key import unresolved_keys
from .untracked_var import untracked_vars
from .unused_tensor import unused_tensors
from .unverified import CODE as UNVERIFIED
from .unverified import gaps, idle_binding
from .variable_updates import variable_updates

_log = logging.getLogger(__name__)
Kept = TypeVar("Kept")
_FOR_FAULTS = (
    config_fields,
    failed_probes,
    load_failures,
    duplicates_on_varmaps,
    empty_varmaps,
    untracked_vars,
    variable_updates,
)


def findings_of(record: Record) -> list[Finding]:
    """Before settings and `allow` comments."""
    return loading_findings(record) + _run((forward_findings,), record)


@per_record
def loading_findings(record: Record) -> list[Finding]:
    faults = _run((*_FOR_FAULTS, _against_checkpoints), record)
    found = [finding for finding in faults if not any(map(_is_unfinished, finding.sites[:1]))]
    if not any(finding.severity == "error" for finding in found):
        found += _run((gaps if record.has_verdict else idle_binding,), record)
    if not any(finding.code == UNVERIFIED for finding in found):  # a gap says what these would, and more
        found += _run((config_named, unresolved_keys), record)
    return found + _run((conditional_tensors,), record)


def _run(rules: Iterable[Callable[[Record], Iterable[Finding]]], record: Record) -> list[Finding]:
    """A fault in one rule costs only its own findings, and says so."""
    findings: list[Finding] = []
    for rule in rules:
        try:
            findings += rule(record)
        except Exception as fault:
            _log.exception("fault in a check of %s", record.name)
            message = f"candle-ls failed in a check of this function with {type(fault).__name__}; please report it"
            findings.append(Finding(UNVERIFIED, "warning", message, name_spot(record.entry)))
    return findings


def _against_checkpoints(record: Record) -> Iterator[Finding]:
    is_refused = any(finding.severity == "error" for finding in config_fields(record))
    for ledger in ledgers_of(record):
        unread = Unread(ledger.unread)  # in this order: each rule claims the tensors that it suggests
        yield from missing_tensors(ledger, unread)
        yield from shape_mismatches(ledger)
        yield from unreadable_tensors(ledger)
        yield from uneven_shards(ledger)
        yield from duplicates_in_checkpoint(ledger, unread)
        if not is_refused:
            yield from unused_tensors(ledger, unread)


def _is_unfinished(site: Site) -> bool:
    """Whether a half-typed line may change what happens at a site. A `let` cannot: its variable is unknown."""
    for outer in site.chain():
        item = outer.code.item
        if outer.code.body.broken and not (item.gaps and all(item.text.startswith(b"let", gap) for gap in item.gaps)):
            return True
    return False


def level_of(finding: Finding, record: Record, settings: Settings) -> Level:
    """After settings and `allow` comments. In a dependency, the levels are those of the package that binds it."""
    if is_allowed(finding.code, finding.place):
        return "off"
    manifest = finding.spot.declared.module.crate.package.manifest
    package = manifest.folder if manifest else None
    if record.binding and not is_own(finding.spot.declared):
        package = record.binding.folder
    return settings.level(finding.code, package) or finding.severity


class OnePerPlace(Generic[Kept]):
    """Several entries may give one place the same kind of finding, each with its own keys.

    The first source to report a code at a place owns it. Another source adds its findings there only if they are
    decisive, and never one with the same message.
    """

    def __init__(self) -> None:
        self._owners: dict[Hashable, object] = {}
        self._kept: dict[tuple[Hashable, str], Kept] = {}

    def offer(self, finding: Kept, source: object, code_at_place: Hashable, message: str, is_decisive: bool) -> None:
        if self._owners.setdefault(code_at_place, source) == source or is_decisive:
            self._kept.setdefault((code_at_place, message), finding)

    def kept(self) -> list[Kept]:
        return list(self._kept.values())


def reported(records: Iterable[Record], settings: Settings) -> list[tuple[Finding, Record]]:
    """One finding for each place. What a binding has decided is not reported as unknown for another entry."""
    records = sorted(dict.fromkeys(records), key=lambda record: not record.is_bound)
    decided = {code for record in records if record.is_bound for code in record.visited}
    unique = OnePerPlace[tuple[Finding, Record]]()
    for record in records:
        for finding in findings_of(record):
            is_unknown = finding.code in ABOUT_THE_UNKNOWN
            if is_unknown and not record.is_bound and finding.spot.declared in decided:
                continue
            if (level := level_of(finding, record, settings)) != "off":
                shown = replace(finding, severity=level), record
                is_decisive = record.has_verdict or finding.severity == "error"
                unique.offer(shown, record, (finding.code, finding.place), finding.message, is_decisive)
    return unique.kept()

"""Quick fixes. Each candidate is tried on a copy of the text, and offered only if it clears its finding."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..analysis.inputs import InputError
from ..analysis.ledger import ledgers_of
from ..analysis.record import Record, Request
from ..analysis.session import Session
from ..analysis.workspace import Workspace
from ..checks.causes import Cause
from ..checks.finding import Finding
from ..checks.renaming import Change
from ..checks.rules import findings_of
from ..checks.shape_mismatch import TRANSPOSED
from ..infer.events import RootMade
from ..project.definitions import Function
from .call_fixes import bias_fixes, state_fixes, swap_fixes
from .edits import Fix
from .manifest_edits import ignoring
from .name_fixes import name_fixes

_MAX_TRIED = 8


class _Entry(NamedTuple):
    """What finds a function again after an edit has rebuilt the workspace."""

    file: Path
    path: tuple[str, ...]

    def found_in(self, workspace: Workspace) -> list[Function]:
        return [one for one in workspace.entries.named("::".join(self.path)) if one.module.file.path == self.file]


def fixes_for(session: Session, workspace: Workspace, finding: Finding, record: Record) -> list[Fix]:
    """Every candidate is made before any is tried, since a try moves the text under the finding."""
    candidates = [(fix, fix.result) for fix in islice(_candidates(finding, record), _MAX_TRIED)]
    judged = list(dict.fromkeys([record.entry, *workspace.bound]))
    entries, before = [_Entry(entry.module.file.path, entry.path) for entry in judged], _Verdict.of(workspace, judged)
    settings: list[Fix] = []
    if finding.code == "unused-tensor" and isinstance(finding.cause, tuple):
        with suppress(InputError):
            settings.append(ignoring(workspace, record, finding.cause))
    for fix, text in candidates:
        with session.trying(fix.file.path, text):
            fresh = session.workspace_of(fix.file.path)
            functions = [function for entry in entries for function in entry.found_in(fresh)]
            after = _Verdict.of(fresh, functions)
        if len(functions) == len(entries) and _clears(finding, before, after):
            return [fix, *settings]
    return settings


class _Verdict(NamedTuple):
    read: set[tuple[int, str]]  # by the number of the entry
    named: set[tuple[str, str]]  # each key that a finding names, with its code
    faults: int

    @staticmethod
    def of(workspace: Workspace, entries: list[Function]) -> "_Verdict":
        records = [record for entry in entries for record in workspace.records(entry)]
        read = {(n, key) for n, record in enumerate(records) for ledger in ledgers_of(record) for key in ledger.read}
        findings = [finding for record in records for finding in findings_of(record)]
        faults = sum(len(finding.keys) for finding in findings if finding.severity == "error")
        return _Verdict(read, {(finding.code, named.key) for finding in findings for named in finding.keys}, faults)


def _clears(finding: Finding, before: _Verdict, after: _Verdict) -> bool:
    """A wrong prefix may hide another fault. But nothing that was found may be lost, and no fault be added."""
    is_gone = after.named.isdisjoint((finding.code, named.key) for named in finding.keys)
    is_better = after.faults < before.faults or (after.faults == before.faults and len(after.read) > len(before.read))
    return is_gone and is_better and before.read <= after.read


def _candidates(finding: Finding, record: Record) -> Iterator[Fix]:
    requests, cause = [site for site in finding.sites if isinstance(site, Request)], finding.cause
    if not requests or any(site.code.module.invocation or site.code.body.broken for site in requests[0].chain()):
        return
    is_about_bias = all(named.key.rpartition(".")[2] == "bias" for named in finding.keys)
    if isinstance(cause, Cause) and isinstance(cause.detail, Change):
        yield from name_fixes(record, requests, cause.detail)
    elif isinstance(cause, Cause) and cause.kind == "nested":
        made = (seen for seen in record.seen(RootMade) if seen.event.root == requests[0].root)
        yield from (fix for seen in made for fix in state_fixes(seen, str(cause.detail)))
    elif cause == TRANSPOSED:
        yield from swap_fixes(requests[0])
    elif is_about_bias and finding.code in ("missing-tensor", "unused-tensor"):
        yield from bias_fixes(requests[0], finding.code == "unused-tensor")

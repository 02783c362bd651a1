"""Quick fixes. Each candidate is tried on a copy of the text, and offered only if it clears its finding."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..analysis.inputs import InputError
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


def fixes_for(session: Session, workspace: Workspace, finding: Finding, record: Record) -> list[Fix]:
    """Every candidate is made before any is tried, since a try moves the text under the finding."""
    candidates = [(fix, fix.result) for fix in islice(_candidates(finding, record), _MAX_TRIED)]
    entries = [_Entry(entry.module.file.path, entry.path) for entry in dict.fromkeys([record.entry, *workspace.bound])]
    before, own = (
        _faults(workspace, [record.entry, *workspace.bound]),
        {(finding.code, named.key) for named in finding.keys},
    )
    settings: list[Fix] = []
    if finding.code == "unused-tensor" and isinstance(finding.cause, tuple):
        with suppress(InputError):
            settings.append(ignoring(workspace, record.entry, finding.cause))
    for fix, text in candidates:
        with session.trying(fix.file.path, text):
            fresh = session.workspace_of(fix.file.path)
            functions = [
                one
                for entry in entries
                for one in fresh.entries.named("::".join(entry.path))
                if one.module.file.path == entry.file
            ]
            after = _faults(fresh, functions)
        # A wrong prefix may hide another fault, but the fix must leave fewer.
        if len(functions) == len(entries) and _clears(finding, own, before, after):
            return [fix, *settings]
    return settings


def _faults(workspace: Workspace, entries: list[Function]) -> set[tuple[str, str]]:
    findings = (finding for entry in entries for finding in findings_of(workspace.record(entry)))
    return {
        (finding.code, named.key)
        for finding in findings
        if finding.severity in ("error", "warning") or finding.code == "unused-tensor"
        for named in finding.keys
    }


def _clears(
    finding: Finding, own: set[tuple[str, str]], before: set[tuple[str, str]], after: set[tuple[str, str]]
) -> bool:
    def errors(faults: set[tuple[str, str]]) -> int:
        return sum(code != "unused-tensor" for code, _ in faults)

    meant = {named.suggest for named in finding.keys}
    is_meant_read = not any(code == "unused-tensor" and key in meant for code, key in after)
    has_fewer = errors(after) < errors(before) or (finding.code == "unused-tensor" and errors(after) == errors(before))
    return own.isdisjoint(after) and is_meant_read and has_fewer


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

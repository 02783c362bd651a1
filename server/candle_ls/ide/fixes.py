"""Quick fixes. Each candidate is tried on a copy of the text, and offered only if it clears its finding."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..analysis.forward.failures import Failure
from ..analysis.forward.lost_gradients import LostGradient
from ..analysis.inputs import InputError
from ..analysis.ledger import ledgers_of
from ..analysis.recording.record import Record, Request
from ..analysis.session import Session
from ..analysis.settings import Binding
from ..analysis.workspace import Workspace
from ..checks.causes import Cause
from ..checks.finding import IN_FORWARD, Finding
from ..checks.renaming import Change
from ..checks.rules import findings_of, loading_findings
from ..checks.weight_layout import LINEARS, Layout, Layouts, is_transposed_by_hand
from ..infer import RootMade
from ..project.definitions import Function
from .bias_fixes import bias_fixes
from .call_fixes import state_fixes, swap_fixes
from .edits import Fix
from .manifest_edits import ignoring
from .name_fixes import name_fixes
from .op_fixes import operation_remedies
from .transpose_fixes import transpose_fixes

_MAX_TRIED = 8


class _Entry(NamedTuple):
    """What finds a function again after an edit has rebuilt the workspace."""

    file: Path
    path: tuple[str, ...]

    def found_in(self, workspace: Workspace) -> list[Function]:
        return [one for one in workspace.entries.named("::".join(self.path)) if one.module.file.path == self.file]


def fixes_for(session: Session, workspace: Workspace, finding: Finding, record: Record) -> list[Fix]:
    """For each remedy, the first edit that works. All are made before any is tried, since a try moves the text."""
    remedies = [[(fix, fix.result) for fix in islice(remedy, _MAX_TRIED)] for remedy in _remedies(finding, record)]
    judged = list(dict.fromkeys([record.entry, *workspace.bound]))
    entries = [_Entry(entry.module.file.path, entry.path) for entry in judged]
    keys_before, before = _Keys.of(workspace, judged, record.binding), _Outcome.of(workspace, judged)
    settings: list[Fix] = []
    if finding.code == "unused-tensor" and isinstance(finding.cause, tuple):
        with suppress(InputError):
            settings.append(ignoring(workspace, record, finding.cause))

    def works(fix: Fix, text: bytes) -> bool:
        with session.trying(fix.file.path, text):
            fresh = session.workspace_of(fix.file.path)
            functions = [function for entry in entries for function in entry.found_in(fresh)]
            if len(functions) != len(entries):
                return False
            if finding.code in IN_FORWARD:
                return _clears_an_operation(finding, before, _Outcome.of(fresh, functions))
            keys = _Keys.of(fresh, functions, record.binding)
            if not _clears_the_keys(finding, keys_before, keys):
                return False  # most tries end here, before any tensor is followed
            return _is_better(finding, before, _Outcome.of(fresh, functions), keys.read > keys_before.read)

    firsts = (next((fix for fix, text in candidates if works(fix, text)), None) for candidates in remedies)
    return [*filter(None, firsts), *settings]


class _Keys(NamedTuple):
    read: set[tuple[int, str]]  # by the number of the record
    named: set[tuple[str, str]]  # each key that a finding of the fix's own record names, with its code

    @staticmethod
    def of(workspace: Workspace, entries: list[Function], binding: Binding | None) -> "_Keys":
        """The fix is for the first entry, with this binding. Another model may have the same mistake."""
        records = [record for entry in entries for record in workspace.records(entry)]
        read = {(n, key) for n, record in enumerate(records) for ledger in ledgers_of(record) for key in ledger.read}
        own = (record for record in workspace.records(entries[0]) if record.binding == binding)
        findings = (finding for record in own for finding in loading_findings(record))
        return _Keys(read, {(finding.code, named.key) for finding in findings for named in finding.keys})


class _Outcome(NamedTuple):
    faults: int
    broken: int  # functions with a syntax error
    in_forward: Counter[object]  # the findings about tensor operations, by what is wrong

    @staticmethod
    def of(workspace: Workspace, entries: list[Function]) -> "_Outcome":
        records = [record for entry in entries for record in workspace.records(entry)]
        findings = [finding for record in records for finding in findings_of(record)]
        faults = sum(len(finding.keys) or 1 for finding in findings if finding.severity == "error")
        reached = (code for record in records for code in (*record.visited, *record.traced().trace.reached))
        broken = {code for code in reached if code.body.broken}
        in_forward = Counter(_mismatch(finding) for finding in findings if finding.code in IN_FORWARD)
        return _Outcome(faults, len(broken), in_forward)


def _mismatch(finding: Finding) -> object:
    """The same for the operations that one mistake makes fail, and after an edit of their function."""
    return finding.code, finding.severity, finding.spot.declared.name, finding.message.rpartition(": ")[2]


def _adds_no_mistake(before: _Outcome, after: _Outcome) -> bool:
    return after.in_forward.keys() <= before.in_forward.keys() and after.broken <= before.broken


def _clears_an_operation(finding: Finding, before: _Outcome, after: _Outcome) -> bool:
    is_cleared = after.in_forward[_mismatch(finding)] < before.in_forward[_mismatch(finding)]
    return is_cleared and _adds_no_mistake(before, after)


def _clears_the_keys(finding: Finding, before: _Keys, after: _Keys) -> bool:
    """Nothing that was found may be lost."""
    is_gone = after.named.isdisjoint((finding.code, named.key) for named in finding.keys)
    return is_gone and before.read <= after.read


def _is_better(finding: Finding, before: _Outcome, after: _Outcome, reads_more: bool) -> bool:
    """A wrong prefix may hide another fault, but no fault may be added."""
    if after.faults > before.faults or not _adds_no_mistake(before, after):
        return False
    # A square weight is read both before and after it is transposed.
    return after.faults < before.faults or reads_more or finding.cause is Layout.INPUTS_FIRST


def _remedies(finding: Finding, record: Record) -> Iterator[Iterator[Fix]]:
    """There are two only where the checkpoint does not tell which is right."""
    requests, cause = [site for site in finding.sites if isinstance(site, Request)], finding.cause
    if isinstance(cause, (Failure, LostGradient)):
        yield from operation_remedies(finding.code, cause.steps)
    if not requests or any(site.code.module.invocation or site.code.body.broken for site in requests[0].chain()):
        return
    first = requests[0]
    is_about_bias = all(named.key.rpartition(".")[2] == "bias" for named in finding.keys)
    if isinstance(cause, Cause) and isinstance(cause.detail, Change):
        yield name_fixes(record, requests, cause.detail)
    elif isinstance(cause, Cause) and cause.kind == "nested":
        made = (seen for seen in record.seen(RootMade) if seen.event.root == first.root)
        yield (fix for seen in made for fix in state_fixes(seen, str(cause.detail)))
    elif isinstance(cause, Layout):
        is_open = first.read.via not in LINEARS and is_transposed_by_hand(first)
        if cause is not Layout.INPUTS_FIRST or is_open:
            yield (fix for fix in swap_fixes(first) if fix.file is finding.place.file)  # not in a shared wrapper
        if cause is not Layout.OUTPUTS_FIRST:
            misread = [request for ledger in ledgers_of(record) for request in Layouts(ledger).misread_squares()]
            yield transpose_fixes(record, first, finding.spot.declared.module, misread)
    elif is_about_bias and finding.code in ("missing-tensor", "unused-tensor"):
        yield bias_fixes(requests, finding.code == "unused-tensor")

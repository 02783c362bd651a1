"""Quick fixes, as code actions."""

import os
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from typing import cast

from lsprotocol import types

from ..analysis.inputs import InputError
from ..analysis.recording.record import Record
from ..analysis.workspace import Workspace
from ..checks.finding import ABOUT_THE_UNKNOWN, Finding
from ..ide.diagnostics import Problem, findings_in
from ..ide.edits import Fix
from ..ide.escape import printable
from ..ide.models import model_id
from ..project.manifest import MANIFEST
from .state import State

# Commands of the client, if it says that it has them.
PICK_CHECKPOINT = "candle-ls.pickCheckpoint"
PICK_CONFIG = "candle-ls.pickConfig"
SET_VALUE = "candle-ls.setValue"
EDIT_MANIFEST = "candle-ls.editManifest"
_MAX_FINDINGS = 20


def code_actions(state: State, params: types.CodeActionParams) -> list[types.CodeAction]:
    only = params.context.only
    if only and types.CodeActionKind.QuickFix not in only:
        return []
    if params.context.diagnostics:
        state.poll(at_once=True)  # the fix before this one may have saved Cargo.toml a moment ago
    uri, lines = params.text_document.uri, range(params.range.start.line, params.range.end.line + 1)
    if (key := (code_actions, uri, lines)) not in state.answers:
        state.answers[key] = _once_each(_code_actions(state, uri, lines))
    return cast(list[types.CodeAction], state.answers[key])


def _once_each(actions: Iterator[types.CodeAction]) -> list[types.CodeAction]:
    """Two findings on one line may have a fix in common."""
    kept: list[types.CodeAction] = []
    for action in actions:
        if not any((one.title, one.edit, one.command) == (action.title, action.edit, action.command) for one in kept):
            kept.append(action)
    return kept


def _code_actions(state: State, uri: str, lines: range) -> Iterator[types.CodeAction]:
    from ..checks.unverified import CODE as UNVERIFIED
    from ..ide.fixes import fixes_for

    # Trying a fix may rebuild the workspace, so the findings are looked up again for each.
    for number in range(min(len(_findings_on(state, uri, lines)), _MAX_FINDINGS)):
        here = _findings_on(state, uri, lines)
        if number >= len(here):
            return
        workspace, finding, record = here[number]
        diagnostic = state.convert.diagnostic(Problem.of(finding))
        is_unknown = finding.code in (*ABOUT_THE_UNKNOWN, UNVERIFIED)
        choices = list(_for_the_unknown(state, uri, workspace, finding, record)) if is_unknown else []
        fixes = [_action(state, fix) for fix in fixes_for(state.session, workspace, finding, record)]
        if fixes:
            fixes[0].is_preferred = True
        for action in (*fixes, *choices):
            action.diagnostics = [diagnostic]
            yield action


def _findings_on(state: State, uri: str, lines: range) -> list[tuple[Workspace, Finding, Record]]:
    if not (located := state.locate(uri)):
        return []
    workspace, module = located
    return [
        (workspace, finding, record)
        for finding, record in findings_in(workspace, [module])
        if finding.place.file is module.file and finding.place.line - 1 in lines
    ]


def _for_the_unknown(
    state: State, uri: str, workspace: Workspace, finding: Finding, record: Record
) -> Iterator[types.CodeAction]:
    """Supply what is not known, or accept that it is not."""
    from ..ide.allow_fix import allowing

    with suppress(InputError):  # there is no Cargo.toml to write a binding into
        yield from _deciding(state, uri, workspace, finding, record)
    if workspace.project.owns(finding.spot.declared.module) and (fix := allowing(finding)):
        yield _action(state, fix)


def _deciding(
    state: State, uri: str, workspace: Workspace, finding: Finding, record: Record
) -> Iterator[types.CodeAction]:
    from ..ide.manifest_edits import binding_source, setting_symbol
    from ..ide.open_values import awaits_a_checkpoint, configs_with, open_values

    values, can_ask = open_values(finding), state.settings.client_prompts
    model = {"textDocument": {"uri": uri}, "entry": record.name, "id": model_id(workspace, record)}
    fields = [value.field for value in values if value.field]
    if fields and not record.world.configs:
        for path in configs_with(workspace, record, fields):
            fix = binding_source(workspace, record, "config", str(path))
            name = os.path.relpath(path, fix.file.path.parent)
            yield _action(state, fix._replace(title=f"Use {name} as the config of `{record.entry.short_name}`"))
        if can_ask:
            yield _command(f"Choose a config for `{record.entry.short_name}`…", PICK_CONFIG, model)
    if can_ask and not fields and awaits_a_checkpoint(finding, record):
        yield _command(f"Choose a checkpoint for `{record.entry.short_name}`…", PICK_CHECKPOINT, model)
    for value in values:
        if value.is_bool:
            for truth in (True, False):
                fix = setting_symbol(workspace, record, value.name, truth)
                yield _action(state, fix._replace(title=f"Set `{value.name}` to {str(truth).lower()} in Cargo.toml"))
        elif can_ask:
            yield _command(f"Set `{value.name}` in Cargo.toml…", SET_VALUE, model | {"name": value.name})


def _action(state: State, fix: Fix) -> types.CodeAction:
    """The server reads Cargo.toml from disk, so a client that can is left to check, edit and save that file."""
    edit = state.convert.edit(fix)
    if fix.file.path.name == MANIFEST and state.settings.client_prompts:
        return _command(fix.title, EDIT_MANIFEST, edit, sha256(fix.file.text).hexdigest())
    return types.CodeAction(printable(fix.title), types.CodeActionKind.QuickFix, edit=edit)


def _command(title: str, command: str, *arguments: object) -> types.CodeAction:
    title = printable(title)
    return types.CodeAction(
        title, types.CodeActionKind.QuickFix, command=types.Command(title, command, arguments=list(arguments))
    )

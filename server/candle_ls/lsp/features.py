"""The requests. Each runs on the worker's thread."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from ..analysis.inputs import InputError
from ..analysis.record import Record, name_spot
from ..analysis.sites import own_site
from ..analysis.workspace import Workspace
from ..ide.diagnostics import Problem, findings_in
from ..ide.escape import printable
from ..ide.hints import hints_in
from ..ide.models import entries_in, models_of
from ..ide.summary import fit_of, size_summary
from ..project.definitions import Place
from ..project.manifest import ProjectError
from ..project.modules import Module
from .documents import path_of
from .state import State

SHOW_TENSORS = "candle-ls.showTensors"
_MAX_SYMBOLS = 100


def _locate(state: State, uri: str) -> tuple[Workspace, Module] | None:
    path = path_of(uri)
    with suppress(ProjectError):  # it is reported with the diagnostics
        return state.session.locate(path) if path and path.suffix == ".rs" else None
    return None


def inlay_hints(state: State, params: types.InlayHintParams) -> list[types.InlayHint]:
    if not (located := _locate(state, params.text_document.uri)):
        return []
    file, convert = located[1].file, state.convert
    span = range(convert.offset(file, params.range.start), convert.offset(file, params.range.end))
    return [
        types.InlayHint(convert.position(file, offset), label, tooltip=tooltip, padding_left=True, padding_right=False)
        for offset, label, tooltip in hints_in(*located, span, state.settings.hints)
    ]


def hover(state: State, params: types.HoverParams) -> types.Hover | None:
    from ..ide.hover import hover_at

    located = _locate(state, params.text_document.uri)
    found = located and hover_at(*located, state.convert.offset(located[1].file, params.position))
    return (
        types.Hover(types.MarkupContent(types.MarkupKind.Markdown, found.markdown), state.convert.range(found.place))
        if found
        else None
    )


def completion(state: State, params: types.CompletionParams) -> list[types.CompletionItem]:
    from ..ide.completion import completions_at

    if not (located := _locate(state, params.text_document.uri)):
        return []
    file = located[1].file
    return [
        types.CompletionItem(
            one.label,
            kind=types.CompletionItemKind.Module if one.is_module else types.CompletionItemKind.Value,
            detail=one.detail,
            documentation=one.documentation,
            sort_text=f"{number:04}",
            text_edit=types.TextEdit(state.convert.range(Place(file, one.span.start, one.span.stop)), one.text),
        )
        for number, one in enumerate(
            completions_at(state.session, file.path, state.convert.offset(file, params.position))
        )
    ]


def code_actions(state: State, params: types.CodeActionParams) -> list[types.CodeAction]:
    only = params.context.only
    if only and types.CodeActionKind.QuickFix not in only:
        return []
    uri, lines = params.text_document.uri, range(params.range.start.line, params.range.end.line + 1)
    if (key := (code_actions, uri, lines)) not in state.answers:
        state.answers[key] = list(_code_actions(state, uri, lines))
    return cast(list[types.CodeAction], state.answers[key])


def _code_actions(state: State, uri: str, lines: range) -> Iterator[types.CodeAction]:
    from ..ide.fixes import fixes_for

    # Trying a fix may rebuild the workspace, so the findings are looked up again for each.
    for number in range(20):
        if not (located := _locate(state, uri)):
            return
        workspace, module = located
        here = [
            pair
            for pair in findings_in(workspace, [module])
            if pair[0].place.file is module.file and pair[0].place.line - 1 in lines
        ]
        if number >= len(here):
            return
        finding, record = here[number]
        diagnostic = state.convert.diagnostic(Problem.of(finding))
        for at, fix in enumerate(fixes_for(state.session, workspace, finding, record)):
            yield types.CodeAction(
                printable(fix.title),
                types.CodeActionKind.QuickFix,
                [diagnostic],
                is_preferred=at == 0,
                edit=state.convert.edit(fix),
            )


def code_lenses(state: State, params: types.CodeLensParams) -> list[types.CodeLens]:
    uri = params.text_document.uri
    located = _locate(state, uri) if state.settings.code_lens else None
    records = sorted(entries_in(*located), key=lambda record: record.entry.item.start) if located else []
    return [
        types.CodeLens(
            state.convert.range(name_spot(r.entry).place), types.Command(_headline(r), SHOW_TENSORS, arguments=[uri])
        )
        for r in records
    ]


def _headline(record: Record) -> str:
    fit = fit_of(record)
    return size_summary(record) + (f" · {printable(fit.name).replace('$(', '$ (')}: {fit.summary}" if fit else "")


def show_tensors(state: State, uri: str) -> None:
    """For a client without the tree view."""
    located = _locate(state, uri)
    for record in entries_in(*located) if located else ():
        state.client.say(f"{record.name}: {_headline(record)}; `candle-ls keys` lists them", types.MessageType.Info)


def workspace_symbols(
    state: State, params: types.WorkspaceSymbolParams, folders: list[Path]
) -> list[types.SymbolInformation]:
    """Only for what looks like a key: a plain name is rust-analyzer's to find."""
    from ..ide.navigation import find_key, key_in

    key, session = key_in(params.query), state.session
    if "." not in key and key == params.query.strip():
        return []
    workspaces: dict[Workspace, None] = {}
    for path in (*(path for path in state.documents if path.suffix == ".rs"), *folders):
        with suppress(ProjectError):
            workspaces[session.workspace_of(path, path in folders)] = None
    entries = ((w, entry) for w in workspaces for entry in dict.fromkeys([*w.bound, *w.all_entries()]))
    return [
        types.SymbolInformation(
            location=state.convert.location(own_site(request).place),
            name=printable(_symbol_name(key if key.endswith(name) else name, params.query)),
            kind=types.SymbolKind.Key,
            container_name=record.name,
        )
        for record, request, name in find_key((workspace.record(entry) for workspace, entry in entries), key)[
            :_MAX_SYMBOLS
        ]
    ]


def _symbol_name(key: str, query: str) -> str:
    """Clients filter by the query again, and would drop a name that does not hold it."""
    return key if query.strip() in key else f"{key} ({query})"


def models(state: State, params: Any) -> list[dict[str, object]]:
    located = _locate(state, params.textDocument.uri)
    return list(map(state.convert.model, models_of(*located))) if located else []


def bind_checkpoint(state: State, params: Any) -> types.WorkspaceEdit:
    from ..ide.manifest_edits import binding_source

    located = _locate(state, params.textDocument.uri)
    try:
        for record in models_of(*located) if located else ():
            if located and record.name == params.entry:
                return state.convert.edit(binding_source(located[0], record, "checkpoint", params.checkpoint))
        raise InputError(f"`{params.entry}` is not a model of this file")
    except InputError as error:
        raise JsonRpcException(printable(str(error)), types.LSPErrorCodes.RequestFailed) from None

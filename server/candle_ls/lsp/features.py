"""The requests that show something. Like all requests, each runs on the worker's thread."""

from lsprotocol import types

from ..analysis.recording.record import Record, name_spot
from ..ide.escape import printable, without_markdown
from ..ide.hints import hints_in
from ..ide.models import entries_in, models_of
from ..ide.summary import fit_of, size_summary
from ..project.definitions import Place
from .protocol import ModelsParams
from .state import State

SHOW_TENSORS = "candle-ls.showTensors"


def inlay_hints(state: State, params: types.InlayHintParams) -> list[types.InlayHint]:
    if not (located := state.locate(params.text_document.uri)):
        return []
    file, convert = located[1].file, state.convert
    span = range(convert.offset(file, params.range.start), convert.offset(file, params.range.end))
    return [
        types.InlayHint(convert.position(file, offset), label, tooltip=tooltip, padding_left=True, padding_right=False)
        for offset, label, tooltip in hints_in(*located, span, state.settings.hints)
    ]


def hover(state: State, params: types.HoverParams) -> types.Hover | None:
    from ..ide.hover import hover_at

    located = state.locate(params.text_document.uri)
    found = located and hover_at(*located, state.convert.offset(located[1].file, params.position))
    if not found:
        return None
    if state.client.shows_markdown:
        content = types.MarkupContent(types.MarkupKind.Markdown, found.markdown)
    else:
        content = types.MarkupContent(types.MarkupKind.PlainText, without_markdown(found.markdown))
    return types.Hover(content, state.convert.range(found.place))


def completion(state: State, params: types.CompletionParams) -> list[types.CompletionItem]:
    from ..ide.completion import completions_at

    if not (located := state.locate(params.text_document.uri)):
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


def code_lenses(state: State, params: types.CodeLensParams) -> list[types.CodeLens]:
    uri = params.text_document.uri
    located = state.locate(uri) if state.settings.code_lens else None
    records = sorted(entries_in(*located), key=lambda record: record.entry.item.start) if located else []
    return [
        types.CodeLens(
            state.convert.range(name_spot(r.entry).place), types.Command(_headline(r), SHOW_TENSORS, arguments=[uri])
        )
        for r in records
    ]


def _headline(record: Record) -> str:
    fit = fit_of(record)
    if fit is None:
        return size_summary(record)
    # VS Code draws `$(name)` as an icon.
    return printable(f"{size_summary(record)} · {fit.name}: {fit.summary}").replace("$(", "$ (")


def show_tensors(state: State, uri: str) -> None:
    """For a client without the tree view."""
    located = state.locate(uri)
    for record in entries_in(*located) if located else ():
        state.client.say(f"{record.name}: {_headline(record)}; `candle-ls keys` lists them", types.MessageType.Info)


def models(state: State, params: ModelsParams) -> list[dict[str, object]]:
    located = state.locate(params.text_document.uri)
    return [state.convert.model(located[0], record) for record in models_of(*located)] if located else []

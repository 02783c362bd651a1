"""The requests that find the line of a key, or of an error from `forward`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lsprotocol import types

from ..analysis.naming import LAYER_LEAVES
from ..analysis.recording.record import Record
from ..analysis.workspace import Workspace
from ..ide.error_lines import find_error
from ..ide.escape import printable
from ..ide.navigation import Match, find_key, forward_error_in, key_in, one_for_each_line
from ..project.manifest import ProjectError
from .documents import path_of
from .protocol import FindKeyParams
from .state import State

_MAX_RESULTS = 200


def find_key_lines(state: State, params: FindKeyParams, folders: list[Path]) -> list[dict[str, object]]:
    active = path_of(params.text_document.uri) if params.text_document else None
    records, open_files = _all_records(state, folders), [active] if active else []
    if error := forward_error_in(params.query):
        return [
            {
                "key": printable(line.description),
                "entry": line.record.name,
                "location": state.convert.location(line.spot.place),
            }
            for line in find_error(records, error, open_files)[:_MAX_RESULTS]
        ]
    matches = find_key(records, key_in(params.query), open_files)
    return [
        {"key": printable(match.key), "entry": match.record.name, "location": state.convert.location(match.site.place)}
        for match in one_for_each_line(matches)[:_MAX_RESULTS]
    ]


def workspace_symbols(
    state: State, params: types.WorkspaceSymbolParams, folders: list[Path]
) -> list[types.SymbolInformation]:
    key, open_files = key_in(params.query), list(state.documents)
    if "." in key or key != params.query.strip():
        matches = find_key(_all_records(state, folders), key, open_files)
    else:
        matches = _tensors_named(state, key, folders)
    return [
        types.SymbolInformation(
            location=state.convert.location(match.site.place),
            name=printable(_symbol_name(key if key.endswith(match.key) else match.key, params.query)),
            kind=types.SymbolKind.Key,
            container_name=match.record.name,
        )
        for match in one_for_each_line(matches)[:_MAX_RESULTS]
    ]


def _tensors_named(state: State, word: str, folders: list[Path]) -> list[Match]:
    """Most plain words are for rust-analyzer, whose results wait for ours. So only files that quote it are analysed."""
    if not word or word in LAYER_LEAVES:
        return []
    literal, records = f'"{word}"'.encode(errors="replace"), list[Record]()
    for workspace in _workspaces(state, folders):
        project = workspace.project
        modules = [module for module in project.modules_under(project.folder) if literal in module.file.text]
        quoting = (
            one for module in modules for one in workspace.entries.loaders_in(module) if literal in one.item.text
        )
        records += (record for reaching in workspace.records_for(quoting).values() for record in reaching)
    matches = find_key(dict.fromkeys(records), word, list(state.documents))
    return [match for match in matches if match.key.rpartition(".")[2] == word]


def _all_records(state: State, folders: list[Path]) -> Iterator[Record]:
    for workspace in _workspaces(state, folders):
        for entry in dict.fromkeys([*workspace.bound, *workspace.all_entries()]):
            yield from workspace.records(entry)


def _workspaces(state: State, folders: list[Path]) -> list[Workspace]:
    found: dict[Workspace, None] = {}
    for path in (*(path for path in state.documents if path.suffix == ".rs"), *folders):
        with suppress(ProjectError):
            found[state.session.workspace_of(path, path in folders)] = None
    return list(found)


def _symbol_name(key: str, query: str) -> str:
    """Clients filter by the query again, and would drop a name that does not hold it."""
    return key if query.strip() in key else f"{key} ({query})"

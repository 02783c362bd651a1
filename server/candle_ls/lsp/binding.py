"""The requests that change a model's binding. Each returns an edit of Cargo.toml, for the client to apply and save."""

from collections.abc import Iterator
from contextlib import contextmanager

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from ..analysis.inputs import InputError
from ..analysis.recording.record import Record
from ..analysis.workspace import Workspace
from ..ide.diagnostics import records_of
from ..ide.escape import printable
from ..ide.models import model_id, models_of
from .protocol import BindCheckpointParams, BindConfigParams, ModelParams, SetValueParams
from .state import State


def bind_checkpoint(state: State, params: BindCheckpointParams) -> types.WorkspaceEdit:
    from ..ide.choices import choose_checkpoint

    with _refusing():
        return state.convert.edit(choose_checkpoint(*_model(state, params), params.checkpoint))


def bind_config(state: State, params: BindConfigParams) -> types.WorkspaceEdit:
    from ..ide.choices import choose_config

    with _refusing():
        return state.convert.edit(choose_config(state.session, *_model(state, params), params.config))


def set_value(state: State, params: SetValueParams) -> types.WorkspaceEdit:
    from ..ide.choices import choose_value

    with _refusing():
        return state.convert.edit(choose_value(state.session, *_model(state, params), params.name, params.value))


def _model(state: State, params: ModelParams) -> tuple[Workspace, Record]:
    state.poll(at_once=True)  # the edit's positions must be those of Cargo.toml as it is now
    if located := state.locate(params.text_document.uri):
        workspace, module = located
        for record in (*models_of(workspace, module), *records_of(workspace, [module])):
            if record.name == params.entry and params.id in (None, model_id(workspace, record)):
                return workspace, record
    raise InputError(f"`{params.entry}` is not a model of this file")


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise JsonRpcException(printable(str(error)), types.LSPErrorCodes.RequestFailed) from None

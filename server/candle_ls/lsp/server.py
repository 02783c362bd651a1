"""The language server. This thread reads messages and keeps the texts; the worker does the rest."""

import gc
import logging
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, cast

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.io_ import StdoutWriter, run
from pygls.lsp.server import LanguageServer

from .. import __version__
from . import actions, binding, features, protocol, search
from .client import Client
from .documents import Document, encoded, path_of
from .settings import SECTION, EditorSettings, read_settings
from .state import State

_log = logging.getLogger(__name__)
_REQUESTS: list[tuple[str, Callable[[State, Any], object], object]] = [
    (types.TEXT_DOCUMENT_INLAY_HINT, features.inlay_hints, None),
    (types.TEXT_DOCUMENT_HOVER, features.hover, None),
    (types.TEXT_DOCUMENT_COMPLETION, features.completion, types.CompletionOptions(trigger_characters=['"', "."])),
    (types.TEXT_DOCUMENT_CODE_ACTION, actions.code_actions, types.CodeActionOptions([types.CodeActionKind.QuickFix])),
    (types.TEXT_DOCUMENT_CODE_LENS, features.code_lenses, None),
    (protocol.MODELS, features.models, None),
    (protocol.BIND_CHECKPOINT, binding.bind_checkpoint, None),
    (protocol.BIND_CONFIG, binding.bind_config, None),
    (protocol.SET_VALUE, binding.set_value, None),
]


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("candle-ls", __version__, protocol_cls=protocol.Protocol)
        self.state: State | None = None
        self._documents: dict[str, Document] = {}
        notifications: dict[str, Callable[[Any], None]] = {
            types.INITIALIZE: self._initialize,
            types.TEXT_DOCUMENT_DID_SAVE: self._look_at_disk,
            types.WORKSPACE_DID_CHANGE_WATCHED_FILES: self._look_at_disk,
            types.WORKSPACE_DID_CHANGE_CONFIGURATION: self._configure,
        }
        for method, handler in notifications.items():
            self.feature(method)(_plain(handler))
        self.protocol.fm.builtin_features.update(
            {
                types.TEXT_DOCUMENT_DID_OPEN: self._open,
                types.TEXT_DOCUMENT_DID_CHANGE: self._change,
                types.TEXT_DOCUMENT_DID_CLOSE: self._close,
            }
        )
        for method, answer, options in _REQUESTS:
            self.feature(method, options)(self._on_worker(answer))
        self.feature(types.WORKSPACE_SYMBOL)(self._on_worker(self._symbols))
        self.feature(protocol.FIND_KEY)(self._on_worker(self._find_key))

    @property
    def _state(self) -> State:
        if self.state is None:
            raise JsonRpcException("the server is not initialized", types.ErrorCodes.ServerNotInitialized)
        return self.state

    @property
    def thread_pool(self) -> ThreadPoolExecutor:
        """pygls hands each threaded handler to its `submit`."""
        return cast(ThreadPoolExecutor, self)

    def submit(self, handler: Callable[[Any], object], params: Any) -> "Future[Any]":
        has_positions = hasattr(params, "text_document") and (hasattr(params, "position") or hasattr(params, "range"))
        return self._state.worker.request(partial(handler, params), params.text_document.uri if has_positions else None)

    def _on_worker(self, answer: Callable[[State, Any], object]) -> Callable[[Any], object]:
        def handler(params: Any) -> object:
            self._state.poll()
            return answer(self._state, params)

        return self.thread()(handler)

    def _symbols(self, state: State, params: types.WorkspaceSymbolParams) -> object:
        return search.workspace_symbols(state, params, self._folders())

    def _find_key(self, state: State, params: protocol.FindKeyParams) -> object:
        return search.find_key_lines(state, params, self._folders())

    def _folders(self) -> list[Path]:
        uris = [*self.workspace.folders, self.workspace.root_uri or ""]
        return [path for uri in uris if (path := path_of(uri))]

    def report_server_error(self, error: Exception, source: object) -> None:
        """pygls would show each fault in a pop-up. The log has them."""
        if not isinstance(error, JsonRpcException) or error.code == types.ErrorCodes.InternalError:
            _log.error("%s", error)

    def _initialize(self, params: types.InitializeParams) -> None:
        client = Client(self, params)
        settings = self._settings(client, params.initialization_options)
        if not settings.client_commands:
            self.command(features.SHOW_TENSORS)(self._on_worker(features.show_tensors))
        self.state = State(client, types.PositionEncodingKind(self.workspace.position_encoding).value, settings)
        self.state.worker.start()
        self._look_at_disk(params)  # starts the polling

    def _settings(self, client: Client, written: object) -> EditorSettings:
        try:
            return read_settings(written)
        except ValueError as error:
            client.say_once(f"the editor's settings are ignored: {error}")
            # A mistake elsewhere must not turn the network back on, nor take the client's commands away.
            given = written if isinstance(written, dict) else {}
            return EditorSettings(
                network=given.get("network", True) is True,
                client_commands=given.get("clientCommands") is True,
                client_prompts=given.get("clientPrompts") is True,
            )

    def _configure(self, params: types.DidChangeConfigurationParams) -> None:
        if isinstance(params.settings, dict) and SECTION in params.settings:
            settings = self._settings(self._state.client, params.settings[SECTION])
            self._state.later(partial(self._state.configure, settings))

    def _look_at_disk(self, params: object) -> None:
        self._state.worker.change(partial(self._state.poll, at_once=True), 0)

    def _open(self, params: types.DidOpenTextDocumentParams) -> None:
        opened = params.text_document
        if path := path_of(opened.uri):
            self._set(Document(opened.uri, path, encoded(opened.text), opened.version))

    def _change(self, params: types.DidChangeTextDocumentParams) -> None:
        if document := self._documents.get(params.text_document.uri):
            self._set(document.changed(params, self._state.convert.encoding))

    def _close(self, params: types.DidCloseTextDocumentParams) -> None:
        if document := self._documents.pop(params.text_document.uri, None):
            self._state.later(partial(self._state.set_document, document.path, None))

    def _set(self, document: Document) -> None:
        self._documents[document.uri] = document
        self._state.worker.outdate(
            document.uri, JsonRpcException("the document changed", types.LSPErrorCodes.ContentModified)
        )
        self._state.later(partial(self._state.set_document, document.path, document))


def _plain(method: Callable[[Any], None]) -> Callable[[Any], None]:
    """pygls sets attributes on a handler, which a bound method cannot take."""
    return lambda params: method(params)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """A refusal, such as of an outdated request, is an answer and no fault."""
    return not (record.exc_info and isinstance(record.exc_info[1], JsonRpcException))


def serve() -> int:
    """The exit status."""
    protocol_stream, sys.stdout = sys.stdout.buffer, sys.stderr
    handler = logging.StreamHandler()
    handler.addFilter(_is_worth_logging)
    logging.basicConfig(handlers=[handler], level=logging.ERROR, format="%(levelname)s %(name)s: %(message)s")
    server = Server()
    server.protocol.set_writer(StdoutWriter(protocol_stream))
    gc.freeze()
    gc.set_threshold(100_000, 5, 5)
    gc.enable()
    sys.setswitchinterval(0.0005)  # a message is read at once, though the worker is busy
    try:
        run(threading.Event(), sys.stdin.buffer, server.protocol, _log, server.report_server_error)
    except SystemExit as end:
        return int(end.code or 0)
    return 1

"""What the server tells the editor of its own accord."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ..ide.escape import printable


class Client:
    def __init__(self, server: LanguageServer, params: types.InitializeParams) -> None:
        self._server = server
        workspace, window = params.capabilities.workspace, params.capabilities.window
        self._refreshes_hints = bool(workspace and workspace.inlay_hint and workspace.inlay_hint.refresh_support)
        self._refreshes_lenses = bool(workspace and workspace.code_lens and workspace.code_lens.refresh_support)
        text = params.capabilities.text_document
        formats = text.hover.content_format if text and text.hover else None
        self.shows_markdown = not formats or types.MarkupKind.Markdown in formats
        self._shows_progress = bool(window and window.work_done_progress)
        # In a container, the editor's process may not be visible at all.
        self._process = params.process_id if params.process_id and _is_alive(params.process_id) else None
        self._said: set[str] = set()
        self._tokens = count()
        self._busy = ExitStack()

    def say(self, message: str, kind: types.MessageType = types.MessageType.Warning) -> None:
        # VS Code makes a link of `[text](target)` even here.
        text = printable(message).replace("](", "] (")
        self._server.window_show_message(types.ShowMessageParams(kind, f"candle-ls: {text}"))

    def say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.say(message)

    def publish(self, uri: str, diagnostics: list[types.Diagnostic], version: int | None) -> None:
        self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, version))

    def refresh(self) -> None:
        """Also after the edit of one file: beside another server, Neovim would draw our hints one edit late."""
        if self._refreshes_hints:
            self._server.workspace_inlay_hint_refresh(None)
        if self._refreshes_lenses:
            self._server.workspace_code_lens_refresh(None)

    def refresh_models(self) -> None:
        self._server.protocol.notify("candle-ls/changed", {})

    @contextmanager
    def progress(self, title: str) -> Iterator[Callable[[str], None]]:
        """It shows from the first report."""
        token, has_begun = f"candle-ls/{next(self._tokens)}", False

        def send(value: object) -> None:
            self._server.progress(types.ProgressParams(token, value))

        def report(message: str) -> None:
            nonlocal has_begun
            if has_begun:
                send(types.WorkDoneProgressReport(message=printable(message)))
            elif self._shows_progress:
                has_begun = True
                self._server.window_work_done_progress_create(types.WorkDoneProgressCreateParams(token))
                send(types.WorkDoneProgressBegin(title, message=printable(message) or None))

        try:
            yield report
        finally:
            if has_begun:
                send(types.WorkDoneProgressEnd())

    def show_busy(self, is_busy: bool) -> None:
        if is_busy:
            self._busy.enter_context(self.progress("Working out tensor keys"))("")
        else:
            self._busy.close()

    def exit_if_gone(self) -> None:
        if self._process and not _is_alive(self._process):
            os._exit(1)


def _is_alive(process: int) -> bool:
    """On Windows, where `kill` would end it, only the closing of stdin tells."""
    if os.name == "posix":
        with suppress(OSError, OverflowError):
            os.kill(process, 0)
            return True
    return False

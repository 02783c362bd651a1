"""The server's view of the world, on the worker's thread: texts, the disk, the Hub, and what was published."""

import gc
import logging
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from lsprotocol import types

from ..analysis.inputs import NotYet, read_hub
from ..analysis.session import Session
from ..analysis.workspace import Workspace
from ..checkpoints.model import Checkpoint, CheckpointError
from ..ide.diagnostics import overview
from ..project.manifest import ProjectError
from ..project.modules import Module
from .client import Client
from .convert import Converter
from .documents import Document, path_of
from .settings import EditorSettings
from .worker import Worker

_log = logging.getLogger(__name__)
SETTLE_SECONDS = 0.05  # after an edit, so that the request for hints that follows it goes first
_GROWTH_BEFORE_FULL_COLLECTION = 1.3
_POLL_SECONDS = 1.0
_CHEAP_POLL_SECONDS = 0.0005  # in a project so small, the disk is looked at before every request


class State:
    def __init__(self, client: Client, encoding: str, settings: EditorSettings) -> None:
        self.client = client
        self.settings = settings
        self.worker = Worker(self._idle, client.show_busy)
        self.session = Session(self._fetch, self.worker.pause)
        self.documents: dict[Path, Document] = {}
        self.convert = Converter(encoding, self.documents)
        self.answers: dict[object, object] = {}  # costly ones, until anything changes
        self._published: dict[str, list[types.Diagnostic]] = {}
        self._edited: set[Path] = set()
        self._is_stale = False
        self._live_blocks = sys.getallocatedblocks()
        self._next_poll = 0.0
        self._fetching: set[str] = set()

    def later(self, change: Callable[[], None]) -> None:
        """From any thread."""

        def apply() -> None:
            self._note_change()
            change()

        self.worker.change(apply, SETTLE_SECONDS)

    def _note_change(self) -> None:
        self._is_stale = True
        self.answers.clear()

    def locate(self, uri: str) -> tuple[Workspace, Module] | None:
        path = path_of(uri)
        with suppress(ProjectError):  # it is reported with the diagnostics
            return self.session.locate(path) if path and path.suffix == ".rs" else None
        return None

    def set_document(self, path: Path, document: Document | None) -> None:
        if document:
            self.documents[path] = document
            self._edited.add(path)
        else:
            self.documents.pop(path, None)
        self.session.set_text(path, document.text if document else None)

    def configure(self, settings: EditorSettings) -> None:
        """Which commands the client has is said once, at the start."""
        if settings.network != self.settings.network:
            self.session.inputs.forget_hub()
            self.session.reset()
        old = self.settings
        self.settings = replace(settings, client_commands=old.client_commands, client_prompts=old.client_prompts)

    def poll(self, at_once: bool = False) -> None:
        start = time.monotonic()
        if at_once or start >= self._next_poll:
            if self.session.poll():
                self._note_change()
            self._next_poll = start + _POLL_SECONDS * (time.monotonic() - start > _CHEAP_POLL_SECONDS)

    def _idle(self) -> float:
        self.client.exit_if_gone()
        self.poll(at_once=True)
        if self._is_stale:
            try:
                self._publish()
            except Exception:
                _log.exception("a fault in the diagnostics")
            self._is_stale = False
            self._collect_garbage()
        return _POLL_SECONDS

    def _collect_garbage(self) -> None:
        """Now, so that no keystroke waits for it."""
        gc.collect(1)
        if sys.getallocatedblocks() > self._live_blocks * _GROWTH_BEFORE_FULL_COLLECTION:
            gc.collect()
            self._live_blocks = sys.getallocatedblocks()

    def _publish(self) -> None:
        problems, notices, has_candle = overview(self.session, list(self.documents))
        self.worker.pause()
        fresh: dict[str, list[types.Diagnostic]] = {uri: [] for uri in self._published}
        for problem in problems:
            fresh.setdefault(self.convert.uri(problem.place.file.path), []).append(self.convert.diagnostic(problem))
        versions = {document.uri: document.version for document in self.documents.values()}
        edited = {self.convert.uri(path) for path in self._edited if has_candle and path in self.documents}
        for uri in dict.fromkeys([*fresh, *edited]):
            if uri in edited or fresh[uri] != self._published.get(uri):
                self.client.publish(uri, fresh.get(uri, []), versions.get(uri))
        self._published, self._edited = {uri: found for uri, found in fresh.items() if found}, set()
        for notice in notices:
            self.client.say_once(notice)
        if has_candle:
            self.client.refresh()
        if self.settings.client_commands:  # the tree may show a file that is no longer open
            self.client.refresh_models()

    def _fetch(self, source: str) -> Checkpoint:
        if not self.settings.network:
            return read_hub(source, False)
        if source not in self._fetching:
            self._fetching.add(source)
            threading.Thread(target=self._fetch_in_background, args=(source,), daemon=True).start()
        raise NotYet

    def _fetch_in_background(self, source: str) -> None:
        result: Checkpoint | str
        with self.client.progress("Fetching checkpoint headers") as report:
            try:
                result = read_hub(source, True, report)
            except CheckpointError as error:
                result = str(error)
            except Exception as fault:
                result = f"{source}: candle-ls failed with {type(fault).__name__}"
        self.later(partial(self._deliver, source, result))

    def _deliver(self, source: str, result: Checkpoint | str) -> None:
        self._fetching.discard(source)
        self.session.inputs.deliver(source, result)
        self.session.reset()

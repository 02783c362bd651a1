"""All that one editor or one command has open: files, checkpoints and workspaces."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..checkpoints.model import Checkpoint
from ..project.files import Files
from ..project.manifest import Manifest, find_manifest
from ..project.modules import Module
from .inputs import Inputs
from .workspace import Workspace


class Session:
    """`pause` is called during long work, and may raise to give it up. Nothing half done is kept."""

    def __init__(self, fetch: Callable[[str], Checkpoint], pause: Callable[[], None] = lambda: None) -> None:
        self.files = Files()
        self.inputs = Inputs(self.files, fetch)
        self._pause = pause
        self._workspaces: dict[Path, Workspace] = {}
        self._by_folder: dict[Path, Workspace] = {}

    def workspace_of(self, path: Path, is_folder: bool = False) -> Workspace:
        """A file outside any package is a workspace of its own. Raises ProjectError for a broken manifest."""
        folder = path if is_folder else path.parent
        if folder not in self._by_folder:
            found = find_manifest(self.files, folder)
            manifest = Manifest(self.files, found) if found else None
            if manifest is None or not (manifest.name or is_folder):
                return self._workspace(path, path)
            self._by_folder[folder] = self._workspace(manifest.workspace.path, manifest.workspace)
        return self._by_folder[folder]

    def _workspace(self, key: Path, root: Manifest | Path) -> Workspace:
        if key not in self._workspaces:
            self._workspaces[key] = Workspace(self.files, root, self.inputs, self._pause)
        return self._workspaces[key]

    def locate(self, path: Path) -> tuple[Workspace, Module] | None:
        """None in a project that does not use candle."""
        workspace = self.workspace_of(path)
        module = workspace.project.module_of(path)
        return (workspace, module) if module else None

    def set_text(self, path: Path, text: bytes | None) -> None:
        """None closes the buffer."""
        file, was_there = self.files.get(path), text is not None and self.files.is_file(path)
        changed = self.files.set_buffer(path, text)
        is_known = (
            path.suffix != ".rs" or not was_there or any(file in w.project.opened for w in self._workspaces.values())
        )
        if changed is None and is_known:
            self.reset()
        for workspace in self._workspaces.values() if changed else ():
            workspace.note_edit(file, changed or [])

    @contextmanager
    def trying(self, path: Path, text: bytes) -> Iterator[None]:
        """With another text in one file, for a while."""
        original = self.files.get(path).text if self.files.is_open(path) else None
        self.set_text(path, text)
        try:
            yield
        finally:
            self.set_text(path, original)

    def poll(self) -> bool:
        """Takes in what changed on disk, and says whether anything did."""
        changed = self.files.poll() | self.inputs.poll()
        if changed:
            self.reset()
        return changed

    def reset(self) -> None:
        """Keeps the files, with their lowered bodies, and the checkpoints."""
        self._workspaces, self._by_folder = {}, {}

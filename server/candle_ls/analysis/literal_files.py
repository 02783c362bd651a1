"""The files that a program names itself: on disk, in the Hugging Face cache, or written earlier in the same run."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..checkpoints.model import Checkpoint, Stored
from ..infer import (
    ConfigFile,
    Format,
    Root,
    RootMade,
    Saved,
    Shape,
    SourceFile,
    Symbol,
    Table,
    Tensor,
    Training,
    members_of,
)
from ..project.workspace import Package
from .configs import config_at
from .inputs import HUB, InputError, Inputs
from .operands import is_concrete
from .recording.flatten import is_untouched
from .recording.record import Record, Seen
from .views.size import ASSUMED_DTYPE

Shapes = dict[str, Shape | None]


@dataclass(frozen=True)
class LiteralFiles:
    """It is called for the configs that the code names."""

    inputs: Inputs
    package: Package
    checkpoints: tuple[Checkpoint, ...] = ()  # a config in a Hub repository lies beside one of them
    # One object for the same contents, so that an edit which changes nothing keeps its world.
    _saved: dict[object, Checkpoint] = field(default_factory=dict, compare=False)

    def __call__(self, file: SourceFile, written_in: Format) -> ConfigFile | None:
        if file.repository:
            name = file.repository.removeprefix(HUB).partition("@")[0]
            beside = (c.config for c in self.checkpoints if c.name.startswith(f"{name}/") and c.config)
            path = next((path for path in beside if path.name == file.path), None)
        else:
            path = self._on_disk(file)
        try:
            return config_at(path, self.inputs, self.package.project.files, written_in) if path else None
        except InputError:
            return None

    def by_root(self, scout: Record) -> tuple[dict[Root, Checkpoint], dict[Root, str]]:
        """The checkpoints, and the reason for each file that is there and cannot be read."""
        opened = [(seen.event.root, seen.event.root.files, seen.position) for seen in scout.seen(RootMade)]
        for load in scout.seen(Training):
            if load.event.action == "load" and isinstance(load.event.subject, Root):
                opened.append((load.event.subject, load.event.files, load.position))
        written = _written(scout)
        checkpoints, unreadable = {}, {}
        for root, files, position in opened:
            try:
                checkpoint = self._checkpoint(files, position, written) if files else None
            except InputError as error:
                unreadable[root] = str(error)
                continue
            if checkpoint:
                checkpoints[root] = checkpoint
        return checkpoints, unreadable

    def _checkpoint(
        self,
        files: tuple[SourceFile, ...],
        position: int,
        written: Mapping[SourceFile, list[tuple[int, Shapes | None]]],
    ) -> Checkpoint | None:
        if any(file in written for file in files):  # what is on disk is an old result
            earlier = [shapes for at, shapes in written.get(files[0], ()) if at <= position]
            return self._from_shapes(files[0], earlier[-1]) if earlier and len(files) == 1 else None
        if len(files) == 1 and files[0].repository:
            return self.inputs.cached_on_disk(f"{files[0].repository}/{files[0].path}")
        paths = [None if file.repository else self._on_disk(file) for file in files]
        return None if None in paths else self.inputs.checkpoint(tuple(map(str, paths)), self.package.project.folder)

    def _from_shapes(self, file: SourceFile, shapes: Shapes | None) -> Checkpoint | None:
        if shapes is None:
            return None
        tensors = {key: Stored(shape, ASSUMED_DTYPE) for key, shape in shapes.items() if is_concrete(shape)}
        if len(tensors) < len(shapes):
            return None
        checkpoint = Checkpoint(f"the saved {posixpath.basename(file.path)}", "safetensors", tensors)
        return self._saved.setdefault((file, *tensors.items()), checkpoint)

    def _on_disk(self, file: SourceFile) -> Path | None:
        manifest, project = self.package.manifest, self.package.project
        folders = dict.fromkeys([manifest.folder if manifest else project.folder, project.folder])
        paths = [folder / file.path for folder in folders] if file.is_whole and "\0" not in file.path else []
        return next((path for path in paths if self.inputs.exists(path)), None)


def _written(scout: Record) -> dict[SourceFile, list[tuple[int, Shapes | None]]]:
    """Each time that a file is saved: the number of requests before it, and its tensors if they are known."""
    saves = [
        (seen.position, seen.event.files, _in_varmap(scout, seen))
        for seen in scout.seen(Training)
        if seen.event.action == "save"
    ]
    saves += [(seen.position, seen.event.files, _in_map(seen)) for seen in scout.seen(Saved)]
    found: dict[SourceFile, list[tuple[int, Shapes | None]]] = {}
    for position, files, shapes in sorted(saves, key=lambda save: save[0]):
        for file in files:
            found.setdefault(file, []).append((position, shapes))
    return found


def _in_varmap(scout: Record, save: Seen[Training]) -> Shapes | None:
    varmap, shapes = save.event.subject, Shapes()
    if save.guard or not is_untouched(scout, varmap, save.position):
        return None
    for request in scout.requests[: save.position]:
        if request.root == varmap:
            members = members_of(request.key, only_exact=True)
            if members is None or request.guard:
                return None
            shapes |= dict.fromkeys(members, request.read.shape)
    return shapes


def _in_map(save: Seen[Saved]) -> Shapes | None:
    tensors, shapes = save.event.tensors, Shapes()
    if save.guard or not isinstance(tensors, Table):
        return None
    for key, tensor in zip(tensors.keys, tensors.values, strict=True):
        if not isinstance(key, str) or not isinstance(tensor, Tensor) or isinstance(tensor.shape, Symbol):
            return None
        shapes[key] = tensor.shape
    return shapes

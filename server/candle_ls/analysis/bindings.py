"""Makes the world that an entry is evaluated in, from its binding or from the file names in its code."""

import json
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..checkpoints.model import Checkpoint
from ..infer.candle import catalog
from ..infer.entry_arguments import GIVEN
from ..infer.events import RootMade, Training, World
from ..infer.logic import conj, disj, literals
from ..infer.values import Guard, Json, SourceFile
from .inputs import HUB, InputError, Inputs
from .record import Record, Seen
from .settings import Binding


def world_of(binding: Binding, inputs: Inputs) -> tuple[World, Checkpoint | None]:
    """The checkpoint is not yet bound to a root."""
    checkpoint = inputs.checkpoint(binding.checkpoint, binding.folder) if binding.checkpoint else None
    path = binding.folder / binding.config if binding.config else checkpoint and checkpoint.config
    fixed = {name: Json(_setting(text), name) for name, text in binding.fixed}
    config = inputs.config(path) if path else None
    return World(
        config, path.name if path else "", binding.is_certain, fixed=fixed, prefix=binding.prefix, is_thorough=True
    ), checkpoint


def _setting(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def with_given_root(world: World, checkpoint: Checkpoint) -> World:
    return replace(world, checkpoints={GIVEN: checkpoint})


def with_made_roots(scout: Record, binding: Binding, checkpoint: Checkpoint) -> World:
    """The scout is the record without a checkpoint. Raises InputError if it is not clear which root is meant."""
    used = {request.root for request in scout.requests}
    made = [seen for seen in scout.seen(RootMade) if seen.event.root in used or not used]
    names = {posixpath.basename(source.replace("\\", "/")) for source in binding.checkpoint}
    named = [seen for seen in made if any(posixpath.basename(file.path) in names for file in seen.event.root.files)]
    files = [seen for seen in made if seen.event.root.backing == "file"]
    fitting = [seen for seen in files if catalog.ROOTS[seen.event.root.maker].format == checkpoint.format]
    others = [seen for seen in made if seen.event.root.backing in ("varmap", "custom")]
    if checkpoint.format == "safetensors" and files and not fitting and not others:
        fitting = files  # an export of the same weights
    chosen = named or fitting or others or files
    if len({seen.event.root for seen in chosen}) > 1 and not _are_alternatives(chosen):
        raise InputError(
            f"`{scout.name}` makes several root builders: name one of the loaders that it calls as the entry"
        )
    return replace(scout.world, checkpoints={seen.event.root: checkpoint for seen in chosen}, facts=_facts(chosen))


def _are_alternatives(roots: list[Seen[RootMade]]) -> bool:
    return all(conj(a.guard + b.guard) is False for at, a in enumerate(roots) for b in roots[:at])


def _facts(roots: list[Seen[RootMade]]) -> Guard:
    return literals(disj(conj(seen.guard) for seen in roots))


def with_literal_files(scout: Record, inputs: Inputs) -> World | None:
    """With no settings: each root whose files the code names, if they are on disk."""
    package = scout.entry.module.crate.package
    folders = list(
        dict.fromkeys([package.manifest.folder if package.manifest else package.project.folder, package.project.folder])
    )
    wanted = {seen.event.root: seen.event.root.files for seen in scout.seen(RootMade)}
    wanted |= {seen.event.subject: seen.event.details for seen in scout.seen(Training) if seen.event.action == "load"}
    # What the program writes itself is an old result, not its input.
    written = {file for seen in scout.seen(Training) if seen.event.action == "save" for file in seen.event.details}
    found = {
        root: _literal_checkpoint(files, folders, inputs)
        for root, files in wanted.items()
        if files and not written & {*files}
    }
    checkpoints = {root: checkpoint for root, checkpoint in found.items() if checkpoint}
    if not checkpoints:
        return None
    bound = [seen for seen in scout.seen(RootMade) if seen.event.root in checkpoints]
    return World(
        read_json=_JsonFiles(inputs, tuple(folders), tuple(checkpoints.values())),
        checkpoints=checkpoints,
        facts=_facts(bound),
    )


def _on_disk(file: SourceFile, folders: Sequence[Path], inputs: Inputs) -> Path | None:
    paths = [folder / file.path for folder in folders] if file.is_whole and "\0" not in file.path else []
    return next((path for path in paths if inputs.exists(path)), None)


def _literal_checkpoint(files: tuple[SourceFile, ...], folders: list[Path], inputs: Inputs) -> Checkpoint | None:
    if len(files) == 1 and files[0].repository:
        return inputs.cached_on_disk(f"{files[0].repository}/{files[0].path}")
    paths = [None if file.repository else _on_disk(file, folders, inputs) for file in files]
    return None if None in paths else inputs.checkpoint(tuple(map(str, paths)), folders[0])


@dataclass(frozen=True)
class _JsonFiles:
    """The configs that the code names."""

    inputs: Inputs
    folders: tuple[Path, ...]
    checkpoints: tuple[Checkpoint, ...]

    def __call__(self, file: SourceFile) -> Json | None:
        if file.repository:
            name = file.repository.removeprefix(HUB).partition("@")[0]
            beside = (c.config for c in self.checkpoints if c.name.startswith(f"{name}/") and c.config)
            path = next((path for path in beside if path.name == file.path), None)
        else:
            path = _on_disk(file, self.folders, self.inputs)
        try:
            return self.inputs.config(path) if path else None
        except InputError:
            return None

"""Evaluates an entry with all that its binding, its callers and the file names in its code make known."""

import json
from collections.abc import Callable
from dataclasses import replace

from ..checkpoints.model import Checkpoint
from ..infer import Json, Obstacle, Root, World, conj, implies
from ..project.definitions import Function
from ..project.workspace import Package, Project
from .configs import config_texts, configs_at, refused_parses
from .discovery.entries import Entries
from .given_builders import Origins, called_origins, written_origins
from .inputs import Inputs
from .literal_files import LiteralFiles
from .readability import obstacles_in
from .recording.record import Fate, Record
from .roots import checkpoints_by_root, facts_of
from .settings import Binding

Run = Callable[[World], Record]  # of one entry
_MAX_PARSE_ROUNDS = 4  # a fallback's parse is seen only once the one before it is known to fail


class Binder:
    """Its methods raise InputError for a binding's file that cannot be read, and NotYet for one that is on its way."""

    def __init__(self, project: Project, inputs: Inputs, entries: Entries, unbound: Callable[[Function], Record]):
        self._project = project
        self._inputs = inputs
        self._entries = entries
        self._unbound = unbound
        # Worlds are compared by the identity of these, so each is made once.
        self._checkpoints: dict[object, Checkpoint] = {}
        self._fixed: dict[Binding, dict[str, Json]] = {}
        self._literal_files: dict[Package, LiteralFiles] = {}
        self._obstacles: dict[tuple[Checkpoint, Package], dict[str, Obstacle]] = {}

    def record(self, entry: Function, binding: Binding | None, run: Run) -> Record:
        parameters = self._entries.builder_parameters(entry)
        if binding is None:
            scout = self._unbound(entry)
            world = self._with_files(scout, None)
            return _with_refusals(world, run) if world.checkpoints or world.unreadable else scout
        world = self._world_of(entry, binding)
        if not parameters:
            choices: list[Origins] = [{}]
        elif binding.checkpoint and binding.prefix is None:
            choices = called_origins(entry, self._entries, self._unbound)
        else:
            choices = [written_origins(parameters, binding.prefix)]
        records: list[Record] = []
        for given in choices:
            if any(_rules_out(record, given) for record in records):
                continue
            records.append(self._bound(entry, binding, replace(world, given=given), run))
            if _misfit(records[-1]) == (0, 0):
                break
        return min(records, key=_misfit)

    def _bound(self, entry: Function, binding: Binding, world: World, run: Run) -> Record:
        is_named = bool(binding.config) and binding.is_certain
        if binding.checkpoint and len(world.given) == 1:
            [origin] = world.given.values()
            checkpoint = self._checkpoint(binding, binding.checkpoint)
            world = self._with_checkpoints(entry, world, {origin.root: checkpoint})
            return _with_refusals(_with_config_texts(world, run, is_named).world, run)
        return _with_refusals(self._with_files(_with_config_texts(world, run, is_named), binding), run)

    def _world_of(self, entry: Function, binding: Binding) -> World:
        """With no checkpoint yet."""
        paths = [binding.folder / path for path in binding.config]
        for source in binding.checkpoint:
            beside = self._checkpoint(binding, (source,)).config
            if beside and not paths:
                paths = [beside]
        if binding not in self._fixed:
            self._fixed[binding] = {name: Json(_setting(text), name) for name, text in binding.fixed}
        return World(
            configs_at(paths, self._inputs, self._project.files),
            binding.is_certain,
            read_config=self._files_named_by(entry),
            fixed=self._fixed[binding],
            is_thorough=True,
        )

    def _with_files(self, scout: Record, binding: Binding | None) -> World:
        """The scout's world, with the binding's checkpoints and, for the other roots, those that the code names."""
        files = self._files_named_by(scout.entry)
        checkpoints, unreadable = files.by_root(scout)
        if binding and binding.checkpoint:
            bound = checkpoints_by_root(scout, binding.checkpoint, lambda sources: self._checkpoint(binding, sources))
            # The binding replaces a file that the code opens instead, in another arm.
            is_made = conj(facts_of(scout, bound))
            others = (root for root in checkpoints if implies(conj(facts_of(scout, [root, *bound])), is_made))
            checkpoints = {root: checkpoints[root] for root in others} | bound
        if not checkpoints and not unreadable:
            return scout.world
        world = replace(
            scout.world,
            read_config=replace(files, checkpoints=tuple(checkpoints.values())),
            facts=facts_of(scout, checkpoints),
            unreadable={root: reason for root, reason in unreadable.items() if root not in checkpoints},
        )
        return self._with_checkpoints(scout.entry, world, checkpoints)

    def _with_checkpoints(self, entry: Function, world: World, checkpoints: dict[Root, Checkpoint]) -> World:
        package, obstacles = entry.module.crate.package, {}
        for checkpoint in checkpoints.values():
            if (checkpoint, package) not in self._obstacles:
                self._obstacles[checkpoint, package] = obstacles_in(checkpoint, package)
            obstacles[checkpoint] = self._obstacles[checkpoint, package]
        return replace(world, checkpoints=checkpoints, obstacles=obstacles)

    def _checkpoint(self, binding: Binding, sources: tuple[str, ...]) -> Checkpoint:
        key = sources, binding.folder
        if key not in self._checkpoints:
            self._checkpoints[key] = self._inputs.checkpoint(*key)
        return self._checkpoints[key]

    def _files_named_by(self, entry: Function) -> LiteralFiles:
        package = entry.module.crate.package
        return self._literal_files.setdefault(package, LiteralFiles(self._inputs, package))


def _setting(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _with_config_texts(world: World, run: Run, is_named: bool) -> Record:
    record = run(world)
    texts = config_texts(record, is_named)
    return run(replace(world, config_texts=texts)) if texts else record


def _with_refusals(world: World, run: Run) -> Record:
    record = run(world)
    for _ in range(_MAX_PARSE_ROUNDS):
        if not (refused := refused_parses(record)):
            break
        record = run(replace(record.world, refused_parses=record.world.refused_parses | refused))
    return record


def _rules_out(record: Record, given: Origins) -> bool:
    """Whether the record finds tensors in a checkpoint that has none under the other prefix."""
    prefixes = [origin.prefix for origin in given.values()]
    if len(prefixes) != 1 or not isinstance(prefixes[0], str):
        return False
    if not any(request.read.status == "found" for request in record.live):
        return False
    start = f"{prefixes[0]}."
    return not any(key.startswith(start) for checkpoint in record.checkpoints for key in checkpoint.tensors)


def _misfit(record: Record) -> tuple[int, int]:
    """How many requests fail the load, and how many others find no tensor. Reading nothing is no perfect fit."""
    failing = [request for request in record.requests if request.fate is Fate.FAILS]
    unfound = [request for request in record.live if request.read.status != "found"]
    return len(failing) + len(record.failed_probes), len(unfound) if record.live else 1

"""One Cargo workspace as it is now: its settings, its entries and their records."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from ..infer import LIBRARY, Evaluator, Members, Paths, World, catalog
from ..project.definitions import Function
from ..project.files import File, Files
from ..project.manifest import Manifest
from ..project.names import Builtins
from ..project.workspace import Project
from ..syntax.outline import Item
from .bindings import Binder
from .discovery.entries import Entries
from .inputs import InputError, Inputs, NotYet
from .recording.flatten import flatten
from .recording.record import Record
from .settings import Binding, Settings, read_settings

if TYPE_CHECKING:
    from .forward.tracer import Tracer

# For one function. Each is worked out again after a keystroke.
_ENTRIES_SHOWN = 3
_CALLS_SHOWN = 1000  # in their records, after which no other entry is added
_MAX_REFUSED = 5

_MAX_SPARE = 4  # evaluators of one binding that its last record did not need
_MAX_NAMED = 6  # functions, in one message


class Workspace:
    def __init__(self, files: Files, root: Manifest | Path, inputs: Inputs, pause: Callable[[], None]) -> None:
        self.project = Project(files, root, Builtins(catalog.is_primitive, catalog.is_exported))
        self.inputs = inputs
        self._paths = Paths(Members(self.project.names))
        self._settings: Settings | None = None
        self._bound: dict[Function, list[Binding]] | None = None
        self._pause = pause
        self._tracer: Tracer | None = None
        self._unbound = self._evaluator(World())
        self._evaluators: dict[tuple[Function, Binding | None], list[Evaluator]] = {}
        self._spare: dict[tuple[Function, Binding | None], list[Evaluator]] = {}
        self._records: dict[tuple[Function, Evaluator], tuple[int, Record]] = {}
        self._current: dict[Function, list[Record]] = {}
        self._reaching: dict[Function, list[Record]] = {}
        self.entries = Entries(self.project, self._unbound, self.unbound_record)
        self._binder = Binder(self.project, inputs, self.entries, self.unbound_record)

    def _evaluator(self, world: World, peers: Iterable[Evaluator] = ()) -> Evaluator:
        return Evaluator(self._paths, LIBRARY, world, self._pause, peers)

    @property
    def tracer(self) -> "Tracer":
        if self._tracer is None:
            from .forward.tracer import Tracer  # work on keys alone does not pay for the import

            self._tracer = Tracer(self.project, self._pause)
        return self._tracer

    @property
    def settings(self) -> Settings:
        if self._settings is None:
            manifests = [self.project.manifest, *(package.manifest for package in self.project.members.values())]
            self._settings = read_settings(manifest for manifest in manifests if manifest)
        return self._settings

    @property
    def bound(self) -> dict[Function, list[Binding]]:
        if self._bound is None:
            self._bound = self._find_bound()
        return self._bound

    def _find_bound(self) -> dict[Function, list[Binding]]:
        found: dict[Function, list[Binding]] = {}
        for binding in self.settings.bindings:
            package = self.project.members.get(binding.folder)
            functions = self.entries.named(binding.entry, package.crates if package else ())
            if len(functions) == 1:
                found.setdefault(functions[0], []).append(binding)
            elif binding.manifest:
                self.settings.problems.append((binding.manifest, entry_problem(binding.entry, functions)))
        return found

    def bind(self, entry: Function, bindings: list[Binding]) -> None:
        self.bound[entry] = bindings
        self._current.pop(entry, None)
        self._reaching = {}

    def note_edit(self, file: File, items: list[Item]) -> None:
        """Only the bodies of these functions changed."""
        modules = (inner for module in self.project.opened.get(file, ()) for inner in module.with_inline_modules())
        functions = [function for module in modules for function in module.functions if function.item in items]
        for function in functions:
            function.forget_body()
            self._paths.forget(function)
            if self.entries.callers.note_edit(function):
                # Among functions of one name, a loader is preferred. The settings hold the names that fit none.
                self._bound = self._settings = None
        for evaluator in chain([self._unbound], *self._evaluators.values(), *self._spare.values()):
            evaluator.note_edit(items)
        self.entries.note_edit(functions)
        if self._tracer:
            self._tracer.note_edit(functions)
        self._current, self._reaching = {}, {}

    def records(self, entry: Function) -> list[Record]:
        """One for each of its bindings, and just one if it has none."""
        if entry not in self._current:
            records = [self._record(entry, binding) for binding in self.bound.get(entry, ())]
            self._current[entry] = records or [self._record(entry, None)]
        return self._current[entry]

    def record(self, entry: Function) -> Record:
        """That of its first binding."""
        return self.records(entry)[0]

    def bound_records(self) -> list[Record]:
        return [record for entry in self.bound for record in self.records(entry)]

    def _record(self, entry: Function, binding: Binding | None) -> Record:
        # Each run takes the evaluator that its world had before the edit. A few spare ones are kept, since some worlds
        # are tried only while the model fails, which it does and stops doing as one types.
        key, used = (entry, binding), list[Evaluator]()
        old = [*self._evaluators.get(key, ()), *self._spare.pop(key, ())]
        self._evaluators[key] = old

        def run(world: World) -> Record:
            evaluator = next((one for one in (*used, *old) if one.world.is_same(world)), None)
            used.append(evaluator or self._evaluator(world, (*used, *old)))
            self._evaluators[key] = list(dict.fromkeys([*old, *used]))
            return self._run(entry, used[-1])

        try:
            record = self._binder.record(entry, binding, run)
        except InputError as error:
            record = replace(self.unbound_record(entry), problem=str(error))
        except NotYet:
            record = replace(self.unbound_record(entry), is_fetching=True)
        unused = [evaluator for evaluator in old if evaluator not in used]
        self._evaluators[key], self._spare[key] = list(dict.fromkeys(used)), unused[:_MAX_SPARE]
        for evaluator in unused:
            self._records.pop((entry, evaluator), None)
        record.binding, record.settings = binding, self.settings
        record.trace = lambda own: self.tracer.of_record(own)
        return record

    def unbound_record(self, entry: Function) -> Record:
        return self._run(entry, self._unbound)

    def _run(self, entry: Function, evaluator: Evaluator) -> Record:
        self._pause()
        invocation = evaluator.run(entry)
        kept = self._records.get((entry, evaluator))
        if kept is None or kept[0] != invocation.changed:
            kept = self._records[entry, evaluator] = invocation.changed, flatten(entry, invocation, evaluator.world)
        return kept[1]

    def symbols_set(self, record: Record) -> set[str]:
        evaluators = self._evaluators.get((record.entry, record.binding), ())
        return {name for evaluator in evaluators for name in evaluator.symbols_set}

    def records_reaching(self, function: Function) -> list[Record]:
        """The bound models first. A function that no entry gets to stands on its own."""
        if function not in self._reaching:
            self._reaching[function] = self._find_reaching(function)
        return self._reaching[function]

    def _find_reaching(self, function: Function) -> list[Record]:
        found = [record for record in self.bound_records() if function in record.visited]
        entries = islice(self.entries.above(function, self.bound), 2 * _ENTRIES_SHOWN)
        while len(found) < _ENTRIES_SHOWN and sum(len(record.visits) for record in found) < _CALLS_SHOWN:
            if (entry := next(entries, None)) is None:
                break
            if function in self.record(entry).visited:
                found.append(self.record(entry))
        return found or [self.record(function)]

    def all_entries(self) -> list[Function]:
        return self.entries.declared_in(self.project.modules_under(self.project.folder), self.project.folder)

    def records_for(self, functions: Iterable[Function]) -> dict[Function, list[Record]]:
        """For the loaders of a file. Each that is past a limit costs all that the limit allows, so few may be."""
        found, refused = {}, set[Record]()
        for function in functions:
            self.entries.callers.callees(function)  # so that an edit can tell whether they changed
            found[function] = self.records_reaching(function)
            refused.update(record for record in found[function] if record.was_given_up)
            if len(refused) >= _MAX_REFUSED:
                break
        return found

    def notices(self) -> list[str]:
        """What limits the analysis of the whole workspace."""
        found = sorted(self.project.problems)
        found += [f"{file.path} is not analysed: {file.problem}" for file in self.project.opened if file.problem]
        for file in self.project.opened:
            if b"\n" not in file.text and b"\r" in file.text.partition(b"//")[2]:
                found.append(f"the lines of {file.path} end in CR alone, so its first `//` comment has no end")
        if absent := sorted(name.replace("_", "-") for name in self.project.absent if _is_needed(name)):
            found.append(f"the source of {', '.join(absent)} is not on this machine: `cargo fetch` brings it")
        return found


def entry_problem(name: str, found: Iterable[Function]) -> str:
    paths = ["::".join(function.path) for function in found]
    if not paths:
        return f"no function is named `{name}`"
    return f"`{name}` names {len(paths)} functions: {first_few(paths)}"


def first_few(names: list[str]) -> str:
    return ", ".join(names if len(names) <= _MAX_NAMED else [*names[:_MAX_NAMED], "…"])


def _is_needed(absent: str) -> bool:
    """The kernels of candle-flash-attn are built in."""
    return "candle" in absent and absent != "candle_flash_attn"

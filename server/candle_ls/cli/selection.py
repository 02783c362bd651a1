"""From PATH and the flags to the records that a command is about."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..analysis.inputs import HUB, InputError, read_hub
from ..analysis.ledger import ledgers_of
from ..analysis.record import Record
from ..analysis.session import Session
from ..analysis.settings import Binding
from ..analysis.workspace import entry_problem
from ..checks.config_field import SETTING
from ..infer.events import ConfigRead, Lost
from ..project.definitions import Function
from .arguments import Options
from .terminal import Terminal, shown_path


class Selection:
    """Raises InputError or ProjectError for what cannot be used."""

    def __init__(self, options: Options, terminal: Terminal) -> None:
        self._options = options
        self._terminal = terminal
        self.path = Path(os.path.realpath(options.path))
        if not os.path.exists(self.path):
            raise InputError(f"{options.path}: no such file or folder")
        session = Session(partial(read_hub, network=True, progress=partial(terminal.progress, at_once=True)))
        if self.path.name == "Cargo.toml":
            self.path = self.path.parent
        self.is_file = not self.path.is_dir()
        if self.is_file and (
            problem := session.files.get(self.path).problem or (self.path.suffix != ".rs" and "it is not a Rust file")
        ):
            raise InputError(f"cannot analyse {options.path}: {problem}")
        self.workspace = workspace = session.workspace_of(self.path, not self.is_file)
        if not self.is_file and workspace.project.manifest is None:
            raise InputError(f"there is no Cargo.toml in {self.path} or above it")
        # JSON names files from the crate or workspace, and text from the current folder, as compilers do.
        members = workspace.project.members
        home = next(
            (folder for folder in (self.path, *self.path.parents) if folder in members), workspace.project.folder
        )
        self._base = home if options.format == "json" else Path.cwd()
        self.records = self._records()
        for notice in workspace.notices():
            terminal.note(notice)
        for broken in dict.fromkeys(code for record in self.records for code in record.visited if code.body.broken):
            place = broken.place(next(iter(broken.item.gaps), 0), 0)
            terminal.note(f"{self.shown(place.file.path)}:{place.line}: a syntax error limits the analysis", "warning")
        if not workspace.project.crates:
            terminal.note("this project does not depend on candle")

    def shown(self, path: Path) -> str:
        return shown_path(path, self._base)

    def _records(self) -> list[Record]:
        workspace, options = self.workspace, self._options
        bound = [entry for entry, binding in workspace.bound.items() if self._covers(entry, binding)]
        for path, problem in workspace.settings.problems:
            self._terminal.note(f"{self.shown(path)}: {problem}", "warning")
        entries = [self._named(options.entry)] if options.entry else list(dict.fromkeys([*bound, *self._declared()]))
        if options.entry or options.config or options.checkpoint or options.set or options.prefix is not None:
            entries = self._bind(entries, bound)
        records = []
        for number, entry in enumerate(entries):
            self._terminal.progress(f"{number + 1} of {len(entries)} entries: {entry.short_name}")
            records.append(workspace.record(entry))
            if entry in workspace.input_problems:
                raise InputError(workspace.input_problems[entry])
        self._check_symbols(records)
        return [
            record
            for record in records
            if options.entry or record.requests or record.seen(Lost) or options.command == "check"
        ]

    def _covers(self, entry: Function, binding: Binding) -> bool:
        if entry.module.file.path.is_relative_to(self.path):
            return True
        return not self.workspace.project.owns(entry.module) and binding.folder.is_relative_to(self.path)

    def _named(self, name: str) -> Function:
        project = self.workspace.project
        here = [c for c in project.crates if c.target.root.is_relative_to(self.path) or self.path in c.modules]
        found = self.workspace.entries.named(name, here)
        found = [function for function in found if function.module.file.path.is_relative_to(self.path)] or found
        if len(found) != 1:
            raise InputError("; ".join([entry_problem(name, found), *self.workspace.notices()]))
        return found[0]

    def _declared(self) -> list[Function]:
        workspace = self.workspace
        self._terminal.progress("looking for entries")
        if not self.is_file:
            return workspace.entries.declared_in(workspace.project.modules_under(self.path))
        if (module := workspace.project.module_of(self.path)) is None:
            return []
        own = workspace.entries.declared_in([module], module.in_tests)
        if own and self._options.command != "check":
            return own
        reaching = (
            records
            for function, records in workspace.records_for(module).items()
            if module.in_tests or not function.in_tests
        )
        return own + [record.entry for records in reaching for record in records]

    def _bind(self, entries: list[Function], bound: list[Function]) -> list[Function]:
        """Flags override the manifest. Without `--entry`, they go to the entry that they evidently mean."""
        workspace, options = self.workspace, self._options
        if len(entries) > 1 and len(bound) == 1:
            entries = bound
        elif len(entries) > 1:
            entries = [entry for entry in entries if workspace.unbound_record(entry).requests]
        for entry in entries:
            workspace.bind(entry, self._binding(entry, len(entries) == 1))
        if not options.checkpoint or len(entries) == 1:
            return entries
        if not entries:
            raise InputError("; ".join([f"no function in {options.path} loads tensors", *workspace.notices()]))
        counts = {entry: sum(len(ledger.read) for ledger in ledgers_of(workspace.record(entry))) for entry in entries}
        best = [entry for entry, count in counts.items() if count == max(counts.values())]
        if len(best) > 1:
            names = ", ".join("::".join(entry.path[1:]) for entry in best[:6]) + ", …" * (len(best) > 6)
            raise InputError(
                workspace.input_problems.get(best[0])
                or f"say with --entry which function loads the checkpoint: {names}"
            )
        self._terminal.note(f"the checkpoint fits `{best[0].short_name}` best; --entry names another")
        workspace.bind(best[0], self._binding(best[0], True))
        return best

    def _binding(self, entry: Function, is_certain: bool) -> Binding:
        options, here = self._options, Path.cwd()
        old = self.workspace.bound.get(entry) or Binding(entry.short_name, here)
        sources = tuple(
            source if source.startswith(HUB) else self._from(old.folder, source) for source in options.checkpoint
        )
        return replace(
            old,
            checkpoint=sources or old.checkpoint,
            config=self._from(old.folder, options.config) if options.config else old.config,
            prefix=old.prefix if options.prefix is None else options.prefix,
            fixed=tuple(dict([*old.fixed, *options.set]).items()),
            is_certain=is_certain,
        )

    @staticmethod
    def _from(folder: Path, written: str) -> str:
        return written if folder == Path.cwd() else os.path.abspath(written)

    def _check_symbols(self, records: list[Record]) -> None:
        for seen in (seen for record in records for seen in record.seen(ConfigRead)):
            if seen.event.type_name == SETTING:
                raise InputError(f"--set: {seen.event.problems[0].message}")
        used = {name for record in records for name in self.workspace.symbols_set(record.entry)}
        for name, _ in self._options.set:
            if name not in used:
                self._terminal.note(
                    f"--set: no symbol is named `{name}`; `candle-ls keys` shows their names", "warning"
                )

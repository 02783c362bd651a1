"""From PATH and the flags to the records that a command is about."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TypeVar

from ..analysis.inputs import InputError, read_hub
from ..analysis.recording.record import Record
from ..analysis.session import Session
from ..analysis.settings import Binding
from ..analysis.views.size import counted
from ..analysis.workspace import entry_problem
from ..checks.config_field import config_fields
from ..infer import Lost
from ..project.definitions import Function
from ..project.modules import Module
from .arguments import Options
from .flags import Flags
from .processes import in_processes, process_count
from .terminal import Terminal, shown_path

Summary = TypeVar("Summary")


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
        if not self.is_file and not any(workspace.project.modules_under(self.path)):
            self.path = home  # as cargo does in a folder such as `docs`
        self._bound = [entry for entry, bindings in workspace.bound.items() if self._covers(entry, bindings)]
        problems = workspace.settings.problems
        self.has_bad_settings = bool(problems)
        for path, problem in problems:
            terminal.note(f"{self.shown(path)}: {problem}", "error" if options.command == "check" else "warning")
        left_out = len(workspace.bound) - len(self._bound)
        if left_out and options.command == "check" and not options.entry:
            terminal.note(f"this leaves out {counted(left_out, 'bound model')} elsewhere in the workspace")
        if not workspace.project.crates:
            terminal.note("this project does not depend on candle")

    def shown(self, path: Path) -> str:
        return shown_path(path, self._base)

    def records(self) -> list[Record]:
        options, flags = self._options, Flags(self._options, self.workspace, self._terminal)
        entries = [self._named(options.entry)] if options.entry else list(dict.fromkeys(self._bound + self._declared()))
        records = self._records_of(flags.bind(entries, self._bound) if options.binds else entries)
        flags.check_use(records)
        self._say(self._notes(records))
        return records

    def in_shares(self, summarise: Callable[[list[Record]], Summary]) -> list[Summary]:
        """The summary of all the records, or in a large workspace one from each of several processes.

        A bound model changes what is said of others, and a filter must see every key, so each needs one process.
        """
        options, workspace = self._options, self.workspace
        is_alone = self.is_file or self._bound or options.binds or options.include or options.exclude
        modules = [] if is_alone else list(workspace.project.modules_under(self.path))

        def work(share: list[Module]) -> tuple[Summary, list[tuple[str, str]], bool]:
            records = self._records_of(workspace.entries.declared_in(share, self.path), share[0] is modules[0])
            return summarise(records), self._notes(records), any(record.is_bound for record in records)

        if (count := process_count(len(modules))) > 1:
            self._terminal.progress("looking for entries", at_once=True)
            summaries, notes, are_bound = zip(*in_processes(work, modules, count), strict=True)
            if not any(are_bound):
                self._say(note for own in notes for note in own)
                return list(summaries)
        return [summarise(self.records())]

    def _records_of(self, entries: list[Function], shows_progress: bool = True) -> list[Record]:
        workspace, records = self.workspace, []
        for number, entry in enumerate(entries):
            if shows_progress:
                self._terminal.progress(f"{100 * number // len(entries)}% {entry.short_name}")
            for record in workspace.records(entry):
                if record.problem:
                    raise InputError(record.problem)
                records.append(record)
        keeps_empty = self._options.entry or self._options.command == "check"
        return [record for record in records if keeps_empty or record.requests or record.seen(Lost)]

    def _notes(self, records: list[Record]) -> list[tuple[str, str]]:
        broken = dict.fromkeys(code for record in records for code in record.visited if code.body.broken)
        places = (code.place(next(iter(code.item.gaps), 0), 0) for code in broken)
        notes = [
            (f"{self.shown(at.file.path)}:{at.line}: a syntax error limits the analysis", "warning") for at in places
        ]
        for record in records if self._options.command != "check" else ():
            notes += [(finding.message, "warning") for finding in config_fields(record)]
            notes += [(f"{reason}; it is not bound", "warning") for reason in record.world.unreadable.values()]
        return notes + [(notice, "note") for notice in self.workspace.notices()]

    def _say(self, notes: Iterable[tuple[str, str]]) -> None:
        for message, kind in dict.fromkeys(notes):
            self._terminal.note(message, kind)

    def _covers(self, entry: Function, bindings: list[Binding]) -> bool:
        if entry.module.file.path.is_relative_to(self.path):
            return True
        # A dependency's function has no place of its own here, so it goes with the package that binds it.
        is_in_package = any(one.folder / "src" == self.path for one in bindings)
        is_below = any(one.folder.is_relative_to(self.path) for one in bindings)
        return not self.workspace.project.owns(entry.module) and (is_below or is_in_package)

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
            return workspace.entries.declared_in(workspace.project.modules_under(self.path), self.path)
        if (module := workspace.project.module_of(self.path)) is None:
            return []
        own = workspace.entries.declared_in([module], self.path, module.in_tests)
        if own and self._options.command != "check":
            return own
        reaching = (
            records
            for function, records in workspace.records_for(workspace.entries.loaders_in(module)).items()
            if module.in_tests or not function.in_tests
        )
        return own + [record.entry for records in reaching for record in records]

"""Makes bindings of `--config`, `--checkpoint`, `--prefix` and `--set`."""

import os
from dataclasses import replace
from pathlib import Path

from ..analysis.inputs import HUB, InputError
from ..analysis.ledger import ledgers_of
from ..analysis.recording.record import Record
from ..analysis.settings import Binding
from ..analysis.stated_inputs import parse_input
from ..analysis.workspace import Workspace, first_few
from ..checks.config_field import SETTING
from ..infer import ConfigRead, StatedInput
from ..project.definitions import Function
from .arguments import Options
from .terminal import Terminal


class Flags:
    def __init__(self, options: Options, workspace: Workspace, terminal: Terminal) -> None:
        self._options = options
        self._workspace = workspace
        self._terminal = terminal

    def bind(self, entries: list[Function], bound: list[Function]) -> list[Function]:
        """Flags override the manifest. Without `--entry`, they go to the entry that they evidently mean."""
        workspace, options = self._workspace, self._options
        if len(entries) > 1 and len(bound) == 1:
            entries = bound
        elif len(entries) > 1:
            entries = [entry for entry in entries if workspace.unbound_record(entry).requests]
        for entry in entries:
            workspace.bind(entry, self._bindings(entry, len(entries) == 1))
        if not options.checkpoint or len(entries) == 1:
            return entries
        if not entries:
            raise InputError("; ".join([f"no function in {options.path} loads tensors", *workspace.notices()]))
        counts = {entry: sum(len(ledger.read) for ledger in ledgers_of(workspace.record(entry))) for entry in entries}
        most = max(counts.values())
        best = [entry for entry, count in counts.items() if count == most]
        if len(best) > 1:
            names = first_few(["::".join(entry.path[1:]) for entry in best])
            raise InputError(
                workspace.record(best[0]).problem or f"say with --entry which function loads the checkpoint: {names}"
            )
        self._terminal.note(f"the checkpoint fits `{best[0].short_name}` best; --entry names another")
        workspace.bind(best[0], self._bindings(best[0], True))
        return best

    def _bindings(self, entry: Function, is_certain: bool) -> list[Binding]:
        written = self._workspace.bound.get(entry) or [Binding(entry.short_name, Path.cwd())]
        if self._options.checkpoint:
            written = written[:1]
        return [self._overridden(binding, is_certain) for binding in written]

    def _overridden(self, old: Binding, is_certain: bool) -> Binding:
        options = self._options
        sources = tuple(
            source if source.startswith(HUB) else self._from(old.folder, source) for source in options.checkpoint
        )
        return replace(
            old,
            checkpoint=sources or old.checkpoint,
            config=tuple(self._from(old.folder, path) for path in options.config if path) or old.config,
            prefix=old.prefix if options.prefix is None else options.prefix,
            fixed=tuple(dict([*old.fixed, *options.set]).items()),
            is_certain=is_certain,
            inputs=(*old.inputs, *map(_stated, options.input)),
            dtype=options.builder_dtype or old.dtype,
        )

    @staticmethod
    def _from(folder: Path, written: str) -> str:
        return written if folder == Path.cwd() else os.path.abspath(written)

    def check_use(self, records: list[Record]) -> None:
        """Raises InputError for a flag that did not reach the code."""
        self._check_symbols(records)
        self._check_inputs(records)
        if self._options.config and not any(map(_takes_the_config, records)):
            refusals = (seen.event for record in records for seen in record.seen(ConfigRead) if seen.event.problems)
            closest = min(refusals, key=lambda read: len(read.problems), default=None)
            reason = (
                f"; the closest is `{closest.type_name}`, for which {closest.problems[0].message}" if closest else ""
            )
            raise InputError(f"--config: {' with '.join(self._options.config)} fits no entry{reason}")

    def _check_symbols(self, records: list[Record]) -> None:
        for seen in (seen for record in records for seen in record.seen(ConfigRead)):
            if seen.event.type_name == SETTING:
                raise InputError(f"--set: {seen.event.problems[0].message}")
        used = {name for record in records for name in self._workspace.symbols_set(record)}
        if self._options.follows_tensors and self._options.set:
            used.update(*map(self._workspace.tracer.symbols_set, records))
        for name, _ in self._options.set:
            if name not in used:
                self._terminal.note(
                    f"--set: no symbol is named `{name}`; `candle-ls keys` shows their names", "warning"
                )

    def _check_inputs(self, records: list[Record]) -> None:
        traces = (self._workspace.tracer.of_record(record).trace for record in records if self._options.input)
        scenarios = (scenario for trace in traces for scenario in trace.scenarios)
        known = dict.fromkeys(name for one in scenarios if one.tried for name in one.tried.tensors)
        for stated in map(_stated, self._options.input):
            if stated.parameter not in known:
                others = f"; there are {first_few(list(known))}" if known else ""
                self._terminal.note(f"--input: no open input is named `{stated.parameter}`{others}", "warning")


def _stated(text: str) -> StatedInput:
    try:
        return parse_input(text)
    except ValueError as error:
        raise InputError(f"--input: {error}") from None


def _takes_the_config(record: Record) -> bool:
    """For an entry that was meant, a finding says what is wrong."""
    is_meant = record.binding is not None and record.binding.is_certain
    return is_meant or any(seen.event.site and not seen.event.problems for seen in record.seen(ConfigRead))

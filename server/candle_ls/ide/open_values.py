"""The values that would decide a finding about the unknown, and the configs nearby that may hold them."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..analysis.inputs import InputError
from ..analysis.record import Record, Request
from ..analysis.workspace import Workspace
from ..checks.finding import Finding
from ..infer.keys import holes_of
from ..infer.logic import atoms
from ..infer.show import show
from ..infer.values import CONFIG, Sym

_MAX_VALUES = 3
_MAX_CONFIGS = 3
_CONFIG_NAMES = ("*config*.json", "*/*config*.json")


class OpenValue(NamedTuple):
    name: str  # as `set` takes it: `cfg.num_layers`
    is_bool: bool

    @property
    def field(self) -> str | None:
        """None for a plain parameter, which no config holds."""
        return self.name.rpartition(".")[2] if "." in self.name else None


def open_values(finding: Finding) -> list[OpenValue]:
    """A request may depend on many values. Its finding is about those that the message names."""
    found: dict[OpenValue, None] = {}
    for request in finding.sites:
        for symbol in _unknowns(request) if isinstance(request, Request) else ():
            for setting in _settings_in(symbol, finding.message, is_named=False):
                is_bool = setting.type is not None and setting.type.head == "bool"
                found[OpenValue(show(setting), is_bool)] = None
    return list(found)[:_MAX_VALUES]


def _unknowns(request: Request) -> Iterator[Sym]:
    if type(request.read.chosen_by) is Sym:
        yield request.read.chosen_by
    yield from holes_of(request.key)
    for literal in request.guard:
        yield from atoms(literal)


def _settings_in(symbol: Sym, message: str, is_named: bool) -> Iterator[Sym]:
    """`is_named` says that the message names an expression around the symbol."""
    if not symbol.flags & CONFIG or symbol.op in ("loop", "counter"):
        return
    is_named = is_named or f"`{show(symbol)}`" in message
    if symbol.op != "inner" and _is_settable(symbol):
        if is_named:
            yield symbol
        return
    for part in symbol.args:
        if type(part) is Sym:
            yield from _settings_in(part, message, is_named)


def _is_settable(symbol: Sym) -> bool:
    """A parameter or a parsed config, or a field of one."""
    if symbol.op in ("field", "inner"):
        return type(symbol.args[0]) is Sym and _is_settable(symbol.args[0])
    return symbol.op == "name"


def configs_with(workspace: Workspace, record: Record, fields: list[str]) -> list[Path]:
    """The configs in the entry's package that have one of the fields."""
    manifest = record.entry.module.crate.package.manifest
    if manifest is None or not workspace.project.owns(record.entry.module):
        return []
    found = []
    for path in (path for pattern in _CONFIG_NAMES for path in sorted(manifest.folder.glob(pattern))):
        with suppress(InputError):
            data = workspace.inputs.config(path).data
            if isinstance(data, dict) and not data.keys().isdisjoint(fields):
                found.append(path)
    return found[:_MAX_CONFIGS]

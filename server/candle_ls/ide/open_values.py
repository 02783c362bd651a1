"""The values that would decide a finding about the unknown, and the configs nearby that may hold them."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..analysis.inputs import InputError
from ..analysis.operands import operands_of
from ..analysis.recording.record import Record, Request
from ..analysis.workspace import Workspace
from ..checks.finding import Finding
from ..infer import LOADS, PROBE, Input, LoopIndex, Member, Named, Payload, Symbol, atoms, holes_of, show

_MAX_VALUES = 3
_MAX_CONFIGS = 3
_CONFIG_NAMES = ("*config*.json", "*/*config*.json")


class OpenValue(NamedTuple):
    name: str  # as `set` takes it: `cfg.num_layers`
    is_bool: bool = False
    field: str | None = None  # None for what no config holds: a plain parameter, or GGUF metadata


def open_values(finding: Finding) -> list[OpenValue]:
    """A request may depend on many values. Its finding is about those that the message names."""
    found: dict[OpenValue, None] = {}
    for request in finding.sites:
        for symbol in _unknowns(request) if isinstance(request, Request) else ():
            found |= dict.fromkeys(_values_in(symbol, finding.message, is_named=False))
    return list(found)[:_MAX_VALUES]


def awaits_a_checkpoint(finding: Finding, record: Record) -> bool:
    """Whether it is about a fallback, a `contains_tensor` or GGUF metadata, with no checkpoint to answer those."""
    if record.checkpoints or (record.binding and record.binding.checkpoint):
        return False
    requests = [site for site in finding.sites if isinstance(site, Request)]
    if any(request.read.builder.api == "gguf" for request in requests):
        return True
    return any(literal.flags & (LOADS | PROBE) for request in requests for literal in request.guard)


def _unknowns(request: Request) -> list[Symbol]:
    conditions = (atom for literal in request.guard for atom in atoms(literal))
    read = request.read
    values = [read.chosen_by, *holes_of(read.key), *conditions, *request.loops, *(read.shape or ())]
    return [value for value in values if isinstance(value, Symbol)]


def _values_in(symbol: Symbol, message: str, is_named: bool) -> list[OpenValue]:
    """`is_named` says that the message names an expression around the symbol."""
    name = show(symbol)
    is_in_message = f"`{name}`" in message
    if not isinstance(symbol, Payload) and _is_input(symbol):
        is_bool = symbol.type is not None and symbol.type.head == "bool"
        field = symbol.name if isinstance(symbol, Member) else None
        return [OpenValue(name, is_bool, field)] if is_named or is_in_message else []
    # An index in a name does not make the name depend on the loop's bounds.
    is_named = (is_named or is_in_message) and not isinstance(symbol, LoopIndex)
    inside = [value for part in operands_of(symbol) for value in _values_in(part, message, is_named)]
    if isinstance(symbol, Named) and is_in_message and not inside:
        return [OpenValue(name)]  # a variable that comes from code which is not followed
    return inside


def _is_input(value: object) -> bool:
    """A parameter or a parsed config, or a field of one."""
    return _is_input(value.base) if isinstance(value, Member | Payload) else isinstance(value, Input)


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

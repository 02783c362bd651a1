"""A checkpoint, a config or a value that the user chose. Each is read before it may replace what a binding has.

Every function raises InputError for a choice that cannot be used, and otherwise returns the edit of Cargo.toml.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..analysis.inputs import HUB, InputError
from ..analysis.recording.record import Record
from ..analysis.session import Session
from ..analysis.workspace import Workspace
from ..checkpoints.hub.source import source_of_url
from ..checkpoints.model import CheckpointError
from ..checks.config_field import SETTING
from ..infer import ConfigRead
from .edits import Fix
from .manifest_edits import binding_source, setting_symbol


def choose_checkpoint(workspace: Workspace, record: Record, chosen: str) -> Fix:
    """A path, an `hf://` name or the address of a Hub page. Raises NotYet while the Hub is being asked."""
    try:
        source = source_of_url(chosen) if chosen.startswith(("https://", "http://")) else chosen
    except CheckpointError as error:
        raise InputError(str(error)) from None
    if not source.startswith(HUB):
        source = str(workspace.project.folder / source)
    fix = binding_source(workspace, record, "checkpoint", source)
    try:
        workspace.inputs.checkpoint((source,), workspace.project.folder)
    except InputError:
        workspace.inputs.expire(source)  # a second try, perhaps after a login, asks again
        if _is_config(workspace, Path(source)):
            raise InputError(f"{Path(source).name} is a config, not a checkpoint. Use Pick Config for it.") from None
        raise
    return fix


def _is_config(workspace: Workspace, path: Path) -> bool:
    if path.suffix == ".json":
        with suppress(InputError):
            data = workspace.inputs.config(path).data
            return isinstance(data, dict) and "weight_map" not in data
    return False


def choose_config(session: Session, workspace: Workspace, record: Record, chosen: str) -> Fix:
    """A config that serde would refuse is bound all the same, since its findings say what is wrong with it."""
    path = workspace.project.folder / chosen
    data = workspace.inputs.config(path).data
    if isinstance(data, dict) and "weight_map" in data:
        raise InputError(f"{path.name} is the index of a checkpoint, not a config. Use Pick Checkpoint for it.")
    fix = binding_source(workspace, record, "config", str(path))
    with _applied(session, workspace, record, fix) as (_, after):
        is_read = any(seen.event.type_name != SETTING for seen in after.seen(ConfigRead))
        if not is_read and not after.problem and not after.is_fetching:
            raise InputError(
                f"`{record.entry.short_name}` takes no config that serde reads, so {path.name} would decide nothing. "
                "Set each value instead."
            )
    return fix


def choose_value(session: Session, workspace: Workspace, record: Record, name: str, typed: str) -> Fix:
    fix = setting_symbol(workspace, record, name, _value_of(typed))
    with _applied(session, workspace, record, fix) as (fresh, after):
        for seen in after.seen(ConfigRead):
            if seen.event.type_name == SETTING:
                raise InputError(f"The value does not fit: {seen.event.problems[0].message}")
        if name not in fresh.symbols_set(after) and not after.problem and not after.is_fetching:
            raise InputError(f"`{name}` is not a value that can be set for `{record.entry.short_name}`.")
    return fix


def _value_of(typed: str) -> bool | int | str:
    """Text needs no quotes."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(typed), bool | int | str):
            return value
    return typed


@contextmanager
def _applied(session: Session, workspace: Workspace, record: Record, fix: Fix) -> Iterator[tuple[Workspace, Record]]:
    """The same model, as it is with the edit made."""
    entry, number = record.entry, workspace.records(record.entry).index(record)
    with session.trying(fix.file.path, fix.result):
        fresh = session.workspace_of(fix.file.path.parent, is_folder=True)
        for function in fresh.bound:
            if (function.path, function.module.file.path) == (entry.path, entry.module.file.path):
                yield fresh, fresh.records(function)[number]
                return
        problems = [message for _, message in fresh.settings.problems]
        raise InputError(f"`{entry.short_name}` cannot be bound in {fix.file.path}: {'; '.join(problems)}")

"""Edits of the `candle-ls` settings in a Cargo.toml. Each function raises InputError if it cannot make its edit."""

import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from ..analysis.inputs import HUB, InputError
from ..analysis.recording.record import Record
from ..analysis.settings import TOOL
from ..analysis.workspace import Workspace
from ..project.files import File, Files
from ..project.manifest import table
from .edits import Edit, Fix
from .toml_edits import Value, adding_table, assigning, extending
from .toml_spans import KeyPath

_IGNORED = "ignore-unused"
_MAX_SHOWN = 3  # patterns, in a title
_TOML_INTEGERS = range(-(2**63), 2**63)


def ignoring(workspace: Workspace, record: Record, patterns: Sequence[str]) -> Fix:
    model = _Model(workspace, record)
    written = model.settings.get(_IGNORED, [])
    present = [written] if isinstance(written, str) else written
    new = [pattern for pattern in dict.fromkeys(patterns) if pattern not in present]
    if not new:
        raise InputError(f"{model.file.path} already ignores these tensors")
    shown = ", ".join(f"`{pattern}`" for pattern in new[:_MAX_SHOWN])
    if len(new) > _MAX_SHOWN:
        shown += f" and {len(new) - _MAX_SHOWN} more"
    return model.fix(f"Ignore {shown} in Cargo.toml", model.extending(_IGNORED, new))


def binding_source(workspace: Workspace, record: Record, key: Literal["checkpoint", "config"], source: str) -> Fix:
    """The source is an `hf://` name or an absolute path."""
    model, written, real = _Model(workspace, record), source, Path(os.path.realpath(source))
    if not source.startswith(HUB) and real.is_relative_to(workspace.project.folder):
        written = os.path.relpath(real, model.file.path.parent).replace(os.sep, "/")
    return model.fix(f"Bind the {key}", model.assigning((key,), written))


def setting_symbol(workspace: Workspace, record: Record, name: str, value: bool | int | str) -> Fix:
    if isinstance(value, int) and value not in _TOML_INTEGERS:
        raise InputError(f"{value} is too large for a number in Cargo.toml")
    model = _Model(workspace, record)
    if "set" in model.settings:
        # `cfg.depth` may be there as one quoted key, as a dotted key, or in a nested table.
        same = (path for path in _leaves(table(model.settings, "set")) if ".".join(path) == name)
        edits = model.assigning(("set", *next(same, (name,))), value)
    else:
        edits = model.assigning(("set",), {name: value})
    return model.fix(f"Set `{name}` in Cargo.toml", edits)


def _leaves(written: Mapping[str, object]) -> Iterator[tuple[str, ...]]:
    for key, value in written.items():
        if isinstance(value, dict):
            yield from ((key, *path) for path in _leaves(value))
        else:
            yield (key,)


class _Model:
    """A record's table among the `models` of its manifest, as the text is now. It may be yet to be written."""

    def __init__(self, workspace: Workspace, record: Record) -> None:
        binding = record.binding
        self.file = _current_manifest(workspace, record)
        self._entry = binding.entry if binding else _entry_name(workspace, record)
        scope, number = binding.position if binding and binding.position else ("package", None)
        self._models: KeyPath = (scope, "metadata", TOOL, "models")
        models = table(self._parsed(), scope, "metadata", TOOL).get("models", [])
        if not isinstance(models, list) or not all(isinstance(one, dict) for one in models):
            raise InputError(f"{self.file.path} cannot be edited, because its `models` is not a list of tables")
        own = [at for at, one in enumerate(models) if one.get("entry") == self._entry]
        self._number = number if number in own else next(iter(own), None)
        self.settings: dict[str, Any] = {} if self._number is None else models[self._number]

    def assigning(self, keys: tuple[str, ...], value: Value) -> list[Edit]:
        if self._number is None:
            return adding_table(self.file.text, self._models, {"entry": self._entry, keys[0]: value})
        return assigning(self.file.text, (*self._models, self._number, *keys), value)

    def extending(self, key: str, items: Sequence[Value]) -> list[Edit]:
        if self._number is None:
            return self.assigning((key,), items)
        return extending(self.file.text, (*self._models, self._number, key), items)

    def fix(self, title: str, edits: list[Edit]) -> Fix:
        """Cargo cannot build with a broken manifest, so the result is parsed before it is offered."""
        fix = Fix(title, self.file, edits)
        try:
            tomllib.loads(fix.result.decode("utf-8-sig"))
        except ValueError as error:
            raise InputError(f"{self.file.path} would not be valid TOML with this setting: {error}") from None
        return fix

    def _parsed(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.file.text.decode("utf-8-sig"))
        except ValueError as error:
            raise InputError(f"{self.file.path} cannot be edited, because it is not valid TOML: {error}") from None


def _current_manifest(workspace: Workspace, record: Record) -> File:
    entry, binding, files = record.entry, record.binding, workspace.project.files
    manifest = entry.module.crate.package.manifest
    if binding and binding.manifest:
        path = binding.manifest
    elif manifest and workspace.project.owns(entry.module):
        path = manifest.path
    else:
        raise InputError(f"`{entry.short_name}` is in no package of this workspace, so there is no Cargo.toml to edit")
    # The editor may have saved an earlier edit since the disk was last polled.
    file = files.get(path) if files.is_open(path) else Files().get(path)
    if file.problem:
        raise InputError(f"{path} cannot be edited, because {file.problem}")
    return file


def _entry_name(workspace: Workspace, record: Record) -> str:
    entry = record.entry
    is_unique = workspace.entries.named(entry.short_name, entry.module.crate.package.crates) == [entry]
    return entry.short_name if is_unique else "::".join(entry.path)

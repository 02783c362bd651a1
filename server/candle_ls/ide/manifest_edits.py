"""Edits of the `candle-ls` settings in a Cargo.toml, which keep its comments and its layout."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from ..analysis.inputs import HUB, InputError
from ..analysis.record import Record
from ..analysis.settings import TOOL
from ..analysis.workspace import Workspace
from .edits import Fix, edit_between, line_ending


def ignoring(workspace: Workspace, record: Record, patterns: Sequence[str]) -> Fix:
    def change(model: Any) -> None:
        written = model.get("ignore-unused", [])
        model["ignore-unused"] = [written] if isinstance(written, str) else written
        model["ignore-unused"].extend(patterns)

    return _changed(workspace, record, f"Ignore {', '.join(f'`{one}`' for one in patterns[:3])} in Cargo.toml", change)


def binding_source(workspace: Workspace, record: Record, key: Literal["checkpoint", "config"], source: str) -> Fix:
    """The source is an `hf://` name or an absolute path."""
    written, real = source, Path(os.path.realpath(source))
    if not source.startswith(HUB) and real.is_relative_to(workspace.project.folder):
        written = os.path.relpath(real, _manifest_of(workspace, record).parent).replace(os.sep, "/")
    return _changed(workspace, record, f"Bind the {key}", lambda model: model.update({key: written}))


def setting_symbol(workspace: Workspace, record: Record, name: str, value: bool | int | str) -> Fix:
    def change(model: Any) -> None:
        model.setdefault("set", {})[name] = value

    return _changed(workspace, record, f"Set `{name}` in Cargo.toml", change)


def _manifest_of(workspace: Workspace, record: Record) -> Path:
    """Raises InputError where there is no manifest of the user's."""
    entry, binding = record.entry, record.binding
    manifest = entry.module.crate.package.manifest
    path = binding.manifest if binding else manifest.path if manifest and workspace.project.owns(entry.module) else None
    if path is None:
        raise InputError(f"`{entry.short_name}` is in no package of this workspace, so there is no Cargo.toml to edit")
    return path


def _changed(workspace: Workspace, record: Record, title: str, change: Callable[[Any], None]) -> Fix:
    import tomlkit

    entry, binding, path = record.entry, record.binding, _manifest_of(workspace, record)
    file = workspace.project.files.get(path)
    old = file.text.decode()
    mark, text = old[: old.startswith("\ufeff")], old.removeprefix("\ufeff").replace("\r\n", "\n")
    if binding is None:
        name = (
            entry.short_name
            if workspace.entries.named(entry.short_name, entry.module.crate.package.crates) == [entry]
            else "::".join(entry.path)
        )
        text = f"{text.rstrip()}\n\n[[package.metadata.{TOOL}.models]]\n{tomlkit.dumps({'entry': name})}"
    try:
        document: Any = tomlkit.parse(text)
        scope, number = binding.position if binding and binding.position else ("package", -1)
        change(document[scope]["metadata"][TOOL]["models"][number])
    except ValueError as error:
        raise InputError(f"{path} cannot be edited: {error}") from None
    return Fix(title, file, [edit_between(old, mark + tomlkit.dumps(document).replace("\n", line_ending(file.text)))])

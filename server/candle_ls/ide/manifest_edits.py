"""Edits of the `candle-ls` settings in a Cargo.toml, which keep its comments and its layout."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from ..analysis.inputs import HUB, InputError
from ..analysis.settings import TOOL
from ..analysis.workspace import Workspace
from ..project.definitions import Function
from .edits import Fix, edit_between, line_ending


def ignoring(workspace: Workspace, entry: Function, patterns: Sequence[str]) -> Fix:
    def change(model: Any, folder: str) -> None:
        written = model.get("ignore-unused", [])
        model["ignore-unused"] = [written] if isinstance(written, str) else written
        model["ignore-unused"].extend(patterns)

    return _changed(workspace, entry, f"Ignore {', '.join(f'`{one}`' for one in patterns[:3])} in Cargo.toml", change)


def binding_checkpoint(workspace: Workspace, entry: Function, source: str) -> Fix:
    def change(model: Any, folder: str) -> None:
        is_inside = not source.startswith(HUB) and os.path.realpath(source).startswith(
            str(workspace.project.folder) + os.sep
        )
        model["checkpoint"] = (
            os.path.relpath(os.path.realpath(source), folder).replace(os.sep, "/") if is_inside else source
        )

    return _changed(workspace, entry, "Bind the checkpoint", change)


def _changed(workspace: Workspace, entry: Function, title: str, change: Callable[[Any, str], None]) -> Fix:
    """Raises InputError where there is no manifest of the user's."""
    import tomlkit

    binding, manifest = workspace.bound.get(entry), entry.module.crate.package.manifest
    path = binding.manifest if binding else manifest.path if manifest and workspace.project.owns(entry.module) else None
    if path is None:
        raise InputError(f"`{entry.short_name}` is in no package of this workspace, so there is no Cargo.toml to edit")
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
        scopes = (document.get(scope, {}).get("metadata", {}).get(TOOL, {}) for scope in ("package", "workspace"))
        models = [model for scope in scopes for model in scope.get("models", [])]
        change(
            next(model for model in models if model["entry"] == (binding.entry if binding else name)), str(path.parent)
        )
    except ValueError as error:
        raise InputError(f"{path} cannot be edited: {error}") from None
    return Fix(title, file, [edit_between(old, mark + tomlkit.dumps(document).replace("\n", line_ending(file.text)))])

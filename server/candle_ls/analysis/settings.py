"""The project's settings, from the `candle-ls` tables of its manifests."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from ..project.manifest import Manifest, Table, table

TOOL = "candle-ls"
Level = Literal["off", "hint", "information", "warning", "error"]
CODES = (
    *("config-named", "conditional-tensor", "unresolved-key", "missing-tensor", "shape-mismatch", "unused-tensor"),
    *("config-field", "duplicate-key", "empty-varmap", "untracked-var"),
)


@dataclass(frozen=True)
class Binding:
    """What an entry is checked against. Paths count from the folder."""

    entry: str
    folder: Path
    checkpoint: tuple[str, ...] = ()
    config: str | None = None
    prefix: str | None = None
    ignore_unused: tuple[str, ...] = ()
    fixed: tuple[tuple[str, str], ...] = ()  # symbols, each with its value as JSON
    manifest: Path | None = None  # None for flags
    is_certain: bool = True  # that it is meant for this entry
    position: tuple[str, int] | None = None  # `package` or `workspace`, and its place among the models there

    @property
    def is_empty(self) -> bool:
        return not (self.checkpoint or self.config or self.fixed) and self.prefix is None


@dataclass
class _Model:
    entry: str
    checkpoint: list[str] = field(default_factory=list)
    config: str | None = None
    prefix: str | None = None
    ignore_unused: list[str] = field(default_factory=list)
    set: dict[str, object] = field(default_factory=dict)


@dataclass
class _Section:
    models: list[_Model] = field(default_factory=list)
    lints: dict[str, Level] = field(default_factory=dict)


@dataclass
class Settings:
    bindings: list[Binding] = field(default_factory=list)
    lints: dict[Path | None, dict[str, Level]] = field(default_factory=dict)  # by package; None is the workspace
    problems: list[tuple[Path, str]] = field(default_factory=list)

    def level(self, code: str, package: Path | None) -> Level | None:
        return self.lints.get(package, {}).get(code) or self.lints.get(None, {}).get(code)


def read_settings(manifests: Iterable[Manifest]) -> Settings:
    """A table that is wrong gives one problem, and the defaults."""
    settings = Settings()
    for manifest in {manifest.path: manifest for manifest in manifests}.values():
        for scope in ("package", "workspace"):
            if written := table(manifest.data, scope, "metadata", TOOL):
                try:
                    _add(settings, manifest, scope, _structure(written))
                except ValueError as error:
                    settings.problems.append((manifest.path, f"`{scope}.metadata.{TOOL}` is ignored: {error}"))
    return settings


def _add(settings: Settings, manifest: Manifest, scope: str, section: _Section) -> None:
    if unknown := [code for code in section.lints if code not in CODES]:
        raise ValueError(f"there is no lint `{unknown[0]}`")
    settings.lints[manifest.folder if scope == "package" else None] = section.lints
    for number, model in enumerate(section.models):
        fixed = tuple((name, json.dumps(value, default=str)) for name, value in _dotted(model.set))
        sources, ignored = tuple(model.checkpoint), tuple(model.ignore_unused)
        binding = Binding(model.entry, manifest.folder, sources, model.config, model.prefix, ignored, fixed)
        settings.bindings.append(replace(binding, manifest=manifest.path, position=(scope, number)))


def _dotted(written: dict[str, object], above: str = "") -> list[tuple[str, object]]:
    """TOML reads `cfg.depth = 2` as a nested table."""
    return [
        pair
        for name, value in written.items()
        for pair in (_dotted(value, f"{above}{name}.") if isinstance(value, dict) else [(above + name, value)])
    ]


def _structure(written: Table) -> _Section:
    import cattrs  # slow to import, and most projects have no settings
    from cattrs.gen import make_dict_structure_fn, override

    converter = cattrs.Converter(forbid_extra_keys=True)
    converter.register_structure_hook(str, _string)
    converter.register_structure_hook_func(lambda kind: kind == list[str], _strings)
    converter.register_structure_hook_func(lambda kind: kind == dict[str, object], lambda value, _: dict(value))
    renamed = make_dict_structure_fn(_Model, converter, ignore_unused=override(rename="ignore-unused"))
    converter.register_structure_hook(_Model, renamed)
    try:
        return converter.structure(written, _Section)
    except cattrs.BaseValidationError as error:
        raise ValueError(cattrs.transform_error(error)[0].replace(" @ $.", " at ").removesuffix(" @ $")) from None


def _string(value: object, _: object = None) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _strings(value: object, _: object) -> list[str]:
    return list(map(_string, value)) if isinstance(value, list) else [_string(value)]

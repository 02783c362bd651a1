"""The project's settings, from the `candle-ls` tables of its manifests."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from ..infer import StatedInput
from ..project.manifest import Manifest, Table, table
from .stated_inputs import TENSOR_DTYPES, parse_input

TOOL = "candle-ls"
Level = Literal["off", "hint", "information", "warning", "error"]
CODES = (
    *("config-named", "conditional-tensor", "unresolved-key", "missing-tensor", "shape-mismatch", "unused-tensor"),
    *("config-field", "duplicate-key", "empty-varmap", "untracked-var", "unverified", "load-fails"),
    *("op-shape", "op-dtype", "op-layout", "no-gradient"),
)


@dataclass(frozen=True)
class Binding:
    """What an entry is checked against. Paths count from the folder."""

    entry: str
    folder: Path
    checkpoint: tuple[str, ...] = ()
    config: tuple[str, ...] = ()
    prefix: str | None = None
    ignore_unused: tuple[str, ...] = ()
    fixed: tuple[tuple[str, str], ...] = ()  # symbols, each with its value as JSON
    manifest: Path | None = None  # None for flags
    is_certain: bool = True  # that it is meant for this entry
    position: tuple[str, int] | None = None  # `package` or `workspace`, and its place among the models there
    inputs: tuple[StatedInput, ...] = ()
    dtype: str | None = None  # of the builder that the entry is given

    @property
    def is_empty(self) -> bool:
        return not (self.checkpoint or self.config or self.fixed) and self.prefix is None


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_texts(value: object) -> bool:
    return all(map(_is_text, value)) if isinstance(value, list) else _is_text(value)


_TEXT, _TEXTS = (_is_text, "a string"), (_is_texts, "a string or a list of strings")
_MODEL_KEYS: dict[str, tuple[Callable[[object], bool], str]] = {
    "entry": _TEXT,
    "checkpoint": _TEXTS,
    "config": _TEXTS,
    "prefix": _TEXT,
    "ignore-unused": _TEXTS,
    "inputs": _TEXTS,
    "dtype": (lambda value: value in TENSOR_DTYPES, f"one of {', '.join(TENSOR_DTYPES)}"),
    "set": (lambda value: isinstance(value, dict), "a table"),
}
# Where a table that is meant for candle-ls may end up.
_SCOPES = ("package", "workspace")
_PARENTS = ((), ("metadata",), ("tool",), *((scope,) for scope in _SCOPES), *((scope, "metadata") for scope in _SCOPES))


@dataclass
class Settings:
    bindings: list[Binding] = field(default_factory=list)
    lints: dict[Path | None, dict[str, Level]] = field(default_factory=dict)  # by package; None is the workspace
    problems: list[tuple[Path, str]] = field(default_factory=list)

    def level(self, code: str, package: Path | None) -> Level | None:
        return self.lints.get(package, {}).get(code) or self.lints.get(None, {}).get(code)


def read_settings(manifests: Iterable[Manifest]) -> Settings:
    """Each mistake is one problem, and costs only the key that it is in."""
    settings = Settings()
    for manifest in {manifest.path: manifest for manifest in manifests}.values():
        _Reader(settings, manifest).read()
    return settings


class _Reader:
    def __init__(self, settings: Settings, manifest: Manifest) -> None:
        self._settings = settings
        self._manifest = manifest

    def read(self) -> None:
        for parent in _PARENTS:
            for name, written in table(self._manifest.data, *parent).items():
                if "".join(filter(str.isalpha, name.lower())) != TOOL.replace("-", ""):
                    continue
                scope = "workspace" if "workspace" in parent or not self._manifest.name else "package"
                if (*parent, name) == (scope, "metadata", TOOL) and isinstance(written, dict):
                    self._section(scope, written)
                else:
                    wrong = ".".join((*parent, name))
                    self._problem(f"`{wrong}` is not read; the settings go in the table `{scope}.metadata.{TOOL}`")

    def _problem(self, message: str) -> None:
        self._settings.problems.append((self._manifest.path, message))

    def _known(self, written: Table, names: Collection[str], lacks: str) -> Table:
        for name in sorted(written.keys() - set(names)):
            from difflib import get_close_matches  # only a mistake pays for the import

            meant = get_close_matches(name, names, 1)
            advice = f"did you mean `{meant[0]}`?" if meant else f"there are {', '.join(f'`{one}`' for one in names)}"
            self._problem(f"{lacks} `{name}`; {advice}")
        return {name: value for name, value in written.items() if name in names}

    def _section(self, scope: str, written: Table) -> None:
        title = f"{scope}.metadata.{TOOL}"
        section = self._known(written, ("models", "lints"), f"`{title}` has no setting")
        lints, models = section.get("lints", {}), section.get("models", [])
        if isinstance(lints, dict):
            self._lints(scope, lints)
        else:
            self._problem(f"`{title}.lints` must be a table")
        if isinstance(models, list) and all(isinstance(model, dict) for model in models):
            for number, model in enumerate(models):
                self._model(model, (scope, number))
        else:
            self._problem(f"each model needs a table with two pairs of brackets: `[[{title}.models]]`")

    def _lints(self, scope: str, written: Table) -> None:
        levels = self._settings.lints.setdefault(self._manifest.folder if scope == "package" else None, {})
        for code, level in self._known(written, CODES, "there is no lint").items():
            if level in get_args(Level):
                levels[code] = level
            else:
                self._problem(
                    f"the level of `{code}` must be one of {', '.join(f'`{one}`' for one in get_args(Level))}"
                )

    def _model(self, written: Table, position: tuple[str, int]) -> None:
        model: dict[str, Any] = {}
        for name, value in self._known(written, _MODEL_KEYS, "a model has no setting").items():
            is_valid, wanted = _MODEL_KEYS[name]
            if is_valid(value):
                model[name] = value
            else:
                self._problem(f"a model's `{name}` must be {wanted}")
        if "entry" not in written:
            self._problem("a model needs an `entry`, which names the function that loads it")
        if "entry" in model:
            binding = Binding(
                model["entry"],
                self._manifest.folder,
                _listed(model.get("checkpoint", [])),
                tuple(filter(None, _listed(model.get("config", [])))),
                model.get("prefix"),
                _listed(model.get("ignore-unused", [])),
                tuple((name, json.dumps(value, default=str)) for name, value in _dotted(model.get("set", {}))),
                self._manifest.path,
                position=position,
                inputs=tuple(self._inputs(_listed(model.get("inputs", [])))),
                dtype=model.get("dtype"),
            )
            self._settings.bindings.append(binding)

    def _inputs(self, written: tuple[str, ...]) -> Iterator[StatedInput]:
        for text in written:
            try:
                yield parse_input(text)
            except ValueError as error:
                self._problem(f"in a model's `inputs`, {error}")


def _listed(written: str | list[str]) -> tuple[str, ...]:
    return (written,) if isinstance(written, str) else tuple(written)


def _dotted(written: dict[str, object], above: str = "") -> list[tuple[str, object]]:
    """TOML reads `cfg.depth = 2` as a nested table."""
    return [
        pair
        for name, value in written.items()
        for pair in (_dotted(value, f"{above}{name}.") if isinstance(value, dict) else [(above + name, value)])
    ]

"""What a Cargo.toml says: targets, dependencies and features."""

import os
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from .files import Files
from .semver import Version, parse_version

Table = dict[str, Any]
MANIFEST = "Cargo.toml"
_TARGET_FOLDERS = {"bin": "src/bin", "example": "examples", "test": "tests", "bench": "benches"}


class ProjectError(Exception):
    """A file that cargo would refuse too. The message names it and the cause."""


class Target(NamedTuple):
    kind: str  # lib, bin, example, test or bench
    name: str
    root: Path


class Dependency(NamedTuple):
    package: str
    requirement: str
    path: Path | None
    git: str | None


def table(parent: Table, *keys: str) -> Table:
    for key in keys:
        child = parent.get(key)
        parent = child if isinstance(child, dict) else {}
    return parent


def tables(parent: Table, key: str) -> list[Table]:
    return [item for item in _items(parent, key) if isinstance(item, dict)]


def strings(parent: Table, key: str) -> list[str]:
    return [item for item in _items(parent, key) if isinstance(item, str)]


def _items(parent: Table, key: str) -> list[object]:
    return items if isinstance(items := parent.get(key), list) else []


def string(parent: Table, key: str, default: str = "") -> str:
    return value if isinstance(value := parent.get(key), str) else default


def joined(folder: Path, relative: str) -> Path:
    """Editors name a file by its real path, so paths that may leave a folder are resolved too."""
    return Path(os.path.realpath(folder / relative.replace("\0", "")))


def read_toml(files: Files, path: Path) -> Table:
    file = files.get(path)
    if file.problem:
        raise ProjectError(f"cannot read {path}: {file.problem}")
    try:
        return tomllib.loads(file.text.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise ProjectError(f"{path} is not valid TOML: {error}") from None


def find_manifest(files: Files, folder: Path) -> Path | None:
    return next((at / MANIFEST for at in (folder, *folder.parents) if files.is_file(at / MANIFEST)), None)


class Manifest:
    def __init__(self, files: Files, path: Path) -> None:
        self._files = files
        self.path = path
        self.folder = path.parent
        self.data = read_toml(files, path)
        self.name = string(table(self.data, "package"), "name")

    @cached_property
    def workspace(self) -> "Manifest":
        """The workspace's root manifest, which is this one for a package on its own."""
        if "workspace" in self.data:
            return self
        if named := string(table(self.data, "package"), "workspace"):
            return Manifest(self._files, joined(self.folder, named) / MANIFEST)
        for folder in self.folder.parents:
            if self._files.is_file(folder / MANIFEST):
                above = Manifest(self._files, folder / MANIFEST)
                if "workspace" in above.data:
                    return above if self.folder in above.member_folders else self
        return self

    @cached_property
    def version(self) -> Version | None:
        package = table(self.data, "package")
        if table(package, "version").get("workspace"):
            package = table(self.workspace.data, "workspace", "package")
        return parse_version(string(package, "version"))

    @cached_property
    def member_folders(self) -> list[Path]:
        """The listed members, and the path dependencies that lie under the workspace."""
        section = table(self.data, "workspace")
        listed = [folder for pattern in strings(section, "members") for folder in self._glob(self.folder, pattern)]
        excluded = [joined(self.folder, name) for name in strings(section, "exclude")]
        queue = [self.folder, *listed] if self.name else listed
        members: list[Path] = []
        for folder in queue:
            is_named = folder == self.folder or any(
                joined(self.folder, m) == folder for m in strings(section, "members")
            )
            if folder in members or not self._files.is_file(folder / MANIFEST):
                continue
            if not is_named and any(folder.is_relative_to(left_out) for left_out in excluded):
                continue
            members.append(folder)
            if "workspace" in self.data:
                paths = (d.path for d in Manifest(self._files, folder / MANIFEST).dependencies_in(self).values())
                queue += [path for path in paths if path and path.is_relative_to(self.folder)]
        return members

    def _glob(self, folder: Path, pattern: str) -> Iterator[Path]:
        first, _, rest = pattern.strip("/").partition("/")
        names = [first]
        if set(first) & set("*?["):
            names = [n for n, is_folder in self._files.listing(folder).items() if is_folder and fnmatchcase(n, first)]
        for name in names:
            yield from self._glob(folder / name, rest) if rest else [joined(folder, name)]

    @cached_property
    def dependencies(self) -> dict[str, Dependency]:
        """By the name that the manifest gives each."""
        return self.dependencies_in(self.workspace)

    def dependencies_in(self, workspace: "Manifest") -> dict[str, Dependency]:
        found = {}
        for section in (*(t for t in table(self.data, "target").values() if isinstance(t, dict)), self.data):
            for name, spec in (table(section, "dev-dependencies") | table(section, "dependencies")).items():
                if isinstance(spec, dict) and spec.get("workspace"):
                    inherited = table(workspace.data, "workspace", "dependencies").get(name)
                    found[name] = dependency(name, inherited, workspace.folder)
                else:
                    found[name] = dependency(name, spec, self.folder)
        return found

    @cached_property
    def default_members(self) -> list[Path]:
        """What `cargo build` builds in this folder."""
        patterns = strings(table(self.data, "workspace"), "default-members")
        listed = [folder for pattern in patterns for folder in self._glob(self.folder, pattern)]
        if not listed and self.name:
            listed = [self.folder]
        return [folder for folder in self.member_folders if folder in listed or not listed]

    @cached_property
    def resolver(self) -> str:
        package, shared = table(self.data, "package"), table(self.data, "workspace", "package")
        edition = string(shared if table(package, "edition").get("workspace") else package, "edition", "2015")
        implied = "1" if edition in ("2015", "2018") else "2"
        return string(table(self.data, "workspace"), "resolver") or string(package, "resolver", implied)

    @cached_property
    def targets(self) -> list[Target]:
        lib = table(self.data, "lib")
        candidates = [
            Target("lib", string(lib, "name", self.name), joined(self.folder, string(lib, "path", "src/lib.rs"))),
            Target("bin", self.name, self.folder / "src/main.rs"),
        ]
        for kind, subfolder in _TARGET_FOLDERS.items():
            for declared in tables(self.data, kind):
                if path := string(declared, "path"):
                    candidates.append(Target(kind, string(declared, "name"), joined(self.folder, path)))
            folder = self.folder / subfolder
            for name, is_folder in self._files.listing(folder).items():
                if is_folder or name.endswith(".rs"):
                    root = folder / name / "main.rs" if is_folder else folder / name
                    candidates.append(Target(kind, name.removesuffix(".rs"), root))
        found: dict[Path, Target] = {}
        for target in candidates:
            if self._files.is_file(target.root):
                found.setdefault(target.root, target._replace(name=target.name.replace("-", "_")))
        return list(found.values())


def dependency(name: str, spec: object, folder: Path) -> Dependency:
    details = spec if isinstance(spec, dict) else {"version": spec}
    path = joined(folder, string(details, "path")) if string(details, "path") else None
    return Dependency(
        string(details, "package", name), string(details, "version", "*"), path, string(details, "git") or None
    )

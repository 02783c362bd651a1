"""Finds a dependency's source where cargo keeps it, without running cargo."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from .files import Files
from .manifest import MANIFEST, Dependency, Manifest, ProjectError, Table, dependency, joined, read_toml, string, table
from .semver import Version, parse_version, satisfies

# cargo writes its lock files in this one layout, and a TOML parser takes 30 times as long over them.
_LOCKED = re.compile(r'^name = "(.+)"\s+version = "(.+)"(?:\s+source = "(.+)")?', re.M)
_LOCKED_DEPENDENCY = re.compile(r'^ "([^ "]+)', re.M)
_CHECKOUT_DEPTH = 3


class Resolved(NamedTuple):
    """What Cargo would build for a dependency."""

    folder: Path | None  # None if the source is not on this machine
    version: Version | None  # of a published crate; a path or a repository has none that says what is in it


class Sources:
    """`requirements` gives what the workspace's own packages ask of a package."""

    def __init__(self, files: Files, workspace: Manifest | None, requirements: Callable[[str], list[str]]) -> None:
        self._files = files
        self._workspace = workspace
        self._requirements = requirements
        self._leading: dict[str, set[str]] = {}
        self._home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")

    @cached_property
    def _lock_text(self) -> str:
        text = self._files.get(self._workspace.folder / "Cargo.lock").text if self._workspace else b""
        return text.decode().partition("[[patch.unused]]")[0]

    @cached_property
    def locked(self) -> dict[str, list[tuple[Version, str]]]:
        """Each package's versions in Cargo.lock, with their sources."""
        found: dict[str, list[tuple[Version, str]]] = {}
        for name, written, source in _LOCKED.findall(self._lock_text):
            if version := parse_version(written):
                found.setdefault(name, []).append((version, source))
        return found

    def is_locked_with(self, package: str, dependency: str) -> bool:
        """Whether Cargo.lock gives a package this dependency, as a feature of it may."""
        entries = (entry for entry in self._lock_text.split("[[package]]") if f'name = "{package}"' in entry)
        return any(re.search(rf'^ "{re.escape(dependency)}[ "]', entry, re.M) for entry in entries)

    @cached_property
    def _dependants(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for entry in self._lock_text.split("[[package]]"):
            if package := _LOCKED.search(entry):
                for name in _LOCKED_DEPENDENCY.findall(entry):
                    found.setdefault(name, []).append(package[1])
        return found

    def leading_to(self, package: str) -> set[str]:
        """The package, and all that depend on it by Cargo.lock, however indirectly."""
        if package not in self._leading:
            found, queue = {package}, [package]
            for name in queue:
                new = set(self._dependants.get(name, ())) - found
                found |= new
                queue += new
            self._leading[package] = found
        return self._leading[package]

    def resolve(self, wanted: Dependency, published: Iterable[Version] = ()) -> Resolved:
        """With no lock, Cargo takes the newest version. `published` lists some that may not be on this machine."""
        wanted = wanted if wanted.path else self._patched(wanted)
        if wanted.path:
            return Resolved(wanted.path if self._files.is_file(wanted.path / MANIFEST) else None, None)
        fitting = [
            (version, source)
            for version, source in self.locked.get(wanted.package, ())
            if source.startswith("git+") == bool(wanted.git) and (wanted.git or satisfies(version, wanted.requirement))
        ]
        locked, source = max(fitting, default=(None, ""))
        vendored = dict(self._vendored(wanted.package))
        if wanted.git and not vendored:
            return Resolved(self._checked_out(wanted.package, wanted.git, source.partition("#")[2]), None)
        copies = dict(self._unpacked(wanted.package)) | vendored
        version = locked or self._newest(wanted, list(vendored) or [*copies, *published])
        folder = copies.get(version) if version else None
        is_published = not wanted.git and version not in vendored
        return Resolved(folder, version if is_published else None)

    def _newest(self, wanted: Dependency, versions: list[Version]) -> Version | None:
        """Cargo builds one version for all the requirements that can share one."""
        fitting = [version for version in versions if satisfies(version, wanted.requirement)]
        for requirement in self._requirements(wanted.package):
            fitting = [version for version in fitting if satisfies(version, requirement)] or fitting
        return max(fitting, default=None)

    def _patched(self, wanted: Dependency) -> Dependency:
        manifests = [(self._workspace.folder, self._workspace.data)] if self._workspace else []
        for folder, settings in (*self._configs, *manifests):
            for name, spec in table(settings, "patch", wanted.git or "crates-io").items():
                patch = dependency(name, spec, folder)
                if patch.package == wanted.package and self._is_compatible(patch, wanted):
                    return patch
        return wanted

    def _is_compatible(self, patch: Dependency, wanted: Dependency) -> bool:
        """Cargo leaves a patch unused if its version does not meet the requirement."""
        manifest = self._manifest_of(patch.package, patch.path) if patch.path else None
        if manifest and manifest.version:
            return satisfies(manifest.version, wanted.requirement)
        sources = [source for _, source in self.locked.get(patch.package, ())]
        return not (patch.git and sources) or any(source.startswith("git+") for source in sources)

    def _subfolders(self, folder: Path, prefix: str = "") -> list[Path]:
        listing = self._files.listing(folder)
        return [folder / name for name, is_folder in listing.items() if is_folder and name.startswith(prefix)]

    def _unpacked(self, package: str) -> Iterator[tuple[Version, Path]]:
        for registry in self._subfolders(self._home / "registry/src"):
            for folder in self._subfolders(registry, f"{package}-"):
                if version := parse_version(folder.name[len(package) + 1 :]):
                    yield version, joined(folder, ".")

    @cached_property
    def _configs(self) -> list[tuple[Path, Table]]:
        """Cargo's own settings, the nearest first, each with the folder that its paths count from."""
        found = []
        for folder in (self._workspace.folder, *self._workspace.folder.parents) if self._workspace else ():
            for config in (folder / ".cargo/config.toml", folder / ".cargo/config"):
                if self._files.listing(folder).get(".cargo") and self._files.is_file(config):
                    found.append((folder, read_toml(self._files, config)))
        return found

    @cached_property
    def _vendor_folders(self) -> list[Path]:
        found = []
        for folder, settings in self._configs:
            sources = table(settings, "source")
            found += [joined(folder, d) for name in sources if (d := string(table(sources, name), "directory"))]
        return found

    def _vendored(self, package: str) -> Iterator[tuple[Version, Path]]:
        for vendor in self._vendor_folders:
            for folder in self._subfolders(vendor, package):
                manifest = self._manifest_of(package, folder)
                if manifest and manifest.version:
                    yield manifest.version, folder

    def _checked_out(self, package: str, url: str, commit: str) -> Path | None:
        repository = url.rstrip("/").removesuffix(".git").rpartition("/")[2].lower()
        clones = self._subfolders(self._home / "git/checkouts", f"{repository}-")
        level = [c for clone in clones for c in self._subfolders(clone) if not commit or commit.startswith(c.name)]
        level.sort(key=os.path.getmtime, reverse=True)
        for _ in range(_CHECKOUT_DEPTH + 1):
            for folder in level:
                if self._manifest_of(package, folder):
                    return joined(folder, ".")
            level = [inner for folder in level for inner in self._subfolders(folder) if inner.name != ".git"]
        return None

    def _manifest_of(self, package: str, folder: Path) -> Manifest | None:
        try:
            manifest = Manifest(self._files, folder / MANIFEST) if self._files.is_file(folder / MANIFEST) else None
        except ProjectError:  # repositories hold templates that are not valid manifests
            return None
        return manifest if manifest and manifest.name == package else None

"""Finds a dependency's source where cargo keeps it, without running cargo."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from .files import Files
from .manifest import MANIFEST, Dependency, Manifest, ProjectError, dependency, joined, read_toml, string, table
from .semver import Version, parse_version, satisfies

# cargo writes its lock files in this one layout, and a TOML parser takes 30 times as long over them.
_LOCKED = re.compile(r'^name = "(.+)"\s+version = "(.+)"(?:\s+source = "(.+)")?', re.M)
_CHECKOUT_DEPTH = 3


class Sources:
    def __init__(self, files: Files, workspace: Manifest | None) -> None:
        self._files = files
        self._workspace = workspace
        self._home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")

    @cached_property
    def locked(self) -> dict[str, list[tuple[Version, str]]]:
        """Each package's versions in Cargo.lock, with their sources."""
        text = self._files.get(self._workspace.folder / "Cargo.lock").text if self._workspace else b""
        found: dict[str, list[tuple[Version, str]]] = {}
        for name, written, source in _LOCKED.findall(text.decode()):
            if version := parse_version(written):
                found.setdefault(name, []).append((version, source))
        return found

    def find(self, wanted: Dependency) -> Path | None:
        """The package's folder."""
        wanted = wanted if wanted.path else self._patched(wanted)
        if wanted.path:
            return wanted.path if self._files.is_file(wanted.path / MANIFEST) else None
        fitting = [
            (version, source)
            for version, source in self.locked.get(wanted.package, ())
            if source.startswith("git+") == bool(wanted.git) and (wanted.git or satisfies(version, wanted.requirement))
        ]
        locked, source = max(fitting, default=(None, ""))
        copies = list(self._vendored(wanted.package))
        if wanted.git and not copies:
            return self._checked_out(wanted.package, wanted.git, source.partition("#")[2])
        copies += self._unpacked(wanted.package)
        copies = [(v, folder) for v, folder in copies if (v == locked if locked else satisfies(v, wanted.requirement))]
        return max(copies, key=lambda copy: copy[0])[1] if copies else None

    def _patched(self, wanted: Dependency) -> Dependency:
        if self._workspace:
            for name, spec in table(self._workspace.data, "patch", wanted.git or "crates-io").items():
                if (patch := dependency(name, spec, self._workspace.folder)).package == wanted.package:
                    return patch
        return wanted

    def _subfolders(self, folder: Path, prefix: str = "") -> list[Path]:
        listing = self._files.listing(folder)
        return [folder / name for name, is_folder in listing.items() if is_folder and name.startswith(prefix)]

    def _unpacked(self, package: str) -> Iterator[tuple[Version, Path]]:
        for registry in self._subfolders(self._home / "registry/src"):
            for folder in self._subfolders(registry, f"{package}-"):
                if version := parse_version(folder.name[len(package) + 1 :]):
                    yield version, joined(folder, ".")

    @cached_property
    def _vendor_folders(self) -> list[Path]:
        found = []
        for folder in (self._workspace.folder, *self._workspace.folder.parents) if self._workspace else ():
            for config in (folder / ".cargo/config.toml", folder / ".cargo/config"):
                if self._files.listing(folder).get(".cargo") and self._files.is_file(config):
                    sources = table(read_toml(self._files, config), "source")
                    found += [joined(folder, d) for name in sources if (d := string(table(sources, name), "directory"))]
        return found

    def _vendored(self, package: str) -> Iterator[tuple[Version, Path]]:
        for vendor in self._vendor_folders:
            for folder in self._subfolders(vendor, package):
                manifest = self._manifest_of(package, folder)
                if manifest and (version := parse_version(string(table(manifest.data, "package"), "version"))):
                    yield version, folder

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

"""A Cargo workspace: its packages, their crates, and which module each file is."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from .candle import CandleCrate
from .definitions import External
from .features import Features
from .files import File, Files
from .macros import Macros
from .manifest import MANIFEST, Dependency, Manifest, ProjectError, Target
from .modules import Module
from .names import Builtins, Names
from .sources import Sources

_CANDLE = ("candle-core", "candle-nn", "candle-transformers")
_MODELLED = frozenset({"candle-core", "serde", "serde_json", "regex", "fancy-regex", "anyhow", "rayon"})
# What a file outside any crate may name.
_LOOSE = {name: Dependency(name, "*", None, None) for name in _CANDLE} | {
    "candle": Dependency("candle-core", "*", None, None)
}


class Crate:
    def __init__(self, package: "Package", target: Target) -> None:
        self.package = package
        self.project = package.project
        self.target = target
        self.features = package.features

    @property
    def is_candle_nn(self) -> bool:
        return self.package.name == "candle-nn"

    @cached_property
    def root(self) -> Module:
        root = self.target.root
        return Module(self, None, self.target.name, self.project.files.get(root), root.parent, None)

    @cached_property
    def modules(self) -> dict[Path, Module]:
        """By file. Only the files that declare modules are parsed for this."""
        found, queue = {self.target.root: self.root}, [self.root]
        for module in queue:
            if module.is_inline or module.file.declares_modules:
                for child in module.children():
                    if child.is_inline or found.setdefault(child.file.path, child) is child:
                        queue.append(child)
        return found

    def extern(self, name: str) -> Module | External | None:
        library = self.package.library
        if library and library is not self and name == library.target.name:
            return External((name,)) if self.package.is_modelled(self.package.name) else library.root
        return self.package.extern(name)


class Package:
    def __init__(self, project: "Project", manifest: Manifest | None, targets: list[Target]) -> None:
        self.project = project
        self.manifest = manifest
        self.name = manifest.name if manifest else ""
        self.dependencies = manifest.dependencies if manifest else _LOOSE
        self.features = Features(self)
        self.crates = [Crate(self, target) for target in targets]
        self.library = next((crate for crate in self.crates if crate.target.kind == "lib"), None)
        self._externs: dict[str, Module | External | None] = {}

    def extern(self, name: str) -> Module | External | None:
        if name not in self._externs:
            self._externs[name] = self._find_extern(name)
        return self._externs[name]

    def _find_extern(self, name: str) -> Module | External | None:
        for key, wanted in self.dependencies.items():
            if key.replace("-", "_") == name:
                library = self.followed(wanted)
                return library.root if library else External((wanted.package.replace("-", "_"),))
        for wanted in self.dependencies.values():
            if wanted.path and (library := self.followed(wanted)) and library.target.name == name:
                return library.root
        return None

    def followed(self, wanted: Dependency) -> Crate | None:
        """A dependency is followed if it is the user's or builds on candle."""
        return None if self.is_modelled(wanted.package) else self._library_of(wanted)

    @cached_property
    def candle_nn_source(self) -> Crate | None:
        return self._library_of(self._requirement_of("candle-nn"))

    def _library_of(self, wanted: Dependency) -> Crate | None:
        is_candle_nn = wanted.package == "candle-nn"
        folder = self.candle_nn.folder if is_candle_nn else self.project.sources.resolve(wanted).folder
        if folder is None:
            self.project.absent.add(wanted.package.replace("-", "_"))
            return None
        try:
            package = self.project.package_at(folder)
        except ProjectError as error:
            self.project.problems.add(str(error))
            return None
        return package.library if wanted.path or package.names_candle else None

    def is_modelled(self, package: str) -> bool:
        """Whether built-in knowledge stands in for a crate's source."""
        return package in _MODELLED or (package == "candle-nn" and self.candle_nn.constructors is not None)

    @cached_property
    def candle_nn(self) -> CandleCrate:
        return self.project.candle(self._requirement_of("candle-nn"))

    @cached_property
    def candle_core(self) -> CandleCrate:
        return self.project.candle(self._requirement_of("candle-core"))

    def _requirement_of(self, name: str) -> Dependency:
        """A package that gets the crate through another's `pub use` shares the workspace's."""
        if self.manifest and self.name == name:
            return Dependency(name, "*", self.manifest.folder, None)
        packages = (self, *self.project.members.values())
        written = (one for package in packages for one in package.dependencies.values() if one.package == name)
        return next(written, _LOOSE[name])

    @property
    def names_candle(self) -> bool:
        return any(wanted.package in _CANDLE for wanted in self.dependencies.values())

    @cached_property
    def libraries(self) -> list[Crate]:
        """The workspace's libraries that its code can reach, its own first."""
        packages = [self]
        for package in packages:
            below = (self.project.members.get(wanted.path) for wanted in package.dependencies.values() if wanted.path)
            packages += [member for member in below if member and member not in packages]
        return [package.library for package in packages if package.library]

    @cached_property
    def uses_candle(self) -> bool:
        locked = "candle-core" in self.project.sources.locked
        return locked or self.names_candle or any(library.package.names_candle for library in self.libraries)


class Project:
    def __init__(self, files: Files, root: Manifest | Path, builtins: Builtins) -> None:
        self.files = files
        self.manifest = root if isinstance(root, Manifest) else None
        self.folder = root.folder if isinstance(root, Manifest) else root.parent
        self.sources = Sources(files, self.manifest, self._requirements)
        self.names = Names(builtins)
        self.macros = Macros(self.names.without_expansions())
        self.absent: set[str] = set()  # crates whose source is not on this machine
        self.problems: set[str] = set()
        self.opened: dict[File, list[Module]] = {}  # two crates may share a file
        self._packages: dict[Path, Package] = {}
        self._candles: dict[Dependency, CandleCrate] = {}
        self._strays: dict[Path, Module] = {}
        self.members: dict[Path, Package] = {}
        if isinstance(root, Manifest):
            self.members = {folder: self.package_at(folder, root) for folder in root.member_folders}
        else:
            self.members = {self.folder: Package(self, None, [Target("bin", root.stem, root)])}

    def package_at(self, folder: Path, workspace: Manifest | None = None) -> Package:
        if folder not in self._packages:
            manifest = Manifest(self.files, folder / MANIFEST)
            if workspace:
                manifest.workspace = workspace
            self._packages[folder] = Package(self, manifest, manifest.targets)
        return self._packages[folder]

    def candle(self, wanted: Dependency) -> CandleCrate:
        if wanted not in self._candles:
            self._candles[wanted] = CandleCrate(self.files, self.sources, wanted)
        return self._candles[wanted]

    def _requirements(self, name: str) -> list[str]:
        written = (one for package in self.members.values() for one in package.dependencies.values())
        return [one.requirement for one in written if one.package == name]

    @cached_property
    def crates(self) -> list[Crate]:
        return [crate for package in self.members.values() if package.uses_candle for crate in package.crates]

    @cached_property
    def _own_packages(self) -> frozenset[Package]:
        return frozenset(self.members.values())

    def owns(self, module: Module) -> bool:
        return module.crate.package in self._own_packages

    def module_of(self, path: Path) -> Module | None:
        """A file that no `mod` names yet is taken for a module of its package."""
        package = next((self.members[folder] for folder in path.parents if folder in self.members), None)
        if package is None or not package.uses_candle:
            return None
        for crate in sorted(package.crates, key=lambda crate: not path.is_relative_to(crate.target.root.parent)):
            if module := crate.modules.get(path):
                return module
        if path not in self._strays:
            home = package.library or next(iter(package.crates), None) or Crate(package, Target("bin", "", path))
            self._strays[path] = Module(home, home.root, path.stem, self.files.get(path), path.with_suffix(""), None)
        return self._strays[path]

    def modules_under(self, path: Path) -> Iterator[Module]:
        seen: set[File] = set()
        for crate in self.crates:
            for file, module in crate.modules.items():
                if module.file not in seen and file.is_relative_to(path):
                    seen.add(module.file)
                    yield module

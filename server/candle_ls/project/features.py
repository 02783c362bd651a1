"""The features that a package is built with, as Cargo unifies them.

A package is built once, with every feature that anything in the build asks of it. The build is that of `cargo build` in
the workspace's root. A package that it leaves out gets the features of `cargo build --workspace --all-targets`.

Features only ever turn on, so one pass over a queue reaches the same set in any order. `name?/feature` waits until
`name` is turned on. Nothing is read until a `cfg` asks, and only dependencies that can lead to the package are entered.
"""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from . import cfg
from .manifest import Dependency, Manifest, ProjectError, Table, dependency, strings, table

if TYPE_CHECKING:
    from .workspace import Package, Project


class Features:
    def __init__(self, package: "Package") -> None:
        self._package = package

    def __contains__(self, feature: object) -> bool:
        return feature in self._enabled

    @cached_property
    def _enabled(self) -> frozenset[str]:
        project, manifest = self._package.project, self._package.manifest
        if manifest is None or project.manifest is None:
            return _Build(project, self._package, [self._package], with_tests=False).features()
        builds = [
            ([project.members[folder] for folder in project.manifest.default_members], False),
            (list(project.members.values()), True),
        ]
        for roots, with_tests in builds:
            if (build := _Build(project, self._package, roots, with_tests)).has_package:
                return build.features()
        return _Build(project, self._package, [self._package], with_tests=False).features()


class _Edge(NamedTuple):
    name: str
    wanted: Dependency
    features: list[str]
    is_optional: bool
    is_built: bool  # on this machine


class _Node:
    """A package in a build."""

    def __init__(self, manifest: Manifest, edges: list[_Edge]) -> None:
        self.declared = table(manifest.data, "features")
        self.edges = edges
        self.seen: set[str] = set()  # features, and entries such as `dep:name` and `name/feature`

    def has_feature(self, name: str) -> bool:
        """An optional dependency is a feature too, unless some feature names it with `dep:`."""
        if name in self.declared:
            return True
        is_hidden = any(f"dep:{name}" in strings(self.declared, feature) for feature in self.declared)
        is_optional = any(edge.name == name and edge.is_optional for edge in self.edges)
        return is_optional and not is_hidden


class _Build:
    def __init__(self, project: "Project", package: "Package", roots: "list[Package]", with_tests: bool) -> None:
        self._project = project
        self._package = package
        self._roots = roots
        # Cargo's first resolver counts every dependency, whether it is built or not.
        self._counts_all = project.manifest is not None and project.manifest.resolver == "1"
        self._with_tests = with_tests or self._counts_all
        self._nodes: dict[Package, _Node] = {}
        self._queue: list[tuple[Package, str]] = []
        for root in roots:
            self._enter(root, ["default"])
        while self._queue:
            self._turn_on(*self._queue.pop())

    @property
    def has_package(self) -> bool:
        return self._package in self._nodes

    def features(self) -> frozenset[str]:
        node = self._nodes.get(self._package)
        return frozenset(filter(node.has_feature, node.seen)) if node else frozenset()

    def _enter(self, package: "Package", features: list[str]) -> None:
        if package.manifest is None:
            return
        if package not in self._nodes:
            node = self._nodes[package] = _Node(package.manifest, list(self._edges(package, package.manifest)))
            self._queue += [(package, f"dep:{edge.name}") for edge in node.edges if not edge.is_optional]
        self._queue += [(package, feature) for feature in features]

    def _turn_on(self, package: "Package", entry: str) -> None:
        node = self._nodes[package]
        if entry in node.seen:
            return
        node.seen.add(entry)
        name, _, feature = entry.removeprefix("dep:").partition("/")
        if entry.startswith("dep:"):
            waiting = [one.partition("/")[2] for one in node.seen if one.startswith((f"{name}?/", f"{name}/"))]
            self._ask(node, name, waiting)
        elif feature:
            is_weak, name = name.endswith("?"), name.removesuffix("?")
            is_optional = any(edge.name == name and edge.is_optional and edge.is_built for edge in node.edges)
            if is_optional and not is_weak:
                self._queue += [(package, f"dep:{name}"), (package, name)]
            if f"dep:{name}" in node.seen:
                self._ask(node, name, [feature])
        elif name in node.declared:
            self._queue += [(package, implied) for implied in strings(node.declared, name)]
        elif node.has_feature(name):
            self._queue.append((package, f"dep:{name}"))

    def _ask(self, node: _Node, name: str, features: list[str]) -> None:
        for edge in node.edges:
            if edge.name == name and edge.is_built and (folder := self._folder(edge.wanted)):
                try:
                    self._enter(self._project.package_at(folder), edge.features + features)
                except ProjectError as error:
                    self._project.problems.add(str(error))

    def _folder(self, wanted: Dependency) -> Path | None:
        sources = self._project.sources
        if wanted.path or wanted.package in sources.leading_to(self._package.name):
            return sources.resolve(wanted).folder
        return None

    def _edges(self, package: "Package", manifest: Manifest) -> Iterator[_Edge]:
        kinds = ["dependencies"]
        if self._with_tests and package in self._roots:
            kinds.append("dev-dependencies")
        if self._counts_all:
            kinds.append("build-dependencies")
        sections = [(manifest.data, True)]
        for target in table(manifest.data, "target"):
            sections.append((table(manifest.data, "target", target), self._counts_all or cfg.is_target(target)))
        for section, is_built in sections:
            for kind in kinds:
                yield from (_edge(manifest, name, spec, is_built) for name, spec in table(section, kind).items())


def _edge(manifest: Manifest, name: str, spec: object, is_built: bool) -> _Edge:
    own: Table = spec if isinstance(spec, dict) else {}
    features, has_defaults = strings(own, "features"), _default_features(own) is not False
    wanted = dependency(name, spec, manifest.folder)
    if own.get("workspace"):
        shared = table(manifest.workspace.data, "workspace", "dependencies")
        wanted = dependency(name, shared.get(name), manifest.workspace.folder)
        features += strings(table(shared, name), "features")
        # A member can turn the defaults on again, but not off.
        has_defaults = _default_features(table(shared, name)) is not False or _default_features(own) is True
    if has_defaults:
        features.append("default")
    return _Edge(name, wanted, features, own.get("optional") is True, is_built)


def _default_features(spec: Table) -> object:
    return spec.get("default-features", spec.get("default_features"))

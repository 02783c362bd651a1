"""Finds the callers of a function. Text is searched first, so that few files are parsed and fewer bodies lowered."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, islice, tee
from typing import NamedTuple

from ...infer import FunctionRef, Paths
from ...project.definitions import Function, Impl, Trait
from ...project.modules import Module
from ...project.workspace import Crate, Project

_HANDLES_BUILDER = re.compile(rb"Builder|Content|\bvb|\.pp\(")


class Callees(NamedTuple):
    functions: frozenset[Function]
    methods: frozenset[str]  # whose receiver's type is not worked out
    handles_builder: bool


class Callers:
    def __init__(self, project: Project, paths: Paths) -> None:
        self._project = project
        self._paths = paths
        self._callees: dict[Function, Callees] = {}
        self._certain: dict[Function, list[Function]] = {}
        self._viewers: dict[Module, list[Module]] = {}
        self._with_word: dict[tuple[Crate, str], list[Module]] = {}
        self._possible: dict[Function, Iterator[Function]] = {}
        self._bodies: dict[Module, _Bodies] = {}
        self._below: dict[Crate, dict[Module, list[Module]]] = {}

    def note_edit(self, function: Function) -> bool:
        """Its body has changed. Says whether the callers that were found so far no longer hold."""
        before = self._callees.pop(function, None)
        if not self._project.owns(function.module) or (before is not None and before == self.callees(function)):
            return False
        self._certain, self._possible, self._viewers, self._with_word, self._bodies = {}, {}, {}, {}, {}
        return True

    def callees(self, function: Function) -> Callees:
        if function not in self._callees:
            paths = (path for path in function.body.paths if not path.segments[-1][:1].isupper())
            found = (self._paths.resolve(function, (), path) for path in paths)
            functions = frozenset(one.function for one in found if isinstance(one, FunctionRef))
            methods = frozenset(function.body.methods)
            self._callees[function] = Callees(functions, methods, self._handles_builder(function))
        return self._callees[function]

    def _handles_builder(self, function: Function) -> bool:
        return bool(_HANDLES_BUILDER.search(function.item.text)) or self._paths.makes_root(function)

    def certain(self, function: Function) -> list[Function]:
        """Those outside tests that name it by a path, in its own file first."""
        if function not in self._certain:
            self._certain[function] = [
                caller
                for module in self._modules_that_see(function)
                for caller in self._bodies_of(module).mentioning(function)
                if caller is not function and not caller.in_tests and function in self.callees(caller).functions
            ]
        return self._certain[function]

    def in_the_workspace(self, function: Function) -> list[Function]:
        """Those of the user's that name a dependency's function by a path."""
        name = function.name.encode()
        files = (m for crate in self._project.crates for m in crate.modules.values() if name in m.file.words)
        return [
            caller
            for file in files
            for module in file.with_inline_modules()
            for caller in self._bodies_of(module).mentioning(function)
            if not caller.in_tests and function in self.callees(caller).functions
        ]

    def _bodies_of(self, module: Module) -> "_Bodies":
        if module not in self._bodies:
            self._bodies[module] = _Bodies(module)
        return self._bodies[module]

    def possible(self, function: Function) -> Iterator[Function]:
        """Those that call a method of its name, or its trait's function. They are found only as far as asked."""
        self._possible[function], found = tee(self._possible.get(function) or self._find_possible(function))
        return found

    def _find_possible(self, function: Function) -> Iterator[Function]:
        owner, name = function.owner, function.name
        is_of_trait = isinstance(owner, Trait) or (isinstance(owner, Impl) and owner.declaration.trait is not None)
        if not function.signature.is_method and not is_of_trait:
            return
        elsewhere = self._mentioning_word(function.module.crate, name) if function.item.public or is_of_trait else []
        for file in dict.fromkeys([_file_module(function.module), *elsewhere]):
            is_home = file.file is function.module.file
            for caller in self._mentioning_member(file, name):
                if caller is function or caller.in_tests:
                    continue
                if (is_home or self._handles_builder(caller)) and self._calls_member(caller, name):
                    yield caller

    def _mentioning_member(self, file: Module, name: str) -> Iterator[Function]:
        calls = [f"{mark}{name}".encode() for mark in ".:"]
        if any(call in file.file.text for call in calls):
            for module in file.with_inline_modules():
                yield from dict.fromkeys(one for call in calls for one in self._bodies_of(module).ending_a_name(call))

    def _calls_member(self, caller: Function, name: str) -> bool:
        callees = self.callees(caller)
        through_trait = any(one.name == name and isinstance(one.owner, Trait) for one in callees.functions)
        return name in callees.methods or through_trait

    def _modules_that_see(self, function: Function) -> Iterator[Module]:
        home = _file_module(function.module)
        is_public = function.item.public or (function.owner is not None and b" for " in function.owner.item.head)
        name, owner = function.name.encode(), function.owner and function.owner.label.encode()
        yield from home.with_inline_modules()
        for module in self._viewers_of(home) if is_public else self._descendants(home):
            words = module.file.words
            if module.file is not home.file and name in words and (not owner or owner in words):
                yield from module.with_inline_modules()

    def _viewers_of(self, home: Module) -> list[Module]:
        """The files that can name something in a module: through its name, a re-export, or `super`."""
        if home not in self._viewers:
            found: dict[Module, None] = {}
            exporters, seen = [home], {home}
            for exporter in exporters:
                naming, name = self._mentioning_word(exporter.crate, exporter.name), exporter.name.encode()
                found.update(dict.fromkeys([*self._descendants(exporter), *naming]))
                passing_on = [module for module in naming if module not in seen and name in module.file.exported_words]
                seen.update(passing_on)
                exporters += passing_on
            self._viewers[home] = list(found)
        return self._viewers[home]

    def _mentioning_word(self, crate: Crate, word: str) -> list[Module]:
        """In the crate and in the workspace's crates that can use it."""
        if (crate, word) not in self._with_word:
            written = word.encode()
            self._with_word[crate, word] = [
                module
                for user in self._users.get(crate, [crate])
                for module in user.modules.values()
                if written in module.file.words and not module.in_tests
            ]
        return self._with_word[crate, word]

    def _descendants(self, module: Module) -> list[Module]:
        if not module.file.declares_modules:
            return []
        if module.crate not in self._below:
            below = self._below[module.crate] = {}
            for inner in module.crate.modules.values():
                for outer in islice(inner.ancestors(), 1, None):
                    below.setdefault(outer, []).append(inner)
        return self._below[module.crate].get(module, [])

    @cached_property
    def _users(self) -> dict[Crate, list[Crate]]:
        users = {crate: [crate] for crate in self._project.crates}
        for crate in self._project.crates:
            for library in crate.package.libraries:
                if library is not crate:
                    users.setdefault(library, [library]).append(crate)
        return users


def _file_module(module: Module) -> Module:
    return next(outer for outer in module.ancestors() if not outer.is_inline)


class _Bodies:
    """The bodies of a module's functions as one text, which is quicker to search than each of them."""

    def __init__(self, module: Module) -> None:
        self._module = module
        bodies = [function.item.body or b"" for function in module.functions]
        self._text, self._ends = b"".join(bodies), list(accumulate(map(len, bodies)))
        self._aliases: dict[str, list[str]] = {}
        for name, imports in module.imports.items():
            self._aliases.setdefault("".join(imports[0][0].path[-1:]), []).append(name)
        self._types = [item for item in module.items if item.kind == "type"]

    def mentioning(self, function: Function) -> list[Function]:
        """The functions whose text may name it."""
        wanted = function.owner.label if function.owner else function.name
        names = [
            wanted,
            *self._aliases.get(wanted, ()),
            *(item.name for item in self._types if wanted.encode() in item.head),
        ]
        written = [name.encode() for name in dict.fromkeys(names)]
        if not function.owner:
            return list(dict.fromkeys(caller for name in written for caller in self.ending_a_name(name)))
        member = f"::{function.name}".encode()
        return [
            caller
            for caller in self.ending_a_name(member)
            if any(name in (caller.item.body or b"") for name in written)
            or (caller.owner and caller.owner.label == wanted)
        ]

    def ending_a_name(self, ending: bytes) -> Iterator[Function]:
        at = 0
        while (at := self._text.find(ending, at)) >= 0:
            number, at = bisect_right(self._ends, at), at + len(ending)
            if not (self._text[at : at + 1].isalnum() or self._text[at : at + 1] == b"_"):
                yield self._module.functions[number]
                at = self._ends[number]

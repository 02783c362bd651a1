"""The module tree. A file is parsed only when a name leads to it."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..syntax import declarations
from ..syntax.declarations import Import, Segments
from ..syntax.macro_rules import expand
from ..syntax.outline import MAX_MODULE_NESTING, Item, Outliner
from . import cfg
from .definitions import Adt, Alias, Code, Constant, Declared, Function, Impl, Trait
from .files import File
from .manifest import joined

if TYPE_CHECKING:
    from .workspace import Crate

MAX_EXPANSIONS = 2000  # of item macros, in one module
_DECLARED = {"fn": Function, "const": Constant, "struct": Adt, "enum": Adt, "trait": Trait, "type": Alias, "impl": Impl}


class Module:
    """A module, or a scope with no name: a block that has items, or the expansion of a macro."""

    def __init__(
        self, crate: "Crate", parent: "Module | None", name: str, file: File, folder: Path, items: list[Item] | None
    ) -> None:
        self.crate = crate
        self.parent = parent
        self.name = name
        self.file = file
        self.folder = folder  # where the files of its modules are
        self.path: Segments = (*parent.path, name)[: len(parent.path) + bool(name)] if parent else (name,)
        self.depth: int = parent.depth + 1 if parent else 0
        self.in_tests: bool = parent.in_tests if parent else crate.target.kind in ("test", "bench")
        self.is_inline = items is not None
        self.function: Code | None = parent.function if parent and self.is_inline else None
        self.invocation: Declared | None = parent.invocation if parent and self.is_inline else None
        self._items = items
        if items is None:
            crate.project.opened.setdefault(file, []).append(self)

    @property
    def items(self) -> list[Item]:
        return self.file.items if self._items is None else self._items

    @property
    def named(self) -> "Module":
        return self if self.name or self.parent is None else self.parent.named

    def ancestors(self) -> Iterator["Module"]:
        module: Module | None = self
        while module:
            yield module
            module = module.parent

    def enabled(self, attributes: tuple[bytes, ...]) -> bool:
        return not attributes or cfg.is_enabled(attributes, self.crate.features)

    def macro(self, path: Segments) -> bytes | None:
        return self.crate.project.names.macro(self, path)

    def block(self, items: list[Item], function: Code) -> "Module":
        scope = Module(self.crate, self, "", self.file, self.folder, items)
        scope.function, scope.invocation = function, None
        return scope

    @cached_property
    def own(self) -> list[Declared]:
        return [_DECLARED[item.kind](item, self) for item in self.items if item.kind in _DECLARED]

    @cached_property
    def declared(self) -> list[Declared]:
        """With what its macro invocations make."""
        found, scopes = list(self.own), [self]
        for scope in scopes:
            for item in scope.items:
                if item.kind == "invocation" and len(scopes) < MAX_EXPANSIONS and (made := scope._expand(item)):
                    scopes.append(made)
                    found += made.own
        return found

    def _expand(self, item: Item) -> "Module | None":
        if self.depth > MAX_MODULE_NESTING or not self.enabled(item.attributes):
            return None
        definition = self.macro(tuple(item.name.split("::")))
        text = definition and expand(definition, item.head.decode().partition("!")[2].strip()[1:-1])
        if not text:
            return None
        scope = Module(self.crate, self, "", self.file, self.folder, Outliner().outline(text.encode()))
        scope.invocation = self.invocation or Declared(item, self)
        return scope

    @cached_property
    def by_name(self) -> dict[str, list[Declared]]:
        """What the default features leave out comes last: it is still analysed, and may be the only one."""
        found: dict[str, list[Declared]] = {}
        for declared in sorted(self.declared, key=lambda declared: not declared.enabled):
            found.setdefault(declared.name, []).append(declared)
        return found

    @cached_property
    def impls(self) -> list[Impl]:
        return [declared for declared in self.by_name.get("", ()) if isinstance(declared, Impl)]

    @cached_property
    def functions(self) -> list[Function]:
        found: list[Declared] = []
        for declared in self.declared:
            found += declared.members.values() if isinstance(declared, Impl | Trait) else [declared]
        return [function for function in found if isinstance(function, Function) and function.item.body]

    @cached_property
    def imports(self) -> dict[str, list[tuple[Import, Item]]]:
        found: dict[str, list[tuple[Import, Item]]] = {}
        for item in sorted((i for i in self.items if i.kind == "use"), key=lambda i: not self.enabled(i.attributes)):
            for imported in declarations.imports(item.head):
                found.setdefault(imported.name, []).append((imported, item))
        return found

    @cached_property
    def module_items(self) -> dict[str, list[Item]]:
        found: dict[str, list[Item]] = {}
        for item in sorted((i for i in self.items if i.kind == "mod"), key=lambda i: not self.enabled(i.attributes)):
            found.setdefault(item.name, []).append(item)
        return found

    @cached_property
    def _children(self) -> "dict[Item, Module | None]":
        return {}

    def child(self, item: Item) -> "Module | None":
        if item not in self._children:
            child = self._children[item] = self._open(item) if self.depth < MAX_MODULE_NESTING else None
            if child and cfg.is_for_tests(item.attributes):
                child.in_tests = True
        return self._children[item]

    def children(self) -> "list[Module]":
        return [child for items in self.module_items.values() for item in items if (child := self.child(item))]

    def _open(self, item: Item) -> "Module | None":
        files = self.crate.project.files
        written = next((meta.value for meta in cfg.metas(item.attributes, "path", self.crate.features)), None)
        if item.children is not None:
            return Module(self.crate, self, item.name, self.file, self.folder / (written or item.name), item.children)
        folder = self.folder / item.name
        if written:
            path = joined(self.folder if self.is_inline else self.file.path.parent, written)
            folder = path.parent
        else:
            path = self.folder / f"{item.name}.rs"
            path = joined(self.folder, path.name if files.is_file(path) else f"{item.name}/mod.rs")
        if not files.is_file(path) or any(module.file.path == path for module in self.ancestors()):
            return None
        return Module(self.crate, self, item.name, files.get(path), folder, None)

    def with_inline_modules(self) -> Iterator["Module"]:
        yield self
        for items in self.module_items.values():
            for item in items:
                if item.children is not None and (child := self.child(item)):
                    yield from child.with_inline_modules()

"""Name resolution: scopes, imports, globs, re-exports and other crates."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ..syntax.declarations import Segments
from ..syntax.outline import Item, flatten
from .definitions import Adt, Alias, Constant, Declared, External, Function, Trait, Variant
from .modules import Module

if TYPE_CHECKING:
    from .workspace import Crate

Definition = Module | Declared | Variant | External
MAX_IMPORT_CHAIN = 200


class Builtins(NamedTuple):
    """What the evaluator knows without a source."""

    is_primitive: Callable[[Segments], bool]  # a module that is never followed into its source
    is_exported: Callable[[Segments], bool]  # a name that a glob import of such code brings


class Names:
    def __init__(self, builtins: Builtins) -> None:
        self._builtins = builtins
        self._found: dict[tuple[Module, str, bool, Module], Definition | None] = {}
        self._visiting: set[tuple[Module, str, bool, Module]] = set()
        self._dead_ends: set[tuple[Module, str, bool, Module]] = set()
        self._macros: dict[tuple[Crate, str], bytes | None] = {}

    def resolve(self, scope: Module, path: Segments, is_value: bool) -> tuple[Definition | None, Segments]:
        """Follows a path until it reaches a type, and returns what is left of it too: `Model`, then `load`."""
        first, rest = path[0], path[1:]
        current: Definition | None
        if first == "" and rest:
            current, rest = scope.crate.extern(rest[0]) or External(rest[:1]), rest[1:]
        elif first == "crate":
            current = scope.crate.root
        elif first in ("self", "super"):
            current, rest = scope.named, path[first == "self" :]
        else:
            current = self._lexical(scope, first, is_value and not rest)
        while rest:
            if isinstance(current, External):
                return External(current.path + rest), ()
            if isinstance(current, Adt) and rest[0] in current.variants:
                current = Variant(current, rest[0])
            elif not isinstance(current, Module):
                break
            elif rest[0] == "super":
                current = current.parent and current.parent.named
            else:
                current = self._member(current, rest[0], is_value and len(rest) == 1, current)
            rest = rest[1:]
        return current, rest

    def _lexical(self, scope: Module, name: str, is_value: bool) -> Definition:
        for module in scope.ancestors():
            if found := self._member(module, name, is_value, module):
                return found
            if module.name:
                break
        if not is_value and (found := scope.crate.extern(name) or self._renamed_crate(scope.crate, name)):
            return found
        return External((name,))

    @staticmethod
    def _renamed_crate(crate: "Crate", name: str) -> Definition | None:
        """`extern crate x as name` at the root is seen in every module."""
        for imported, item in crate.root.imports.get(name, ()):
            if b"extern crate" in item.head:
                return crate.extern(imported.path[-1])
        return None

    def _member(self, module: Module, name: str, is_value: bool, viewer: Module) -> Definition | None:
        key = module, name, is_value, viewer
        if key in self._found:
            return self._found[key]
        if key in self._visiting or key in self._dead_ends or len(self._visiting) > MAX_IMPORT_CHAIN:
            return None
        self._visiting.add(key)
        try:
            found = self._search(module, name, is_value, viewer)
        finally:
            self._visiting.discard(key)
        if isinstance(found, Module) and self._builtins.is_primitive(found.path):
            found = External(found.path)
        # Inside a cycle of imports, a miss holds only until the outermost search ends.
        if found or not self._visiting:
            self._found[key] = found
        else:
            self._dead_ends.add(key)
        if not self._visiting:
            self._dead_ends.clear()
        return found

    def _search(self, module: Module, name: str, is_value: bool, viewer: Module) -> Definition | None:
        left_out: Definition | None = None
        for item in () if is_value else module.module_items.get(name, ()):
            if _is_visible(item, module, viewer) and (child := module.child(item)):
                return child
        for declared in module.by_name.get(name, ()):
            if _is_in_namespace(declared, is_value) and _is_visible(declared.item, module, viewer):
                if declared.enabled:
                    return declared
                left_out = left_out or declared
        for imported, item in module.imports.get(name, ()):
            if _is_visible(item, module, viewer):
                found, rest = self.resolve(module, imported.path, is_value)
                is_crate = len(imported.path) == 1 and is_value
                if found and not rest and not is_crate and (left_out is None or module.enabled(item.attributes)):
                    return found
        for imported, item in module.imports.get("*", ()):
            if imported.path and _is_visible(item, module, viewer):
                source, _ = self.resolve(module, imported.path, False)
                if found := self._from_glob(source, name, is_value, module):
                    return found
        return left_out

    def _from_glob(self, source: Definition | None, name: str, is_value: bool, importer: Module) -> Definition | None:
        if isinstance(source, Module):
            return self._member(source, name, is_value, importer)
        if isinstance(source, Adt) and name in source.variants:
            return Variant(source, name)
        if isinstance(source, External) and self._builtins.is_exported((*source.path, name)):
            return External((*source.path, name))
        return None

    def macro(self, scope: Module, path: Segments) -> bytes | None:
        """The nearest `macro_rules!` of that name: in the enclosing modules, the crate, or the crate that it names."""
        name = path[-1]
        for module in scope.ancestors() if len(path) == 1 else ():
            for item in reversed(module.items):
                if item.kind == "macro" and item.name == name and module.enabled(item.attributes):
                    return item.head
        if len(path) == 1:
            path = next((i.path for module in scope.ancestors() for i, _ in module.imports.get(name, ())), path)
        home = scope.crate.extern(path[0]) if len(path) > 1 else None
        if isinstance(home, External):
            return None
        key = home.crate if home else scope.crate, path[-1]
        if key not in self._macros:
            written = f"macro_rules! {key[1]}".encode()
            files = (module.file for module in key[0].modules.values() if written in module.file.text)
            heads = {i.head for file in files for i in flatten(file.items) if i.kind == "macro" and i.name == key[1]}
            self._macros[key] = heads.pop() if len(heads) == 1 else None
        return self._macros[key]


def _is_in_namespace(declared: Declared, is_value: bool) -> bool:
    if isinstance(declared, Function | Constant):
        return is_value
    return isinstance(declared, Adt) or (isinstance(declared, Trait | Alias) and not is_value)


def _is_visible(item: Item, module: Module, viewer: Module) -> bool:
    if module is viewer or (item.public and not item.head.startswith(b"pub(")):
        return True
    return module.crate is viewer.crate if item.public else module in viewer.ancestors()

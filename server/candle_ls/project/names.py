"""Name resolution: scopes, imports, globs, re-exports and other crates.

A search yields candidates in the order in which they shadow each other, each with how sure it is to be in the build.
The first that is sure to be there ends it. If an undecided `cfg` leaves more than one, the name is not resolved. Code
that is left out of the build is still analysed, so a disabled candidate counts, but only when there is no other.
"""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from ..syntax.conditions import Presence
from ..syntax.declarations import Segments
from ..syntax.outline import Item
from .definitions import Adt, Alias, Constant, Declared, External, Function, Trait, Variant
from .modules import ANY_NAME, Module

if TYPE_CHECKING:
    from .workspace import Crate

Definition = Module | Declared | Variant | External
MAX_IMPORT_CHAIN = 200
_PRELUDE = frozenset({"Box", "Option", "Some", "None", "Ok", "Err", "String", "Vec", "drop"})


class _Standing(Enum):
    ENABLED = auto()
    UNDECIDED = auto()
    DISABLED = auto()


class _Found(NamedTuple):
    definition: Definition | None  # None if it is one of several, or in code that is not followed
    standing: _Standing = _Standing.ENABLED

    def under(self, presence: Presence) -> "_Found":
        if presence is True or self.standing is _Standing.DISABLED:
            return self
        return _Found(self.definition, _Standing.DISABLED if presence is False else _Standing.UNDECIDED)


_CANDLE_NN = External(("candle_nn",))


class Builtins(NamedTuple):
    """What the evaluator knows without a source."""

    is_primitive: Callable[[Segments], bool]  # a module that is never followed into its source
    is_exported: Callable[[Segments], bool]  # a name that a glob import of such code brings


class Names:
    def __init__(self, builtins: Builtins, expands_macros: bool = True, enters_candle_nn: bool = False) -> None:
        self._builtins = builtins
        self._expands_macros = expands_macros
        self._enters_candle_nn = enters_candle_nn
        self._found: dict[tuple[Module, str, bool, Module], _Found | None] = {}
        self._in_scope: dict[tuple[Module, str, bool], Definition | None] = {}
        self._visiting: set[tuple[Module, str, bool, Module]] = set()
        self._dead_ends: set[tuple[Module, str, bool, Module]] = set()
        self._aliases: dict[str, Crate] = {}

    def without_expansions(self) -> "Names":
        """Sees only the modules and imports that are written out, which is enough to find a macro."""
        names = Names(self._builtins, expands_macros=False)
        names._aliases = self._aliases
        return names

    def within_candle_nn(self) -> "Names":
        """Leads into candle-nn's source even where the catalog could stand in for it. Only that has each `forward`."""
        names = Names(self._builtins, enters_candle_nn=True)
        names._aliases = self._aliases
        return names

    def alias(self, crate: "Crate") -> str:
        """A name for `$crate`, which works even where the crate is no dependency."""
        name = f"__{crate.target.name}"
        while self._aliases.setdefault(name, crate) is not crate:
            name += "_"
        return name

    def resolve(self, scope: Module, path: Segments, is_value: bool) -> tuple[Definition | None, Segments]:
        """Follows a path until it reaches a type, and returns what is left of it too: `Model`, then `load`."""
        first, rest = path[0], path[1:]
        current: Definition | None
        if first == "" and rest:
            current, rest = self._crate_named(scope.crate, rest[0]) or External(rest[:1]), rest[1:]
        elif first == "crate":
            current = scope.crate.root
        elif first == "self":
            current = scope.named
        elif first == "super":
            current, rest = scope.named, path
        elif first in self._aliases:
            current = self._aliases[first].root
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
                found = self._member(current, rest[0], is_value and len(rest) == 1, current)
                current = found.definition if found else None
            rest = rest[1:]
        return current, rest

    def _lexical(self, scope: Module, name: str, is_value: bool) -> Definition | None:
        key = scope, name, is_value
        if key in self._in_scope:
            return self._in_scope[key]
        found = _choose(self._in_scopes(scope, name, is_value))
        definition = found.definition if found else External((name,))
        if not self._visiting:
            self._in_scope[key] = definition
        return definition

    def _in_scopes(self, scope: Module, name: str, is_value: bool) -> Iterator[_Found]:
        for module in scope.ancestors():
            if found := self._member(module, name, is_value, module):
                yield found
            if module.name:
                break
        if not is_value and (crate := self._crate_named(scope.crate, name)):
            yield _Found(crate)
        if name in _PRELUDE:
            yield _Found(External((name,)))

    def _crate_named(self, crate: "Crate", name: str) -> Definition | None:
        found = self._extern(crate, name)
        if self._enters_candle_nn and found == _CANDLE_NN and (source := crate.package.candle_nn_source):
            return source.root
        return found

    @staticmethod
    def _extern(crate: "Crate", name: str) -> Definition | None:
        """`extern crate x as name` at the root is seen in every module."""
        root = crate.root
        for imported, item in root.imports.get(name, ()):
            if b"extern crate" in item.head and imported.path[-1] != name and root.enabled(item.attributes):
                original = imported.path[-1]
                return root if original == "self" else crate.extern(original) or External((original,))
        return crate.extern(name)

    def _member(self, module: Module, name: str, is_value: bool, viewer: Module) -> _Found | None:
        key = module, name, is_value, viewer
        if key in self._found:
            return self._found[key]
        if key in self._visiting or key in self._dead_ends or len(self._visiting) > MAX_IMPORT_CHAIN:
            return None
        self._visiting.add(key)
        try:
            found = _choose(self._candidates(module, name, is_value, viewer))
        finally:
            self._visiting.discard(key)
        if found and isinstance(found.definition, Module) and self._builtins.is_primitive(found.definition.path):
            found = _Found(External(found.definition.path), found.standing)
        # Inside a cycle of imports, a miss holds only until the outermost search ends.
        if found or not self._visiting:
            self._found[key] = found
        else:
            self._dead_ends.add(key)
        if not self._visiting:
            self._dead_ends.clear()
        return found

    def _candidates(self, module: Module, name: str, is_value: bool, viewer: Module) -> Iterator[_Found]:
        named: list[_Found] = []
        for definition, item in self._named(module, name, is_value, viewer):
            named.append(_Found(definition).under(module.presence(item.attributes)))
            if named[-1].standing is _Standing.ENABLED:  # a second in the same build would be an error
                yield named[-1]
                return
        yield from named
        unfollowed = module.unfollowed_names if self._expands_macros else frozenset()
        for scope in self._scopes(module):
            for imported, item in scope.imports.get("*", ()):
                if imported.path and _is_visible(item, module, viewer):
                    source, _ = self.resolve(module, imported.path, False)
                    if found := self._from_glob(source, name, is_value, module):
                        is_users = not isinstance(found.definition, External)
                        if name in unfollowed or (ANY_NAME in unfollowed and is_users):
                            found = _Found(None, found.standing)
                        yield found.under(scope.presence(item.attributes))

    def _scopes(self, module: Module) -> list[Module]:
        return module.with_expansions if self._expands_macros else [module]

    def _named(
        self, module: Module, name: str, is_value: bool, viewer: Module
    ) -> Iterator[tuple[Definition | None, Item]]:
        """Its own items and imports of that name."""
        for scope in () if is_value else self._scopes(module):
            for item in scope.module_items.get(name, ()):
                if _is_visible(item, module, viewer) and (child := scope.child(item)):
                    yield child, item
        for declared in module.by_name.get(name, ()) if self._expands_macros else ():
            if _is_in_namespace(declared, is_value) and _is_visible(declared.item, module, viewer):
                yield declared, declared.item
        for scope in self._scopes(module):
            for imported, item in scope.imports.get(name, ()):
                is_crate = len(imported.path) == 1 and is_value
                if is_crate or not _is_visible(item, module, viewer):
                    continue
                found, rest = self.resolve(module, imported.path, is_value)
                if found and not rest:
                    yield found, item
                elif found is None and self._is_unresolved(module, imported.path, is_value):
                    yield None, item

    def _is_unresolved(self, scope: Module, path: Segments, is_value: bool) -> bool:
        """Whether an import that gave nothing may still name something in this namespace."""
        if len(path) == 1:
            return False
        home, _ = self.resolve(scope, path[:-1], False)
        if not isinstance(home, Module):
            return home is None
        is_unfollowed = self._expands_macros and not home.unfollowed_names.isdisjoint((path[-1], ANY_NAME))
        return is_unfollowed or self._member(home, path[-1], is_value, home) is not None

    def _from_glob(self, source: Definition | None, name: str, is_value: bool, importer: Module) -> _Found | None:
        if isinstance(source, Module):
            return self._member(source, name, is_value, importer)
        if isinstance(source, Adt) and name in source.variants:
            return _Found(Variant(source, name))
        if isinstance(source, External) and self._builtins.is_exported((*source.path, name)):
            return _Found(External((*source.path, name)))
        return None


def _choose(candidates: Iterator[_Found]) -> _Found | None:
    possible: list[_Found] = []
    disabled = None
    for found in candidates:
        if found.standing is _Standing.DISABLED:
            disabled = disabled or found
            continue
        possible.append(found)
        if found.standing is _Standing.ENABLED:
            break
    if not possible:
        return disabled
    last = possible[-1]
    return last if all(found.definition == last.definition for found in possible) else _Found(None, last.standing)


def _is_in_namespace(declared: Declared, is_value: bool) -> bool:
    if isinstance(declared, Function | Constant):
        return is_value
    return isinstance(declared, Adt) or (isinstance(declared, Trait | Alias) and not is_value)


def _is_visible(item: Item, module: Module, viewer: Module) -> bool:
    if module is viewer or (item.public and not item.head.startswith(b"pub(")):
        return True
    return module.crate is viewer.crate if item.public else module in viewer.ancestors()

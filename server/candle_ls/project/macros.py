"""Which macro a name means.

`macro_rules!` is seen by what follows it in the text: the rest of its module, the modules declared there, and past the
module's end only with `#[macro_use]`. Failing that, a name is a path like any other, which ends at a `use` of a macro
or at a crate's `#[macro_export]`.
"""

from typing import TYPE_CHECKING, NamedTuple

from ..syntax import declarations
from ..syntax.context import FoundMacro
from ..syntax.declarations import Segments
from ..syntax.macro_rules import Macro
from ..syntax.outline import Item
from ..syntax.standard_macros import role_of
from .definitions import External
from .modules import Module

if TYPE_CHECKING:
    from .names import Names
    from .workspace import Crate

MAX_CHAIN = 64  # of imports


class _Rules(NamedTuple):
    item: Item
    module: Module
    is_certain: bool  # no undecided `cfg` can take it away


_Found = _Rules | External | None


class Macros:
    def __init__(self, modules: "Names") -> None:
        """`modules` must expand no macro, or finding one would need itself."""
        self._modules = modules
        self._definitions: dict[Module, list[Item]] = {}
        self._exported: dict[Crate, dict[str, _Rules]] = {}
        self._members: dict[tuple[Module, str], _Found] = {}
        self._visited: set[tuple[Module, str]] = set()

    def find(self, scope: Module, path: Segments, user: Item | None, imports: tuple[Item, ...]) -> FoundMacro:
        """`imports` are those of the blocks around the invocation, the innermost first."""
        found: _Found = self._textual(scope, path[0], user) if len(path) == 1 else None
        found = found or self._in_blocks(scope, path, imports) or self._by_path(scope, path, 0)
        if found is None and len(path) == 1 and role_of(path) is None:
            # Code that is left out of the build is analysed too, and may use a macro that is left out with it.
            found = self._textual(scope, path[0], user, even_disabled=True)
        if isinstance(found, External):
            return found.path
        if found is None:
            return path if len(path) == 1 else None
        if not found.is_certain:
            return None
        home = found.module.crate
        crate = "crate" if home is scope.crate else home.project.names.alias(home)
        return Macro(found.item.head, crate, found.item.origins)

    def _textual(self, scope: Module, name: str, user: Item | None, even_disabled: bool = False) -> _Rules | None:
        for module in scope.ancestors():
            if found := self._last_before(module, name, user, even_disabled):
                return found
            user = module.origin
        return None

    def _last_before(self, module: Module, name: str, user: Item | None, even_disabled: bool) -> _Rules | None:
        if module not in self._definitions:
            self._definitions[module] = [item for item in module.items if _defines_macros(item)]
        for item in reversed(self._definitions[module]):
            if (user and item.start >= user.start) or (item.kind == "macro" and item.name != name):
                continue
            presence, found = module.presence(item.attributes), None
            if presence is False and not even_disabled:
                continue
            if item.kind == "macro":
                found = _Rules(item, module, is_certain=True)
            elif child := module.child(item):
                found = self._last_before(child, name, None, even_disabled)
            if found:
                return found if isinstance(presence, bool) else found._replace(is_certain=False)
        return None

    def _in_blocks(self, scope: Module, path: Segments, imports: tuple[Item, ...]) -> _Found:
        for item in imports:
            for imported in declarations.imports(item.head):
                if imported.name == path[0]:
                    found = self._by_path(scope, imported.path + path[1:], 0)
                elif imported.name == "*" and len(path) == 1:
                    found = self._from_glob(scope, imported.path, path[0], 0)
                else:
                    continue
                if found:
                    return _under(scope, item, found)
        return None

    def _by_path(self, scope: Module, path: Segments, depth: int) -> _Found:
        name = path[-1]
        if len(path) == 1:
            return self._lexical(scope, name, depth)
        home, rest = self._modules.resolve(scope, path[:-1], False)
        if isinstance(home, External):
            return External((*home.path, name))
        return self._member(home, name, depth) if isinstance(home, Module) and not rest else None

    def _lexical(self, scope: Module, name: str, depth: int) -> _Found:
        for module in scope.ancestors():
            if found := self._member(module, name, depth):
                return found
            if module.name:
                break
        root = scope.crate.root
        for item in root.macro_use_crates:
            home = scope.crate.extern(declarations.imports(item.head)[0].path[-1])
            if isinstance(home, Module) and (found := self._member(home, name, depth)):
                return _under(root, item, found)
        return None

    def _member(self, module: Module, name: str, depth: int) -> _Found:
        """Inside a cycle of imports a miss may be the cycle's, so only the outermost one is remembered."""
        key = module, name
        if key in self._members:
            return self._members[key]
        if key in self._visited or depth > MAX_CHAIN:
            return None
        self._visited.add(key)
        try:
            found = self._search(module, name, depth + 1)
        finally:
            if depth == 0:
                self._visited.clear()
        if depth == 0:
            self._members[key] = found
        return found

    def _search(self, module: Module, name: str, depth: int) -> _Found:
        for imported, item in module.imports.get(name, ()):
            found: _Found = self._textual(module, imported.path[0], item) if len(imported.path) == 1 else None
            found = found or self._by_path(module, imported.path, depth)
            if found and module.enabled(item.attributes):
                return _under(module, item, found)
        if module.parent is None and (exported := self._exports(module.crate).get(name)):
            return exported
        for imported, item in module.imports.get("*", ()):
            if module.enabled(item.attributes) and (found := self._from_glob(module, imported.path, name, depth)):
                return _under(module, item, found)
        return None

    def _from_glob(self, scope: Module, path: Segments, name: str, depth: int) -> _Found:
        source = self._modules.resolve(scope, path, False)[0] if path else None
        return self._member(source, name, depth) if isinstance(source, Module) else None

    def _exports(self, crate: "Crate") -> dict[str, _Rules]:
        if crate not in self._exported:
            found = self._exported[crate] = {}
            files = [module for module in crate.modules.values() if b"macro_export" in module.file.text]
            for module in (inner for outer in files for inner in outer.with_inline_modules()):
                for item in module.items:
                    if item.kind == "macro" and _has(item, b"macro_export"):
                        presences = [module.presence(item.attributes), *module.enclosing_presences()]
                        if False not in presences:
                            found[item.name] = _Rules(item, module, all(one is True for one in presences))
        return self._exported[crate]


def _has(item: Item, attribute: bytes) -> bool:
    return any(attribute in written for written in item.attributes)


def _defines_macros(item: Item) -> bool:
    return item.kind == "macro" or (item.kind == "mod" and _has(item, b"macro_use"))


def _under(module: Module, item: Item, found: _Rules | External) -> _Rules | External:
    """What an import gives, if the import may not be there."""
    if isinstance(found, _Rules) and not isinstance(module.presence(item.attributes), bool):
        return found._replace(is_certain=False)
    return found

"""The module tree. A file is parsed only when a name leads to it."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..syntax import declarations
from ..syntax.conditions import Presence
from ..syntax.context import FoundMacro
from ..syntax.declarations import Import, Segments
from ..syntax.hygiene import origins_within
from ..syntax.macro_rules import Macro, expand
from ..syntax.outline import MAX_MODULE_NESTING, Item, Outliner, give_origins
from ..syntax.tokens import Meta, only_code, string_value
from . import cfg
from .definitions import Adt, Alias, Code, Constant, Declared, Function, Impl, Trait
from .files import File
from .manifest import joined

if TYPE_CHECKING:
    from .workspace import Crate

MAX_EXPANSIONS = 2000  # of item macros, in one module
_ARGUMENTS = re.compile(rb"!\s*[(\[{](.*).", re.S)
_DECLARATION = re.compile(rb"\b(?:fn|struct|enum|trait|type|const|static|mod)\s+(?:mut\s+)?(\w+)|\buse\s([^;]{1,5000})")
_WORD = re.compile(rb"\w+")
_FILE_NAME = re.compile(rb'\s*("[^"]*")\s*,?\s*')
ANY_NAME = "*"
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
        self.path: Segments = parent.path if parent else ()
        if name or parent is None:
            self.path += (name,)
        self.depth: int = parent.depth + 1 if parent else 0
        self.in_tests: bool = parent.in_tests if parent else crate.target.kind in ("test", "bench")
        self.is_inline = items is not None
        self.function: Code | None = parent.function if parent and self.is_inline else None
        self.invocation: Declared | None = parent.invocation if parent and self.is_inline else None
        self.origin: Item | None = None  # the item of its parent at which it stands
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

    def presence(self, attributes: tuple[bytes, ...]) -> Presence:
        if not attributes or b"cfg" not in b"".join(attributes):
            return True
        return cfg.presence(attributes, self.crate.features)

    def enabled(self, attributes: tuple[bytes, ...]) -> bool:
        """Whether it may be."""
        return self.presence(attributes) is not False

    def enclosing_presences(self) -> list[Presence]:
        return [one.parent.presence(one.origin.attributes) for one in self.ancestors() if one.parent and one.origin]

    def macro(self, path: Segments) -> bytes | None:
        """The definition that the name has at the module's end."""
        found = self.find_macro(path, None)
        return found.definition if isinstance(found, Macro) else None

    def find_macro(self, path: Segments, user: Item | None, imports: tuple[Item, ...] = ()) -> FoundMacro:
        return self.crate.project.macros.find(self, path, user, imports)

    def rival_cfg(self, member: Item) -> Presence:
        """The undecided `cfg` that chooses between a member of an impl and another of its name, or else False."""
        return self._rivals.get(member, False)

    @cached_property
    def _rivals(self) -> dict[Item, Presence]:
        namesakes: dict[object, dict[Item, Presence]] = {}
        for container in (declared for declared in self.own if isinstance(declared, Impl | Trait)):
            for item in container.item.children or ():
                presence = self.presence(container.item.attributes + item.attributes)
                if isinstance(presence, Meta):
                    owner = container.declaration[1:] if isinstance(container, Impl) else container.name
                    namesakes.setdefault((owner, item.name), {})[item] = presence
        return {item: presence for group in namesakes.values() if len(group) > 1 for item, presence in group.items()}

    def block(self, items: list[Item], function: Code) -> "Module":
        scope = Module(self.crate, self, "", self.file, self.folder, items)
        scope.function, scope.invocation = function, None
        scope.origin = items[0] if self.function is function else function.item
        return scope

    @cached_property
    def own(self) -> list[Declared]:
        return [_DECLARED[item.kind](item, self) for item in self.items if item.kind in _DECLARED]

    @cached_property
    def declared(self) -> list[Declared]:
        """With what its macro invocations make."""
        return [declared for scope in self.with_expansions for declared in scope.own]

    @cached_property
    def with_expansions(self) -> "list[Module]":
        scopes = [self]
        for scope in scopes:
            for item in scope.items:
                if item.kind == "invocation" and len(scopes) < MAX_EXPANSIONS and (made := scope._expand(item)):
                    scopes.append(made)
        return scopes

    def _expand(self, item: Item) -> "Module | None":
        arguments = _ARGUMENTS.search(item.head)
        if self.depth > MAX_MODULE_NESTING or not self.enabled(item.attributes) or arguments is None:
            return None
        macro = self.find_macro(tuple(part.strip() for part in item.name.split("::")), item)
        origins = origins_within(item.origins or {}, *arguments.span(1))
        expansion = expand(macro, arguments[1], origins) if isinstance(macro, Macro) else None
        if expansion is None:
            return None
        items = Outliner().outline(expansion.text)
        give_origins(items, expansion.origins)
        for made in items if self.presence(item.attributes) is not True else ():
            made.attributes += item.attributes
        scope = Module(self.crate, self, "", self.file, self.folder, items)
        scope.invocation = self.invocation or Declared(item, self)
        scope.origin = item
        return scope

    @cached_property
    def unfollowed_names(self) -> frozenset[str]:
        """What `include!` and the macros that are not expanded may declare. Generated code may declare `ANY_NAME`."""
        expanded = {scope.origin for scope in self.with_expansions}
        names: set[str] = set()
        for scope in self.with_expansions:
            for item in scope.items:
                if item.kind == "invocation" and item not in expanded and scope.enabled(item.attributes):
                    names |= self._names_from(item)
        return frozenset(names)

    def _names_from(self, invocation: Item) -> set[str]:
        text = invocation.head
        if invocation.name.rpartition("::")[2] == "include":
            arguments = _ARGUMENTS.search(text)
            literal = _FILE_NAME.fullmatch(arguments[1]) if arguments else None
            if literal is None:
                return {ANY_NAME}
            path = joined(self.file.path.parent, string_value(literal[1].decode()))
            text = self.crate.project.files.get(path).text
        return {
            word.decode() for found in _DECLARATION.findall(only_code(text)) for word in _WORD.findall(b"".join(found))
        }

    @cached_property
    def macro_use_crates(self) -> list[Item]:
        uses = (item for item in self.items if item.kind == "use" and b"extern crate" in item.head)
        return [item for item in uses if b"macro_use" in b"".join(item.attributes) and self.enabled(item.attributes)]

    @cached_property
    def by_name(self) -> dict[str, list[Declared]]:
        """What the features leave out comes last: it is still analysed, and may be the only one."""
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
            if child:
                child.origin = item
                child.in_tests = child.in_tests or cfg.is_for_tests(item.attributes)
        return self._children[item]

    def children(self) -> "list[Module]":
        return [child for items in self.module_items.values() for item in items if (child := self.child(item))]

    def _open(self, item: Item) -> "Module | None":
        files = self.crate.project.files
        paths = [meta.value for meta in cfg.metas(item.attributes, "path", self.crate.features)]
        written = paths[0] if paths else None
        if paths and written is None:  # an undecided `cfg_attr` chooses the file
            return None
        base = self.folder if self.named.is_inline else self.file.path.parent  # what `#[path]` counts from
        folder = self.folder / item.name
        if item.children is not None:
            return Module(self.crate, self, item.name, self.file, base / written if written else folder, item.children)
        if written:
            path = joined(base, written)
            folder = path.parent
        else:
            path = self._real_folder / f"{item.name}.rs"
            if not files.is_file(path):
                path = joined(folder, "mod.rs")
            elif path.is_symlink():
                path = joined(self.folder, path.name)
        if not files.is_file(path) or any(module.file.path == path for module in self.ancestors()):
            return None
        return Module(self.crate, self, item.name, files.get(path), folder, None)

    @cached_property
    def _real_folder(self) -> Path:
        return joined(self.folder, ".")

    def with_inline_modules(self) -> Iterator["Module"]:
        yield self
        for items in self.module_items.values():
            for item in items:
                if item.children is not None and (child := self.child(item)):
                    yield from child.with_inline_modules()

"""Makes a call name another function, and keeps the file's imports right for all who rely on them."""

import re
from collections.abc import Iterator, Sequence

from ..analysis.recording.record import Site
from ..project.definitions import Code, Declared, External
from ..project.modules import Module
from ..project.names import Definition
from ..syntax import ir
from ..syntax.declarations import Import, Segments
from ..syntax.outline import Item
from ..syntax.tokens import only_code
from .edits import Edit, insertion, placed, replacing

_MODULE_FILE = re.compile(rb"\bmod\s+[^\s;{]+\s*;|\binclude\s*!")
_MACRO_CALL = re.compile(rb"(\w+)\s*!\s*[(\[{]")
_LINE_END = re.compile(rb"\r?\n")
_COMMA_AFTER = re.compile(rb"[ \t]*,[ \t]*")


def resolved(scope: Module, segments: Segments, is_value: bool = True) -> Definition | None:
    found, rest = scope.crate.project.names.resolve(scope, segments, is_value)
    return None if rest else found


def crate_and_name(found: Definition | None) -> tuple[str, str] | None:
    """The same for every path to one of candle's items, whether or not its source is followed."""
    if isinstance(found, External):
        return found.path[0], found.path[-1]
    return (found.module.crate.target.name, found.name) if isinstance(found, Declared) else None


def dependency_name(scope: Module, package: str) -> str | None:
    """What the code calls a dependency, which Cargo.toml may rename."""
    dependencies = scope.crate.package.dependencies
    return next((key.replace("-", "_") for key, wanted in dependencies.items() if wanted.package == package), None)


class Callee:
    """The path in front of a call's arguments. Its edits count from the start of the file."""

    def __init__(self, site: Site, call: ir.Call, path: ir.Path) -> None:
        self._site = site
        self._call = call
        self._segments = path.segments
        self._module = site.code.module.named
        self._above = set(self._module.ancestors())
        self.scope = site.code.scope(path.scope)
        self.target = resolved(self.scope, path.segments)
        self._import = self._find_import()

    def _find_import(self) -> tuple[Module, Import, Item] | None:
        for scope in self.scope.ancestors() if len(self._segments) == 1 else ():
            if imports := scope.imports.get(self._segments[0]):
                return scope, *imports[0]
            if scope is self._module:
                break
        return None

    def paths_to(self, sibling: str) -> Iterator[Segments]:
        """Where the code could reach a function that stands beside the target, the most natural path first."""
        homes = [self._import[1].path[:-1] if self._import else self._segments[:-1]]
        if isinstance(self.target, Declared) and self.target.module.crate is self._module.crate:
            homes.append(("crate", *self.target.module.path[1:]))
        elif candle_nn := dependency_name(self.scope, "candle-nn"):
            homes.append((candle_nn,))
        return ((*home, sibling) for home in homes if self._is_reachable((*home, sibling)))

    def _is_reachable(self, path: Segments) -> bool:
        """Name resolution does not look at privacy, since the code that it follows compiles."""
        if len(path) == 1:
            return path[0] not in self._site.code.body.names
        for length in range(1, len(path)):
            home = resolved(self.scope, path[:length], False)
            if isinstance(home, Module) and home not in self._above and not self._is_exported(home, path[length]):
                return False
        return True

    def _is_exported(self, home: Module, name: str) -> bool:
        items = [*home.module_items.get(name, ()), *(declared.item for declared in home.by_name.get(name, ()))]
        items += [item for _, item in home.imports.get(name, ())]
        items = items or [item for _, item in home.imports.get("*", ())]
        for item in items:
            visibility = b"".join(only_code(item.head).split())
            if visibility.startswith(b"pub(crate)") and home.crate is self._module.crate:
                return True
            if visibility.startswith(b"pub(super)") and home.parent in self._above:
                return True
            if item.public and not visibility.startswith(b"pub("):
                return True
        return False

    def calling(self, path: Segments, together: Sequence[Site]) -> list[Edit]:
        """`together` are all the calls that one fix edits, this one too. They come to the same edit of an import."""
        name = path[-1]
        if len(self._segments) > 1:
            return self._renamed(name) if path[:-1] == self._segments[:-1] else self._rewritten(path)
        in_scope = resolved(self.scope, (name,))
        is_shadowed = any(name in site.code.body.names for site in together)
        if len(path) == 1 or (not is_shadowed and _is_same(in_scope, resolved(self.scope, path))):
            return [*self._renamed(name), *self._without_import(together)]
        is_free = not is_shadowed and in_scope == External((name,)) and not self._is_mentioned(name, together)
        if is_free and (imported := self._with_import(path, together)):
            return [*self._renamed(name), imported]
        return [*self._rewritten(path), *self._without_import(together)]

    def calling_local(self, name: str) -> list[Edit]:
        """For a function of the same module."""
        return [*self._rewritten((name,)), *self._without_import([self._site])]

    def _renamed(self, name: str) -> list[Edit]:
        end = self._call.name_end
        return placed(self._site, Edit(end - len(self._segments[-1].encode()), end, name))

    def _rewritten(self, path: Segments) -> list[Edit]:
        text = self._site.code.item.text
        return placed(self._site, replacing(text, self._call.start, self._call.name_end, "::".join(path)))

    def _imported_name(self) -> re.Match[bytes] | None:
        """The callee's name in its `use`, if that is a plain, private one that may be edited."""
        if self._import is None or self._module.function:
            return None
        scope, imported, item = self._import
        is_plain = scope is self._module and len(scope.imports[imported.name]) == 1 and not item.attributes
        if not is_plain or item.public or imported.path[-1] != imported.name:
            return None
        name = re.compile(rb"\b%s(?=\s*[,;}])" % re.escape(imported.name.encode()))
        found = list(name.finditer(only_code(scope.file.text), item.start, item.end))
        return found[0] if len(found) == 1 else None

    def _with_import(self, path: Segments, together: Sequence[Site]) -> Edit | None:
        old = self._imported_name()
        if old is None or self._import is None or self._import[1].path[:-1] != path[:-1]:
            return None
        if not self._is_still_needed(old, together):
            return Edit(*old.span(), path[-1])
        if _is_in_braces(old):
            return insertion(old.end(), f", {path[-1]}")
        return Edit(*old.span(), f"{{{old[0].decode()}, {path[-1]}}}")

    def _without_import(self, together: Sequence[Site]) -> list[Edit]:
        old = self._imported_name()
        if old is None or self._import is None or self._is_still_needed(old, together):
            return []
        text, item = self._module.file.text, self._import[2]
        if b"{" not in old.string[item.start : item.end]:
            starts_line = item.start == 0 or text.endswith(b"\n", 0, item.start)
            line_end = _LINE_END.match(text, item.end) if starts_line else None
            return [replacing(text, item.start, line_end.end() if line_end else item.end, "")]
        if not _is_in_braces(old):
            return []
        if comma := _COMMA_AFTER.match(text, old.end()):
            return [Edit(old.start(), comma.end(), "")]
        is_last = old.string[old.end() :].lstrip().startswith(b"}")
        return [Edit(*old.span(), "")] if is_last else []

    def _is_still_needed(self, imported: re.Match[bytes], together: Sequence[Site]) -> bool:
        calls = [site.code.place(0, site.node.name_end).end for site in together if type(site.node) is ir.Call]
        return self._is_mentioned(self._segments[0], together, [imported.end(), *calls])

    def _is_mentioned(self, name: str, together: Sequence[Site], except_at: Sequence[int] = ()) -> bool:
        """By the module, by those below it, which `use super::*` gives its imports, or by a macro that they call."""
        modules = [self._module]
        for module in modules:
            modules += module.children()
        variables = [end for site in together for end in _variable_ends(site.code, name)]
        declared_files = 0
        for file, module in {module.file: module for module in reversed(modules)}.items():
            text = only_code(file.text)
            declared_files += len(_MODULE_FILE.findall(text))
            known = {*except_at, *variables} if file is self._module.file else set()
            macros = (module.macro((called.decode(),)) for called in set(_MACRO_CALL.findall(text)))
            if _mentions(text, name) - known or any(_mentions(only_code(macro), name) for macro in macros if macro):
                return True
        # A file that is not among the modules may mention anything.
        return declared_files != sum(1 for module in modules[1:] if not module.is_inline)


def _is_same(ours: Definition | None, theirs: Definition | None) -> bool:
    if isinstance(ours, External) and isinstance(theirs, External):
        return crate_and_name(ours) == crate_and_name(theirs)
    return ours is theirs


def _is_in_braces(name: re.Match[bytes]) -> bool:
    return name.string[: name.start()].rstrip().endswith((b"{", b","))


def _variable_ends(code: Code, name: str) -> list[int]:
    """In its file, for each mention of a variable of this name."""
    return [code.place(0, end).end for slot, _, end in code.body.mentions if code.body.names[slot] == name]


def _mentions(code: bytes, name: str) -> set[int]:
    """Where the name ends, wherever it is not a field, a method, or an item of candle-nn by its full path."""
    word = rb"(?P<owner>(?<!\.)\.\s*|\bcandle_nn\s*::\s*)?\b%s\b(?!\s*:[^:])" % re.escape(name.encode())
    return {found.end() for found in re.finditer(word, code) if not found["owner"]}

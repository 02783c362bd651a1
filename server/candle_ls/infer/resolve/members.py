"""Finds the methods and constants of a type, and the implementations of a trait."""

from collections.abc import Iterator

from ...project.definitions import Adt, Code, Constant, Function, Impl, Trait
from ...project.modules import Module
from ...project.workspace import Crate
from ..domain.values import Generics, Type
from .types import Types

Head = Adt | Trait | str


class Members:
    def __init__(self, types: Types) -> None:
        self._types = types
        self._found: dict[tuple[Head, str, Crate], list[Code]] = {}
        self._impls: dict[tuple[Crate, Adt | Trait | None, str], list[Impl]] = {}
        self._ends: dict[Impl, tuple[Type | None, Type | None]] = {}

    def ends(self, impl: Impl) -> tuple[Type | None, Type | None]:
        """The type and the trait. A blanket implementation has the type `_`."""
        if impl not in self._ends:
            declared = impl.declaration
            generics = tuple((generic.name, Type("_")) for generic in declared.generics)
            trait = declared.trait and self._types.resolve(declared.trait, impl.module, generics)
            self._ends[impl] = self._types.resolve(declared.target, impl.module, generics), trait
        return self._ends[impl]

    def find(self, head: Head, name: str, viewer: Crate) -> list[Code]:
        """Inherent members first. There are several where a generic trait is implemented more than once."""
        key = head, name, viewer
        if key not in self._found:
            self._found[key] = self._search(head, name, viewer)
        return self._found[key]

    def _search(self, head: Head, name: str, viewer: Crate) -> list[Code]:
        if isinstance(head, Trait):
            return [member] if isinstance(member := head.members.get(name), Code) else []
        if isinstance(head, str):
            return self._among(self._mentioning(viewer, None, name), (head, "_"), name)
        near = [impl for module in head.module.with_inline_modules() for impl in module.impls]
        found = self._among(near, (head,), name)
        if found and name not in ("from", "try_from"):
            return found
        return list(dict.fromkeys(found + self._among(self._mentioning(viewer, head, head.name), (head,), name)))

    def _among(self, impls: list[Impl], heads: tuple[Head, ...], name: str) -> list[Code]:
        found: list[tuple[bool, bool, Code]] = []
        for impl in impls:
            member = impl.members.get(name)
            if member is None and b" for " not in impl.item.head.replace(b"\n", b" "):
                continue
            target, trait = self.ends(impl)
            if target and target.head in heads:
                member = member or (trait.head.members.get(name) if trait and isinstance(trait.head, Trait) else None)
                if isinstance(member, Function | Constant):
                    found.append((not (impl.enabled and member.enabled), trait is not None, member))
        best = min((rank[:2] for rank in found), default=None)
        return [member for *rank, member in found if tuple(rank) == best]

    def is_in_scope(self, member: Code, scope: Module) -> bool:
        """Whether its trait is."""
        declared = self.ends(member.owner)[1] if isinstance(member.owner, Impl) else None
        trait = declared.head if declared else member.owner
        return isinstance(trait, Trait) and scope.crate.project.names.resolve(scope, (trait.name,), False)[0] is trait

    def generics_for(self, member: Code, owner: Type) -> Generics:
        """What `Self` and the implementation's type parameters are, for a member that is reached through a type."""
        if isinstance(member.owner, Impl) and not member.owner.generics:
            return ()
        found: Generics = (("Self", owner),)
        if isinstance(member.owner, Impl):
            target, names = member.owner.declaration.target, {generic.name for generic in member.owner.generics}
            pairs = ((target, owner), *zip(target.args, owner.args, strict=False))
            found += tuple((written.path[0], given) for written, given in pairs if given and written.path[0] in names)
        return found

    def implementations(self, trait: Trait, viewer: Crate) -> list[Impl]:
        impls = self._mentioning(viewer, trait, trait.name)
        return [impl for impl in impls if (ends := self.ends(impl))[1] and ends[1].head is trait and not impl.in_tests]

    def _mentioning(self, viewer: Crate, home: Adt | Trait | None, word: str) -> list[Impl]:
        crates = dict.fromkeys([viewer, *viewer.package.libraries, *([home.module.crate] if home else [])])
        for crate in crates:
            if (crate, home, word) not in self._impls:
                self._impls[crate, home, word] = [
                    impl for module in _modules_with(crate, home, word) for impl in module.impls
                ]
        return [impl for crate in crates for impl in self._impls[crate, home, word]]


def _modules_with(crate: Crate, home: Adt | Trait | None, word: str) -> Iterator[Module]:
    """A file that has a `Config` of its own, and never names the other's module, means its own."""
    written, namesake = word.encode(), f"struct {word} ".encode()
    for module in crate.modules.values():
        file = module.file
        if written in file.impl_words:
            is_apart = home and file is not home.module.file and home.module not in module.ancestors()
            if not (home and is_apart and namesake in file.text and home.module.named.name.encode() not in file.words):
                yield from module.with_inline_modules()

"""Finds the methods, constants and types of a type, and the implementations of a trait."""

from collections.abc import Iterator

from ...project.definitions import Adt, Alias, Code, Function, Impl, Trait
from ...project.modules import Module
from ...project.names import Names
from ...project.workspace import Crate
from ...syntax import declarations
from ..domain.rust_types import ANY, Generics, Type
from .inference import LITERALS, may_be, unify
from .types import COUNTED, POINTERS, Types

Head = Adt | Trait | str
Candidate = tuple[Impl, Code | Alias]
_CONVERSIONS = {"from": "From", "try_from": "TryFrom"}
# A type that derives one has no implementation of it elsewhere, so no other file is searched.
_DERIVABLE = {"clone": "Clone", "eq": "PartialEq"}
_POINTER_WORDS = frozenset(name.encode() for name in POINTERS)


class Members:
    def __init__(self, names: Names) -> None:
        self.types = Types(names, self._associated_type)
        self._candidates: dict[tuple[Head, str, Crate, bool], list[Candidate]] = {}
        self._found: dict[tuple[Type, str, Crate, Head | None], list[Code]] = {}
        self._impls: dict[tuple[Crate, Adt | Trait | None, str], list[Impl]] = {}
        self._ends: dict[Impl, tuple[Type | None, Type | None]] = {}
        self._own_clones: dict[tuple[Type, Crate], bool] = {}
        self._pointers: dict[Adt | Trait, list[Impl]] = {}
        self._for_pointers: dict[tuple[Function, Type], list[Function]] = {}
        self._with_traits: dict[Crate, dict[bytes, list[Module]]] = {}

    def ends(self, impl: Impl) -> tuple[Type | None, Type | None]:
        """The type and the trait. A blanket implementation has the type `_`."""
        if impl not in self._ends:
            declared = impl.declaration
            generics = tuple((generic.name, ANY) for generic in declared.generics)
            trait = declared.trait and self.types.resolve(declared.trait, impl.module, generics)
            self._ends[impl] = self.types.resolve(declared.target, impl.module, generics), trait
        return self._ends[impl]

    def find(self, owner: Type, name: str, viewer: Crate, trait: Head | None = None) -> list[Code]:
        """Of one trait, or else the inherent ones before any trait's. Several if nothing tells them apart."""
        key = owner, name, viewer, trait
        if key not in self._found:
            self._found[key] = self._choose(owner, name, viewer, trait)
        return self._found[key]

    def function(self, owner: Type, name: str, viewer: Crate, trait: Head | None = None) -> Function | None:
        """If there is just one."""
        found = self.find(owner, name, viewer, trait)
        return found[0] if len(found) == 1 and isinstance(found[0], Function) else None

    def _choose(self, owner: Type, name: str, viewer: Crate, trait: Head | None) -> list[Code]:
        if isinstance(owner.head, Adt) and name in _DERIVABLE and _DERIVABLE[name] in owner.head.derives and not trait:
            return [one for _, one in self._candidates_for(owner.head, name, viewer, False) if isinstance(one, Code)][
                :1
            ]
        if isinstance(owner.head, Trait):
            declared = owner.head.members.get(name)
            return [declared] if isinstance(declared, Code) else []
        ranked: list[tuple[tuple[bool, bool, bool], Code]] = []
        for is_thorough in (False, True):
            for impl, member in self._candidates_for(owner.head, name, viewer, is_thorough):
                target, implemented = self.ends(impl)
                is_of_the_trait = trait is None or (implemented is not None and implemented.head == trait)
                if isinstance(member, Code) and is_of_the_trait and may_be(target, owner):
                    is_disabled = not (impl.enabled and member.enabled)
                    ranked.append(((is_disabled, implemented is not None, target == ANY), member))
            if ranked and name not in _CONVERSIONS:
                break
        best = min((rank for rank, _ in ranked), default=None)
        return list(dict.fromkeys(member for rank, member in ranked if rank == best))

    def _candidates_for(self, head: Adt | str, name: str, viewer: Crate, is_thorough: bool) -> list[Candidate]:
        """Most members stand beside their type, so that file is looked at first."""
        key = head, name, viewer, is_thorough
        if key not in self._candidates:
            impls: list[Impl] = []
            if isinstance(head, Adt) and not is_thorough:
                impls = [impl for module in head.module.with_inline_modules() for impl in module.impls]
            elif is_thorough:
                impls = self._mentioning(viewer, head, head.name) if isinstance(head, Adt) else []
                impls = impls + self._of_traits_with(name, viewer)
                if isinstance(head, str) and name in _CONVERSIONS:
                    impls += self._mentioning(viewer, None, _CONVERSIONS[name])
            self._candidates[key] = list(self._among(dict.fromkeys(impls), head, name))
        return self._candidates[key]

    def _among(self, impls: dict[Impl, None], head: Head, name: str) -> Iterator[Candidate]:
        for impl in impls:
            member: Code | Alias | None = impl.members.get(name)
            if member is None and b"for" not in impl.item.head:
                continue
            target, trait = self.ends(impl)
            if member is None and trait and isinstance(trait.head, Trait):
                member = trait.head.members.get(name)
            is_for_a_pointer = impl.declaration.target.path[-1] in POINTERS and target == ANY
            if member and target and not is_for_a_pointer and (head in LITERALS or target.head in (head, "_")):
                yield impl, member

    def _of_traits_with(self, name: str, viewer: Crate) -> list[Impl]:
        """The implementations of the workspace's traits that have a member of this name."""
        found = []
        for crate in dict.fromkeys([viewer, *viewer.package.libraries]):
            for file in self._files_by_trait_word(crate).get(name.encode(), ()):
                for declared in (declared for module in file.with_inline_modules() for declared in module.declared):
                    if isinstance(declared, Trait) and name in declared.members:
                        found += self.implementations(declared, viewer)
        return found

    def _files_by_trait_word(self, crate: Crate) -> dict[bytes, list[Module]]:
        if crate not in self._with_traits:
            files = self._with_traits[crate] = {}
            for module in crate.modules.values():
                for word in module.file.trait_words:
                    files.setdefault(word, []).append(module)
        return self._with_traits[crate]

    def methods_beside(self, owner: Type) -> list[Function]:
        """Those of a type that stand in its own file."""
        assert isinstance(owner.head, Adt)
        found = []
        for impl in (impl for module in owner.head.module.with_inline_modules() for impl in module.impls):
            target, _ = self.ends(impl)
            if target and target.head is owner.head and impl.enabled and not impl.in_tests:
                methods = (one for one in impl.members.values() if isinstance(one, Function) and one.enabled)
                found += [one for one in methods if one.signature.is_method]
        return found

    def has_own_clone(self, declared: Type, viewer: Crate) -> bool:
        """Whether a clone of it may run a hand-written `Clone`."""
        if (declared, viewer) not in self._own_clones:
            self._own_clones[declared, viewer] = any(
                isinstance(one.head, Adt)
                and "Clone" not in one.head.derives
                and self.find(one, "clone", viewer, "Clone")
                for one in self._cloned_with(declared)
            )
        return self._own_clones[declared, viewer]

    def may_hold_own_clone(self, declared: Type, viewer: Crate) -> bool:
        """A value may hold more than its type shows."""
        is_generic = isinstance(declared.head, Adt) and bool(declared.head.declaration.generics)
        return is_generic or self.has_own_clone(declared, viewer)

    def _cloned_with(self, declared: Type) -> list[Type]:
        found, seen = [declared], set[Adt]()
        for one in found:
            found += filter(None, one.args)
            if isinstance(adt := one.head, Adt) and "Clone" in adt.derives and adt not in seen:
                seen.add(adt)
                for variant in adt.variants.values():
                    types = self.types.fields(Type(adt), variant.name)
                    owned = (field for field in variant.fields if field.type.path[-1] not in COUNTED)
                    found += filter(None, (types[field.name] for field in owned))
        return found

    def for_pointers(self, member: Function, owner: Type) -> list[Function]:
        """The functions that run instead of this one if the type is behind a `Box` or an `Arc`."""
        if (member, owner) not in self._for_pointers:
            homes = [home for home in (owner.head, self.trait_of(member)) if isinstance(home, (Adt, Trait))]
            impls = dict.fromkeys(impl for home in homes for impl in self._pointer_impls(home))
            found = (self._function_in(impl, member.name) for impl in impls if may_be(self.ends(impl)[0], owner))
            self._for_pointers[member, owner] = [one for one in found if one and one is not member]
        return self._for_pointers[member, owner]

    def of_pointer(self, pointer: str, owner: Type, name: str, scope: Module, trait: Head | None) -> list[Function]:
        """What `<Arc<T>>::name` may stand for, among the implementations for that pointer."""
        impls = [
            impl
            for impl in dict.fromkeys(self._of_traits_with(name, scope.crate))
            if impl.label == pointer and may_be(self.ends(impl)[0], owner)
        ]
        found = (one for impl in impls if (one := self._function_in(impl, name)))
        return [one for one in found if (self.trait_of(one) == trait if trait else self.is_in_scope(one, scope))]

    def _function_in(self, impl: Impl, name: str) -> Function | None:
        member, trait = impl.members.get(name), self.ends(impl)[1]
        if member is None and trait and isinstance(trait.head, Trait):
            member = trait.head.members.get(name)
        return member if isinstance(member, Function) else None

    def _pointer_impls(self, home: Adt | Trait) -> list[Impl]:
        """Only a trait's own crate can implement it for `Arc<T>`. The text spares the other files from being parsed."""
        if home not in self._pointers:
            modules = [home.module, *(home.module.crate.modules.values() if isinstance(home, Trait) else ())]
            name = home.name.encode()
            modules = [one for one in modules if one is home.module or name in one.file.impl_words]
            modules = [one for one in modules if not _POINTER_WORDS.isdisjoint(one.file.impl_words)]
            impls = (impl for one in modules for module in one.with_inline_modules() for impl in module.impls)
            self._pointers[home] = [impl for impl in impls if impl.label in POINTERS and impl.enabled]
        return self._pointers[home]

    def trait_of(self, member: Code) -> Head | None:
        declared = self.ends(member.owner)[1] if isinstance(member.owner, Impl) else None
        return declared.head if declared else member.owner if isinstance(member.owner, Trait) else None

    def is_in_scope(self, member: Code, scope: Module) -> bool:
        """Whether its trait is."""
        trait = self.trait_of(member)
        return isinstance(trait, Trait) and self.types.names.resolve(scope, (trait.name,), False)[0] is trait

    def generics_for(self, member: Code | Alias, owner: Type) -> Generics:
        """What `Self` and the implementation's type parameters are, for a member that is reached through a type."""
        impl = member.owner
        if isinstance(impl, Impl) and not impl.generics:
            return ()
        found = {"Self": owner}
        if isinstance(impl, Impl):
            unify(impl.declaration.target, owner, {generic.name for generic in impl.generics}, found)
        return tuple(found.items())

    def _associated_type(self, owner: Type, name: str, scope: Module) -> Type | None:
        if isinstance(owner.head, Trait) or owner == ANY:
            return None
        for is_thorough in (False, True):
            candidates = self._candidates_for(owner.head, name, scope.crate, is_thorough)
            found = [
                (impl, one) for impl, one in candidates if isinstance(one, Alias) and may_be(self.ends(impl)[0], owner)
            ]
            if len(found) == 1:
                impl, alias = found[0]
                unknown = tuple((generic.name, ANY) for generic in impl.generics)
                generics = (("Self", owner), *self.generics_for(alias, owner), *unknown)
                return self.types.resolve(declarations.declared_type(alias.item.head)[1], alias.module, generics)
        return None

    def implementations(self, trait: Trait, viewer: Crate) -> list[Impl]:
        impls = self._mentioning(viewer, trait, trait.name)
        is_for_tests = trait.in_tests
        implementing = (impl for impl in impls if (named := self.ends(impl)[1]) and named.head is trait)
        return [impl for impl in implementing if is_for_tests or not impl.in_tests]

    def _mentioning(self, viewer: Crate, home: Adt | Trait | None, word: str) -> list[Impl]:
        crates = dict.fromkeys([viewer, *viewer.package.libraries, *([home.module.crate] if home else [])])
        for crate in crates:
            if (crate, home, word) not in self._impls:
                modules = _modules_with(crate, home, word)
                self._impls[crate, home, word] = [impl for module in modules for impl in module.impls]
        beside = home.module.impls if home and home.module.function else []  # in a function's own block
        return list(dict.fromkeys([*beside, *(impl for crate in crates for impl in self._impls[crate, home, word])]))


def _modules_with(crate: Crate, home: Adt | Trait | None, word: str) -> Iterator[Module]:
    """The text only narrows the search: `ends` says what an implementation is for."""
    written = word.encode()
    for module in crate.modules.values():
        if written in module.file.impl_words and not (home and _has_only_a_namesake(module, home)):
            yield from module.with_inline_modules()


def _has_only_a_namesake(module: Module, home: Adt | Trait) -> bool:
    """A file that has a `Config` of its own, and never names the other's module, means its own."""
    file = module.file
    if file is home.module.file or home.module in module.ancestors():
        return False
    return f"struct {home.name} ".encode() in file.text and home.module.named.name.encode() not in file.words

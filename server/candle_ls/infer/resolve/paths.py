"""What a path in an expression stands for."""

import math
import re
from typing import NamedTuple

from ...project.definitions import Adt, Alias, Code, Constant, External, Function, Trait, Variant
from ...syntax import ir
from ...syntax.declarations import TypeRef
from .. import catalog
from ..domain.numbers import FLOATS, INTEGERS, Float
from ..domain.rust_types import ANY, Generics, Type, head_of
from ..domain.symbols import OPAQUE, Input, Label, Unknown
from ..domain.values import NONE, BuiltinRef, Constructor, FunctionRef, Struct, Value
from .members import Head, Members
from .types import POINTERS, canonical

ORDERING_VARIANTS = {name: Struct("Ordering", name) for name in ("Less", "Equal", "Greater")}
_CONSTANTS: dict[str, Value] = {
    "None": NONE,
    "Option::None": NONE,
    "PhantomData": (),
    **{f"Ordering::{name}": value for name, value in ORDERING_VARIANTS.items()},
    **{f"{name}::MAX": kind(kind.most) for name, kind in INTEGERS.items()},
    **{f"{name}::MIN": kind(kind.least) for name, kind in INTEGERS.items()},
    **{f"{name}::BITS": INTEGERS["u32"](kind.bits) for name, kind in INTEGERS.items()},
    **{f"{name}::consts::PI": Float.of(math.pi, name) for name in FLOATS},
    **catalog.CONSTANTS,
}
_FLOAT_TYPES = {name: Type(name) for name in FLOATS}  # of constants such as `f32::INFINITY`
_MAKERS = {*catalog.ROOTS, f"{catalog.VARMAP}::new", f"{catalog.VARMAP}::default"}
_MAKER_NAMES = {name.rpartition("::")[2] for name in _MAKERS}
_TELLING_NAMES = "|".join(sorted(name for name in _MAKER_NAMES if "_" in name))
# Each alternative starts at the `::`, which the search can skip to.
_MAY_MAKE_ROOT = re.compile(
    rf"::(?:{_TELLING_NAMES}|(?<=Builder::)zeros|(?<=Content::)read|(?<=safetensors::)load"
    r"|(?<=MmapedSafetensors::)|(?<=VarMap::))".encode()
)


class ConstantRef(NamedTuple):
    """Its value is worked out at each use, so that the use depends on its text."""

    constant: Constant
    generics: Generics


Resolved = Value | ConstantRef


class Paths:
    """Remembers each answer until the body that holds the path changes."""

    def __init__(self, members: Members) -> None:
        self.members = members
        self.types = members.types
        self._makes_root: dict[Function, bool] = {}
        self._known: dict[Code, dict[tuple[ir.Path, Generics], Resolved]] = {}

    def forget(self, function: Function) -> None:
        self._known.pop(function, None)
        self._makes_root.pop(function, None)

    def makes_root(self, function: Function) -> bool:
        """Whether its own body makes a root builder. The text only spares most bodies from being lowered."""
        if function not in self._makes_root:
            paths = function.body.paths if _MAY_MAKE_ROOT.search(function.item.body or b"") else ()
            targets = (self.resolve(function, (), path) for path in paths if path.segments[-1] in _MAKER_NAMES)
            self._makes_root[function] = any(isinstance(one, BuiltinRef) and one.name in _MAKERS for one in targets)
        return self._makes_root[function]

    def resolve(self, code: Code, generics: Generics, path: ir.Path) -> Resolved:
        known = self._known.get(code)
        if known is None:
            known = self._known[code] = {}
        found = known.get((path, generics))
        if found is None:
            found = known[path, generics] = _Lookup(self.members, code, generics, path).run()
        return found


class _Lookup:
    def __init__(self, members: Members, code: Code, generics: Generics, path: ir.Path) -> None:
        self._members = members
        self._code = code
        self._path = path
        self._scope = code.scope(path.scope)
        self._generics = generics + members.types.own_generics(code)
        self._written = tuple(map(self._type, path.generics))

    def _type(self, written: TypeRef) -> Type | None:
        return self._members.types.resolve(written, self._scope, self._generics)

    def run(self) -> Resolved:
        path, segments = self._path, self._path.segments
        if of_a_pointer := self._of_pointer():
            return of_a_pointer
        if path.owner and (path.trait or not path.owner.path[0].isidentifier()):
            return self._qualified(path.owner)
        if bound := next((bound for name, bound in self._generics if name == segments[0]), None):
            return self._of_parameter(bound)
        names = self._members.types.names
        found, rest = names.resolve(self._scope, segments, True)
        if (found is None and len(segments) == 1) or (isinstance(found, External) and len(found.path) == 1):
            # A struct with named fields, and an alias, are names of types alone.
            as_type, _ = names.resolve(self._scope, segments, False)
            found = as_type if isinstance(as_type, Alias) else found
        if isinstance(found, Function) and found.path in catalog.KERNELS:
            return BuiltinRef(canonical(found.path))
        if isinstance(found, Function):
            return FunctionRef(found, self._paired(found))
        if isinstance(found, Constant):
            return ConstantRef(found, ())
        if isinstance(found, Variant):
            return Constructor(found.adt, found.name, tuple(map(self._type, path.owner.args if path.owner else ())))
        owner_args = path.owner.args if path.owner else () if rest else path.generics
        if isinstance(found, (Adt, Trait, Alias)):
            owner = self._type(TypeRef(segments[: len(segments) - len(rest)], owner_args))
            if owner:
                return self._member(owner, rest)
        if isinstance(found, External):
            owner = self._type(TypeRef(segments[:-1], owner_args if path.owner else ())) if len(segments) > 1 else None
            is_float_constant = found.path[-2:-1] == ("consts",)
            return self._external("::".join(found.path[-3:]) if is_float_constant else canonical(found.path), owner)
        return self._not_found()

    def _not_found(self) -> Unknown:
        return Unknown(f"`{'::'.join(self._path.segments)}`, which does not stand for one known item")

    def _of_pointer(self) -> Resolved | None:
        """`<Arc<T>>::load`, where a trait is implemented for the pointer itself."""
        path, written = self._path, self._path.owner
        if written is None or written.path[-1] not in POINTERS or (owner := self._type(written)) is None:
            return None
        trait = self._type(path.trait) if path.trait else None
        found = self._members.of_pointer(written.path[-1], owner, path.segments[-1], self._scope, head_of(trait))
        if not found:
            return None
        function = found[0]
        if len(found) > 1 or isinstance(function.owner, Trait):  # a default body would not see the pointer
            return self._not_found()
        return FunctionRef(function, self._members.generics_for(function, owner) + self._paired(function))

    def _qualified(self, written: TypeRef) -> Resolved:
        owner, trait = self._type(written), self._path.trait and self._type(self._path.trait)
        if owner is None or (written.path[-1] in POINTERS and trait and isinstance(trait.head, Trait)):
            return self._not_found()
        name = self._path.segments[-1]
        if own := self._declared_member(owner, name, trait.head if trait else None):
            return own
        if trait and isinstance(trait.head, Trait):
            return self._member(trait, (name,))
        return self._member(owner, (name,))

    def _of_parameter(self, bound: Type) -> Resolved:
        first, *rest = self._path.segments
        if not rest and first != "Self":
            return _constant_parameter(first, bound)
        is_variant = bool(rest) and isinstance(bound.head, Adt) and rest[0] in bound.head.variants
        if len(rest) == 2 and not is_variant:
            associated = self._type(TypeRef((first, rest[0])))
            return self._member(associated, (rest[1],), True) if associated else self._not_found()
        if len(rest) == 1 and rest[0][0].isupper() and not is_variant:
            associated = self._type(TypeRef((first, rest[0])))
            if associated and isinstance(associated.head, Adt):  # `Self::State { h, c }`
                return self._member(associated, ())
        is_generic = first != "Self" or isinstance(self._code.owner, Trait)
        return self._member(bound, tuple(rest), is_generic)

    def _paired(self, function: Function) -> Generics:
        pairs = zip(function.signature.generics, self._written, strict=False) if self._written else ()
        return tuple((generic.name, given) for generic, given in pairs if given)

    def _member(self, owner: Type, rest: tuple[str, ...], is_generic: bool = False) -> Resolved:
        """Generic code sees only the members of traits, even where the type has its own of that name."""
        head, name = owner.head, rest[0] if rest else ""
        if isinstance(head, Adt) and name in head.variants:
            return Constructor(head, name, owner.args)
        if is_generic and owner != ANY:
            for trait in self._traits_with(name):
                if own := self._declared_member(owner, name, trait):
                    return own
        if isinstance(head, str):
            return self._external("::".join((head, *rest)), owner)
        return self._declared_member(owner, name) or BuiltinRef(f"{head.name}::{name}", self._written, owner)

    def _traits_with(self, name: str) -> list[Head]:
        code = self._code
        bounds = [
            self._type(bound)
            for generic in code.type_parameters
            if generic.name == self._path.segments[0]
            for bound in generic.bounds
        ]
        traits = [*(bound.head for bound in bounds if bound), *([code.owner] if isinstance(code.owner, Trait) else [])]
        return [
            trait for trait in traits if isinstance(trait, str) or (isinstance(trait, Trait) and name in trait.members)
        ]

    def _declared_member(self, owner: Type, name: str, trait: Head | None = None) -> Resolved | None:
        found = self._members.find(owner, name, self._code.module.crate, trait)
        if len(found) > 1 and trait is None:
            found = [member for member in found if self._members.is_in_scope(member, self._scope)]
        if len(found) != 1 or name in ("from", "try_from"):
            return None
        member, generics = found[0], self._members.generics_for(found[0], owner)
        if isinstance(member, Function):
            return FunctionRef(member, generics + self._paired(member))
        assert isinstance(member, Constant)
        return Input(member.short_name, member) if isinstance(owner.head, Trait) else ConstantRef(member, generics)

    def _external(self, name: str, owner: Type | None) -> Resolved:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        kind, _, last = name.rpartition("::")
        if last in catalog.ENUMS.get(kind, ()) and kind not in catalog.ENUMS_WITH_FIELDS:
            return Struct(kind, last)
        if last.isupper() and len(last) > 1 and name not in catalog.CONFIGS:
            return (owner and self._declared_member(owner, last)) or Label(
                name, None, OPAQUE, declared=_FLOAT_TYPES.get(kind)
            )
        return BuiltinRef(name, self._written, owner)


def _constant_parameter(name: str, bound: Type) -> Value:
    if bound.constant is not None:
        return bound.constant
    return bound.head == "true" if bound.head in ("true", "false") else Unknown(f"the const parameter `{name}`", bound)

"""Declared types, resolved. Also what a type holds, which decides whether a call is worth following."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from ...project.definitions import Adt, Alias, Code, Constant, External, Function, Impl, Trait
from ...project.modules import Module
from ...project.names import Names
from ...syntax import declarations, ir
from ...syntax.declarations import BOUNDS, SLICE, TUPLE, Generic, Segments, TypeRef
from .. import catalog
from ..domain.documents import JSON_VALUE
from ..domain.numbers import FLOATS, INTEGERS
from ..domain.rust_types import ANY, CELLS, MAPS, SETS, Generics, Type
from ..limits import MAX_TYPE_DEPTH

# What a type holds.
BUILDER, TENSORS, VARIABLES, FOREIGN = 1, 2, 4, 8

POINTERS = frozenset({"Box", "Arc", "Rc", "Cow", "Pin"})
COUNTED = ("Arc", "Rc")
IS_COUNTED = Type("Rc")  # the second argument of a cell that is directly inside an `Rc` or an `Arc`
_STD = ("std", "core", "alloc")
_TRANSPARENT = POINTERS | {"Into", "AsRef", "Borrow", "LazyLock", "LazyCell", "once_cell::Lazy"}
_SAME_AS = {"str": "String", "PathBuf": "String", "Path": "String", SLICE: "Vec", "VecDeque": "Vec"}
_SAME_AS |= {"ToString": "String", "IntoIterator": "Iterator", "RangeInclusive": "Range"}
_SAME_AS |= {f"parking_lot::{name}": f"parking_lot {name}" for name in ("Mutex", "RwLock")}
_PLAIN = {*INTEGERS, *FLOATS, *MAPS, *SETS, "bool", "char", "String", "Vec", "Option", "Result", "Range", TUPLE}
_PLAIN |= {
    "Iterator",
    "Error",
    "Ordering",
    JSON_VALUE,
    "serde_json::Map",
    "candle_core::Shape",
    "candle_core::CudnnFwdAlgo",
}
_PLAIN |= {*catalog.CONFIGS, *catalog.ENUMS}
_LITERAL_VALUE = re.compile(rb"=\s*(\d[\d_]*)\s*;$")
_MARKERS = ("Send", "Sync", "Clone", "Copy", "Debug", "Sized")

AssociatedType = Callable[[Type, str, Module], Type | None]


@lru_cache(maxsize=8192)
def canonical(path: Segments) -> str:
    """One name for all the ways to reach an item: `candle_nn::linear`, `HashMap::new`."""
    if len(path) == 1 or path[0][:1].isupper() or path[0] in _PLAIN or path[0] == "str":
        return "::".join(path)
    first = next((at for at, name in enumerate(path) if name[:1].isupper()), len(path) - 1)
    has_namesake = path[first:] == ("from_fn",) if path[0] in _STD else path[first - 1] in catalog.NAMESAKE_MODULES
    if has_namesake:
        first -= 1
    item = "::".join(path[first:])
    if path[0] in _STD and path[1] in _PLAIN:
        return "::".join(path[1:])
    is_everywhere = (path[0] in _STD and item[:1].isupper()) or path[first] in ("Result", "Ok")
    return item if is_everywhere else f"{'std' if path[0] in _STD else path[0]}::{item}"


def is_plain(declared: Type | None) -> bool:
    """A flag, a number, a text, a device or an enum, as against a config."""
    if declared is None:
        return False
    if isinstance(declared.head, Adt):
        return "" not in declared.head.variants and "Deserialize" not in declared.head.derives
    is_known = declared.head in _PLAIN or declared.head == "candle_core::Device"
    is_config = declared.head in catalog.CONFIGS or declared.head == JSON_VALUE
    return is_known and not is_config and all(map(is_plain, declared.args))


def is_concrete(declared: Type | None) -> bool:
    """As against a type parameter, a trait, or a type of which nothing is known."""
    if declared is None or isinstance(declared.head, Trait):
        return False
    head = declared.head
    return isinstance(head, Adt) or (head in _PLAIN and head != "Iterator") or head.startswith("candle_")


def is_actual(declared: Type | None) -> bool:
    """Whether it can be the argument of a type parameter or of a const parameter."""
    return declared is not None and (is_concrete(declared) or declared.constant is not None)


def converted_slots(code: Code) -> Iterator[int]:
    """Of the parameters that are declared as `impl Into<T>`. Their type is `T`, so the call converts them."""
    if isinstance(code, Function):
        bounds = {generic.name: generic.bounds for generic in code.signature.generics}
        for pattern, parameter in zip(code.body.parameters, code.signature.parameters, strict=False):
            written = bounds.get(parameter.type.path[0], (parameter.type, *parameter.type.args))
            if isinstance(pattern, ir.Bind) and any(bound.path[-1] == "Into" for bound in written):
                yield pattern.slot


class Types:
    """`associated` gives the type that an implementation for a type names so, as in `T::Item`."""

    def __init__(self, names: Names, associated: AssociatedType) -> None:
        self.names = names
        self._associated = associated
        self._resolved: dict[tuple[TypeRef, Module, Generics], Type | None] = {}
        self._holds: dict[Adt, int] = {}
        self._type_holds: dict[Type | None, int] = {None: FOREIGN}
        self._fields: dict[tuple[Type, str], dict[str, Type | None]] = {}
        self._signatures: dict[tuple[Function, Generics], tuple[Type | None, ...]] = {}
        self._own_generics: dict[Code, Generics] = {}

    def resolve(self, written: TypeRef, scope: Module, generics: Generics, depth: int = 0) -> Type | None:
        key = written, scope, generics
        if key not in self._resolved:
            self._resolved[key] = None  # a type that needs itself is not known
            if depth < MAX_TYPE_DEPTH:
                self._resolved[key] = self._resolve(written, scope, generics, depth)
        return self._resolved[key]

    def _resolve(self, written: TypeRef, scope: Module, generics: Generics, depth: int) -> Type | None:
        path = written.path
        bound = next((bound for name, bound in generics if name == path[0]), None)
        if bound or path[0] in ("_", "Self"):
            if bound and len(path) == 2:
                return self._associated(bound, path[1], scope)
            return bound if len(path) == 1 else None
        args = tuple(self.resolve(arg, scope, generics, depth + 1) for arg in written.args)
        if path[0] == BOUNDS:
            return _main_bound(args)
        found, rest = self.names.resolve(scope, path, False)
        if isinstance(found, Alias) and not rest:
            parameters, target = declarations.declared_type(found.item.head)
            return self.resolve(target, found.module, _paired(parameters, args), depth + 1)
        if isinstance(found, Adt) and len(rest) == 1:
            return self._associated(Type(found), rest[0], scope)
        if isinstance(found, (Adt, Trait)) and not rest:
            return Type(found, args)
        if not isinstance(found, External) or len(found.path) == 1:
            constant = None if args or path[0] in _PLAIN else _named_constant(scope, path)
            if constant or not isinstance(found, External):
                return constant
        name = canonical(found.path)
        if name in COUNTED and args and args[0] and args[0].head in CELLS:
            return Type(args[0].head, (args[0].arg(0), IS_COUNTED))
        if name in _TRANSPARENT:
            return args[0] if args else None
        return Type(_SAME_AS.get(name, name), args[:1] if name == "Result" else args)

    def own_generics(self, code: Code) -> Generics:
        """`Self`, and each type parameter as its bound: all that is known without a caller."""
        if code not in self._own_generics:
            owner, found = code.owner, Generics(())
            for generic in code.type_parameters:
                bound = _main_bound(tuple(self.resolve(one, code.module, found) for one in generic.bounds))
                found += ((generic.name, bound or ANY),)
            if isinstance(owner, Impl):
                own = self.resolve(owner.declaration.target, code.module, found)
            else:
                own = Type(owner) if owner else None
            self._own_generics[code] = (("Self", own), *found) if own else found
        return self._own_generics[code]

    def signature(self, function: Function, generics: Generics = ()) -> tuple[Type | None, ...]:
        """The type of each parameter, then of the result."""
        key = function, generics
        if key not in self._signatures:
            known, written = generics + self.own_generics(function), function.signature
            declared = (*(parameter.type for parameter in written.parameters), written.returns)
            self._signatures[key] = tuple(self.resolve(one, function.module, known) for one in declared)
        return self._signatures[key]

    def result(self, code: Code, generics: Generics) -> Type | None:
        """What a function returns, or a constant's type."""
        if isinstance(code, Function):
            return self.signature(code, generics)[-1]
        written = declarations.declared_type(code.item.head)[1]
        return self.resolve(written, code.module, generics + self.own_generics(code))

    def fields(self, owner: Type, variant: str = "") -> dict[str, Type | None]:
        if (owner, variant) not in self._fields:
            adt, found = owner.head, {}
            if isinstance(adt, Adt) and variant in adt.variants:
                known = (("Self", owner), *_paired(adt.declaration.generics, owner.args))
                for generic in adt.declaration.generics:
                    bound = _main_bound(tuple(self.resolve(one, adt.module, ()) for one in generic.bounds))
                    known += ((generic.name, bound or ANY),)
                found = {one.name: self.resolve(one.type, adt.module, known) for one in adt.variants[variant].fields}
            self._fields[owner, variant] = found
        return self._fields[owner, variant]

    def builders_among(self, declared: Sequence[Type | None]) -> list[int]:
        """Which of several parameters or fields are the builders that keys are relative to."""
        holding = {number: one for number, one in enumerate(declared) if one and self.holds(one) & BUILDER}
        direct = [number for number, one in holding.items() if one.head in catalog.BUILDER_TYPES]
        wrapped = [number for number, one in holding.items() if isinstance(one.head, Adt)]
        return direct or wrapped or list(holding)

    def holds(self, declared: Type | None) -> int:
        held = self._type_holds.get(declared)
        if held is None:
            assert declared
            held = self._type_holds[declared] = self._find_held(declared)
        return held

    def _find_held(self, declared: Type) -> int:
        head, held = declared.head, 0
        if isinstance(head, Adt):
            held = self._adt_holds(head)
        elif isinstance(head, Trait):
            held = FOREIGN
        elif head in catalog.BUILDER_TYPES:
            return BUILDER
        elif head in (catalog.VAR, catalog.VARMAP):
            return VARIABLES
        elif head == declarations.FUNCTION:
            return FOREIGN
        elif head not in _PLAIN and not head.isdigit():
            held = TENSORS if head.startswith("candle_") and head != "candle_core::Device" else FOREIGN
        for arg in declared.args:
            held |= self.holds(arg)
        return held

    def _adt_holds(self, adt: Adt) -> int:
        """The union over every type that it reaches, so that the answer is the same from anywhere in a cycle."""
        if adt not in self._holds:
            held, reached = 0, {adt}
            queue = self._field_types(adt)
            for declared in queue:
                if declared and declared.head != declarations.FUNCTION:
                    queue += declared.args
                if not declared or not isinstance(head := declared.head, Adt) or head in self._holds:
                    held |= self.holds(declared and Type(declared.head))
                elif head not in reached:
                    reached.add(head)
                    queue += self._field_types(head)
            self._holds[adt] = held
        return self._holds[adt]

    def _field_types(self, adt: Adt) -> list[Type | None]:
        return [declared for variant in adt.variants for declared in self.fields(Type(adt), variant).values()]


def _named_constant(scope: Module, path: Segments) -> Type | None:
    """As a const argument or an array's length, if it is defined by a literal."""
    found, rest = scope.crate.project.names.resolve(scope, path, True)
    literal = _LITERAL_VALUE.search(found.item.head) if isinstance(found, Constant) and not rest else None
    return Type(literal[1].replace(b"_", b"").decode()) if literal else None


def _paired(parameters: tuple[Generic, ...], args: tuple[Type | None, ...]) -> Generics:
    return tuple((parameter.name, arg) for parameter, arg in zip(parameters, args, strict=False) if arg)


def _main_bound(bounds: tuple[Type | None, ...]) -> Type | None:
    useful = [bound for bound in bounds if bound and bound.head not in _MARKERS]
    return next((bound for bound in useful if isinstance(bound.head, Trait)), useful[0] if useful else None)

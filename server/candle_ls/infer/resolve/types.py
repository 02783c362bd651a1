"""Declared types, resolved. Also what a type holds, which decides whether a call is worth following."""

from functools import lru_cache

from ...project.definitions import Adt, Alias, Code, External, Function, Impl, Trait
from ...project.modules import Module
from ...syntax import declarations
from ...syntax.declarations import BOUNDS, SLICE, Generic, Segments, TypeRef
from .. import catalog
from ..domain.arithmetic import INTEGER_BITS
from ..domain.values import (
    F32,
    Builder,
    Choice,
    Generics,
    Json,
    Maybe,
    Repeated,
    Seq,
    Struct,
    Sym,
    Table,
    Tensor,
    Type,
    Value,
)

# What a type holds.
BUILDER, TENSORS, VARIABLES, FOREIGN = 1, 2, 4, 8
MAX_DEPTH = 40

_STD = ("std", "core", "alloc")
_TRANSPARENT = frozenset({"Box", "Arc", "Rc", "Cow", "Pin", "Into", "AsRef", "Borrow"})
_SAME_AS = {"str": "String", "char": "String", "PathBuf": "String", "Path": "String", SLICE: "Vec", "VecDeque": "Vec"}
_SAME_AS |= {"BTreeMap": "HashMap", "BTreeSet": "HashSet", "ToString": "String", "IntoIterator": "Vec"}
_PLAIN = {*INTEGER_BITS, "f32", "f64", "bool", "String", "Vec", "Option", "Result", "HashMap", "HashSet", "Range"}
_PLAIN |= {
    declarations.TUPLE,
    "Iterator",
    "Error",
    "candle_core::Shape",
    "candle_core::CudnnFwdAlgo",
    "serde_json::Value",
    *catalog.CONFIGS,
    *catalog.ENUMS,
}
_MARKERS = ("Send", "Sync", "Clone", "Copy", "Debug", "Sized")


@lru_cache(maxsize=8192)
def canonical(path: Segments) -> str:
    """One name for all the ways to reach an item: `candle_nn::linear`, `HashMap::new`."""
    if len(path) == 1 or path[0][:1].isupper() or path[0] in _PLAIN or path[0] == "str":
        return "::".join(path)
    first = next((at for at, name in enumerate(path) if name[:1].isupper()), len(path) - 1)
    first -= path[first - 1] in catalog.NAMESAKE_MODULES
    item = "::".join(path[first:])
    if path[0] in _STD and path[1] in _PLAIN:
        return "::".join(path[1:])
    is_everywhere = (path[0] in _STD and item[:1].isupper()) or item in ("Result", "Ok")
    return item if is_everywhere else f"{path[0]}::{item}"


_TYPE_NAMES = {int: "usize", float: "f64", F32: "f32", bool: "bool", str: "String", Seq: "Vec", Repeated: "Vec"}
_TYPE_NAMES |= {Table: "HashMap", Json: "serde_json::Value", tuple: declarations.TUPLE}
_BUILDER_NAMES = {api: name for name, api in catalog.BUILDER_TYPES.items()} | {"varmap": catalog.VARMAP}


def type_of(value: Value) -> Type | None:
    """As far as the value shows it."""
    kind = type(value)
    if kind is Sym:
        declared: Type | None = value.type
        return declared
    if kind is Struct:
        return Type(value.kind)
    if kind is Choice:
        ours = type_of(value.then)
        return ours if ours == type_of(value.otherwise) else None
    if kind is Maybe:
        return Type("Result" if value.is_result else "Option", (type_of(value.value),))
    if kind is Tensor:
        return Type(catalog.VAR if value.is_var else catalog.TENSOR)
    name = _BUILDER_NAMES.get(value.api) if kind is Builder else _TYPE_NAMES.get(kind)
    return Type(name) if name else None


def is_plain(declared: Type | None) -> bool:
    """A flag, a number, a text, a device or an enum, as against a config."""
    if declared is None:
        return False
    if isinstance(declared.head, Adt):
        return "" not in declared.head.variants and "Deserialize" not in declared.head.derives
    is_known = declared.head in _PLAIN or declared.head == "candle_core::Device"
    is_config = declared.head in catalog.CONFIGS or declared.head == "serde_json::Value"
    return is_known and not is_config and all(map(is_plain, declared.args))


class Types:
    def __init__(self) -> None:
        self._resolved: dict[tuple[TypeRef, Module, Generics], Type | None] = {}
        self._holds: dict[Adt, int] = {}
        self._type_holds: dict[Type | None, int] = {None: FOREIGN}
        self._fields: dict[tuple[Type, str], dict[str, Type | None]] = {}
        self._signatures: dict[tuple[Function, Generics], tuple[Type | None, ...]] = {}
        self._own_generics: dict[Code, Generics] = {}

    def resolve(self, written: TypeRef, scope: Module, generics: Generics, depth: int = 0) -> Type | None:
        key = written, scope, generics
        if key not in self._resolved:
            self._resolved[key] = self._resolve(written, scope, generics, depth) if depth < MAX_DEPTH else None
        return self._resolved[key]

    def _resolve(self, written: TypeRef, scope: Module, generics: Generics, depth: int) -> Type | None:
        path = written.path
        bound = next((bound for name, bound in generics if name == path[0]), None)
        if bound or path[0] in ("_", "Self"):
            return bound if len(path) == 1 else None
        args = tuple(self.resolve(arg, scope, generics, depth + 1) for arg in written.args)
        if path[0] == BOUNDS:
            return _main_bound(args)
        found, rest = scope.crate.project.names.resolve(scope, path, False)
        if isinstance(found, Alias) and not rest:
            parameters, target = declarations.declared_type(found.item.head)
            return self.resolve(target, found.module, _paired(parameters, args), depth + 1)
        if isinstance(found, Adt | Trait) and not rest:
            return Type(found, args)
        if not isinstance(found, External):
            return None
        name = canonical(found.path)
        if name in _TRANSPARENT:
            return args[0] if args else None
        return Type(_SAME_AS.get(name, name), args[:1] if name == "Result" else args)

    def own_generics(self, code: Code) -> Generics:
        """`Self`, and each type parameter as its bound: all that is known without a caller."""
        if code not in self._own_generics:
            owner, found = code.owner, Generics(())
            declared = (
                *(owner.generics if owner else ()),
                *(code.signature.generics if isinstance(code, Function) else ()),
            )
            for generic in declared:
                bound = _main_bound(tuple(self.resolve(b, code.module, found) for b in generic.bounds))
                found += ((generic.name, bound or Type("_")),)
            own = (
                self.resolve(owner.declaration.target, code.module, found)
                if isinstance(owner, Impl)
                else owner and Type(owner)
            )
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

    def fields(self, owner: Type, variant: str = "") -> dict[str, Type | None]:
        if (owner, variant) not in self._fields:
            adt, found = owner.head, {}
            if isinstance(adt, Adt) and variant in adt.variants:
                known = (("Self", owner), *_paired(adt.declaration.generics, owner.args))
                for generic in adt.declaration.generics:
                    bound = _main_bound(tuple(self.resolve(b, adt.module, ()) for b in generic.bounds))
                    known += ((generic.name, bound or Type("_")),)
                found = {f.name: self.resolve(f.type, adt.module, known) for f in adt.variants[variant].fields}
            self._fields[owner, variant] = found
        return self._fields[owner, variant]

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
            queue = [t for name in adt.variants for t in self.fields(Type(adt), name).values()]
            for declared in queue:
                if declared and declared.head != declarations.FUNCTION:
                    queue += declared.args
                if not declared or not isinstance(head := declared.head, Adt) or head in self._holds:
                    held |= self.holds(declared and Type(declared.head))
                elif head not in reached:
                    reached.add(head)
                    queue += [t for name in head.variants for t in self.fields(Type(head), name).values()]
            self._holds[adt] = held
        return self._holds[adt]


def _paired(parameters: tuple[Generic, ...], args: tuple[Type | None, ...]) -> Generics:
    return tuple((parameter.name, arg) for parameter, arg in zip(parameters, args, strict=False) if arg)


def _main_bound(bounds: tuple[Type | None, ...]) -> Type | None:
    useful = [bound for bound in bounds if bound and bound.head not in _MARKERS]
    return next((bound for bound in useful if isinstance(bound.head, Trait)), useful[0] if useful else None)

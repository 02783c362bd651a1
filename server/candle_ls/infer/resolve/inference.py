"""The types that values show, and what they say of type parameters."""

from collections.abc import Collection

from ...project.definitions import Trait
from ...syntax.declarations import SLICE, TUPLE, TypeRef
from .. import catalog
from ..domain.documents import JSON_VALUE
from ..domain.numbers import FLOATS, INTEGERS, Char, Float, Int
from ..domain.rust_types import ANY, BOOL, CHAR, STRING, Type
from ..domain.symbols import UNSET, Symbol
from ..domain.values import Builder, Choice, Json, Maybe, Repeated, Seq, Shared, Struct, Table, Tensor, Value
from .types import POINTERS

_BUILDER_NAMES = {api: name for name, api in catalog.BUILDER_TYPES.items()} | {"varmap": catalog.VARMAP}
# Of literals whose type is not settled, each with what it may become.
_INTEGER, _FLOAT = Type("{integer}"), Type("{float}")
LITERALS: dict[object, Collection[object]] = {_INTEGER.head: INTEGERS, _FLOAT.head: FLOATS}


def type_of(value: Value) -> Type | None:
    """As far as the value shows it."""
    match value:
        case Symbol() | Int() | Float():
            return value.type
        case Struct():
            return Type(value.kind, value.type_args)
        case bool():
            return BOOL
        case str():
            return CHAR if isinstance(value, Char) else STRING
        case tuple():
            return Type(TUPLE, tuple(map(type_of, value)))
        case Seq() | Repeated():
            return Type("Vec", (type_of(value.children[0]) if value.children else None,))
        case Choice():
            ours = type_of(value.then)
            return ours if ours == type_of(value.otherwise) else None
        case Maybe():
            inner = value.inner_type if value.value is UNSET else type_of(value.value)
            return Type("Result" if value.is_result else "Option", (inner,))
        case Table():
            return Type(("Hash" if value.is_hashed else "BTree") + ("Set" if value.is_set else "Map"))
        case Tensor():
            return Type(catalog.VAR if value.is_var else catalog.TENSOR)
        case Builder() if value.api in _BUILDER_NAMES:
            return Type(_BUILDER_NAMES[value.api])
        case Json():
            return Type(JSON_VALUE)
        case Shared():
            return Type(value.kind)
    return None


def receiver_type(value: Value) -> Type | None:
    """The same, but a literal is at least an integer or a float."""
    if isinstance(value, Float):
        return value.type or _FLOAT
    return _INTEGER if type(value) is int else type_of(value)


def unify(written: TypeRef, actual: Type | None, open_names: Collection[str], found: dict[str, Type]) -> None:
    """Adds what a type says of the parameters in the type that was written for it."""
    if actual is None or actual == ANY or actual.head in LITERALS:
        return
    name = written.path[-1]
    if len(written.path) == 1 and name in open_names:
        found.setdefault(name, actual)
    elif name in POINTERS and written.args:
        unify(written.args[0], actual, open_names, found)
    elif _may_name(name, actual):
        for inner, given in zip(written.args, actual.args, strict=False):
            unify(inner, given, open_names, found)


def _may_name(name: str, actual: Type) -> bool:
    own = actual.head if isinstance(actual.head, str) else actual.head.name
    return name == own or (own == "Vec" and name in (SLICE, "VecDeque"))


def unify_value(written: TypeRef, value: Value, open_names: Collection[str], found: dict[str, Type]) -> None:
    """The same for a value. Where an array's type is written, the value also says its length."""
    actual = type_of(value)
    if actual and isinstance(value, Seq) and len(written.args) == 2:
        actual = Type("Vec", (actual.arg(0), Type(str(len(value.items)))))
    unify(written, actual, open_names, found)


def may_be(wanted: Type | None, actual: Type | None) -> bool:
    """False only where they are certain to differ."""
    if wanted is None or actual is None or ANY in (wanted, actual) or isinstance(wanted.head, Trait):
        return True
    if actual.head in LITERALS:
        return wanted.head in LITERALS[actual.head]
    return wanted.head == actual.head and all(map(may_be, wanted.args, actual.args))

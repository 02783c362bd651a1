"""What a path in an expression stands for."""

import math

from ...project.definitions import Adt, Alias, Constant, External, Function, Trait, Variant
from ...syntax import ir
from ...syntax.declarations import TypeRef
from .. import catalog
from ..domain.arithmetic import INTEGER_BITS
from ..domain.values import (
    NONE,
    OPAQUE,
    BuiltinRef,
    Constructor,
    FunctionRef,
    Generics,
    Struct,
    Sym,
    Type,
    Value,
    unknown,
)
from ..interpreter.calls import invoke
from ..interpreter.frame import Frame, rule
from ..interpreter.symbols import name_symbol
from .types import canonical

_CONSTANTS: dict[str, Value] = {"None": NONE, "Option::None": NONE, "PI": math.pi, **catalog.CONSTANTS}
for _name, _bits in INTEGER_BITS.items():
    _signed = _name[0] == "i"
    _CONSTANTS |= {f"{_name}::MAX": 2 ** (_bits - _signed) - 1, f"{_name}::MIN": -(2 ** (_bits - 1)) * _signed}


class _Evaluated:
    """A constant, whose value is worked out at each use so that the use depends on it."""

    def __init__(self, constant: Constant, generics: Generics) -> None:
        self.constant = constant
        self.generics = generics


@rule(ir.Path)
def evaluate_path(frame: Frame, path: ir.Path) -> Value:
    found = resolve_path(frame, path)
    if type(found) is _Evaluated:
        return invoke(frame, ir.Located(0, 0), found.constant, (), found.generics).value
    if type(found) is Constructor and not found.adt.variants[found.variant].fields:
        return Struct(found.adt, found.variant, (), ())
    return found


def resolve_path(frame: Frame, path: ir.Path) -> Value:
    known, key = frame.code.derived, (path, frame.generics)
    if key not in known:
        known[key] = _resolve(frame, path)
    return known[key]


def _resolve(frame: Frame, path: ir.Path) -> Value:
    segments, code = path.segments, frame.code
    written = tuple(frame.resolve(one, path.scope) for one in path.generics)
    generics = frame.generics + frame.evaluator.types.own_generics(code)
    if bound := next((bound for name, bound in generics if name == segments[0]), None):
        if len(segments) == 1 and segments[0] != "Self":
            return _constant_parameter(segments[0], bound)
        return _member(frame, bound, segments[1:], written)
    scope = code.scope(path.scope)
    found, rest = scope.crate.project.names.resolve(scope, segments, True)
    if (found is None and len(segments) == 1) or (isinstance(found, External) and len(found.path) == 1):
        # A struct with named fields, and an alias, are names of types alone.
        as_type, _ = scope.crate.project.names.resolve(scope, segments, False)
        found = as_type if isinstance(as_type, Alias) else found
    if isinstance(found, Function):
        return FunctionRef(found, _paired(found, written))
    if isinstance(found, Constant):
        return _Evaluated(found, ())
    if isinstance(found, Variant):
        return Constructor(found.adt, found.name)
    if isinstance(found, Adt | Trait | Alias):
        owner = frame.resolve(
            TypeRef(segments[: len(segments) - len(rest)], path.owner.args if path.owner else ()), path.scope
        )
        if owner:
            return _member(frame, owner, rest, written)
    if isinstance(found, External):
        owner = (
            frame.resolve(TypeRef(segments[:-1], path.owner.args if path.owner else ()), path.scope)
            if len(segments) > 1
            else None
        )
        return _external(frame, canonical(found.path), written, owner)
    return unknown(f"`{'::'.join(segments)}` is not found")


def _constant_parameter(name: str, bound: Type) -> Value:
    text = str(bound.head)
    return int(text) if text.isdigit() else text == "true" if text in ("true", "false") else name_symbol(name, None)


def _paired(function: Function, written: tuple[Type | None, ...]) -> Generics:
    pairs = zip(function.signature.generics, written, strict=False) if written else ()
    return tuple((generic.name, given) for generic, given in pairs if given)


def _member(frame: Frame, owner: Type, rest: tuple[str, ...], written: tuple[Type | None, ...]) -> Value:
    head, name = owner.head, rest[0] if rest else ""
    if isinstance(head, Adt) and name in head.variants:
        return Constructor(head, name)
    if isinstance(head, str):
        return _external(frame, "::".join((head, *rest)), written, owner)
    return _declared_member(frame, owner, name, written) or BuiltinRef(f"{head.name}::{name}", written, owner)


def _declared_member(frame: Frame, owner: Type, name: str, written: tuple[Type | None, ...]) -> Value:
    members = frame.evaluator.members
    found = members.find(owner.head, name, frame.code.module.crate)
    if len(found) != 1 or name in ("from", "try_from"):
        return None
    member, generics = found[0], members.generics_for(found[0], owner)
    if isinstance(member, Function):
        return FunctionRef(member, generics + _paired(member, written))
    assert isinstance(member, Constant)
    return _Evaluated(member, generics) if not isinstance(owner.head, Trait) else name_symbol(member.short_name, None)


def _external(frame: Frame, name: str, written: tuple[Type | None, ...], owner: Type | None) -> Value:
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    kind, _, last = name.rpartition("::")
    if last in catalog.ENUMS.get(kind, ()) and kind not in catalog.ENUMS_WITH_FIELDS:
        return Struct(kind, last, (), ())
    if last.isupper() and name not in catalog.CONFIGS:
        return Sym("name", (name,), None, OPAQUE)
    is_catalogued = name.removeprefix("candle_nn::") in catalog.LAYERS or name in catalog.ROOTS
    if (
        owner
        and kind.startswith("candle_")
        and not is_catalogued
        and (own := _declared_member(frame, owner, last, written))
    ):
        return own
    return BuiltinRef(name, written, owner)

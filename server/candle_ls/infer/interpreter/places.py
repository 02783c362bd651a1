"""Assignment. Values are immutable, so a write replaces the variable at the root of the place."""

from ...project.definitions import Adt
from ...syntax import ir
from ..domain.structure import carries_builder, spread
from ..domain.values import Builder, Choice, Closure, Root, Seq, Struct, Sym, Tensor, Value, unknown
from ..resolve.types import type_of
from .frame import Frame
from .symbols import expanded, field_of, items_of


def assign(frame: Frame, place: ir.Expr, value: Value) -> None:
    """A place that is a temporary is left alone."""
    if type(place) is ir.Local:
        frame.slots[place.slot] = value
    elif type(place) is ir.Borrow:
        assign(frame, place.place, value)
    elif type(place) is ir.Deref:
        assign(frame, place.operand, value)
    elif type(place) is ir.Tuple:
        for number, part in enumerate(place.items):
            assign(frame, part, field_of(frame, value, str(number)))
    elif type(place) is ir.MethodCall and place is frame.chained:
        assign(frame, place.receiver, value)
    elif type(place) is ir.Field and _is_stored(place.base):
        name = place.name
        assign(frame, place.base, spread(lambda base: _with_field(frame, base, name, value), frame.eval(place.base)))
    elif type(place) is ir.Index and _is_stored(place.base):
        base, index = frame.eval(place.base), frame.eval(place.index)
        assign(frame, place.base, _with_item(base, index, value))


def _is_stored(place: ir.Expr) -> bool:
    while isinstance(place, ir.Field | ir.Index | ir.Deref):
        place = place.operand if isinstance(place, ir.Deref) else place.base
    return type(place) is ir.Local


def _with_field(frame: Frame, base: Value, name: str, value: Value) -> Value:
    if type(base) is Sym and base.type and isinstance(base.type.head, Adt) and "" in base.type.head.variants:
        base = expanded(frame, base)
    if type(base) is Struct and name in base.names:
        return base.replace(name, value)
    if type(base) is tuple and name.isdigit():
        return tuple(value if number == int(name) else old for number, old in enumerate(base))
    return forgotten(base, f"a value whose `{name}` is assigned")


def _with_item(base: Value, index: Value, value: Value) -> Value:
    items = items_of(base)
    if items is not None and type(index) is int and 0 <= index < len(items):
        return Seq((*items[:index], value, *items[index + 1 :]))
    return forgotten(base, "a list that is changed at an index that is not known")


def forgotten(value: Value, reason: str) -> Value:
    """What is left of a value after code that is not followed may have changed it."""
    kind = type(value)
    if kind is Builder and value.api == "map":
        return Builder("map", Root("edited", site=value.root.site))
    if kind in (Builder, Tensor, Closure):
        return value
    if kind is Struct and carries_builder(value):
        return Struct(value.kind, value.variant, value.names, tuple(forgotten(part, reason) for part in value.values))
    if kind is Choice:
        return spread(lambda one: forgotten(one, reason), value)
    if kind is Sym and value.op == "unknown":
        return value
    return unknown(reason, hash(value), type=type_of(value))

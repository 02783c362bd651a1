"""Method calls: the receiver's value picks a model or a function in the source."""

from ...project.definitions import Adt, Function, Trait
from ...syntax import ir
from ...syntax.lower import root_slot
from ..domain.arithmetic import INTEGER_BITS
from ..domain.show import show
from ..domain.structure import carries_builder, flat, refuse_speculation
from ..domain.text import STRING, formatted
from ..domain.values import (
    F32,
    OPAQUE,
    Builder,
    Choice,
    Iter,
    Json,
    Maybe,
    Pending,
    Range,
    Repeated,
    Seq,
    SourceFile,
    Struct,
    Sym,
    Table,
    Tensor,
    Type,
    Value,
)
from ..resolve.types import type_of
from . import calls
from .frame import Frame, rule
from .places import forgotten
from .registry import METHODS, Use

# The families whose models are tried, in order, before "any".
_BY_CLASS: dict[type, tuple[str, ...]] = {
    **dict.fromkeys((int, float, F32), ("number",)),
    **dict.fromkeys((Seq, Repeated), ("list", "iterator")),
    **dict.fromkeys((Range, Iter), ("iterator",)),
    str: ("text",),
    bool: ("bool",),
    Maybe: ("maybe",),
    Table: ("table", "iterator"),
    Json: ("json",),
    Tensor: ("tensor",),
    SourceFile: ("file",),
    Pending: ("pending",),
}
_BY_TYPE: dict[object, tuple[str, ...]] = {
    **dict.fromkeys((*INTEGER_BITS, "f32", "f64"), ("number",)),
    **dict.fromkeys(("Option", "Result"), ("maybe",)),
    **dict.fromkeys(("Iterator", "Range", "HashMap", "HashSet"), ("iterator",)),
    **dict.fromkeys(("candle_core::Tensor", "candle_core::Var"), ("tensor",)),
    "String": ("text",),
    "bool": ("bool",),
    "Vec": ("list", "iterator"),
}
_UNTYPED = ("untyped", "maybe", "number", "bool", "iterator")
_LENDS = ("_mut", "lock", "entry", "write")
# Methods that take `&self` on the std types, so that an unknown use of one changes nothing.
_OBSERVES = frozenset({"get", "len", "is_empty", "contains", "contains_key", "iter", "keys", "values", "first", "last"})


@rule(ir.MethodCall)
def _method_call(frame: Frame, node: ir.MethodCall) -> Value:
    receiver = calls.arguments(frame, [node.receiver])[0]
    chained = frame.chained
    args = calls.arguments(frame, node.args)
    frame.chained = chained
    generics = tuple([frame.resolve(one) for one in node.generics]) if node.generics else ()
    if not generics and node.expected and node.name in ("collect", "parse", "sum", "product"):
        generics = (frame.resolve(node.expected),)
    return call_method(Use(frame, node, node.name, generics), receiver, args)


def call_method(use: Use, receiver: Value, args: tuple[Value, ...]) -> Value:
    if type(receiver) is Choice and use.name != "clone":
        return use.frame.each_choice(receiver, lambda one: call_method(use, one, args))
    result = modelled(use, receiver, args)
    return _not_modelled(use, receiver, args) if result is NotImplemented else result


def _families(receiver: Value) -> tuple[str, ...]:
    kind = type(receiver)
    if kind is Builder:
        return receiver.api, "builder"
    if kind is Sym:
        if receiver.type is None or receiver.type.head == "_":
            return _UNTYPED
        return _BY_TYPE.get(receiver.type.head) or (str(receiver.type.head),)
    if kind is Struct and isinstance(receiver.kind, str):
        return receiver.kind, "foreign"
    return _BY_CLASS.get(kind, ())


def modelled(use: Use, receiver: Value, args: tuple[Value, ...]) -> Value:
    """NotImplemented if neither the source nor a model has the method."""
    kind = type(receiver)
    head = receiver.kind if kind is Struct else receiver.type.head if kind is Sym and receiver.type else None
    if isinstance(head, Adt | Trait):
        if (result := _in_source(use, receiver, args)) is not NotImplemented:
            return result
        families: tuple[str, ...] = ("any",)
    else:
        families = (*_families(receiver), "any")
    for family in families:
        model = METHODS.get((family, use.name))
        if model and (result := model.apply(use, (receiver, *args))) is not NotImplemented:
            return result
    return NotImplemented


def _places(use: Use, args: tuple[Value, ...]) -> "calls.Places":
    node = use.node
    return [node.receiver, *node.args] if type(node) is ir.MethodCall and len(node.args) == len(args) else None


def _in_source(use: Use, receiver: Value, args: tuple[Value, ...]) -> Value:
    frame, owner = use.frame, type_of(receiver) or Type("_")
    members = frame.evaluator.members
    found = members.find(owner.head, use.name, frame.code.module.crate)
    if len(found) > 1:
        found = [member for member in found if members.is_in_scope(member, frame.code.module)]
    if len(found) != 1 or not isinstance(function := found[0], Function) or not function.signature.is_method:
        return NotImplemented
    written = zip(function.signature.generics, use.generics, strict=False)
    generics = members.generics_for(function, owner) + tuple((one.name, given) for one, given in written if given)
    return calls.call_function(frame, use.node, function, (receiver, *args), generics, _places(use, args))


def _not_modelled(use: Use, receiver: Value, args: tuple[Value, ...]) -> Value:
    frame, name = use.frame, use.name
    if (inner := frame.evaluator.dereferenced(frame, receiver)) is not None:
        return call_method(Use(frame, ir.Located(use.node.start, use.node.end), name, use.generics), inner, args)
    is_loading = carries_builder(receiver) or any(map(carries_builder, args))
    if is_loading and (result := _in_source(use, receiver, args)) is not NotImplemented:
        return result  # a trait of the user's, on another crate's type
    if type(receiver) is Tensor and not is_loading:
        return Sym("call", (name, frame.code, use.node.start), None, OPAQUE)
    if _may_change(use):
        use.update(forgotten(receiver, f"a value that `{name}` may change"))
    result = calls.call_unknown(use, (receiver, *args), _places(use, args))
    if is_loading or type(receiver) is not Sym or receiver.flags & OPAQUE:
        return result
    parts = tuple(map(flat, args))
    for part in (receiver, *parts):
        refuse_speculation(part)
    return Sym("method", (receiver, name, *parts))


def _may_change(use: Use) -> bool:
    if type(use.node) is not ir.MethodCall or use.name in _OBSERVES:
        return False
    return use.name.endswith(_LENDS) or root_slot(use.node.receiver) in use.frame.code.body.mutable


def displayed(frame: Frame, value: Value, spec: str = "") -> Value:
    """A value as `format!` writes it, through the user's `Display` if there is one."""
    head = value.kind if type(value) is Struct else value.type.head if type(value) is Sym and value.type else None
    if isinstance(head, Adt) and not spec:
        found = frame.evaluator.members.find(head, "fmt", frame.code.module.crate)
        for function in found:
            if isinstance(function, Function) and function.owner and b"Display" in function.owner.item.head:
                outcome = calls.invoke(frame, ir.Located(0, 0), function, (value, ""), ())
                return outcome.changed[1] if outcome.changed else Sym("name", (show(value),), STRING, OPAQUE)
    return formatted(value, spec)

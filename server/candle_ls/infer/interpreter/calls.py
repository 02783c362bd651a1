"""Calls of any value: a function, a built-in, a closure or a constructor."""

from dataclasses import replace

from ...project.definitions import Adt, Function, Trait
from ...syntax import ir
from ...syntax.declarations import FUNCTION as FUNCTION_TYPE
from .. import catalog
from ..domain.display import show
from ..domain.numbers import FLOATS, INTEGERS
from ..domain.rust_types import Type
from ..domain.symbols import HAS_REFS, Symbol
from ..domain.values import (
    BuiltinRef,
    Choice,
    Closure,
    Constructor,
    FunctionRef,
    Struct,
    Value,
    Values,
    carries_builder,
)
from ..resolve.inference import unify_value
from ..resolve.types import is_plain
from .builtins import BuiltinCall, apply
from .conversion import coerce
from .frame import Frame
from .invoking import invoke
from .methods import known_method
from .parts import own_method
from .places import followed, give_up_for_good, is_place, plain
from .table import FUNCTION
from .traits import call_function
from .unfollowed import call_unknown


def call_value(frame: Frame, node: ir.Located, callee: Value, args: Values, written: ir.Call | None = None) -> Value:
    match plain(frame, callee):
        case FunctionRef() as known:
            return call_function(BuiltinCall(frame, node, "", written=written), known.function, args, known.generics)
        case BuiltinRef() as builtin:
            return _call_builtin(BuiltinCall(frame, node, builtin.name, builtin.generics, builtin.owner, written), args)
        case Closure() as closure:
            return _call_closure(frame, node, closure, args, written is not None and written.propagates)
        case Constructor() as constructor:
            return construct(frame, node, constructor, {str(number): arg for number, arg in enumerate(args)})
        case Struct() as variant if not variant.values:
            return Struct(variant.kind, variant.variant, tuple(map(str, range(len(args)))), args, variant.type_args)
        case Choice() as choice:
            return frame.each_choice(choice, lambda one: call_value(frame, node, one, args, written))
    declared = callee.type if isinstance(callee, Symbol) else None
    name = "::".join(written.callee.segments) if written and isinstance(written.callee, ir.Path) else show(callee)
    returns = declared.arg(0) if declared and declared.head == FUNCTION_TYPE else None
    return call_unknown(BuiltinCall(frame, node, name), (callee, *args), returns)


def construct(frame: Frame, node: ir.Located, constructor: Constructor, given: dict[str, Value]) -> Value:
    adt, type_args = constructor.adt, constructor.type_args
    if adt.declaration.generics:
        type_args = _type_arguments(frame, constructor, given)
    fields = frame.evaluator.types.fields(Type(adt, type_args), constructor.variant)
    values = tuple(
        coerce(frame, node, given[name], declared) if name in given else frame.unknown(node, f"the field `{name}`")
        for name, declared in fields.items()
    )
    made = Struct(adt, constructor.variant, tuple(fields), values, type_args)
    if made.flags & HAS_REFS and own_method(frame, made, "drop"):
        give_up_for_good(frame, node, made, f"the `Drop` of `{adt.name}`")
    return made


def _type_arguments(frame: Frame, constructor: Constructor, given: dict[str, Value]) -> tuple[Type | None, ...]:
    names = [generic.name for generic in constructor.adt.declaration.generics]
    found = {name: arg for name, arg in zip(names, constructor.type_args, strict=False) if arg}
    for field in constructor.adt.variants[constructor.variant].fields:
        if field.name in given:
            unify_value(field.type, plain(frame, given[field.name]), names, found)
    return tuple(found.get(name) for name in names)


def _call_closure(frame: Frame, node: ir.Located, closure: Closure, args: Values, propagates: bool) -> Value:
    if any(closure.node.types[:-1]):
        types, home = frame.evaluator.types, closure.home
        scope, generics = home.scope(closure.node.scope), closure.generics + types.own_generics(home)
        declared = (written and types.resolve(written, scope, generics) for written in closure.node.types)
        args = tuple(coerce(frame, node, arg, one) for arg, one in zip(args, declared, strict=False))
    return invoke(frame, node, closure.home, args, closure.generics, closure, propagates)


def _call_builtin(call: BuiltinCall, args: Values) -> Value:
    owner, _, last = call.name.rpartition("::")
    find = call.frame.evaluator.builtin
    builtin = find(FUNCTION, call.name) or (find(FUNCTION, f"*::{last}") if owner else None)
    if (result := apply(builtin, call, args)) is not None:
        return result
    is_of_a_type = owner.rpartition("::")[2][:1].isupper() or owner in (*INTEGERS, *FLOATS, "str", "char")
    if args and is_of_a_type and (result := _call_as_method(call, args[0], args[1:])) is not None:
        return result
    if call.owner and (function := _of_a_users_trait(call, call.owner, args)):
        return call_function(call, function, args, call.frame.evaluator.members.generics_for(function, call.owner))
    is_constructor = (
        last in ("new", "default", "parse") and call.owner and not isinstance(call.owner.head, (str, Trait))
    )
    return call_unknown(call, args, call.owner if is_constructor else None)


def _of_a_users_trait(call: BuiltinCall, owner: Type, args: Values) -> Function | None:
    """For another crate's type. The search reads every file, so it is made only where loading may depend on it."""
    is_plain_or_builder = is_plain(owner) or owner.head in catalog.BUILDER_TYPES
    if not isinstance(owner.head, str) or not (is_plain_or_builder or carries_builder(args)):
        return None
    return (
        None
        if call.last_name in ("from", "try_from")
        else call.frame.evaluator.members.function(owner, call.last_name, call.frame.crate)
    )


def _call_as_method(call: BuiltinCall, receiver: Value, args: Values) -> Value | None:
    """`String::push_str(&mut name, "x")`, or `map(usize::pow)`."""
    frame, method = call.frame, replace(call, name=call.last_name)
    if is_place(receiver):
        (method.place, receiver), method.is_borrowed = followed(frame, receiver), True
    if call.owner and not isinstance(call.owner.head, Adt):
        receiver = coerce(frame, call.node, receiver, call.owner if call.owner.head in INTEGERS else None)
    return known_method(method, plain(frame, receiver), args)

"""Method calls: the receiver's value picks a function in the source, or a built-in."""

from dataclasses import replace

from ...project.definitions import Adt, Function, Trait
from ..domain.arithmetic import is_integer
from ..domain.display import as_scalar
from ..domain.numbers import FLOATS, INTEGERS, Char, Float
from ..domain.rust_types import ANY, MAPS, SETS, Type, head_of
from ..domain.symbols import HAS_BUILDER, HAS_REFS, OPAQUE, MethodResult, Symbol, bounded, refuse_speculation
from ..domain.values import (
    Builder,
    Choice,
    Closure,
    Focused,
    Generator,
    Iter,
    Json,
    Maybe,
    Pending,
    Range,
    Repeated,
    Seq,
    Shared,
    SourceFile,
    Struct,
    Table,
    Tensor,
    Value,
    Values,
    flags_of,
)
from ..resolve.inference import receiver_type
from .builtins import BuiltinCall, apply
from .conversion import taking
from .listing import as_list
from .panics import may_panic
from .parts import dereferenced, own_method
from .places import followed, forget, is_place, plain, reachable
from .traits import call_function
from .unfollowed import call_unknown, unknown_result

# The families whose built-ins are tried, in order, before "any".
_BY_CLASS: dict[type, tuple[str, ...]] = {
    **dict.fromkeys((int, Float, *INTEGERS.values()), ("number",)),
    **dict.fromkeys((Seq, Repeated, Focused), ("list", "iterator")),
    **dict.fromkeys((Range, Iter), ("iterator",)),
    str: ("text",),
    Char: ("char",),
    bool: ("bool",),
    Maybe: ("maybe",),
    Table: ("table", "iterator"),
    Json: ("json",),
    Tensor: ("tensor",),
    SourceFile: ("file",),
    Shared: ("cell",),
}
_BY_TYPE: dict[object, tuple[str, ...]] = {
    **dict.fromkeys((*INTEGERS, *FLOATS), ("number",)),
    **dict.fromkeys(("Option", "Result"), ("maybe",)),
    **dict.fromkeys(("Iterator", "Range", *MAPS, *SETS), ("iterator",)),
    **dict.fromkeys(("candle_core::Tensor", "candle_core::Var", "candle_core::QTensor"), ("tensor",)),
    "String": ("text",),
    "bool": ("bool",),
    "Vec": ("list", "iterator"),
}
_UNTYPED = ("untyped", "maybe", "number", "bool", "iterator")
# Methods that take `&self` on std's types, so that a use of one that is not worked out changes nothing.
_OBSERVES = frozenset({"get", "len", "is_empty", "contains", "contains_key", "iter", "keys", "values", "first", "last"})
# Methods of lists and texts that panic on a position that is out of bounds, or on a length that differs.
_TAKES_POSITION = frozenset({"insert", "insert_str", "remove", "swap", "swap_remove", "drain", "splice"})
_TAKES_POSITION |= {"split_at", "split_at_mut", "split_off", "rotate_left", "rotate_right", "replace_range"}
_TAKES_POSITION |= {"copy_from_slice", "clone_from_slice", "copy_within", "extend_from_within", "select_nth_unstable"}


def call_method(call: BuiltinCall, receiver: Value, args: Values) -> Value:
    frame = call.frame
    if is_place(receiver):
        (call.place, receiver), call.is_borrowed = followed(frame, receiver), True
    if isinstance(receiver, Pending):
        receiver = as_list(frame, plain(frame, receiver))
    if isinstance(receiver, Choice) and (call.name != "clone" or receiver.flags & HAS_REFS):
        return frame.each_choice(receiver, lambda one: call_method(replace(call), one, args))
    result = known_method(call, receiver, args)
    return _not_known(call, receiver, args) if result is None else result


def _families(receiver: Value) -> tuple[str, ...]:
    if isinstance(receiver, Builder):
        return receiver.api, "any"
    if isinstance(receiver, Symbol):
        if receiver.type is None or receiver.type == ANY:
            return (*_UNTYPED, "any")
        return (*_BY_TYPE.get(receiver.type.head, (str(receiver.type.head),)), "any")
    if isinstance(receiver, Struct) and isinstance(receiver.kind, str):
        return receiver.kind, "foreign", "any"
    return (*_BY_CLASS.get(type(receiver), ()), "any")


def known_method(call: BuiltinCall, receiver: Value, args: Values) -> Value | None:
    """None if neither the source nor the library has the method."""
    head = (
        receiver.kind
        if isinstance(receiver, Struct)
        else head_of(receiver.type)
        if isinstance(receiver, Symbol)
        else None
    )
    families: tuple[str, ...] = ("any",)
    if isinstance(head, (Adt, Trait)):
        if (result := _in_source(call, receiver, args)) is not None:
            return result
    elif not _is_contested(call, receiver):
        families = _families(receiver)
    for family in families:
        builtin = call.frame.evaluator.builtin(family, call.name)
        if builtin and (result := apply(builtin, call, (receiver, *args))) is not None:
            return result
    return None


def _is_contested(call: BuiltinCall, receiver: Value) -> bool:
    """A trait of the user's for `Vec` or `String` comes before the methods of the slice behind it."""
    if (
        not isinstance(receiver, (Seq, Repeated, str))
        or call.name.encode() not in call.frame.code.module.file.trait_words
    ):
        return False
    owner = receiver_type(receiver)
    return owner is not None and bool(call.frame.evaluator.members.find(owner, call.name, call.frame.crate))


def _in_source(call: BuiltinCall, receiver: Value, args: Values) -> Value | None:
    frame, members = call.frame, call.frame.evaluator.members
    owner = receiver_type(receiver) or ANY
    found = members.find(owner, call.name, frame.crate)
    if len(found) > 1:
        found = [member for member in found if members.is_in_scope(member, frame.code.module)] or found
    if len(found) > 1:
        found = list(taking(frame, found, (receiver, *(plain(frame, arg) for arg in args))))
    if len(found) != 1 or not isinstance(function := found[0], Function) or not function.signature.is_method:
        return None
    if members.trait_of(function) == "Clone":
        return None  # the receiver may be a pointer to it, which the built-in allows for
    function = _as_generic_code_sees_it(call, function, owner)
    written = zip(function.signature.generics, call.generics, strict=False)
    generics = members.generics_for(function, owner) + tuple((one.name, given) for one, given in written if given)
    is_lent = function.signature.parameters[0].type.mutable and call.place is not None
    return call_function(call, function, (call.borrow(receiver) if is_lent else receiver, *args), generics)


def _as_generic_code_sees_it(call: BuiltinCall, function: Function, owner: Type) -> Function:
    """Where the receiver's type is a parameter, its trait's method runs, even if the type has its own of that name."""
    frame, members = call.frame, call.frame.evaluator.members
    for name, actual in frame.generics if members.trait_of(function) is None else ():
        bound = dict(frame.evaluator.types.own_generics(frame.code)).get(name)
        if actual.head == owner.head and bound and isinstance(bound.head, Trait) and call.name in bound.head.members:
            return members.function(owner, call.name, frame.crate, bound.head) or function
    return function


def _not_known(call: BuiltinCall, receiver: Value, args: Values) -> Value:
    frame = call.frame
    if (result := _through_own_traits(call, receiver, args)) is not None:
        return result
    is_loading = flags_of(reachable(frame, (receiver, *args))) & HAS_BUILDER
    if isinstance(receiver, Tensor) and not is_loading and not frame.evaluator.follows_tensors:
        return unknown_result(call, (receiver, *args), None)
    is_typed = not isinstance(receiver, Symbol) or head_of(receiver.type) in _BY_TYPE
    if (is_loading or is_typed) and (result := _in_source(call, receiver, args)) is not None:
        return result  # a trait of the user's, on another crate's type
    if call.name in _TAKES_POSITION and _may_be_indexed(receiver, args):
        may_panic(frame, call.node, f"it is not known whether the position that `{call.name}` is given is in bounds")
    result = call_unknown(call, (receiver, *args))
    if call.place is not None and call.name not in _OBSERVES:
        forget(frame, call.place, f"a value that `{call.name}` may change")
    if is_loading or not isinstance(receiver, Symbol) or receiver.flags & OPAQUE or flags_of(args) & HAS_REFS:
        return result
    if any(isinstance(arg, Closure) for arg in args):
        return result
    operands = tuple(map(as_scalar, args))
    refuse_speculation(receiver, *operands)
    return bounded(MethodResult(receiver, call.name, operands))


def _may_be_indexed(receiver: Value, args: Values) -> bool:
    """A map has methods of the same names, and so may a value whose type is not known."""
    if isinstance(receiver, Symbol) and receiver.type is None:
        return any(is_integer(arg) or isinstance(arg, Range) for arg in args[:1])
    return head_of(receiver_type(receiver)) in ("Vec", "String")


def _through_own_traits(call: BuiltinCall, receiver: Value, args: Values) -> Value | None:
    """By the user's `Iterator`, `DerefMut` or `Deref`."""
    frame = call.frame
    if not isinstance(receiver, (Struct, Symbol)):
        return None
    if frame.evaluator.builtin("iterator", call.name) and own_method(frame, receiver, "next"):
        iterator = Iter(Generator("next", call.borrow(receiver)))
        return call_method(replace(call, place=None, is_borrowed=False), iterator, args)
    if call.place is not None and (deref_mut := own_method(frame, receiver, "deref_mut")):
        return call_method(replace(call, place=None), frame.call(call.node, deref_mut, call.place), args)
    inner = dereferenced(frame, receiver)
    return None if inner is None else call_method(replace(call, place=None, is_borrowed=False), inner, args)

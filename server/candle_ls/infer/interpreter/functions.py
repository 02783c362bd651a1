"""Calls of the functions in the source."""

from ...project.definitions import Function, Impl
from ...syntax.declarations import TypeRef
from ..domain.rust_types import Generics, Type
from ..domain.symbols import HAS_REFS
from ..domain.values import Closure, Ref, Value, Values
from ..limits import MAX_DATA_STEPS, OverLimit
from ..resolve.inference import unify, unify_value
from ..resolve.types import is_actual, is_concrete
from .builtins import BuiltinCall
from .conversion import coerce
from .following import Interest, interest_in
from .frame import Frame
from .invoking import invoke
from .places import is_place, load, note_lost, plain
from .unfollowed import call_unknown, unknown_result

_CONVERTING_BOUNDS = ("Into", "AsRef", "Borrow")


def call_body(call: BuiltinCall, function: Function, args: Values, generics: Generics) -> Value:
    """The function is the one that runs, and not a trait's that an implementation replaces."""
    frame, node, written = call.frame, call.node, function.signature
    if function.type_parameters:
        generics += _inferred(call, function, args, generics)
    *declared, returns = frame.evaluator.types.signature(function, generics)
    call.name = function.short_name
    if len(args) != len(declared):
        return call_unknown(call, args, returns)
    triples = zip(args, written.parameters, declared, strict=True)
    args = tuple([_passed(frame, function, arg, parameter.type, one) for arg, parameter, one in triples])
    interest = interest_in(frame, function, args, declared, returns)
    if interest is not Interest.NONE:
        given = tuple([coerce(frame, node, arg, one) for arg, one in zip(args, declared, strict=True)])
        try:
            if interest is Interest.LOADS:
                return invoke(frame, node, function, given, generics, None, call.propagates)
            with frame.evaluator.budget.allowance(MAX_DATA_STEPS):
                return invoke(frame, node, function, given, generics, None, call.propagates)
        except OverLimit as limit:
            if not limit.is_local:
                raise
    note_lost(frame, node, args, f"`{function.short_name}`, which is not followed")
    return unknown_result(call, args, returns)


def _passed(frame: Frame, function: Function, arg: Value, written: TypeRef, declared: Type | None) -> Value:
    """A `&mut` is a reference just where the parameter asks for one, or may."""
    if written.mutable:
        has_no_state = isinstance(arg, Closure) and not (arg.node.moves and arg.flags & HAS_REFS)
        return arg if is_place(arg) or has_no_state else frame.new_cell(arg)
    if (
        isinstance(arg, Ref)
        and is_concrete(declared)
        and all(one.name != written.path[0] for one in function.type_parameters)
    ):
        return load(frame, arg)
    return arg


def _inferred(call: BuiltinCall, function: Function, args: Values, known: Generics) -> Generics:
    """The type parameters that the arguments show, and then those that the context does."""
    own = function.type_parameters
    converting = (one for one in own if any(bound.path[-1] in _CONVERTING_BOUNDS for bound in one.bounds))
    open_names = {one.name for one in own} - {name for name, _ in known} - {one.name for one in converting}
    found: dict[str, Type] = {}
    for parameter, arg in zip(function.signature.parameters, args, strict=False) if open_names else ():
        unify_value(parameter.type, plain(call.frame, arg), open_names, found)
    if open_names - found.keys() and (expected := call.expected):
        asked: dict[str, Type] = {}
        unify(_with_self_spelt(function, function.signature.returns), expected, open_names, asked)
        found = {name: one for name, one in asked.items() if is_actual(one)} | found
    return tuple(found.items())


def _with_self_spelt(function: Function, written: TypeRef) -> TypeRef:
    if written.path == ("Self",) and isinstance(function.owner, Impl):
        return function.owner.declaration.target
    return written._replace(args=tuple(_with_self_spelt(function, arg) for arg in written.args))

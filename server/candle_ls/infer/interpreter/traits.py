"""Calls of a trait's functions, where the implementation is known or does not matter."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from ...project.definitions import Function, Impl, Trait
from ...syntax import ir
from ..domain.joins import widen
from ..domain.rust_types import ANY, Generics, Type
from ..domain.symbols import HAS_REFS, LOADS, UNSET, Symbol
from ..domain.values import FunctionRef, Maybe, Value, Values, builders_in, carries_builder, flags_of
from ..limits import MAX_IMPLEMENTATIONS
from ..resolve.inference import receiver_type, unify
from ..resolve.types import is_concrete
from .builtins import BuiltinCall
from .events import Called, GuardedEvent, Lost, Read
from .frame import Diverged
from .functions import call_body
from .places import plain, reachable
from .unfollowed import call_unknown


def call_function(call: BuiltinCall, function: Function, args: Values, generics: Generics) -> Value:
    trait = function.owner
    if not isinstance(trait, Trait):
        return _call_unless_pointers_differ(call, function, args, generics)
    frame, members = call.frame, call.frame.evaluator.members
    own_generics = tuple(pair for pair in generics if pair[0] != "Self")
    own = _self_type(call, function, args, generics)
    if own and (member := members.function(own, function.name, frame.crate, trait)):
        return _call_unless_pointers_differ(call, member, args, members.generics_for(member, own) + own_generics)
    loads = carries_builder(reachable(frame, args))
    impls = members.implementations(trait, frame.crate) if loads or not trait.item.public else []
    if function.item.body and (loads or impls) and not any(function.name in impl.members for impl in impls):
        return call_body(call, function, args, generics)
    if len(impls) == 1 and not trait.item.public and members.ends(impls[0])[0] != ANY:
        return _call_in(call, function, impls[0], args)
    can_compare = loads and len(impls) <= MAX_IMPLEMENTATIONS and not flags_of(args) & HAS_REFS
    if can_compare and (agreed := _if_all_agree(call, function, impls, args)) is not None:
        return agreed
    call.name = f"dyn {function.short_name}"
    return call_unknown(call, args, frame.evaluator.types.result(function, generics))


def _call_unless_pointers_differ(call: BuiltinCall, function: Function, args: Values, generics: Generics) -> Value:
    """A value does not show whether it is behind a pointer, so a trait's function for that pointer must do the same."""
    frame, members = call.frame, call.frame.evaluator.members
    own = dict(generics).get("Self") or (members.ends(function.owner)[0] if isinstance(function.owner, Impl) else None)
    rivals = members.for_pointers(function, own) if own else []
    if not own or not rivals or not _may_be_behind_pointer(call, rivals):
        return call_body(call, function, args, generics)
    own_generics = tuple(pair for pair in generics if any(one.name == pair[0] for one in function.signature.generics))
    ours = _behaviour(call, function, args, generics)
    if all(_behaviour(call, one, args, members.generics_for(one, own) + own_generics) == ours for one in rivals):
        return call_body(call, function, args, generics)
    call.name = f"{function.short_name}, or that of a pointer to it"
    return call_unknown(call, args, frame.evaluator.types.result(function, generics))


def _may_be_behind_pointer(call: BuiltinCall, rivals: list[Function]) -> bool:
    """Not where the path names the type, nor where the pointer's own implementation hands on to what it holds."""
    frame, written = call.frame, call.written
    is_in_a_rival = any(frame.code.owner is rival.owner for rival in rivals)
    if isinstance(written, ir.MethodCall):
        return not is_in_a_rival or isinstance(written.receiver, ir.Local)
    if written is None or not isinstance(path := written.callee, ir.Path):
        return True
    first = path.owner.path[0] if path.owner else path.segments[0]
    if first == "Self":
        return is_in_a_rival or isinstance(frame.code.owner, Trait)
    is_of_the_trait = isinstance(target := frame.eval(path), FunctionRef) and isinstance(target.function.owner, Trait)
    return not is_in_a_rival and (is_of_the_trait or any(one.name == first for one in frame.code.type_parameters))


def _behaviour(call: BuiltinCall, function: Function, args: Values, generics: Generics) -> object:
    """What it gives, reads and changes. The frame is left as it was."""
    frame, result = call.frame, None
    before = frame.snapshot()
    with suppress(Diverged):
        result = call_body(replace(call), function, args, generics)
    payload = None if result is None else _payload(result)
    is_present = result.present if isinstance(result, Maybe) and not flags_of(result.present) & LOADS else None
    behaviour = payload, is_present, tuple(_reads(frame.events[before.events :])), frame.slots
    frame.restore(before)
    return behaviour


def _self_type(call: BuiltinCall, function: Function, args: Values, generics: Generics) -> Type | None:
    """From the path, the receiver, or the type that is asked of the call."""
    own = dict(generics).get("Self")
    if own is None or isinstance(own.head, Trait):
        if function.signature.is_method and args:
            own = receiver_type(plain(call.frame, args[0]))
        else:
            asked: dict[str, Type] = {}
            unify(function.signature.returns, call.expected, ("Self",), asked)
            own = asked["Self"] if is_concrete(asked.get("Self")) else None
    return None if own is None or own == ANY or isinstance(own.head, Trait) else own


def _call_in(call: BuiltinCall, function: Function, impl: Impl, args: Values) -> Value:
    members = call.frame.evaluator.members
    own, member = members.ends(impl)[0] or ANY, impl.members.get(function.name)
    if function.signature.is_method and args and isinstance(args[0], Symbol):
        args = (args[0].typed(own), *args[1:])
    chosen = member if isinstance(member, Function) else function
    return call_body(replace(call), chosen, args, members.generics_for(chosen, own))


def _if_all_agree(call: BuiltinCall, function: Function, impls: list[Impl], args: Values) -> Value | None:
    """Where every implementation reads the same and gives the same builders back, any of them stands for the call."""
    frame = call.frame
    # A wrapper that hands on to another implementation agrees with that one.
    impls = [impl for impl in impls if not frame.evaluator.running.get(impl.members.get(function.name))]
    before = frame.snapshot()
    behaviours: set[Hashable] = set()
    results: list[Value] = []
    for impl in impls:
        try:
            results.append(_call_in(call, function, impl, args))
        except Diverged:
            results.append(UNSET)
        reads = tuple(_reads(frame.events[before.events :]))
        frame.restore(before)
        if _payload(results[-1]) is not UNSET:
            behaviours.add((reads, frozenset(builders_in(results[-1]))))
        if len(behaviours) > 1 or None in reads or flags_of(results[-1]) & HAS_REFS:
            return None
    if not behaviours or behaviours == {((), frozenset())}:
        return None
    chosen = next(impl for impl, result in zip(impls, results, strict=True) if _payload(result) is not UNSET)
    first = _call_in(call, function, chosen, args)
    value, identity = _payload(first), frame.fresh_identity()
    for result in results:
        value = widen(value, _payload(result), function.name, identity)
    return first.rebuild((value,)) if isinstance(first, Maybe) and first.is_result else value


def _payload(result: Value) -> Value:
    return result.value if isinstance(result, Maybe) and result.is_result else result


def _reads(events: Iterable[GuardedEvent]) -> Iterator[Hashable]:
    """None stands for reads that are not seen."""
    for guard, _, _, event in events:
        if isinstance(event, Called):
            yield from (read and (guard, read) if guard else read for read in _reads(event.invocation.events))
        elif isinstance(event, Read):
            yield guard, event.builder.root, event.key, event.shape
        elif isinstance(event, Lost):
            yield None

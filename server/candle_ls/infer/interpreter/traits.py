"""Calls of a trait's functions, where the implementation is known or does not matter."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from ...project.definitions import Function, Impl, Trait
from ..domain.joins import widen
from ..domain.rust_types import ANY, Generics, Type
from ..domain.symbols import HAS_REFS, UNSET, Symbol
from ..domain.values import Maybe, Value, Values, builders_in, carries_builder, flags_of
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
        return call_body(call, function, args, generics)
    frame, members = call.frame, call.frame.evaluator.members
    own_generics = tuple(pair for pair in generics if pair[0] != "Self")
    own = _self_type(call, function, args, generics)
    if own and (member := members.function(own, function.name, frame.crate, trait)):
        return call_body(call, member, args, members.generics_for(member, own) + own_generics)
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

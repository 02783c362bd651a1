"""Calls of a trait's functions, where the implementation is known or does not matter."""

from ...project.definitions import Function, Impl, Trait
from ...syntax import ir
from ..domain.structure import builders_in, carries_builder, widen
from ..domain.values import UNSET, Generics, Sym, Type, Value
from ..resolve.types import BUILDER, type_of
from . import calls
from .events import Called, Invocation, Lost, Read
from .frame import Diverged, Frame
from .registry import Use

MAX_IMPLEMENTATIONS = 32


def dispatch(
    frame: Frame,
    node: ir.Located,
    function: Function,
    args: tuple[Value, ...],
    generics: Generics,
    places: "calls.Places",
) -> Value:
    """None if the trait's own body is the one that runs."""
    trait, members, crate = function.owner, frame.evaluator.members, frame.code.module.crate
    assert isinstance(trait, Trait)
    own = dict(generics).get("Self")
    if (own is None or isinstance(own.head, Trait)) and function.signature.is_method and args:
        own = type_of(args[0])
    if own and not isinstance(own.head, Trait):
        for member in members.find(own.head, function.name, crate):
            if member is function:
                return None
            if isinstance(member, Function):
                return calls.call_function(frame, node, member, args, members.generics_for(member, own), places)
    *_, returns = frame.evaluator.types.signature(function, generics)
    carries = any(map(carries_builder, args))
    impls = members.implementations(trait, crate) if carries or not trait.item.public else []
    if function.item.body and (carries or impls) and not any(function.name in impl.members for impl in impls):
        return None
    if len(impls) == 1 and not trait.item.public:
        return _call_in(frame, node, function, impls[0], args, places)
    if carries and frame.evaluator.types.holds(returns) & BUILDER and 0 < len(impls) <= MAX_IMPLEMENTATIONS:
        kept = _kept_by_all(frame, node, function, impls, args)
        if kept is not None:
            return kept
    return calls.call_unknown(Use(frame, node, f"dyn {function.short_name}"), args, places, returns)


def _call_in(
    frame: Frame,
    node: ir.Located,
    function: Function,
    impl: Impl,
    args: tuple[Value, ...],
    places: "calls.Places" = None,
) -> Value:
    members = frame.evaluator.members
    own, member = members.ends(impl)[0] or Type("_"), impl.members.get(function.name)
    if function.signature.is_method and args and type(args[0]) is Sym:
        args = (args[0].typed(own), *args[1:])
    if isinstance(member, Function):
        return calls.call_function(frame, node, member, args, members.generics_for(member, own), places)
    return calls.result_of(frame, calls.invoke(frame, node, function, args, (("Self", own),)))


def _kept_by_all(
    frame: Frame, node: ir.Located, function: Function, impls: list[Impl], args: tuple[Value, ...]
) -> Value:
    """The builder that every implementation gives back alike, having read nothing."""
    before, result = frame.snapshot(), UNSET
    for impl in impls:
        member = impl.members.get(function.name)
        if isinstance(member, Function) and frame.evaluator.running[member]:
            continue  # a wrapper that hands on to another implementation keeps what those keep
        try:
            value = _call_in(frame, node, function, impl, args)
        except Diverged:
            value = UNSET
        added = frame.events[before.lengths[0] :]
        reads = any(_reads(noted.event) for noted in added)
        frame.restore(before)
        if reads or (
            value is not UNSET and result is not UNSET and set(builders_in(value)) != set(builders_in(result))
        ):
            return None
        result = value if result is UNSET else widen(result, value, function.name, (node.start,))
    return result if carries_builder(result) else None


def _reads(event: object) -> bool:
    if type(event) is Called:
        invocation: Invocation = event.invocation
        return any(_reads(noted.event) for noted in invocation.events)
    return type(event) in (Read, Lost)

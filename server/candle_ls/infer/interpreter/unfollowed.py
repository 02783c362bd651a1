"""What is left of a call whose code is not followed: the default is to forget."""

from ..domain.atoms import Happens
from ..domain.conditions import holds
from ..domain.gradient_values import may_lead_to_variables
from ..domain.rust_types import Type
from ..domain.symbols import FROM_VARIABLES, HAS_BUILDER, HAS_TENSOR, OPAQUE, VOLATILE, Unknown, refuse_speculation
from ..domain.text import Text
from ..domain.values import Closure, Value, Values, flags_of
from ..resolve.types import TENSORS
from .builtins import BuiltinCall
from .events import Unfollowed
from .parts import instantiate
from .places import forget, note_lost, note_variables, reachable


def call_unknown(call: BuiltinCall, args: Values, returns: Type | None = None) -> Value:
    """Code with no source. It may call the closures that it is given, and change what it borrows."""
    for arg in args:
        if isinstance(arg, Closure) and flags_of(reachable(call.frame, (arg,))) & HAS_BUILDER:
            _offer(call, arg)
    others = tuple([arg for arg in args if not isinstance(arg, Closure)])
    note_lost(call.frame, call.node, others, f"`{call.name}`, which is not followed")
    note_variables(call.frame, args)
    return unknown_result(call, args, returns)


def _offer(call: BuiltinCall, closure: Closure) -> None:
    frame = call.frame
    forget(frame, closure, "a value that a closure changes")
    is_called = holds(Happens(f"`{call.name}` calls its closure", frame.fresh_identity(), OPAQUE))
    given = [frame.unknown(call.node, f"what `{call.name}` passes") for _ in closure.node.parameters]
    before = frame.snapshot()
    if not frame.attempt(lambda: frame.branch(is_called, lambda: call.call(closure, *given), tuple)):
        frame.restore(before)


def unknown_result(call: BuiltinCall, args: Values, returns: Type | None) -> Value:
    """The same arguments give the same result. With none, it can only come from state that is not seen."""
    frame = call.frame
    refuse_speculation(*(arg for arg in args if isinstance(arg, Text)))  # the result may become a name
    identity = hash(reachable(frame, args)) if args else frame.fresh_identity()
    is_tracked = frame.evaluator.world.trains and may_lead_to_variables(reachable(frame, args))
    forget(frame, args, f"a value that `{call.name}` may change")
    flags = flags_of(args) & VOLATILE if args else VOLATILE
    if frame.evaluator.follows_tensors and flags_of(args) & HAS_TENSOR:
        identity, flags = frame.fresh_identity(), VOLATILE  # tensors that look alike hold different values
        if _may_compute(call, args, returns):
            frame.note(call.node, Unfollowed(call.name))
    if is_tracked:
        flags |= FROM_VARIABLES
    return instantiate(frame, Unknown(call.name, identity, frame.site(call.node.start), True, flags, declared=returns))


def _may_compute(call: BuiltinCall, args: Values, returns: Type | None) -> bool:
    """A method of std's collections only moves tensors around, unless it is given a closure."""
    evaluator = call.frame.evaluator
    if returns is not None:
        return bool(evaluator.types.holds(returns) & TENSORS)
    is_of_a_collection = any(evaluator.builtin(family, call.name) for family in ("list", "map"))
    return not is_of_a_collection or any(isinstance(arg, Closure) for arg in args)

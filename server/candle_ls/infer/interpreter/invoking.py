"""Enters a function, a constant or a closure, through the table of remembered calls."""

from attrs import evolve

from ...project.definitions import Code
from ...syntax import ir
from ..domain.rust_types import Generics
from ..domain.substitution import Substitution
from ..domain.symbols import HAS_REFS, VOLATILE, Symbol, Unknown
from ..domain.values import Closure, Maybe, Struct, Value, Values, flags_of, walk
from ..limits import MAX_OPEN_RECURSION, MAX_RECURSION
from .events import Called, CallKey, Failure
from .frame import Frame
from .idle_cells import without_escaped
from .lending import Packing, take_back
from .panics import may_panic
from .places import escape


def invoke(
    frame: Frame,
    node: ir.Located,
    code: Code,
    args: Values,
    generics: Generics = (),
    closure: Closure | None = None,
    propagates: bool = False,
) -> Value:
    """`propagates` says that the caller does not go on after an error."""
    evaluator = frame.evaluator
    recursion = evaluator.running[closure.node if closure else code]
    if recursion > (MAX_OPEN_RECURSION if frame.guard else MAX_RECURSION):
        reason = f"the recursion of `{code.short_name}`"
        escape(frame, node, (*args, closure) if closure else args, reason)
        return frame.unknown(node, reason)
    flags = flags_of(args)
    if flags & HAS_REFS:
        args = without_escaped(frame, args)
        flags = flags_of(args)
    lent: list[int] = []
    cells: Values = ()
    if flags & HAS_REFS or (closure and closure.flags & HAS_REFS):
        packing = Packing(frame)
        args = tuple(map(packing.pack, args))
        if closure:
            closure = Closure(closure.node, code, tuple(map(packing.pack, closure.captured)), generics)
        cells, lent = packing.cells(), packing.slots
    key = CallKey(code, args, generics, frame.depth, closure, recursion, cells, tuple(map(type, args)))
    invocation = evaluator.invocation(key, frame)
    outcome = invocation.outcome
    frame.calls.append((invocation, outcome))
    if outcome.succeeds is False:
        frame.failure = Failure(node, f"`{code.short_name}` fails", invocation)
    if outcome.doubt:
        may_panic(frame, node, outcome.doubt)
    if outcome.has_events:
        frame.note(node, Called(invocation, outcome.succeeds))
    value = take_back(frame, lent, outcome, propagates) if lent or outcome.cells else outcome.value
    if _is_volatile_data(value) and not flags_of((args, cells, closure or ())) & VOLATILE:
        value = _asked_anew(frame, value)
    if outcome.is_fallible:
        return Maybe(outcome.succeeds, value, True)
    frame.require(outcome.succeeds, panics=True)
    return value


def _is_volatile_data(value: Value) -> bool:
    """A struct is left as it is: a model that holds a timer would otherwise be rebuilt at every call."""
    return bool(flags_of(value) & VOLATILE) and not any(isinstance(part, Struct) for part in walk(value, VOLATILE))


def _asked_anew(frame: Frame, value: Value) -> Value:
    occasion = frame.fresh_identity()

    def renewed(leaf: Symbol) -> Symbol | None:
        return evolve(leaf, identity=hash((leaf.identity, occasion))) if isinstance(leaf, Unknown) else None

    return Substitution(renewed, VOLATILE).value(value)

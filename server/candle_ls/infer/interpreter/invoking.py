"""Enters a function, a constant or a closure, through the table of remembered calls."""

from attrs import evolve

from ...project.definitions import Code
from ...syntax import ir
from ..domain.gradient_states import Written
from ..domain.gradient_values import placed_at
from ..domain.rust_types import Generics
from ..domain.substitution import Substitution, leaves_in
from ..domain.symbols import HAS_REFS, HAS_TENSOR, VOLATILE, Symbol, Unknown, Widened
from ..domain.values import Closure, Maybe, Value, Values, flags_of
from ..limits import MAX_OPEN_RECURSION, MAX_RECURSION
from .events import Called, CallKey, Failure, Outcome
from .frame import Frame
from .idle_cells import without_escaped
from .lending import Packing, take_back
from .panics import may_panic
from .places import unknown_from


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
        return unknown_from(frame, node, (*args, closure) if closure else args, f"the recursion of `{code.short_name}`")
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
    if outcome.has_events or (evaluator.follows_tensors and flags_of(args) & HAS_TENSOR):
        frame.note(node, Called(invocation, outcome.succeeds))
    if flags_of(outcome.value) & VOLATILE or (outcome.cells and flags_of(outcome.cells) & VOLATILE):
        outcome = _asked_anew(frame, outcome, (args, cells, closure or ()))
    value = take_back(frame, lent, outcome, propagates) if lent or outcome.cells else outcome.value
    if evaluator.world.trains and (owns := frame.crate.project.owns)(frame.code.module) and not owns(code.module):
        value = placed_at(Written(frame.code, node.start, node.end), value, args)
    if outcome.is_fallible:
        return Maybe(outcome.succeeds, value, True)
    frame.require(outcome.succeeds, panics=True)
    return value


def _asked_anew(frame: Frame, outcome: Outcome, inputs: Values) -> Outcome:
    """A remembered call reads its clocks and counters again. What it was given stays as it is."""
    occasion, given = frame.fresh_identity(), leaves_in(inputs, VOLATILE)

    def renewed(leaf: Symbol) -> Symbol | None:
        if not isinstance(leaf, (Unknown, Widened)) or leaf in given:
            return None
        return evolve(leaf, identity=hash((leaf.identity, occasion)))

    renew = Substitution(renewed, VOLATILE, frame.evaluator.budget.spend).value
    return outcome._replace(value=renew(outcome.value), cells=tuple(map(renew, outcome.cells)))

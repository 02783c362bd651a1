"""Calls of functions and closures: which are followed, and what is left of those that are not."""

from ...project.definitions import Code, Function, Trait
from ...syntax import ir
from ..domain.logic import BOOL
from ..domain.show import show
from ..domain.structure import builders_in, carries_builder, refuse_speculation
from ..domain.values import (
    OPAQUE,
    UNSET,
    BuiltinRef,
    Choice,
    Closure,
    Constructor,
    FunctionRef,
    Generics,
    Maybe,
    Seq,
    Struct,
    Sym,
    Type,
    Value,
)
from ..library.candle import training
from ..limits import MAX_DATA_STEPS, MAX_OPEN_RECURSION, MAX_RECURSION, OverLimit
from ..resolve.types import type_of
from . import conversion, methods, traits
from .events import Called, CallKey, Failure, Lost, Outcome
from .following import Interest, interest_in
from .frame import Diverged, Frame, rule
from .places import assign, forgotten
from .registry import FUNCTIONS, Use
from .symbols import realised

Places = list[ir.Expr] | None  # the expression for each argument, where the call is written out


def arguments(frame: Frame, nodes: list[ir.Expr]) -> tuple[Value, ...]:
    return tuple([frame.eval(node.place if type(node) is ir.Borrow else node) for node in nodes])


@rule(ir.Call)
def _call(frame: Frame, node: ir.Call) -> Value:
    callee = frame.eval(node.callee)
    return call_value(frame, node, callee, arguments(frame, node.args), node.args, node.callee)


def call_value(
    frame: Frame,
    node: ir.Located,
    callee: Value,
    args: tuple[Value, ...],
    places: Places = None,
    holder: ir.Expr | None = None,
) -> Value:
    """The holder is the place of a closure, which keeps what the closure changes."""
    kind = type(callee)
    if kind is FunctionRef:
        return call_function(frame, node, callee.function, args, callee.generics, places)
    if kind is BuiltinRef:
        return _call_builtin(Use(frame, node, callee.name, callee.generics, callee.owner), args, places)
    if kind is Closure:
        return _call_closure(frame, node, callee, args, places, holder)
    if kind is Constructor:
        fields = frame.evaluator.types.fields(Type(callee.adt), callee.variant)
        values = tuple(conversion.coerce(frame, node, arg, t) for arg, t in zip(args, fields.values(), strict=False))
        return Struct(callee.adt, callee.variant, tuple(fields)[: len(values)], values)
    if kind is Struct and isinstance(callee.kind, str):
        return Struct(callee.kind, callee.variant, tuple(map(str, range(len(args)))), args)
    if kind is Choice:
        return frame.each_choice(callee, lambda one: call_value(frame, node, one, args, places, holder))
    declared = callee.type.arg(0) if kind is Sym and callee.type and callee.type.head == "(fn)" else None
    name = "::".join(holder.segments) if type(holder) is ir.Path else show(callee)
    return call_unknown(Use(frame, node, name), args, places, declared)


def _call_builtin(use: Use, args: tuple[Value, ...], places: Places) -> Value:
    owner, _, last = use.name.rpartition("::")
    model = FUNCTIONS.get(use.name) or (owner and FUNCTIONS.get(f"*::{last}"))
    if model and (result := model.apply(use, args)) is not NotImplemented:
        return result
    if (args and owner.rpartition("::")[2][:1].isupper()) or owner in ("usize", "str", "f32", "f64"):
        as_method = Use(use.frame, use.node, last, use.generics)
        if args and (result := methods.modelled(as_method, args[0], args[1:])) is not NotImplemented:
            return result
    is_constructor = last in ("new", "default", "parse") and use.owner and not isinstance(use.owner.head, str | Trait)
    return call_unknown(use, args, places, use.owner if is_constructor else None)


def call_function(
    frame: Frame,
    node: ir.Located,
    function: Function,
    args: tuple[Value, ...],
    generics: Generics = (),
    places: Places = None,
) -> Value:
    if (
        isinstance(function.owner, Trait)
        and (result := traits.dispatch(frame, node, function, args, generics, places)) is not None
    ):
        return result
    written = function.signature
    if written.generics:
        generics += _inferred(function, args, generics)
    *declared, returns = frame.evaluator.types.signature(function, generics)
    if len(args) != len(declared):
        return call_unknown(Use(frame, node, function.short_name), args, places, returns)
    interest = interest_in(frame, function, args, declared, returns)
    if interest is not Interest.NONE:
        args = tuple(
            [conversion.coerce(frame, node, _current(frame, a), t) for a, t in zip(args, declared, strict=True)]
        )
        try:
            with frame.evaluator.allowance(MAX_DATA_STEPS if interest is Interest.DATA else None):
                outcome = invoke(frame, node, function, args, generics)
        except OverLimit as limit:
            if not limit.is_local:
                raise
        else:
            if outcome.changed:
                _copy_out(frame, args, outcome.changed, places, [p.type.mutable for p in written.parameters])
            if written.returns.mutable and written.is_method:
                frame.chained = node
            return result_of(frame, outcome)
    for parameter, place, arg in zip(written.parameters, places or (), args, strict=False):
        if parameter.type.mutable:
            assign(frame, place, forgotten(arg, f"a value that `{function.short_name}` may change"))
    lose(frame, node, args, f"`{function.short_name}`, which is not followed")
    return realised(frame, _result_symbol(frame, node, function.short_name, args, returns))


def _inferred(function: Function, args: tuple[Value, ...], known: Generics) -> Generics:
    """The type parameters that the arguments show."""
    open_names = {generic.name for generic in function.signature.generics} - {name for name, _ in known}
    found: dict[str, Type] = {}
    for parameter, arg in zip(function.signature.parameters, args, strict=False):
        written = parameter.type
        if written.path[0] in open_names and (declared := type_of(arg)) and not isinstance(declared.head, str):
            bounds = next(generic.bounds for generic in function.signature.generics if generic.name == written.path[0])
            if not any(bound.path[-1] in ("Into", "AsRef", "Borrow") for bound in bounds):
                found[written.path[0]] = declared
        elif len(written.args) == 2 and written.args[1].path[0] in open_names and type(arg) is Seq:
            found[written.args[1].path[0]] = Type(str(len(arg.items)))
    return tuple(found.items())


def invoke(
    frame: Frame,
    node: ir.Located,
    code: Code,
    args: tuple[Value, ...],
    generics: Generics,
    closure: Closure | None = None,
) -> Outcome:
    evaluator = frame.evaluator
    recursion = evaluator.running[closure.node if closure else code]
    if recursion > (MAX_OPEN_RECURSION if frame.guard else MAX_RECURSION):
        reason = f"the recursion of `{code.short_name}`"
        lose(frame, node, args, reason)
        return Outcome(frame.unknown(node, reason), True)
    invocation = evaluator.invocation(CallKey(code, args, generics, frame.depth, closure, recursion), frame)
    outcome = invocation.outcome
    frame.calls.append((invocation, outcome))
    if outcome.succeeds is False:
        frame.failure = Failure(node, f"`{code.short_name}` fails", invocation)
    if outcome.has_events:
        frame.note(node, Called(invocation, outcome.succeeds))
    return outcome


def result_of(frame: Frame, outcome: Outcome) -> Value:
    if outcome.is_fallible:
        return Maybe(outcome.succeeds, outcome.value, True)
    if outcome.succeeds is not True:
        frame.require(outcome.succeeds, panics=True)
    return outcome.value


def _copy_out(
    frame: Frame, args: tuple[Value, ...], changed: tuple[Value, ...], places: Places, mutable: list[bool]
) -> None:
    for number, (arg, value) in enumerate(zip(args, changed, strict=False)):
        is_stateful = type(arg) is Closure and bool(arg.node.writes)
        if value is arg or value is UNSET:
            continue
        if places and (mutable[number] or is_stateful):
            assign(frame, places[number], value)
        if is_stateful:
            _write_captures(frame, arg, value.captured if type(value) is Closure and value.node is arg.node else None)


def _shares_variables(frame: Frame, closure: Closure) -> bool:
    return closure.home is frame.code and not closure.node.moves


def _current(frame: Frame, value: Value) -> Value:
    """A closure that changes variables of this function, with their present values."""
    if type(value) is not Closure or not value.node.writes or not _shares_variables(frame, value):
        return value
    captured = tuple(
        frame.slots[slot] if slot in value.node.writes and frame.slots[slot] is not UNSET else old
        for slot, old in zip(value.node.captures, value.captured, strict=True)
    )
    return Closure(value.node, value.home, captured, value.generics)


def _write_captures(frame: Frame, closure: Closure, captured: tuple[Value, ...] | None) -> None:
    """None: what the closure did to them is not known."""
    for slot, value in zip(closure.node.captures, captured or closure.captured, strict=True):
        if slot in closure.node.writes and _shares_variables(frame, closure):
            frame.slots[slot] = value if captured else forgotten(value, "a value that a closure changes")
            if type(value) is Closure:
                _write_captures(frame, value, captured and value.captured)


def _call_closure(
    frame: Frame, node: ir.Located, closure: Closure, args: tuple[Value, ...], places: Places, holder: ir.Expr | None
) -> Value:
    closure = _current(frame, closure)
    writes = closure.node.writes
    if writes and holder is None and not _shares_variables(frame, closure):
        # There is no place to keep its state between calls.
        captures = zip(closure.node.captures, closure.captured, strict=True)
        captured = tuple(forgotten(v, "a value that a closure changes") if s in writes else v for s, v in captures)
        closure = Closure(closure.node, closure.home, captured, closure.generics)
    outcome = invoke(frame, node, closure.home, args, closure.generics, closure)
    if outcome.changed:
        count = len(closure.node.parameters)
        _copy_out(frame, args, outcome.changed[:count], places, [type(place) is ir.Borrow for place in places or ()])
        if writes:
            if holder:
                assign(frame, holder, Closure(closure.node, closure.home, outcome.changed[count:], closure.generics))
            _write_captures(frame, closure, outcome.changed[count:])
    return result_of(frame, outcome)


def call_unknown(use: Use, args: tuple[Value, ...], places: Places = None, returns: Type | None = None) -> Value:
    """Code with no source. It may call the closures that it is given, and change what it borrows."""
    frame, node = use.frame, use.node
    for number, arg in enumerate(args):
        if type(arg) is Closure:
            _offer(use, arg)
        elif places and type(places[number]) is ir.Borrow:
            assign(frame, places[number], forgotten(arg, f"a value that `{use.name}` may change"))
    lose(frame, node, tuple(arg for arg in args if type(arg) is not Closure), f"`{use.name}`, which is not followed")
    training.note_escapes(frame, args)
    return realised(frame, _result_symbol(frame, node, use.name, args, returns))


def _offer(use: Use, closure: Closure) -> None:
    frame = use.frame
    _write_captures(frame, closure, None)
    if carries_builder(closure):
        is_called = Sym("maybe", (f"`{use.name}` calls its closure", use.node.start), BOOL, OPAQUE)
        given = tuple(frame.unknown(use.node, f"what `{use.name}` passes") for _ in closure.node.parameters)
        try:
            frame.branch(is_called, lambda: call_value(frame, use.node, closure, given), tuple)
        except Diverged:
            return
        _write_captures(frame, closure, None)


def _result_symbol(frame: Frame, node: ir.Located, name: str, args: tuple[Value, ...], returns: Type | None) -> Sym:
    for arg in args:
        if type(arg) is Sym and arg.op == "text":  # the result may become a name
            refuse_speculation(arg)
    return Sym("call", (name, frame.code, node.start, hash(args)), returns, OPAQUE)


def lose(frame: Frame, node: ir.Located, values: tuple[Value, ...], taker: str, quiet: bool = False) -> None:
    """Notes the builders that go where they are not followed."""
    if any(map(carries_builder, values)) and (builders := tuple(dict.fromkeys(builders_in(values)))):
        frame.note(node, Lost(f"a builder goes into {taker}", builders, quiet))

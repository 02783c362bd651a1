"""The rules for statements and control flow."""

from collections.abc import Callable

from ...syntax import ir
from ..domain.atoms import Happens
from ..domain.comparison import as_condition
from ..domain.conditions import Condition, holds
from ..domain.symbols import HAS_REFS, UNSET, Unknown, is_opaque
from ..domain.values import NONE, UNIT, Builder, Captured, Choice, Maybe, Ref, Struct, Value, carries_builder, flags_of
from .conversion import coerce
from .events import Lost, Prefix
from .frame import Diverged, Frame
from .iteration import drive
from .loops import Loop, appended_lists, repeat
from .operators import short_circuit
from .parts import opened
from .patterns import match_pattern
from .places import escape, forget, load, plain, reachable

_MAY_BE_BUILDERS = frozenset({Builder, Struct, Choice, Ref})


def let(frame: Frame, node: ir.Let) -> Value:
    value = frame.eval(node.value)
    if node.type and node.value is not ir.UNIT:
        value = coerce(frame, node, value, frame.resolve(node.type, node.scope))
        if isinstance(node.value, ir.Local) and type(frame.slots.get(node.value.slot)) is int:
            frame.slots[node.value.slot] = value  # a literal has the type of what it is copied to
    matches = match_pattern(frame, node.pattern, value)
    if (otherwise := node.otherwise) is not None:
        frame.branch(matches, tuple, lambda: frame.eval(otherwise))
    note_builder(frame, node, node.pattern, value)
    return UNIT


def note_builder(frame: Frame, node: ir.Located, pattern: ir.Pattern, value: Value) -> None:
    """For the hints on a variable that holds a builder, or a user's thin wrapper of one."""
    if type(pattern) is ir.Bind and type(value) in _MAY_BE_BUILDERS:
        if type(value) is Ref or type(value) is Choice:
            value = load(frame, value)
        if _is_builder(value):
            frame.note(node, Prefix(value, slot=pattern.slot))


def _is_builder(value: Value) -> bool:
    while type(value) is Choice:
        value = value.then
    return type(value) is Builder or (type(value) is Struct and Builder in map(type, value.values))


def block(frame: Frame, node: ir.Block) -> Value:
    if node.label:
        return frame.catch("break", (node.label,), lambda: _statements(frame, node))
    return _statements(frame, node)


def _statements(frame: Frame, node: ir.Block) -> Value:
    frame.evaluator.budget.spend(len(node.statements) + 1)
    for statement in node.statements:
        frame.eval(statement)
    return frame.eval(node.tail)


def test(frame: Frame, node: ir.Test) -> Value:
    return match_pattern(frame, node.pattern, frame.eval(node.value))


def if_else(frame: Frame, node: ir.If) -> Value:
    condition = as_condition(plain(frame, frame.eval(node.condition)))
    return frame.branch(condition, lambda: frame.eval(node.then), lambda: frame.eval(node.otherwise))


def match(frame: Frame, node: ir.Match) -> Value:
    return _arms(frame, node, 0, frame.eval(node.value))


def _arms(frame: Frame, node: ir.Match, first: int, value: Value) -> Value:
    for number in range(first, len(node.arms)):
        pattern, guard, body = node.arms[number]
        matches = frame.simplify(match_pattern(frame, pattern, value))
        if guard is not None:
            matches = short_circuit(frame, matches, True, guard)
        if matches is False:
            continue
        if matches is True or number == len(node.arms) - 1:  # a match is exhaustive
            return frame.eval(body)
        return frame.branch(matches, lambda: frame.eval(body), lambda: _arms(frame, node, number + 1, value))  # noqa: B023
    return UNSET


def try_value(frame: Frame, node: ir.Try) -> Value:
    value = frame.eval(node.value)
    maybe = value if isinstance(value, Maybe) else opened(frame, plain(frame, value), not _returns_option(frame))
    if maybe.present is True:
        return maybe.value
    if maybe.is_result:
        frame.require(maybe.present)
        return maybe.value
    return frame.branch(maybe.present, lambda: maybe.value, lambda: frame.leave("return", None, NONE))


def _returns_option(frame: Frame) -> bool:
    declared = None if frame.key.closure else frame.evaluator.types.result(frame.code, frame.generics)
    return declared is not None and declared.head == "Option"


def jump(frame: Frame, node: ir.Jump) -> Value:
    value = frame.eval(node.value)
    if node.kind == "return" and isinstance(value, Maybe) and value.is_result and value.present is False:
        frame.note_error()
        raise Diverged
    frame.leave(node.kind, node.label, value)


def fail(frame: Frame, node: ir.Fail) -> Value:
    if node.unless is None:
        frame.fail(node, f"the code reaches `{node.macro}!`", node.panics)
    is_met = frame.simplify(as_condition(plain(frame, frame.eval(node.unless))))
    if is_met is False:
        frame.fail(node, f"`{node.macro}!` does not hold", node.panics)
    if frame.evaluator.world.is_bound:  # only a verdict needs to know that it may fail
        frame.require(_as_a_gap(frame, node, is_met), node.panics)
    return UNIT


def _as_a_gap(frame: Frame, node: ir.Fail, condition: Condition) -> Condition:
    """Other work that is not followed is taken to succeed. What a loader asserts is not."""
    is_loader = carries_builder((frame.key.args or (), frame.key.cells))
    if not is_loader or not is_opaque(condition):
        return condition
    return holds(Happens(f"`{node.macro}!` holds in `{frame.code.short_name}`", node.start))


def opaque(frame: Frame, node: ir.Opaque) -> Value:
    if node.reason == "an unfinished line":
        frame.note(node, Lost(node.reason, None, quiet=True))
    mentioned = tuple(frame.slots.get(slot, UNSET) for slot in node.slots)
    identity = hash(reachable(frame, mentioned))  # so that the uses of one `cfg` option agree
    escape(frame, node, mentioned, node.reason)
    for slot in frame.code.body.mutable.intersection(node.slots):
        if not isinstance(frame.slots.get(slot), Captured):
            forget(frame, Ref(slot), f"a value that {node.reason} may change")
    return Unknown(node.reason, identity, frame.site(node.start))


def loop(frame: Frame, node: ir.Loop) -> Value:
    labels = (None, node.label)

    def one_pass(item: Value) -> None:
        match_pattern(frame, node.pattern, item)
        frame.catch("continue", labels, lambda: frame.eval(node.body))

    def run() -> Value:
        source = None if node.source is None else frame.eval(node.source)
        own = Loop(node, "i", node.inner_slots, appended_lists(frame, node.appended))
        if source is None:
            repeat(frame, own, 0, None, one_pass)
            frame.leave("break", None, frame.unknown(node, "the value of a `loop`"))
        drive(frame, own, source, one_pass, node.pattern)
        return UNIT

    if frame.is_patient and not frame.loops:
        return _remembered(frame, node, lambda: frame.catch("break", labels, run))
    return frame.catch("break", labels, run)


def _remembered(frame: Frame, node: ir.Loop, run: Callable[[], Value]) -> Value:
    """A long loop that only computes gives every layer the same result."""
    mentioned = {slot for slot, start, _ in frame.code.body.mentions if node.start <= start < node.end}
    slots = sorted(slot for slot in mentioned if slot not in node.inner_slots and slot in frame.slots)
    inputs = tuple(frame.slots[slot] for slot in slots)
    if flags_of(inputs) & HAS_REFS:
        return run()
    key, results = (node, frame.guard, inputs), frame.evaluator.loop_results
    if key not in results:
        before = _effects(frame)
        value = run()
        if before != _effects(frame):
            return value
        results[key] = value, *(frame.slots[slot] for slot in slots)
    frame.slots.update(zip(slots, results[key][1:], strict=True))
    return results[key][0]


def _effects(frame: Frame) -> tuple[int, ...]:
    return len(frame.events), len(frame.exits), len(frame.requirements), len(frame.assumed), len(frame.calls)

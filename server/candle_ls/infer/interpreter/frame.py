"""The state of one running function, and control flow over conditions that are not known."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

from ...project.definitions import Code
from ...syntax import ir
from ...syntax.declarations import TypeRef
from ...syntax.outline import Item
from ..domain.logic import Facts, conj, disj, given, literals, negate
from ..domain.structure import merge, refuse_speculation
from ..domain.values import OPAQUE, UNSET, Choice, Condition, Generics, Guard, Sym, Type, Value
from .events import Event, Failure, Invocation, Loops, Noted, Outcome, Requirement

if TYPE_CHECKING:
    from .evaluator import Evaluator

Rule = TypeVar("Rule", bound=Callable[..., Value])
RULES: dict[type, Callable[["Frame", Any], Value]] = {}


def rule(node: type) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES[node] = function
        return function

    return register


class Diverged(Exception):
    """The current path ends here. Unless it left an Exit, it fails."""

    def __init__(self, panics: bool = False) -> None:
        self.panics = panics


class Exit(NamedTuple):
    kind: str  # return, break or continue
    label: str | None
    guard: Guard
    value: Value
    slots: list[Value]


class Snapshot(NamedTuple):
    slots: list[Value]
    guard: Guard
    loops: Loops
    depth: int
    lengths: tuple[int, int, int, int]


class Frame:
    __slots__ = (
        "_facts",
        "assumed",
        "calls",
        "chained",
        "code",
        "depth",
        "evaluator",
        "events",
        "exits",
        "failure",
        "gave_up",
        "generics",
        "guard",
        "is_patient",
        "loops",
        "requirements",
        "slots",
        "texts",
    )

    def __init__(self, evaluator: "Evaluator", code: Code, generics: Generics, depth: int) -> None:
        self.evaluator = evaluator
        self.code = code
        self.generics = generics
        self.depth = depth
        self.slots: list[Value] = [UNSET] * len(code.body.names)
        self.guard: Guard = ()
        self.loops: Loops = ()
        self.events: list[Noted] = []
        self.exits: list[Exit] = []
        self.requirements: list[Requirement] = []
        self.assumed: list[tuple[Guard, Guard]] = []  # under a guard, the branch whose other side fails
        self.calls: list[tuple[Invocation, Outcome]] = []
        self.texts: list[tuple[Item, bytes | None]] = [(code.item, code.item.body)]
        self.chained: ir.Expr | None = None  # the last call that gave `&mut self` back
        self._facts: tuple[Guard, Facts] | None = None
        self.failure: Failure | None = None  # the latest, which is the cause if the function never succeeds
        self.gave_up = False  # on a long loop that loads nothing
        self.is_patient = False  # with such loops

    def eval(self, node: ir.Expr) -> Value:
        return RULES[node.__class__](self, node)

    def note(self, node: ir.Located, event: Event) -> None:
        self.events.append(Noted(self.guard, self.loops, node, event))

    def temporary(self, value: Value) -> int:
        """A slot for the state of an iterator, so that it is merged and widened like any variable."""
        self.slots.append(value)
        return len(self.slots) - 1

    def snapshot(self) -> Snapshot:
        lengths = len(self.events), len(self.exits), len(self.requirements), len(self.assumed)
        return Snapshot(self.slots.copy(), self.guard, self.loops, self.depth, lengths)

    def restore(self, snapshot: Snapshot) -> None:
        self.slots, self.guard, self.loops, self.depth = snapshot.slots.copy(), *snapshot[1:4]
        events, exits, requirements, assumed = snapshot.lengths
        del self.events[events:], self.exits[exits:], self.requirements[requirements:], self.assumed[assumed:]

    def simplify(self, condition: Condition) -> Condition:
        if isinstance(condition, bool):
            return condition
        if not self.guard and not self.evaluator.world.facts:
            return condition
        if self._facts is None or self._facts[0] is not self.guard:
            self._facts = self.guard, Facts(self.guard + self.evaluator.world.facts)
        return self._facts[1].reduce(condition)

    def unknown(self, node: ir.Located, reason: str, declared: Type | None = None) -> Sym:
        return Sym("unknown", (reason, self.code, node.start), declared, OPAQUE)

    def resolve(self, written: TypeRef, scope: int = -1) -> Type | None:
        types = self.evaluator.types
        return types.resolve(written, self.code.scope(scope), self.generics + types.own_generics(self.code))

    def require(self, condition: Condition, panics: bool = False) -> None:
        """Goes on as if the condition held, so that one failure does not hide the next."""
        condition = self.simplify(condition)
        refuse_speculation(condition)
        if condition is False:
            raise Diverged(panics)
        if condition is not True:
            self.requirements.append(Requirement(self.guard, condition, panics))

    def fail(self, node: ir.Located, reason: str, panics: bool) -> NoReturn:
        self.failure = Failure(node, reason)
        raise Diverged(panics)

    def note_absence(self, node: ir.Located, reason: str) -> None:
        """For a `None` or an error that a call turns into a failure. An error made within the call says more."""
        if self.failure is None or not node.start <= self.failure.node.start < node.end:
            self.failure = Failure(node, reason)

    def leave(self, kind: str, label: str | None = None, value: Value = ()) -> Value:
        self.exits.append(Exit(kind, label, self.guard, value, self.slots.copy()))
        raise Diverged

    def branch(self, condition: Condition, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        condition = self.simplify(condition)
        if isinstance(condition, bool):
            return then() if condition else otherwise()
        refuse_speculation(condition)
        base, slots = self.guard, self.slots
        live: list[tuple[Guard, Exit]] = []
        failed: list[tuple[Condition, bool]] = []
        for taken, arm in ((condition, then), (negate(condition), otherwise)):
            self.guard, self.slots, exits = base + literals(taken), slots.copy(), len(self.exits)
            try:
                value = arm()
                live.append((literals(taken), Exit("", None, self.guard, value, self.slots)))
            except Diverged as end:
                if len(self.exits) == exits:
                    failed.append((taken, end.panics))
        self.guard, self.slots = base, slots
        if len(failed) == 1:
            survivor = negate(failed[0][0])
            self.requirements.append(Requirement(base, survivor, failed[0][1]))
            self.assumed.append((base, literals(survivor)))
        if not live:
            raise Diverged(len(failed) == 2 and all(panics for _, panics in failed))
        taken_literals, end_state = live[0]
        if len(live) == 1:
            self.slots = end_state.slots
            self.guard = base + end_state.guard[len(base) + len(taken_literals) :] if failed else end_state.guard
            return end_state.value
        if any(len(state.guard) > len(base) + len(own) for own, state in live):
            self.guard = base + literals(disj(conj(state.guard[len(base) :]) for _, state in live))
        self.slots = self._merged_slots(condition, end_state.slots, live[1][1].slots)
        return merge(condition, end_state.value, live[1][1].value)

    def each_choice(self, value: Value, action: Callable[[Value], Value]) -> Value:
        if type(value) is not Choice:
            return action(value)
        return self.branch(
            value.condition,
            lambda: self.each_choice(value.then, action),
            lambda: self.each_choice(value.otherwise, action),
        )

    @staticmethod
    def _merged_slots(condition: Condition, ours: list[Value], theirs: list[Value]) -> list[Value]:
        return [a if a is b else merge(condition, a, b) for a, b in zip(ours, theirs, strict=False)]

    def catch(self, kind: str, labels: tuple[str | None, ...], action: Callable[[], Value]) -> Value:
        """Runs an action, and joins its end with the jumps that lead there."""
        base, first = self.guard, len(self.exits)
        try:
            value = action()
            if len(self.exits) == first:
                return value
            ends = [Exit(kind, None, self.guard, value, self.slots)]
        except Diverged:
            if len(self.exits) == first:
                raise
            ends = []
        jumps = self.exits[first:]
        self.exits[first:] = passing = [jump for jump in jumps if jump.kind != kind or jump.label not in labels]
        ends[:0] = [jump for jump in jumps if jump.kind == kind and jump.label in labels]
        if not ends:
            raise Diverged
        conditions = [conj(self.without_assumed(end.guard)[len(self.without_assumed(base)) :]) for end in ends]
        self.guard = base + literals(disj(conditions)) if passing else base
        denied: Guard = ()
        for number, condition in enumerate(conditions):
            conditions[number] = given(condition, denied)
            denied += literals(negate(conditions[number]))
        value, slots = ends[-1].value, ends[-1].slots
        for condition, end in zip(conditions[-2::-1], ends[-2::-1], strict=True):
            value, slots = merge(condition, end.value, value), self._merged_slots(condition, end.slots, slots)
        self.slots = slots
        return value

    def without_assumed(self, guard: Guard) -> Guard:
        if not guard:
            return guard
        dropped = [own for base, own in self.assumed if all(literal in guard for literal in base)]
        return tuple(literal for literal in guard if not any(literal in own for own in dropped)) if dropped else guard

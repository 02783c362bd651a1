"""The state of one running function, and control flow over conditions that are not known."""

from collections.abc import Callable, Container, Hashable
from typing import Any, NamedTuple, NoReturn, Protocol

from ...project.definitions import Code, Position
from ...project.workspace import Crate
from ...syntax import ir
from ...syntax.declarations import TypeRef
from ...syntax.outline import Item
from ..domain.conditions import Condition, Decision, Guard, conj, conjuncts, disj, negate, restricted, truth, under
from ..domain.joins import join
from ..domain.numbers import Int
from ..domain.ranges import by_range
from ..domain.rust_types import Type
from ..domain.symbols import HAS_REFS, UNSET, VOLATILE, Symbol, Unknown, refuse_speculation
from ..domain.values import (
    UNIT,
    Choice,
    Pending,
    Ref,
    Shared,
    Value,
    Values,
    carries_builder,
    flags_of,
    map_children,
    refs_in,
)
from ..limits import OverLimit
from ..resolve.members import Members
from ..resolve.paths import Paths
from ..resolve.types import Types
from .budget import Budget
from .events import CallKey, Event, Failure, GuardedEvent, Invocation, Loops, Outcome, Requirement, World
from .table import Builtin

NOWHERE = ir.Located(0, 0)
ESCAPED = Unknown("shared state that code which is not followed may change")  # in a cell, for good

Slots = dict[int, Value]
Rule = Callable[["Frame", Any], Value]


class Machine(Protocol):
    """What the lower modules need from the evaluator, which stands above them all."""

    paths: Paths
    members: Members
    types: Types
    world: World
    budget: Budget
    rules: dict[type, Rule]
    follows_tensors: bool  # through `forward`, and not only as far as loading needs them
    speculates: bool  # that a loop with a known range may be tried as one family
    running: dict[object, int]  # how often each function and closure is on the stack
    loop_results: dict[Hashable, Values]

    def invocation(self, key: CallKey, caller: "Frame") -> Invocation: ...
    def call(self, frame: "Frame", node: ir.Located, callee: Value, args: Values) -> Value: ...
    def call_method(self, frame: "Frame", node: ir.Located, name: str, receiver: Value, args: Values) -> Value: ...
    def builtin(self, family: str, name: str) -> Builtin | None: ...
    def fixed(self, frame: "Frame", symbol: Symbol) -> Value | None: ...
    def settle(self, frame: "Frame", node: ir.Located, pending: Pending, declared: Type) -> Value: ...


class Diverged(Exception):
    """The current path ends here. Unless it left an Exit, it fails."""

    def __init__(self, panics: bool = False) -> None:
        self.panics = panics


class Exit(NamedTuple):
    kind: str  # return, break or continue
    label: str | None
    guard: Guard
    value: Value
    slots: Slots


class Snapshot(NamedTuple):
    slots: Slots
    guard: Guard
    loops: Loops
    depth: int
    serial: int
    events: int
    exits: int
    requirements: int
    assumed: int


class Frame:
    """One call, as it runs along every path at once.

    `slots` holds each variable under its number, and each cell under a negative one. A cell is a place with no name:
    what a caller lent through `&mut`, the content of a `RefCell`, or an iterator's state.

    `guard` is what must hold to get here. `if cfg.bias { x = 1 } else { x = 2 }` runs both arms on copies of the
    slots, each under its own guard, and leaves `x` as a choice.

    `exits` are the jumps that have not yet arrived. After `if cfg.tied { return a }` the guard holds `!cfg.tied`, and
    the exit waits until `catch` joins it with the function's end.

    `requirements` are the ways to fail. After `linear(…)?` the code goes on as if the read had succeeded, so that one
    missing tensor does not hide the next. `assumed` holds the conditions of branches whose other side fails, as in
    `if a { read } else { bail!() }`: they are taken out of the guards at the end, since the read is no option.
    """

    def __init__(self, evaluator: Machine, key: CallKey, is_patient: bool = False) -> None:
        self.evaluator = evaluator
        self.key = key
        self.code: Code = key.code
        self.generics = key.generics
        self.depth = key.depth  # of the enclosing loops that run as families
        self.slots: Slots = {-1 - number: value for number, value in enumerate(key.cells)}
        self.guard: Guard = ()
        self.loops: Loops = ()
        self.events: list[GuardedEvent] = []
        self.exits: list[Exit] = []
        self.requirements: list[Requirement] = []
        self.assumed: list[tuple[Guard, Guard]] = []
        self.calls: list[tuple[Invocation, Outcome]] = []
        self.texts: list[tuple[Item, bytes | None]] = [(key.code.item, key.code.item.body)]
        self.failure: Failure | None = None  # the latest, which is the cause if the function never succeeds
        self.doubt: str | None = None  # why it may panic, if it is no loader
        self.untyped_result: tuple[ir.Located, int] | None = None  # the farthest from zero
        self.literal_types: tuple[type[Int], ...] = ()  # the narrow ones that its literals took
        self.cells_on_error: Values | None = None  # UNSET for one that differs between the errors
        self.gave_up = False  # on a long loop that loads nothing
        self.is_patient = is_patient  # with such loops
        self._rules = evaluator.rules
        self._serial = len(key.cells)

    @property
    def crate(self) -> Crate:
        return self.code.module.crate

    def eval(self, node: ir.Expr) -> Value:
        return self._rules[node.__class__](self, node)

    def call(self, node: ir.Located, callee: Value, *args: Value) -> Value:
        return self.evaluator.call(self, node, callee, args)

    def call_method(self, node: ir.Located, name: str, receiver: Value, *args: Value) -> Value:
        return self.evaluator.call_method(self, node, name, receiver, args)

    def note(self, node: ir.Located, event: Event) -> None:
        self.events.append(GuardedEvent(self.guard, self.loops, node, event))

    def new_cell(self, value: Value) -> Ref:
        self._serial += 1
        self.slots[-self._serial] = value
        return Ref(-self._serial)

    def resolve(self, written: TypeRef, scope: int = -1) -> Type | None:
        types = self.evaluator.types
        return types.resolve(written, self.code.scope(scope), self.generics + types.own_generics(self.code))

    def site(self, offset: int) -> Position:
        """Tells apart the unknowns of one function."""
        return Position.at(self.code, offset)

    def unknown(self, node: ir.Located, reason: str, declared: Type | None = None) -> Unknown:
        """It is another value in each call and in each pass."""
        return Unknown(reason, self.fresh_identity(), self.site(node.start), declared=declared)

    def volatile(self, node: ir.Located, reason: str, declared: Type | None = None) -> Unknown:
        """It is also another value for each caller, although the call is remembered."""
        return Unknown(reason, self.fresh_identity(), self.site(node.start), False, VOLATILE, declared=declared)

    def fresh_identity(self) -> Hashable:
        self._serial += 1
        return hash(self.key), self._serial

    def snapshot(self) -> Snapshot:
        lengths = len(self.events), len(self.exits), len(self.requirements), len(self.assumed)
        return Snapshot(self.slots.copy(), self.guard, self.loops, self.depth, self._serial, *lengths)

    def restore(self, snapshot: Snapshot) -> None:
        self.slots, self.guard, self.loops = snapshot.slots.copy(), snapshot.guard, snapshot.loops
        self.depth, self._serial = snapshot.depth, snapshot.serial
        del self.events[snapshot.events :], self.exits[snapshot.exits :]
        del self.requirements[snapshot.requirements :], self.assumed[snapshot.assumed :]

    def simplify(self, condition: Condition) -> Condition:
        """What is left of it on this path."""
        if not isinstance(condition, Decision) or not (self.guard or self.evaluator.world.facts):
            return condition
        left = under(condition, self.guard + self.evaluator.world.facts)
        return by_range(left, self.guard) if isinstance(left, Decision) and self.evaluator.follows_tensors else left

    def narrowed(self, value: Value) -> Value:
        while isinstance(value, Choice) and isinstance(answer := self.simplify(value.condition), bool):
            value = value.then if answer else value.otherwise
        return value

    def require(self, condition: Condition, panics: bool = False) -> None:
        condition = self.simplify(condition)
        if condition is True:
            return
        refuse_speculation(condition)
        if not panics:
            self.note_error()
        if condition is False:
            raise Diverged(panics)
        self.requirements.append(Requirement(self.guard, condition, panics))
        if self.guard and self.evaluator.follows_tensors and truth(condition) is False:
            raise Diverged(panics)  # so that what a failed arm leaves does not blur the other arms' tensors

    def fail(self, node: ir.Located, reason: str, panics: bool) -> NoReturn:
        self.failure = Failure(node, reason)
        if not panics:
            self.note_error()
        raise Diverged(panics)

    def note_error(self) -> None:
        """The function may return an error here, and a caller that goes on sees what it has changed so far."""
        if self.key.cells:
            now = tuple([self.slots[-1 - number] for number in range(len(self.key.cells))])
            pairs = zip(self.cells_on_error or now, now, strict=True)
            self.cells_on_error = tuple([new if old == new else UNSET for old, new in pairs])

    def note_absence(self, node: ir.Located, reason: str) -> None:
        """For a `None` or an error that a call turns into a failure. An error made within the call says more."""
        if self.failure is None or not node.start <= self.failure.node.start < node.end:
            self.failure = Failure(node, reason)

    def leave(self, kind: str, label: str | None = None, value: Value = UNIT) -> NoReturn:
        self.exits.append(Exit(kind, label, self.guard, value, self.slots.copy()))
        raise Diverged

    def branch(self, condition: Condition, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        """Runs each arm that can be taken, and joins those that get to their end."""
        condition = self.simplify(condition)
        if not isinstance(condition, Decision):
            return then() if condition else otherwise()
        refuse_speculation(condition)
        base, slots = self.guard, self.slots
        live: list[tuple[Guard, Exit]] = []
        failed: list[tuple[Condition, bool]] = []
        for taken, arm in ((condition, then), (negate(condition), otherwise)):
            own, exits = conjuncts(taken), len(self.exits)
            self.guard, self.slots = base + own, slots.copy()
            try:
                value = arm()
                live.append((own, Exit("", None, self.guard, value, self.slots)))
            except Diverged as end:
                if len(self.exits) == exits:
                    failed.append((taken, end.panics))
        self.guard, self.slots = base, slots
        if len(failed) == 1:
            survivor = negate(failed[0][0])
            self.requirements.append(Requirement(base, survivor, failed[0][1]))
            self.assumed.append((base, conjuncts(survivor)))
        if not live:
            raise Diverged(len(failed) == 2 and all(panics for _, panics in failed))
        own, first = live[0]
        if len(live) == 1:
            self.slots = first.slots
            self.guard = base + first.guard[len(base) + len(own) :] if failed else first.guard
            return first.value
        if any(len(end.guard) > len(base) + len(own) for own, end in live):
            self.guard = base + conjuncts(disj(conj(end.guard[len(base) :]) for _, end in live))
        second = live[1][1]
        value, self.slots = _join_ends(condition, first.value, first.slots, second.value, second.slots)
        return value

    def attempt(self, action: Callable[[], object]) -> bool:
        """Whether some path gets to the action's end."""
        try:
            action()
        except Diverged:
            return False
        return True

    def each_choice(self, value: Value, action: Callable[[Any], Value]) -> Value:
        if not isinstance(value, Choice):
            return action(value)
        return self.branch(
            value.condition,
            lambda: self.each_choice(value.then, action),
            lambda: self.each_choice(value.otherwise, action),
        )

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
        if kind == "return":  # the other slots end with the function, and need no join
            lent = tuple([Ref(-1 - number) for number in range(len(self.key.cells))])
            ends = [end._replace(slots=_reached_slots((end.value, lent), end.slots)) for end in ends]
        shared = len(self.without_assumed(base))
        conditions = [conj(self.without_assumed(end.guard)[shared:]) for end in ends]
        self.guard = base + conjuncts(disj(conditions)) if passing else base
        none_before: Condition = True
        for number, condition in enumerate(conditions[:-1]):
            conditions[number] = restricted(condition, none_before)
            none_before = conj([none_before, negate(condition)])
        value, slots = ends[-1].value, ends[-1].slots
        for condition, end in zip(conditions[-2::-1], ends[-2::-1], strict=True):
            value, slots = _join_ends(condition, end.value, end.slots, value, slots)
        self.slots = slots
        return value

    def without_assumed(self, guard: Guard) -> Guard:
        if not guard or not self.assumed:
            return guard
        dropped = {part for base, own in self.assumed if all(one in guard for one in base) for part in own}
        return tuple([part for part in guard if part not in dropped]) if dropped else guard


def join_slots(condition: Condition, ours: Slots, theirs: Slots) -> Slots:
    joined = theirs | ours
    lost: set[int] = set()
    for slot, value in ours.items():
        other = theirs.get(slot, value)
        if other is ESCAPED:
            joined[slot] = ESCAPED
        elif other is not value and value is not ESCAPED:
            joined[slot], cells = _join_or_let_go(condition, value, ours, other, theirs)
            lost |= cells
    joined.update(dict.fromkeys(lost, ESCAPED))
    return joined


def _join_ends(condition: Condition, then: Value, ours: Slots, otherwise: Value, theirs: Slots) -> tuple[Value, Slots]:
    slots = join_slots(condition, ours, theirs)
    value, lost = _join_or_let_go(condition, then, ours, otherwise, theirs)
    slots.update(dict.fromkeys(lost, ESCAPED))
    return value, slots


def _join_or_let_go(
    condition: Condition, then: Value, ours: Slots, otherwise: Value, theirs: Slots
) -> tuple[Value, set[int]]:
    """Also gives the slots that are unknown from here on.

    One of dozens of layers is too much for a choice, and becomes unknown. A write to a cell in it, such as a cache,
    would then be missed, so those cells are given up. That is no loss to loading unless a builder goes with them.
    """
    try:
        return join(condition, then, otherwise), set()
    except OverLimit:
        our_cells, their_cells = _reached_slots(then, ours), _reached_slots(otherwise, theirs)
        if carries_builder((then, otherwise, *our_cells.values(), *their_cells.values())):
            raise
    lost = {*our_cells, *their_cells}
    return join(condition, without_cells(then, lost), without_cells(otherwise, lost)), lost


def _reached_slots(value: Value, slots: Slots) -> Slots:
    """Those that its references lead to."""
    reached: Slots = {}
    pending = [value]
    while pending:
        for ref in refs_in(pending.pop()):
            if ref.slot in slots and ref.slot not in reached:
                reached[ref.slot] = slots[ref.slot]
                pending.append(slots[ref.slot])
    return reached


def without_cells(value: Value, lost: Container[int]) -> Value:
    """No longer tied to the shared cells that are given up. A part that it holds many times is rebuilt once."""
    return _without_cells(value, lost, {})


def _without_cells(value: Value, lost: Container[int], done: dict[int, Value]) -> Value:
    if not flags_of(value) & HAS_REFS:
        return value
    if isinstance(value, Shared) and all(ref.slot in lost for ref in refs_in(value)):
        return value.rebuild((ESCAPED,))
    if id(value) not in done:
        done[id(value)] = map_children(value, lambda part: _without_cells(part, lost, done))
    return done[id(value)]

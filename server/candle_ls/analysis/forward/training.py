"""The variables of a program that trains: which of them an optimizer holds, and whether a gradient gets to them.

Invariant: a variable counts as held only where that is certain, and as reached wherever that is possible, so one that
is said to be cut off gets no gradient in any step that the trace has.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from ...infer import (
    HAS_BUILDER,
    HAS_VARIABLE,
    AllVars,
    Bound,
    Called,
    Gradient,
    GuardedEvent,
    Held,
    Invocation,
    Key,
    Learning,
    Read,
    Root,
    RootMade,
    Source,
    Stop,
    Tensor,
    Training,
    flags_of,
    members_of,
    pattern_of,
    show_key,
    source_of,
)
from ..recording.record import node_spot
from .trace import Call, Trace


@dataclass(eq=False)
class _Map:
    """What is done with one VarMap besides reading from it."""

    snapshots: dict[AllVars, int] = field(default_factory=dict)  # with the position of each
    opened_at: int | None = None  # by `data`, through which variables can be taken out
    is_set_by_hand: bool = False


@dataclass(eq=False)
class Variable:
    """One `Var`, one key of a VarMap, or a family of keys."""

    source: Source
    key: Key | None
    label: str  # for a `Var`, its name in the code or its line
    position: int  # in the run
    varmap: _Map | None = None

    @property
    def root(self) -> Root | None:
        return self.source.origin if isinstance(self.source.origin, Root) else None

    @cached_property
    def names(self) -> list[str]:
        return [self.label] if self.key is None else members_of(self.key) or [show_key(self.key)]


class Progress(NamedTuple):
    """What training does to a variable."""

    kind: Literal["learns", "may learn", "cut", "fails", "unused", "frozen", "unknown"]
    stops: frozenset[Stop] = frozenset()


class Update(NamedTuple):
    """A step of an optimizer. One with no known variables may hold any."""

    loss: Gradient
    held: Held | None


class TrainingRun:
    def __init__(self, trace: Trace) -> None:
        self.variables: list[Variable] = []
        self.steps: list[Update] = []
        self._optimizers: list[Held | None] = []
        self._maps: dict[object, _Map] = {}  # the latest of each root
        self._set_by_hand: set[Source] = set()
        self._calls = {call.invocation: call for scenario in trace.scenarios for call in scenario.calls}
        self._left: dict[Invocation, Counter[Root]] = {}
        self._confused: set[Root] = set()
        if not trace.world.trains:
            return
        losses: list[Gradient] = []
        for position, (call, noted) in enumerate(self._events()):
            self._note(position, call, noted, losses)
        stepped = {step.loss for step in self.steps}
        self.steps += [Update(loss, None) for loss in losses if loss not in stepped]

    def _events(self) -> Iterator[tuple[Call, GuardedEvent]]:
        """In the order of the run. Those of a remembered call come only the first time, unless it makes a map."""
        seen: set[Invocation] = set()

        def under(call: Call) -> Iterator[tuple[Call, GuardedEvent]]:
            seen.add(call.invocation)
            self._maps_left_by(call.invocation)
            for noted in call.digest.events:
                if not isinstance(noted.event, Called):
                    yield call, noted
                elif noted.event.invocation not in seen or self._maps_left_by(noted.event.invocation):
                    yield from under(self._calls[noted.event.invocation])

        return (one for call in self._calls.values() if call.invocation not in seen for one in under(call))

    def _note(self, position: int, call: Call, noted: GuardedEvent, losses: list[Gradient]) -> None:
        match event := noted.event:
            case RootMade():
                self._maps[event.root] = _Map()
            case Read() if event.builder.root.backing == "varmap" and not event.is_statistic:
                source = source_of(event.builder.root, event.key, event.shape)
                self.variables.append(Variable(source, event.key, "", position, self._map(source.origin)))
            case Training(action="var"):
                source = source_of(event.subject, None, event.shape)
                self.variables.append(Variable(source, None, _name_of_var(call, noted), position))
            case Training(action="touch" | "set_one" | "set_many"):
                varmap = self._map(event.subject)
                varmap.is_set_by_hand = True
                if event.action == "touch" and varmap.opened_at is None:
                    varmap.opened_at = position
            case Learning(action="snapshot"):
                for one in event.held or ():
                    assert isinstance(one, AllVars)
                    self._map(one.root).snapshots.setdefault(one, position)
            case Learning(action="optimizer"):
                self._optimizers.append(event.held)
            case Learning(action="step"):
                self.steps.append(Update(event.gradient, event.held))
            case Learning(action="backward"):
                losses.append(event.gradient)
            case Learning(action="set"):
                self._set_by_hand |= event.gradient.reached

    def _map(self, root: object) -> _Map:
        return self._maps.setdefault(root, _Map())

    def _maps_left_by(self, invocation: Invocation) -> Counter[Root]:
        """Those that it makes and that outlive it.

        A root is known by the line that makes it, so two maps from one line cannot be told apart while both are there.
        """
        if invocation not in self._left:
            counts: Counter[Root] = Counter()
            for noted in self._calls[invocation].digest.events:
                for _ in range(2 if noted.loops else 1):
                    if isinstance(noted.event, RootMade):
                        counts[noted.event.root] += 1
                    elif isinstance(noted.event, Called):
                        counts.update(self._maps_left_by(noted.event.invocation))
            self._confused.update(root for root, count in counts.items() if count > 1)
            outcome = invocation.outcome
            hands_back = flags_of((outcome.value, outcome.cells)) & (HAS_BUILDER | HAS_VARIABLE)
            self._left[invocation] = Counter(set(counts)) if hands_back else Counter()
        return self._left[invocation]

    def holds(self, held: Held | None, variable: Variable) -> bool | None:
        """None where it is not known."""
        if held is None:
            return None
        if variable.source in held:
            return True if variable.key is None or len(self._alike[variable.source]) == 1 else None
        varmap = variable.varmap
        if varmap is None or not any(isinstance(one, AllVars) and one.root == variable.root for one in held):
            return False
        taken = [position for one, position in varmap.snapshots.items() if one in held]
        if not taken or variable.root in self._confused:
            return None
        if varmap.opened_at is not None and varmap.opened_at < max(taken):
            return None
        return min(one.position for one in self._same_keys(variable) if one.varmap is varmap) < max(taken)

    @cached_property
    def _alike(self) -> dict[Source, set[str]]:
        found: dict[Source, set[str]] = {}
        for variable in self.variables:
            found.setdefault(variable.source, set()).update(variable.names)
        return found

    @cached_property
    def _by_name(self) -> dict[tuple[Root | None, str], list[Variable]]:
        found: dict[tuple[Root | None, str], list[Variable]] = {}
        for variable in self.variables:
            for name in variable.names:
                found.setdefault((variable.root, name), []).append(variable)
        return found

    @cached_property
    def _with_holes(self) -> list[Variable]:
        return [one for one in self.variables if one.key is not None and members_of(one.key) is None]

    def _same_keys(self, variable: Variable) -> set[Variable]:
        """A key that is read twice is one variable. A key with a hole may be any that fits it."""
        if variable.key is None:
            return {variable}
        found = {other for name in variable.names for other in self._by_name[variable.root, name]}
        others = self.variables if variable in self._with_holes else self._with_holes
        return found | {one for one in others if _may_fit(one, variable) or _may_fit(variable, one)}

    def is_trained(self, variable: Variable) -> bool | None:
        """Whether an optimizer holds it. None where that is not known."""
        held = [*self._optimizers, *(step.held for step in self.steps)]
        answers = {self.holds(one, variable) for one in held or [None]}
        return True in answers or (None if None in answers else False)

    def is_set_by_hand(self, variable: Variable) -> bool:
        return variable.source in self._set_by_hand or bool(variable.varmap and variable.varmap.is_set_by_hand)

    def progress_of(self, variable: Variable) -> Progress:
        if self.is_trained(variable) is False:
            return Progress("frozen")
        answers = [(step.loss, self.holds(step.held, variable)) for step in self.steps]
        certain = [loss for loss, is_held in answers if is_held]
        possible = [loss for loss, is_held in answers if is_held is not False]
        sources = {one.source for one in self._same_keys(variable)}
        if any(not loss.reached.isdisjoint(sources) for loss in possible):
            return _progress_when_reached(variable, certain, len(self._alike[variable.source]) == 1)
        if not certain or any(loss.is_open for loss in possible):
            return Progress("unknown")
        stops = frozenset(stop for loss in certain for source, stop in loss.cuts if source in sources)
        return Progress("cut" if stops else "unused", stops)


def _progress_when_reached(variable: Variable, losses: list[Gradient], is_alone: bool) -> Progress:
    """A source that stands for several keys is reached as soon as one of them is."""
    reaching = [loss for loss in losses if variable.source in loss.reached]
    if failures := frozenset(stop for loss in reaching for stop in loss.failures):
        return Progress("fails", failures)
    if is_alone and any(variable.source in loss.sure for loss in reaching):
        return Progress("learns")
    return Progress("may learn" if reaching else "unknown")


def _may_fit(family: Variable, other: Variable) -> bool:
    is_comparable = family.key is not None and family.root == other.root
    return is_comparable and any(map(pattern_of(family.key or "").fullmatch, other.names))


def _name_of_var(call: Call, made: GuardedEvent) -> str:
    """That of the `let` around it."""
    for noted in call.digest.events:
        event, node = noted.event, noted.node
        is_around = node.start <= made.node.start < node.end
        if is_around and isinstance(event, Bound) and isinstance(event.value, Tensor) and event.value.is_var:
            return event.name
    place = node_spot(call.code, made.node).place
    return f"Var at {place.file.path.name}:{place.line}"


_RUNS: WeakKeyDictionary[Trace, TrainingRun] = WeakKeyDictionary()


def training_of(trace: Trace) -> TrainingRun:
    if trace not in _RUNS:
        _RUNS[trace] = TrainingRun(trace)
    return _RUNS[trace]


def trained_keys(trace: Trace) -> dict[tuple[Root, str], bool | None]:
    """For each key of each VarMap, whether an optimizer holds it, or None where that is not known.

    A family whose members cannot be listed comes as `show_key` writes it. Running statistics are left out, and so is
    everything in a program that makes no optimizer.
    """
    run = training_of(trace)
    return {(one.root, name): run.is_trained(one) for one in run.variables if one.root for name in one.names}

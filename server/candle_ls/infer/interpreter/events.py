"""What an evaluation notes down, in order. `analysis.recording` flattens it."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Literal, NamedTuple

from ...checkpoints.model import Checkpoint, Stored
from ...project.definitions import Code, Declared, Function
from ...syntax import ir
from ...syntax.outline import Item
from ..domain.conditions import Condition, Guard, conj, disj, negate
from ..domain.dimensions import Size
from ..domain.documents import Format
from ..domain.gradient_states import CONSTANT, Gradient, Source, Written
from ..domain.rust_types import Generics
from ..domain.symbols import LoopIndex, Symbol
from ..domain.text import Key, pieces_of
from ..domain.values import Builder, Closure, Json, Origin, ParseSite, Root, Shape, SourceFile, Value, Values
from ..operations.outcome import Fault, Need


class Obstacle(NamedTuple):
    """Why candle cannot read a tensor that is stored, or may not."""

    reason: str  # a clause
    is_certain: bool


class ConfigFile(NamedTuple):
    name: str  # for messages
    path: str  # with forward slashes
    format: Format
    document: Json


class StatedInput(NamedTuple):
    """What the user says of a tensor parameter. A size is a number or a name."""

    parameter: str
    dtype: str | None
    sizes: tuple[int | str, ...]


@dataclass(eq=False)
class World:
    """All that is known besides the source."""

    configs: tuple[ConfigFile, ...] = ()
    config_is_certain: bool = True  # that they are meant for this entry
    read_config: Callable[[SourceFile, Format], ConfigFile | None] | None = None  # for files that the code names itself
    checkpoints: Mapping[Root, Checkpoint] = field(default_factory=dict)
    fixed: Mapping[str, Json] = field(default_factory=dict)  # symbols that the user set
    given: Mapping[int, Origin] = field(default_factory=dict)  # the entry's builders, by the number of the parameter
    is_thorough: bool = False  # a long computation is worth its seconds where a shape depends on it
    facts: Guard = ()  # what must hold for the bound roots to be made at all
    obstacles: Mapping[Checkpoint, Mapping[str, Obstacle]] = field(default_factory=dict)  # by key
    unreadable: Mapping[Root, str] = field(default_factory=dict)  # why a file that the code names is not bound
    refused_parses: frozenset[ParseSite] = frozenset()  # that are known to read the config, and to fail on it
    dtype: str | None = None  # of the builder that the entry is given
    inputs: tuple[StatedInput, ...] = ()
    marks_weights: bool = False  # with their modules, at the price of fewer calls that are alike
    trains: bool = False  # so tensors carry their gradient states
    config_texts: frozenset[tuple[Value, ConfigFile]] = frozenset()  # unknown texts that are known to be a config's

    @property
    def config_name(self) -> str:
        """For messages."""
        return " or ".join(file.name for file in self.configs)

    @property
    def has_answers(self) -> bool:
        """Whether a read, a probe or a parse can be known to fail."""
        return bool(self.checkpoints or self.refused_parses)

    @property
    def is_bound(self) -> bool:
        return bool(self.checkpoints or self.configs or self.fixed)

    def is_same(self, other: "World") -> bool:
        return all(getattr(self, one.name) == getattr(other, one.name) for one in fields(World))

    def tensors(self, root: Root) -> Mapping[str, Stored] | None:
        checkpoint = self.checkpoints.get(root)
        if checkpoint is None:
            return None
        return checkpoint.tensors if root.state is None else checkpoint.nested.get(root.state, {})


class Pass(NamedTuple):
    """One pass of a loop that is unrolled."""

    name: str
    value: int


Loops = tuple[LoopIndex | Pass, ...]  # an index stands for a loop that ran once for all its members
Status = Literal["unchecked", "found", "missing", "mismatch", "unreadable", "unsure"]


@dataclass(slots=True, eq=False)
class Read:
    builder: Builder
    key: Key
    shape: Shape | None
    kind: str
    via: str  # the constructor or method
    source: str  # where candle defines it
    init: str | None = None
    status: Status = "unchecked"
    loads: Condition = True
    members: list[str] | None = None  # the stored keys that it was checked against
    checks_shape: bool = True
    shard: tuple[Size, Size] | None = None  # the dimension that is split, and into how many parts
    chosen_by: Symbol | None = None  # the setting that picks a constructor's names, if it is not known
    dimensions: tuple[str, ...] = ()  # the constructor's expression for each
    other_names: tuple[str, ...] = ()  # of its leaf, which candle-nn takes where the builder has one instead
    guessed_for: str | None = None  # the candle-nn whose source is absent, so that the catalog may not hold

    @property
    def is_statistic(self) -> bool:
        """A running statistic of a norm, which a VarMap holds although it never has a gradient."""
        last = pieces_of(self.key)[-1]
        return isinstance(last, str) and last.endswith(("running_mean", "running_var"))


class Probe(NamedTuple):
    root: Root
    key: Key
    answer: Condition
    is_metadata: bool = False
    builder: Builder | None = None


class Prefix(NamedTuple):
    """A builder as it is after a `pp`, or in a variable."""

    builder: Value
    segment: Value | None = None
    parent: Builder | None = None
    slot: int | None = None


class Lost(NamedTuple):
    """Code that is not followed. Nothing under its builders is called unused."""

    reason: str
    builders: tuple[Builder, ...] | None  # None: all of them
    quiet: bool = False


class Doubt(NamedTuple):
    """Something that may fail the load, although no key or shape depends on it."""

    reason: str  # a clause


class RootMade(NamedTuple):
    root: Root
    source: Value | None = None  # the path or the data that it is made from


class Saved(NamedTuple):
    """A safetensors file that the program writes."""

    files: tuple[SourceFile, ...]
    tensors: Value  # a map from names to tensors


class Training(NamedTuple):
    """Something that is done with a `Var` or a `VarMap`."""

    action: Literal["all_vars", "load", "save", "set_one", "set_many", "touch", "var", "set", "escape", "optimizer"]
    subject: Hashable  # a VarMap's root, or the identity of a `Var`
    files: tuple[SourceFile, ...] = ()  # of `load` and `save`
    name: Key | None = None  # of `set_one`
    shape: Shape | Symbol | None = None  # of the `Var`
    given: Shape | Symbol | None = None  # the shape of the tensor that it is set to


class ConfigProblem(NamedTuple):
    field: str
    message: str
    declared: tuple[Declared, int] | None = None  # the type, and the field's offset in it
    suggest: str | None = None


class ConfigRead(NamedTuple):
    type_name: str
    problems: tuple[ConfigProblem, ...]
    certain: bool  # that this is the file the code reads here
    file_name: str = ""
    symbol: Symbol | None = None  # what stands for the value if it is not read
    site: ParseSite | None = None
    parses: Condition = True  # what the code's `Result` says; True for a parameter, which has none
    unseen_fault: str | None = None  # why serde_json would refuse the file, where its use of the file is not seen
    text: Value | None = None  # what the parser is given, if the call is seen


class UntypedParse(NamedTuple):
    """A text that may be a config's is parsed as a `serde_json::Value`."""

    text: Value


class Evaluated(NamedTuple):
    """An expression gave tensors, or something unknown that may be one."""

    value: Value
    is_wrapped: bool = False  # in a `Result` or an `Option`


class Bound(NamedTuple):
    """A variable is given a tensor or a size, or a struct's field a size."""

    name: str
    value: Value
    slot: int | None = None  # None for a field


class Assigned(NamedTuple):
    value: Value
    slot: int


class Operated(NamedTuple):
    """One of candle's operations, with its operands as the rules take them."""

    name: str
    operands: Values
    result: Value
    needs: tuple[Need, ...] = ()
    fault: Fault | None = None
    succeeds: Condition = True


class Unfollowed(NamedTuple):
    """Tensors go into code that is not followed, and that may compute with them."""

    name: str


class AllVars(NamedTuple):
    """The variables that a VarMap has at one call of `all_vars`."""

    root: Root
    call: Written


Held = frozenset[Source | AllVars]  # the variables of an optimizer


class Learning(NamedTuple):
    """Something that decides which variables learn."""

    action: Literal["snapshot", "optimizer", "backward", "step", "set"]
    gradient: Gradient = CONSTANT  # of the loss, or of the variable that is set
    held: Held | None = None  # None if it is not known


class Tried(NamedTuple):
    """From here on, the calls are those of one method of a model, with open inputs."""

    method: Function
    tensors: tuple[str, ...]  # the names of its tensor parameters
    open_ranks: tuple[str, ...]  # those whose rank the code does not decide
    always_fails: bool  # whatever their ranks are
    has_past: bool = False  # its caches hold what an earlier call left


class Failure(NamedTuple):
    """Where a function fails. The callee, if there is one, says more."""

    node: ir.Located
    reason: str
    callee: "Invocation | None" = None


class Outcome(NamedTuple):
    """All that a caller sees of a call."""

    value: Value
    succeeds: Condition  # one condition stands for all its reads
    cells: Values = ()  # those that it was lent, and then those that it made and that outlive it
    cells_on_error: Values = ()  # those that it was lent, where it returns an error
    has_events: bool = False
    is_fallible: bool = False  # it returns a `Result`; otherwise it can only panic
    doubt: str | None = None  # why it may panic, if it is no loader


class Requirement(NamedTuple):
    """Where the guard holds, the function fails unless the condition does."""

    guard: Guard
    condition: Condition
    panics: bool

    @property
    def formula(self) -> Condition:
        return disj([negate(conj(self.guard)), self.condition]) if self.guard else self.condition


class Invocation:
    """One call of a function or a closure. After an edit it is evaluated again in place, if it must be."""

    __slots__ = (
        "calls",
        "changed",
        "code",
        "events",
        "failure",
        "key",
        "outcome",
        "reads",
        "requirements",
        "revision",
        "texts",
    )

    def __init__(self, key: "CallKey") -> None:
        self.key = key
        self.code = key.code
        self.revision = -1
        self.changed = -1  # the last revision in which it, or a call under it, was evaluated
        self.events: list[GuardedEvent] = []
        self.requirements: list[Requirement] = []
        self.outcome = Outcome((), True)
        self.failure: Failure | None = None  # if it never succeeds
        # What the outcome was worked out from. No texts means that it was not worked out yet.
        self.calls: list[tuple[Invocation, Outcome]] = []
        self.texts: list[tuple[Item, bytes | None]] = []
        self.reads = 0  # those texts and all that its calls read, as `Edits` writes a set


class CallKey(NamedTuple):
    code: Code
    args: Values | None  # None for an entry, whose arguments come from the world
    generics: Generics = ()
    depth: int = 0  # of the enclosing loops that run as families
    closure: Closure | None = None
    recursion: int = 0
    cells: Values = ()  # what the references in its arguments point to
    classes: tuple[type, ...] = ()  # of the arguments, since Python takes `true` for 1


class Called(NamedTuple):
    invocation: Invocation
    loads: Condition


LoadingEvent = Read | Probe | Prefix | Lost | Doubt | RootMade | Saved | Training | ConfigRead | UntypedParse
TensorEvent = Evaluated | Bound | Assigned | Operated | Unfollowed | Learning | Tried
Event = LoadingEvent | TensorEvent | Called


class GuardedEvent(NamedTuple):
    guard: Guard
    loops: Loops
    node: ir.Located
    event: Event


def calls_under(calls: Iterable[tuple[Invocation, Outcome]]) -> list[Invocation]:
    """Some calls, and all that those make. Each comes once, and the outer ones first."""
    found = list(dict.fromkeys(invocation for invocation, _ in calls))
    seen = set(found)
    for invocation in found:
        for callee, _ in invocation.calls:
            if callee not in seen:
                seen.add(callee)
                found.append(callee)
    return found

"""What an evaluation notes down, in order. `analysis.record` flattens it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ...checkpoints.model import Checkpoint, Stored
from ...project.definitions import Code, Declared
from ...syntax import ir
from ...syntax.outline import Item
from ..domain.values import (
    Builder,
    Closure,
    Condition,
    Generics,
    Guard,
    Json,
    Origin,
    ParseSite,
    Root,
    SourceFile,
    Sym,
    Value,
)


class Obstacle(NamedTuple):
    """Why candle cannot read a tensor that is stored, or may not."""

    reason: str  # a clause
    is_certain: bool


@dataclass(eq=False)
class World:
    """All that is known besides the source."""

    config: Json | None = None
    config_name: str = ""
    config_is_certain: bool = True  # that it is meant for this entry
    read_json: Callable[[SourceFile], Json | None] | None = None  # for files that the code names itself
    checkpoints: Mapping[Root, Checkpoint] = field(default_factory=dict)
    fixed: Mapping[str, Json] = field(default_factory=dict)  # symbols that the user set
    given: Mapping[int, Origin] = field(default_factory=dict)  # the entry's builders, by the number of the parameter
    is_thorough: bool = False  # a long computation is worth its seconds where a shape depends on it
    facts: Guard = ()  # what must hold for the bound roots to be made at all
    obstacles: Mapping[Checkpoint, Mapping[str, Obstacle]] = field(default_factory=dict)  # by key
    unreadable: Mapping[Root, str] = field(default_factory=dict)  # why a file that the code names is not bound
    refused_parses: frozenset[ParseSite] = frozenset()  # that are known to read the config, and to fail on it

    @property
    def has_answers(self) -> bool:
        """Whether a read, a probe or a parse can be known to fail."""
        return bool(self.checkpoints or self.refused_parses)

    @property
    def is_bound(self) -> bool:
        return bool(self.checkpoints or self.config or self.fixed)

    def tensors(self, root: Root) -> Mapping[str, Stored] | None:
        checkpoint = self.checkpoints.get(root)
        if checkpoint is None:
            return None
        return checkpoint.tensors if root.state is None else checkpoint.nested.get(root.state, {})


class Pass(NamedTuple):
    """One pass of a loop that is unrolled."""

    name: str
    value: Value


Loops = tuple[Sym | Pass, ...]  # a Sym is the index of a loop that ran once for all its members


@dataclass(slots=True, eq=False)
class Read:
    builder: Builder
    key: str | Sym
    shape: tuple[Value, ...] | None
    kind: str
    via: str  # the constructor or method
    source: str  # where candle defines it
    init: str | None = None
    status: str = "unchecked"  # or found, missing, mismatch, unreadable, unsure
    loads: Condition = True
    members: list[str] | None = None  # the stored keys that it was checked against
    checks_shape: bool = True
    shard: tuple[Value, Value] | None = None  # the dimension that is split, and into how many parts
    chosen_by: Value = None  # the setting that picks a constructor's names, if it is not known
    dimensions: tuple[str, ...] = ()  # the constructor's expression for each
    other_names: tuple[str, ...] = ()  # of its leaf, which candle-nn takes where the builder has one instead
    guessed_for: str | None = None  # the candle-nn whose source is absent, so that the catalog may not hold


class Probe(NamedTuple):
    root: Root
    key: str | Sym
    answer: Condition
    is_metadata: bool = False
    builder: Builder | None = None


class Prefix(NamedTuple):
    """A builder as it is after a `pp`, or in a variable."""

    builder: Value
    segment: Value = None
    parent: Builder | None = None
    slot: int | None = None


class Lost(NamedTuple):
    """Code that is not followed. Nothing under its builders is called unused."""

    reason: str
    builders: tuple[Builder, ...] | None  # None: all of them
    quiet: bool = False


class RootMade(NamedTuple):
    root: Root
    source: Value = None  # the path or the data that it is made from


class Saved(NamedTuple):
    """A safetensors file that the program writes."""

    files: tuple[SourceFile, ...]
    tensors: Value  # a map from names to tensors


class Training(NamedTuple):
    action: str  # all_vars, load, save, set_one, set_many, touch, var, set, escape or optimizer
    subject: Value
    details: tuple[Value, ...] = ()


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
    symbol: Sym | None = None  # what stands for the value if it is not read
    site: ParseSite | None = None
    parses: Condition = True  # what the code's `Result` says; True for a parameter, which has none
    unseen_fault: str | None = None  # why serde_json would refuse the file, where its use of the file is not seen


class Failure(NamedTuple):
    """Where a function fails. The callee, if there is one, says more."""

    node: ir.Located
    reason: str
    callee: "Invocation | None" = None


class Outcome(NamedTuple):
    """All that a caller sees of a call."""

    value: Value
    succeeds: Condition  # one condition stands for all its reads
    changed: tuple[Value, ...] = ()  # the parameters at the end, then what a closure captured
    has_events: bool = False
    is_fallible: bool = False  # it returns a `Result`; otherwise it can only panic


class Requirement(NamedTuple):
    """Where the guard holds, the function fails unless the condition does."""

    guard: Guard
    condition: Condition
    panics: bool


class Invocation:
    """One call of a function or a closure. After an edit it is evaluated again in place, if it must be."""

    __slots__ = (
        "calls",
        "changed",
        "code",
        "events",
        "failure",
        "key",
        "needs",
        "outcome",
        "requirements",
        "revision",
        "texts",
    )

    def __init__(self, key: "CallKey") -> None:
        self.key = key
        self.code = key.code
        self.revision = -1
        self.changed = -1  # the last revision in which it, or a call under it, was evaluated
        self.events: list[Noted] = []
        self.requirements: list[Requirement] = []
        self.needs: dict[Sym, list[Requirement]] | None = None  # the requirements by atom, once they are asked for
        self.outcome = Outcome((), True)
        self.failure: Failure | None = None  # if it never succeeds
        # What the outcome was worked out from. No texts means that it was not worked out yet.
        self.calls: list[tuple[Invocation, Outcome]] = []
        self.texts: list[tuple[Item, bytes | None]] = []


class CallKey(NamedTuple):
    code: Code
    args: tuple[Value, ...] | None  # None for an entry, whose arguments come from the world
    generics: Generics = ()
    depth: int = 0  # of the enclosing loops that run as families
    closure: Closure | None = None
    recursion: int = 0


class Called(NamedTuple):
    invocation: Invocation
    loads: Condition


Event = Read | Probe | Prefix | Lost | RootMade | Saved | Training | ConfigRead | Called


class Noted(NamedTuple):
    guard: Guard
    loops: Loops
    node: ir.Located
    event: Event

"""The result for one entry: every request for a tensor, with its call chain and its fate."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from ...checkpoints.model import Checkpoint, Stored
from ...infer import (
    Atom,
    Builder,
    Condition,
    ConfigRead,
    Event,
    Failure,
    Guard,
    Invocation,
    Key,
    Loops,
    Lost,
    Probe,
    Read,
    Root,
    Training,
    Value,
    World,
    builders_in,
    conjuncts,
    refs_in,
)
from ...project.definitions import Code, Declared, Function, Place
from ...syntax import ir
from ..settings import Binding, Settings

if TYPE_CHECKING:
    from ..forward.shapes import TraceShapes

E = TypeVar("E", bound=Event, covariant=True)
View = TypeVar("View")
CallPath = tuple[ir.Located, ...]  # from a node out to the entry's body


class Fate(Enum):
    READ = "read"  # as far as is known
    FAILS = "fails"  # and the load with it
    RECOVERED = "recovered"  # it fails, and the code goes on
    SKIPPED = "skipped"  # with this checkpoint, the code does not get there


LIVE = (Fate.READ, Fate.FAILS)


class Spot(NamedTuple):
    """A range in an item. It stays right when text above the item changes."""

    declared: Declared
    start: int
    end: int

    @property
    def place(self) -> Place:
        return self.declared.place(self.start, self.end)


def name_spot(code: Code) -> Spot:
    name = code.name.encode()
    start = code.item.head.find(name, code.item.head.find(b"fn ") + 3)
    return Spot(code, start, start + len(name))


def node_spot(code: Code, node: ir.Located) -> Spot:
    """Of a call that takes several lines, only the name."""
    head = len(code.item.head)
    if node.start < head:
        return name_spot(code)
    line_end = (code.item.body or b"").find(b"\n", node.start - head, node.end - head)
    if line_end < 0:
        return Spot(code, node.start, node.end)
    if type(node) is ir.MethodCall:
        return Spot(code, node.name_end - len(node.name.encode()), node.name_end)
    first_line = (code.item.body or b"")[node.start - head : line_end].rstrip()
    return Spot(code, node.start, node.name_end if type(node) is ir.Call else node.start + len(first_line))


@dataclass(slots=True, eq=False)
class Site:
    """A node of a function, in one call of it."""

    visit: "Visit"
    node: ir.Located

    @property
    def code(self) -> Code:
        return self.visit.invocation.code

    @property
    def spot(self) -> Spot:
        return node_spot(self.code, self.node)

    @property
    def place(self) -> Place:
        return self.spot.place

    def chain(self) -> Iterator["Site"]:
        """From here out to the entry's body."""
        site: Site | None = self
        while site:
            yield site
            site = site.visit.caller

    @property
    def call_path(self) -> CallPath:
        """The same for every pass of a loop."""
        return tuple(site.node for site in self.chain())


@dataclass(slots=True, eq=False)
class Visit:
    """One call, in the context of the entry."""

    invocation: Invocation
    caller: Site | None  # None for the entry
    parent: "Visit | None"
    guard: Guard  # all that leads to it
    own_guard: Guard  # what its caller adds
    loops: Loops
    is_required: bool = True  # the load fails if it does
    first: int = 0  # its requests, in the record's list
    last: int = 0

    @property
    def inputs(self) -> tuple[Value, ...]:
        """Its arguments, and what the references among them point to."""
        key = self.invocation.key
        return *(key.args or ()), *key.cells

    def builders_given(self, number: int) -> list[Builder]:
        """In one argument, or behind a reference in it."""
        key = self.invocation.key
        argument = (key.args or ())[number]
        lent = [key.cells[-1 - reference.slot] for reference in refs_in(argument)]
        return list(dict.fromkeys(builders_in((argument, *lent))))


@dataclass(slots=True, eq=False)
class Request(Site):
    read: Read
    guard: Guard  # without what the checkpoint has answered
    own_guard: Guard
    loops: Loops
    is_required: bool
    position: int  # in the record's list
    fate: Fate = Fate.READ
    alternatives: tuple[Atom, ...] = ()  # the other arms of a fallback, which failed too

    @property
    def key(self) -> Key:
        return self.read.key

    @property
    def root(self) -> Root:
        return self.read.builder.root


@dataclass(slots=True, eq=False)
class Seen(Site, Generic[E]):
    """Any other event."""

    event: E
    condition: Condition  # under which it happens, without what the checkpoint has answered
    loops: Loops
    position: int  # the number of requests before it
    is_reached: bool

    @property
    def guard(self) -> Guard:
        """Splitting a condition is slow, and few events need it."""
        return conjuncts(self.condition)


@dataclass(eq=False)
class Record:
    entry: Function
    world: World
    binding: Binding | None = None
    settings: Settings = field(default_factory=Settings)
    requests: list[Request] = field(default_factory=list)
    visits: list[Visit] = field(default_factory=list)
    events: dict[type, list[Seen[Event]]] = field(default_factory=dict)
    failed_probes: list[Seen[Probe]] = field(default_factory=list)  # whose answer fails the load
    empty_probes: list[Seen[Probe]] = field(default_factory=list)  # of a VarMap that cannot have the key
    failed_parses: list[Seen[ConfigRead]] = field(default_factory=list)  # whose failure fails the load
    success: Condition = True  # what the load needs of values that are not known, given the checkpoint's answers
    always_fails: bool = False
    failure: Failure | None = None  # where, if it does
    problem: str | None = None  # why the checkpoint or config of its binding cannot be read
    is_fetching: bool = False  # the checkpoint of its binding is still on its way from the Hub
    trace: "Callable[[Record], TraceShapes] | None" = None  # follows its tensors through `forward`
    _views: dict[object, Any] = field(default_factory=dict, init=False)  # see `per_record`

    def traced(self) -> "TraceShapes":
        assert self.trace
        return self.trace(self)

    def seen(self, kind: type[E]) -> list[Seen[E]]:
        return self.events.get(kind, [])  # type: ignore[return-value]

    @property
    def name(self) -> str:
        return "::".join(self.entry.path[1:])

    @property
    def trains(self) -> bool:
        return any(seen.event.action in ("optimizer", "all_vars") for seen in self.seen(Training))

    @property
    def was_given_up(self) -> bool:
        return not self.visits and bool(self.seen(Lost))

    @property
    def is_bound(self) -> bool:
        return self.world.is_bound or self.has_verdict

    @property
    def has_verdict(self) -> bool:
        """Whether it is to be compared with a checkpoint."""
        if self.problem or self.is_fetching:
            return False
        return bool(self.world.checkpoints or self.world.unreadable or (self.binding and self.binding.checkpoint))

    @cached_property
    def live(self) -> list[Request]:
        """The requests that succeed or that fail the load."""
        return [request for request in self.requests if request.fate in LIVE]

    @cached_property
    def visited(self) -> dict[Code, list[Visit]]:
        found: dict[Code, list[Visit]] = {}
        for visit in self.visits:
            found.setdefault(visit.invocation.code, []).append(visit)
        return found

    @cached_property
    def checkpoints(self) -> list[Checkpoint]:
        return list(dict.fromkeys(self.world.checkpoints.values()))

    @property
    def checkpoint_names(self) -> list[str]:
        """As they are written, where none could be given to a builder."""
        written = self.binding.checkpoint if self.binding else ()
        in_code = [file.path for root in self.world.unreadable for file in root.files]
        return [checkpoint.name for checkpoint in self.checkpoints] or [*written, *in_code]

    def stored(self, request: Request) -> Stored | None:
        """Of its first key. A family's members all have one shape."""
        members, tensors = request.read.members, self.world.tensors(request.root)
        return tensors.get(members[0]) if members and tensors and request.read.status != "unsure" else None


def per_record(compute: Callable[[Record], View]) -> Callable[[Record], View]:
    """Keeps a function's result in the record. An edit makes a new record, so no result can go stale."""

    @wraps(compute)
    def cached(record: Record) -> View:
        if compute not in record._views:
            record._views[compute] = compute(record)
        view: View = record._views[compute]
        return view

    return cached

"""The IR of a function body. Offsets count from the start of the function, and locals are numbered slots."""

from dataclasses import dataclass, field

from .declarations import Segments, TypeRef
from .outline import Item


class Pattern:
    __slots__ = ()


class Expr:
    __slots__ = ()


@dataclass(slots=True, eq=False, repr=False)
class Located(Expr):
    """A node that an answer can point at."""

    start: int
    end: int


@dataclass(slots=True, eq=False, repr=False)
class Const(Expr):
    value: int | float | str | bool | tuple[()]
    type: str = ""  # a number's suffix, or `char`


@dataclass(slots=True, eq=False, repr=False)
class Local(Expr):
    slot: int
    end: int = -1  # if it is written out


@dataclass(slots=True, eq=False, repr=False)
class Path(Expr):
    segments: Segments
    scope: int
    generics: tuple[TypeRef, ...] = ()
    owner: TypeRef | None = None  # `Model<T>` in `Model::<T>::new`, or what stands in angle brackets
    trait: TypeRef | None = None  # in `<Model as Trait>::new`


@dataclass(slots=True, eq=False, repr=False)
class Call(Located):
    callee: Expr
    args: list[Expr]
    name_end: int
    arg_spans: list[tuple[int, int]]
    expected: TypeRef | None = None  # the type that its context asks for
    propagates: bool = False  # its error ends the function, as by `?`


@dataclass(slots=True, eq=False, repr=False)
class MethodCall(Located):
    receiver: Expr
    name: str
    args: list[Expr]
    generics: tuple[TypeRef, ...]
    name_end: int
    arg_spans: list[tuple[int, int]]
    expected: TypeRef | None = None
    propagates: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Field(Expr):
    base: Expr
    name: str
    end: int


@dataclass(slots=True, eq=False, repr=False)
class Index(Located):
    base: Expr
    index: Expr


@dataclass(slots=True, eq=False, repr=False)
class Unary(Expr):
    operator: str
    operand: Expr


@dataclass(slots=True, eq=False, repr=False)
class Binary(Located):
    operator: str
    left: Expr
    right: Expr
    operator_start: int = -1  # if it is written out


@dataclass(slots=True, eq=False, repr=False)
class Test(Expr):
    """`let` as a condition."""

    pattern: Pattern
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Cast(Expr):
    value: Expr
    type: str


@dataclass(slots=True, eq=False, repr=False)
class Borrow(Expr):
    """`&mut`. A shared borrow leaves no node, since nothing can change while it lives."""

    place: Expr


@dataclass(slots=True, eq=False, repr=False)
class Deref(Expr):
    operand: Expr


@dataclass(slots=True, eq=False, repr=False)
class Try(Expr):
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Assign(Expr):
    place: Expr
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Update(Located):
    """`place += value` and the like."""

    place: Expr
    operator: str
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Let(Located):
    pattern: Pattern
    type: TypeRef | None
    value: Expr
    otherwise: Expr | None
    scope: int


@dataclass(slots=True, eq=False, repr=False)
class Block(Expr):
    statements: list[Expr]
    tail: Expr
    label: str | None = None


@dataclass(slots=True, eq=False, repr=False)
class If(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr


@dataclass(slots=True, eq=False, repr=False)
class Match(Expr):
    value: Expr
    arms: list[tuple[Pattern, Expr | None, Expr]]


@dataclass(slots=True, eq=False, repr=False)
class Loop(Located):
    """`for` has a source. `while` is a loop whose body is `if condition { … } else { break }`."""

    pattern: Pattern
    source: Expr | None
    body: Expr
    label: str | None
    inner_slots: range
    appended: frozenset[int]  # outer lists that the body only pushes to


@dataclass(slots=True, eq=False, repr=False)
class Closure(Expr):
    parameters: list[Pattern]
    body: Expr
    captures: tuple[int, ...]
    writes: frozenset[int]  # the captures that it may change
    moves: bool
    types: list[TypeRef | None]  # of each parameter and of the result, where they are written
    scope: int
    ordinal: int  # among the closures of its function


@dataclass(slots=True, eq=False, repr=False)
class Jump(Expr):
    kind: str  # return, break or continue
    label: str | None
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Fail(Located):
    """`bail!` or a panic. With a condition it is an assertion, which fails unless that holds."""

    macro: str
    panics: bool
    unless: Expr | None = None


@dataclass(slots=True, eq=False, repr=False)
class Tuple(Expr):
    items: list[Expr]


@dataclass(slots=True, eq=False, repr=False)
class Array(Expr):
    items: list[Expr]
    length: Expr | None = None  # `[item; length]`


@dataclass(slots=True, eq=False, repr=False)
class Range(Expr):
    start: Expr | None
    end: Expr | None
    inclusive: bool


@dataclass(slots=True, eq=False, repr=False)
class StructLiteral(Expr):
    path: Path
    fields: list[tuple[str, Expr]]
    base: Expr | None


@dataclass(slots=True, eq=False, repr=False)
class Format(Expr):
    pieces: "list[tuple[Expr, str | Format]]"  # each with its specification, which may take a width from a value


@dataclass(slots=True, eq=False, repr=False)
class Opaque(Located):
    """Code that is not followed, with the locals that it mentions."""

    reason: str
    slots: list[int]


@dataclass(slots=True, eq=False, repr=False)
class Bind(Pattern):
    slot: int
    name: str
    inner: Pattern | None = None
    is_copy: bool = False  # it takes the value, even inside a `&mut` that is matched


@dataclass(slots=True, eq=False, repr=False)
class Behind(Pattern):
    """`&pattern` or `&mut pattern`."""

    inner: Pattern


@dataclass(slots=True, eq=False, repr=False)
class Wildcard(Pattern):
    rest: bool = False  # `..`


@dataclass(slots=True, eq=False, repr=False)
class Equals(Pattern):
    """A literal, a range, a constant or a variant with no fields."""

    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Sequence(Pattern):
    items: list[Pattern]
    is_slice: bool


@dataclass(slots=True, eq=False, repr=False)
class Destructure(Pattern):
    path: Path
    fields: list[tuple[str, Pattern]]  # after `..` in a tuple struct, the numbers are negative


@dataclass(slots=True, eq=False, repr=False)
class AnyOf(Pattern):
    options: list[Pattern]


@dataclass(slots=True, eq=False, repr=False)
class Scope:
    """A block that declares items or imports."""

    parent: int
    items: list[Item]


@dataclass(slots=True, eq=False, repr=False)
class Body:
    parameters: list[Pattern] = field(default_factory=list)
    value: Expr = field(default_factory=Expr)
    names: list[str] = field(default_factory=list)  # of each slot
    mutable: set[int] = field(default_factory=set)
    scopes: list[Scope] = field(default_factory=list)  # scope -1 is the module
    paths: list[Path] = field(default_factory=list)
    methods: set[str] = field(default_factory=set)
    mentions: list[tuple[int, int, int]] = field(default_factory=list)  # the slot, start and end of each use
    broken: bool = False  # has a syntax error
    contextual: bool = False  # depends on macros or features, and not only on its text


UNIT = Const(())
WILDCARD = Wildcard()

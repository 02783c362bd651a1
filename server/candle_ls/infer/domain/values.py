"""The values of the evaluator. All are immutable, so a call depends on its arguments alone.

Known numbers, strings, booleans and tuples are Python's own.
"""

import struct
from typing import Any, NamedTuple

from attrs import define, field

from ...project.definitions import Adt, Code, Function, Trait
from ...syntax import ir

Value = Any


class Type(NamedTuple):
    """References and smart pointers are transparent. A string names a type whose source is not followed."""

    head: Adt | Trait | str
    args: "tuple[Type | None, ...]" = ()

    def arg(self, number: int) -> "Type | None":
        return self.args[number] if number < len(self.args) else None


Generics = tuple[tuple[str, Type], ...]

# Where a symbol comes from. A symbol has the flags of everything inside it.
CONFIG, OPAQUE, COUNTER, INDEX, PREFIX, LOADS, PROBE = (1 << bit for bit in range(7))
# One more bit for each enclosing loop that has a known range and is tried as a family.
SPECULATIVE_SHIFT = 8
MAX_HEIGHT = 48


class Sym:
    """A value that is not known, as the expression that gives it. `show` lists the operators."""

    __slots__ = ("args", "as_key", "digest", "flags", "height", "known", "op", "text", "type")

    def __init__(
        self, op: str, args: tuple[Value, ...], type: Type | None = None, flags: int = 0, *, leaf: bool = False
    ) -> None:
        height = 0
        if not leaf:
            for arg in args:
                if arg.__class__ is Sym:
                    flags |= arg.flags
                    if arg.height >= height:
                        height = arg.height + 1
        # An index that is only tried as a family is not the one that stands for a whole loop.
        self.digest: int = hash((op, args, flags) if op == "loop" else (op, args))
        if height > MAX_HEIGHT and op != "not":
            op, args, height, flags = "unknown", ("a value that is too complex", self.digest), 0, flags | OPAQUE
        self.op: str = op
        self.args: tuple[Value, ...] = args
        self.type = type
        self.flags: int = flags
        self.height: int = height
        # A failed read or probe stays a condition, so that the code after it is still checked. This is its answer.
        self.known: bool | None = None
        # How it is shown, once that is asked. A cache outside it would keep old workspaces alive.
        self.text: str | None = None
        self.as_key: str | None = None

    def __hash__(self) -> int:
        return self.digest

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Sym) and self.digest == other.digest and self.op == other.op and self.args == other.args
        )

    def typed(self, type: Type | None) -> "Sym":
        twin = Sym(self.op, self.args, type, self.flags, leaf=True)
        twin.height, twin.known = self.height, self.known
        return twin


Condition = bool | Sym
Guard = tuple[Sym, ...]


def unknown(reason: str, *identity: Value, type: Type | None = None) -> Sym:
    return Sym("unknown", (reason, *identity), type, OPAQUE)


class F32(float):
    """A float that rounds as Rust's f32 does."""

    def __new__(cls, value: float) -> "F32":
        try:
            return super().__new__(cls, struct.unpack("f", struct.pack("f", value))[0])
        except OverflowError:
            return super().__new__(cls, "inf" if value > 0 else "-inf")


@define(unsafe_hash=True, cache_hash=True)
class Choice:
    condition: Sym
    then: Value
    otherwise: Value
    size: int = field(eq=False)


@define(unsafe_hash=True, cache_hash=True)
class Maybe:
    """An `Option` or a `Result`. What an error holds is never needed."""

    present: Condition
    value: Value
    is_result: bool = field(default=False, eq=False)
    inner_type: Type | None = field(default=None, eq=False)  # of a `None`, for `unwrap_or_default`


@define(unsafe_hash=True, cache_hash=True)
class Struct:
    """A struct, or a variant of an enum."""

    kind: Adt | str
    variant: str
    names: tuple[str, ...]
    values: tuple[Value, ...]
    carries: bool | None = field(default=None, eq=False)  # a cache for `structure.carries_builder`

    def get(self, name: str) -> Value:
        return self.values[self.names.index(name)] if name in self.names else None

    def replace(self, name: str, value: Value) -> "Struct":
        values = tuple(value if own == name else old for own, old in zip(self.names, self.values, strict=True))
        return Struct(self.kind, self.variant, self.names, values)


@define(unsafe_hash=True, cache_hash=True)
class Seq:
    items: tuple[Value, ...]


@define(unsafe_hash=True, cache_hash=True)
class Repeated:
    """A list with an item for each value of a loop's index."""

    index: Sym
    item: Value


@define(unsafe_hash=True, cache_hash=True)
class Range:
    start: Value
    end: Value  # None if it has no end


@define(unsafe_hash=True, cache_hash=True)
class Iter:
    """Adaptors are applied only when it is consumed, as in Rust."""

    source: Value
    stages: tuple[tuple[str, Value], ...] = ()


@define(unsafe_hash=True, cache_hash=True)
class Table:
    """A map or a set with known keys."""

    entries: tuple[tuple[Value, Value], ...]
    is_set: bool = False


@define(unsafe_hash=True, cache_hash=True)
class Closure:
    node: ir.Closure
    home: Code
    captured: tuple[Value, ...]
    generics: Generics


@define(unsafe_hash=True, cache_hash=True)
class FunctionRef:
    function: Function
    generics: Generics = ()


@define(unsafe_hash=True, cache_hash=True)
class BuiltinRef:
    """A function whose source is not followed, by its canonical name."""

    name: str
    generics: tuple[Type | None, ...] = ()
    owner: Type | None = None


@define(unsafe_hash=True, cache_hash=True)
class Constructor:
    adt: Adt
    variant: str


@define(unsafe_hash=True, cache_hash=True)
class Pending:
    """What `Default::default()` or serde gives, until a declared type says what it is."""

    how: str
    source: Value = None
    site: "ParseSite | None" = None


class ParseSite(NamedTuple):
    """A call of serde_json, or a parameter of the entry."""

    code: Code
    offset: int


@define(eq=False)
class Json:
    data: Any
    trail: str = ""  # its place in the document
    fault: str | None = None  # what Python reads in the file and serde_json does not


@define(unsafe_hash=True, cache_hash=True)
class SourceFile:
    """A file with a literal name, as a handle, as its bytes or as its place in a Hub repository."""

    path: str
    repository: str | None = None  # hf://org/name@revision
    is_whole: bool = True  # False if only the end of the path is known, which may be none of it
    origin: Value = None  # the rest of the path then


class Root(NamedTuple):
    """What a builder reads from."""

    backing: str  # given, file, varmap, zeros, custom, edited (a map of tensors that the code changed) or unknown
    maker: str = ""
    site: Value = None  # tells two roots apart
    files: tuple[SourceFile, ...] = ()  # if they are literals
    state: str | None = None  # the inner dictionary of a PyTorch file


class Origin(NamedTuple):
    """Where a builder that an entry is given stands."""

    root: Root
    prefix: str | Sym | None


@define(unsafe_hash=True, cache_hash=True)
class Builder:
    """Anything that tensors are asked of by name."""

    api: str  # a key of catalog.METHODS
    root: Root
    prefix: str | Sym | None = None  # None is no segment, which is not the same as an empty one
    renamed: "tuple[Value, Builder] | None" = None


@define(unsafe_hash=True, cache_hash=True)
class Tensor:
    shape: Value  # a Seq of dimensions, or a Sym
    variable: Value = None  # the identity of the `Var` whose storage it shares
    is_var: bool = False


UNSET = unknown("a variable that has no value here")
NONE = Maybe(False, UNSET)
ERROR = Maybe(False, UNSET, True)


def ok(value: Value) -> Maybe:
    return Maybe(True, value, True)


def some(value: Value) -> Maybe:
    return Maybe(True, value)


def optional(value: Value) -> Maybe:
    return NONE if value is None else some(value)

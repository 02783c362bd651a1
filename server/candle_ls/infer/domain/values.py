"""The values of the evaluator. All are immutable, so a call depends on its arguments alone.

Known booleans, strings and tuples are Python's own. Every other value that holds values is a `Compound`, whose
`children` and `rebuild` serve each traversal.
"""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

from attrs import define, field

from ...project.definitions import Adt, Code, Function
from ...syntax import ir
from .conditions import Condition, Decision
from .dimensions import Size
from .gradient_states import Gradient
from .immutable import Immutable, immutable
from .numbers import Float
from .rust_types import Generics, Type
from .symbols import (
    HAS_BUILDER,
    HAS_FOCUS,
    HAS_REFS,
    HAS_TENSOR,
    HAS_VARIABLE,
    UNSET,
    UNSETTLED,
    LoopIndex,
    Scalar,
    Symbol,
)
from .text import Key


@define(eq=False, repr=False, weakref_slot=False, getstate_setstate=False)
class Compound(Immutable):
    own_flags: ClassVar[int] = 0
    # Each is worked out when it is first asked for.
    _flags: int | None = field(default=None, init=False, eq=False)
    _part_count: int | None = field(default=None, init=False, eq=False)

    @property
    def children(self) -> "Values":
        return ()

    def rebuild(self, children: "Values") -> "Value":
        """The same with other children. Its own symbols, such as a condition or a prefix, stay."""
        return self

    @property
    def symbols(self) -> tuple[object, ...]:
        """What it holds besides its children."""
        return ()

    @property
    def flags(self) -> int:
        if self._flags is None:
            self._flags = self._find_flags()
        return self._flags

    def _find_flags(self) -> int:
        flags = self.own_flags | flags_of(self.children)
        for symbol in self.symbols:
            if isinstance(symbol, Symbol):
                flags |= symbol.flags
        return flags


Value: TypeAlias = Scalar | Compound | tuple["Value", ...]
Values: TypeAlias = tuple[Value, ...]
UNIT: Values = ()
_WITH_FLAGS = (Compound, Symbol)


def flags_of(value: Value) -> int:
    """Those of everything inside it."""
    if isinstance(value, _WITH_FLAGS):
        return value.flags
    if isinstance(value, tuple):
        flags = 0
        for item in value:
            flags |= item.flags if isinstance(item, _WITH_FLAGS) else flags_of(item)
        return flags
    is_literal = type(value) is int or (isinstance(value, Float) and value.type is None)
    return UNSETTLED if is_literal else 0


def part_count(value: Value) -> int:
    """Of all that is inside it. A part counts each time that it is held, as it does in the cost of a traversal."""
    if isinstance(value, Compound):
        if value._part_count is None:
            value._part_count = part_count(value.children)
        return value._part_count
    return len(value) + sum(map(part_count, value)) if isinstance(value, tuple) else 0


def children_of(value: Value) -> Values:
    if isinstance(value, tuple):
        return value
    return value.children if isinstance(value, Compound) else ()


def map_children(value: Value, change: Callable[[Value], Value]) -> Value:
    if isinstance(value, tuple):
        return tuple([change(item) for item in value])
    return value.rebuild(tuple([change(child) for child in value.children])) if isinstance(value, Compound) else value


def walk(value: Value, flags: int) -> Iterator[Value]:
    """It, and all that is inside it, as far as they have one of these flags. A part that recurs comes once."""
    pending, seen = [value], set[int]()
    while pending:
        part = pending.pop()
        if flags_of(part) & flags and id(part) not in seen:
            seen.add(id(part))
            yield part
            pending += reversed(children_of(part))


@immutable
class Choice(Compound):
    condition: Decision
    then: Value
    otherwise: Value

    @property
    def children(self) -> Values:
        return self.then, self.otherwise

    def rebuild(self, children: Values) -> Value:
        return Choice(self.condition, *children)

    @property
    def symbols(self) -> tuple[object, ...]:
        return (self.condition,)

    @property
    def alternatives(self) -> list[Value]:
        found: list[Value] = []
        rest: Value = self
        while type(rest) is Choice:
            found += rest.then.alternatives if type(rest.then) is Choice else [rest.then]
            rest = rest.otherwise
        return [*found, rest]


@immutable
class Maybe(Compound):
    """An `Option` or a `Result`. What an error holds is not kept."""

    present: Condition
    value: Value
    is_result: bool = False
    inner_type: Type | None = field(default=None, eq=False)  # of a `None`, for `unwrap_or_default`

    @property
    def children(self) -> Values:
        return (self.value,)

    def rebuild(self, children: Values) -> Value:
        return Maybe(self.present, children[0], self.is_result, self.inner_type)

    @property
    def symbols(self) -> tuple[object, ...]:
        return (self.present,)


@immutable
class Struct(Compound):
    """A struct, or a variant of an enum."""

    kind: Adt | str
    variant: str = ""
    names: tuple[str, ...] = ()
    values: Values = ()
    type_args: tuple[Type | None, ...] = ()

    @property
    def children(self) -> Values:
        return self.values

    def rebuild(self, children: Values) -> "Struct":
        return Struct(self.kind, self.variant, self.names, children, self.type_args)

    def get(self, name: str) -> Value | None:
        return self.values[self.names.index(name)] if name in self.names else None

    def replace(self, name: str, value: Value) -> "Struct":
        at = self.names.index(name)
        return self.rebuild((*self.values[:at], value, *self.values[at + 1 :]))

    def has_layout_of(self, other: "Struct") -> bool:
        is_same_type = self.kind == other.kind and self.type_args == other.type_args
        return is_same_type and self.variant == other.variant and self.names == other.names


@immutable
class Seq(Compound):
    """A list. A shuffled one has the order of a `HashMap`, so only what does not depend on that is known."""

    items: Values
    is_shuffled: bool = False

    @property
    def children(self) -> Values:
        return self.items

    def rebuild(self, children: Values) -> Value:
        return Seq(children, self.is_shuffled)


@immutable
class Repeated(Compound):
    """A list with an item for each value of a loop's index."""

    index: LoopIndex
    item: Value

    @property
    def children(self) -> Values:
        return (self.item,)

    def rebuild(self, children: Values) -> Value:
        return Repeated(self.index, children[0])

    @property
    def symbols(self) -> tuple[object, ...]:
        return self.index.start, self.index.end


@immutable
class Focused(Compound):
    """Within one pass of a loop: a list, and apart from it the item that belongs to this pass."""

    own_flags: ClassVar[int] = HAS_FOCUS
    index: LoopIndex
    item: Value
    whole: Value  # as it was before the loop

    @property
    def children(self) -> Values:
        return self.item, self.whole

    def rebuild(self, children: Values) -> Value:
        return Focused(self.index, *children)


@immutable
class Range(Compound):
    start: Scalar
    end: Scalar | None  # past the last item; None if it has no end
    item_type: Type | None = None

    @property
    def symbols(self) -> tuple[object, ...]:
        return self.start, self.end


class Stage(NamedTuple):
    """An adaptor of an iterator."""

    name: str
    argument: Value = ()


@immutable
class Iter(Compound):
    """Adaptors are applied only when it is consumed, as in Rust."""

    source: Value
    stages: tuple[Stage, ...] = ()

    @property
    def children(self) -> Values:
        return self.source, *(stage.argument for stage in self.stages)

    def rebuild(self, children: Values) -> Value:
        names = (stage.name for stage in self.stages)
        return Iter(children[0], tuple(map(Stage, names, children[1:])))


@immutable
class Generator(Compound):
    """The source of an iterator whose items come one call at a time."""

    how: Literal["next", "call", "successors"]
    state: Value  # a reference to the iterator or to the next item
    function: Value = ()

    @property
    def children(self) -> Values:
        return self.state, self.function

    def rebuild(self, children: Values) -> Value:
        return Generator(self.how, *children)


@immutable
class Table(Compound):
    """A map or a set with known keys. A hashed one is kept sorted, but its order is not known."""

    keys: Values
    values: Values
    is_set: bool = False
    is_hashed: bool = True

    @property
    def children(self) -> Values:
        return self.values

    def rebuild(self, children: Values) -> "Table":
        return Table(self.keys, children, self.is_set, self.is_hashed)


class Step(NamedTuple):
    """From a value to a part of it."""

    kind: Literal["field", "item", "payload", "entry"]
    key: Value = ()
    variant: str | None = None  # that a field belongs to


@immutable
class Ref(Compound):
    """A `&mut`: a place in the frame's variables or, with a negative slot, in its cells."""

    own_flags: ClassVar[int] = HAS_REFS
    slot: int
    path: tuple[Step, ...] = ()

    def then(self, step: Step) -> "Ref":
        return Ref(self.slot, (*self.path, step))


@immutable
class Captured(Compound):
    """In a closure: a variable that it changes, and that lives elsewhere."""

    place: Value

    @property
    def children(self) -> Values:
        return (self.place,)

    def rebuild(self, children: Values) -> Value:
        return Captured(children[0])


@immutable
class Shared(Compound):
    """A `Cell`, a `RefCell`, a lock or an atomic. A clone shares its content only behind an `Rc` or an `Arc`."""

    kind: str
    place: Value
    is_counted: bool = False  # it is certain to be the `Rc` or the `Arc` around the cell

    @property
    def children(self) -> Values:
        return (self.place,)

    def rebuild(self, children: Values) -> Value:
        return Shared(self.kind, children[0], self.is_counted)


@immutable
class Closure(Compound):
    node: ir.Closure
    home: Code
    captured: Values
    generics: Generics

    @property
    def children(self) -> Values:
        return self.captured

    def rebuild(self, children: Values) -> Value:
        return Closure(self.node, self.home, children, self.generics)


@immutable
class FunctionRef(Compound):
    function: Function
    generics: Generics = ()


@immutable
class BuiltinRef(Compound):
    """A function whose source is not followed, by its canonical name."""

    name: str
    generics: tuple[Type | None, ...] = ()
    owner: Type | None = None


@immutable
class Constructor(Compound):
    adt: Adt
    variant: str
    type_args: tuple[Type | None, ...] = ()


class ParseSite(NamedTuple):
    """A call of a parser, or at offset 0 a parameter of the entry."""

    code: Code
    offset: int
    occasion: Hashable = None  # tells apart the parses of a generic helper


@immutable
class Pending(Compound):
    """The result of a call that makes whatever type is asked of it, until a declared type says which."""

    own_flags: ClassVar[int] = UNSETTLED
    how: Literal["default", "into", "collect", "parse", "serde", "deserializer"]
    source: Value = ()
    site: ParseSite | None = None

    @property
    def children(self) -> Values:
        return (self.source,)

    def rebuild(self, children: Values) -> Value:
        return Pending(self.how, children[0], self.site)


@define(eq=False)
class Json(Compound):
    data: Any
    trail: str = ""  # its place in the document
    fault: str | None = None  # what Python reads in the file and serde_json does not


@immutable
class SourceFile(Compound):
    """A file, as a handle, as its bytes or as its place in a Hub repository."""

    path: str
    repository: str | None = None  # hf://org/name@revision
    is_whole: bool = True  # False if only the end of the path is known, which may be none of it
    origin: Hashable = None  # the rest of the path then


Backing = Literal["given", "file", "varmap", "zeros", "custom", "edited", "unknown"]


class Root(NamedTuple):
    """What a builder reads from. An edited one is a map of tensors that the code has changed."""

    backing: Backing
    maker: str = ""
    site: Hashable = None  # tells two roots apart
    files: tuple[SourceFile, ...] = ()  # if they are literals
    state: str | None = None  # the inner dictionary of a PyTorch file


GIVEN = Root("given")


class Origin(NamedTuple):
    """Where a builder that an entry is given stands."""

    root: Root
    prefix: Key | None


@immutable
class Builder(Compound):
    """Anything that tensors are asked of by name."""

    own_flags: ClassVar[int] = HAS_BUILDER
    api: str  # a key of catalog.METHODS
    root: Root
    prefix: Key | None = None  # None is no segment, which is not the same as an empty one
    renamed: "tuple[Value, Builder] | None" = None  # the renamer, and the builder that gets the new name
    reshaped: "tuple[tuple[str, Shape | Symbol], ...]" = ()  # the tensors that the code has replaced in a file's map
    makes: "Tensor | None" = None  # has the dtype and the device of its tensors, where those are followed

    def under(self, prefix: Key | None) -> "Builder":
        return Builder(self.api, self.root, prefix, self.renamed, self.reshaped, self.makes)

    @property
    def symbols(self) -> tuple[object, ...]:
        return (self.prefix,)

    def _find_flags(self) -> int:
        return Compound._find_flags(self) | (flags_of(self.renamed) & ~HAS_REFS if self.renamed else 0)


Shape: TypeAlias = tuple[Size, ...]


Strides: TypeAlias = Shape | Literal["standard"] | None  # "standard" is row by row with no gaps


class Contents(NamedTuple):
    """The little that is known of what a tensor holds."""

    largest: int | None = None  # of the indices in it, which it does hold
    numbers: int | None = None  # how many it has, where that is fewer than its shape asks for
    is_quantized: bool = False  # it is in blocks of few bits, and not in floats


@immutable
class Tensor(Compound):
    """Each part is unknown on its own. A loader's run keeps only the shape and the variable."""

    own_flags: ClassVar[int] = HAS_TENSOR
    shape: Shape | Symbol  # a symbol where not even the rank is known
    variable: Hashable = None  # the identity of the `Var` whose storage it shares
    is_var: bool = False
    dtype: str | Symbol | None = None  # as candle prints it: "f32"
    strides: Strides = None
    device: str | None = None  # "cpu", "cuda" or "metal"
    contents: Contents | None = None
    module: tuple[str, ...] | None = None  # of a weight, in a world that marks them
    gradient: Gradient | None = None  # only in a program that trains

    @property
    def symbols(self) -> tuple[object, ...]:
        sizes = self.shape if isinstance(self.shape, tuple) else (self.shape,)
        return *sizes, self.dtype, *(self.strides if isinstance(self.strides, tuple) else ())

    def _find_flags(self) -> int:
        return Compound._find_flags(self) | (0 if self.variable is None else HAS_VARIABLE)


NONE = Maybe(False, UNSET)
ERROR = Maybe(False, UNSET, True)


def ok(value: Value) -> Maybe:
    return Maybe(True, value, True)


def some(value: Value) -> Maybe:
    return Maybe(True, value)


def optional(value: Value | None) -> Maybe:
    return NONE if value is None else some(value)


def carries_builder(value: Value) -> bool:
    return bool(flags_of(value) & HAS_BUILDER)


def builders_in(value: Value) -> Iterator[Builder]:
    return (one for one in walk(value, HAS_BUILDER) if isinstance(one, Builder) and one.api != "metadata")


def refs_in(value: Value) -> Iterator[Ref]:
    return (one for one in walk(value, HAS_REFS) if isinstance(one, Ref))

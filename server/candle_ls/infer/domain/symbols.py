"""Values that are not known, each as the expression that gives it.

Invariants kept here: two equal symbols stand for the same value, so a symbol's fields hold all that tells it from
another; a symbol has the flags of everything inside it; and its type takes no part in its equality, since that may be
learnt later.
"""

from collections.abc import Hashable, Iterator
from typing import ClassVar, Self, TypeAlias

from attrs import evolve, field

from ...project.definitions import Position
from ..limits import MAX_SHOWN_LENGTH, MAX_SYMBOL_SIZE, MAX_VOLATILE_SIZE
from .immutable import Immutable, immutable
from .numbers import Char, Float
from .rust_types import STRING, USIZE, Type

# What a value depends on, or holds.
CONFIG = 1 << 0  # a parameter of the entry, or a config
OPAQUE = 1 << 1  # code that is not followed
COUNTER = 1 << 2  # a number that changes from pass to pass
INDEX = 1 << 3  # a loop's index
PREFIX = 1 << 4  # the prefix of a builder that is not known
LOADS = 1 << 5  # whether a read succeeds
PROBE = 1 << 6  # whether a key is there
ANSWERED = 1 << 7  # a read or a probe whose answer is known
VOLATILE = 1 << 8  # something that differs each time that it is asked for
HAS_BUILDER = 1 << 9
HAS_REFS = 1 << 10
HAS_VARIABLE = 1 << 11
UNSETTLED = 1 << 12  # a literal or a conversion that waits for its type
HAS_TENSOR = 1 << 13
HAS_FOCUS = 1 << 14  # a list of which a loop has singled out one item
TENTATIVE = 1 << 15  # an input whose rank is being tried
FROM_VARIABLES = 1 << 16  # the result of a call that was given something with a gradient
# From here on there is one bit for each enclosing loop that has a known range and is tried as a family.
SPECULATIVE_SHIFT = 17

# How tightly Rust's operators bind.
EITHER, OR, AND, COMPARISON, SUM, PRODUCT, CAST, UNARY, ATOMIC = 0, 1, 2, 3, 8, 9, 10, 11, 12
_INFIX = {"|": 4, "^": 5, "&": 6, "<<": 7, ">>": 7, "+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "%": PRODUCT}
_MAX_LISTED = 12


class Symbol(Immutable):
    __slots__ = ("_text", "as_key", "flags", "size")
    own_flags: ClassVar[int] = 0
    is_leaf: ClassVar[bool] = False  # it has a name of its own, whatever it is made of

    def __attrs_post_init__(self) -> None:
        flags, size = self.own_flags, 1
        for part in self.parts:
            if isinstance(part, Symbol):
                flags |= part.flags
                size += part.size
        self._prepare(flags, size)

    def _prepare(self, flags: int, size: int = 1) -> None:
        self.flags = flags
        self.size = size
        # How it is shown, once that is asked. A cache outside it would keep old workspaces alive.
        self._text: str | None = None
        self.as_key: str | None = None

    @property
    def type(self) -> Type | None:
        return None

    @property
    def parts(self) -> "tuple[Scalar, ...]":
        return ()

    @property
    def precedence(self) -> int:
        return ATOMIC

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = shortened(self.render())
        return self._text

    def render(self) -> str:
        raise NotImplementedError

    def typed(self, declared: Type | None) -> Self:
        return self


Scalar: TypeAlias = bool | int | Float | str | Symbol


@immutable
class Typed(Symbol):
    """A symbol whose type comes from a declaration."""

    type: Type | None = field(default=None, eq=False, kw_only=True, alias="declared")

    def typed(self, declared: Type | None) -> Self:
        return evolve(self, declared=declared)


@immutable
class Input(Typed):
    """A parameter of the entry, or a parsed config. The user can give it a value."""

    own_flags: ClassVar[int] = CONFIG
    is_leaf: ClassVar[bool] = True
    name: str
    identity: Hashable = None

    def render(self) -> str:
        return self.name


@immutable
class Label(Typed):
    """Something with a name that no setting reaches, such as a builder's device."""

    is_leaf: ClassVar[bool] = True
    name: str
    identity: Hashable = None
    given_flags: int = 0

    def __attrs_post_init__(self) -> None:
        self._prepare(self.given_flags)

    def render(self) -> str:
        return self.name


@immutable
class Unknown(Typed):
    """What the evaluator did not work out, and why. Its identity holds its arguments and the passes around it."""

    is_leaf: ClassVar[bool] = True
    reason: str  # a noun phrase; for a call, the callee's name
    identity: Hashable = None
    site: Position | None = None
    is_call: bool = False
    given_flags: int = 0

    def __attrs_post_init__(self) -> None:
        self._prepare(OPAQUE | self.given_flags)

    def render(self) -> str:
        return f"{self.reason}(…)" if self.is_call else "?"


@immutable
class Panic(Unknown):
    """An operation that has no result. The reason is a clause."""


@immutable
class Named(Typed):
    """An unknown, under the name of the first variable that held it."""

    is_leaf: ClassVar[bool] = True
    name: str
    value: Symbol

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return (self.value,)

    def render(self) -> str:
        return self.name


@immutable
class Member(Typed):
    base: Symbol
    name: str

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return (self.base,)

    def render(self) -> str:
        return f"{operand(self.base)}.{self.name}"


@immutable
class Item(Typed):
    base: Scalar
    index: Scalar

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return self.base, self.index

    def render(self) -> str:
        return f"{operand(self.base)}[{show_scalar(self.index)}]"


@immutable
class Payload(Typed):
    """What an `Option` or a `Result` holds."""

    base: Scalar
    identity: Hashable = None

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return (self.base,)

    def render(self) -> str:
        return show_scalar(self.base)


@immutable
class Operation(Typed):
    """An arithmetic operator or method that a polynomial cannot hold."""

    operator: str
    operands: tuple[Scalar, ...]

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return self.operands

    @property
    def precedence(self) -> int:
        return _INFIX.get(self.operator, ATOMIC)

    def render(self) -> str:
        first, *others = self.operands
        if self.operator in _INFIX:
            return f"{operand(first, self.precedence)} {self.operator} {operand(others[0], self.precedence + 1)}"
        return f"{operand(first)}.{self.operator}({listed(others)})"


@immutable
class MethodResult(Typed):
    """Of a method that is not worked out, and that depends only on its operands."""

    receiver: Scalar
    name: str
    args: tuple[Scalar, ...] = ()

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return self.receiver, *self.args

    def render(self) -> str:
        return f"{operand(self.receiver)}.{self.name}({listed(self.args)})"


@immutable
class Cast(Typed):
    value: Symbol
    to: str

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return (self.value,)

    @property
    def precedence(self) -> int:
        return CAST

    def render(self) -> str:
        return f"{operand(self.value, CAST)} as {self.to}"


@immutable
class Either(Typed):
    """A choice, where it stands inside a symbol."""

    condition: Symbol
    then: Scalar
    otherwise: Scalar

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return self.condition, self.then, self.otherwise

    @property
    def precedence(self) -> int:
        return EITHER

    def render(self) -> str:
        return f"if {self.condition.text} {{ {show_scalar(self.then)} }} else {{ {show_scalar(self.otherwise)} }}"


@immutable
class Listed(Typed):
    """A short list or a tuple, where it stands inside a symbol."""

    items: tuple[Scalar, ...]

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return self.items

    def render(self) -> str:
        return f"[{listed(self.items)}]"


@immutable
class Splat(Symbol):
    """In a shape: dimensions whose number is not known."""

    value: Scalar

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return (self.value,)

    def render(self) -> str:
        return f"..{operand(self.value)}"


@immutable
class LoopIndex(Typed):
    """Stands for every pass of a loop. An exact one is certain to run over all of a known range."""

    is_leaf: ClassVar[bool] = True
    name: str
    start: int | Symbol
    end: int | Symbol | None  # None if nothing is known of it
    depth: int
    is_exact: bool = False
    type: Type | None = field(default=USIZE, eq=False, kw_only=True, alias="declared")  # another only after a cast

    def __attrs_post_init__(self) -> None:
        self._prepare(INDEX | (1 << (SPECULATIVE_SHIFT + self.depth) if self.is_exact else 0))

    @property
    def range(self) -> range | None:
        return range(self.start, self.end) if isinstance(self.start, int) and isinstance(self.end, int) else None

    def render(self) -> str:
        return self.name


@immutable
class Widened(Typed):
    """A variable that changes from one pass of a loop to the next."""

    is_leaf: ClassVar[bool] = True
    name: str
    identity: Hashable
    is_count: bool = False
    given_flags: int = 0

    def __attrs_post_init__(self) -> None:
        self._prepare(self.given_flags | (COUNTER if self.is_count else OPAQUE))

    def render(self) -> str:
        return self.name


@immutable
class PrefixHole(Symbol):
    """The prefix of a builder that is known only as a symbol, or that callers make in a way that is described."""

    is_leaf: ClassVar[bool] = True
    builder: Symbol | str

    def __attrs_post_init__(self) -> None:
        self._prepare(PREFIX | (self.builder.flags & OPAQUE if isinstance(self.builder, Symbol) else OPAQUE))

    @property
    def type(self) -> Type | None:
        return STRING

    def render(self) -> str:
        return self.builder.text if isinstance(self.builder, Symbol) else "prefix"


UNSET = Unknown("a variable that has no value here")


class Unroll(Exception):
    """The members of a loop differ in more than their names, so each needs its own pass."""

    def __init__(self, flags: int) -> None:
        self._depths = flags >> SPECULATIVE_SHIFT

    @property
    def outermost_depth(self) -> int:
        """Of the loops whose indices were needed."""
        return (self._depths & -self._depths).bit_length() - 1


class StoredUnalike(Unroll):
    """Only the checkpoint tells them apart."""


def refuse_speculation(*values: object) -> None:
    """For an operation that is exact only on the value of each pass."""
    for value in values:
        if isinstance(value, Symbol) and value.flags >> SPECULATIVE_SHIFT:
            raise Unroll(value.flags)


def bounded(symbol: Symbol) -> Symbol:
    volatile = symbol.flags & VOLATILE
    if symbol.size <= (MAX_VOLATILE_SIZE if volatile else MAX_SYMBOL_SIZE):
        return symbol
    refuse_speculation(symbol)
    return Unknown("a value that is too complex", hash(symbol), None, False, volatile, declared=symbol.type)


def is_opaque(value: object) -> bool:
    return isinstance(value, Symbol) and bool(value.flags & OPAQUE)


def leaves_of(value: object) -> Iterator[Symbol]:
    """The named things in an expression."""
    if isinstance(value, Symbol):
        if value.is_leaf:
            yield value
        else:
            for part in value.parts:
                yield from leaves_of(part)


def show_scalar(value: Scalar) -> str:
    if isinstance(value, Symbol):
        return value.text
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Float):
        return value.digits[0]
    if isinstance(value, str):
        return f"'{value}'" if isinstance(value, Char) else shortened(f'"{value}"')
    return str(int(value))


def operand(value: Scalar, precedence: int = ATOMIC) -> str:
    """In parentheses, if an operator that binds so tightly needs them."""
    is_loose = isinstance(value, Symbol) and value.precedence < precedence
    return f"({show_scalar(value)})" if is_loose else show_scalar(value)


def listed(values: "list[Scalar] | tuple[Scalar, ...]") -> str:
    texts = [show_scalar(value) for value in values[:_MAX_LISTED]]
    return ", ".join([*texts, "…"] if len(values) > _MAX_LISTED else texts)


def shortened(text: str) -> str:
    return text if len(text) <= MAX_SHOWN_LENGTH else text[: MAX_SHOWN_LENGTH - 1] + "…"

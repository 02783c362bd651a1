"""The tests that conditions are made of."""

from collections.abc import Hashable
from typing import ClassVar, NamedTuple

from attrs import field

from .immutable import immutable
from .rust_types import BOOL, Type
from .symbols import ANSWERED, COMPARISON, LOADS, PROBE, UNARY, Scalar, Symbol, operand, show_scalar
from .text import Key, show_key

Group = tuple[str, int]  # atoms of one group exclude each other
Order = tuple[Group, str]


class Atom(Symbol):
    """Atoms are ordered by their text, so that a diagram does not depend on the order in which they were met."""

    __slots__ = ()

    @property
    def type(self) -> Type | None:
        return BOOL

    @property
    def precedence(self) -> int:
        return COMPARISON

    def find_order(self) -> Order:
        return (self.text, hash(self)), ""

    @property
    def answer(self) -> bool | None:
        return None

    def render_negated(self) -> str:
        return f"!{operand(self, UNARY)}"


@immutable
class IsTrue(Atom):
    subject: Symbol

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return (self.subject,)

    @property
    def precedence(self) -> int:
        return self.subject.precedence

    def render(self) -> str:
        return self.subject.text


class Variant(NamedTuple):
    name: str


@immutable
class Is(Atom):
    """A symbol is at most one constant or variant."""

    subject: Symbol
    constant: int | str | Variant
    variants: tuple[str, ...] = field(default=(), eq=False)  # all of the enum's, if they are known

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return (self.subject,)

    @property
    def constant_text(self) -> str:
        return self.constant.name if isinstance(self.constant, Variant) else show_scalar(self.constant)

    def find_order(self) -> Order:
        return (self.subject.text, hash((Is, self.subject))), f"{self.constant_text} {hash(self.constant)}"

    def render(self) -> str:
        return f"{operand(self.subject, COMPARISON + 1)} == {self.constant_text}"

    def render_negated(self) -> str:
        return f"{operand(self.subject, COMPARISON + 1)} != {self.constant_text}"


@immutable
class Compares(Atom):
    left: Scalar
    operator: str  # `==`, `<` or `>`
    right: Scalar

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return self.left, self.right

    def _with(self, operator: str) -> str:
        return f"{operand(self.left, COMPARISON + 1)} {operator} {operand(self.right, COMPARISON + 1)}"

    def render(self) -> str:
        return self._with(self.operator)

    def render_negated(self) -> str:
        return self._with({"==": "!=", "<": ">=", ">": "<="}[self.operator])


@immutable
class IsPresent(Atom):
    """An `Option` is `Some`, or a `Result` is `Ok`."""

    subject: Symbol

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return (self.subject,)

    def render(self) -> str:
        return f"{operand(self.subject)}.is_some()"

    def render_negated(self) -> str:
        return f"{operand(self.subject)}.is_none()"


@immutable
class Query(Atom):
    """A question to a checkpoint. One that fails stays a condition, so that the code after it is still checked."""

    is_leaf: ClassVar[bool] = True
    key: Key
    identity: Hashable
    fails: bool = False

    def __attrs_post_init__(self) -> None:
        self._prepare(self.own_flags | ANSWERED if self.fails else self.own_flags)

    @property
    def answer(self) -> bool | None:
        return False if self.fails else None

    def find_order(self) -> Order:
        # The kind comes before the hash, which differs from run to run.
        return (f"{show_key(self.key)}\0{type(self).__name__}", hash(self)), ""


@immutable
class Loads(Query):
    """A read, a parse or a whole call succeeds."""

    own_flags: ClassVar[int] = LOADS

    def render(self) -> str:
        return f"{show_key(self.key)} loads"

    def render_negated(self) -> str:
        return f"{show_key(self.key)} fails to load"


@immutable
class Has(Query):
    own_flags: ClassVar[int] = PROBE

    def render(self) -> str:
        return f"the checkpoint has {show_key(self.key)}"

    def render_negated(self) -> str:
        return f"the checkpoint lacks {show_key(self.key)}"


@immutable
class Happens(Atom):
    """Something about the course of the run that no binding decides, such as how far a loop gets."""

    is_leaf: ClassVar[bool] = True
    what: str
    identity: Hashable
    given_flags: int = 0

    def __attrs_post_init__(self) -> None:
        self._prepare(self.given_flags)

    def render(self) -> str:
        return self.what

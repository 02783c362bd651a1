"""Names for sizes, taken from the variables and fields that hold them."""

from collections.abc import Hashable, Iterable, Iterator

from ...infer import (
    HOLE,
    USIZE,
    Dim,
    Extent,
    Input,
    InputSize,
    Label,
    Member,
    Payload,
    Size,
    Symbol,
    Widened,
    is_arithmetic,
    is_hole,
    is_integer,
    leaves_of,
    operand,
    rewritten,
)
from .trace import Call

_MAX_UNNAMED = 28  # characters of an expression that no variable names

Given = dict[Hashable, str]


def _identity(size: Symbol) -> Hashable:
    """A size that depends on data is another in each call, and is named where it is made."""
    return (size.site, size.reason) if isinstance(size, Extent) else size


def names_given_in(calls: Iterable[Call], only_open: bool = False) -> Given:
    """The first name of each size. One that is marked as unused comes last.

    A size that comes from the config keeps its first name everywhere, so a function's own names are `only_open`.
    """
    used: Given = {}
    unused: Given = {}
    for call in calls:
        for name, size in call.digest.names:
            if (bare := name.lstrip("_")).isidentifier() and (isinstance(size, (InputSize, Extent)) or not only_open):
                (used if bare == name else unused).setdefault(_identity(size), bare)
    return unused | used


class SizeNames:
    """For the sizes of one function. Two sizes never share a name, and none takes that of an entry's parameter."""

    def __init__(self, given: list[Given], reserved: Iterable[str]) -> None:
        self._given = given  # the nearest first
        self._taken: dict[str, Hashable] = {name: Input(name) for name in reserved}
        self._labels: dict[Symbol, Size | None] = {}

    def text(self, size: Size) -> int | str | None:
        """None for a size of which nothing can be said."""
        named = self.named(size)
        return named if isinstance(named, int) else None if is_hole(named) else named.text

    def named(self, size: Size) -> Size:
        """With a label for each symbol, or else a hole."""
        return rewritten(size, self._label)

    def _label(self, size: Symbol) -> Size | None:
        if size not in self._labels:
            names = list(self._candidates(size))
            owner = "past" if names[:1] == ["past"] else size  # the caches of a model grow in step
            name = next((name for name in names if self._taken.setdefault(name, owner) == owner), None)
            if name is None and names and names[0].isidentifier():
                numbered = (f"{names[0]}_{number}" for number in range(2, len(self._taken) + 3))
                name = next(name for name in numbered if self._taken.setdefault(name, owner) == owner)
            self._labels[size] = Label(name, declared=USIZE) if name else None if is_arithmetic(size) else HOLE
        return self._labels[size]

    def _candidates(self, size: Symbol) -> Iterator[str]:
        setting = size.base if isinstance(size, Payload) else size
        if isinstance(setting, Member) and setting.name.isidentifier():
            yield from (setting.name, setting.text)
        elif isinstance(size, (Input, Widened)) or (isinstance(size, InputSize) and size.is_past):
            yield size.text
        elif not _reads_best_as_a_formula(size):
            yield from (names[_identity(size)] for names in self._given if _identity(size) in names)
            if not is_arithmetic(size) and "?" not in size.text and len(size.text) <= _MAX_UNNAMED:
                yield operand(size)


def _reads_best_as_a_formula(size: Symbol) -> bool:
    """A sum, a product, or any arithmetic on the inputs alone. `hidden_size / heads` reads better as `head_dim`."""
    if not is_arithmetic(size):
        return False
    return isinstance(size, Dim) or all(
        isinstance(leaf, (Input, InputSize)) and is_integer(leaf) for leaf in leaves_of(size)
    )

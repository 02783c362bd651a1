"""Symbols for the sizes of tensors that no expression in the code gives."""

from collections.abc import Hashable
from typing import ClassVar

from .immutable import immutable
from .rust_types import USIZE, Type
from .symbols import CONFIG, TENTATIVE, Symbol, Unknown


@immutable
class InputSize(Symbol):
    """One axis of a tensor that a method is given by a caller who is not seen."""

    is_leaf: ClassVar[bool] = True
    parameter: str
    axis: int
    method: Hashable
    is_tentative: bool = True
    is_past: bool = False  # in the call before, of which a cache remembers it

    def __attrs_post_init__(self) -> None:
        self._prepare(CONFIG | TENTATIVE if self.is_tentative else CONFIG)

    @property
    def type(self) -> Type | None:
        return USIZE

    def render(self) -> str:
        return "past" if self.is_past else f"{self.parameter}.dim({self.axis})"


@immutable
class Extent(Unknown):
    """A size that the code asks for and that is not known, as where it depends on the values in a tensor."""

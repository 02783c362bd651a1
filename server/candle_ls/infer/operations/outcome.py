"""What a rule answers."""

from typing import Literal, NamedTuple, TypeAlias

from ..domain.dimensions import Size
from ..domain.values import Value

Version: TypeAlias = tuple[int, ...] | None  # of candle-core
FaultKind: TypeAlias = Literal["shape", "dtype", "layout"]


class Fault(NamedTuple):
    """Why an operation fails for all values of the symbols."""

    kind: FaultKind
    reason: str  # a clause, with `{0}` and `{1}` for the sizes
    operands: tuple[int, ...]  # the positions of the arguments at fault
    sizes: tuple[Size, ...] = ()
    panics: bool = False


class Need(NamedTuple):
    """What was assumed of symbols. Two sizes broadcast if they are equal or one of them is 1."""

    left: Size | str
    relation: Literal["==", "broadcasts", "<="]
    right: Size | str


class Applied(NamedTuple):
    value: Value
    fault: Fault | None = None
    needs: tuple[Need, ...] = ()


class Refused(Exception):
    """Ends a rule at its first fault."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault

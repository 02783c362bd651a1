"""Which calls are worth following. `forward` and the rest of a program are not."""

import re
from enum import Enum

from ...project.definitions import Function
from ...syntax.declarations import FUNCTION, TUPLE
from .. import catalog
from ..domain.structure import carries_builder
from ..domain.values import Sym, Tensor, Type, Value
from ..library.candle import training
from ..resolve.types import BUILDER, FOREIGN, TENSORS, VARIABLES
from .frame import Frame

_MAKERS = sorted({name.rpartition("::")[2] for name in catalog.ROOTS if "from_" in name or name.endswith("_with_args")})
# Each alternative starts at the `::`, which the search can skip to.
_MAKES_ROOT = re.compile(
    rf"::(?:{'|'.join(_MAKERS)}|var_builder\(|load_buffer|(?<=pickle::)read_all|read_npz\(|(?<=Builder::)zeros|(?<=Content::)read"
    r"|(?<=safetensors::)load|(?<=MmapedSafetensors::)|(?<=VarMap::))".encode()
)
_ACCESSOR_BYTES = 100
_INSPECTOR_BYTES = 400  # of a function that computes data from tensors


class Interest(Enum):
    NONE = 0
    DATA = 1  # it gives numbers, names or configs
    LOADS = 2


def makes_root(function: Function) -> bool:
    """Judged by its text."""
    if "makes root" not in function.derived:
        function.derived["makes root"] = bool(_MAKES_ROOT.search(function.item.body or b""))
    return bool(function.derived["makes root"])


def interest_in(
    frame: Frame, function: Function, args: tuple[Value, ...], declared: list[Type | None], returns: Type | None
) -> Interest:
    body, holds = function.item.body, frame.evaluator.types.holds
    if body is None:
        return Interest.NONE
    if any(map(carries_builder, args)):
        return Interest.LOADS
    made = holds(returns)
    if made & (BUILDER | VARIABLES):
        return Interest.LOADS
    if not made & TENSORS and training.holds_variable(frame, args):
        return Interest.LOADS
    frame.texts.append((function.item, body))
    if makes_root(function):
        return Interest.LOADS
    if function.name in ("iter", "into_iter") and function.signature.is_method and not made & TENSORS:
        return Interest.DATA
    if len(body) < _ACCESSOR_BYTES and len(args) == 1 and function.signature.is_method:
        return Interest.DATA
    if made & TENSORS or (len(body) > _INSPECTOR_BYTES and any(holds(one) & TENSORS for one in declared)):
        return Interest.NONE
    result = returns
    while result and result.head in ("Result", "Option", "Vec"):
        result = result.arg(0)
    if result == Type(TUPLE):
        is_changing = any(parameter.type.mutable for parameter in function.signature.parameters)
        return Interest.DATA if is_changing or _may_validate(frame, args) else Interest.NONE
    is_own = result is not None and (not isinstance(result.head, str) or result.head in (TUPLE, FUNCTION))
    return Interest.DATA if is_own or not made & FOREIGN else Interest.NONE


def _may_validate(frame: Frame, args: tuple[Value, ...]) -> bool:
    """A function that gives nothing back may still refuse the bound config."""
    return frame.evaluator.world.is_bound and bool(args) and not any(type(arg) in (Sym, Tensor) for arg in args)

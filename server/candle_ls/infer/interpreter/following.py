"""Which calls are worth following. `forward` is only where tensors are followed, and the rest of a program never."""

from enum import Enum

from ...project.definitions import Function
from ...syntax import ir
from ...syntax.declarations import FUNCTION, TUPLE
from ..domain.rust_types import Type
from ..domain.symbols import HAS_BUILDER, HAS_REFS, HAS_TENSOR, HAS_VARIABLE, Symbol
from ..domain.values import Tensor, Values, flags_of
from ..resolve.types import BUILDER, FOREIGN, TENSORS, VARIABLES, is_concrete
from .frame import Frame
from .places import reachable

_MAX_INSPECTOR_MENTIONS = 24  # of variables, in a function that computes data from tensors


class Interest(Enum):
    NONE = 0
    DATA = 1  # it gives numbers, names or configs
    LOADS = 2


def interest_in(
    frame: Frame, function: Function, args: Values, declared: list[Type | None], returns: Type | None
) -> Interest:
    body, holds = function.item.body, frame.evaluator.types.holds
    if body is None:
        return Interest.NONE
    given, made = flags_of(reachable(frame, args)), holds(returns)
    if given & HAS_BUILDER or made & (BUILDER | VARIABLES) or (given & HAS_VARIABLE and not made & TENSORS):
        return Interest.LOADS
    if frame.evaluator.follows_tensors and (
        given & HAS_TENSOR or any(holds(one) & TENSORS for one in (*declared, returns))
    ):
        return Interest.LOADS
    frame.texts.append((function.item, body))
    if frame.evaluator.paths.makes_root(function):
        return Interest.LOADS
    if _is_accessor(function):
        return Interest.DATA
    if made & TENSORS:
        return Interest.NONE
    result = returns
    while result and result.head in ("Result", "Option", "Vec"):
        result = result.arg(0)
    if result == Type(TUPLE):
        is_worth_it = bool(given & HAS_REFS) or _may_validate(frame, args)
    else:
        is_own = result is not None and (not isinstance(result.head, str) or result.head in (TUPLE, FUNCTION))
        is_worth_it = is_own or not made & FOREIGN or (not is_concrete(result) and _is_generic(function))
    if is_worth_it and any(holds(one) & TENSORS for one in declared):
        is_worth_it = len(function.body.mentions) <= _MAX_INSPECTOR_MENTIONS
    return Interest.DATA if is_worth_it else Interest.NONE


def _is_accessor(function: Function) -> bool:
    """A method that takes nothing, and is one expression with no loop or branch."""
    signature = function.signature
    if not signature.is_method or len(signature.parameters) != 1 or b"let " in (function.item.body or b""):
        return False
    value = function.body.value
    return isinstance(value, ir.Block) and not value.statements and not isinstance(value.tail, (ir.Loop, ir.If))


def _is_generic(function: Function) -> bool:
    """What it returns depends on a type parameter or on an associated type."""
    names, pending = {"Self", *(generic.name for generic in function.type_parameters)}, [function.signature.returns]
    for written in pending:
        pending += written.args
    return any(written.path[0] in names for written in pending)


def _may_validate(frame: Frame, args: Values) -> bool:
    """A function that gives nothing back may still refuse the bound config."""
    return frame.evaluator.world.is_bound and bool(args) and not any(isinstance(arg, (Symbol, Tensor)) for arg in args)

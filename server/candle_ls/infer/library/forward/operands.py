"""Rust's many ways to write a shape, an axis, a dtype or a device, as the one that the operations take."""

from ... import catalog
from ...domain.containers import items_of
from ...domain.display import as_scalar
from ...domain.joins import join
from ...domain.numbers import is_int
from ...domain.rust_types import Type, head_of
from ...domain.sizes import NO_RANK
from ...domain.symbols import HAS_TENSOR, Symbol, Unknown, refuse_speculation
from ...domain.values import BuiltinRef, Choice, Pending, Range, Repeated, Seq, Struct, Tensor, Value
from ...interpreter.frame import Frame
from ...interpreter.places import plain

DTYPE, DEVICE = Type("candle_core::DType"), Type("candle_core::Device")
FROM_END = "candle_core::D::Minus"
UNKNOWN_TENSOR = Tensor(NO_RANK)
_TENSOR_TYPES = (catalog.TENSOR, catalog.VAR, "candle_core::QTensor")
_CONSTANTS: dict[str, Value] = {f"{FROM_END}1": -1, f"{FROM_END}2": -2, f"{DEVICE.head}::Cpu": "cpu"}


def is_tensor_type(declared: Type | None) -> bool:
    return head_of(declared) in _TENSOR_TYPES


def is_tensor(value: Value) -> bool:
    return isinstance(value, Tensor) or (isinstance(value, Symbol) and is_tensor_type(value.type))


def as_tensor(value: Value) -> Tensor:
    return value if isinstance(value, Tensor) else UNKNOWN_TENSOR


def operand(frame: Frame, value: Value) -> Value:
    if type(value) is Tensor:
        return value
    if is_int(value):
        return int(value)
    if isinstance(value, Symbol):
        refuse_speculation(value)  # one pass may be out of bounds where the others are not
        return UNKNOWN_TENSOR if is_tensor_type(value.type) else value
    match value := plain(frame, value):
        case tuple():
            return tuple([operand(frame, item) for item in value])
        case Seq() | Repeated() if (items := items_of(value)) is not None:
            return operand(frame, items)
        case Repeated():
            return Repeated(value.index, operand(frame, value.item))
        case Pending(how="collect" | "into"):
            return operand(frame, value.source)
        case BuiltinRef():
            return _CONSTANTS.get(value.name, value)
        case Struct(kind=DTYPE.head | DEVICE.head):
            return value.variant.lower()
        case Range():
            refuse_speculation(value.start, value.end)
        case Choice():
            return _one_for_all(frame, value)
        case Symbol() | int() if not isinstance(value, bool):
            return operand(frame, value)
    return value


def _one_for_all(frame: Frame, choice: Choice) -> Value:
    """For a choice inside a list or a tuple."""
    joined = join(choice.condition, operand(frame, choice.then), operand(frame, choice.otherwise))
    if not isinstance(joined, Choice):
        return joined
    if not joined.flags & HAS_TENSOR:
        return as_scalar(joined)
    return UNKNOWN_TENSOR if isinstance(joined.alternatives[0], Tensor) else Unknown("one of several lists")


def dtype_of(frame: Frame, value: Value) -> str | Symbol | None:
    dtype = operand(frame, value)
    return dtype if isinstance(dtype, (str, Symbol)) else None


def device_of(frame: Frame, value: Value) -> str | None:
    device = operand(frame, value)
    return device if isinstance(device, str) else None

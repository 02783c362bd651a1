"""The failures that depend on what a tensor holds, where that is known: positions past a table, and too few numbers."""

from attrs import evolve

from ...domain.numbers import is_int
from ...domain.sizes import product_of
from ...domain.values import Contents, Tensor, Value, Values
from ...operations.arguments import UNKNOWN
from ...operations.call import INTEGER_DTYPES
from ...operations.outcome import Applied, Fault

# Every number of the operand is in the result.
_KEEPING_ALL = {"reshape", "flatten_all", "squeeze", "unsqueeze", "t", "transpose", "permute", "detach"}
_KEEPING_ALL |= {"broadcast_as", "expand", "broadcast_left"}
_READING_ALL = {"+", "-", "*", "/", "add", "sub", "mul", "div", "where_cond", "to_dtype"}
_READING_ALL |= {"broadcast_add", "broadcast_sub", "broadcast_mul", "broadcast_div"}


def counting_to(tensor: Tensor, end: Value) -> Tensor:
    """The result of `arange`."""
    is_indices = is_int(end) and tensor.dtype in INTEGER_DTYPES and tensor.shape != (0,)
    return evolve(tensor, contents=Contents(largest=int(end) - 1)) if is_int(end) and is_indices else tensor


def filled_with(applied: Applied, flat: Tensor) -> Applied:
    """The result of `from_vec` or `from_slice`, which before 0.11.1 take a list that is too short."""
    tensor = applied.value
    if not isinstance(tensor, Tensor) or not isinstance(tensor.shape, tuple) or not isinstance(flat.shape, tuple):
        return applied
    count, needed = flat.shape[0], product_of(tensor.shape)
    if isinstance(count, int) and isinstance(needed, int) and count < needed:
        return applied._replace(value=evolve(tensor, contents=Contents(numbers=count)))
    return applied


def with_contents(name: str, operands: Values, applied: Applied) -> Applied:
    for position, tensor in enumerate(operands):
        if isinstance(tensor, Tensor) and tensor.contents and not applied.fault:
            applied = _with_operand(name, operands, position, applied)
    return applied


def _with_operand(name: str, operands: Values, position: int, applied: Applied) -> Applied:
    tensor, result = operands[position], applied.value
    assert isinstance(tensor, Tensor) and tensor.contents
    largest, count = tensor.contents.largest, tensor.contents.numbers
    if not isinstance(result, Tensor):
        return applied
    is_same_dtype = name == "to_dtype" and result.dtype == tensor.dtype
    if name in _KEEPING_ALL or is_same_dtype or (name == "contiguous" and tensor.strides == "standard"):
        return applied._replace(value=evolve(result, contents=tensor.contents))
    is_read = name in _READING_ALL and isinstance(result.dtype, str) and tensor.device in (None, "cpu")
    if count is not None and is_read:
        reason = "the tensor was made from only {0} numbers, which do not fill its shape"
        return Applied(UNKNOWN, Fault("shape", reason, (position,), (count,), panics=True))
    rows = _rows_indexed(name, operands) if position == 1 else None
    if largest is not None and rows is not None and largest >= rows:
        return Applied(
            UNKNOWN, Fault("shape", "the index {0} is out of range for the size {1}", (0, 1), (largest, rows))
        )
    return applied


def _rows_indexed(name: str, operands: Values) -> int | None:
    table, axis = operands[0], operands[2] if name == "index_select" else 0
    if name not in ("index_select", "embedding") or not isinstance(table, Tensor) or not is_int(axis):
        return None
    rows = table.shape[axis] if isinstance(table.shape, tuple) else None
    return rows if isinstance(rows, int) else None

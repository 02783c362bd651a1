"""Operations on each element, or each pair of elements. Most hand back an empty tensor without looking at it."""

from ..domain import sizes
from ..domain.dimensions import Size
from ..domain.values import Shape, Tensor
from .arguments import DType, is_float
from .call import FLOAT_DTYPES, Call, device_of
from .layout import copied, copied_if, fresh, is_empty, shape_of, strides_of, unchanged, view


def unary(call: Call, x: Tensor, *_: object) -> Tensor:
    return unchanged(x) if is_empty(x) else copied(x, x.shape)


def float_unary(call: Call, x: Tensor) -> Tensor:
    """The CPU's kernels for integers are `todo!()`."""
    if not is_empty(x):
        call.require_float(x, panics=x.device in ("cpu", None))
    return unary(call, x)


def checked_float_unary(call: Call, x: Tensor, *_: object) -> Tensor:
    if not is_empty(x):
        call.require_float(x)
    return unary(call, x)


def binary(call: Call, x: Tensor, y: object) -> Tensor:
    """The right side may be a number."""
    if not isinstance(y, Tensor):
        return unary(call, x)
    shape = call.same_shape(x, y)
    if is_empty(x) or is_empty(y):
        return view(x, shape, "standard" if x.strides == "standard" else strides_of(x))
    return fresh(shape, call.same_dtype(x, y), device_of(x, y))


def arithmetic(call: Call, left: object, right: object) -> Tensor | None:
    """An operator, on either side of which there may be a number."""
    if isinstance(left, Tensor):
        return binary(call, left, right)
    if not isinstance(right, Tensor):
        return None
    if is_empty(right) and not is_float(left):
        return Tensor(right.shape)
    return unary(call, right)


def division(call: Call, left: object, right: object) -> Tensor | None:
    if is_float(left) and isinstance(right, Tensor):
        return float_unary(call, right)
    return arithmetic(call, left, right)


def clamp(call: Call, x: Tensor, least: object, most: object) -> Tensor:
    return binary(call, binary(call, x, least), most)


def comparison(call: Call, x: Tensor, y: object, *_: object) -> Tensor:
    if not isinstance(y, Tensor):
        return fresh(x.shape, "u8", x.device)
    shape = call.same_shape(x, y)
    call.same_dtype(x, y)
    return fresh(shape, "u8", device_of(x, y))


def power(call: Call, x: Tensor, exponent: Tensor) -> Tensor:
    return float_unary(call, binary(call, exponent, float_unary(call, x)))


def broadcast_power(call: Call, x: Tensor, exponent: Tensor) -> Tensor:
    return float_unary(call, broadcast_binary(call, exponent, float_unary(call, x)))


def broadcast_binary(call: Call, x: Tensor, y: Tensor) -> Tensor:
    shape = _broadcast_shape(call, x, y)
    if is_empty(x) or is_empty(y):
        return view(x, shape, x.strides if shape == x.shape else None)
    return fresh(shape, call.same_dtype(x, y), device_of(x, y))


def broadcast_comparison(call: Call, x: Tensor, y: Tensor) -> Tensor:
    shape = _broadcast_shape(call, x, y)
    call.same_dtype(x, y)
    return fresh(shape, "u8", device_of(x, y))


def _broadcast_shape(call: Call, x: Tensor, y: Tensor) -> Shape | None:
    left, right = shape_of(x), shape_of(y)
    return None if left is None or right is None else broadcast_sizes(call, left, right, x, y)


def broadcast_sizes(call: Call, left: Shape, right: Shape, *operands: Tensor) -> Shape:
    extra = len(left) - len(right)
    pairs = zip((1,) * -extra + left, (1,) * extra + right, strict=True)
    return tuple([_broadcast_size(call, a, b, operands) for a, b in pairs])


def _broadcast_size(call: Call, a: Size, b: Size, operands: tuple[Tensor, ...]) -> Size:
    if isinstance(a, int) and a == 1:
        return b
    if (isinstance(b, int) and b == 1) or call.equal(a, b):
        return a
    is_left_full, is_right_full = call.equal(a, 1) is False, call.equal(b, 1) is False
    if is_left_full and is_right_full:
        return call.same_size(a, b, "the sizes {0} and {1} differ, and neither is 1", *operands)
    call.assume(a, "broadcasts", b)
    if is_left_full:
        return a
    return b if is_right_full else sizes.maximum(a, b, call.positive)


def where_cond(call: Call, condition: Tensor, then: Tensor, otherwise: Tensor) -> Tensor:
    with_then = call.same_shape(condition, then)
    with_otherwise = call.same_shape(condition, otherwise)
    call.same_shape(then, otherwise)
    shape = call.same_shape(copied(then, with_then), copied(otherwise, with_otherwise))
    dtype = call.same_dtype(then, otherwise)
    call.refuse_dtypes(condition, FLOAT_DTYPES, "the condition must be integers, not {}")
    return fresh(shape, dtype, device_of(condition, then, otherwise))


def to_dtype(call: Call, x: Tensor, dtype: DType) -> Tensor:
    if dtype is not None and dtype == x.dtype:
        return unchanged(x)
    is_converted = True if isinstance(dtype, str) and isinstance(x.dtype, str) else None
    return copied_if(is_converted, Tensor(x.shape, None, False, dtype, x.strides, x.device), x.shape)


def to_device(call: Call, x: Tensor, device: str | None) -> Tensor:
    return Tensor(x.shape, None, False, x.dtype, x.strides, device)


def alike(call: Call, x: Tensor) -> Tensor:
    return copied(x, x.shape)


def random_alike(call: Call, x: Tensor, *_: object) -> Tensor:
    call.require_float(x)
    return copied(x, x.shape)


def square_mask(call: Call, size: Size, dtype: DType, device: str | None) -> Tensor:
    return fresh((size, size), dtype, device)


def fill(call: Call, *_: object) -> tuple[()]:
    return ()

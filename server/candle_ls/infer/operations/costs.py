"""The multiply-adds of an operation, from its result and its arguments."""

from ..domain.dimensions import Size
from ..domain.sizes import HOLE, add, product_of
from ..domain.values import Shape, Tensor
from .arguments import as_tensor
from .layout import shape_of


def _sizes(tensor: Tensor, start: int = 0, end: int | None = None) -> Shape:
    shape = shape_of(tensor)
    return (HOLE,) if shape is None else shape[start:end]


def free(result: Tensor, *_: object) -> Size:
    return 0


def matmul(result: Tensor, x: Tensor, y: Tensor) -> Size:
    """A vector's one axis is the inner one."""
    ours, theirs = _sizes(x, -1), _sizes(y, -2)[:1]
    is_theirs_plainer = HOLE in ours or any(isinstance(size, int) for size in theirs)
    return product_of(_sizes(result) + (theirs if is_theirs_plainer else ours))


def quantized_matmul(result: Tensor, x: Tensor, weight: Tensor) -> Size:
    return product_of(_sizes(result) + _sizes(weight, -1))


def convolution(result: Tensor, x: Tensor, kernel: Tensor, *_: object) -> Size:
    return product_of(_sizes(result) + _sizes(kernel, 1))


def transposed_convolution(result: Tensor, x: Tensor, kernel: Tensor, *_: object) -> Size:
    return product_of(_sizes(x) + _sizes(kernel, 1))


def sdpa(result: Tensor, q: Tensor, k: Tensor, *_: object) -> Size:
    """Those of the scores and of the weighted sum, whatever a mask leaves out."""
    keys = _sizes(k, 2, 3)
    return add(product_of(_sizes(q) + keys), product_of(_sizes(result) + keys))


def flash_attention(result: Tensor, q: Tensor, k: object = None, *_: object) -> Size:
    """With rank 3 the sequences are packed, and their lengths are data."""
    keys = shape_of(as_tensor(k))
    return product_of((2, *_sizes(q), keys[1])) if keys is not None and len(keys) == 4 else HOLE

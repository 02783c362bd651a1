"""Matrix products."""

from ..domain import sizes
from ..domain.values import Shape, Tensor
from .arguments import Axis
from .call import INTEGER_DTYPES, Call, device_of
from .elementwise import binary, broadcast_sizes
from .layout import copied, copied_if, fresh, holes, is_contiguous, is_empty, shape_of, strides_of, view
from .logic import all_of, negated
from .views import transpose

_INNER_SIZES = "the inner sizes {0} and {1} differ"
_MAX_RANK = 4  # of the CPU's and CUDA's kernels


def matmul(call: Call, x: Tensor, y: Tensor) -> Tensor:
    """The batch axes need only have the same product. The result has those of the left side."""
    shapes = call.same_rank(x, y)
    if shapes is None:
        return _product(call, x, y, None)
    left, right = shapes
    _require_matrices(call, x, y)
    shape = (*left[:-1], right[-1])
    skips_checks = is_empty(x) or right[-1] == 0
    if skips_checks and not call.is_since(0, 11, 1):
        return copied(x, shape)
    call.same_size(left[-1], right[-2], _INNER_SIZES, x, y)
    shape = (*_batch(call, left[:-2], right[:-2], x, y), *shape[-2:])
    if skips_checks:
        return fresh(shape, call.same_dtype(x, y), device_of(x, y))
    result = _product(call, x, y, shape)
    _require_batch_strides(call, x, y, result)
    return result


def _require_matrices(call: Call, *operands: Tensor) -> None:
    for x in operands:
        if isinstance(x.shape, tuple) and len(x.shape) < 2:
            raise call.refusal("shape", f"each side must have rank 2 or more, but one has rank {len(x.shape)}", [x])


def _batch(call: Call, left: Shape, right: Shape, x: Tensor, y: Tensor) -> Shape:
    reason = "the batch sizes {0} and {1} differ"
    unlike = [at for at in range(len(left)) if not call.equal(left[at], right[at])]
    if len(unlike) == 1:
        [at] = unlike
        return (*left[:at], call.same_size(left[at], right[at], reason, x, y), *left[at + 1 :])
    if unlike:
        ours, theirs = (sizes.product_of([side[at] for at in unlike]) for side in (left, right))
        call.same_size(ours, theirs, reason, x, y)
    return left


def _product(call: Call, x: Tensor, y: Tensor, shape: Shape | None) -> Tensor:
    result = fresh(shape, call.same_dtype(x, y), device_of(x, y))
    call.require_float(result)
    require_cpu_product(call, result)
    return result


def require_cpu_product(call: Call, x: Tensor, no_bf16_before: tuple[int, ...] = (0, 11, 1)) -> None:
    call.refuse_on_cpu(x, x.device, INTEGER_DTYPES)
    if call.is_since(*no_bf16_before) is False:
        call.refuse_on_cpu(x, x.device, ("bf16",))


def _require_batch_strides(call: Call, x: Tensor, y: Tensor, result: Tensor) -> None:
    """The kernel takes any strides within a matrix, but only one stride from each matrix to the next."""
    rank = len(shape_of(result) or ())
    if rank < _MAX_RANK or result.device == "metal":
        return
    if rank > _MAX_RANK:
        raise call.refusal("layout", f"its kernel has strides for at most rank {_MAX_RANK}, not rank {rank}", [x, y])
    for side, name in ((x, "left"), (y, "right")):
        if isinstance(side.strides, tuple) and (shape := shape_of(side)) and (strides := strides_of(side)):
            reason = f"the batch dimensions of the {name} side are not contiguous"
            call.require_stride(strides[0], sizes.multiply(strides[1], shape[1]), shape[:2], reason, side)


def broadcast_matmul(call: Call, x: Tensor, y: Tensor) -> Tensor:
    """A side that is broadcast is also made contiguous."""
    _require_matrices(call, x, y)
    left, right = shape_of(x), shape_of(y)
    if left is None or right is None:
        if left is not None or right is not None:
            call.same_size((left or holes(2))[-1], (right or holes(2))[-2], _INNER_SIZES, x, y)
        return copied(x, None) if is_empty(x) or is_empty(y) else _product(call, x, y, None)
    call.same_size(left[-1], right[-2], _INNER_SIZES, x, y)
    batch = broadcast_sizes(call, left[:-2], right[:-2], x, y)
    shape = (*batch, left[-2], right[-1])
    if is_empty(x) or is_empty(y):
        return copied(x, shape)
    result = _product(call, x, y, shape)
    may_be_folded = len(right) == 2 and is_contiguous(x) is not False and call.is_since(0, 11, 1) is not False
    if not may_be_folded:
        _require_batch_strides(call, _with_batch(call, x, left, batch), _with_batch(call, y, right, batch), result)
    return result


def _with_batch(call: Call, x: Tensor, shape: Shape, batch: Shape) -> Tensor:
    is_kept = len(shape) == len(batch) + 2 and all_of(map(call.equal, shape, batch))
    return x if is_kept else copied_if(negated(is_kept), x, batch + shape[-2:])


def dot(call: Call, x: Tensor, y: Tensor) -> Tensor:
    call.dims(x, 1, "each side")
    call.dims(y, 1, "each side")
    return copied(binary(call, x, y), ())


def matrix_vector(call: Call, x: Tensor, y: Tensor) -> Tensor:
    rows, columns = call.dims(x, 2, "the matrix")
    [length] = call.dims(y, 1, "the vector")
    call.same_size(columns, length, _INNER_SIZES, x, y)
    return copied(x, (rows,)) if is_empty(x) or is_empty(y) else _product(call, x, y, (rows,))


def cumsum(call: Call, x: Tensor, axis: Axis) -> Tensor:
    """It is a product with a triangle of ones, along the last axis."""
    shape, at = shape_of(x), call.axis(x, axis)
    if shape is None or at is None or len(shape) == 1:
        result = copied(x, shape) if is_empty(x) else _product(call, x, x, shape)
        return result if axis == -1 or at == 0 else view(result, shape, None)
    moved = transpose(call, x, at, -1)
    broadcast_matmul(call, moved, copied(x, (shape[at], shape[at])))
    return transpose(call, copied(x, moved.shape), at, -1)

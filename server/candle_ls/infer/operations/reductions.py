"""Sums, extremes and sorting along axes."""

from ..domain.sizes import HOLE
from ..domain.values import Shape, Tensor
from .arguments import Axes, Axis
from .call import Call
from .elementwise import float_unary
from .layout import blurred, copied, copied_if, fresh, is_empty, shape_of, unchanged


def _reduced(call: Call, x: Tensor, axes: Axes, keepdim: bool) -> Shape | None:
    shape, known = shape_of(x), call.axes(x, axes)
    if shape is None:
        return None
    if known is None:
        if keepdim:
            return tuple([1 if size == 1 else HOLE for size in shape])
        return None if axes is None else blurred(x, -len(axes))
    if keepdim:
        return tuple([1 if at in known else size for at, size in enumerate(shape)])
    return tuple([size for at, size in enumerate(shape) if at not in known])


def total(call: Call, x: Tensor, axes: Axes, keepdim: bool = False) -> Tensor:
    return copied(x, _reduced(call, x, axes, keepdim))


def total_of_all(call: Call, x: Tensor) -> Tensor:
    return copied(x, ())


def extreme(call: Call, x: Tensor, axis: Axis, keepdim: bool = False) -> Tensor:
    shape = _reduced(call, x, (axis,), keepdim)
    _require_elements(call, x)
    return copied(x, shape)


def extreme_of_all(call: Call, x: Tensor) -> Tensor:
    _require_elements(call, x)
    return copied(x, ())


def position_of_extreme(call: Call, x: Tensor, axis: Axis, keepdim: bool = False) -> Tensor:
    return fresh(extreme(call, x, axis, keepdim).shape, "u32", x.device)


def _require_elements(call: Call, x: Tensor) -> None:
    if is_empty(x):
        raise call.refusal("shape", "the tensor is empty", [x])


def variance(call: Call, x: Tensor, axis: Axis, keepdim: bool = False) -> Tensor:
    shape = _reduced(call, x, (axis,), keepdim)
    return copied(float_unary(call, x), shape)


def log_sum_exp(call: Call, x: Tensor, axes: Axes) -> Tensor:
    if axes is None:
        return copied_if(None, x, None)
    if not axes:
        return unchanged(x)
    shape = _reduced(call, x, axes, keepdim=False)
    _require_elements(call, x)
    return copied(float_unary(call, x), shape)


def norm(call: Call, x: Tensor) -> Tensor:
    call.require_float(x)
    return copied(x, ())


def arg_sort(call: Call, x: Tensor, *_: object) -> Tensor:
    call.require_contiguous(x)
    call.axis(x, -1)
    return fresh(x.shape, "u32", x.device)


def sort(call: Call, x: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    return copied(x, x.shape), arg_sort(call, x)

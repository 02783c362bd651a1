"""Operations that arrange the same elements in another way."""

from ..domain import sizes
from ..domain.dimensions import Size
from ..domain.sizes import HOLE
from ..domain.symbols import LoopIndex
from ..domain.values import Repeated, Seq, Shape, Tensor
from ..limits import MAX_ITEMS
from .arguments import Axes, Axis, Target
from .call import Call
from .layout import (
    blurred,
    copied,
    copied_if,
    holes,
    replaced,
    shape_of,
    standard_if_contiguous,
    strides_of,
    swapped,
    unchanged,
    view,
)


def identity(call: Call, x: Tensor) -> Tensor:
    return unchanged(x)


def reshape(call: Call, x: Tensor, target: Target) -> Tensor:
    if target is None:
        return copied(x, None)
    count = sizes.product_of(x.shape) if isinstance(x.shape, tuple) else HOLE
    return copied(x, fill_shape(call, target, count, x))


def fill_shape(call: Call, target: tuple[Size | None, ...], count: Size, *operands: Tensor) -> Shape:
    """The shape of this many elements, with its one `()`, or its one size that is not known, worked out."""
    given = tuple([size for size in target if size is not None and size is not HOLE])
    if len(given) == len(target):
        _require_count(call, count, given, operands)
        return given
    if 0 in given and None in target:
        raise call.refusal("shape", "`()` cannot be worked out beside a size of 0", operands)
    missing: Size = HOLE
    if len(given) + 1 == len(target) and 0 not in given:
        count, divisor = _cancelled(count, given)
        call.require_multiple(count, divisor, "{0} elements do not divide into groups of {1}", *operands)
        missing = sizes.floor_divide(count, divisor)
    return tuple([missing if size is None or size is HOLE else size for size in target])


def _require_count(call: Call, count: Size, shape: Shape, operands: tuple[Tensor, ...]) -> None:
    new_count = sizes.product_of(shape)
    if call.equal(count, new_count):
        return
    ours, theirs = _cancelled(count, shape)
    if call.equal(ours, theirs) is False:
        reason = "the tensor has {0} elements, but the new shape has {1}"
        raise call.refusal("shape", reason, operands, count, new_count)
    call.assume(ours, "==", theirs)


def _cancelled(count: Size, shape: Shape) -> tuple[Size, Size]:
    """The count and the product of the sizes, each without the symbolic sizes that divide the count."""
    divisor: Size = 1
    for size in shape:
        quotient = None if isinstance(size, int) else sizes.exact_quotient(count, size)
        if quotient is None:
            divisor = sizes.multiply(divisor, size)
        else:
            count = quotient
    return count, divisor


def flatten(call: Call, x: Tensor, first: Axis, last: Axis) -> Tensor:
    shape = shape_of(x)
    if shape is None:
        return copied_if(None, x, _flattened_rank(first, last))
    if not shape:
        return copied(x, (1,))
    start, end = call.axis(x, first), call.axis(x, last)
    if start is None or end is None:
        return copied_if(None, x, None)
    if start >= end:
        return unchanged(x)
    return copied(x, (*shape[:start], sizes.product_of(shape[start : end + 1]), *shape[end + 1 :]))


def _flattened_rank(first: Axis, last: Axis) -> Shape | None:
    """Of a tensor of any rank but 0, where one end of the range is the tensor's own."""
    if first is None or last is None or first < 0 or last >= 0:
        return None
    return holes(first - last) if first == 0 or last == -1 else None


def flatten_from(call: Call, x: Tensor, first: Axis) -> Tensor:
    return flatten(call, x, first, -1)


def flatten_to(call: Call, x: Tensor, last: Axis) -> Tensor:
    return flatten(call, x, 0, last)


def flatten_all(call: Call, x: Tensor) -> Tensor:
    return flatten(call, x, 0, -1)


def squeeze(call: Call, x: Tensor, axis: Axis) -> Tensor:
    """An axis of any size but 1 stays, so one that may be 1 leaves the rank open."""
    shape, at = shape_of(x), call.axis(x, axis)
    is_one = None if shape is None or at is None else call.equal(shape[at], 1)
    if shape is None or at is None or is_one is None:
        return view(x, None, standard_if_contiguous(x))
    if not is_one:
        return unchanged(x)
    if x.strides == "standard":
        return copied(x, replaced(shape, at))
    strides = strides_of(x)
    return view(x, replaced(shape, at), strides and replaced(strides, at))


def unsqueeze(call: Call, x: Tensor, axis: Axis) -> Tensor:
    shape = shape_of(x)
    at = None if shape is None else call.axis(x, axis, len(shape) + 1)
    if shape is None or at is None:
        return view(x, blurred(x, 1), standard_if_contiguous(x))
    wider = (*shape[:at], 1, *shape[at:])
    if x.strides == "standard":
        return copied(x, wider)
    strides = strides_of(x)
    return view(x, wider, None if strides is None else with_new_axis(strides, at))


def with_new_axis(strides: Shape, axis: int) -> Shape:
    return (*strides[:axis], strides[axis] if axis < len(strides) else 1, *strides[axis:])


def transpose(call: Call, x: Tensor, one: Axis, other: Axis) -> Tensor:
    shape, first, second = shape_of(x), call.axis(x, one), call.axis(x, other)
    if shape is None or first is None or second is None:
        return view(x, blurred(x), None)
    if first == second:
        return unchanged(x)
    strides = strides_of(x)
    return view(x, swapped(shape, first, second), strides and swapped(strides, first, second))


def transpose_last(call: Call, x: Tensor) -> Tensor:
    if isinstance(x.shape, tuple) and len(x.shape) < 2:
        raise call.refusal("shape", f"the tensor must have rank 2 or more, but has rank {len(x.shape)}", [x])
    return transpose(call, x, -2, -1)


def permute(call: Call, x: Tensor, axes: Axes) -> Tensor:
    if axes is None:
        return view(x, blurred(x), None)
    shape, order = call.dims(x, len(axes)), call.axes(x, axes)
    if order is None:
        return view(x, holes(len(axes)), None)
    strides = strides_of(x)
    return view(x, tuple([shape[at] for at in order]), strides and tuple([strides[at] for at in order]))


def narrow(call: Call, x: Tensor, axis: Axis, start: Size, length: Size) -> Tensor:
    shape, at = shape_of(x), call.axis(x, axis)
    if shape is None or at is None:
        return view(x, blurred(x), standard_if_contiguous(x) if axis == 0 else None)
    if start is HOLE or length is HOLE:
        end = length if start is HOLE else start
        call.require_at_most(end, shape[at], "the range reaches {0} or more, but the size is {1}", x)
    else:
        call.require_at_most(sizes.add(start, length), shape[at], "the range ends at {0}, but the size is {1}", x)
    return part_of(x, shape, at, length)


def part_of(x: Tensor, shape: Shape, axis: int, length: Size) -> Tensor:
    """A range along one axis, which is known to lie inside it."""
    if axis == 0 and x.strides == "standard":
        return copied(x, replaced(shape, axis, length))
    return view(x, replaced(shape, axis, length), strides_of(x))


def select(call: Call, x: Tensor, axis: Axis, index: Size) -> Tensor:
    shape, at = shape_of(x), call.axis(x, axis)
    if shape is None or at is None:
        return view(x, blurred(x, -1), standard_if_contiguous(x) if axis == 0 else None)
    call.require_at_most(sizes.add(index, 1), shape[at], "the index needs a size of {0}, but the size is {1}", x)
    return squeeze(call, part_of(x, shape, at, 1), at)


def get(call: Call, x: Tensor, index: Size) -> Tensor:
    return unchanged(x) if x.shape == () else copied(x, select(call, x, 0, index).shape)


def chunk(call: Call, x: Tensor, count: Size, axis: Axis) -> Seq | Repeated:
    """The first chunks take one more where the size does not divide. A size that is not known is taken to be enough."""
    shape, at = shape_of(x), call.axis(x, axis)
    call.require_divisor(count, "number of chunks", x)
    if shape is None or at is None:
        return copies(narrow(call, x, axis, 0, HOLE), count)
    size = shape[at]
    is_enough = call.at_most(count, size)
    if is_enough is False:
        return copies(part_of(x, shape, at, 1), size)
    if is_enough is None:
        call.assume(count, "<=", size)
    even = sizes.exact_quotient(size, count)
    if even is not None or not isinstance(count, int) or count > MAX_ITEMS:
        return copies(part_of(x, shape, at, HOLE if even is None else even), count)
    lengths = [sizes.floor_divide(sizes.add(size, later), count) for later in reversed(range(count))]
    return Seq(tuple([part_of(x, shape, at, length) for length in lengths]))


def copies(item: Tensor, count: Size) -> Seq | Repeated:
    if isinstance(count, int) and count <= MAX_ITEMS:
        return Seq((item,) * count)
    return Repeated(LoopIndex("chunk", 0, None if count is HOLE else count, 0), item)


def broadcast_as(call: Call, x: Tensor, target: Shape | None) -> Tensor:
    shape = shape_of(x)
    if shape is None or target is None:
        return view(x, target, None)
    added = len(target) - len(shape)
    if added < 0:
        raise call.refusal("shape", f"rank {len(shape)} cannot be broadcast to rank {len(target)}", [x])
    old_strides = strides_of(x) or holes(len(shape))
    result: list[Size] = list(target[:added])
    strides: list[Size] = [0] * added
    for size, stride, wanted in zip(shape, old_strides, target[added:], strict=True):
        is_one = call.equal(size, 1)
        if is_one:
            stride = 0
        elif is_one is False:
            wanted = call.same_size(wanted, size, "the size {1} is not 1, so it cannot become {0}", x)
        elif not call.equal(size, wanted):
            call.assume(size, "broadcasts", wanted)
            stride = HOLE
        result.append(wanted)
        strides.append(stride)
    return view(x, tuple(result), None if any(stride is HOLE for stride in strides) else tuple(strides))


def broadcast_left(call: Call, x: Tensor, left: Shape | None) -> Tensor:
    shape, strides = shape_of(x), strides_of(x)
    if shape is None or left is None:
        return view(x, None, None)
    return view(x, left + shape, None if strides is None else (0,) * len(left) + strides)


def unfold(call: Call, x: Tensor, axis: Axis, window: Size, step: Size) -> Tensor:
    shape, at = shape_of(x), call.axis(x, axis)
    if shape is None or at is None:
        return view(x, None if shape is None else (*holes(len(shape)), window), None)
    call.require_at_most(window, shape[at], "the window of {0} is larger than the size {1}", x)
    unfolded = (*replaced(shape, at, window_count(shape[at], window, step)), window)
    strides = strides_of(x)
    return view(x, unfolded, strides and (*replaced(strides, at, sizes.multiply(strides[at], step)), strides[at]))


def window_count(size: Size, window: Size, step: Size) -> Size:
    return sizes.add(sizes.floor_divide(sizes.subtract(size, window), step), 1)

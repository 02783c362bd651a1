"""`cat`, and the operations that candle builds from it.

`cat` gives a contiguous tensor if it can copy each part in blocks. If not, it moves the axis to the front, joins there
and moves it back, which leaves the result transposed.
"""

from collections.abc import Sequence

from ..domain import sizes
from ..domain.dimensions import Size
from ..domain.sizes import HOLE, NO_RANK
from ..domain.symbols import COUNTER, INDEX, OPAQUE, VOLATILE, LoopIndex, Symbol, leaves_of
from ..domain.values import Repeated, Seq, Shape, Strides, Tensor
from .arguments import UNKNOWN, Axis, as_size, as_tensor
from .call import Call, device_of
from .layout import (
    blurred,
    copied,
    fresh,
    holes,
    is_contiguous,
    is_empty,
    packed_axes,
    replaced,
    shape_of,
    standard_if_contiguous,
    standard_strides,
    swapped,
    trusted_strides,
    unchanged,
    view,
)
from .logic import Answer, all_of, any_of, negated
from .views import part_of, unsqueeze, with_new_axis

Parts = tuple[Tensor, ...] | Repeated | None


def cat(call: Call, parts: Parts, axis: Axis) -> Tensor:
    if parts is None:
        return UNKNOWN
    if isinstance(parts, Repeated):
        item, count = _each_pass(parts)
        return _tile(call, item, axis, count, is_uniform=False)
    if len(parts) == 1:
        return unchanged(parts[0])
    return _join(call, parts, axis)


def stack(call: Call, parts: Parts, axis: Axis) -> Tensor:
    if parts is None:
        return UNKNOWN
    if isinstance(parts, Repeated):
        item, count = _each_pass(parts)
        return _tile(call, unsqueeze(call, item, axis), axis, count)
    if len(parts) == 1:
        return unsqueeze(call, parts[0], axis)
    shapes = _shapes_of(call, parts)
    if shapes is None:
        return _join(call, parts, axis)
    at = call.axis(parts[0], axis, len(shapes[0]) + 1)
    shape = _shared_sizes(call, parts, shapes, None)
    joined = fresh(holes(len(shape) + 1), call.same_dtype(*parts), device_of(*parts))
    if at is None:
        return view(joined, joined.shape, _strides_on_any_axis(parts))
    in_blocks = all_of(_stacks_in_blocks(call, part, at) for part in parts)
    return _laid_out(joined, (*shape[:at], len(parts), *shape[at:]), at, in_blocks)


def _stacks_in_blocks(call: Call, part: Tensor, axis: int) -> Answer:
    if part.strides == "standard":
        return True
    strides = trusted_strides(part)
    return _copies_in_blocks(call, unsqueeze(call, part, axis), axis, strides and with_new_axis(strides, axis))


def _join(call: Call, parts: Sequence[Tensor], axis: Axis) -> Tensor:
    shapes = _shapes_of(call, parts)
    at = None if shapes is None else call.axis(parts[0], axis, len(shapes[0]))
    if shapes is None or at is None:
        joined = fresh(None if shapes is None else holes(len(shapes[0])), call.same_dtype(*parts), device_of(*parts))
        return joined if axis == 0 else view(joined, joined.shape, _strides_on_any_axis(parts))
    shape = replaced(_shared_sizes(call, parts, shapes, at), at, sizes.sum_of([one[at] for one in shapes]))
    joined = fresh(shape, call.same_dtype(*parts), device_of(*parts))
    return _laid_out(joined, shape, at, all_of(_copies_in_blocks(call, part, at) for part in parts))


def _shapes_of(call: Call, parts: Sequence[Tensor]) -> list[Shape] | None:
    if not parts:
        raise call.refusal("shape", "the list of tensors is empty", parts)
    return call.same_rank(*parts)


def _shared_sizes(call: Call, parts: Sequence[Tensor], shapes: list[Shape], skipped: int | None) -> Shape:
    shared = list(shapes[0])
    for shape in shapes[1:]:
        for at, size in enumerate(shape):
            if at != skipped and size is not shared[at]:
                reason = f"the sizes {{0}} and {{1}} of dimension {at} differ"
                shared[at] = call.same_size(shared[at], size, reason, *parts)
    return tuple(shared)


def _strides_on_any_axis(parts: Sequence[Tensor]) -> Strides:
    return "standard" if all(map(is_contiguous, parts)) else None


def _laid_out(source: Tensor, shape: Shape, axis: int, in_blocks: Answer) -> Tensor:
    if in_blocks or axis == 0:
        return copied(source, shape)
    transposed = view(source, shape, swapped(standard_strides(swapped(shape, 0, axis)), 0, axis))
    return transposed if in_blocks is False or transposed.strides == "standard" else view(source, shape, None)


def _copies_in_blocks(call: Call, part: Tensor, axis: int, strides: Shape | None = None) -> Answer:
    """From 0.11, it is enough that the axes from this one on are packed, and that those before it are evenly spaced.

    That test reads the strides of axes of size 1 too. A caller that knows more of them than the part says passes them.
    """
    is_packed = is_contiguous(part)
    if is_packed or axis == 0:
        return True
    shape, strides = shape_of(part), strides or trusted_strides(part)
    if shape is None or strides is None:
        return None
    inner = [call.equal(stride, expected) for _, stride, expected in packed_axes(shape[axis:], strides[axis:])]
    outer = [call.equal(strides[at - 1], sizes.multiply(strides[at], shape[at])) for at in range(1, axis)]
    return any_of([is_packed, all_of([call.is_since(0, 11, 0), *inner, *outer])])


def _each_pass(parts: Repeated) -> tuple[Tensor, Size]:
    """What the items of a list share, and their number."""
    index, item = parts.index, as_tensor(parts.item)

    def shared(values: Shape) -> Shape:
        return tuple([HOLE if _varies(size, index) else size for size in values])

    shape = shared(item.shape) if isinstance(item.shape, tuple) else NO_RANK
    dtype = None if _varies(item.dtype, index) else item.dtype
    strides = shared(item.strides) if isinstance(item.strides, tuple) else item.strides
    count = sizes.subtract(as_size(index.end), as_size(index.start))
    return Tensor(shape, None, False, dtype, strides, item.device), as_size(count)


def _varies(value: object, index: LoopIndex) -> bool:
    if not isinstance(value, Symbol) or not value.flags & INDEX:
        return False
    return any(leaf == index if isinstance(leaf, LoopIndex) else leaf.flags & INDEX for leaf in leaves_of(value))


def _tile(call: Call, x: Tensor, axis: Axis, count: Size, is_uniform: bool = True) -> Tensor:
    """`cat` of tensors like this one. Unless they are uniform, a size that was not followed may differ among them."""
    is_single = call.equal(count, 1)
    if is_single:
        return unchanged(x)
    shape = shape_of(x)
    is_in_range = shape is not None and axis is not None and -len(shape) <= axis < len(shape)
    at = call.axis(x, axis) if is_in_range or is_single is False else None  # one tensor is handed back unchecked
    if shape is None or at is None:
        return view(x, blurred(x), standard_if_contiguous(x))
    size = shape[at]
    if not is_uniform and isinstance(size, Symbol) and size.flags & (OPAQUE | COUNTER | VOLATILE):
        size = HOLE
    tiled = replaced(shape, at, sizes.multiply(size, count))
    if is_single is None:
        return view(x, tiled, standard_if_contiguous(x))
    return _laid_out(x, tiled, at, _copies_in_blocks(call, x, at))


def repeat(call: Call, x: Tensor, counts: Shape | None) -> Tensor:
    """With fewer counts than axes, it is the first axes that repeat."""
    shape = shape_of(x)
    if shape is None or counts is None:
        return view(x, None, standard_if_contiguous(x) if counts and 0 not in counts else None)
    result = copied(x, (1,) * (len(counts) - len(shape)) + shape) if len(shape) < len(counts) else unchanged(x)
    for at, count in enumerate(counts):
        if count != 0:
            result = _tile(call, result, at, count)
        elif (empties := call.is_since(0, 11, 1)) is not False:
            result = part_of(result, shape_of(result) or (), at, 0 if empties else HOLE)
    return result


def meshgrid(call: Call, parts: Parts, is_xy: bool | None) -> Seq | None:
    if not isinstance(parts, tuple):
        return None
    if len(parts) < 2:
        raise call.refusal("shape", "it needs at least two tensors", parts)
    lengths = tuple([call.dims(part, 1, "each tensor")[0] for part in parts])
    if 0 in lengths:  # the releases differ on it
        return Seq(tuple([view(part, holes(len(parts)), None) for part in parts]))
    if is_xy is None and lengths != lengths[::-1]:
        lengths = holes(len(parts))
    return Seq(tuple([copied(part, lengths[::-1] if is_xy else lengths) for part in parts]))


def pad(call: Call, x: Tensor, axis: Axis, left: Size, right: Size, with_edges: bool = False) -> Tensor:
    added = sizes.add(left, right)
    is_padded = negated(all_of([call.equal(left, 0), call.equal(right, 0)]))
    if is_padded is False:
        return unchanged(x)
    if is_padded and with_edges and is_empty(x):
        raise call.refusal("shape", "the tensor is empty", [x])
    shape = shape_of(x)
    is_in_range = shape is not None and axis is not None and -len(shape) <= axis < len(shape)
    at = call.axis(x, axis) if is_in_range or is_padded else None  # with no padding, the axis is not checked
    if shape is None or at is None:
        return view(x, blurred(x), None if with_edges else standard_if_contiguous(x))
    in_blocks = _copies_in_blocks(call, x, at)
    if with_edges:
        in_blocks = all_of([in_blocks, _copies_in_blocks(call, part_of(x, shape, at, 1), at, trusted_strides(x))])
    padded = _laid_out(x, replaced(shape, at, sizes.add(shape[at], added)), at, in_blocks)
    return padded if is_padded else view(x, padded.shape, _strides_on_any_axis([x, padded]))


def roll(call: Call, x: Tensor, shift: int | None, axis: Axis) -> Tensor:
    shape, at = shape_of(x), call.axis(x, axis)
    if shape is None or at is None:
        return view(x, x.shape, None)
    size = shape[at]
    call.require_divisor(size, "size", x)
    if shift is None or not isinstance(size, int):
        return view(x, shape, standard_if_contiguous(x) if at == 0 else None)
    if shift % size == 0:
        return unchanged(x)
    parts = [part_of(x, shape, at, length) for length in (shift % size, -shift % size)]
    return _laid_out(x, shape, at, all_of(_copies_in_blocks(call, part, at, trusted_strides(x)) for part in parts))

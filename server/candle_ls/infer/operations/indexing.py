"""Reading and writing at positions: `i`, `gather`, `scatter` and their kin."""

from ..domain import sizes
from ..domain.arithmetic import is_integer
from ..domain.dimensions import Size
from ..domain.numbers import Int
from ..domain.rust_types import head_of
from ..domain.sizes import HOLE
from ..domain.symbols import Symbol
from ..domain.values import Range, Repeated, Seq, Shape, Tensor
from .arguments import Axes, Axis, as_items, as_size
from .call import FLOAT_DTYPES, Call, device_of
from .layout import (
    blurred,
    copied,
    copied_if,
    fresh,
    replaced,
    shape_of,
    standard_strides,
    swapped,
    unchanged,
    view,
)
from .views import narrow, select

_NARROW_INTEGERS = ("i16", "i32")


def index(call: Call, x: Tensor, indexers: object) -> Tensor:
    """A tuple has an indexer for each axis, unless it holds `u32`, which only a list of positions does."""
    is_tuple = isinstance(indexers, tuple) and bool(indexers) and not any(map(_is_u32, indexers))
    items = indexers if isinstance(indexers, tuple) and is_tuple else (indexers,)
    result, axis = x, 0
    for number, item in enumerate(items):
        if isinstance(x.shape, tuple) and number == len(x.shape):
            reason = f"{len(items)} indices are too many for rank {number}"
            raise call.refusal("shape", reason, [x], panics=isinstance(item, Range) and item.end is None)
        if is_integer(item):
            result = select(call, result, axis, as_size(item))
            continue
        if isinstance(item, Range):
            result = _slice(call, result, axis, item)
        elif isinstance(item, Tensor):
            result = index_select(call, result, Tensor(item.shape, dtype=item.dtype), axis)
        elif isinstance(item, (tuple, Seq, Repeated)):
            positions = as_items(item)
            result = index_select(
                call, result, fresh((HOLE if positions is None else len(positions),), "u32", None), axis
            )
        else:
            return view(x, None, None)
        axis += 1
    return result


def _is_u32(value: object) -> bool:
    return isinstance(value, (Int, Symbol)) and head_of(value.type) == "u32"


def _slice(call: Call, x: Tensor, axis: int, span: Range) -> Tensor:
    """A range that ends before it starts is empty."""
    start = as_size(span.start)
    if span.end is not None:
        end = as_size(span.end)
        if not call.at_most(start, end):
            end = sizes.maximum(start, end, call.positive)
        return narrow(call, x, axis, start, sizes.subtract(end, start))
    if start == 0:
        return unchanged(x)
    size = x.shape[axis] if isinstance(x.shape, tuple) else HOLE
    call.require_at_most(start, size, "the range starts at {0}, but the size is {1}", x)
    return narrow(call, x, axis, start, sizes.subtract(size, start))


def _require_positions(call: Call, ids: Tensor, device: str | None, takes_narrow: bool = False) -> None:
    call.refuse_dtypes(ids, FLOAT_DTYPES, "the indices must be integers, not {}")
    if not takes_narrow:
        call.refuse_on_cpu(ids, device, _NARROW_INTEGERS)


def index_select(call: Call, x: Tensor, ids: Tensor, axis: Axis) -> Tensor:
    shape, at = shape_of(x), call.axis(x, axis)
    [count] = call.dims(ids, 1, "the indices")
    device = device_of(x, ids)
    _require_positions(call, ids, device)
    if device != "metal":
        call.require_contiguous(x)
    return fresh(blurred(x) if shape is None or at is None else replaced(shape, at, count), x.dtype, device)


def embedding(call: Call, table: Tensor, ids: Tensor) -> Tensor:
    _, width = call.dims(table, 2, "the table")
    [count] = call.dims(ids, 1, "the indices")
    return copied(index_select(call, table, ids, 0), (count, width))


def flip(call: Call, x: Tensor, axes: Axes) -> Tensor:
    if not axes:
        return copied_if(None if axes is None else False, x, x.shape)
    for axis in axes:
        call.axis(x, axis)
    if x.device != "metal":
        call.require_contiguous(x)
    return copied(x, x.shape)


def gather(call: Call, x: Tensor, ids: Tensor, axis: Axis) -> Tensor:
    shapes = call.same_rank(x, ids)
    at = None if shapes is None else call.axis(x, axis, len(shapes[0]))
    if shapes is not None and at is not None:
        for size, count in zip(replaced(shapes[0], at), replaced(shapes[1], at), strict=True):
            call.require_at_most(count, size, "the indices have size {0}, but the tensor has only {1}", x, ids)
    device = device_of(x, ids)
    _require_positions(call, ids, device)
    call.require_contiguous(ids, "the indices")
    if device != "metal":
        call.require_contiguous(x)
    return fresh(None if shapes is None else shapes[1], x.dtype, device)


def _written(call: Call, x: Tensor, source: Tensor, axis: Axis) -> tuple[Tensor, int | None]:
    """The result of writing a source that differs from the tensor only along one axis, and that axis."""
    shapes = call.same_rank(x, source)
    shape, at = None, None
    if shapes is not None:
        shape, at = shapes[0], call.axis(x, axis, len(shapes[0]))
    if shapes is not None and at is not None:
        reason = "the tensor has size {0}, but the source has {1}"
        pairs = enumerate(zip(*shapes, strict=True))
        shape = tuple([a if other == at else call.same_size(a, b, reason, x, source) for other, (a, b) in pairs])
    return fresh(shape, call.same_dtype(x, source), device_of(x, source)), at


def _size_at(x: Tensor, axis: int | None) -> Size:
    return x.shape[axis] if isinstance(x.shape, tuple) and axis is not None else HOLE


def scatter(call: Call, x: Tensor, ids: Tensor, source: Tensor, axis: Axis, adds: bool = False) -> Tensor:
    call.same_shape(ids, source)
    result, _ = _written(call, x, source, axis)
    _require_positions(call, ids, device_of(result, ids), takes_narrow=adds)
    call.require_contiguous(source, "the source")
    call.require_contiguous(ids, "the indices")
    return result


def scatter_in_place(call: Call, x: Tensor, ids: Tensor, source: Tensor, axis: Axis, adds: bool = False) -> tuple[()]:
    scatter(call, x, ids, source, axis, adds)
    call.require_contiguous(x)
    return ()


def index_add(call: Call, x: Tensor, ids: Tensor, source: Tensor, axis: Axis) -> Tensor:
    result, at = _written(call, x, source, axis)
    [count] = call.dims(ids, 1, "the indices")
    call.same_size(count, _size_at(source, at), "there are {0} indices, but the source has size {1}", ids, source)
    _require_positions(call, ids, device_of(result, ids), takes_narrow=True)
    call.require_contiguous(ids, "the indices")
    call.require_contiguous(source, "the source")
    return result


def slice_scatter(call: Call, x: Tensor, source: Tensor, axis: Axis, start: Size) -> Tensor:
    """It works on the first axis, and so leaves any other transposed with that."""
    result, at = _written(call, x, source, axis)
    end = sizes.add(start, _size_at(source, at))
    call.require_at_most(end, _size_at(x, at), "the source ends at {0}, but the size is {1}", x, source)
    shape = shape_of(result)
    if axis == 0 or at == 0:
        return result
    if shape is None or at is None:
        return view(result, shape, None)
    return view(result, shape, swapped(standard_strides(swapped(shape, 0, at)), 0, at))


def slice_scatter_first(call: Call, x: Tensor, source: Tensor, start: Size) -> Tensor:
    return slice_scatter(call, x, source, 0, start)


def slice_set(call: Call, x: Tensor, source: Tensor, axis: Axis, start: Size) -> tuple[()]:
    slice_scatter(call, x, source, axis, start)
    call.require_contiguous(x)
    call.require_contiguous(source, "the source")
    return ()


def slice_assign(call: Call, x: Tensor, spans: tuple[object, ...] | None, source: Tensor) -> Tensor:
    shapes = call.same_rank(x, source)
    shape: Shape | None = None if shapes is None else shapes[0]
    if spans is not None:
        shape = call.dims(x, len(spans))
        for span, size, length in zip(spans, shape, call.dims(source, len(spans), "the source"), strict=True):
            if isinstance(span, Range):
                start, end = as_size(span.start), size if span.end is None else as_size(span.end)
                call.require_at_most(sizes.add(start, 1), end, "the range must end at {0} or later, not at {1}", x)
                call.require_at_most(end, size, "the range ends at {0}, but the size is {1}", x)
                reason = "the range has length {0}, but the source has size {1}"
                call.same_size(sizes.subtract(end, start), length, reason, source)
    return fresh(shape, call.same_dtype(x, source), device_of(x, source))

"""What `backward` does at each operation, as in candle's backprop.rs.

A rule takes the arguments as the operation's own rule does, and answers for its first arguments. The last answer stands
for all that follow.
"""

from typing import Literal, TypeAlias

from ..domain import sizes
from ..domain.arithmetic import is_integer
from ..domain.dimensions import Size
from ..domain.values import Range, Repeated, Seq, Tensor
from .arguments import Axis, DType, as_float, as_tensor
from .call import INTEGER_DTYPES, Call
from .convolutions import scaled
from .layout import is_contiguous, shape_of
from .logic import Answer, all_of, any_of
from .views import window_count

Flow: TypeAlias = Literal["flows", "cut", "fails"] | None
Flows: TypeAlias = tuple[Flow, ...]


def flows(call: Call, *_: object) -> Flows:
    return ("flows",)


def cut(call: Call, *_: object) -> Flows:
    return ("cut",)


def fails(call: Call, *_: object) -> Flows:
    return ("fails",)


def _flows_if(works: Answer) -> Flow:
    return None if works is None else "flows" if works else "fails"


def affine(call: Call, x: Tensor, scale: object, *_: object) -> Flows:
    """A scale that is not known is taken not to be 0."""
    return ("cut",) if as_float(scale) == 0 else ("flows",)


def multiplication(call: Call, left: object, right: object) -> Flows:
    return ("cut",) if 0 in (as_float(left), as_float(right)) else ("flows",)


def division(call: Call, left: object, right: object) -> Flows:
    return ("cut",) if as_float(left) == 0 else ("flows",)


def to_dtype(call: Call, x: Tensor, dtype: DType) -> Flows:
    if isinstance(dtype, str):
        return ("cut",) if dtype in INTEGER_DTYPES else ("flows",)
    return ("flows",) if dtype is not None and dtype == x.dtype else (None,)


def where_cond(call: Call, *_: object) -> Flows:
    return "cut", "flows"


def gather(call: Call, x: Tensor, ids: Tensor, axis: Axis) -> Flows:
    """Its backward is `scatter_add`, which needs the same sizes off the axis."""
    shape, ids_shape = shape_of(x), shape_of(ids)
    if not shape or ids_shape is None or len(shape) != len(ids_shape) or axis is None:
        return None, "cut"
    pairs = enumerate(zip(shape, ids_shape, strict=True))
    return _flows_if(all_of(call.equal(a, b) for at, (a, b) in pairs if at != axis % len(shape))), "cut"


def index_select(call: Call, x: Tensor, ids: Tensor, *_: object) -> Flows:
    return _flows_if(any_of([is_contiguous(ids), call.is_since(0, 11, 1)])), "cut"


def index(call: Call, x: Tensor, indexers: object) -> Flows:
    items = indexers if isinstance(indexers, tuple) else (indexers,)
    others = [item for item in items if not is_integer(item) and not isinstance(item, (Range, tuple, Seq, Repeated))]
    is_packed = all_of(is_contiguous(as_tensor(item)) for item in others)
    return _flows_if(any_of([is_packed, call.is_since(0, 11, 1)])), "cut"


def scatter(call: Call, *_: object) -> Flows:
    return "flows", "cut", "flows"


def scatter_add(call: Call, x: Tensor, ids: Tensor, *_: object) -> Flows:
    """Its backward scatters a tensor of the shape of the whole, so the indices must have that shape."""
    shape, ids_shape = shape_of(x), shape_of(ids)
    flow = None if shape is None or ids_shape is None else _flows_if(all_of(map(call.equal, shape, ids_shape)))
    return flow, "cut", flow


def unfold(call: Call, x: Tensor, axis: Axis, window: Size, step: Size) -> Flows:
    """Its backward is that of `reshape`, so it needs as many elements as there were."""
    shape = shape_of(x)
    if shape is None or axis is None or not -len(shape) <= axis < len(shape):
        return (None,)
    count = window_count(shape[axis], window, step)
    return (_flows_if(call.equal(sizes.multiply(count, window), shape[axis])),)


def pool(call: Call, x: Tensor, window: tuple[Size, Size], strides: tuple[Size, Size] | None = None) -> Flows:
    return ("flows",) if strides is None else (_flows_if(all_of(map(call.equal, window, strides))),)


def resize(call: Call, x: Tensor, *lengths: Size) -> Flows:
    """Each axis must grow by the same whole factor."""
    shape = shape_of(x)
    if shape is None or len(shape) != 2 + len(lengths):
        return (None,)
    is_whole = [call.equal(rest, 0) for rest in map(sizes.remainder, lengths, shape[2:])]
    first, *others = map(sizes.floor_divide, lengths, shape[2:])
    return (_flows_if(all_of([*is_whole, *(call.equal(first, other) for other in others)])),)


def rescale_bilinear(call: Call, x: Tensor, vertical: float | None, horizontal: float | None, *_: object) -> Flows:
    """It hands back a tensor whose size stays."""
    shape = shape_of(x)
    if shape is None or len(shape) != 4:
        return (None,)
    return (_flows_if(all_of(map(call.equal, shape[2:], map(scaled, shape[2:], (vertical, horizontal))))),)


def convolution(
    call: Call, x: Tensor, kernel: Tensor, padding: Size, stride: Size, dilation: Size, *_: object
) -> Flows:
    """Its backward pads both axes by what the stride left over of the height, which must fit the width too."""
    shape, kernel_shape = shape_of(x), shape_of(kernel)
    if stride == 1:
        return ("flows",)
    if shape is None or kernel_shape is None or len(shape) != 4 or len(kernel_shape) != 4:
        return (None,)
    margin = sizes.add(sizes.multiply(2, padding), sizes.subtract(dilation, 1))
    spans = [sizes.subtract(sizes.add(shape[at], margin), sizes.multiply(kernel_shape[at], dilation)) for at in (2, 3)]
    return (_flows_if(call.equal(*(sizes.remainder(span, stride) for span in spans))),)


def transposed_convolution(
    call: Call, x: Tensor, kernel: Tensor, padding: Size, output_padding: Size, stride: Size, *_: object
) -> Flows:
    """Its backward is a convolution, which gives the input's size back only if the extra padding is under a stride."""
    return (_flows_if(output_padding == 0 or call.at_most(sizes.add(output_padding, 1), stride)),)

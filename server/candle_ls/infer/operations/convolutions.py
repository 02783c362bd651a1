"""Convolutions, pooling and resizing. Each has a batch axis, a channel axis and one or two spatial axes."""

import math

from ..domain import sizes
from ..domain.dimensions import Size
from ..domain.sizes import HOLE
from ..domain.values import Tensor
from .call import Call, device_of
from .layout import copied, copied_if, fresh, is_contiguous
from .logic import all_of, negated
from .products import require_cpu_product
from .views import window_count

_CHANNELS = "the input has {0} channels, but the kernel takes {1}"


def convolution(
    call: Call,
    x: Tensor,
    kernel: Tensor,
    padding: Size,
    stride: Size,
    dilation: Size,
    groups: Size,
    *_: object,
    rank: int,
) -> Tensor:
    batch, channels, *lengths = call.dims(x, rank, "the input")
    filters, group_channels, *widths = call.dims(kernel, rank, "the kernel")
    call.same_size(channels, sizes.multiply(group_channels, groups), _CHANNELS, x, kernel)
    dtype = call.same_dtype(x, kernel)
    call.require_divisor(stride, "stride", x)
    counts = []
    for length, width in zip(lengths, widths, strict=True):
        padded, reach = sizes.add(length, sizes.multiply(2, padding)), _reach(width, dilation)
        call.require_at_most(
            reach, padded, "the kernel spans {0}, but the padded input only {1}", x, kernel, panics=True
        )
        counts.append(window_count(padded, reach, stride))
    result = fresh((batch, _whole_groups(call, filters, groups), *counts), dtype, device_of(x, kernel))
    if rank == 4:
        require_cpu_product(call, result, no_bf16_before=(0, 11, 2))  # no known release has it
    else:
        require_cpu_product(call, result)
    return result


def _reach(width: Size, dilation: Size) -> Size:
    return sizes.add(sizes.multiply(sizes.subtract(width, 1), dilation), 1)


def _whole_groups(call: Call, filters: Size, groups: Size) -> Size:
    """candle drops the filters that do not fill a group. Where that is open, there are taken to be none."""
    rest = sizes.remainder(filters, groups)
    if isinstance(rest, int):
        return sizes.subtract(filters, rest)
    call.assume(rest, "==", 0)
    return filters


def transposed_convolution(
    call: Call,
    x: Tensor,
    kernel: Tensor,
    padding: Size,
    output_padding: Size,
    stride: Size,
    dilation: Size,
    groups: Size = 1,
    *,
    rank: int,
) -> Tensor:
    batch, channels, *lengths = call.dims(x, rank, "the input")
    kernel_channels, group_filters, *widths = call.dims(kernel, rank, "the kernel")
    channels = call.same_size(channels, kernel_channels, _CHANNELS, x, kernel)
    call.require_divisor(groups, "number of groups", x)
    call.require_multiple(channels, groups, "{0} channels do not divide into {1} groups", x)
    dtype = call.same_dtype(x, kernel)
    cropped = sizes.multiply(2, padding)
    counts = []
    for length, width in zip(lengths, widths, strict=True):
        full = sizes.sum_of(
            [sizes.multiply(sizes.subtract(length, 1), stride), _reach(width, dilation), output_padding]
        )
        call.require_at_most(cropped, full, "the padding takes {0} from a size of {1}", x, kernel, panics=True)
        counts.append(sizes.subtract(full, cropped))
    result = fresh((batch, sizes.multiply(group_filters, groups), *counts), dtype, device_of(x, kernel))
    if rank == 3 and (padding, output_padding, dilation) == (0, 0, 1) and is_contiguous(kernel):
        require_cpu_product(call, result)
    return result


def pool(call: Call, x: Tensor, window: tuple[Size, Size], strides: tuple[Size, Size] | None = None) -> Tensor:
    batch, channels, *lengths = call.dims(x, 4)
    for length, width in zip(lengths, window, strict=True):
        call.require_at_most(width, length, "the window of {0} is larger than the size {1}", x)
    for stride in strides or window:
        call.require_divisor(stride, "stride", x)
    return copied(x, (batch, channels, *map(window_count, lengths, window, strides or window)))


def resize(call: Call, x: Tensor, *lengths: Size) -> Tensor:
    return copied(x, (*call.dims(x, 2 + len(lengths))[:2], *lengths))


def resize_bilinear(call: Call, x: Tensor, height: Size, width: Size, *_: object) -> Tensor:
    return resize(call, x, height, width)


def rescale_bilinear(call: Call, x: Tensor, vertical: float | None, horizontal: float | None, *_: object) -> Tensor:
    batch, channels, *lengths = call.dims(x, 4)
    resized = list(map(scaled, lengths, (vertical, horizontal)))
    return copied_if(negated(all_of(map(call.equal, lengths, resized))), x, (batch, channels, *resized))


def scaled(size: Size, scale: float | None) -> Size:
    if scale is None or not 0 <= scale < 1 << 32:
        return HOLE
    if isinstance(size, int):
        return math.floor(size * scale)
    above, below = scale.as_integer_ratio()
    is_exact = below <= 1 << 10  # so the product with a size is not rounded
    return sizes.floor_divide(sizes.multiply(size, above), below) if is_exact else HOLE

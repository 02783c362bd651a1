"""Strides, as candle's `Layout` keeps them.

Invariants kept here: a result that is contiguous for all values of the symbols has the strides "standard"; and the
stride of an axis of size 1 is not to be trusted, since candle calls a tensor contiguous whatever that stride is.
"""

from collections.abc import Iterator

from ..domain.dimensions import Size
from ..domain.sizes import HOLE, NO_RANK, at_most, equal, multiply, positive_in
from ..domain.symbols import Symbol
from ..domain.values import Shape, Strides, Tensor
from .arguments import DType
from .logic import Answer, all_of, any_of


def shape_of(tensor: Tensor) -> Shape | None:
    return tensor.shape if isinstance(tensor.shape, tuple) else None


def is_empty(tensor: Tensor) -> bool:
    """For certain."""
    if isinstance(tensor.shape, tuple):
        for size in tensor.shape:
            if isinstance(size, int) and size == 0:
                return True
    return False


def standard_strides(shape: Shape) -> Shape:
    strides: list[Size] = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = multiply(strides[axis], shape[axis])
    return tuple(strides)


def strides_of(tensor: Tensor) -> Shape | None:
    if not isinstance(tensor.shape, tuple) or tensor.strides is None:
        return None
    if tensor.strides == "standard":
        return standard_strides(tensor.shape)
    return tensor.strides if len(tensor.strides) == len(tensor.shape) else None


def is_contiguous(tensor: Tensor) -> bool | None:
    if tensor.strides == "standard":
        return True
    if not isinstance(tensor.shape, tuple):
        return None
    return _is_standard(tensor.shape, strides_of(tensor))


def _is_standard(shape: Shape, strides: Shape | None) -> Answer:
    if strides is None:
        return all(isinstance(size, int) and size <= 1 for size in shape) or None
    positive = positive_in(shape)
    result: Answer = True
    for size, stride, expected in packed_axes(shape, strides):
        fits = equal(stride, expected, positive)
        if not fits:
            fits = any_of((fits, at_most(size, 1, positive)))
            if fits is False:
                return False
            result = all_of((result, fits))
    return result


def packed_axes(shape: Shape, strides: Shape) -> Iterator[tuple[Size, Size, Size]]:
    """From the last axis to the first: its size, its stride, and the stride that it has in a contiguous tensor."""
    expected: Size = 1
    for axis in range(len(shape) - 1, -1, -1):
        yield shape[axis], strides[axis], expected
        if axis:
            expected = multiply(expected, shape[axis])


def trusted_strides(tensor: Tensor) -> Shape | None:
    """With `HOLE` for each axis that may have size 1."""
    shape, strides = shape_of(tensor), strides_of(tensor)
    if shape is None or strides is None:
        return None
    positive = positive_in(shape)
    pairs = zip(shape, strides, strict=True)
    return tuple([stride if at_most(2, size, positive) else HOLE for size, stride in pairs])


def fresh(shape: Shape | Symbol | None, dtype: DType, device: str | None) -> Tensor:
    """A tensor with a storage of its own."""
    return Tensor(NO_RANK if shape is None else shape, None, False, dtype, "standard", device)


def copied(source: Tensor, shape: Shape | Symbol | None) -> Tensor:
    """A tensor with a storage of its own, of the source's dtype and on its device."""
    return fresh(shape, source.dtype, source.device)


def view(source: Tensor, shape: Shape | Symbol | None, strides: Strides) -> Tensor:
    if isinstance(shape, tuple) and strides != "standard" and _is_standard(shape, strides):
        strides = "standard"
    return Tensor(NO_RANK if shape is None else shape, None, False, source.dtype, strides, source.device)


def unchanged(source: Tensor) -> Tensor:
    return Tensor(source.shape, None, False, source.dtype, source.strides, source.device)


def standard_if_contiguous(source: Tensor) -> Strides:
    """For a result that is contiguous if the source is, and of which nothing else is known."""
    return "standard" if is_contiguous(source) else None


def copied_if(is_copied: Answer, source: Tensor, shape: Shape | Symbol | None) -> Tensor:
    """For an operation that hands back its input where it has nothing to do."""
    if is_copied is None:
        return view(source, shape, standard_if_contiguous(source))
    return copied(source, shape) if is_copied else unchanged(source)


def holes(rank: int) -> Shape:
    return (HOLE,) * rank


def blurred(tensor: Tensor, added_axes: int = 0) -> Shape | None:
    """Only the rank."""
    return holes(len(tensor.shape) + added_axes) if isinstance(tensor.shape, tuple) else None


def replaced(sizes: Shape, axis: int, *new: Size) -> Shape:
    """With any number of sizes, or none, in the place of one."""
    return (*sizes[:axis], *new, *sizes[axis + 1 :])


def swapped(sizes: Shape, first: int, second: int) -> Shape:
    items = list(sizes)
    items[first], items[second] = items[second], items[first]
    return tuple(items)

"""safetensors: a length, then JSON that gives each tensor's dtype, shape and place."""

import math
from typing import Any, BinaryIO

from .bounded_json import parse_object
from .dtypes import byte_size
from .limits import HEADER_BYTES, JSON_BYTES, NAME_LENGTH, RANK, SHAPES, Budget
from .messages import quoted
from .model import CheckpointError, Stored

LENGTH_SIZE = 8
# Larger integers share their hashes with smaller ones, which would let a file make the table of shapes quadratic.
_DIMENSION_BOUND = 2**60


def read_safetensors(file: BinaryIO, file_size: int, budget: Budget) -> dict[str, Stored]:
    length = header_length(file.read(LENGTH_SIZE), file_size, budget)
    return parse_header(file.read(length), file_size, budget)


def header_length(start: bytes, file_size: int, budget: Budget) -> int:
    """The length that the file's first bytes announce, once it is known to be safe to read."""
    length = int.from_bytes(start[:LENGTH_SIZE], "little")
    if LENGTH_SIZE + length > file_size:
        raise CheckpointError(f"truncated: the header takes {length:,} bytes, but the file has {file_size:,}")
    JSON_BYTES.check(length)
    budget.spend(HEADER_BYTES, length)
    return length


def parse_header(header: bytes, file_size: int, budget: Budget) -> dict[str, Stored]:
    kinds: dict[tuple[object, ...], tuple[Stored, int | None]] = {}
    starts: list[int] = []
    ends: list[int] = []

    # Converting during the parse frees each entry at once, which spares the garbage collector most of its work.
    def to_stored(entry: dict[str, Any]) -> object:
        if "data_offsets" not in entry:
            return entry
        try:
            start, end = entry["data_offsets"]
            kind = (entry["dtype"], *entry["shape"])
            known = kinds.get(kind)
        except (KeyError, TypeError, ValueError):
            return entry
        if type(start) is not int or type(end) is not int:
            return entry
        if known is None:
            budget.spend(SHAPES)
            known = _describe(entry["dtype"], entry["shape"])
            if known is None:
                return entry
            kinds[kind] = known
        stored, size = known
        if end - start != size and (size is not None or end < start):
            return entry
        starts.append(start)
        ends.append(end)
        return stored

    tensors = parse_object(header, budget, to_stored)
    tensors.pop("__metadata__", None)
    _check_entries(tensors)
    _check_layout(starts, ends, file_size - LENGTH_SIZE - len(header))
    return tensors


def _describe(dtype: object, shape: object) -> tuple[Stored, int | None] | None:
    """A tensor and its size in bytes, or None if these are no dtype and shape."""
    if not (isinstance(dtype, str) and dtype.isidentifier() and isinstance(shape, list)):
        return None
    RANK.check(len(shape))
    if not all(type(dim) is int and 0 <= dim < _DIMENSION_BOUND for dim in shape):
        return None
    stored = Stored(tuple(shape), dtype.lower())
    return stored, byte_size(stored.dtype, math.prod(shape))


def _check_entries(tensors: dict[str, Any]) -> None:
    if set(map(type, tensors.values())) - {Stored}:
        key = next(key for key, entry in tensors.items() if type(entry) is not Stored)
        raise CheckpointError(f"damaged: {quoted(key)} has no dtype, shape and offsets that agree")
    NAME_LENGTH.check(max(map(len, tensors), default=0))
    try:
        "".join(tensors).encode()
    except UnicodeEncodeError:  # JSON can spell half a surrogate pair
        raise CheckpointError("damaged: a tensor's name is not valid Unicode") from None


def _check_layout(starts: list[int], ends: list[int], data_size: int) -> None:
    """candle accepts a file only if its tensors fill the data exactly."""
    bounds = sorted([0, *ends])
    needed = bounds.pop()
    if sorted(starts) != bounds or needed >= 2**64:
        raise CheckpointError("damaged: its tensors overlap or leave gaps")
    if needed > data_size:
        raise CheckpointError(f"truncated: its tensors take {needed:,} bytes, but only {data_size:,} are there")
    if needed < data_size:
        raise CheckpointError(f"damaged: {data_size - needed:,} bytes follow its last tensor")

"""GGUF versions 1 to 3: metadata, then each tensor's name, reversed dimensions, type and offset."""

import math
from struct import Struct
from typing import Any, BinaryIO

from .dtypes import byte_size
from .limits import (
    GGUF_ENTRIES,
    GGUF_NESTING,
    GGUF_STRINGS,
    HEADER_BYTES,
    NAME_LENGTH,
    RANK,
    Budget,
)
from .messages import quoted
from .model import Checkpoint, CheckpointError, Metadata, Stored

# Enough for a value for each layer, and far less than a vocabulary.
_SHORT_ARRAY = 1024
_WINDOW = 1 << 16
_DEFAULT_ALIGNMENT = 32
_CANDLE_RANK = 4

_U32, _U64 = Struct("<I"), Struct("<Q")
_TYPE_AND_OFFSET = Struct("<IQ")
_STRING, _ARRAY = 8, 9
_SCALARS = {
    0: ("u8", Struct("<B")),
    1: ("i8", Struct("<b")),
    2: ("u16", Struct("<H")),
    3: ("i16", Struct("<h")),
    4: ("u32", _U32),
    5: ("i32", Struct("<i")),
    6: ("f32", Struct("<f")),
    7: ("bool", Struct("<?")),
    10: ("u64", _U64),
    11: ("i64", Struct("<q")),
    12: ("f64", Struct("<d")),
}
_CANDLE_TYPES = {
    0: "f32", 1: "f16", 2: "q4_0", 3: "q4_1", 6: "q5_0", 7: "q5_1", 8: "q8_0", 9: "q8_1",
    10: "q2_k", 11: "q3_k", 12: "q4_k", 13: "q5_k", 14: "q6_k", 15: "q8_k", 30: "bf16",
}  # fmt: skip
_TENSOR_TYPES = _CANDLE_TYPES | {
    16: "iq2_xxs", 17: "iq2_xs", 18: "iq3_xxs", 19: "iq1_s", 20: "iq4_nl", 21: "iq3_s", 22: "iq2_s", 23: "iq4_xs",
    24: "i8", 25: "i16", 26: "i32", 27: "i64", 28: "f64", 29: "iq1_m",
    34: "tq1_0", 35: "tq2_0", 39: "mxfp4", 40: "nvfp4", 41: "q1_0",
}  # fmt: skip


def read_gguf(name: str, file: BinaryIO, file_size: int, budget: Budget) -> Checkpoint:
    header = _Header(file, file_size, budget)
    tensor_count, metadata_count = header.length(), header.length()
    budget.spend(GGUF_ENTRIES, tensor_count + metadata_count)
    metadata = {header.name(): header.value(header.number(_U32)) for _ in range(metadata_count)}

    tensors: dict[str, Stored] = {}
    data_size = 0
    for _ in range(tensor_count):
        key, shape = header.name(), header.shape()
        type_id, offset = header.unpack(_TYPE_AND_OFFSET)
        dtype = _TENSOR_TYPES.get(type_id) or f"type_{type_id}"
        tensors[key] = Stored(shape, dtype)
        data_size = max(data_size, offset + (byte_size(dtype, math.prod(shape)) or 0))

    needed = header.position + -header.position % _alignment(metadata) + data_size
    if data_size >= 2**64:
        raise CheckpointError("damaged: a tensor's size or offset is impossibly large")
    if data_size and needed > file_size:
        raise CheckpointError(f"truncated: its tensors end at byte {needed:,}, but the file has {file_size:,}")
    return Checkpoint(name, "gguf", tensors, metadata, refusal=_refusal(tensors))


def _alignment(metadata: dict[str, Metadata]) -> int:
    kind, value = metadata.get("general.alignment", Metadata("u32", _DEFAULT_ALIGNMENT))
    if kind not in ("u8", "u16", "u32", "i8", "i16", "i32") or not isinstance(value, int) or value < 0:
        return _DEFAULT_ALIGNMENT
    if value == 0:
        raise CheckpointError("damaged: general.alignment is 0")
    return value


def _refusal(tensors: dict[str, Stored]) -> str | None:
    supported = set(_CANDLE_TYPES.values())
    for key, (shape, dtype) in tensors.items():
        if dtype not in supported:
            return f"{quoted(key)} is {dtype}, a GGUF type that candle does not read"
        if len(shape) > _CANDLE_RANK:
            return f"{quoted(key)} has {len(shape)} dimensions, and candle reads at most {_CANDLE_RANK} from GGUF"
    return None


class _Header:
    """A cursor over a window of the file. Not mmap, which kills the process if the file shrinks meanwhile."""

    def __init__(self, file: BinaryIO, file_size: int, budget: Budget) -> None:
        self._file, self._file_size, self._budget = file, file_size, budget
        self._window = b""
        self._window_start = 0
        self._at = len(b"GGUF")
        version = self.number(_U32)
        if version in (2 << 24, 3 << 24):
            raise CheckpointError("a big-endian GGUF file, which candle does not read")
        if version not in (1, 2, 3):
            raise CheckpointError(f"GGUF version {version}; candle reads versions 1 to 3")
        self._length = _U32 if version == 1 else _U64

    @property
    def position(self) -> int:
        return self._window_start + self._at

    def unpack(self, layout: Struct) -> tuple[Any, ...]:
        start = self._advance(layout.size)
        return layout.unpack_from(self._window, start)

    def number(self, layout: Struct) -> int:
        return int(self.unpack(layout)[0])

    def length(self) -> int:
        return self.number(self._length)

    def name(self) -> str:
        name = self._string()
        NAME_LENGTH.check(len(name))
        return name

    def shape(self) -> tuple[int, ...]:
        rank = self.number(_U32)
        RANK.check(rank)
        self._budget.spend(GGUF_ENTRIES, rank // 8)
        return self.unpack(Struct(f"<{rank}{self._length.format[1]}"))[::-1]

    def value(self, type_id: int, depth: int = 0) -> Metadata:
        if type_id == _STRING:
            return Metadata("string", self._string())
        if type_id == _ARRAY:
            return self._array(depth + 1)
        if type_id not in _SCALARS:
            raise CheckpointError(f"damaged: {type_id} is not a GGUF metadata type")
        kind, layout = _SCALARS[type_id]
        return Metadata(kind, self.unpack(layout)[0])

    def _string(self) -> str:
        start = self._advance(self.length())
        return self._window[start : self._at].rstrip(b"\0").decode(errors="replace")  # as candle does

    def _array(self, depth: int) -> Metadata:
        GGUF_NESTING.check(depth)
        type_id, count = self.number(_U32), self.length()
        if count > _SHORT_ARRAY and type_id in _SCALARS:
            self._at += count * _SCALARS[type_id][1].size
        elif count > _SHORT_ARRAY and type_id == _STRING:
            self._skip_strings(count)
        else:
            self._budget.spend(GGUF_ENTRIES, count)
            items = tuple([self.value(type_id, depth) for _ in range(count)])
            if count <= _SHORT_ARRAY:
                return Metadata("array", items)
        self._advance(0)  # fails if the skipped items reach past the end
        return Metadata("array", count)

    def _skip_strings(self, count: int) -> None:
        """Most of a header is its vocabulary, so this loop works on locals alone."""
        self._budget.spend(GGUF_STRINGS, count)
        unpack, size = self._length.unpack_from, self._length.size
        window, at = self._window, self._at
        last = len(window) - size
        for _ in range(count):
            if at > last:
                self._at = at
                at = self._advance(size)
                window = self._window
                last = len(window) - size
            at += size + unpack(window, at)[0]
        self._at = at

    def _advance(self, size: int) -> int:
        """Step over `size` bytes, and return where they start in the window."""
        if self._at + size > len(self._window):
            self._move_window(size)
        self._at += size
        return self._at - size

    def _move_window(self, size: int) -> None:
        start = self.position
        if start + size <= self._file_size:
            wanted = min(max(size, _WINDOW), self._file_size - start)
            # A long string is copied, and may grow fourfold when it is decoded.
            self._budget.spend(HEADER_BYTES, wanted + size)
            self._file.seek(start)
            self._window, self._window_start, self._at = self._file.read(wanted), start, 0
        if self._at + size > len(self._window):
            raise CheckpointError("truncated: the file ends inside its header")

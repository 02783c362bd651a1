"""Builds checkpoint files byte by byte, so that a test can make them lie. `samples/` holds files that PyTorch wrote."""

import io
import json
import math
import struct
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from candle_ls.checkpoints.local import read_checkpoint
from candle_ls.checkpoints.model import Checkpoint, CheckpointError

SAMPLES = Path(__file__).parent / "samples"
GGUF_U8, GGUF_U32, GGUF_STRING, GGUF_ARRAY = 0, 4, 8, 9

Shapes = Mapping[str, Sequence[int]]


def write(path: Path, data: bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def read(folder: Path, data: bytes) -> Checkpoint:
    """The name has no ending, since formats are told apart by content."""
    return read_checkpoint([write(folder / "weights", data)])


def error_of(*paths: Path) -> str:
    try:
        read_checkpoint(paths)
    except CheckpointError as error:
        return str(error)
    raise AssertionError(f"{paths} was accepted")


def shapes_of(checkpoint: Checkpoint) -> dict[str, list[int]]:
    return {key: list(stored.shape) for key, stored in checkpoint.tensors.items()}


def with_length(header: bytes) -> bytes:
    return struct.pack("<Q", len(header)) + header


def safetensors_file(shapes: Shapes) -> bytes:
    entries, end = {}, 0
    for key, shape in shapes.items():
        start, end = end, end + 4 * math.prod(shape)
        entries[key] = {"dtype": "F32", "shape": shape, "data_offsets": [start, end]}
    return with_length(json.dumps(entries).encode()) + bytes(end)


def index_file(*shards: str) -> bytes:
    return json.dumps({"weight_map": {f"key{number}": shard for number, shard in enumerate(shards)}}).encode()


def gguf_start(tensors: int, values: int, version: int = 3) -> bytes:
    return b"GGUF" + struct.pack("<IQQ", version, tensors, values)


def gguf_value(name: str, type_id: int, value: bytes) -> bytes:
    return with_length(name.encode()) + struct.pack("<I", type_id) + value


def gguf_array(type_id: int, count: int) -> bytes:
    return struct.pack("<IQ", type_id, count)


def gguf_tensor(name: str, dims: Sequence[int], type_id: int = 0, offset: int = 0) -> bytes:
    return with_length(name.encode()) + struct.pack(f"<I{len(dims)}QIQ", len(dims), *dims, type_id, offset)


def zip_file(members: Mapping[str, bytes], method: int = zipfile.ZIP_STORED) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return buffer.getvalue()


def npy_file(shape: str) -> bytes:
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape}), }}\n".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header


def pth_file(opcodes: bytes, method: int = zipfile.ZIP_STORED) -> bytes:
    return zip_file({"archive/data.pkl": b"\x80\x02" + opcodes + b"."}, method)


def pickled_text(text: str) -> bytes:
    return b"X" + struct.pack("<I", len(text.encode())) + text.encode()


def pickled_dict(items: Mapping[str, bytes]) -> bytes:
    return b"}(" + b"".join(pickled_text(key) + value for key, value in items.items()) + b"u"


def pickled_tensor(shape: Sequence[int] = (2,), strides: Sequence[int] = (1,), storage: str = "FloatStorage") -> bytes:
    place = pickled_text("storage") + f"ctorch\n{storage}\n".encode() + pickled_text("0") + pickled_text("cpu")
    layout = b"".join(b"(" + b"".join(b"J" + struct.pack("<i", n) for n in row) + b"t" for row in (shape, strides))
    return b"ctorch._utils\n_rebuild_tensor_v2\n((" + place + b"K\x02tQK\x00" + layout + b"\x89}tR"

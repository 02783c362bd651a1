"""The safetensors, GGUF and npz readers agree with the formats' own libraries."""

import io
import struct
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import pytest
from checkpoint_files import error_of, gguf_start, gguf_tensor, read, safetensors_file, shapes_of, with_length, write
from safetensors import SafetensorError, deserialize
from safetensors.numpy import save

from candle_ls.checkpoints.dtypes import DTYPES, byte_size
from candle_ls.checkpoints.formats import read_file
from candle_ls.checkpoints.limits import Budget
from candle_ls.checkpoints.local import read_checkpoint
from candle_ls.checkpoints.model import Metadata, Stored

NUMPY_TYPES = {
    "bool": "?", "u8": "u1", "i8": "i1", "u16": "u2", "i16": "i2", "u32": "u4", "i32": "i4", "u64": "u8", "i64": "i8",
    "f16": "f2", "f32": "f4", "f64": "f8", "c64": "c8",
}  # fmt: skip
ARRAYS: dict[str, Any] = {
    f"größe.{dtype}.{number}": np.zeros(shape, code)
    for dtype, code in NUMPY_TYPES.items()
    for number, shape in enumerate([(), (0,), (3,), (2, 0, 5), (1, 2, 3, 4, 5)])
}


def library_tensors(data: bytes) -> dict[str, Stored]:
    entries = deserialize(data)  # type: ignore[no-untyped-call]
    return {key: Stored(tuple(entry["shape"]), entry["dtype"].lower()) for key, entry in entries}


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def test_safetensors_agrees_with_its_library(tmp_path: Path) -> None:
    data = save(ARRAYS, metadata={"format": "pt", "dtype": "F32", "shape": "", "data_offsets": "01"})
    checkpoint = read(tmp_path, data)
    assert checkpoint.format == "safetensors"
    assert checkpoint.tensors == library_tensors(data)
    assert checkpoint.tensors.keys() == ARRAYS.keys()


@pytest.mark.parametrize("dtype", ["BF16", "F8_E4M3", "F8_E5M2", "F8_E8M0", "F4", "F6_E2M3", "F6_E3M2"])
def test_safetensors_types_that_numpy_lacks_have_the_library_s_sizes(tmp_path: Path, dtype: str) -> None:
    size = byte_size(dtype.lower(), 24)
    assert size
    header = f'{{"w":{{"dtype":"{dtype}","shape":[3,8],"data_offsets":[0,{size}]}}}}'
    data = with_length(header.encode()) + bytes(size)
    assert read(tmp_path, data).tensors == library_tensors(data)


@pytest.mark.parametrize(
    ("offsets", "data_size", "cause"),
    [
        ("[4,8]", 7, "truncated"),
        ("[4,8]", 9, "1 bytes follow its last tensor"),
        ("[0,4]", 4, "overlap or leave gaps"),
        ("[8,12]", 12, "overlap or leave gaps"),
        ("[4,12]", 12, "'b' has no dtype, shape and offsets that agree"),
        ("[8,4]", 8, "'b' has no dtype, shape and offsets that agree"),
        ("null", 8, "'b' has no dtype, shape and offsets that agree"),
        ("[4,", 8, "invalid JSON"),
    ],
)
def test_safetensors_is_refused_where_its_library_refuses(
    tmp_path: Path, offsets: str, data_size: int, cause: str
) -> None:
    entry = '{"dtype":"F32","shape":[1],"data_offsets":%s}'
    data = with_length(f'{{"a":{entry % "[0,4]"},"b":{entry % offsets}}}'.encode()) + bytes(data_size)
    with pytest.raises(SafetensorError):
        library_tensors(data)
    assert cause in error_of(write(tmp_path / "weights", data))


@pytest.mark.parametrize("length", [ord("{") + 256, 0x0280, 0x4B50])
def test_a_safetensors_length_may_look_like_another_format(tmp_path: Path, length: int) -> None:
    header = b'{"w":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}'.ljust(length)
    assert shapes_of(read(tmp_path, with_length(header) + b"\0")) == {"w": [1]}


@pytest.mark.parametrize("compressed", [False, True])
def test_npz_agrees_with_numpy(tmp_path: Path, compressed: bool) -> None:
    path = tmp_path / "weights.npz"
    (np.savez_compressed if compressed else np.savez)(path, **ARRAYS)
    checkpoint = read_checkpoint([path])
    with np.load(path) as loaded:
        assert shapes_of(checkpoint) == {key: list(array.shape) for key, array in loaded.items()}
        for key, (_, dtype) in checkpoint.tensors.items():
            assert np.dtype(NUMPY_TYPES[dtype]) == loaded[key].dtype
            assert byte_size(dtype, loaded[key].size) == loaded[key].nbytes
    assert (checkpoint.format, set(checkpoint.deflated)) == ("npz", set(checkpoint.tensors) if compressed else set())


def test_npz_arrays_of_other_things_keep_their_shapes(tmp_path: Path) -> None:
    path = tmp_path / "weights.npz"
    np.savez(path, words=np.array(["a", "bc"]), records=np.zeros(3, [("shape", "f4", (7,))]))
    assert read_checkpoint([path]).tensors == {"words": Stored((2,), "object"), "records": Stored((3,), "object")}


def test_gguf_tensors_agree_with_its_library(tmp_path: Path) -> None:
    path = tmp_path / "weights.gguf"
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_custom_alignment(64)
    for kind, (elements, size) in gguf.GGML_QUANT_SIZES.items():
        writer.add_tensor(kind.name, np.zeros((2, 3, size * 256 // elements), np.uint8), raw_dtype=kind)
    finish(writer)
    assert read_checkpoint([path]).tensors == {
        tensor.name: Stored(tuple(reversed(tensor.shape.tolist())), tensor.tensor_type.name.lower())
        for tensor in gguf.GGUFReader(path).tensors
    }


def test_block_sizes_are_those_of_the_gguf_library_but_for_q8_1() -> None:
    differing = [kind.name for kind, block in gguf.GGML_QUANT_SIZES.items() if DTYPES[kind.name.lower()] != block]
    assert differing == ["Q8_1"]
    assert (byte_size("q4_0", 33), byte_size("unheard_of", 1)) == (36, None)


def test_gguf_metadata_is_what_its_library_wrote(tmp_path: Path) -> None:
    path = tmp_path / "weights.gguf"
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_token_list([f"token{number}" for number in range(30_000)])
    writer.add_token_scores([0.5] * 30_000)
    writer.add_array("heads", [4, 8])
    values = {
        "UINT8": Metadata("u8", 255), "INT8": Metadata("i8", -1), "UINT16": Metadata("u16", 65_535),
        "INT16": Metadata("i16", -2), "UINT32": Metadata("u32", 2**31), "INT32": Metadata("i32", -3),
        "UINT64": Metadata("u64", 2**63), "INT64": Metadata("i64", -4), "FLOAT32": Metadata("f32", 0.25),
        "FLOAT64": Metadata("f64", 0.1), "BOOL": Metadata("bool", True), "STRING": Metadata("string", "模型"),
    }  # fmt: skip
    for kind, (_, value) in values.items():
        writer.add_key_value(kind, value, gguf.GGUFValueType[kind])
    writer.add_tensor("w", np.zeros((2, 3), np.float32))
    finish(writer)
    checkpoint = read_checkpoint([path])
    assert checkpoint.metadata == values | {
        "general.architecture": Metadata("string", "llama"),
        "tokenizer.ggml.tokens": Metadata("array", 30_000),
        "tokenizer.ggml.scores": Metadata("array", 30_000),
        "heads": Metadata("array", (Metadata("i32", 4), Metadata("i32", 8))),
    }
    assert (shapes_of(checkpoint), checkpoint.refusal) == ({"w": [2, 3]}, None)


def test_split_gguf_gives_only_the_part_that_candle_opens(tmp_path: Path) -> None:
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "llama", split_max_tensors=1)
    for key in "abc":
        writer.add_tensor(key, np.zeros(8, np.float32))
    finish(writer)
    first, second, third = sorted(tmp_path.iterdir())
    for paths in ([tmp_path], [first], [first, second, third]):
        checkpoint = read_checkpoint(paths)
        assert shapes_of(checkpoint) == {"a": [8]}
        assert checkpoint.metadata["general.architecture"].value == "llama"
        assert f"it is in {second.name}" in checkpoint.skipped["b"]
    third.unlink()
    checkpoint = read_checkpoint([second])
    assert (shapes_of(checkpoint), list(checkpoint.skipped)) == ({"b": [8]}, ["a"])


def test_gguf_version_1_has_short_lengths(tmp_path: Path) -> None:
    data = b"GGUF" + struct.pack("<IIII1sIIIIQ", 1, 1, 0, 1, b"w", 2, 3, 2, 0, 0)
    assert shapes_of(read(tmp_path, data + bytes(64))) == {"w": [2, 3]}


@pytest.mark.parametrize(
    ("tensor", "refusal"),
    [
        (gguf_tensor("w", [32], type_id=20), "'w' is iq4_nl, a GGUF type that candle does not read"),
        (gguf_tensor("w", [32], type_id=999), "'w' is type_999, a GGUF type that candle does not read"),
        (gguf_tensor("w", [1] * 5), "'w' has 5 dimensions, and candle reads at most 4 from GGUF"),
    ],
    ids=["type", "future type", "rank"],
)
def test_gguf_that_candle_refuses_is_still_listed(tmp_path: Path, tensor: bytes, refusal: str) -> None:
    checkpoint = read(tmp_path, gguf_start(1, 0) + tensor + bytes(64))
    assert (list(checkpoint.tensors), checkpoint.refusal) == (["w"], refusal)


class CountingFile(io.BytesIO):
    bytes_read = 0

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        self.bytes_read += len(data)
        return data


def test_reading_stops_at_the_header() -> None:
    npz = io.BytesIO()
    np.savez(npz, w=np.zeros(1_000_000, np.float32))
    files = [
        (safetensors_file({"w": [1_000_000]}), 200),
        (npz.getvalue(), 1_000),
        (gguf_start(1, 0) + gguf_tensor("w", [1_000_000]) + bytes(4_000_032), 66_000),  # one buffer's worth
    ]
    for data, most in files:
        file = CountingFile(data)
        read_file("weights", file, len(data), Budget())
        assert 0 < file.bytes_read < most

"""Files that lie about their lengths and counts, or are built to be costly, are refused within the caps."""

import struct
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from zipfile import ZIP_BZIP2, ZIP_DEFLATED

import pytest
from checkpoint_files import (
    GGUF_ARRAY,
    GGUF_STRING,
    GGUF_U8,
    GGUF_U32,
    gguf_array,
    gguf_start,
    gguf_tensor,
    gguf_value,
    index_file,
    npy_file,
    pickled_dict,
    pickled_tensor,
    pth_file,
    read,
    safetensors_file,
    with_length,
    write,
    zip_file,
)

# The system ends a reader that passes 5 s of processor time or 1 GB, however busy the machine is.
CAPPED_READER = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
from candle_ls.checkpoints.local import read_checkpoint
from candle_ls.checkpoints.model import CheckpointError
try:
    print(len(read_checkpoint([pathlib.Path(sys.argv[1])]).tensors), "tensors")
except CheckpointError as error:
    print(error)
"""
HUGE = 2**62
HOLE = 4 * 10**9


def read_capped(path: Path) -> str:
    return subprocess.check_output([sys.executable, "-c", CAPPED_READER, path], text=True)


def one_value(type_id: int, value: bytes) -> bytes:
    return gguf_start(0, 1) + gguf_value("key", type_id, value)


def patched(data: bytes, record: bytes, offset: int, value: int) -> bytes:
    at = data.index(record) + offset
    return data[:at] + struct.pack("<I", value) + data[at + 4 :]


def shapes_with_one_hash() -> bytes:
    shapes = {str(n): [0, *(int(digit) * (2**61 - 1) for digit in f"{n:06o}")] for n in range(50_000)}
    return safetensors_file(shapes)


def doubling_dictionaries() -> bytes:
    level = pickled_dict(dict.fromkeys(map(str, range(100)), b"h\x00")) + b"q\x00"
    return pth_file(b"}q\x00" + level * 50)


# Each is followed by a hole of 4 GB, so that its claims are not refuted by the file's size alone.
LYING_STARTS = {
    "safetensors length": (struct.pack("<Q", 3 * 10**9) + b"{", "bytes in one safetensors header"),
    "index size": (b'{"weight_map": {'.ljust(100), "bytes in one safetensors header or JSON file"),
    "gguf tensor count": (gguf_start(HUGE, 0), "GGUF tensors and metadata values"),
    "gguf value count": (gguf_start(0, HUGE), "GGUF tensors and metadata values"),
    "gguf name": (gguf_start(0, 1) + struct.pack("<Q", HUGE), "truncated"),
    "gguf string": (one_value(GGUF_STRING, struct.pack("<Q", 3 * 10**9)), "bytes of headers"),
    "gguf numbers": (one_value(GGUF_ARRAY, gguf_array(GGUF_U8, HUGE)), "truncated"),
    "gguf strings": (one_value(GGUF_ARRAY, gguf_array(GGUF_STRING, 4 * 10**8)), "strings in GGUF arrays"),
    "gguf arrays": (one_value(GGUF_ARRAY, gguf_array(GGUF_ARRAY, 3 * 10**8)), "GGUF tensors and metadata values"),
    "gguf nesting": (one_value(GGUF_ARRAY, gguf_array(GGUF_ARRAY, 1) * 5_000), "levels of nested arrays"),
    "gguf rank": (gguf_start(1, 0) + with_length(b"w") + struct.pack("<I", 4 * 10**8), "dimensions in a tensor"),
    "gguf dimensions": (gguf_start(1, 0) + gguf_tensor("w", [HUGE] * 4), "impossibly large"),
    "gguf offset": (gguf_start(1, 0) + gguf_tensor("w", [1], offset=HUGE), "truncated"),
    "gguf alignment": (gguf_start(0, 1) + gguf_value("general.alignment", GGUF_U32, bytes(4)), "alignment is 0"),
}
COSTLY_FILES: dict[str, tuple[Callable[[], bytes], str]] = {
    "json nesting": (lambda: with_length(b'{"w":' + b"[" * 500_000), "nested too deeply"),
    "json values": (lambda: with_length(b'{"w":[' + b"[]," * 10**7 + b"0]}"), "JSON keys and values"),
    "json objects": (
        lambda: with_length(b'{"w":[' + (b'{"a":' * 100 + b"0" + b"}" * 100 + b",") * 45_000 + b"0]}"),
        "JSON keys and values",
    ),
    "json number": (lambda: with_length(b'{"w":' + b"9" * 10**7 + b"}"), "invalid JSON"),
    "safetensors rank": (lambda: safetensors_file({"w": [1] * 100_000}), "dimensions in a tensor"),
    "safetensors name": (lambda: safetensors_file({"w" * 100_000: [1]}), "characters in a name"),
    "safetensors surrogate": (lambda: safetensors_file({"\ud800": [1]}), "not valid Unicode"),
    "safetensors hashes": (shapes_with_one_hash, "damaged"),
    "index shards": (lambda: index_file(*map(str, range(20_000))), "10,000 files"),
    "zip directory size": (lambda: patched(pth_file(b"}"), b"PK\5\6", 12, 2**32 - 2), "damaged zip file"),
    "zip member size": (lambda: patched(pth_file(b"}"), b"PK\1\2", 24, 2**32 - 2), "bytes of pickles"),
    "zip bomb": (lambda: pth_file(b"N" * 40_000_000, ZIP_DEFLATED), "bytes of pickles"),
    "zip bomb that claims to be small": (
        lambda: patched(pth_file(b"N" * 40_000_000, ZIP_DEFLATED), b"PK\1\2", 24, 100),
        "damaged zip file",
    ),
    "zip method": (lambda: pth_file(b"}", ZIP_BZIP2), "compressed other than by deflate"),
    "npy header": (lambda: zip_file({"w.npy": b"\x93NUMPY\2\0" + b"\xff" * 4}), "bytes in an array's header"),
    "npy dimension": (lambda: zip_file({"w.npy": npy_file("9" * 5_000)}), "impossibly large"),
    "pickle string": (lambda: pth_file(b"X\xff\xff\xff\xff"), "truncated or damaged"),
    "pickle memo index": (lambda: pth_file(b"Nr\xff\xff\xff\xff"), "holds no dictionary"),
    "pickle nesting": (lambda: pth_file(b"N" + b"\x85Q" * 200_000), "holds no dictionary"),
    "pickle steps": (lambda: pth_file(b"N" * 20_000_000, ZIP_DEFLATED), "pickle steps"),
    "pickle doubling": (doubling_dictionaries, "pickle steps"),
    "pickle rank": (lambda: pth_file(pickled_dict({"w": pickled_tensor([1] * 1_000)})), "dimensions in a tensor"),
}


@pytest.mark.parametrize("case", LYING_STARTS)
def test_a_lying_length_or_count_is_refused(tmp_path: Path, case: str) -> None:
    start, cause = LYING_STARTS[case]
    path = tmp_path / "weights"
    with path.open("wb") as file:
        file.write(start)
        file.truncate(HOLE)
    assert cause in read_capped(path)


@pytest.mark.parametrize("case", COSTLY_FILES)
def test_a_costly_file_is_refused(tmp_path: Path, case: str) -> None:
    build, cause = COSTLY_FILES[case]
    assert cause in read_capped(write(tmp_path / "weights", build()))


def test_the_limits_hold_for_all_shards_together(tmp_path: Path) -> None:
    shard = write(tmp_path / "shard", with_length(b"{}".ljust(10_000_000)))
    names = [str(number) for number in range(2_000)]
    for name in names:
        (tmp_path / name).symlink_to(shard)
    assert "bytes of headers" in read_capped(write(tmp_path / "index", index_file(*names)))


def test_a_very_large_model_is_within_the_limits(tmp_path: Path) -> None:
    shapes = {f"model.layers.{n // 3_000}.mlp.experts.{n % 3_000}.down_proj.weight": [2, 2] for n in range(200_000)}
    assert read(tmp_path, safetensors_file(shapes)).tensors.keys() == shapes.keys()

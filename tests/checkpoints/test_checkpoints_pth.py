"""PyTorch files give the tensors that candle finds in them, and their pickles never run."""

import json
import pickle
import sys
import zipfile
from pathlib import Path

import pytest
from checkpoint_files import (
    SAMPLES,
    error_of,
    pickled_dict,
    pickled_tensor,
    pickled_text,
    pth_file,
    read,
    shapes_of,
    write,
    zip_file,
)

from candle_ls.checkpoints.local import read_checkpoint

SHAPES = json.loads((SAMPLES / "shapes.json").read_text())


@pytest.mark.parametrize(("name", "dtype"), [("plain.pth", "f32"), ("bf16.bin", "bf16")])
def test_state_dict(name: str, dtype: str) -> None:
    checkpoint = read_checkpoint([SAMPLES / name])
    assert shapes_of(checkpoint) == SHAPES
    assert {stored.dtype for stored in checkpoint.tensors.values()} == {dtype, "i64"}
    assert (checkpoint.format, checkpoint.nested, checkpoint.skipped, checkpoint.refusal) == ("pth", {}, {}, None)


def test_parameters() -> None:
    shapes = shapes_of(read_checkpoint([SAMPLES / "parameters.pt"]))
    assert len(shapes) == 11
    assert shapes.items() <= SHAPES.items()


def test_an_inner_dictionary_is_kept_apart() -> None:
    checkpoint = read_checkpoint([SAMPLES / "nested.pth"])
    assert checkpoint.tensors == {}
    assert checkpoint.nested == {"state_dict": read_checkpoint([SAMPLES / "plain.pth"]).tensors}


def test_tensors_that_candle_passes_over_say_why(tmp_path: Path) -> None:
    entries = {
        "transposed": pickled_tensor([2, 3], [1, 2]),
        "expanded": pickled_tensor([1, 3], [0, 1]),
        "sliced": pickled_tensor([2, 3], [6, 1]),
        "mask": pickled_tensor(storage="BoolStorage"),
        "negative": pickled_tensor([-1]),
        "float8": b"ctorch._utils\n_rebuild_tensor_v3\n)R",
        "model": pickled_dict({"ema": pickled_dict({"deep": pickled_tensor()})}),
        "epoch": b"K\x03",
    }
    checkpoint = read(tmp_path, pth_file(pickled_dict(entries)))
    assert shapes_of(checkpoint) == {"transposed": [2, 3], "expanded": [1, 3]}
    assert checkpoint.skipped == {
        "sliced": "it is a strided view, which candle does not read; save it after `.contiguous()`",
        "mask": "candle does not read a 'BoolStorage'",
        "negative": "candle does not read its shape",
        "float8": "candle does not read tensors saved through '_rebuild_tensor_v3'",
        "deep": "it is 2 dictionaries deep in 'model', and candle enters only one",
    }


@pytest.mark.parametrize(("compressed", "refused"), [("archive/code/__torch__.py", False), ("archive/data/0", True)])
def test_compression_matters_only_where_candle_reads(tmp_path: Path, compressed: str, refused: bool) -> None:
    module = b"c__torch__\nModule\n)\x81" + pickled_dict({"w": pickled_tensor()}) + b"b"
    path = write(tmp_path / "script.pt", pth_file(module))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(compressed, bytes(8), zipfile.ZIP_DEFLATED)
    checkpoint = read_checkpoint([path])
    assert (shapes_of(checkpoint), "w" in checkpoint.deflated) == ({"w": [2]}, refused)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pickle.dumps({"a": 1}, protocol=4), "opcode 0x95, which candle does not read"),
        (pickle.dumps([1], protocol=2), "holds no dictionary"),
        (pickle.dumps({"a": 1}, protocol=2)[:-3], "its pickle is truncated or damaged"),
    ],
    ids=["protocol", "list", "cut"],
)
def test_a_pickle_that_candle_cannot_use(tmp_path: Path, content: bytes, cause: str) -> None:
    assert cause in error_of(write(tmp_path / "model.pth", zip_file({"archive/data.pkl": content})))


@pytest.mark.parametrize("opcode", [b"R", b"\x81"], ids=["reduce", "newobj"])
def test_a_function_that_a_pickle_names_is_neither_imported_nor_called(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, opcode: bytes
) -> None:
    module, marks = f"tripwire_{opcode.hex()}", tmp_path / "marks"
    marks.mkdir()
    source = f"""
import pathlib
MARKS = pathlib.Path({str(marks)!r})
(MARKS / "imported").touch()
class Trip:
    def __new__(cls, name):
        (MARKS / name).touch()
"""
    write(tmp_path / f"{module}.py", source.encode())
    monkeypatch.syspath_prepend(tmp_path)
    call = f"c{module}\nTrip\n".encode() + pickled_text("called") + b"\x85" + opcode

    checkpoint = read(tmp_path, pth_file(pickled_dict({"hook": call, "w": pickled_tensor()})))
    assert shapes_of(checkpoint) == {"w": [2]}
    assert module not in sys.modules
    assert list(marks.iterdir()) == []

    pickle.loads(call + b".")  # shows that the tripwire works
    del sys.modules[module]
    assert {mark.name for mark in marks.iterdir()} == {"imported", "called"}

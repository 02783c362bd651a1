"""Folders, shard indexes and several files, and the message for each thing that is no checkpoint."""

import codecs
import os
import subprocess
import sys
from pathlib import Path

import pytest
from checkpoint_files import (
    SAMPLES,
    error_of,
    gguf_start,
    gguf_tensor,
    index_file,
    npy_file,
    safetensors_file,
    shapes_of,
    write,
    zip_file,
)

from candle_ls.checkpoints.choose import choose_files
from candle_ls.checkpoints.local import read_checkpoint

INDEX = "model.safetensors.index.json"
FIRST, SECOND = "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"
WHOLE_FILES = {
    "safetensors": safetensors_file({"a": [2, 3], "b": [4]}),
    "gguf": (gguf_start(1, 0) + gguf_tensor("w", [8])).ljust(64, b"\0") + bytes(32),
    "npz": zip_file({"w.npy": npy_file("2,") + bytes(8)}),
    "pth": (SAMPLES / "plain.pth").read_bytes(),
}


@pytest.fixture
def sharded(tmp_path: Path) -> Path:
    folder = tmp_path / "modèle à moi"
    write(folder / FIRST, safetensors_file({"a": [1]}))
    write(folder / SECOND, safetensors_file({"b": [2]}))
    write(folder / INDEX, index_file(FIRST, f"./{SECOND}", FIRST))
    return folder


@pytest.mark.parametrize("names", [["."], [INDEX], [FIRST, SECOND]])
def test_shards_are_one_checkpoint(sharded: Path, names: list[str]) -> None:
    checkpoint = read_checkpoint([sharded / name for name in names])
    assert shapes_of(checkpoint) == {"a": [1], "b": [2]}
    assert {sharded / FIRST, sharded / SECOND} <= set(checkpoint.watched)


def test_a_config_is_watched_before_it_exists(sharded: Path) -> None:
    before = read_checkpoint([sharded])
    config = write(sharded / "config.json", b"{}")
    assert (before.name, before.config) == (sharded.name, None)
    assert config in before.watched
    assert read_checkpoint([sharded]).config == read_checkpoint([sharded / FIRST]).config == config


def test_the_last_file_wins_a_repeated_key(tmp_path: Path) -> None:
    one = write(tmp_path / "one", safetensors_file({"w": [1]}))
    two = write(tmp_path / "two", safetensors_file({"w": [2]}))
    assert shapes_of(read_checkpoint([one, two])) == {"w": [2]}
    assert shapes_of(read_checkpoint([one, two, one])) == {"w": [1]}


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (["model.safetensors", "model.fp16.safetensors", "pytorch_model.bin"], ["model.safetensors"]),
        ([INDEX, FIRST, SECOND, "consolidated.safetensors"], [INDEX]),
        ([INDEX, "model.safetensors"], ["model.safetensors"]),
        (["pytorch_model.bin", "training_args.bin", "optimizer.pt"], ["pytorch_model.bin"]),
        (["._mine.safetensors", "mine.safetensors"], ["mine.safetensors"]),
        ([SECOND], [FIRST, SECOND]),
        (["m-0-of-2.gguf", "m-1-of-2.gguf"], ["m-0-of-2.gguf", "m-1-of-2.gguf"]),
        (["m-0-of-1.gguf", "m-1-of-1.gguf"], ["m-0-of-1.gguf", "m-1-of-1.gguf"]),
    ],
)
def test_a_folder_s_checkpoint(names: list[str], chosen: list[str]) -> None:
    assert choose_files(names) == chosen


def test_a_folder_with_no_checkpoint_or_several(tmp_path: Path) -> None:
    assert error_of(tmp_path) == f"{tmp_path}: holds no safetensors, GGUF, PyTorch or npz file"
    write(tmp_path / "q4.gguf", b"")
    write(tmp_path / "q8.gguf", b"")
    assert error_of(tmp_path) == f"{tmp_path}: holds 2 checkpoints ('q4.gguf', 'q8.gguf'); name the one to use"


@pytest.mark.parametrize("kind", WHOLE_FILES)
def test_a_file_cut_anywhere_is_called_truncated(tmp_path: Path, kind: str) -> None:
    data, path = WHOLE_FILES[kind], tmp_path / "weights"
    assert read_checkpoint([write(path, data)]).format == kind
    for size in reversed(range(1, len(data))):
        os.truncate(path, size)
        assert error_of(path).startswith((f"{path}: truncated", f"{path}: a truncated")), size


@pytest.mark.parametrize(
    ("cause", "data"),
    [
        ("a Git LFS pointer", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 90868376\n"),
        ("a bare pickle, such as PyTorch wrote before 1.6", (SAMPLES / "before-zip.pth").read_bytes()),
        ("the file is empty", b""),
        ("a web page", b"<!doctype html><html>"),
        ("a single NumPy array", npy_file("2,")),
        ("a GGML file", b"tjgg" + bytes(20)),
        ("GGUF version 4", gguf_start(0, 0, version=4)),
        ("a big-endian GGUF file", gguf_start(0, 0, version=3 << 24)),
        ("JSON, but not a shard index", b'{"hidden_size": 8}'),
        ("a zip file that holds neither", zip_file({"notes.txt": b""})),
        ("not a safetensors, GGUF, PyTorch or npz file", b"some other kind of file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_message_names_the_file_and_the_cause(tmp_path: Path, cause: str, data: bytes) -> None:
    path = write(tmp_path / "model.safetensors", data)
    assert error_of(path).startswith(f"{path}: {cause}")


def test_paths_that_are_no_files(tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    assert error_of(tmp_path / "absent") == f"{tmp_path / 'absent'}: no such file or folder"
    assert error_of(tmp_path / "pipe") == f"{tmp_path / 'pipe'}: not a regular file"
    assert "symbolic links" in error_of(tmp_path / "loop")
    assert error_of(tmp_path / "a\0b").endswith("not a valid path")


def test_formats_do_not_mix(sharded: Path) -> None:
    assert "a pth file cannot be merged with safetensors" in error_of(sharded / FIRST, SAMPLES / "plain.pth")


def test_an_absent_shard_is_named(sharded: Path) -> None:
    (sharded / SECOND).unlink()
    assert error_of(sharded) == f"{sharded / INDEX}: the shard '{SECOND}' is absent"
    (sharded / INDEX).unlink()
    assert error_of(sharded) == f"{sharded}: the shard '{SECOND}' is absent"


def test_a_damaged_shard_is_named(sharded: Path) -> None:
    os.truncate(sharded / SECOND, 20)
    assert error_of(sharded).startswith(f"{sharded / SECOND}: truncated")


def test_an_index_with_a_byte_order_mark_is_refused_as_serde_would(sharded: Path) -> None:
    assert "BOM" in error_of(write(sharded / INDEX, codecs.BOM_UTF8 + index_file(FIRST)))


def test_an_index_cannot_name_an_index(sharded: Path) -> None:
    assert error_of(write(sharded / INDEX, index_file(INDEX))).endswith("is itself an index")


@pytest.mark.parametrize("shard", ["../outside", "inner/../../outside", "{root}/outside", "..\\outside", "C:outside"])
def test_an_index_cannot_name_a_path_outside_its_folder(tmp_path: Path, shard: str) -> None:
    write(tmp_path / "outside", WHOLE_FILES["safetensors"])
    index = write(tmp_path / "model" / INDEX, index_file(shard.format(root=tmp_path)))
    assert error_of(index).endswith("is not a path inside the index's folder")


@pytest.mark.parametrize(("target", "shard"), [("../outside", "link"), ("..", "link/outside")])
def test_an_index_cannot_follow_a_link_out_of_its_folder(tmp_path: Path, target: str, shard: str) -> None:
    write(tmp_path / "outside", WHOLE_FILES["safetensors"])
    index = write(tmp_path / "model" / INDEX, index_file(shard))
    (index.parent / "link").symlink_to(target)
    assert "is a link out of the index's folder" in error_of(index)


def test_a_folder_that_imitates_the_hugging_face_cache_is_no_way_out(tmp_path: Path) -> None:
    write(tmp_path / "private" / "outside", WHOLE_FILES["safetensors"])
    repository = tmp_path / "project" / "models--org--name"
    index = write(repository / "snapshots" / "commit" / INDEX, index_file("link"))
    (repository / "blobs").symlink_to(tmp_path / "private")
    (index.parent / "link").symlink_to("../../blobs/outside")
    assert "is a link out of the index's folder" in error_of(index)


def test_the_links_of_the_hugging_face_cache_are_followed(tmp_path: Path, sharded: Path) -> None:
    repository = tmp_path / "other disk" / "models--org--name"
    snapshot = repository / "snapshots" / "commit"
    snapshot.mkdir(parents=True)
    for number, file in enumerate(sharded.iterdir()):
        write(repository / "blobs" / str(number), file.read_bytes())
        (snapshot / file.name).symlink_to(f"../../blobs/{number}")
    (tmp_path / "hub").symlink_to("other disk")
    checkpoint = read_checkpoint([tmp_path / "hub" / "models--org--name" / "snapshots" / "commit"])
    assert shapes_of(checkpoint) == {"a": [1], "b": [2]}


def test_a_name_from_a_file_is_escaped_in_a_message(tmp_path: Path) -> None:
    assert r"'\x1b[2J'" in error_of(write(tmp_path / INDEX, index_file("\x1b[2J")))


def test_reading_safetensors_imports_nothing_slow(sharded: Path) -> None:
    script = """
import pathlib, sys
before = set(sys.modules)
from candle_ls.checkpoints import local
from candle_ls.checkpoints.hub import headers
local.read_checkpoint([pathlib.Path(sys.argv[1])])
print(*set(sys.modules) - before)
"""
    imported = subprocess.check_output([sys.executable, "-c", script, sharded], text=True).split()
    assert "candle_ls.checkpoints.safetensors" in imported
    assert not {"zipfile", "pickle", "numpy", "huggingface_hub", "concurrent", "candle_ls.checkpoints.gguf"} & {
        *imported
    }

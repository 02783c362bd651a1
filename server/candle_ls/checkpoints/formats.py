"""Tell one file's format from its first bytes, and hand it to that format's reader.

Readers other than safetensors' are imported when a file needs them, to keep the command's start short.
"""

import codecs
from typing import BinaryIO

from .limits import Budget
from .model import Checkpoint, CheckpointError
from .safetensors import LENGTH_SIZE, read_safetensors
from .shards import ShardIndex, read_index

_SNIFFED = 64
_LOOKALIKES = {
    (b"version https://git-lfs",): "a Git LFS pointer, not the weights; run `git lfs pull`",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        "a bare pickle, such as PyTorch wrote before 1.6; candle reads only the zip format, so load and save it again"
    ),
    (b"\x93NUMPY",): "a single NumPy array, which has no key; save it with `numpy.savez`",
    (b"lmgg", b"fmgg", b"tjgg"): "a GGML file, the format before GGUF; convert it to GGUF",
    (b"<!DOCTYPE", b"<!doctype", b"<html"): "a web page, not the weights; download the file itself",
}


def read_file(name: str, file: BinaryIO, file_size: int, budget: Budget) -> Checkpoint | ShardIndex:
    start = file.read(_SNIFFED)
    file.seek(0)
    if start.startswith(b"GGUF"):
        from .gguf import read_gguf

        return read_gguf(name, file, file_size, budget)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _read_zip(name, file, file_size, budget)
    # safetensors has no magic, and its length can begin like any of the formats below.
    if start[4:LENGTH_SIZE] == bytes(4) and start[LENGTH_SIZE:].lstrip().startswith(b"{"):
        return Checkpoint(name, "safetensors", read_safetensors(file, file_size, budget))
    if start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{") and b"\0" not in start:
        return read_index(file, file_size, budget)
    if len(start) <= LENGTH_SIZE:
        raise CheckpointError(f"truncated: the file has only {len(start)} bytes" if start else "the file is empty")
    for magics, cause in _LOOKALIKES.items():
        if start.startswith(magics):
            raise CheckpointError(cause)
    raise CheckpointError("not a safetensors, GGUF, PyTorch or npz file, nor a shard index")


def _read_zip(name: str, file: BinaryIO, file_size: int, budget: Budget) -> Checkpoint:
    from .archive import open_archive
    from .npz import read_npz
    from .pth import pickles, read_pth

    with open_archive(file, file_size, budget) as archive:
        return (read_pth if pickles(archive) else read_npz)(name, archive, budget)

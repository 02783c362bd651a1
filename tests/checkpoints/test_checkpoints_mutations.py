"""Seeded random files: a whole one gives back its shapes, and a mutated one a checkpoint or a CheckpointError."""

import io
import math
import random
import zipfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pytest
from checkpoint_files import (
    GGUF_ARRAY,
    GGUF_STRING,
    Shapes,
    gguf_array,
    gguf_start,
    gguf_tensor,
    gguf_value,
    npy_file,
    pickled_dict,
    pickled_tensor,
    pth_file,
    read,
    safetensors_file,
    shapes_of,
    with_length,
    zip_file,
)

from candle_ls.checkpoints.formats import read_file
from candle_ls.checkpoints.limits import Budget
from candle_ls.checkpoints.model import Checkpoint, CheckpointError

SPLICES = [b"", b"\0", b"\xff" * 4, b"\xff" * 8, b"\x7f", b"-", b"9", b"[", b"{}", b'"', b"null", b"1e9", b"(", b"t"]


def as_gguf(shapes: Shapes) -> bytes:
    words = gguf_value("words", GGUF_ARRAY, gguf_array(GGUF_STRING, 2) + with_length(b"a") * 2)
    tensors = b"".join(gguf_tensor(key, shape[::-1]) for key, shape in shapes.items())
    return gguf_start(len(shapes), 1) + words + tensors + bytes(32 + 4 * max(map(math.prod, shapes.values())))


def as_npz(shapes: Shapes) -> bytes:
    members = {f"{key}.npy": npy_file("".join(f"{dim}, " for dim in shape)) for key, shape in shapes.items()}
    return zip_file(members, zipfile.ZIP_DEFLATED)


def as_pickle(shapes: Shapes) -> bytes:
    strides = {key: [math.prod(shape[at + 1 :]) for at in range(len(shape))] for key, shape in shapes.items()}
    return pickled_dict({key: pickled_tensor(shape, strides[key]) for key, shape in shapes.items()})


def unchanged(data: bytes) -> bytes:
    return data


# What to mutate, and what to wrap it in afterwards: a zip file's checksum would hide a mutated pickle from its reader.
WRITERS: dict[str, tuple[Callable[[Shapes], bytes], Callable[[bytes], bytes]]] = {
    "safetensors": (safetensors_file, unchanged),
    "gguf": (as_gguf, unchanged),
    "npz": (as_npz, unchanged),
    "pth": (lambda shapes: pth_file(as_pickle(shapes)), unchanged),
    "pickle": (as_pickle, pth_file),
}


def random_shapes(rng: random.Random) -> dict[str, list[int]]:
    keys = ("".join(rng.choices('ab0._ "{é層🔥', k=rng.randint(1, 12))) for _ in range(rng.randint(1, 5)))
    return {key: [rng.randint(0, 3) for _ in range(rng.randint(0, 4))] for key in keys}


def mutated(data: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data))
        splice = rng.choice([rng.randbytes(1), rng.choice(SPLICES)])
        data = data[:at] + splice + data[at + rng.choice([0, 1, len(splice), len(splice)]) :]
    return data


@pytest.mark.parametrize("kind", WRITERS)
def test_random_shapes_come_back(tmp_path: Path, kind: str) -> None:
    rng, (encode, wrap) = random.Random(kind), WRITERS[kind]
    for _ in range(100):
        shapes = random_shapes(rng)
        assert shapes_of(read(tmp_path, wrap(encode(shapes)))) == shapes


@pytest.mark.parametrize("kind", WRITERS)
def test_a_mutated_file_is_read_or_refused(kind: str) -> None:
    rng, (encode, wrap) = random.Random(kind), WRITERS[kind]
    outcomes: Counter[str] = Counter()
    for _ in range(2_000):
        data = wrap(mutated(encode(random_shapes(rng)), rng))
        try:
            content = read_file("weights", io.BytesIO(data), len(data), Budget())
        except CheckpointError as error:
            assert str(error).isprintable()
            outcomes["refused"] += 1
        else:
            assert isinstance(content, Checkpoint)
            assert all(type(dim) is int and dim >= 0 for stored in content.tensors.values() for dim in stored.shape)
            outcomes["read"] += 1
    assert outcomes["read"] > 20 and outcomes["refused"] > 20

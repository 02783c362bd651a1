"""Writes a safetensors file that has a true header and a hole for its data."""

import json
import math
from pathlib import Path

F32_BYTES = 4


def write_hollow_checkpoint(path: Path, shapes: dict[str, list[int]]) -> Path:
    entries, size = {}, 0
    for key, shape in shapes.items():
        length = F32_BYTES * math.prod(shape)
        entries[key] = {"dtype": "F32", "shape": shape, "data_offsets": [size, size + length]}
        size += length
    header = json.dumps(entries).encode()
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.truncate(file.tell() + size)
    return path

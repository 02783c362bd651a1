"""Writes a safetensors file that has a true header and a hole for its data."""

import json
import math
from pathlib import Path


def write_hollow_checkpoint(path: Path, shapes: dict[str, list[int]], dtype: str = "F32") -> Path:
    entries, size = {}, 0
    bits = 8 if dtype == "BOOL" else int(dtype.lstrip("BFIU").partition("_")[0])
    for key, shape in shapes.items():
        length = bits // 8 * math.prod(shape)
        entries[key] = {"dtype": dtype, "shape": shape, "data_offsets": [size, size + length]}
        size += length
    header = json.dumps(entries).encode()
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.truncate(file.tell() + size)
    return path

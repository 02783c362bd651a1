"""The names of a checkpoint's parts, from a shard index or from their numbering."""

import posixpath
import re
from typing import BinaryIO, NamedTuple

from .bounded_json import parse_object
from .limits import FILES, HEADER_BYTES, JSON_BYTES, NAME_LENGTH, Budget
from .messages import quoted
from .model import CheckpointError

_NUMBERED = re.compile(r"(?s)(.*-)([0-9]{1,6})(-of-([0-9]{1,6})(?:\..*)?)")


class ShardIndex(NamedTuple):
    shards: list[str]  # relative to the index's folder


def read_index(file: BinaryIO, file_size: int, budget: Budget) -> ShardIndex:
    JSON_BYTES.check(file_size)
    return parse_index(file.read(file_size), budget)


def parse_index(data: bytes, budget: Budget) -> ShardIndex:
    """Only the file names count: candle's loaders open each of them and take whatever it holds."""
    budget.spend(HEADER_BYTES, len(data))
    weight_map = parse_object(data, budget).get("weight_map")
    if not isinstance(weight_map, dict) or set(map(type, weight_map.values())) != {str}:
        raise CheckpointError("JSON, but not a shard index: it has no `weight_map` from keys to file names")
    shards = set(weight_map.values())
    FILES.check(len(shards))
    for shard in shards:
        NAME_LENGTH.check(len(shard))
        if not stays_inside(shard):
            raise CheckpointError(f"the shard {quoted(shard)} is not a path inside the index's folder")
    return ShardIndex(sorted(set(map(posixpath.normpath, shards))))


def stays_inside(path: str) -> bool:
    """Whether a path with forward slashes stays below the folder that it is joined to, on any system."""
    return path.isprintable() and "\\" not in path and ":" not in path and not {"", ".."} & set(path.split("/"))


def series(name: str) -> str:
    """What `model-00001-of-00002.gguf` has in common with the other parts. Any other name is its own series."""
    numbered = _NUMBERED.fullmatch(name)
    return f"{numbered[1]}*{numbered[3]}" if numbered else name


def numbered_parts(name: str, first: int = 1) -> list[str]:
    """Every part of the series that `name` belongs to."""
    numbered = _NUMBERED.fullmatch(name)
    if numbered is None:
        return [name]
    stem, number, rest, count = numbered.groups()
    FILES.check(int(count))
    return [f"{stem}{part:0{len(number)}}{rest}" for part in range(first, first + int(count))] or [name]

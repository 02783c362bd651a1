"""The bounds on what reading one checkpoint may cost. docs/checkpoints.md lists them."""

from typing import NamedTuple

from .model import CheckpointError


class Limit(NamedTuple):
    most: int
    what: str

    def check(self, amount: int) -> None:
        if amount > self.most:
            raise self.exceeded()

    def exceeded(self) -> CheckpointError:
        return CheckpointError(f"over the limit of {self.most:,} {self.what}")


# Checked for each item.
JSON_BYTES = Limit(50_000_000, "bytes in one safetensors header or JSON file")
JSON_FILE_VALUES = Limit(4_000_000, "JSON keys and values in one file")
NAME_LENGTH = Limit(4_096, "characters in a name")
RANK = Limit(64, "dimensions in a tensor")
GGUF_NESTING = Limit(64, "levels of nested arrays")
NPY_HEADER_BYTES = Limit(10_000, "bytes in an array's header")
FOLDER_ENTRIES = Limit(200_000, "entries in a folder")

# Spent from a Budget.
FILES = Limit(10_000, "files")
HEADER_BYTES = Limit(128_000_000, "bytes of headers")
JSON_VALUES = Limit(8_000_000, "JSON keys and values")
SHAPES = Limit(200_000, "different shapes")
GGUF_ENTRIES = Limit(400_000, "GGUF tensors and metadata values")
GGUF_STRINGS = Limit(10_000_000, "strings in GGUF arrays")
ZIP_DIRECTORY_BYTES = Limit(8_000_000, "bytes of zip directories")
ZIP_CONTENT_BYTES = Limit(32_000_000, "bytes of pickles and array headers")
ZIP_MEMBERS = Limit(50_000, "arrays or pickles")
PICKLE_STEPS = Limit(5_000_000, "pickle steps")


class Budget:
    """The work left for one checkpoint.

    Each limit alone is worth the whole budget, so that neither many files nor many kinds of work multiply the time.
    """

    def __init__(self) -> None:
        self._used = 0.0
        self._shares: dict[Limit, float] = {}

    def spend(self, limit: Limit, amount: int = 1) -> None:
        share = amount / limit.most
        self._shares[limit] = self._shares.get(limit, 0.0) + share
        self._used += share
        if self._used > 1:
            raise max(self._shares, key=self._shares.__getitem__).exceeded()

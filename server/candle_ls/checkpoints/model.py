"""What every reader returns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

Format = Literal["safetensors", "gguf", "pth", "npz"]


class CheckpointError(Exception):
    """The source cannot be read. The message names the file and the cause."""


class Stored(NamedTuple):
    shape: tuple[int, ...]  # in candle's order
    dtype: str  # lower case: f32, bf16, i64, q4_k


class Metadata(NamedTuple):
    """A GGUF metadata value. An array holds its items only while it is short, and otherwise its length."""

    kind: str  # u8 … u64, i8 … i64, f32, f64, bool, string, array
    value: "int | float | bool | str | tuple[Metadata, ...]"


@dataclass(eq=False)
class Checkpoint:
    name: str  # short, for messages: model.safetensors, org/name
    format: Format
    tensors: Mapping[str, Stored]
    metadata: Mapping[str, Metadata] = field(default_factory=dict)
    # The inner dictionaries of a PyTorch file, which only `from_pth_with_state` enters.
    nested: Mapping[str, Mapping[str, Stored]] = field(default_factory=dict)
    # The files and folders whose change makes this stale. A config.json is listed even while it is absent.
    watched: tuple[Path, ...] = ()
    # The config.json beside it, if there is one.
    config: Path | None = None
    # Tensors that candle does not see in a PyTorch file or a split GGUF, each with a clause that says why.
    skipped: Mapping[str, str] = field(default_factory=dict)
    # Why candle would refuse the whole file although its header is readable, as a clause.
    refusal: str | None = None
    # Arrays that candle sees and cannot read, whatever their dtype, each with a clause that says why.
    unreadable: Mapping[str, str] = field(default_factory=dict)
    # Those of a zip file that are deflated. Whether candle reads them depends on the features of its zip crate.
    deflated: Collection[str] = ()

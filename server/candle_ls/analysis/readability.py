"""Which tensors of a checkpoint the user's candle cannot read, although their names and shapes are there."""

import re
from collections.abc import Iterator

from ..checkpoints.model import Checkpoint
from ..infer import Obstacle
from ..project.candle import CandleCrate
from ..project.workspace import Package

_READ_BY_EVERY_VERSION = frozenset({"u8", "u32", "i64", "f16", "bf16", "f32", "f64"})
# In the proved releases (safetensors.rs:290 and npy.rs:165).
_ALSO_READ = {"safetensors": {"u16", "i16", "i32", "f8_e4m3"}, "npz": {"i16", "i32", "bool"}}
_KEPT_AS_BYTES = frozenset({"f4", "f6_e2m3", "f6_e3m2", "f8_e8m0"})
_CONVERT = re.compile(rb"^fn convert\(.*?^}", re.M | re.S)
_DEFLATE_CRATE = "flate2"


def obstacles_in(checkpoint: Checkpoint, package: Package) -> dict[str, Obstacle]:
    """By key. A file that candle refuses as a whole has `refusal` instead."""
    found = dict(_by_dtype(checkpoint, package))
    if checkpoint.deflated and (obstacle := _deflation(package)):
        found |= dict.fromkeys(checkpoint.deflated, obstacle)
    for key, reason in checkpoint.unreadable.items():
        found[key] = _unless_changed(reason, package.candle_core)
    return found


def whole_file_obstacle(checkpoint: Checkpoint, package: Package) -> Obstacle | None:
    return _unless_changed(checkpoint.refusal, package.candle_core) if checkpoint.refusal else None


def _unless_changed(reason: str, core: CandleCrate) -> Obstacle:
    if core.is_proved:
        return Obstacle(reason, True)
    return Obstacle(f"{reason} (that holds for candle-core 0.11, and {core.label} may differ)", False)


def _by_dtype(checkpoint: Checkpoint, package: Package) -> Iterator[tuple[str, Obstacle]]:
    if checkpoint.format not in _ALSO_READ:
        return
    for dtype in sorted({stored.dtype for stored in checkpoint.tensors.values()} - _READ_BY_EVERY_VERSION):
        if obstacle := _dtype_obstacle(checkpoint.format, dtype, package):
            yield from ((key, obstacle) for key, stored in checkpoint.tensors.items() if stored.dtype == dtype)


def _dtype_obstacle(format: str, dtype: str, package: Package) -> Obstacle | None:
    core, subject = package.candle_core, f"its dtype is {dtype.upper()}"
    listed = _dtypes_in_source(package) if format == "safetensors" and not core.is_proved else None
    if dtype in _KEPT_AS_BYTES and (listed is None or dtype in listed):
        return Obstacle(f"{subject}, which candle keeps as raw bytes and cannot convert to another dtype", False)
    if listed is not None:
        return None if dtype in listed else Obstacle(f"{subject}, which {core.label} does not read", True)
    if dtype not in _ALSO_READ[format]:
        return _unless_changed(f"{subject}, which candle does not read", core)
    return None if core.is_proved else Obstacle(f"{subject}, which {core.label} may not read", False)


def _dtypes_in_source(package: Package) -> set[str] | None:
    """Those that have an arm in candle-core's `convert`."""
    folder = package.candle_core.folder
    text = package.project.files.get(folder / "src/safetensors.rs").text if folder else b""
    function = _CONVERT.search(re.sub(rb"//.*", b"", text))
    names = {name.decode().lower() for name in re.findall(rb"Dtype::(\w+)", function[0])} if function else set()
    return names if names >= _READ_BY_EVERY_VERSION else None


def _deflation(package: Package) -> Obstacle | None:
    """candle turns the zip crate's `deflate` off, but any other dependency may turn it on."""
    sources = package.project.sources
    if sources.is_locked_with("zip", _DEFLATE_CRATE):
        return None
    reason = "it is compressed, and candle reads only stored members; save the file without compression"
    members = package.project.members.values()
    names_zip = any(wanted.package == "zip" for member in members for wanted in member.dependencies.values())
    if names_zip and not sources.locked:
        return Obstacle(f"{reason}, or run `cargo fetch` so that Cargo.lock shows the features of `zip`", False)
    return _unless_changed(reason, package.candle_core)

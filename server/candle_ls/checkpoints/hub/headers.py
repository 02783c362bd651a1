"""Checkpoints named hf://…: from the Hugging Face cache, else from our header cache, else from the Hub."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..messages import naming
from ..model import Checkpoint, CheckpointError
from .cache import HeaderCache
from .downloads import download_paths, read_downloaded
from .source import HubSource, parse_source


def read_hub(source: str, *, network: bool, progress: Callable[[str], None] | None = None) -> Checkpoint:
    """Read hf://org/name[@revision][/file]. `progress` is called on this thread, and only if the Hub is asked."""
    with naming(source):
        parsed = parse_source(source)
        checkpoint = _read(parsed, network, progress or (lambda _: None))
    checkpoint.name = parsed.name
    return checkpoint


def downloaded_paths(source: str) -> list[Path]:
    """The files of the Hugging Face cache on which `read_hub` depends, whether or not they exist."""
    with suppress(CheckpointError):
        return download_paths(parse_source(source))
    return []


def header_paths(source: str) -> list[Path]:
    """The same for the header cache."""
    with suppress(CheckpointError):
        return HeaderCache(parse_source(source)).paths()
    return []


def _read(source: HubSource, network: bool, progress: Callable[[str], None]) -> Checkpoint:
    download_fault = ""
    try:
        downloaded = read_downloaded(source)
    except CheckpointError as error:  # usually a download of only some files
        downloaded, download_fault = None, f" (in the Hugging Face cache, {error})"
    # Weights downloaded without their config are worth completing, which only safetensors allows.
    if downloaded and (downloaded.config or downloaded.format != "safetensors"):
        return downloaded

    cache = HeaderCache(source)
    commit = cache.last_commit()
    cached = cache.load(commit) if commit else None
    if cached and cache.is_fresh():
        return cached

    failure = CheckpointError("not in the Hugging Face cache or the header cache, and the network is not used")
    if network:
        from .fetch import fetch  # brings in huggingface_hub, which is slow to import

        try:
            return fetch(source, cache, progress)
        except CheckpointError as error:
            failure = error
    if second_best := cached or downloaded:
        return second_best
    raise CheckpointError(f"{failure}{download_fault}")

"""Reads checkpoints and configs, and keeps them until their files change."""

import json
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..checkpoints.model import Checkpoint, CheckpointError
from ..infer.values import Json
from ..project.files import Files, Stamp, stamp_of

HUB = "hf://"
_RETRY_SECONDS = 120  # after a fetch fails in the editor


class InputError(Exception):
    """A checkpoint, a config or a name that cannot be used. The message says which, and why."""


class NotYet(Exception):
    """The checkpoint is being fetched."""


class _Kept(NamedTuple):
    result: Checkpoint | str  # a string says why it cannot be read
    stamps: dict[Path, Stamp]
    expires: float = math.inf

    @property
    def is_stale(self) -> bool:
        return time.monotonic() > self.expires or any(stamp_of(path) != stamp for path, stamp in self.stamps.items())


def read_hub(source: str, network: bool, progress: Callable[[str], None] | None = None) -> Checkpoint:
    from ..checkpoints import hub

    return hub.read_hub(source, network=network, progress=progress)


class Inputs:
    """`fetch` gets an `hf://` that the user wrote. The server's raises NotYet, and calls `deliver` later."""

    def __init__(self, files: Files, fetch: Callable[[str], Checkpoint]) -> None:
        self._files = files
        self._fetch = fetch
        self._checkpoints: dict[tuple[str, ...], _Kept] = {}
        self._existing: dict[Path, bool] = {}
        self._configs: dict[Path, tuple[bytes, Json]] = {}

    def checkpoint(self, sources: tuple[str, ...], folder: Path) -> Checkpoint:
        if any(source.startswith(HUB) for source in sources):
            parts = [self._kept((source if source.startswith(HUB) else str(folder / source),)) for source in sources]
            return parts[0] if len(parts) == 1 else _together(parts)
        return self._kept(tuple(str(folder / source) for source in sources))

    def exists(self, path: Path) -> bool:
        """`poll` reports when the answer changes."""
        return self._existing.setdefault(path, stamp_of(path) is not None)

    def cached_on_disk(self, source: str) -> Checkpoint | None:
        """A model that the code names, if it was downloaded. The network is never asked."""
        key = ("cached", source)
        if key not in self._checkpoints:
            self._keep(key, lambda: read_hub(source, False), [])
        result = self._checkpoints[key].result
        return None if isinstance(result, str) else result

    def _kept(self, sources: tuple[str, ...]) -> Checkpoint:
        if sources not in self._checkpoints:
            if sources[0].startswith(HUB):
                self._keep(sources, lambda: self._fetch(sources[0]), [])
            else:
                from ..checkpoints.local import read_checkpoint

                paths = list(map(Path, sources))
                self._keep(sources, lambda: read_checkpoint(paths), [*paths, *(path.parent for path in paths)])
        result = self._checkpoints[sources].result
        if isinstance(result, str):
            raise InputError(result)
        return result

    def _keep(self, key: tuple[str, ...], read: Callable[[], Checkpoint], named: list[Path]) -> None:
        stamps = {path: stamp_of(path) for path in named}
        try:
            checkpoint = read()
        except CheckpointError as error:
            self._checkpoints[key] = _Kept(str(error), stamps)
        else:
            self._checkpoints[key] = _Kept(
                checkpoint, {path: stamps.get(path) or stamp_of(path) for path in checkpoint.watched}
            )

    def deliver(self, source: str, result: Checkpoint | str) -> None:
        """A string says why it could not be fetched."""
        expires = time.monotonic() + _RETRY_SECONDS if isinstance(result, str) else math.inf
        self._checkpoints[(source,)] = _Kept(result, {}, expires)

    def forget_hub(self) -> None:
        self._checkpoints = {key: kept for key, kept in self._checkpoints.items() if not key[0].startswith(HUB)}

    def poll(self) -> bool:
        """Forgets the checkpoints whose files changed, and says whether there were any."""
        stale = [key for key, kept in self._checkpoints.items() if kept.is_stale]
        for key in stale:
            del self._checkpoints[key]
        before, self._existing = self._existing, {path: stamp_of(path) is not None for path in self._existing}
        return bool(stale) or before != self._existing

    def config(self, path: Path) -> Json:
        """`NaN` and `Infinity` are taken, since Python writes them into published configs."""
        file = self._files.get(path)
        if file.problem:
            raise InputError(f"cannot read {path}: {file.problem}")
        if path not in self._configs or self._configs[path][0] != file.text:
            try:
                self._configs[path] = file.text, Json(json.loads(file.text))
            except (ValueError, RecursionError) as error:
                raise InputError(f"{path} is not valid JSON: {error}") from None
        return self._configs[path][1]


def _together(parts: list[Checkpoint]) -> Checkpoint:
    tensors = {key: stored for part in parts for key, stored in part.tensors.items()}
    first = parts[0]
    return Checkpoint(
        f"{first.name} and {len(parts) - 1} more", first.format, tensors, first.metadata, config=first.config
    )

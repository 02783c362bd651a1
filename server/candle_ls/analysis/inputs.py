"""Reads checkpoints and configs, and keeps them until their files change."""

import math
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from ..checkpoints.model import Checkpoint, CheckpointError
from ..infer import Format, Json
from ..project.files import Files, Stamp, stamp_of
from .config_formats import format_of, parse_config

HUB = "hf://"
_CACHED = "cached"  # starts the key of a Hub model that is never fetched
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
    from ..checkpoints.hub import headers

    return headers.read_hub(source, network=network, progress=progress)


class Inputs:
    """`fetch` gets an `hf://` that the user wrote. The server's raises NotYet, and calls `deliver` later."""

    def __init__(self, files: Files, fetch: Callable[[str], Checkpoint]) -> None:
        self._files = files
        self._fetch = fetch
        self._checkpoints: dict[tuple[str, ...], _Kept] = {}
        self._before_fetch: dict[str, dict[Path, Stamp]] = {}
        self._existing: dict[Path, bool] = {}
        self._configs: dict[tuple[Path, Format], tuple[bytes, Json]] = {}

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
        try:
            return self._kept((_CACHED, source))
        except InputError:
            return None

    def _kept(self, key: tuple[str, ...]) -> Checkpoint:
        if key not in self._checkpoints:
            self._checkpoints[key] = self._read(key)
        result = self._checkpoints[key].result
        if isinstance(result, str):
            raise InputError(result)
        return result

    def _read(self, key: tuple[str, ...]) -> _Kept:
        """Stamps are taken first, so that a file which changes during the read is read again."""
        if key[-1].startswith(HUB):
            return self._read_hub(key[-1], may_fetch=key[0] != _CACHED)
        from ..checkpoints.folders import nearby, read_local

        paths = list(map(Path, key))
        stamps = _stamps(near for path in paths for near in nearby(path))
        try:
            checkpoint = read_local(paths)
        except CheckpointError as error:
            return _Kept(str(error), stamps)
        return _Kept(checkpoint, {path: stamps.get(path) or stamp_of(path) for path in checkpoint.watched})

    def _read_hub(self, source: str, may_fetch: bool) -> _Kept:
        from ..checkpoints.hub.headers import downloaded_paths

        stamps = _stamps(downloaded_paths(source))
        try:
            return self._from_hub(source, self._fetch(source) if may_fetch else read_hub(source, False), stamps)
        except CheckpointError as error:
            return self._from_hub(source, str(error), stamps)
        except NotYet:
            self._before_fetch.setdefault(source, stamps)
            raise

    def _from_hub(self, source: str, result: Checkpoint | str, downloads: dict[Path, Stamp]) -> _Kept:
        """The header cache is stamped last: the fetch itself writes it, which is no reason to fetch again."""
        from ..checkpoints.hub.cache import Uncached
        from ..checkpoints.hub.headers import header_paths

        if isinstance(result, Uncached) and result.config:
            self._files.set_buffer(result.config, result.config_text)
        watched = () if isinstance(result, str) else result.watched
        return _Kept(result, _stamps(watched) | downloads | _stamps(header_paths(source)))

    def deliver(self, source: str, result: Checkpoint | str) -> None:
        """A string says why it could not be fetched."""
        kept = self._from_hub(source, result, self._before_fetch.pop(source, {}))
        expires = time.monotonic() + _RETRY_SECONDS if isinstance(result, str) else math.inf
        self._checkpoints[(source,)] = kept._replace(expires=expires)

    def expire(self, source: str) -> None:
        """It is read again after the next `poll`."""
        if kept := self._checkpoints.get((source,)):
            self._checkpoints[(source,)] = kept._replace(expires=-math.inf)

    def forget_hub(self) -> None:
        self._checkpoints = {key: kept for key, kept in self._checkpoints.items() if not key[0].startswith(HUB)}

    def poll(self) -> bool:
        """Takes in the checkpoints whose files changed, and says whether any of them is different now."""
        stale = [key for key, kept in self._checkpoints.items() if kept.is_stale]
        differing = [key for key in stale if self._read_again(key)]
        before, self._existing = self._existing, {path: stamp_of(path) is not None for path in self._existing}
        return bool(differing) or before != self._existing

    def _read_again(self, key: tuple[str, ...]) -> bool:
        """Whether it differs. Saving a model in training, or any file beside it, changes no header."""
        old = self._checkpoints.pop(key)
        if key[0].startswith(HUB):
            return True  # it is fetched again only if a binding still names it
        new = self._read(key)
        is_same = _contents(new.result) == _contents(old.result)
        self._checkpoints[key] = new._replace(result=old.result) if is_same else new
        return not is_same

    def config(self, path: Path, written_in: Format | None = None) -> Json:
        """`NaN` and `Infinity` are taken, since Python writes them into published configs."""
        file, written_in = self._files.get(path), written_in or format_of(path)
        if file.problem:
            raise InputError(f"cannot read {path}: {file.problem}")
        key = path, written_in
        if key not in self._configs or self._configs[key][0] != file.text:
            try:
                self._configs[key] = file.text, Json(parse_config(file.text, written_in))
            except (ValueError, RecursionError) as error:
                reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
                if written_in == "json":
                    raise InputError(f"{path} is not valid JSON: {reason}") from None
                raise InputError(f"cannot read {path} as {written_in.upper()}: {reason}") from None
        return self._configs[key][1]


def _stamps(paths: Iterable[Path]) -> dict[Path, Stamp]:
    return {path: stamp_of(path) for path in paths}


def _contents(result: Checkpoint | str) -> object:
    return result if isinstance(result, str) else vars(result) | {"watched": ()}


def _together(parts: list[Checkpoint]) -> Checkpoint:
    tensors = {key: stored for part in parts for key, stored in part.tensors.items()}
    first = parts[0]
    return Checkpoint(
        f"{first.name} and {len(parts) - 1} more", first.format, tensors, first.metadata, config=first.config
    )

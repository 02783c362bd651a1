"""The headers fetched from the Hub, kept by commit. docs/checkpoints.md describes the files."""

import json
import os
import sys
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from ..choose import CONFIG_NAME
from ..model import Checkpoint, Stored
from .downloads import read_ref
from .source import COMMIT, HubSource

_FORMAT_VERSION = 1
_REF_LIFETIME_SECONDS = 24 * 60 * 60


@dataclass(eq=False)
class Uncached(Checkpoint):
    """The cache could not be written, so the text of `config` is here instead of on disk."""

    config_text: bytes = b""


class HeaderCache:
    """The entries of one source."""

    def __init__(self, source: HubSource) -> None:
        self._source = source
        self._folder = _user_cache_folder() / "candle-ls" / "hub" / source.folder_name
        self._ref = self._folder / "refs" / _file_name(f"{source.revision}:{source.path}")
        self._pinned = COMMIT.fullmatch(source.revision) is not None

    def last_commit(self) -> str | None:
        return self._source.revision if self._pinned else read_ref(self._ref)

    def paths(self) -> list[Path]:
        commit = self.last_commit()
        return [self._ref, *(self._files(commit) if commit else ())]

    def is_fresh(self) -> bool:
        """Whether the revision can be taken not to have moved since `last_commit`."""
        try:
            return self._pinned or abs(time.time() - self._ref.stat().st_mtime) < _REF_LIFETIME_SECONDS
        except OSError:
            return False

    def load(self, commit: str) -> Checkpoint | None:
        """None if the entry is absent, damaged or in another version of the format."""
        headers, config = self._files(commit)
        try:
            seal, _, body = headers.read_bytes().partition(b"\n")
            if seal != _seal(body, config.read_bytes() if config.exists() else b""):
                return None
        except OSError:
            return None
        entry = json.loads(body)
        kinds = [Stored(tuple(shape), dtype) for shape, dtype in entry["kinds"]]
        return self._checkpoint(commit, {key: kinds[kind] for key, kind in entry["tensors"].items()})

    def store(self, commit: str, tensors: Mapping[str, Stored], config_text: bytes | None) -> Checkpoint:
        kinds = {stored: number for number, stored in enumerate(dict.fromkeys(tensors.values()))}
        entry = {"kinds": list(kinds), "tensors": {key: kinds[stored] for key, stored in tensors.items()}}
        body = json.dumps(entry, separators=(",", ":")).encode()
        headers, config = self._files(commit)
        try:
            if config_text is None:
                config.unlink(missing_ok=True)
            else:
                _write_atomically(config, config_text)
            _write_atomically(headers, _seal(body, config_text or b"") + b"\n" + body)
        except OSError:
            if config_text is None:
                return Checkpoint(self._source.name, "safetensors", tensors)
            return Uncached(self._source.name, "safetensors", tensors, config=config, config_text=config_text)
        return self._checkpoint(commit, tensors)

    def remember(self, commit: str) -> None:
        if not self._pinned:
            with suppress(OSError):  # the revision is then looked up again next time
                _write_atomically(self._ref, commit.encode())

    def _files(self, commit: str) -> tuple[Path, Path]:
        entry = self._folder / commit / _file_name(f"/{self._source.path}")
        return entry / "headers", entry / CONFIG_NAME

    def _checkpoint(self, commit: str, tensors: Mapping[str, Stored]) -> Checkpoint:
        headers, config = self._files(commit)
        return Checkpoint(
            self._source.name,
            "safetensors",
            tensors,
            watched=(self._ref, headers, config),
            config=config if config.exists() else None,
        )


def _file_name(text: str) -> str:
    return quote(text, safe="")


def _seal(body: bytes, config_text: bytes) -> bytes:
    return b"candle-ls headers %d %08x" % (_FORMAT_VERSION, zlib.crc32(config_text, zlib.crc32(body)))


def _write_atomically(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _user_cache_folder() -> Path:
    usual = {"darwin": "~/Library/Caches", "win32": os.environ.get("LOCALAPPDATA", "~/AppData/Local")}
    return Path(os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or usual.get(sys.platform, "~/.cache")))

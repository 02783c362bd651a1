"""Checkpoints on disk: a file, several files, a shard index or a folder."""

import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from .choose import CONFIG_NAME, choose_files
from .formats import read_file
from .limits import FILES, FOLDER_ENTRIES, Budget
from .messages import naming, quoted
from .model import Checkpoint, CheckpointError, Stored
from .shards import ShardIndex, numbered_parts


def read_checkpoint(paths: Sequence[Path]) -> Checkpoint:
    """Read the paths as one checkpoint. For a repeated key the last file wins, as in candle."""
    if not paths:
        raise CheckpointError("no checkpoint was given")
    reader = _Reader()
    parts: dict[Path, Checkpoint] = {}
    for given in paths:
        for path, part in reader.parts(given):
            if part.format != "gguf":
                parts.pop(path, None)  # a file named twice counts where it comes last
            parts[path] = part
    merged = _merge(parts)
    configs = dict.fromkeys((path if os.path.isdir(path) else path.parent) / CONFIG_NAME for path in paths)
    merged.name = _short_name(paths[0]) + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
    merged.config = next(filter(os.path.isfile, configs), None)
    merged.watched = tuple(dict.fromkeys([*paths, *reader.files, *configs]))
    return merged


class _Reader:
    """Follows folders, indexes and split files to the files that hold tensors, and reads each of them once."""

    def __init__(self) -> None:
        self._budget = Budget()
        self.files: dict[Path, Checkpoint | ShardIndex] = {}

    def parts(self, path: Path) -> Iterator[tuple[Path, Checkpoint]]:
        if not os.path.isdir(path):
            yield from self._parts_of_file(path)
            return
        with naming(path):
            names = choose_files(_file_names(path))
        if len(names) == 1 or names[0].endswith(".gguf"):
            yield from self._parts_of_file(path / names[0])
        else:
            yield from (self._shard(path, name, named_by=path) for name in names)

    def _parts_of_file(self, path: Path) -> Iterator[tuple[Path, Checkpoint]]:
        content = self._read(path)
        if isinstance(content, ShardIndex):
            roots = _shard_roots(path)
            for name in content.shards:
                if not any(map(_real(path.parent / name).is_relative_to, roots)):
                    raise CheckpointError(
                        f"{path}: the shard {quoted(name)} is a link out of the index's folder; name the shards instead"
                    )
                yield self._shard(path.parent, name, named_by=path)
        else:
            yield path, content
            others = numbered_parts(path.name) if _split_count(content) > 1 else ()
            for name in others:
                if name != path.name and os.path.exists(path.parent / name):
                    yield self._shard(path.parent, name, named_by=path)

    def _shard(self, folder: Path, name: str, named_by: Path) -> tuple[Path, Checkpoint]:
        path = folder / name
        if not os.path.exists(path):
            raise CheckpointError(f"{named_by}: the shard {quoted(name)} is absent")
        content = self._read(path)
        if isinstance(content, ShardIndex):
            raise CheckpointError(f"{named_by}: the shard {quoted(name)} is itself an index")
        return path, content

    def _read(self, path: Path) -> Checkpoint | ShardIndex:
        if path not in self.files:
            with naming(path):
                self._budget.spend(FILES)
                size = _regular_size(path)
                with path.open("rb", buffering=0) as file:
                    self.files[path] = read_file(path.name, file, size, self._budget)
        return self.files[path]


def _regular_size(path: Path) -> int:
    """Asked before opening, which would wait for ever on a FIFO."""
    try:
        status = path.stat()
    except ValueError:
        raise CheckpointError("not a valid path") from None
    if not stat.S_ISREG(status.st_mode):
        raise CheckpointError("not a regular file")
    return status.st_size


def _file_names(folder: Path) -> set[str]:
    with os.scandir(folder) as listing:
        entries = list(islice(listing, FOLDER_ENTRIES.most + 1))
    FOLDER_ENTRIES.check(len(entries))
    return {entry.name for entry in entries if not entry.is_dir(follow_symlinks=False)}


def _shard_roots(index: Path) -> list[Path]:
    """Where links may lead: the index's folder, and the Hugging Face cache if the index is in one."""
    folder = _real(index.parent)
    repositories = [
        parent.parent
        for parent in (folder, *folder.parents)
        if parent.name == "snapshots" and parent.parent.name.startswith("models--")
    ]
    # Not resolved: any folder can be laid out like the cache, with a `blobs` that is a link to anywhere.
    return [folder, *(store / "blobs" for repository in repositories for store in (repository, repository.parent))]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links


def _split_count(part: Checkpoint) -> int:
    count = part.metadata.get("split.count")
    return count.value if count and count.kind != "array" and isinstance(count.value, int) else 1


def _short_name(path: Path) -> str:
    return Path(os.path.abspath(path)).name


def _merge(parts: dict[Path, Checkpoint]) -> Checkpoint:
    first = next(iter(parts.values()))
    if len(parts) == 1:
        return first
    for path, part in parts.items():
        if part.format != first.format:
            raise CheckpointError(f"{path}: a {part.format} file cannot be merged with {first.format} ({first.name})")
    if first.format == "gguf":
        return _first_gguf_alone(list(parts.values()))
    tensors: dict[str, Stored] = {}
    nested: dict[str, dict[str, Stored]] = {}
    skipped: dict[str, str] = {}
    unreadable: dict[str, str] = {}
    deflated: set[str] = set()
    for part in parts.values():
        tensors.update(part.tensors)
        skipped.update(part.skipped)
        unreadable.update(part.unreadable)
        deflated.update(part.deflated)
        for key, inner in part.nested.items():
            nested.setdefault(key, {}).update(inner)
    return replace(first, tensors=tensors, nested=nested, skipped=skipped, unreadable=unreadable, deflated=deflated)


def _first_gguf_alone(parts: list[Checkpoint]) -> Checkpoint:
    """candle opens one GGUF file, and does not go on to the other parts of a split one."""
    first, *others = parts
    skipped: dict[str, str] = {}
    for part in others:
        reason = f"it is in {part.name}, and candle opens only one GGUF file; join them with `llama-gguf-split --merge`"
        skipped |= {key: reason for key in part.tensors if key not in first.tensors}
    return replace(first, skipped=skipped)

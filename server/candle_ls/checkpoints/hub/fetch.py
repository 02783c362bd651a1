"""Fetch the safetensors headers and the config.json of a model on the Hub."""

import posixpath
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from ..choose import CONFIG_NAME, choose_in_tree
from ..limits import FILES, Budget
from ..messages import naming, quoted
from ..model import Checkpoint, CheckpointError, Stored
from ..safetensors import LENGTH_SIZE, header_length, parse_header
from ..shards import parse_index
from .cache import HeaderCache
from .client import HubClient, Listing
from .source import HubSource

# Holds most headers, which then take one request.
_FIRST_REQUEST_BYTES = 100_000
_PARALLEL_REQUESTS = 8


def fetch(source: HubSource, cache: HeaderCache, progress: Callable[[str], None]) -> Checkpoint:
    progress(f"Looking up {source.repository}")
    client = HubClient(source.repository)
    listing = client.listing(source.revision)
    checkpoint = cache.load(listing.commit)
    if checkpoint is None:
        model = _Model(client, listing)
        folder, names = model.choose(source.path)
        tensors = model.tensors(model.shards(folder, names), progress)
        checkpoint = cache.store(listing.commit, tensors, model.config(folder))
    cache.remember(listing.commit)
    return checkpoint


class _Model:
    """One commit of one repository."""

    def __init__(self, client: HubClient, listing: Listing) -> None:
        self._client = client
        self._commit, self._files = listing
        self._budget = Budget()

    def choose(self, path: str) -> tuple[str, list[str]]:
        """The folder that `path` means, and the checkpoint's files in it."""
        if path in self._files:
            return posixpath.dirname(path), [posixpath.basename(path)]
        start = f"{path}/" if path else ""
        inside = {file.removeprefix(start) for file in self._files if file.startswith(start)}
        if path and not inside:
            raise CheckpointError("no such file or folder in the model")
        return path, choose_in_tree(inside)

    def shards(self, folder: str, names: list[str]) -> list[str]:
        if names[0].endswith(".json"):
            with naming(quoted(names[0])):
                index = self._client.whole_file(self._commit, posixpath.join(folder, names[0]))
                names = parse_index(index, self._budget).shards
        paths = [posixpath.join(folder, name) for name in names]
        self._budget.spend(FILES, len(paths))
        for path in paths:
            if path not in self._files:
                raise CheckpointError(f"the shard {quoted(path)} is absent")
            if not path.endswith(".safetensors"):
                raise CheckpointError(
                    f"only safetensors headers can be fetched; get {quoted(path)} with `hf download` first"
                )
        return paths

    def tensors(self, paths: list[str], progress: Callable[[str], None]) -> dict[str, Stored]:
        tensors: dict[str, Stored] = {}
        progress(f"Fetching headers: 0 of {len(paths)}")
        pool = ThreadPoolExecutor(_PARALLEL_REQUESTS)
        try:
            for done, part in enumerate(pool.map(self._header, paths), start=1):
                tensors.update(part)
                progress(f"Fetching headers: {done} of {len(paths)}")
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return tensors

    def config(self, folder: str) -> bytes | None:
        path = posixpath.join(folder, CONFIG_NAME)
        if path not in self._files:
            return None
        with naming(quoted(path)):
            return self._client.whole_file(self._commit, path)

    def _header(self, path: str) -> dict[str, Stored]:
        with naming(quoted(path)):
            data, file_size = self._client.start_of_file(self._commit, path, _FIRST_REQUEST_BYTES)
            if file_size is None:
                raise CheckpointError("the Hub did not state the file's size")
            end = LENGTH_SIZE + header_length(data, file_size, self._budget)
            if end > len(data):
                data = self._client.start_of_file(self._commit, path, end).data
            return parse_header(data[LENGTH_SIZE:end], file_size, self._budget)

"""What lies around a checkpoint on disk, for when the checkpoint itself cannot be read."""

import os
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

from .choose import choose_in_tree
from .local import read_checkpoint
from .messages import naming
from .model import Checkpoint, CheckpointError

_MAX_NEARBY = 2000  # an editor looks at each of them every second


def read_local(paths: Sequence[Path]) -> Checkpoint:
    """As `read_checkpoint`, but the error for a folder of several models names its sub-folders."""
    try:
        return read_checkpoint(paths)
    except CheckpointError:
        for folder in filter(os.path.isdir, paths):
            paths_inside = nearby(folder)
            files = {path.relative_to(folder).as_posix() for path in paths_inside if not os.path.isdir(path)}
            if len(paths_inside) < _MAX_NEARBY and any("/" in file for file in files):
                with naming(folder):
                    choose_in_tree(files)
        raise


def nearby(path: Path) -> list[Path]:
    """The path and whatever may be one of its shards. A file that grows in place leaves its folder's stamp alone."""
    if not os.path.exists(path):
        return [path]
    folder = path if os.path.isdir(path) else path.parent
    inside = chain(folder.glob("*"), folder.glob("*/*"))
    return [path, folder, *islice(inside, _MAX_NEARBY)]

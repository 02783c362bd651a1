"""Whole files in the Hugging Face cache, found without huggingface_hub, which is slow to import."""

import os
from pathlib import Path

from .hub_source import COMMIT, HubSource
from .local import read_checkpoint
from .model import Checkpoint


def read_downloaded(source: HubSource) -> Checkpoint | None:
    """None if nothing of the source is there; CheckpointError if what is there is no whole checkpoint."""
    repository = _cache_folder() / source.folder_name
    ref = repository / "refs" / source.revision
    commit = source.revision if COMMIT.fullmatch(source.revision) else read_ref(ref)
    if commit is None:
        return None
    path = repository / "snapshots" / commit / source.path
    if not os.path.exists(path):
        return None
    checkpoint = read_checkpoint([path])
    checkpoint.watched += (ref,)
    return checkpoint


def read_ref(ref: Path) -> str | None:
    """The commit that a ref file names, or None if the file is absent or damaged."""
    try:
        commit = ref.read_text(encoding="ascii").strip()
    except (OSError, ValueError):
        return None
    return commit if COMMIT.fullmatch(commit) else None


def _cache_folder() -> Path:
    home = os.environ.get("HF_HOME") or os.path.join(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    folder = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE") or os.path.join(home, "hub")
    return Path(os.path.expandvars(os.path.expanduser(folder)))

"""Whole files in the Hugging Face cache, found without huggingface_hub, which is slow to import."""

import os
from pathlib import Path

from ..folders import nearby, read_local
from ..model import Checkpoint
from .source import COMMIT, HubSource


def read_downloaded(source: HubSource) -> Checkpoint | None:
    """None if nothing of the source is there; CheckpointError if what is there is no whole checkpoint."""
    path = _snapshot_path(source)
    if path is None or not os.path.exists(path):
        return None
    checkpoint = read_local([path])
    checkpoint.watched += (_ref(source),)
    return checkpoint


def download_paths(source: HubSource) -> list[Path]:
    """What changes when the source is downloaded, updated or deleted."""
    path = _snapshot_path(source)
    return [_ref(source), *(nearby(path) if path else ())]


def _ref(source: HubSource) -> Path:
    return _cache_folder() / source.folder_name / "refs" / source.revision


def _snapshot_path(source: HubSource) -> Path | None:
    commit = source.revision if COMMIT.fullmatch(source.revision) else read_ref(_ref(source))
    return _cache_folder() / source.folder_name / "snapshots" / commit / source.path if commit else None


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

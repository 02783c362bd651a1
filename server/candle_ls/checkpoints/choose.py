"""Which of a folder's files are its checkpoint, on disk and on the Hub alike."""

import re
from collections.abc import Collection

from .messages import quoted
from .model import CheckpointError
from .shards import numbered_parts, series

CONFIG_NAME = "config.json"

_ENDINGS_BY_PREFERENCE = (
    (".safetensors.index.json",),
    (".safetensors",),
    (".gguf",),
    (".index.json",),
    (".pth", ".pt", ".bin", ".ckpt"),
    (".npz",),
)
# What transformers and diffusers call the main weights, as opposed to a variant, an adapter or an optimizer.
_USUAL = re.compile(r"(model|pytorch_model|diffusion_pytorch_model)(-\*-of-[0-9]+)?\.[a-z]+(\.index\.json)?")
# What peft and transformers' Trainer save beside a model.
_ADAPTER = re.compile(r"adapter_model\b.*")
_TRAINING_STATE = re.compile(r"(training_args|optimizer|scheduler|scaler|rng_state(_[0-9]+)?)\.[a-z]+")
_LISTED = 4
_LISTED_FOLDERS = 12


def choose_in_tree(paths: Collection[str]) -> list[str]:
    """Given the files of the sub-folders too, an error names those that hold a model, as a diffusers pipeline's do."""
    try:
        return choose_files({path for path in paths if "/" not in path})
    except CheckpointError as error:
        folders = sorted({path.partition("/")[0] for path in paths if "/" in path and _is_checkpoint(path)})
        if not folders:
            raise
        raise CheckpointError(f"{error}; name one of its sub-folders: {_listed(folders, _LISTED_FOLDERS)}") from None


def choose_files(names: Collection[str]) -> list[str]:
    """One index, one file, or every part of one numbered series, whether or not each part is there."""
    names = _most_wanted(names)
    for endings in _ENDINGS_BY_PREFERENCE:
        fitting = sorted((name for name in names if name.endswith(endings)), reverse=True)
        first_parts = {series(name): name for name in fitting}
        candidates = [name for pattern, name in first_parts.items() if _USUAL.fullmatch(pattern)]
        candidates = sorted(candidates or first_parts.values())
        if len(candidates) > 1:
            listed = _listed(candidates, _LISTED)
            raise CheckpointError(f"holds {len(candidates)} checkpoints ({listed}); name the one to use")
        if candidates:
            # Merging shards often leaves their index behind, so the whole file wins, as in transformers.
            whole = candidates[0].removesuffix(".index.json")
            return _whole_series(whole if whole in names else candidates[0], names)
    raise CheckpointError("holds no safetensors, GGUF, PyTorch or npz file")


def _most_wanted(names: Collection[str]) -> set[str]:
    """A model's own weights come before an adapter in any format, and both before the state of a training run."""
    checkpoints = set(filter(_is_checkpoint, names))
    weights = {name for name in checkpoints if not _TRAINING_STATE.fullmatch(name)}
    own_weights = {name for name in weights if not _ADAPTER.fullmatch(name)}
    return own_weights or weights or checkpoints


def _is_checkpoint(name: str) -> bool:
    return not name.startswith(".") and any(map(name.endswith, _ENDINGS_BY_PREFERENCE))


def _listed(names: list[str], most: int) -> str:
    return ", ".join(map(quoted, names[:most])) + (", …" if len(names) > most else "")


def _whole_series(name: str, names: Collection[str]) -> list[str]:
    from_zero = numbered_parts(name, first=0)
    if from_zero[0] != name:
        return numbered_parts(name)
    # Some publishers count from 0, and some of those end at the stated total.
    last = numbered_parts(name)[-1]
    return [*from_zero, last] if last != name and last in names else from_zero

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
_LISTED = 4


def choose_files(names: Collection[str]) -> list[str]:
    """One index, one file, or every part of one numbered series, whether or not each part is there."""
    for endings in _ENDINGS_BY_PREFERENCE:
        fitting = sorted((name for name in names if name.endswith(endings) and name[0] != "."), reverse=True)
        first_parts = {series(name): name for name in fitting}
        candidates = [name for pattern, name in first_parts.items() if _USUAL.fullmatch(pattern)]
        candidates = sorted(candidates or first_parts.values())
        if len(candidates) > 1:
            listed = ", ".join(map(quoted, candidates[:_LISTED])) + (", …" if len(candidates) > _LISTED else "")
            raise CheckpointError(f"holds {len(candidates)} checkpoints ({listed}); name the one to use")
        if candidates:
            # Merging shards often leaves their index behind, so the whole file wins, as in transformers.
            whole = candidates[0].removesuffix(".index.json")
            return _whole_series(whole if whole in names else candidates[0], names)
    raise CheckpointError("holds no safetensors, GGUF, PyTorch or npz file")


def _whole_series(name: str, names: Collection[str]) -> list[str]:
    from_zero = numbered_parts(name, first=0)
    if from_zero[0] != name:
        return numbered_parts(name)
    # Some publishers count from 0, and some of those end at the stated total.
    last = numbered_parts(name)[-1]
    return [*from_zero, last] if last != name and last in names else from_zero

"""Changes the checkpoint that a loader reads, in the ways that a quick fix should be able to follow."""

import random
import re
from collections.abc import Callable

Shapes = dict[str, list[int]]
_INDEX = re.compile(r"\d+")


def _oblong_layers(shapes: Shapes, chance: random.Random) -> list[str]:
    """A random layer whose weight is a matrix and not square, and its likes in the other blocks."""
    weights = {key.removesuffix(".weight"): shape for key, shape in shapes.items() if key.endswith(".weight")}
    oblong = [layer for layer, shape in weights.items() if len(shape) == 2 and shape[0] != shape[1]]
    chosen = chance.choice(sorted({_INDEX.sub("0", layer) for layer in oblong}))
    return [layer for layer in oblong if _INDEX.sub("0", layer) == chosen]


def _with_segment(shapes: Shapes, chance: random.Random, change: Callable[[str], list[str]]) -> Shapes:
    """Changes the name of a random module, wherever it is."""
    name = chance.choice(sorted({part for key in shapes for part in key.split(".")[:-1] if not part.isdecimal()}))

    def changed(key: str) -> str:
        *modules, leaf = key.split(".")
        return ".".join([*(new for part in modules for new in (change(part) if part == name else [part])), leaf])

    return {changed(key): shape for key, shape in shapes.items()}


def renamed(shapes: Shapes, chance: random.Random) -> Shapes:
    return _with_segment(shapes, chance, lambda name: [f"{name}s"])


def nested_deeper(shapes: Shapes, chance: random.Random) -> Shapes:
    return _with_segment(shapes, chance, lambda name: [name, "inner"])


def flattened(shapes: Shapes, chance: random.Random) -> Shapes:
    return _with_segment(shapes, chance, lambda name: [])


def prefixed(shapes: Shapes, chance: random.Random) -> Shapes:
    return {f"net.{key}": shape for key, shape in shapes.items()}


def _layers_with_matrices(shapes: Shapes) -> list[str]:
    weights = (key for key, shape in shapes.items() if key.endswith(".weight") and len(shape) > 1)
    return [key.removesuffix(".weight") for key in weights if "embed" not in key]


def biases_dropped(shapes: Shapes, chance: random.Random) -> Shapes:
    dropped = {f"{layer}.bias" for layer in _layers_with_matrices(shapes)}
    return {key: shape for key, shape in shapes.items() if key not in dropped}


def biases_added(shapes: Shapes, chance: random.Random) -> Shapes:
    return {f"{layer}.bias": shapes[f"{layer}.weight"][:1] for layer in _layers_with_matrices(shapes)} | shapes


def sizes_swapped(shapes: Shapes, chance: random.Random) -> Shapes:
    layers = _oblong_layers(shapes, chance)
    weights = {f"{layer}.weight": shapes[f"{layer}.weight"][::-1] for layer in layers}
    biases = {f"{layer}.bias": weights[f"{layer}.weight"][:1] for layer in layers if f"{layer}.bias" in shapes}
    return shapes | weights | biases


def stored_transposed(shapes: Shapes, chance: random.Random) -> Shapes:
    return shapes | {f"{layer}.weight": shapes[f"{layer}.weight"][::-1] for layer in _oblong_layers(shapes, chance)}


def stored_as_in_gpt2(shapes: Shapes, chance: random.Random) -> Shapes:
    """Every matrix in a numbered block."""
    return {key: shape[::-1] if len(shape) == 2 and _INDEX.search(key) else shape for key, shape in shapes.items()}


DAMAGES = [renamed, nested_deeper, flattened, prefixed, biases_dropped, biases_added]
DAMAGES += [sizes_swapped, stored_transposed, stored_as_in_gpt2]

"""Makes random models from `model_parts.toml`: a block of steps, a stack of blocks, a head, and code that runs them."""

import random
import re
import textwrap
import tomllib

from forward_runs import Model
from real_runs import PROOF

_PARTS = tomllib.loads((PROOF / "model_parts.toml").read_text())
_CHOICE = re.compile(r"`([^`]*)`")
_MISTAKE = " ! "
_ONE_MISTAKE_IN = 3


def generate_model(seed: int, index: int) -> Model:
    rng = random.Random(f"{seed} {index}")
    steps = [_numbered(rng.choice(_PARTS["step"]), number) for number in range(rng.randint(1, 3))]
    pieces = {key: "".join(step.get(key, "") for step in steps) for key in ("field", "made", "code")}
    pieces |= {key: rng.choice(_PARTS[key]) for key in ("layers", "driver")}
    pieces["stack"] = "".join(rng.choices(_PARTS["stack"], k=rng.choice((1, 1, 2))))
    pieces["head"] = "".join(rng.sample(_PARTS["head"], rng.randint(1, 2)))
    source = re.sub(r"(?m)^( *)@(\w+)\n", lambda slot: _lines(pieces[slot[2]], slot[1]), _PARTS["model"])
    if rng.randrange(_ONE_MISTAKE_IN) == 0:
        source = _with_mistake(rng, source)
    source = _CHOICE.sub(lambda choice: rng.choice(choice[1].split(_MISTAKE)[0].split(" ~ ")), source)
    return Model(f"model_{index:05}", source, rng.choice(("f32", "f32", "f64", "f16")))


def _numbered(step: dict[str, str], number: int) -> dict[str, str]:
    """So that a step that is drawn twice has its own fields."""
    return {key: text.replace("$", str(number)).strip("\n") + "\n" for key, text in step.items()}


def _lines(text: str, indent: str) -> str:
    return textwrap.indent(text.strip("\n") + "\n", indent)


def _with_mistake(rng: random.Random, source: str) -> str:
    chosen = rng.choice([choice for choice in _CHOICE.finditer(source) if _MISTAKE in choice[1]])
    return source[: chosen.start()] + rng.choice(chosen[1].split(_MISTAKE)[1:]) + source[chosen.end() :]

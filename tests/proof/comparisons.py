"""How candle-ls's answer is held against a real run. Each comparison lists its faults; none means right."""

import functools
import tempfile
from pathlib import Path
from typing import NamedTuple

from analyser_runs import check, errors_and_warnings, keys, keys_by_entry, keys_named
from hollow_checkpoint import write_hollow_checkpoint
from proof_cases import Case
from real_runs import Shapes

DECOY = "decoy.unread"
MADE_UP = "is listed, but is never read"


class Fault(NamedTuple):
    key: str | None
    problem: str

    def __repr__(self) -> str:
        return self.problem if self.key is None else f"`{self.key}` {self.problem}"


def exact(real: Shapes, listed: list[dict]) -> list[Fault]:
    """Where nothing is unknown, the real keys and shapes are listed once each, with no condition and no others."""
    faults = _not_listed(real, listed) + _made_up(real, listed)
    seen = set()
    for tensor in listed:
        if tensor["when"] is not None:
            faults.append(Fault(tensor["key"], f"is always read, but is listed with the condition {tensor['when']}"))
        if tensor["key"] in seen:
            faults.append(Fault(tensor["key"], "is listed twice"))
        seen.add(tensor["key"])
    return faults


def from_source(case: Case) -> list[Fault]:
    """A loader with no config is found as an entry of its crate, and is exact."""
    real = case.real
    for entry, listed in _entries(case.crate).items():
        if f"::{entry}".endswith(f"::{case.entry}"):
            return exact(real, listed)
    return [Fault(key, f"is not listed, because {case.entry} is not an entry") for key in real]


def with_config(case: Case) -> list[Fault]:
    """Each real key is listed with its shape. Any other has a condition, and a required one has none."""
    real, listed = case.real, keys(case.crate, *case.flags)
    certain = [tensor for tensor in listed if tensor["when"] is None]
    doubted = set(case.required) - {tensor["key"] for tensor in certain}
    return [
        *_not_listed(real, listed),
        *_made_up(real, certain),
        *(Fault(key, "is required, but is not listed as such") for key in sorted(doubted)),
    ]


def with_checkpoint(case: Case) -> list[Fault]:
    """With a checkpoint of what the run read, just those keys are listed, and just a decoy is reported."""
    real = case.real
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = write_hollow_checkpoint(Path(folder, "model.safetensors"), {**real, DECOY: [3]})
        flags = [*case.flags, "--checkpoint", checkpoint]
        listed, findings = keys(case.crate, *flags), check(case.crate, *flags)
    unread = keys_named(findings, "unused-tensor")
    return [
        *_not_listed(real, listed),
        *_made_up(real, listed),
        *(Fault(None, f"false {found['code']}: {found['message']}") for found in errors_and_warnings(findings)),
        *(Fault(key, "is read, but is reported as unused") for key in sorted(unread - {DECOY})),
        *([] if DECOY in unread else [Fault(DECOY, "is not reported as unused")]),
    ]


# One run of the command answers for all the loaders of a crate.
_entries = functools.cache(keys_by_entry)


def _not_listed(real: Shapes, listed: list[dict]) -> list[Fault]:
    faults = []
    for key, shape in real.items():
        shapes = [tensor["shape"] for tensor in listed if tensor["key"] == key]
        if not shapes:
            faults.append(Fault(key, "is not listed"))
        elif shape not in shapes:
            faults.append(Fault(key, f"has the shape {shape}, but is listed with {shapes[0]}"))
    return faults


def _made_up(real: Shapes, listed: list[dict]) -> list[Fault]:
    return [Fault(tensor["key"], MADE_UP) for tensor in listed if tensor["key"] not in real]

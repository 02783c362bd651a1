"""Puts generated programs in one crate, so that one run of candle-ls answers for all of them."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from analyser_runs import COMMAND, NoAnswer, errors
from hollow_checkpoint import write_hollow_checkpoint
from honesty import Checked
from real_runs import LOADERS_MANIFEST, Shapes

_MANIFEST = LOADERS_MANIFEST + 'serde = { version = "1", features = ["derive"] }\nserde_json = "1"\n\n[workspace]\n'
_TRIAL_NAME = re.compile(r"\b(?:program|config)_\d+")


class Trial(NamedTuple):
    name: str
    source: str
    document: str | None = None


def write_crate(crate: Path, trials: list[Trial], checkpoints: dict[str, Shapes]) -> None:
    (crate / "src").mkdir(parents=True)
    manifest = _MANIFEST
    for name, source, document in trials:
        (crate / f"src/{name}.rs").write_text(source)
        binding = ""
        if document is not None:
            (crate / f"src/{name}.json").write_text(document)
            binding += f'config = "src/{name}.json"\n'
        if name in checkpoints:
            write_hollow_checkpoint(crate / f"src/{name}.safetensors", checkpoints[name])
            binding += f'checkpoint = "src/{name}.safetensors"\n'
        if binding:
            manifest += f'\n[[package.metadata.candle-ls.models]]\nentry = "{name}::load"\n{binding}'
    (crate / "Cargo.toml").write_text(manifest)
    (crate / "src/lib.rs").write_text("".join(f"pub mod {trial.name};\n" for trial in trials))


def list_keys(crate: Path) -> dict[str, dict]:
    """The model that `keys` prints for each trial's `load`."""
    models = _ask("keys", crate)["models"]
    return {Path(model["file"]).stem: model for model in models if model["entry"].split("::")[-1] == "load"}


def check_against(crate: Path, trials: list[Trial], checkpoints: dict[str, Shapes]) -> dict[str, Checked]:
    """Makes a crate of the trials that have a checkpoint, and checks it."""
    if not checkpoints:
        return {}
    write_crate(crate, [trial for trial in trials if trial.name in checkpoints], checkpoints)
    answer = _ask("check", crate)
    checked = {Path(one["checkpoint"]).stem: Checked(one["verdict"], []) for one in answer["checkpoints"]}
    if missing := checkpoints.keys() - checked.keys():
        raise NoAnswer(f"check gave no verdict for {min(missing)} in {crate}")
    unused = [finding for finding in answer["findings"] if finding["code"] == "unused-tensor"]
    for finding in errors(answer["findings"]) + unused:
        name = _TRIAL_NAME.search(f"{finding['file']} {finding}")[0]
        checked[name].complaints.append(f"{finding['code']}: {finding['message']}")
    return checked


def _ask(verb: str, crate: Path) -> dict:
    # Without this, an internal fault could pass for an honest unknown.
    environment = {**os.environ, "CANDLE_LS_DEBUG": "1"}
    done = subprocess.run([COMMAND, verb, crate, "--format", "json"], capture_output=True, text=True, env=environment)
    if not done.stdout:
        raise NoAnswer(f"{verb} {crate} exited with {done.returncode}:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout)

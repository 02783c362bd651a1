"""Runs cases of operations on a published candle."""

import functools
import json
import shutil
from pathlib import Path
from typing import NamedTuple

from operation_cases import Case
from real_runs import RECORDER, TARGET, build_on, cargo_build, run

# The dependencies and the profile are those of `build_on`, so that both share one build of candle.
_MANIFEST = """\
[package]
name = "{name}"
version = "0.0.0"
edition = "2021"

[[bin]]
name = "{name}"
path = {source}

[dependencies]
candle-core = "={release}"
candle-nn = "={release}"
fancy-regex = "0.18"
serde = {{ version = "1", features = ["derive"] }}
serde_json = "1"

[workspace]

[profile.dev]
debug = false
incremental = false
"""


class RealTensor(NamedTuple):
    shape: list[int]
    dtype: str
    strides: list[int]
    contiguous: bool


class RealRun(NamedTuple):
    operands: list[RealTensor]
    results: list[RealTensor]
    error: str | None = None
    panicked: bool = False
    gradients: list[bool] | None = None  # for each operand
    backward_error: str | None = None


@functools.cache
def build_operations(release: str) -> Path:
    """The crate, whose name is that of its program too."""
    crate = TARGET / "proof" / f"operations-{release.replace('.', '-')}"
    crate.mkdir(parents=True, exist_ok=True)
    source = json.dumps(str(RECORDER / "src/bin/operations.rs"))
    (crate / "Cargo.toml").write_text(_MANIFEST.format(name=crate.name, release=release, source=source))
    if not (crate / "Cargo.lock").exists():
        shutil.copyfile(build_on(release).runner / "Cargo.lock", crate / "Cargo.lock")
    cargo_build(crate)
    return crate


def run_cases(cases: list[Case], release: str) -> list[RealRun]:
    requests = "".join(json.dumps(case.request()) + "\n" for case in cases)
    answers = map(json.loads, run(TARGET / "debug" / build_operations(release).name, stdin=requests).splitlines())
    return [
        RealRun(**answer | {key: [RealTensor(**one) for one in answer.get(key, [])] for key in ("operands", "results")})
        for answer in answers
    ]

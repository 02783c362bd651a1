"""Builds the recorder crate and runs loaders on the published candle crates."""

import functools
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from loader_generator import generate_loader

PROOF = Path(__file__).resolve().parent
REPOSITORY = PROOF.parents[1]
EXAMPLES = REPOSITORY / "examples"
RECORDER = PROOF / "recorder"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR") or REPOSITORY / "target").resolve()

# A shape is None where the request stated none.
Shapes = dict[str, list[int] | None]

LOADERS_MANIFEST = """\
[package]
name = "loaders"
version = "0.0.0"
edition = "2021"

[dependencies]
candle-core = "=0.11.0"
candle-nn = "=0.11.0"
"""

# The profile is the recorder's, so that both share one build of candle.
RUNNER_MANIFEST = """\
[package]
name = "{name}"
version = "0.0.0"
edition = "2021"

[workspace]

[dependencies]
loaders = {{ path = "../loaders" }}
recorder = {{ path = {recorder} }}

[profile.dev]
debug = false
incremental = false
"""

RUNNER_MAIN = """\
use loaders::*;

fn main() -> recorder::Outcome {{
    recorder::serve(&recorder::entries![{entries}])
}}
"""


@dataclass(frozen=True)
class Recording:
    tensors: Shapes
    error: str | None


@dataclass(frozen=True)
class Batch:
    """A crate of generated loaders, and the program that records them."""

    crate: Path
    program: Path


def run(*command: str | Path, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} exited with {done.returncode}:\n{done.stderr}")
    return done.stdout


def cargo_build(crate: Path, *flags: str) -> None:
    run("cargo", "build", "--manifest-path", crate / "Cargo.toml", "--target-dir", TARGET, *flags)


@functools.cache
def build_recorder() -> Path:
    """The folder of its programs. Building also fetches the sources that candle-ls follows calls into."""
    cargo_build(RECORDER, "--locked")
    return TARGET / "debug"


def record(entry: str, config: Path | None = None, absent: str | None = None, program: Path | None = None) -> Recording:
    """Runs a loader on a backend that has every key, except those that the regular expression `absent` finds."""
    request = {"entry": entry, "config": json.loads(config.read_text()) if config else None, "absent": absent}
    return Recording(**json.loads(run(program or build_recorder() / "record", stdin=json.dumps(request))))


def gguf_load_error(path: Path) -> str | None:
    return json.loads(run(build_recorder() / "load-gguf", path))["error"]


def train_example(output: Path) -> None:
    run(build_recorder() / "train-example", output)


def loader_module(index: int) -> str:
    return f"loader_{index:03}"


@functools.cache
def build_batch(seed: int, count: int) -> Batch:
    sources = {loader_module(index): generate_loader(seed, index) for index in range(count)}
    return build_loaders(f"loaders-{seed}-{count}", sources)


def build_loaders(name: str, modules: dict[str, str]) -> Batch:
    """The runner is a crate apart, because a function with a caller would not be an entry to candle-ls."""
    loaders, runner = TARGET / "proof" / name / "loaders", TARGET / "proof" / name / "runner"
    files = {
        loaders / "Cargo.toml": LOADERS_MANIFEST,
        loaders / "src/lib.rs": "#![allow(unused)]\n\n" + "".join(f"pub mod {module};\n" for module in modules),
        **{loaders / f"src/{module}.rs": source for module, source in modules.items()},
        runner / "Cargo.toml": RUNNER_MANIFEST.format(name=name, recorder=json.dumps(str(RECORDER))),
        runner / "src/main.rs": RUNNER_MAIN.format(entries=", ".join(f"{module}::load" for module in modules)),
    }
    for path, text in files.items():
        # Cargo compiles again whatever was touched.
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    shutil.copyfile(RECORDER / "Cargo.lock", runner / "Cargo.lock")
    cargo_build(runner)
    return Batch(loaders, TARGET / "debug" / name)

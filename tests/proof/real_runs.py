"""Builds the recorder crate and runs loaders on the published candle crates."""

import functools
import json
import os
import re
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


_CASE_CRATES = ("catalog", "files")
_RECORDER_SETTINGS = """\
catalog = { path = "../catalog" }
files = { path = "../files" }
fancy-regex = "0.18"
serde = { version = "1", features = ["derive"] }
serde_json = "1"

[workspace]

[profile.dev]
debug = false
incremental = false
"""
_CATALOG_MAIN = """\
use catalog::*;

fn main() -> {library}::Outcome {{
    if let [_, entry, path] = &std::env::args().collect::<Vec<_>>()[..] {{
        let error = files::by_name(entry)(path).err().map(|error| error.to_string());
        return Ok(println!("{{}}", serde_json::json!(error)));
    }}
    {library}::serve(&{library}::entries![{entries}])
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


class ReleaseBuild(Batch):
    """The catalog and `cases/files`, built on one candle."""

    @property
    def files(self) -> Path:
        return self.crate.with_name("files")

    @property
    def runner(self) -> Path:
        return self.crate.with_name("recorder")

    def outcome(self, entry: str, path: Path) -> str:
        """Of a function of `cases/files` on a real file."""
        return "fails" if json.loads(run(self.program, entry, path)) else "loads"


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
    _write_changed(files)
    shutil.copyfile(RECORDER / "Cargo.lock", runner / "Cargo.lock")
    cargo_build(runner)
    return Batch(loaders, TARGET / "debug" / name)


@functools.cache
def build_on(release: str, renamed: tuple[str, str, str] | None = None) -> ReleaseBuild:
    """With `renamed`, candle-nn is a patched copy in which that file has the second text in place of the first."""
    name = f"candle-{release.replace('.', '-')}{'-patched' if renamed else ''}"
    folder = TARGET / "proof" / name
    candle = f'candle-core = "={release}"\ncandle-nn = "={release}"\n'
    patch = ""
    if renamed:
        patch = '\n[patch.crates-io]\ncandle-nn = { path = "../patched-candle-nn" }\n'
        _patched_copy(build_on(release).runner, folder / "patched-candle-nn", *renamed)
    entries = ", ".join(re.findall(r"pub fn (\w+)", (PROOF / "cases/catalog/src/lib.rs").read_text()))
    package = '[package]\nname = "{}"\nversion = "0.0.0"\nedition = "2021"\n\n[dependencies]\n'.format
    files = {
        folder / "recorder/Cargo.toml": package(name) + candle + _RECORDER_SETTINGS + patch,
        folder / "recorder/src/main.rs": _CATALOG_MAIN.format(library=name.replace("-", "_"), entries=entries),
        folder / "catalog/Cargo.toml": package("catalog") + candle + patch,
        folder / "files/Cargo.toml": package("files") + candle + patch,
        **{folder / f"recorder/src/{path.name}": path.read_text() for path in (RECORDER / "src").glob("*.rs")},
        **{folder / f"{case}/src/lib.rs": (PROOF / f"cases/{case}/src/lib.rs").read_text() for case in _CASE_CRATES},
    }
    _write_changed(files)
    if not (folder / "recorder/Cargo.lock").exists():  # so that as much as possible is built once
        shutil.copyfile(RECORDER / "Cargo.lock", folder / "recorder/Cargo.lock")
    cargo_build(folder / "recorder")
    return ReleaseBuild(folder / "catalog", TARGET / "debug" / name)


def source_of(package: str, crate: Path) -> Path:
    metadata = json.loads(run("cargo", "metadata", "--format-version", "1", "--manifest-path", crate / "Cargo.toml"))
    return next(Path(one["manifest_path"]).parent for one in metadata["packages"] if one["name"] == package)


def _patched_copy(user: Path, copy: Path, file: str, old: str, new: str) -> None:
    published = source_of("candle-nn", user)
    paths = [published / "Cargo.toml", published / "README.md", *published.rglob("*.rs")]
    files = {copy / path.relative_to(published): path.read_text() for path in paths}
    assert old in files[copy / file]
    _write_changed(files | {copy / file: files[copy / file].replace(old, new)})


def _write_changed(files: dict[Path, str]) -> None:
    """Cargo compiles again whatever was touched."""
    for path, text in files.items():
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

"""What the tests of each editor share: programs, projects and waiting."""

import os
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from proof.hollow_checkpoint import write_hollow_checkpoint

REPOSITORY = Path(__file__).resolve().parents[2]
TOOLS = REPOSITORY / ".tools"
SCRIPTS = Path(sys.executable).parent
PATH_WITH_SERVER = f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"
TIMEOUT_SECONDS = 120
LSTM_CONFIG = '{"input_size": 8, "hidden_size": 4, "probed_layer": 2}'


def find_program(name: str) -> Path:
    """The one in .tools, or else the first on PATH that runs: rustup's rust-analyzer may be a stub that only fails."""
    if (installed := TOOLS / name / "bin" / name).is_file():
        return installed
    for folder in os.get_exec_path():
        program = Path(folder, name)
        if program.is_file() and subprocess.run([program, "--version"], capture_output=True).returncode == 0:
            return program
    raise FileNotFoundError(f"{name} is not installed; tests/run installs it")


def eventually(check: Callable[[], object], retried: type[Exception] = AssertionError) -> None:
    """Repeats `check` until it no longer raises `retried`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(retried):
            check()
            return
        time.sleep(0.1)
    check()


@contextmanager
def running(command: list[str | Path], env: dict[str, str], log: Path) -> Iterator[None]:
    """Runs a program in a process group of its own, so that the servers it starts end with it."""
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env=env, cwd=log.parent, stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=0
        )
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def copy_examples(folder: Path) -> Path:
    """Leaves out minilm's binding, which names the Hub."""
    copy = shutil.copytree(REPOSITORY / "examples", folder / "examples", ignore=shutil.ignore_patterns("target"))
    manifest = copy / "minilm/Cargo.toml"
    manifest.write_text(manifest.read_text().partition("[[package.metadata")[0])
    return copy


def transformer_shapes() -> dict[str, list[int]]:
    """What examples/transformer reads with its config.json."""
    shapes = {"tokens.weight": [1000, 64], "positions.weight": [128, 64], "lm_head.weight": [1000, 64]}
    layer = {
        "attn_norm": [64],
        "attn.qkv": [192, 64],
        "attn.out": [64, 64],
        "mlp_norm": [64],
        "mlp.up": [256, 64],
        "mlp.down": [64, 256],
    }
    modules = {"norm": [64]} | {f"layers.{i}.{name}": shape for i in range(4) for name, shape in layer.items()}
    for module, shape in modules.items():
        shapes |= {f"{module}.weight": shape, f"{module}.bias": shape[:1]}
    return shapes


def bind_transformer(examples: Path, shapes: dict[str, list[int]]) -> None:
    write_hollow_checkpoint(examples / "transformer/model.safetensors", shapes)
    with (examples / "transformer/Cargo.toml").open("a") as manifest:
        manifest.write('checkpoint = "model.safetensors"\n')


def bindings_of(package: Path) -> list[dict]:
    manifest = tomllib.loads((package / "Cargo.toml").read_text())
    return manifest["package"].get("metadata", {}).get("candle-ls", {}).get("models", [])


def copy_candle_transformers(folder: Path) -> Path:
    """The copy that `cargo fetch` has put in Cargo's registry."""
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    source = next(home.glob("registry/src/*/candle-transformers-0.11.0"))
    return shutil.copytree(source, folder / "candle-transformers")


def replace_in(file: Path, old: str, new: str) -> None:
    text = file.read_text()
    assert text.count(old) == 1
    file.write_text(text.replace(old, new))

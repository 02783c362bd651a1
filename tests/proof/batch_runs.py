"""Compiles many generated programs as one executable, and runs them in one process."""

import functools
import json
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from real_runs import RECORDER, TARGET, Recording, run

_LIBRARIES = ("candle_core", "candle_nn", "recorder", "serde", "serde_json", "serde_plain", "tracing")
# Overflow panics, as in a debug build. The rest only saves time.
RUSTC_FLAGS = [
    "--edition=2021",
    "--cap-lints=allow",
    "--error-format=short",
    "-Copt-level=0",
    "-Cdebuginfo=0",
    "-Cdebug-assertions=off",
    "-Coverflow-checks=on",
    "-Cpanic=abort",
    "-Ccodegen-units=1",
    "-Cstrip=symbols",
]
_SECONDS_TO_RUN = 120


@functools.cache
def library_flags() -> list[str]:
    """rustc is called directly, since cargo would build one batch at a time in a target folder."""
    manifest = RECORDER / "Cargo.toml"
    command = ["cargo", "build", "--lib", "--locked", "--message-format=json"]
    messages = map(json.loads, run(*command, "--manifest-path", manifest, "--target-dir", TARGET).splitlines())
    flags = [f"-Ldependency={TARGET / 'debug/deps'}"]
    for message in messages:
        if message["reason"] == "build-script-executed":
            flags += [f"-L{path}" for path in message["linked_paths"]]
        elif message["reason"] == "compiler-artifact" and message["target"]["name"] in _LIBRARIES:
            flags.append(f"--extern={message['target']['name']}={message['filenames'][0]}")
    return flags


class Call(NamedTuple):
    """How the runner loads one program. Several calls may share a module, which is then compiled once."""

    module: str
    rust: str


def record_batch(crate: Path, calls: dict[str, Call], libraries: list[str]) -> dict[str, Recording | str]:
    """Each program's real run, or else rustc's first complaint about its module."""
    main, program = crate / "runner.rs", crate / "runner"
    rejected: dict[str, str] = {}
    while True:
        main.write_text(_main({name: call for name, call in calls.items() if name not in rejected}))
        done = subprocess.run(["rustc", main, "-o", program, *RUSTC_FLAGS, *libraries], capture_output=True, text=True)
        if done.returncode == 0:
            break
        # One slip of a generator should be reported, and not cost the rest of a long run.
        complaints = dict(reversed(re.findall(r"(?m)/(\w+)\.rs:(\d+:\d+: error.*)", done.stderr)))
        at_fault = {name: complaints[call.module] for name, call in calls.items() if call.module in complaints}
        if not at_fault:
            raise RuntimeError(f"rustc failed on {main}:\n{done.stderr}")
        rejected |= at_fault
    environment = {**os.environ, "RUST_BACKTRACE": "0"}  # candle would put one in each error
    printed = subprocess.check_output([program], env=environment, timeout=_SECONDS_TO_RUN)
    program.unlink()
    return rejected | {name: Recording(**recording) for name, recording in map(json.loads, printed.splitlines())}


def _main(calls: dict[str, Call]) -> str:
    names = sorted({call.module for call in calls.values()})
    modules = "".join(f'#[path = "src/{name}.rs"]\nmod {name};\n' for name in names)
    programs = "".join(f'        ("{name}", {call.rust}),\n' for name, call in calls.items())
    return f"{modules}\nfn main() {{\n    recorder::run_all(&[\n{programs}    ]);\n}}\n"

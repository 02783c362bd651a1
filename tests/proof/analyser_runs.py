"""Runs the installed candle-ls command, as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path

COMMAND = Path(sys.executable).with_name("candle-ls")


class NoAnswer(Exception):
    """candle-ls crashed, refused its input, or exited with a status that its answer does not explain."""


def keys_by_entry(path: Path, *flags: str | Path) -> dict[str, list[dict]]:
    return {model["entry"]: model["tensors"] for model in _ask("keys", path, flags)["models"]}


def keys(path: Path, *flags: str | Path) -> list[dict]:
    return [tensor for tensors in keys_by_entry(path, *flags).values() for tensor in tensors]


def check(path: Path, *flags: str | Path) -> list[dict]:
    return _ask("check", path, flags)["findings"]


def verdicts(path: Path, *flags: str | Path) -> list[str]:
    return [compared["verdict"] for compared in _ask("check", path, flags)["checkpoints"]]


def errors(findings: list[dict]) -> list[dict]:
    return [finding for finding in findings if finding["severity"] == "error"]


def errors_and_warnings(findings: list[dict]) -> list[dict]:
    return [finding for finding in findings if finding["severity"] in ("error", "warning")]


def keys_named(findings: list[dict], code: str) -> set[str]:
    return {named["key"] for finding in findings if finding["code"] == code for named in finding["keys"]}


def _status_for(findings: list[dict]) -> int:
    if errors(findings):
        return 1
    return 3 if any(finding["code"] == "unverified" for finding in findings) else 0


def _ask(verb: str, path: Path, flags: tuple[str | Path, ...]) -> dict:
    command = [COMMAND, verb, path, "--format", "json", *flags]
    # One example is bound to a model on the Hub, and no result here may depend on that.
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "HF_HUB_OFFLINE": "1"})
    if done.stdout:
        answer = json.loads(done.stdout)
        if done.returncode == _status_for(answer.get("findings", [])):
            return answer
    raise NoAnswer(f"{' '.join(map(str, command))} exited with {done.returncode}:\n{done.stderr}")

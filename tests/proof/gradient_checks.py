"""Compares `no-gradient` with the variables that lack a gradient in real runs of generated programs."""

import argparse
import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from analyser_runs import check, errors_and_warnings
from batch_runs import RUSTC_FLAGS, library_flags
from real_runs import LOADERS_MANIFEST, TARGET, run
from training_generator import MARK, generate_training

_BATCH = 50
_SECONDS_TO_RUN = 300
_RUNNER = """\
{modules}
use candle_core::{{Result, Tensor, Var}};
use serde_json::{{json, Map, Value}};

pub fn hidden<T>(value: T) -> T {{
    value
}}

fn observe(train: fn() -> Result<(candle_nn::VarMap, Vec<Var>, Tensor)>) -> Result<Value> {{
    let (map, held, loss) = train()?;
    let grads = loss.backward()?;
    let all = map.data().lock().unwrap();
    let kept = all.iter().filter(|(_, var)| held.iter().any(|one| one.id() == var.id()));
    let has_gradient: Map<_, _> = kept.map(|(key, var)| (key.clone(), json!(grads.get(var).is_some()))).collect();
    Ok(json!({{ "has_gradient": has_gradient }}))
}}

fn main() {{
    for train in [{programs}] {{
        println!("{{}}", observe(train).unwrap_or_else(|error| json!({{ "error": error.to_string() }})));
    }}
}}
"""
_BACKWARD_ERROR = re.compile("backward (is )?not supported|index-add only supports contiguous")


class Outcome(NamedTuple):
    path: Path
    findings: list[dict]
    has_gradient: dict[str, bool] | None = None  # for each variable that the optimizer holds
    error: str | None = None

    @property
    def backward_fails(self) -> bool:
        return bool(self.error and _BACKWARD_ERROR.search(self.error))

    @property
    def lacking(self) -> set[str]:
        return {key for key, has in (self.has_gradient or {}).items() if not has and "running_" not in key}

    @property
    def said_to_fail(self) -> bool:
        return any(map(_says_that_backward_fails, self.findings))

    @property
    def patterns(self) -> list[str]:
        """Of the variables that are said to be cut off. A stack of unknown depth has a hole for its index."""
        cuts = (one for one in self.findings if one["code"] == "no-gradient" and not _says_that_backward_fails(one))
        keys = (named["key"] for finding in cuts for named in finding["keys"])
        return [r"\d+".join(map(re.escape, re.split(r"\{.*?\}", key))) for key in keys]

    @property
    def named(self) -> set[str]:
        return {key for key in self.has_gradient or {} if any(re.fullmatch(one, key) for one in self.patterns)}

    def faults(self) -> list[str]:
        if self.error and not self.backward_fails:
            return [f"the generator made a program that fails: {self.error}"]
        lines, found = self.path.read_text().split("\n"), []
        for finding in self.findings:
            is_about_gradients = finding["code"] == "no-gradient" or _says_that_backward_fails(finding)
            if not is_about_gradients or not lines[finding["line"] - 1].endswith(MARK):
                found.append(f"line {finding['line']} is not at fault: {finding['message']}")
        if self.has_gradient is not None:
            found += ["its backward does not fail"] if self.said_to_fail else []
            found += [f"{key} has a gradient" for key in sorted(self.named - self.lacking)]
            unheld = (one for one in self.patterns if not any(re.fullmatch(one, key) for key in self.has_gradient))
            found += [f"{pattern} is not held" for pattern in unheld]
        return found

    @property
    def is_exact(self) -> bool:
        return self.said_to_fail if self.backward_fails else self.named == self.lacking


def _says_that_backward_fails(finding: dict) -> bool:
    return finding["message"].startswith("the backward of")


def outcomes(seed: int, count: int) -> list[Outcome]:
    batches = (range(start, min(start + _BATCH, count)) for start in range(0, count, _BATCH))
    return [outcome for numbers in batches for outcome in _batch(seed, numbers)]


def _batch(seed: int, numbers: range) -> list[Outcome]:
    crate = TARGET / "proof" / f"training-{seed}" / f"from-{numbers.start:05}"
    paths = [crate / f"src/model_{number:05}.rs" for number in numbers]
    (crate / "src").mkdir(parents=True, exist_ok=True)
    for number, path in zip(numbers, paths, strict=True):
        path.write_text(generate_training(seed, number))
    (crate / "Cargo.toml").write_text(LOADERS_MANIFEST)
    (crate / "src/lib.rs").write_text("".join(f"pub mod {path.stem};\n" for path in paths))
    # A model with no layers leaves its map empty.
    findings = [one for one in errors_and_warnings(check(crate)) if one["code"] != "empty-varmap"]
    return [
        Outcome(path, [one for one in findings if Path(one["file"]).name == path.name], **real)
        for path, real in zip(paths, _real_runs(crate, paths), strict=True)
    ]


def _real_runs(crate: Path, paths: list[Path]) -> list[dict]:
    main, program = crate / "runner.rs", crate / "runner"
    modules = "".join(f'#[path = "src/{path.name}"]\nmod {path.stem};\n' for path in paths)
    main.write_text(_RUNNER.format(modules=modules, programs=", ".join(f"{path.stem}::train" for path in paths)))
    run("rustc", main, "-o", program, *RUSTC_FLAGS, *library_flags())
    environment = {**os.environ, "RUST_BACKTRACE": "0", "RAYON_NUM_THREADS": "1"}
    # `backward` recurses once for each operation, and the frames of a debug build are large.
    command = ["sh", "-c", 'ulimit -s 1000000 && exec "$0"', program]
    printed = subprocess.check_output(command, env=environment, timeout=_SECONDS_TO_RUN)
    program.unlink()
    return list(map(json.loads, printed.splitlines()))


def figures(all_outcomes: list[Outcome]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for outcome in all_outcomes:
        grade = "wrong" if outcome.faults() else "exact" if outcome.is_exact else "missed in part"
        counts[grade] += 1
        counts["programs with nothing to report"] += not outcome.lacking and not outcome.error
        counts["variables held"] += len(outcome.has_gradient or ())
        counts["variables without a gradient"] += len(outcome.lacking)
        counts["of those, named"] += len(outcome.named & outcome.lacking)
        counts["backward passes that fail"] += outcome.backward_fails
        counts["of those, reported"] += outcome.backward_fails and outcome.said_to_fail
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--inexact", action="store_true", help="also list what is missed")
    options = parser.parse_args()
    found = outcomes(options.seed, options.count)
    for outcome in found:
        if faults := outcome.faults():
            print(f"{outcome.path}: {faults[0]}")
        elif options.inexact and not outcome.is_exact:
            print(f"{outcome.path}: misses {outcome.error or ' '.join(sorted(outcome.lacking - outcome.named))}")
    counts = figures(found)
    for name, count in counts.items():
        print(f"{name}: {count}")
    return min(counts["wrong"], 1)


if __name__ == "__main__":
    raise SystemExit(main())

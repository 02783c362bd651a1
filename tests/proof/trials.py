"""Generates programs in batches, runs them, and judges what candle-ls says of each."""

import functools
import math
import os
import random
import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from analyser_runs import NoAnswer
from batch_runs import Call, library_flags, record_batch
from honesty import (
    Grade,
    Judgement,
    has_hole,
    is_concrete,
    judge_dropped_tensor,
    judge_failed_run,
    judge_fitting_checkpoint,
    judge_keys,
    worst,
)
from program_generator import generate_program
from real_runs import TARGET, Recording, Shapes
from serde_generator import generate_config
from trial_crates import Trial, check_against, list_keys, write_crate

# A batch compiles its share of std once, so larger is faster, until rustc needs gigabytes.
LARGEST_BATCH = 1000
SMALLEST_SPLIT = 100

_NOT_LISTED = {"tensors": [], "unresolved": []}
_PARSE_AND_LOAD = (
    '|vb| {module}::load(serde_json::from_str(include_str!("src/{name}.json")).map_err(candle_core::Error::wrap)?, vb)'
)


class Generator(NamedTuple):
    make: Callable[[int, int], Trial]
    checked_one_in: int  # of the runs that succeed, one in so many is also checked against checkpoints


class Outcome(NamedTuple):
    source: Path
    judgement: Judgement
    run_fails: bool = False

    def __repr__(self) -> str:
        reason = self.judgement.reason.replace("\0", "\\0")  # the default char, which makes grep give up
        return f"{self.judgement.grade.name.lower()} {self.source}: {reason}"


def _program(seed: int, index: int) -> Trial:
    return Trial(f"program_{index:05}", generate_program(seed, index))


def _config(seed: int, index: int) -> Trial:
    return Trial(f"config_{index:05}", *generate_config(seed, index))


GENERATORS = {"programs": Generator(_program, 4), "serde": Generator(_config, 1)}


def run_trials(group: str, seed: int, count: int) -> list[Outcome]:
    folder = TARGET / "proof" / f"{group}-{seed}-{count}"
    shutil.rmtree(folder, ignore_errors=True)
    workers = max(1, min(os.cpu_count() or 1, count // SMALLEST_SPLIT))
    rounds = math.ceil(count / workers / LARGEST_BATCH)
    size = math.ceil(count / workers / rounds)
    batches = [range(count)[start : start + size] for start in range(0, count, size)]
    run_batch = functools.partial(_run_batch, GENERATORS[group], seed, folder, library_flags())
    with ProcessPoolExecutor(workers) as pool:
        return [outcome for outcomes in pool.map(run_batch, batches) for outcome in outcomes]


def _run_batch(generator: Generator, seed: int, folder: Path, libraries: list[str], indices: range) -> list[Outcome]:
    crate = folder / f"from-{indices.start:05}" / "listed"
    trials = [generator.make(seed, index) for index in indices]
    write_crate(crate, trials, {})
    results = record_batch(crate, _calls(trials), libraries)
    runs = {name: result for name, result in results.items() if isinstance(result, Recording)}
    sample = {trial.name for index, trial in zip(indices, trials, strict=True) if index % generator.checked_one_in == 0}
    try:
        judgements = _judge(crate, trials, runs, sample)
    except NoAnswer as error:
        judgements = dict.fromkeys(runs, Judgement(Grade.WRONG, f"no answer for its batch: {error}"))
    outcomes = []
    for name, result in sorted(results.items()):
        source = crate / f"src/{name}.rs"
        if name in runs:
            outcomes.append(Outcome(source, judgements[name], result.error is not None))
        else:
            outcomes.append(Outcome(source, Judgement(Grade.INVALID, result)))
    return outcomes


def _calls(trials: list[Trial]) -> dict[str, Call]:
    calls, modules = {}, {}
    for name, source, document in trials:
        module = modules.setdefault(source, name)
        rust = f"{module}::load" if document is None else _PARSE_AND_LOAD.format(module=module, name=name)
        calls[name] = Call(module, rust)
    return calls


def _judge(crate: Path, trials: list[Trial], runs: dict[str, Recording], sample: set[str]) -> dict[str, Judgement]:
    models = dict.fromkeys(runs, _NOT_LISTED) | list_keys(crate)
    whole, damaged, dropped = {}, {}, {}
    for name, run in runs.items():
        if run.error is not None:
            # The run fails on any checkpoint. This is the one that candle-ls is likeliest to pass.
            whole[name] = _expected(models[name]) | run.tensors
        elif name in sample and run.tensors:
            whole[name] = run.tensors
            dropped[name] = random.Random(name).choice(sorted(run.tensors))
            damaged[name] = {key: shape for key, shape in run.tensors.items() if key != dropped[name]}
    on_whole = check_against(crate.with_name("whole"), trials, whole)
    on_damaged = check_against(crate.with_name("damaged"), trials, damaged)

    judgements = {}
    for name, run in runs.items():
        if run.error is not None:
            judgements[name] = judge_failed_run(run.error, on_whole[name])
            continue
        parts = [judge_keys(run.tensors, models[name])]
        if name in dropped:
            parts.insert(0, judge_fitting_checkpoint(on_whole[name]))
            parts.append(judge_dropped_tensor(dropped[name], on_damaged[name]))
        judgements[name] = worst(parts)
    return judgements


def _expected(model: dict) -> Shapes:
    known = [tensor for tensor in model["tensors"] if not has_hole(tensor["key"]) and is_concrete(tensor["shape"])]
    # A hollow file still has a length, which a size that is wrongly huge or negative would not fit.
    return {tensor["key"]: tensor["shape"] for tensor in known if all(0 <= size < 2000 for size in tensor["shape"])}

"""Compares what `shapes` and `check` say of models with their real runs."""

import ast
import json
import operator
import os
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from analyser_runs import COMMAND, NoAnswer, errors
from forward_runs import Let, Model, RealRun, Sizes, Value, record_models
from real_runs import TARGET

SIZES = [Sizes(2, 5), Sizes(3, 1), Sizes(1, 8)]
GRADES = RIGHT, UNKNOWN, PARTIAL, WRONG = "right", "unknown", "partial", "wrong"
WAYS = {
    "concrete": "`let`s, with the sizes set",
    "symbolic": "`let`s, with the sizes open",
    "open": "`let`s, from the loader alone",
    "passing": "Runs that pass",
    "failing": "Runs that fail",
}

_SET_SIZES = SIZES[:2]  # each costs two runs of candle-ls
_BATCH = 100
_MANIFEST = """\
[package]
name = "models"
version = "0.0.0"
edition = "2021"

[workspace]

[dependencies]
{core}
candle-nn = "=0.11.0"
serde = {{ version = "1", features = ["derive"] }}
"""
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: int(a / b),
    ast.Mod: lambda a, b: a - b * int(a / b),
}
_METHODS = {"min": min, "max": max}

Answers = dict[Let, list[dict]]


class Verdict(NamedTuple):
    way: str
    grade: str
    about: str


class Question(NamedTuple):
    entry: str
    sizes: Sizes | None = None


class Said(NamedTuple):
    """What candle-ls says of each model, for one question."""

    lets: dict[str, Answers]
    errors: dict[str, list[str]]


def judge_models(name: str, models: list[Model], library: dict[str, str] | None = None) -> list[Verdict]:
    """`library` is more source for the crate, by path, which calls candle-core `candle`."""
    folder = TARGET / "proof" / name
    shutil.rmtree(folder, ignore_errors=True)
    starts = range(0, len(models), _BATCH)
    return [one for at in starts for one in _judge_batch(folder / f"from-{at:05}", models[at : at + _BATCH], library)]


def _judge_batch(folder: Path, models: list[Model], library: dict[str, str] | None) -> Iterator[Verdict]:
    files = {f"src/{model.name}.rs": model.source for model in models} | (library or {})
    modules = sorted({Path(file).parts[1].removesuffix(".rs") for file in files})
    files["src/lib.rs"] = "".join(f"pub mod {module};\n" for module in modules)
    core = 'candle = { package = "candle-core", version = "=0.11.0" }' if library else 'candle-core = "=0.11.0"'
    questions = [Question("load"), Question("run"), *(Question("run", sizes) for sizes in _SET_SIZES)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        recording = pool.submit(record_models, folder / "real", files, models, SIZES)
        asked = {one: pool.submit(_ask, folder, files, _MANIFEST.format(core=core), models, one) for one in questions}
    said = {question: answer.result() for question, answer in asked.items()}
    for model in models:
        for way, grade, about in _judge_model(model.name, recording.result()[model.name], said):
            yield Verdict(way, grade, f"{folder}: {model.name}: {about}")


def _ask(folder: Path, files: dict[str, str], manifest: str, models: list[Model], question: Question) -> Said:
    crate = folder / "-".join(map(str, (question.entry, *(question.sizes or ()))))
    manifest += "".join(_binding(model, question) for model in models)
    for file, text in (files | {"Cargo.toml": manifest}).items():
        (crate / file).parent.mkdir(parents=True, exist_ok=True)
        (crate / file).write_text(text)
    said = Said(defaultdict(dict), defaultdict(list))
    for model in _command("shapes", crate)["models"]:
        if model["entry"].split("::")[-1] == question.entry:
            lets = said.lets[Path(model["file"]).stem]
            for value in model["values"]:
                lets.setdefault(Let(value["file"], value["line"], value["name"]), []).extend(value["tensors"])
    names = [model.name for model in models]
    for error in errors(_command("check", crate)["findings"]):
        owner = Path(error["file"]).stem
        for name in [owner] if owner in names else names:
            said.errors[name].append(f"{error['code']} at {error['file']}:{error['line']}: {error['message']}")
    return said


def _binding(model: Model, question: Question) -> str:
    lines = [f'entry = "crate::{model.name}::{question.entry}"', f'dtype = "{model.dtype}"']
    if model.config:
        lines.append(f"config = {json.dumps(str(model.config))}")
    if question.sizes:
        lines.append(f"set = {{ batch = {question.sizes.batch}, seq = {question.sizes.seq} }}")
    return "\n[[package.metadata.candle-ls.models]]\n" + "".join(f"{line}\n" for line in lines)


def _command(verb: str, crate: Path) -> dict:
    # Without this, an internal fault could pass for an honest unknown.
    environment = {**os.environ, "CANDLE_LS_DEBUG": "1"}
    words = [COMMAND, verb, "--format", "json"]
    done = subprocess.run(words, capture_output=True, text=True, env=environment, cwd=crate)
    if not done.stdout:
        raise NoAnswer(f"{verb} {crate} exited with {done.returncode}:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout)


def _judge_model(name: str, runs: dict[Sizes, RealRun], said: dict[Question, Said]) -> Iterator[Verdict]:
    passing = {sizes: run.lets for sizes, run in runs.items() if run.error is None}
    for question, answer in said.items():
        meant = [runs[question.sizes]] if question.sizes else list(runs.values())
        yield from _judge_errors(question, meant, answer.errors[name])
        if question.sizes in passing:
            yield from _judge_concrete(passing[question.sizes], answer.lets[name], question.sizes)
    yield from _judge_symbolic(passing, said[Question("run")].lets[name])
    if len(passing) == len(runs):  # the ranks of open inputs are those that let the code work at any size
        yield from _judge_open(passing, said[Question("load")].lets[name])


def _judge_errors(question: Question, runs: list[RealRun], reported: list[str]) -> Iterator[Verdict]:
    """With open sizes, an error is false if the model works at every size that was run."""
    failure = next((run.error for run in runs if run.error is not None), None)
    if failure is None:
        yield Verdict("passing", WRONG if reported else RIGHT, f"{question} passes, and check says {reported[:1]}")
    elif question.sizes:
        yield Verdict("failing", RIGHT if reported else UNKNOWN, f"{question} fails with {failure!r}")


def _judge_concrete(lets: dict[Let, set[Value]], answers: Answers, sizes: Sizes) -> Iterator[Verdict]:
    for let, real in lets.items():
        got = _values(answers.get(let, []), sizes._asdict())
        yield Verdict("concrete", grade(got, real), _about(let, sizes, real, answers))


def _judge_symbolic(runs: dict[Sizes, dict[Let, set[Value]]], answers: Answers) -> Iterator[Verdict]:
    """A `let` has its worst grade at any size. An answer may list values that only other sizes have."""
    verdicts = defaultdict(list)
    for sizes, lets in runs.items():
        for let, real in lets.items():
            got = _values(answers.get(let, []), sizes._asdict())
            graded = RIGHT if real <= got else grade(got, real)
            verdicts[let].append(Verdict("symbolic", graded, _about(let, sizes, real, answers)))
    for own in verdicts.values():
        yield max(own, key=lambda verdict: GRADES.index(verdict.grade))


def _judge_open(runs: dict[Sizes, dict[Let, set[Value]]], answers: Answers) -> Iterator[Verdict]:
    """Right is the rank and no wrong number. Only the `let`s that `load` leads to count."""
    for let in sorted({let for lets in runs.values() for let in lets} & answers.keys()):
        real = {value for lets in runs.values() for value in lets.get(let, ())}
        got = _values(answers[let], {})
        ranked = {value for value in got if value.shape is not None}
        graded = RIGHT if _covers(ranked, real) else grade(got, real)
        yield Verdict("open", graded, _about(let, None, real, answers))


def grade(got: set[Value], real: set[Value]) -> str:
    """A partial answer leaves out a value, as of a call that was not followed, but all that it lists is real."""
    if not got or _covers(got, real):
        return RIGHT if got == real else UNKNOWN
    return PARTIAL if all(any(_fits(answer, value) for value in real) for answer in got) else WRONG


def _covers(got: set[Value], real: set[Value]) -> bool:
    return all(any(_fits(answer, value) for answer in got) for value in real)


def _fits(answer: Value, real: Value) -> bool:
    if answer.dtype not in (None, real.dtype):
        return False
    if answer.shape is None:
        return True
    pairs = zip(answer.shape, real.shape, strict=False)
    return len(answer.shape) == len(real.shape) and all(size in (None, real_size) for size, real_size in pairs)


def _values(tensors: list[dict], sizes: dict[str, int]) -> set[Value]:
    def shape(written: list | None) -> tuple[int | None, ...] | None:
        return None if written is None else tuple(size_of(size, sizes) for size in written)

    return {Value(tensor["dtype"], shape(tensor["shape"])) for tensor in tensors}


def size_of(written: int | str | None, sizes: dict[str, int]) -> int | None:
    """None for a formula with other symbols than these."""
    try:
        return _evaluated(ast.parse(written, mode="eval").body, sizes) if isinstance(written, str) else written
    except (KeyError, SyntaxError, ZeroDivisionError):
        return None


def _evaluated(node: ast.expr, sizes: dict[str, int]) -> int:
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.Name(name):
            return sizes[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluated(operand, sizes)
        case ast.BinOp(left, sign, right):
            return _OPERATORS[type(sign)](_evaluated(left, sizes), _evaluated(right, sizes))
        case ast.Call(ast.Name(name), [left, right]) | ast.Call(ast.Attribute(left, name), [right]):
            return _METHODS[name](_evaluated(left, sizes), _evaluated(right, sizes))
    raise KeyError(node)


def _about(let: Let, sizes: Sizes | None, real: set[Value], answers: Answers) -> str:
    wanted = "; ".join(f"{value.dtype}{list(value.shape)}" for value in sorted(real))
    got = "; ".join(f"{tensor['dtype']}{tensor['shape']}" for tensor in answers.get(let, [])) or "nothing"
    return f"{let.file}:{let.line} `{let.name}` at {sizes and tuple(sizes)} is {wanted}, and shapes says {got}"

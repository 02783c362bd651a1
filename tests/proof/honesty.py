"""Sorts an answer of candle-ls into exact, honest or wrong, given the real run."""

import enum
import re
from typing import NamedTuple

from comparisons import MADE_UP, Fault, exact
from real_runs import Shapes


class Grade(enum.IntEnum):
    """From best to worst. INVALID is the generator's fault: rustc refused the program."""

    EXACT = enum.auto()
    HONEST = enum.auto()
    WRONG = enum.auto()
    INVALID = enum.auto()


class Judgement(NamedTuple):
    grade: Grade
    reason: str = ""


class Checked(NamedTuple):
    """What `check` says of one model and its checkpoint."""

    verdict: str
    complaints: list[str]  # its errors, and the tensors that it calls unused


def worst(judgements: list[Judgement]) -> Judgement:
    return max(judgements, key=lambda judgement: judgement.grade)


def judge_keys(real: Shapes, model: dict) -> Judgement:
    """`model` is one of those that `keys` prints, for a run that succeeds."""
    listed, unresolved = model["tensors"], model["unresolved"]
    falsehoods = _false_claims(real, listed)
    if not unresolved:
        falsehoods += _silent_gaps(real, listed)
    if falsehoods:
        return Judgement(Grade.WRONG, repr(falsehoods[0]))
    if unresolved:
        return Judgement(Grade.HONEST, f"line {unresolved[0]['line']}: {unresolved[0]['reason']}")
    for tensor in listed:
        if tensor["when"] is not None:
            return Judgement(Grade.HONEST, f"`{tensor['key']}` has the condition {tensor['when']}")
    if faults := exact(real, listed):
        return Judgement(Grade.HONEST, repr(faults[0]))
    return Judgement(Grade.EXACT)


def judge_fitting_checkpoint(checked: Checked) -> Judgement:
    if checked.complaints:
        return Judgement(Grade.WRONG, f"false {checked.complaints[0]}")
    if checked.verdict == "fails":
        return Judgement(Grade.WRONG, "is said to fail on a checkpoint of its own reads")
    # `unverified` is not held against it: only a sample is checked, and the grade should not depend on that.
    return Judgement(Grade.EXACT)


def judge_dropped_tensor(key: str, checked: Checked) -> Judgement:
    if checked.verdict == "loads":
        return Judgement(Grade.WRONG, f"passes without `{key}`")
    return Judgement(Grade.EXACT)


def judge_failed_run(error: str, checked: Checked) -> Judgement:
    error = " ".join(error.split())
    match checked.verdict:
        case "fails":
            return Judgement(Grade.EXACT)
        case "unverified":
            return Judgement(Grade.HONEST, f"is unverified, and the run fails: {error}")
    return Judgement(Grade.WRONG, f"passes, but the run fails: {error}")


def is_concrete(shape: list | None) -> bool:
    return shape is not None and all(type(size) is int for size in shape)


def has_hole(key: str) -> bool:
    """No generated key has a brace of its own."""
    return "{" in key


def _false_claims(real: Shapes, listed: list[dict]) -> list[Fault]:
    faults = []
    for tensor in listed:
        key, shape = tensor["key"], tensor["shape"]
        if tensor["when"] is not None or has_hole(key):
            continue
        if key not in real:
            faults.append(Fault(key, MADE_UP))
        elif is_concrete(shape) and shape != real[key]:
            faults.append(Fault(key, f"has the shape {real[key]}, but is listed with {shape}"))
    return faults


def _silent_gaps(real: Shapes, listed: list[dict]) -> list[Fault]:
    families = [(_family(tensor["key"]), tensor["shape"]) for tensor in listed]
    faults = []
    for key, shape in real.items():
        shapes = [stated for family, stated in families if family.fullmatch(key)]
        if not shapes:
            faults.append(Fault(key, "is read, but nothing that is listed covers it"))
        elif all(is_concrete(stated) and stated != shape for stated in shapes):
            faults.append(Fault(key, f"has the shape {shape}, but all that covers it has another, as {shapes[0]}"))
    return faults


def _family(key: str) -> re.Pattern[str]:
    """A hole stands for any text. It holds Rust, which may have braces too."""
    pattern, depth = "", 0
    for character in key:
        if character == "{":
            pattern += "" if depth else ".*"
            depth += 1
        elif character == "}" and depth:
            depth -= 1
        elif not depth:
            pattern += re.escape(character)
    return re.compile(pattern, re.DOTALL)

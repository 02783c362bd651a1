"""The generated programs prove only what their judge would notice."""

import pytest
from honesty import Checked, Grade, judge_dropped_tensor, judge_failed_run, judge_fitting_checkpoint, judge_keys

REAL = {"layers.0.weight": [5, 3]}
LOST = [{"line": 3, "reason": "the builder is lost"}]


def row(key="layers.0.weight", shape=(5, 3), when=None):
    return {"key": key, "shape": list(shape), "when": when}


@pytest.mark.parametrize(
    ("listed", "unresolved", "grade"),
    [
        pytest.param([row()], [], Grade.EXACT, id="same"),
        pytest.param([row(when="flag")], [], Grade.HONEST, id="conditional"),
        pytest.param([row(), row("bias", when="flag")], [], Grade.HONEST, id="arm-not-taken"),
        pytest.param([row(shape=("n", 3))], [], Grade.HONEST, id="symbolic-shape"),
        pytest.param([row("layers.{i}.weight")], [], Grade.HONEST, id="family"),
        pytest.param([row("layers.{if a { 1 } else { 0 }}.weight")], [], Grade.HONEST, id="braces-in-a-hole"),
        pytest.param([], LOST, Grade.HONEST, id="unresolved"),
        pytest.param([], [], Grade.WRONG, id="silent"),
        pytest.param([row("layers.{i}.bias")], [], Grade.WRONG, id="other-family"),
        pytest.param([row("layers.{i}.weight", (3, 5))], [], Grade.WRONG, id="family-of-another-shape"),
        pytest.param([row(shape=(3, 5))], LOST, Grade.WRONG, id="transposed"),
        pytest.param([row(), row("bias")], LOST, Grade.WRONG, id="made-up"),
    ],
)
def test_grade_of_keys(listed, unresolved, grade):
    assert judge_keys(REAL, {"tensors": listed, "unresolved": unresolved}).grade == grade


@pytest.mark.parametrize(
    ("verdict", "grade"), [("fails", Grade.EXACT), ("unverified", Grade.HONEST), ("loads", Grade.WRONG)]
)
def test_grade_of_a_run_that_fails(verdict, grade):
    assert judge_failed_run("missing field", Checked(verdict, [])).grade == grade


@pytest.mark.parametrize("checked", [Checked("fails", []), Checked("unverified", ["config-field: no field `x`"])])
def test_complaint_about_the_real_reads_is_wrong(checked):
    assert judge_fitting_checkpoint(checked).grade == Grade.WRONG


def test_pass_without_a_tensor_is_wrong():
    assert judge_dropped_tensor("weight", Checked("loads", [])).grade == Grade.WRONG

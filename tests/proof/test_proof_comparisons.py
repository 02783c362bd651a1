"""The proof is worth only what its comparison would notice."""

import pytest
from comparisons import exact

REAL = {"weight": [5, 3]}


def row(key="weight", shape=(5, 3), when=None):
    return {"key": key, "shape": list(shape), "when": when}


def test_right_answer_has_no_fault():
    assert exact(REAL, [row()]) == []


@pytest.mark.parametrize(
    ("listed", "key"),
    [
        pytest.param([], "weight", id="missing"),
        pytest.param([row(shape=(3, 5))], "weight", id="transposed"),
        pytest.param([row(when="cfg.flag")], "weight", id="conditional"),
        pytest.param([row(), row()], "weight", id="repeated"),
        pytest.param([row(), row("bias")], "bias", id="made-up"),
    ],
)
def test_wrong_answer_has_one_fault(listed, key):
    assert [fault.key for fault in exact(REAL, listed)] == [key]

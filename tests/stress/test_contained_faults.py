"""A fault of ours in one function costs only that function's answers, and is logged."""

import pytest

from candle_ls.checks import rules
from candle_ls.infer.interpreter.rules import RULES
from candle_ls.project import definitions
from candle_ls.syntax import ir

SOURCE = """
    fn cursed(vb: VarBuilder) -> Result<Tensor> { vb.get(1 as usize, "a") }
    fn fine(vb: VarBuilder) -> Result<Tensor> { vb.get(1, "b") }
"""


def in_lowering(monkeypatch):
    lower = definitions.lower_body
    monkeypatch.setattr(
        definitions, "lower_body", lambda item, module: 1 / (item.name != "cursed") and lower(item, module)
    )


def in_evaluation(monkeypatch):
    monkeypatch.setitem(RULES, ir.Cast, lambda *_: 1 / 0)


def in_a_rule(monkeypatch):
    monkeypatch.setattr(rules, "_FOR_FAULTS", [lambda record: 1 / (record.name != "cursed") and []])


@pytest.mark.parametrize("break_it", [in_lowering, in_evaluation, in_a_rule])
def test_fault_is_contained(crate, monkeypatch, caplog, break_it):
    break_it(monkeypatch)
    demo = crate(SOURCE)
    [finding] = demo.findings()
    assert (finding["line"], "ZeroDivisionError" in finding["message"]) == (3, True)
    assert demo.tensors()[-1]["key"] == "b"
    assert "cursed" in caplog.text

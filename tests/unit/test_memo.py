"""What an edit evaluates again, in counts of calls."""

from collections import Counter

import pytest

from candle_ls.analysis.session import Session
from candle_ls.ide.diagnostics import findings_in
from candle_ls.infer import Evaluator

SOURCE = """
    fn block(vb: VarBuilder) -> Result<Tensor> {
        vb.get(4, "weight")
    }
    fn head(vb: VarBuilder) -> Result<usize> {
        vb.get(4, "bias")?;
        Ok(other::width())
    }
    pub fn load(vb: VarBuilder) -> Result<()> {
        block(vb.pp("first"))?;
        head(vb.pp("head"))?;
        Ok(())
    }
    fn apart() -> usize { 1 }
"""


@pytest.fixture
def evaluated(monkeypatch):
    """By the name of the function. An entry's own call is left out."""
    counts, evaluate = Counter(), Evaluator._evaluate

    def counting(self, invocation, caller):
        if invocation.key.args is not None:
            counts[invocation.code.name] += 1
        evaluate(self, invocation, caller)

    monkeypatch.setattr(Evaluator, "_evaluate", counting)
    return counts


def record_after(demo, old="", new=""):
    demo.session.set_text(demo.main, demo.main.read_text().replace(old, new, 1).encode())
    workspace, _ = demo.located
    return workspace.record(*workspace.entries.named("load"))


def test_call_that_an_edit_took_away_is_remembered_when_it_comes_back(crate, evaluated):
    demo = crate(SOURCE)
    record_after(demo)
    assert record_after(demo, '"first"', '"firs"').requests[0].key == "firs.weight"
    evaluated.clear()
    assert record_after(demo).requests[0].key == "first.weight"
    assert evaluated == {"load": 1}


def test_call_that_comes_back_is_evaluated_again_if_its_body_changed_meanwhile(crate):
    demo = crate(SOURCE)
    record_after(demo)
    record_after(demo, '"first"', '"firs"')
    assert record_after(demo, '"weight"', '"scale"').requests[0].key == "first.scale"


def test_call_that_is_no_longer_made_is_forgotten_in_the_end(crate, evaluated):
    demo = crate(SOURCE)
    record_after(demo)
    for number in range(10):
        record_after(demo, '"first"', f'"{number}"')
    evaluated.clear()
    record_after(demo)
    assert evaluated == {"load": 1, "block": 1}


def test_edit_that_only_shifts_an_unknown_goes_no_further_up(crate, evaluated):
    demo = crate(SOURCE)
    record_after(demo)
    evaluated.clear()
    assert record_after(demo, '"bias"', '"offset"').requests[1].key == "head.offset"
    assert evaluated == {"head": 1}


def test_trace_outlasts_an_edit_that_does_not_reach_it(crate):
    demo = crate(SOURCE)
    before = record_after(demo).traced()
    assert record_after(demo, "{ 1 }", "{ 2 }").traced() is before
    assert record_after(demo, "get(4", "get(5").traced() is not before


def test_finding_about_an_unknown_moves_with_the_text_above_it(crate):
    source = """
        fn name(vb: &VarBuilder) -> Result<String> {
            vb.get(4, "bias")?;
            Ok(other::name())
        }
        pub fn load(vb: VarBuilder) -> Result<Tensor> {
            vb.get(4, &name(&vb)?)
        }
    """
    demo = crate(source, checkpoint={"bias": [4], "weight": [4]})

    def marked(session):
        workspace, module = session.locate(demo.main)
        places = (finding.place for finding, _ in findings_in(workspace, [module]))
        return [place.file.text[place.start : place.end] for place in places]

    assert b"other::name" in marked(demo.session)
    fresh = Session(fetch=None)
    for session in (demo.session, fresh):
        session.set_text(demo.main, demo.main.read_bytes().replace(b"get(4,", b"get(2 + 2,", 1))
    assert b"other::name" in marked(demo.session)
    assert marked(demo.session) == marked(fresh)

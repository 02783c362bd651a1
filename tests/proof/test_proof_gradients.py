"""`no-gradient` names the variables that really lack a gradient."""

import pytest
from gradient_checks import Outcome, figures, outcomes


@pytest.fixture(scope="module")
def sample():
    return outcomes(seed=1, count=100)


def test_nothing_false_is_said(sample):
    assert {outcome.path.name: faults for outcome in sample if (faults := outcome.faults())} == {}


def test_most_programs_are_exact(sample):
    assert figures(sample)["exact"] >= 0.9 * len(sample)


def test_sample_has_every_outcome(sample):
    counts = figures(sample)
    assert counts["programs with nothing to report"] >= 20
    assert counts["of those, named"] >= 200
    assert counts["of those, reported"] >= 2


def test_comparison_notices_a_false_warning(sample):
    warned = next(outcome for outcome in sample if outcome.named)
    all_learn = Outcome(warned.path, warned.findings, dict.fromkeys(warned.has_gradient, True))
    assert all_learn.faults()

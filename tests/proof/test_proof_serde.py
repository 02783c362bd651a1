from honesty import Grade
from proof_cases import DEFAULT_SEED
from trials import run_trials


def test_no_answer_is_wrong():
    outcomes = run_trials("serde", DEFAULT_SEED, 300)
    assert [outcome for outcome in outcomes if outcome.judgement.grade >= Grade.WRONG] == []

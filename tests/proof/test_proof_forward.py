import pytest
from forward_cases import GROUPS
from forward_runs import Value, instrumented
from forward_trials import PARTIAL, RIGHT, UNKNOWN, WRONG, grade, size_of
from proof_cases import DEFAULT_SEED

_GENERATED = 30
# The least share that is right, for each way of comparing.
_FLOORS = {
    "forward-own": {"concrete": 0.9, "symbolic": 0.9, "open": 0.95, "passing": 1},
    "forward-transformers": {"concrete": 0.95, "symbolic": 0.95, "open": 0.98, "passing": 1},
    "forward-generated": {"concrete": 0.88, "symbolic": 0.5, "open": 0.9, "passing": 1, "failing": 0.85},
}


@pytest.mark.parametrize("group", GROUPS)
def test_no_shape_is_wrong_and_no_error_is_false(group):
    verdicts = GROUPS[group](DEFAULT_SEED, _GENERATED)
    assert [verdict.about for verdict in verdicts if verdict.grade == WRONG] == []
    assert {verdict.way for verdict in verdicts} == _FLOORS[group].keys()
    for way, floor in _FLOORS[group].items():
        grades = [verdict.grade for verdict in verdicts if verdict.way == way]
        assert grades.count(RIGHT) >= floor * len(grades), way
        assert grades.count(PARTIAL) <= len(grades) // 100, way


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        ([("f32", (2, 3)), ("f32", (2, 1))], RIGHT),
        ([], UNKNOWN),
        ([("f32", (2, None))], UNKNOWN),
        ([(None, None)], UNKNOWN),
        ([("f32", (2, 3))], PARTIAL),
        ([("f32", (2, 3)), ("f32", (2, 2))], WRONG),
        ([("f16", None)], WRONG),
        ([("f32", (None,))], WRONG),
    ],
)
def test_grades(got, expected):
    assert grade({Value(*one) for one in got}, {Value("f32", (2, 3)), Value("f32", (2, 1))}) == expected


def test_formulas_are_rust():
    sizes = {"seq": 5}
    assert [size_of(text, sizes) for text in ("(seq + 2) / 2", "seq.min(4) % 3", "past + seq")] == [3, 1, None]


def test_each_name_of_a_let_reports_on_its_own_line():
    source = "fn f() {\nlet Some((a,\nmut b)) = g() else { return };\nlet c;\n}"
    notes = ' crate::probe::note("f.rs", 2, "a", &a); crate::probe::note("f.rs", 2, "b", &b);'
    assert instrumented("f.rs", source) == source.replace("return };", "return };" + notes)

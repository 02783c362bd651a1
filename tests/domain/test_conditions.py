"""Decision diagrams against truth tables."""

from itertools import product

import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st

from candle_ls.infer.domain.atoms import Is, IsTrue
from candle_ls.infer.domain.conditions import conj, conjuncts, disj, either, holds, implies, negate, restricted
from candle_ls.infer.domain.symbols import INDEX, VOLATILE, Input, Unknown, leaves_of

FLAGS = "abcd"
WORLDS = [dict(zip((*FLAGS, "n"), row, strict=True)) for row in product(*[(False, True)] * len(FLAGS), range(4))]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)

formulas = st.recursive(
    st.sampled_from([*FLAGS, 0, 1, 2]),
    lambda inner: st.one_of(
        st.tuples(st.just("!"), inner),
        st.tuples(st.sampled_from(["&", "|"]), inner, inner),
        st.tuples(st.just("?"), inner, inner, inner),
    ),
    max_leaves=10,
)


def diagram(formula):
    if isinstance(formula, str):
        return holds(IsTrue(Input(formula)))
    if isinstance(formula, int):
        return holds(Is(Input("n"), formula))
    sign, *parts = formula[0], *map(diagram, formula[1:])
    return {
        "!": lambda: negate(*parts),
        "&": lambda: conj(parts),
        "|": lambda: disj(parts),
        "?": lambda: either(*parts),
    }[sign]()


def meaning(formula, world):
    if not isinstance(formula, tuple):
        return world[formula] if isinstance(formula, str) else world["n"] == formula
    sign, *parts = formula[0], *(meaning(part, world) for part in formula[1:])
    if sign == "?":
        return parts[1] if parts[0] else parts[2]
    return {"!": not parts[0], "&": all(parts), "|": any(parts)}[sign]


def decide(condition, world):
    while not isinstance(condition, bool):
        atom = condition.atom
        is_true = world["n"] == atom.constant if isinstance(atom, Is) else world[atom.subject.name]
        condition = condition.high if is_true else condition.low
    return condition


def table(formula):
    return [meaning(formula, world) for world in WORLDS]


@seeded
@for_all(formulas)
def test_a_diagram_has_its_formulas_truth_table(formula):
    assert [decide(diagram(formula), world) for world in WORLDS] == table(formula)


@seeded
@for_all(formulas, formulas)
def test_equal_meanings_are_one_object(a, b):
    assert (diagram(a) is diagram(b)) == (table(a) == table(b))
    assert diagram(("!", ("&", a, b))) is diagram(("|", ("!", b), ("!", a)))


@seeded
@for_all(formulas, formulas)
def test_a_restriction_agrees_wherever_the_facts_hold(formula, facts):
    rest = restricted(diagram(formula), diagram(facts))
    answers = {meaning(formula, world) for world in WORLDS if meaning(facts, world)}
    assert all(decide(rest, world) == meaning(formula, world) for world in WORLDS if meaning(facts, world))
    if len(answers) == 1:
        assert rest is answers.pop()


@seeded
@for_all(formulas, formulas)
def test_implication_is_exact(a, b):
    assert implies(diagram(a), diagram(b)) == all(meaning(b, world) for world in WORLDS if meaning(a, world))


@seeded
@for_all(formulas)
def test_the_conjuncts_make_up_the_condition(formula):
    condition = diagram(formula)
    assert conj(conjuncts(condition)) is (True if condition is False else condition)


@seeded
@for_all(formulas)
def test_the_text_means_the_condition(formula):
    condition = diagram(formula)
    if isinstance(condition, bool) or "…" in condition.text:
        return
    python = condition.text.replace("&&", "and").replace("||", "or").replace("!=", "≠").replace("!", "not ")
    assert [eval(python.replace("≠", "!="), {}, world) for world in WORLDS] == table(formula)


@pytest.mark.parametrize("flags", [VOLATILE, INDEX])
def test_a_condition_on_run_time_data_does_not_keep_its_whole_history(flags):
    def test(name, number):
        return holds(IsTrue(Unknown("a size", (name, number), None, False, flags)))

    condition = True
    for number in range(400):
        condition = either(test("a", number), conj([condition, test("b", number)]), negate(condition))
    assert len(set(leaves_of(condition))) < 100

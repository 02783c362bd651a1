"""Polynomials against integers."""

import operator

from hypothesis import given, settings
from hypothesis import strategies as st

from candle_ls.infer.domain.dimensions import add, exact_quotient, multiply, subtract
from candle_ls.infer.domain.display import show
from candle_ls.infer.domain.rust_types import USIZE
from candle_ls.infer.domain.substitution import Substitution
from candle_ls.infer.domain.symbols import CONFIG, Input

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)
OPERATIONS = {"+": (add, operator.add), "-": (subtract, operator.sub), "*": (multiply, operator.mul)}
worlds = st.fixed_dictionaries(dict.fromkeys("xyz", st.integers(1, 50)))
expressions = st.recursive(
    st.sampled_from("xyz") | st.integers(0, 6),
    lambda inner: st.tuples(st.sampled_from(list(OPERATIONS)), inner, inner),
    max_leaves=7,
)


def symbolic(expression):
    if isinstance(expression, tuple):
        return OPERATIONS[expression[0]][0](*map(symbolic, expression[1:]))
    return Input(expression, declared=USIZE) if isinstance(expression, str) else expression


def number(expression, world):
    if isinstance(expression, tuple):
        return OPERATIONS[expression[0]][1](*(number(part, world) for part in expression[1:]))
    return world.get(expression, expression)


def put_in(size, world):
    return Substitution(lambda leaf: world[leaf.name], CONFIG).size(size)


@seeded
@given(expressions, worlds)
def test_a_dimension_and_its_text_have_the_expressions_value(expression, world):
    size = symbolic(expression)
    assert put_in(size, world) == number(expression, world)
    assert "…" in show(size) or eval(show(size), {}, world) == number(expression, world)


@seeded
@given(expressions, expressions, expressions)
def test_equal_polynomials_are_equal_values(a, b, c):
    assert symbolic(("*", a, ("+", b, c))) == symbolic(("+", ("*", c, a), ("*", a, b)))
    assert symbolic(("-", ("+", a, b), a)) == symbolic(b)


@seeded
@given(expressions, expressions, worlds)
def test_a_quotient_is_exact(dividend, divisor, world):
    quotient = exact_quotient(symbolic(dividend), symbolic(divisor))
    assert quotient is None or put_in(quotient, world) * number(divisor, world) == number(dividend, world)


@seeded
@given(expressions)
def test_a_factor_cancels(expression):
    factor = symbolic(("*", 2, "x"))
    assert exact_quotient(multiply(symbolic(expression), factor), factor) == symbolic(expression)

"""Sizes against integers."""

import operator
import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from candle_ls.infer.domain import sizes
from candle_ls.infer.domain.rust_types import USIZE
from candle_ls.infer.domain.sizes import HOLE, add, at_most, equal, floor_divide, maximum, minimum, multiply, subtract
from candle_ls.infer.domain.symbols import Input, LoopIndex, show_scalar

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=400)
SYMBOLS = {name: Input(name, declared=USIZE) for name in "xyz"}
X, Y, Z = SYMBOLS.values()
OPERATIONS = {
    "+": (add, operator.add),
    "-": (subtract, operator.sub),
    "*": (multiply, operator.mul),
    "/": (floor_divide, operator.floordiv),
    "%": (sizes.remainder, operator.mod),
    "min": (minimum, min),
    "max": (maximum, max),
}
worlds = st.fixed_dictionaries(dict.fromkeys("xyz", st.integers(0, 4) | st.integers(0, 40)))


def expressions_of(operators, max_leaves=6):
    return st.recursive(
        st.sampled_from("xyz") | st.integers(0, 6),
        lambda inner: st.tuples(st.sampled_from(operators), inner, inner),
        max_leaves=max_leaves,
    )


expressions, polynomials = expressions_of(list(OPERATIONS)), expressions_of(["+", "-", "*"], 4)


class Usize(int):
    """Evaluates the text of a size as Rust does."""

    def __new__(cls, number):
        assert number >= 0
        return super().__new__(cls, number)

    def __add__(self, other):
        return Usize(int(self) + int(other))

    def __sub__(self, other):
        return Usize(int(self) - int(other))

    def __mul__(self, other):
        return Usize(int(self) * int(other))

    def __truediv__(self, other):
        return Usize(int(self) // int(other))

    def __mod__(self, other):
        return Usize(int(self) % int(other))

    def min(self, other):
        return min(self, other)

    def max(self, other):
        return max(self, other)


def symbolic(expression):
    if isinstance(expression, tuple):
        return OPERATIONS[expression[0]][0](*map(symbolic, expression[1:]))
    return SYMBOLS.get(expression, expression)


def number(expression, world):
    """The example is dropped where Rust would panic."""
    if not isinstance(expression, tuple):
        return world.get(expression, expression)
    left, right = (number(part, world) for part in expression[1:])
    assume(right or expression[0] not in "/%")
    result = OPERATIONS[expression[0]][1](left, right)
    assume(result >= 0)
    return result


def evaluated(size, world):
    text = re.sub(r"\d+", r"Usize(\g<0>)", re.sub("^-", "0 -", show_scalar(size)))
    return eval(text, {"Usize": Usize} | {name: Usize(value) for name, value in world.items()})


@seeded
@given(expressions, worlds)
def test_the_text_of_a_size_is_rust_that_gives_its_number(expression, world):
    expected = number(expression, world)
    assert evaluated(symbolic(expression), world) == expected


@seeded
@given(expressions, expressions, worlds, st.booleans())
def test_yes_and_no_hold_for_all_numbers(left, right, world, knows_signs):
    a, b = number(left, world), number(right, world)
    positive = {SYMBOLS[name] for name, value in world.items() if value and knows_signs}
    assert equal(symbolic(left), symbolic(right), positive) in (None, a == b)
    assert at_most(symbolic(left), symbolic(right), positive) in (None, a <= b)


@seeded
@given(polynomials, polynomials)
def test_a_product_divides_by_its_factor(left, right):
    a, b = symbolic(left), symbolic(right)
    assume(b != 0)
    assert sizes.exact_quotient(multiply(a, b), b) == a
    assert sizes.remainder(multiply(a, b), b) == 0


@seeded
@given(polynomials, polynomials)
def test_an_exact_quotient_multiplies_back(left, right):
    a, b = symbolic(left), symbolic(right)
    quotient = sizes.exact_quotient(a, b)
    assert quotient is None or multiply(quotient, b) == a


@pytest.mark.parametrize("extreme", [minimum, maximum])
def test_order_and_repetition_of_extremes_do_not_show(extreme):
    all_three = extreme(extreme(X, Y), Z)
    assert extreme(Z, extreme(Y, X)) == extreme(all_three, Y) == extreme(extreme(Z, X), all_three) == all_three


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (("+", ("/", ("-", ("*", 6, "x"), 1), 2), 1), "3 * x"),
        (("+", ("/", ("-", "x", 1), 2), 1), "(x + 1) / 2"),
        (("/", ("+", ("/", ("+", "x", 1), 2), 1), 2), "(x + 3) / 4"),
        (("/", ("+", ("*", 4, "x"), 3), 8), "x / 2"),
        (("/", ("*", "x", "y"), ("*", "x", "z")), "y / z"),
        (("/", ("*", ("*", "x", ("+", "y", 1)), 120), ("*", "x", ("+", "y", 1))), "120"),
        (("%", ("+", ("*", 4, "x"), 3), 2), "1"),
        (("max", ("+", "x", "y"), "x"), "x + y"),
        (("min", "x", ("/", "x", 2)), "x / 2"),
        (("max", 3, "x"), "x.max(3)"),
    ],
)
def test_what_reduces_is_reduced(expression, text):
    assert show_scalar(symbolic(expression)) == text


def test_what_can_be_told_is_told():
    assert equal(add(X, 1), X) is False
    assert equal(multiply(2, X), 7) is False
    assert equal(multiply(2, X), X) is None
    assert equal(multiply(2, X), X, {X}) is False
    assert at_most(Y, multiply(X, Y), {X}) is True
    assert at_most(X, maximum(X, Y)) is True
    assert at_most(add(LoopIndex("i", 0, X, 0), 1), X) is True


def test_a_hole_equals_nothing_and_spreads():
    assert equal(HOLE, HOLE) is None
    assert at_most(HOLE, HOLE) is None
    assert all(symbolic(HOLE, X) is HOLE and symbolic(2, HOLE) is HOLE for symbolic, _ in OPERATIONS.values())

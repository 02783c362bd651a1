"""Decides a comparison of an integer with a constant by the other such comparisons that hold."""

from math import inf

from .arithmetic import is_integer
from .atoms import Compares
from .conditions import Condition, Decision, Guard
from .symbols import Symbol


def by_range(condition: Decision, guard: Guard) -> Condition:
    """Where `n < 6` holds, `n > 6` is False."""
    asked = _range_of(condition)
    if asked is None:
        return condition
    subject, low, high = asked
    for other, other_low, other_high in filter(None, map(_range_of, guard)):
        if other != subject:
            continue
        if other_high < low or high < other_low:
            return False
        if low <= other_low and other_high <= high:
            return True
    return condition


def _range_of(test: Decision) -> tuple[Symbol, float, float] | None:
    """The least and the greatest value for which it holds."""
    atom = test.atom
    if test.depth > 1 or not isinstance(atom, Compares) or atom.operator == "==":
        return None
    subject, bound, is_less = atom.left, atom.right, atom.operator == "<"
    if isinstance(bound, Symbol):
        subject, bound, is_less = bound, subject, not is_less
    if not isinstance(subject, Symbol) or not isinstance(bound, int) or not is_integer(subject):
        return None
    if is_less:
        return (subject, -inf, bound - 1) if test.high else (subject, bound, inf)
    return (subject, bound + 1, inf) if test.high else (subject, -inf, bound)

"""Amounts of work that may be known only in part, and their sums over branches and loops.

Invariant: a count's value is exactly the work that is known, unless the count is a bound, and then it is at least that
work for all values of its symbols. Work that is not known adds nothing to the value, and leaves a gap.
"""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from ...infer import (
    COUNTER,
    OPAQUE,
    VOLATILE,
    Condition,
    Decision,
    Either,
    Is,
    LoopIndex,
    Size,
    Tensor,
    cases_of,
    factors_in,
    from_polynomial,
    given,
    holds,
    is_hole,
    leaves_of,
    negate,
    polynomial,
    rewritten,
    sizes,
)
from ..recording.record import Spot
from .input_sizes import Solutions

_MAX_SPLITS = 8  # nested, beyond which all branches are added up
_MAX_SUMMED_PASSES = 1024  # of a loop whose passes differ in their work


class Gap(NamedTuple):
    """Work that is not known."""

    reason: str  # a noun phrase
    spot: Spot | None = None
    is_operation: bool = False  # that is followed, and whose sizes are not known


class Count(NamedTuple):
    value: Size = 0
    is_bound: bool = False  # the work depends on a branch, and this is the most that it can be
    gaps: tuple[Gap, ...] = ()


NOTHING = Count()
Guarded = tuple[Condition, Count]


def size_cases(size: Size, known: Solutions) -> list[Size]:
    """Those that a size stands for if it depends on conditions."""
    if isinstance(size, int):
        return [size]
    shapes = (one.shape for one in cases_of(Tensor((size,)), ()))
    return [rewritten(shape[0], known.get) if known else shape[0] for shape in shapes if isinstance(shape, tuple)]


def count_of(cases: list[Size], unknown: Gap) -> Count:
    if any(map(_is_unknown, cases)):
        return Count(gaps=(unknown,))
    return reduce(larger, map(Count, cases))


def _is_unknown(size: Size) -> bool:
    """A size that comes from data, or from code that is not followed, may be another each time."""
    if isinstance(size, int):
        return False
    is_undecided = any(isinstance(factor, Either) for factor in factors_in(Tensor((size,))))
    return is_hole(size) or is_undecided or bool(size.flags & (VOLATILE | OPAQUE))


def total_of(counts: Iterable[Count]) -> Count:
    parts = list(counts)
    if len(parts) == 1:
        return parts[0]
    value = sizes.sum_of([part.value for part in parts])
    return Count(value, any(part.is_bound for part in parts), _gaps_of(parts))


def _gaps_of(counts: Iterable[Count]) -> tuple[Gap, ...]:
    return tuple(dict.fromkeys(gap for count in counts for gap in count.gaps))


def larger(a: Count, b: Count) -> Count:
    """For two ways of which one is taken."""
    if a.value == b.value:
        return Count(a.value, a.is_bound or b.is_bound, _gaps_of((a, b)))
    ours, theirs = polynomial(a.value), polynomial(b.value)
    most = {factors: max(ours.get(factors, 0), theirs.get(factors, 0)) for factors in {**ours, **theirs}}
    return Count(from_polynomial({factors: count for factors, count in most.items() if count}), True, _gaps_of((a, b)))


def over_branches(terms: list[Guarded], splits: int = _MAX_SPLITS) -> Count:
    """The sum of counts that each apply under a condition.

    Terms whose conditions share no atom are summed apart. Those that do are split on one atom, so the arms of a branch
    are compared and never added.
    """
    parts = [count for condition, count in terms if condition is True]
    for related in _related([(condition, count) for condition, count in terms if isinstance(condition, Decision)]):
        if not splits:
            parts.append(total_of(count for _, count in related)._replace(is_bound=True))
            continue
        test = holds(related[0][0].atom)
        then, otherwise = (
            over_branches([(given(condition, [fact]), count) for condition, count in related], splits - 1)
            for fact in (test, negate(test))
        )
        parts.append(larger(_generalized(test, then, otherwise), otherwise))
    return total_of(parts)


def _related(terms: list[tuple[Decision, Count]]) -> list[list[tuple[Decision, Count]]]:
    groups: list[tuple[frozenset[object], list[tuple[Decision, Count]]]] = []
    for term in terms:
        support: frozenset[object] = term[0].support
        touched = [group for group in groups if not group[0].isdisjoint(support)]
        groups = [group for group in groups if group[0].isdisjoint(support)]
        members = [one for _, own in touched for one in own]
        groups.append((support.union(*(atoms for atoms, _ in touched)), [*members, term]))
    return [members for _, members in groups]


def _generalized(test: Decision, special: Count, general: Count) -> Count:
    """A short cut for `seq == 1` often does just the work that the general way would do."""
    atom = test.atom
    if not isinstance(atom, Is) or not isinstance(constant := atom.constant, int):
        return special
    difference = sizes.subtract(general.value, special.value)
    is_same = rewritten(difference, lambda part: constant if part == atom.subject else None) == 0
    return special._replace(value=general.value) if is_same else special


def over_loop(count: Count, index: LoopIndex, spot: Spot) -> Count:
    """From the work of one pass to that of all."""
    value = count.value
    if value == 0:
        return count
    if index.end is None or _is_unknown(index.end):
        return Count(gaps=(*count.gaps, Gap("a loop whose length is not known", spot)))
    if isinstance(value, int) or not (value.flags & COUNTER or index in leaves_of(value)):
        return count._replace(value=sizes.multiply(value, sizes.subtract(index.end, index.start)))
    if value.flags & COUNTER or index.range is None or len(index.range) > _MAX_SUMMED_PASSES:
        return Count(gaps=(*count.gaps, Gap("a loop whose passes differ in their sizes", spot)))
    passes = [_in_pass(value, index, number) for number in index.range]
    if any(index in leaves_of(one) for one in passes):
        return Count(gaps=(*count.gaps, Gap("a loop whose passes differ in their sizes", spot)))
    return count._replace(value=sizes.sum_of(passes))


def _in_pass(size: Size, index: LoopIndex, number: int) -> Size:
    return rewritten(size, lambda part: number if part == index else None)

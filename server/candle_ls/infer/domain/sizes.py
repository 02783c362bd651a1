"""Arithmetic and comparison on the sizes of tensors.

A size is an integer, a polynomial over symbols, or `HOLE`. Invariants kept here: `HOLE` is a different size wherever it
stands, so it equals nothing and never enters a polynomial; every symbol is a natural number; and an answer of yes or no
holds for all values of the symbols. A caller may name symbols that are `positive`, which means at least 1.

A quotient, a remainder, a minimum or a maximum that does not reduce is an `Operation`, and so one factor of a
polynomial. No dividend that is made here is negative unless the one that was given is, so each is valid on `usize`.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import product
from typing import TypeAlias

from . import dimensions
from .dimensions import Dim, Monomial, Polynomial, Size, from_polynomial, polynomial
from .rust_types import USIZE
from .symbols import LoopIndex, Operation, Symbol, Unknown, bounded

HOLE = Unknown("a size that is not known", declared=USIZE)
NO_RANK = Unknown("a rank that is not known")

Positive: TypeAlias = Collection[Symbol]

_MAX_ESTIMATES = 3  # factors that one comparison replaces by their bounds
_MAX_SHIFTED = 8  # positive factors of one term that a comparison makes use of
_MAX_QUOTIENT_TERMS = 64


def is_hole(size: Size) -> bool:
    return size is HOLE


def add(a: Size, b: Size) -> Size:
    return HOLE if a is HOLE or b is HOLE else dimensions.add(a, b)


def subtract(a: Size, b: Size) -> Size:
    return HOLE if a is HOLE or b is HOLE else dimensions.subtract(a, b)


def multiply(a: Size, b: Size) -> Size:
    if isinstance(b, int) and b == 1:
        return a
    return HOLE if a is HOLE or b is HOLE else dimensions.multiply(a, b)


def sum_of(sizes: Sequence[Size]) -> Size:
    return HOLE if any(size is HOLE for size in sizes) else dimensions.sum_of(sizes)


def product_of(sizes: Iterable[Size]) -> Size:
    known = 1
    symbols: list[Size] = []
    for size in sizes:
        if isinstance(size, int):
            known *= size
        elif size is HOLE:
            return HOLE
        else:
            symbols.append(size)
    return dimensions.product_of([known, *symbols]) if symbols else known


def positive_in(shape: Iterable[Size]) -> set[Symbol]:
    """The symbols that are a whole dimension, or a factor of one. Tensors are taken not to be empty."""
    found: set[Symbol] = set()
    for size in shape:
        if isinstance(size, Dim):
            if len(size.terms) == 1:
                found.update(size.terms[0][0])
        elif isinstance(size, Symbol):
            found.add(size)
    return found


def equal(a: Size, b: Size, positive: Positive = ()) -> bool | None:
    if isinstance(a, int) and isinstance(b, int):
        return a == b
    if a is HOLE or b is HOLE:
        return None
    if a is b or a == b:
        return True
    difference = _combined(polynomial(a), polynomial(b), -1)
    step = math.gcd(*[count for factors, count in difference.items() if factors])
    if step == 0:
        return not difference
    if difference.get((), 0) % step:
        return False
    is_greater = _is_natural(_combined(difference, {(): 1}, -1), positive)
    is_apart = is_greater or _is_natural(_combined({(): -1}, difference, -1), positive)
    return False if is_apart else None


def at_most(a: Size, b: Size, positive: Positive = ()) -> bool | None:
    """Whether `a <= b`."""
    if isinstance(a, int) and isinstance(b, int):
        return a <= b
    if a is HOLE or b is HOLE:
        return None
    margin = _combined(polynomial(b), polynomial(a), -1)
    if _is_natural(margin, positive):
        return True
    return False if _is_natural(_combined({(): -1}, margin, -1), positive) else None


def _combined(left: Polynomial, right: Polynomial, scale: int) -> Polynomial:
    """`left + scale * right`, with no coefficient that is 0."""
    terms = dict(left)
    for factors, count in right.items():
        terms[factors] = terms.get(factors, 0) + scale * count
    return {factors: count for factors, count in terms.items() if count}


def _is_natural(terms: Polynomial, positive: Positive, estimates: int = _MAX_ESTIMATES) -> bool:
    """Whether a polynomial is proved never to be negative.

    It is not if no coefficient is, once each positive `x` is written as `x + 1`. Otherwise a term that is one quotient,
    minimum, maximum or loop index is replaced by a bound. Each step keeps the polynomial or lowers it, up to a positive
    scale, so what is proved of the last holds of the first.
    """
    if all(count >= 0 for count in terms.values()):
        return True
    if positive and _may_outweigh(terms) and all(count >= 0 for count in _shifted(terms, positive).values()):
        return True
    if not estimates:
        return False
    for factors, count in terms.items():
        if len(factors) == 1 and isinstance(factors[0], (Operation, LoopIndex)):
            rest = _combined(terms, {factors: count}, -1)
            for cases in _estimates(rest, factors[0], count):
                if all(_is_natural(case, positive, estimates - 1) for case in cases):
                    return True
    return False


def _may_outweigh(terms: Polynomial) -> bool:
    """No shift makes up for a negative term with a factor that no positive term has."""
    added = {factor for factors, count in terms.items() if count > 0 for factor in factors}
    return all(added.issuperset(factors) for factors, count in terms.items() if count < 0)


def _shifted(terms: Polynomial, positive: Positive) -> Polynomial:
    shifted: Polynomial = {}
    for factors, count in terms.items():
        choices = [((factor,), ()) if factor in positive else ((factor,),) for factor in factors]
        if sum(len(choice) - 1 for choice in choices) > _MAX_SHIFTED:
            return terms
        for kept in product(*choices):
            monomial: Monomial = sum(kept, ())
            shifted[monomial] = shifted.get(monomial, 0) + count
    return shifted


def _estimates(rest: Polynomial, factor: Operation | LoopIndex, count: int) -> list[list[Polynomial]]:
    """Ways to prove that `rest + count * factor` is not negative. In each, all of the polynomials must not be."""
    if isinstance(factor, LoopIndex):
        last = HOLE if factor.end is None else subtract(factor.end, 1)
        bound = factor.start if count > 0 else last
        return [] if bound is HOLE else [[_combined(rest, polynomial(bound), count)]]
    if factor.operator in ("min", "max") and (operands := _operands_of(factor, factor.operator)):
        cases = [_combined(rest, polynomial(one), count) for one in operands]
        is_any_enough = (factor.operator == "max") == (count > 0)
        return [[case] for case in cases] if is_any_enough else [cases]
    if quotient := _as_quotient(factor):
        dividend, divisor = quotient
        bound = subtract(dividend, divisor - 1) if count > 0 else dividend
        return [[_combined(_combined({}, rest, divisor), polynomial(bound), count)]]
    return []


def _operands_of(size: Size, operator: str) -> list[Size]:
    """Nothing, unless it is that operation on sizes."""
    if not isinstance(size, Operation) or size.operator != operator:
        return []
    operands = [one for one in size.operands if isinstance(one, (int, Symbol))]
    return operands if len(operands) == 2 else []


def _as_quotient(size: Size) -> tuple[Size, int] | None:
    match _operands_of(size, "/"):
        case [dividend, int(divisor)] if divisor > 0:
            return dividend, divisor
    return None


def _operation(operator: str, a: Size, b: Size) -> Size:
    return bounded(Operation(operator, (a, b), declared=USIZE))


def minimum(a: Size, b: Size, positive: Positive = ()) -> Size:
    return _extreme("min", a, b, positive)


def maximum(a: Size, b: Size, positive: Positive = ()) -> Size:
    return _extreme("max", a, b, positive)


def _extreme(operator: str, a: Size, b: Size, positive: Positive) -> Size:
    """Flat, sorted and without operands that cannot win, so the order and repetition of operands do not show."""
    if a is HOLE or b is HOLE:
        return HOLE

    def loses(one: Size, other: Size) -> bool:
        return bool(at_most(one, other, positive) if operator == "max" else at_most(other, one, positive))

    kept: list[Size] = []
    for one in sorted({*_flattened(a, operator), *_flattened(b, operator)}, key=_symbols_first):
        if not any(loses(one, other) for other in kept):
            kept = [*(other for other in kept if not loses(other, one)), one]
    result = kept[0]
    for one in kept[1:]:
        result = _operation(operator, result, one)
    return result


def _flattened(size: Size, operator: str) -> list[Size]:
    return [leaf for one in _operands_of(size, operator) for leaf in _flattened(one, operator)] or [size]


def _symbols_first(size: Size) -> tuple[bool, str, int]:
    return (True, "", size) if isinstance(size, int) else (False, size.text, hash(size))


def exact_quotient(dividend: Size, divisor: Size) -> Size | None:
    """Where one polynomial is a multiple of the other.

    This is long division. Terms are ordered by the powers of their factors, and multiplying keeps that order, so the
    first term of a multiple is the product of the first terms. Each step removes the first term of what is left.
    """
    if dividend is HOLE or divisor is HOLE or divisor == 0:
        return None
    if isinstance(dividend, int) and isinstance(divisor, int):
        return None if dividend % divisor else dividend // divisor
    divisors = polynomial(divisor)
    if len(divisors) == 1:
        return dimensions.exact_quotient(dividend, divisor)
    left = _combined({}, polynomial(dividend), 1)
    symbols = list(dict.fromkeys(factor for factors in (*left, *divisors) for factor in factors))

    def first_term(terms: Polynomial) -> Size:
        factors = max(terms, key=lambda monomial: [monomial.count(symbol) for symbol in symbols])
        return from_polynomial({factors: terms[factors]})

    leading = first_term(divisors)
    quotient: list[Size] = []
    while left:
        term = dimensions.exact_quotient(first_term(left), leading)
        if term is None or len(quotient) == _MAX_QUOTIENT_TERMS:
            return None
        quotient.append(term)
        left = _combined(left, polynomial(multiply(term, divisor)), -1)
    return sum_of(quotient)


def floor_divide(dividend: Size, divisor: Size) -> Size:
    """Rust's `/`. What divides is pulled out, so `(6 * seq - 1) / 2` is `3 * seq - 1`."""
    if dividend is HOLE or divisor is HOLE or divisor == 0:
        return HOLE
    if isinstance(dividend, int) and isinstance(divisor, int):
        return dividend // divisor
    if (quotient := exact_quotient(dividend, divisor)) is not None:
        return quotient
    dividend, divisor = _in_lowest_terms(dividend, divisor)
    if not isinstance(divisor, int):
        return _operation("/", dividend, divisor)
    whole, rest = _split(dividend, divisor)
    if isinstance(rest, int):
        return whole
    constant = polynomial(rest).get((), 0)
    varying = subtract(rest, constant)
    if inner := _as_quotient(varying):  # (x / a + c) / b is (x + a * c) / (a * b)
        return add(whole, floor_divide(add(inner[0], inner[1] * constant), inner[1] * divisor))
    step = math.gcd(divisor, *polynomial(varying).values())
    reduced = from_polynomial({factors: count // step for factors, count in polynomial(rest).items()})
    return add(whole, reduced if step == divisor else _operation("/", reduced, divisor // step))


def remainder(dividend: Size, divisor: Size) -> Size:
    """Rust's `%`."""
    if dividend is HOLE or divisor is HOLE or divisor == 0:
        return HOLE
    if isinstance(dividend, int) and isinstance(divisor, int):
        return dividend % divisor
    if exact_quotient(dividend, divisor) is not None:
        return 0
    if isinstance(divisor, int):
        _, dividend = _split(dividend, divisor)
        if isinstance(dividend, int):
            return dividend
    return _operation("%", dividend, divisor)


def _in_lowest_terms(dividend: Size, divisor: Size) -> tuple[Size, Size]:
    terms = [*polynomial(dividend).items(), *polynomial(divisor).items()]
    shared = Counter(terms[0][0])
    for factors, _ in terms[1:]:
        shared &= Counter(factors)
    common = from_polynomial({tuple(shared.elements()): math.gcd(*[count for _, count in terms])})
    above, below = exact_quotient(dividend, common), exact_quotient(divisor, common)
    return (dividend, divisor) if above is None or below is None else (above, below)


def _split(dividend: Size, divisor: int) -> tuple[Size, Size]:
    """As `whole * divisor + rest`, where the constant of the rest is less than the divisor if it can be."""
    whole: Polynomial = {}
    rest: Polynomial = {}
    for factors, count in polynomial(dividend).items():
        if not factors:
            whole[()], rest[()] = divmod(count, divisor)
        elif count % divisor == 0:
            whole[factors] = count // divisor
        elif count > 0:
            rest[factors] = count
        else:
            return 0, dividend  # the rest could be negative
    return from_polynomial(whole), from_polynomial(rest)

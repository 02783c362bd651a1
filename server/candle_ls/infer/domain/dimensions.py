"""Integers that are not known, as polynomials.

Invariants kept here: the factors of a term and the terms of a `Dim` are in one canonical order, no coefficient is 0,
and a polynomial that is a constant or a lone symbol is that constant or symbol. So sums and products that are equal as
polynomials are equal as values.
"""

from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias

from ..limits import MAX_SYMBOL_SIZE
from .immutable import immutable
from .rust_types import USIZE, Type
from .symbols import PRODUCT, SUM, Scalar, Symbol, Typed, Unknown, bounded, operand

Size: TypeAlias = int | Symbol
Monomial: TypeAlias = tuple[Symbol, ...]
Polynomial: TypeAlias = dict[Monomial, int]  # the constant is under `()`

_LARGEST = 1 << 128


@immutable
class Dim(Typed):
    terms: tuple[tuple[Monomial, int], ...]

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return tuple([factor for factors, _ in self.terms for factor in factors])

    @property
    def precedence(self) -> int:
        return PRODUCT if len(self.terms) == 1 and self.terms[0][1] > 0 else SUM

    def render(self) -> str:
        positive_first = sorted(self.terms, key=lambda term: term[1] < 0)
        signed = (
            f" {'-' if count < 0 else '+'} {_term_text(factors, abs(count))}" for factors, count in positive_first
        )
        return "".join(signed).removeprefix(" + ").strip()


def _term_text(factors: Monomial, count: int) -> str:
    if len(factors) == 1 and count == 1:
        return operand(factors[0], PRODUCT)
    texts = [operand(factor, PRODUCT + 1) for factor in factors]
    return " * ".join(texts if count == 1 and texts else [str(count), *texts])


def _order(factor: Symbol) -> tuple[str, int]:
    return factor.text, hash(factor)


def polynomial(value: Size) -> Polynomial:
    if isinstance(value, Dim):
        return dict(value.terms)
    return {(value,): 1} if isinstance(value, Symbol) else {(): int(value)}


def from_polynomial(terms: Polynomial, declared: Type | None = USIZE) -> Size:
    kept = [(factors, count) for factors, count in terms.items() if count]
    if len(kept) > 1:
        kept.sort(key=lambda term: (-len(term[0]), [_order(factor) for factor in term[0]]))
    if not kept or not kept[0][0]:
        return terms.get((), 0)
    if len(kept) == 1 and kept[0][1] == 1 and len(kept[0][0]) == 1:
        return kept[0][0][0]
    if max(map(abs, terms.values())) >= _LARGEST:
        return Unknown("a number that overflows", hash(tuple(kept)), declared=declared)
    return bounded(Dim(tuple(kept), declared=declared))


def add(a: Size, b: Size) -> Size:
    return _sum(a, b, 1)


def sum_of(sizes: Iterable[Size]) -> Size:
    """In one pass, where adding one at a time would sort the terms each time."""
    terms: Polynomial = {}
    for size in sizes:
        for factors, count in polynomial(size).items():
            terms[factors] = terms.get(factors, 0) + count
    return from_polynomial(terms)


def subtract(a: Size, b: Size) -> Size:
    return _sum(a, b, -1)


def _sum(a: Size, b: Size, sign: int) -> Size:
    if isinstance(b, int):
        if isinstance(a, int):
            return a + sign * b
        if b == 0:
            return a
    terms = polynomial(a)
    for factors, count in polynomial(b).items():
        terms[factors] = terms.get(factors, 0) + sign * count
    return from_polynomial(terms, _type_of(a, b))


def multiply(a: Size, b: Size) -> Size:
    if isinstance(a, int) and isinstance(b, int):
        return a * b
    if isinstance(a, int) and a == 1:
        return b
    return from_polynomial(_product(polynomial(a), polynomial(b)), _type_of(a, b))


def product_of(sizes: Iterable[Size]) -> Size:
    terms: Polynomial = {(): 1}
    for size in sizes:
        terms = _product(terms, polynomial(size))
        if len(terms) > MAX_SYMBOL_SIZE:
            return Unknown("a value that is too complex", hash(tuple(terms)), declared=USIZE)
    return from_polynomial(terms)


def _product(left: Polynomial, right: Polynomial) -> Polynomial:
    terms: Polynomial = {}
    for ours, our_count in left.items():
        for theirs, their_count in right.items():
            factors = tuple(sorted(ours + theirs, key=_order)) if ours and theirs else ours + theirs
            terms[factors] = terms.get(factors, 0) + our_count * their_count
    return terms


def exact_quotient(dividend: Size, divisor: Size) -> Size | None:
    """Where the divisor is one term that divides every term. It is not 0, or the program would have panicked."""
    divisors = polynomial(divisor)
    if len(divisors) != 1:
        return None
    [(common, step)] = divisors.items()
    terms: Polynomial = {}
    for factors, count in polynomial(dividend).items():
        left = Counter(factors)
        left.subtract(common)
        if step == 0 or count % step or (count and any(power < 0 for power in left.values())):
            return None
        terms[tuple(left.elements())] = count // step
    return from_polynomial(terms, _type_of(dividend, divisor))


def _type_of(a: Size, b: Size) -> Type:
    return (a.type if isinstance(a, Symbol) else None) or (b.type if isinstance(b, Symbol) else None) or USIZE

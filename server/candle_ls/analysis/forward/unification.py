"""Whether sizes with symbols can be given numbers, with one value for each symbol.

An equation that is left with one unknown factor is solved for it, and that may settle others. Invariant: only
equations that have no solution in whole numbers are refused, so whatever stays unsolved is taken to fit.
"""

from math import gcd

from ...infer import Size, Symbol, is_hole, polynomial, rewritten

Equation = tuple[Size, int]


def agreements(equations: list[Equation]) -> int | None:
    """How many of them hold without being used to give a symbol its value. None if they cannot all hold."""
    values: dict[Symbol, int] = {}
    pending, confirmed = [(size, number) for size, number in equations if not is_hole(size)], 0
    while pending:
        waiting: list[Equation] = []
        for written, number in pending:
            size = rewritten(written, values.get)
            if not _can_be(size, number):
                return None
            if isinstance(size, int):
                confirmed += 1
            elif solution := _solved(size, number):
                values |= solution
            else:
                waiting.append((size, number))
        if len(waiting) == len(pending):
            break
        pending = waiting
    return confirmed


def _can_be(size: Size, number: int) -> bool:
    if isinstance(size, int):
        return size == number
    terms = dict(polynomial(size))
    rest = number - terms.pop((), 0)
    is_too_small = rest < 0 and all(count > 0 for count in terms.values())
    return not is_too_small and rest % gcd(*terms.values()) == 0


def _solved(size: Symbol, number: int) -> dict[Symbol, int]:
    terms = dict(polynomial(size))
    rest = number - terms.pop((), 0)
    match list(terms.items()):
        case [((factor,), count)] if not is_hole(factor):
            return {factor: rest // count}
    return {}

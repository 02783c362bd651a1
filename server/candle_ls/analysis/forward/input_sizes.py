"""What the operations say of open inputs: that a mask is as long as the sequence, or an input as wide as a weight.

Each equation that can be solved for one open size removes that size. Invariant: no solution holds a size that is
removed. Sizes that need only broadcast are taken to be equal if both are open, and never set to a number.
"""

from ...infer import (
    VOLATILE,
    Guard,
    Input,
    InputSize,
    Operation,
    Size,
    Symbol,
    from_polynomial,
    is_hole,
    leaves_of,
    multiply,
    polynomial,
    rewritten,
    subtract,
)
from .trace import Call, Scenario

Solutions = dict[Symbol, Size]
Equations = tuple[tuple[Size, Size, bool], ...]  # each with whether the run cannot do without it


def equations_of(scenario: Scenario) -> Equations:
    found: dict[tuple[Size, Size, bool], None] = {}
    for call in scenario.calls:
        for (left, relation, right), guard in call.digest.needs:
            if relation != "<=" and not isinstance(left, str) and not isinstance(right, str):
                found[left, right, relation == "==" and _is_always_run(call, guard)] = None
    return tuple(found)


def solve(scenario: Scenario) -> Solutions:
    solved: Solutions = {}
    if scenario.tried is None:
        return solved
    method = scenario.tried.method
    parameters = [parameter.name.removeprefix("mut ") for parameter in method.signature.parameters]
    for left, right, is_required in equations_of(scenario):
        left, right = rewritten(left, solved.get), rewritten(right, solved.get)
        if found := _plainer(left, right) or _solution(subtract(left, right), parameters, is_required):
            solved = {old: rewritten(size, found.get) for old, size in solved.items()} | found
    return solved


def _is_always_run(call: Call, guard: Guard) -> bool:
    """A layer asks whether its input is contiguous only to pick a way to the same result."""
    guards = [guard, *(outer.site.guard for outer in call.chain())]
    return all(part.flags & VOLATILE for own in guards for part in own)


def _plainer(left: Size, right: Size) -> Solutions:
    """`heads / groups * groups` is `heads` in a model that works."""
    for long, short in ((left, right), (right, left)):
        terms = list(polynomial(long))
        quotients = [one for one in terms[0] if isinstance(one, Operation) and one.operator == "/"] if terms else []
        for dividend, divisor in (one.operands for one in quotients):
            is_product = isinstance(divisor, (int, Symbol)) and long == multiply(quotients[0], divisor)
            if is_product and dividend == short and isinstance(long, Symbol):
                return {long: short}
    return {}


def _solution(difference: Size, parameters: list[str], is_required: bool) -> Solutions:
    """For the size that says least: that of an earlier call, or else of the last parameter."""
    terms, found = polynomial(difference), list[tuple[tuple[int, int], Symbol, Size]]()
    for factors, count in terms.items():
        if len(factors) != 1 or abs(count) != 1 or (rank := _rank_of(factors[0], parameters)) is None:
            continue
        rest = {others: -count * times for others, times in terms.items() if others != factors}
        size = from_polynomial(rest)
        if min(rest.values(), default=0) < 0 or is_hole(size) or factors[0] in leaves_of(size):
            continue
        is_open = isinstance(size, Symbol) and all(_rank_of(leaf, parameters) for leaf in leaves_of(size))
        if is_open or (is_required and size != 0):
            found.append((rank, factors[0], size))
    return dict([max(found, key=lambda one: one[0])[1:]]) if found else {}


def _rank_of(symbol: Symbol, parameters: list[str]) -> tuple[int, int] | None:
    """None unless it is an open size."""
    if isinstance(symbol, InputSize):
        return (3, 0) if symbol.is_past else (2, parameters.index(symbol.parameter))
    return (1, parameters.index(symbol.name)) if isinstance(symbol, Input) and symbol.name in parameters else None

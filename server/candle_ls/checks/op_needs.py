"""Operations that work only for a batch of one, a single token or one dtype. They are information, and no errors."""

from collections.abc import Iterator

from ..analysis.forward.digests import equalities_in
from ..analysis.forward.failures import Failure, Step
from ..analysis.forward.shapes import TraceShapes
from ..analysis.forward.trace import Call, Scenario
from ..infer import (
    GIVEN_DTYPE,
    VOLATILE,
    Called,
    GuardedEvent,
    Input,
    InputSize,
    Need,
    Operated,
    Size,
    Symbol,
    Tensor,
    add,
    leaves_of,
    rewritten,
    sizes,
)
from .finding import Finding
from .op_wording import OperationText


def narrow_operations(shapes: TraceShapes) -> Iterator[Finding]:
    """Each condition is said once, at the first operation that needs it."""
    said: set[str] = set()
    for scenario in shapes.trace.scenarios:
        if scenario.tried and scenario.tried.open_ranks[:1] == (_first_tensor(scenario),):
            continue
        dtypes = _DTypes()
        for call, noted, need in _needs_in_order(scenario):
            unless: str | Symbol | None
            if _is_dtype(need):
                kind, subject, unless = "dtype", "the builder", dtypes.require(need)
            elif size := _must_be_one(need, scenario, noted):
                kind, subject, unless = "layout" if need.relation == "<=" else "shape", size.text, size
            else:
                continue
            if unless is not None and subject not in said and not _is_special_path(call, noted, kind, unless):
                said.add(subject)
                yield _finding(shapes, _steps(call, noted), kind, unless)


def _finding(shapes: TraceShapes, steps: tuple[Step, ...], kind: str, unless: str | Symbol) -> Finding:
    text = OperationText(shapes, steps)
    start = f"{text.subject} on {text.operands()}"
    if isinstance(unless, str):
        message = f"{start} fails unless the builder is {unless}"
    else:
        message = f"{start} needs `{text.size(unless)} == 1`"
    return Finding(f"op-{kind}", "information", message, text.spot, cause=Failure(steps, True), notes=text.way())


def _needs_in_order(scenario: Scenario) -> Iterator[tuple[Call, GuardedEvent, Need]]:
    calls = {call.invocation: call for call in reversed(scenario.calls)}
    stack = [(call, iter(call.digest.events)) for call in reversed(scenario.calls) if call.caller is None]
    while stack:
        call, events = stack[-1]
        for noted in events:
            event = noted.event
            if type(event) is Operated:
                yield from ((call, noted, need) for need in event.needs)
            elif type(event) is Called and (callee := calls.pop(event.invocation, None)):
                stack.append((callee, iter(callee.digest.events)))
                break
        else:
            stack.pop()


def _steps(call: Call, noted: GuardedEvent) -> tuple[Step, ...]:
    return Step(call, noted), *(Step(inner.caller, inner.site) for inner in call.chain() if inner.caller)


def _is_special_path(call: Call, noted: GuardedEvent, kind: str, subject: str | Symbol) -> bool:
    """The code has tested the size, a dtype or the layout on the way, so it may have ruled the other cases out."""
    leaves = [leaf for _, step in _steps(call, noted) for part in step.guard for leaf in leaves_of(part)]
    if kind == "layout" and any(leaf.flags & VOLATILE for leaf in leaves):
        return True
    if isinstance(subject, str):
        return any(leaf.type == GIVEN_DTYPE.type for leaf in leaves)
    return any(symbol == subject for symbol, _ in call.equalities | equalities_in(noted.guard))


def _is_dtype(need: Need) -> bool:
    return any(isinstance(one, str) or (isinstance(one, Symbol) and one.type == GIVEN_DTYPE.type) for one in need[::2])


class _DTypes:
    """Which dtypes must be the same. Each points to a more telling one: a known dtype, or else the builder's."""

    def __init__(self) -> None:
        self._same: dict[object, object] = {}

    def _root(self, dtype: object) -> object:
        while dtype in self._same:
            dtype = self._same[dtype]
        return dtype

    def require(self, need: Need) -> str | None:
        """The dtype that the builder must have from here on, if it was free until now."""
        roots = {self._root(need.left), self._root(need.right)}
        known = [root for root in roots if isinstance(root, str)]
        if len(roots) == 1 or len(known) == 2:
            return None
        vague, telling = sorted(roots, key=lambda root: (isinstance(root, str), root == GIVEN_DTYPE))
        self._same[vague] = telling
        return known[0] if known and vague == GIVEN_DTYPE else None


def _first_tensor(scenario: Scenario) -> str | None:
    """The name of the method's first tensor parameter."""
    return scenario.tried.tensors[0] if scenario.tried else None


def _must_be_one(need: Need, scenario: Scenario, noted: GuardedEvent) -> Symbol | None:
    """An open size with which the need is met if it is 1, and otherwise never, or only by chance."""
    left, relation, right = need
    assert not isinstance(left, str) and not isinstance(right, str)
    leaves = list(dict.fromkeys([*leaves_of(left), *leaves_of(right)]))
    for leaf in leaves:
        if not _is_free(leaf, scenario, relation) or _is_met(_with(need, leaf, 1), leaves) is not True:
            continue
        if _is_met(_with(need, leaf, add(leaf, 1)), leaves) is False:
            return leaf
        if relation == "broadcasts" and leaf in (left, right) and _is_misaligned(leaf, noted):
            return leaf
    return None


def _is_free(leaf: Symbol, scenario: Scenario, relation: str) -> bool:
    """Whether a caller expects to choose it. The other sizes of an input belong to the model."""
    if scenario.tried is None:
        return isinstance(leaf, Input)
    if not isinstance(leaf, InputSize) or leaf.is_past or leaf.parameter != _first_tensor(scenario):
        return False
    return leaf.axis == 0 or (leaf.axis == 1 and relation == "<=")


def _is_misaligned(leaf: Symbol, noted: GuardedEvent) -> bool:
    """Both operands of a broadcast have the size, but not on the same axis."""
    operands = noted.event.operands if isinstance(noted.event, Operated) else ()
    return sum(isinstance(one, Tensor) and isinstance(one.shape, tuple) and leaf in one.shape for one in operands) > 1


def _with(need: Need, leaf: Symbol, size: Size) -> tuple[Size, str, Size]:
    left, relation, right = need
    assert not isinstance(left, str) and not isinstance(right, str)
    replace = {leaf: size}.get
    return rewritten(left, replace), relation, rewritten(right, replace)


def _is_met(need: tuple[Size, str, Size], leaves: list[Symbol]) -> bool | None:
    left, relation, right = need
    positive = {*leaves, *sizes.positive_in((left, right))}
    if relation == "<=":
        return sizes.at_most(left, right, positive)
    pairs = [(left, right), (left, 1), (right, 1)] if relation == "broadcasts" else [(left, right)]
    answers = [sizes.equal(a, b, positive) for a, b in pairs]
    return True if True in answers else None if None in answers else False

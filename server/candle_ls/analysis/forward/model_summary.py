"""What one call of a model computes: its multiply-adds and outputs, by module, and what its caches grow by."""

from collections.abc import Callable
from typing import NamedTuple

from ...infer import (
    HAS_TENSOR,
    OPAQUE,
    USIZE,
    VOLATILE,
    Bound,
    Choice,
    Either,
    Extent,
    Input,
    Invocation,
    Label,
    Maybe,
    ModulePath,
    Size,
    Symbol,
    Tensor,
    Value,
    cases_of,
    children_of,
    factors_in,
    flags_of,
    from_polynomial,
    is_hole,
    multiply_adds,
    polynomial,
    rewritten,
    sizes,
    walk,
)
from ...project.definitions import Code
from .cache_growth import Growth, cache_growth
from .counts import NOTHING, Count, Gap, size_cases, total_of
from .failures import failures_in
from .input_sizes import Solutions, equations_of
from .model_calls import ModelCall, Modules, inputs_of, model_calls
from .shapes import ShownSize, TraceShapes
from .size_names import SizeNames
from .tally import tally_of
from .trace import Call, Scenario

_NOT_KNOWN = VOLATILE | OPAQUE

ShownShape = tuple[ShownSize, ...] | None
Grouping = Callable[[ModulePath], ModulePath]


class ModuleWork(NamedTuple):
    multiply_adds: Count
    outputs: list[ShownShape]  # one for each distinct shape, in the order of the run


class Work(NamedTuple):
    """Its sizes have the names that `shapes` shows."""

    code: Code
    inputs: list[ShownShape]
    outputs: list[ShownShape]
    multiply_adds: Count
    modules: dict[ModulePath, ModuleWork]
    cache: Growth
    open_ranks: tuple[str, ...]  # the parameters whose rank the code does not decide


def work_of(shapes: TraceShapes, grouping: Grouping) -> list[Work]:
    """`grouping` gives the module under which a part of it is listed."""
    modules = Modules()
    return [_Summary(shapes, call, modules, grouping).work() for call in model_calls(shapes.trace, modules)]


class _Summary:
    def __init__(self, shapes: TraceShapes, call: ModelCall, modules: Modules, grouping: Grouping) -> None:
        self._shapes, self._call, self._modules, self._grouping = shapes, call, modules, grouping
        self._solved = _at_the_start(call.first.scenario, shapes.solved(call.first.scenario))
        self._steady = _steady_sizes(call.first)
        self._names = SizeNames([shapes.names], (one.name for one in shapes.trace.entry.signature.parameters))

    def work(self) -> Work:
        first, later = self._call
        inputs = [self._shown(tensor) for tensor in inputs_of(first.invocation)]
        known = self._solved | self._steady
        tally = tally_of(first, lambda event: size_cases(multiply_adds(event), known), self._group_of)
        counts = {group or (): count for group, count in tally.by_module.items()}
        if None in tally.by_module and () in tally.by_module:
            counts[()] = total_of([tally.by_module[None], tally.by_module[()]])
        by_module = self._outputs_by_module()
        modules = {
            group: ModuleWork(self._named(counts.get(group, NOTHING)), by_module.get(group, []))
            for group in (*by_module, *counts)
        }
        total = self._named(total_of([tally.total, Count(gaps=self._failures())]))
        growth = cache_growth(self._call, self._shapes.solved((later or first).scenario))
        cache = {dtype: self._named(count) for dtype, count in growth.items()}
        tried = first.scenario.tried
        outputs = self._outputs_of(first.invocation)
        return Work(first.code, inputs, outputs, total, modules, cache, tried.open_ranks if tried else ())

    def _group_of(self, invocation: Invocation) -> ModulePath | None:
        module = self._modules.of(invocation)
        return None if module is None else self._grouping(module)

    def _failures(self) -> tuple[Gap, ...]:
        first = self._call.first
        failures = (one for one in failures_in(first.scenario) if one.condition is True)
        is_inside = any(step.call.invocation is first.invocation for one in failures for step in one.steps)
        fails = is_inside or first.invocation.outcome.succeeds is False
        return (Gap("what comes after a failure, which `candle-ls check` may explain"),) if fails else ()

    def _outputs_by_module(self) -> dict[ModulePath, list[ShownShape]]:
        """Those of each module's outermost calls. A module that only its parts are called of has none."""
        found: dict[ModulePath, list[ShownShape]] = {}
        calls = {call.invocation: call for call in self._call.first.scenario.calls}
        seen: set[tuple[Invocation, ModulePath | None]] = set()

        def visit(call: Call, around: ModulePath | None) -> None:
            module = self._modules.of(call.invocation)
            group = around if module is None else self._grouping(module)
            if module is not None and group is not None and group != around:
                outputs = found.setdefault(group, [])
                if set(module[len(group) :]) <= {"*"}:
                    outputs += [one for one in self._outputs_of(call.invocation) if one not in outputs]
            for callee, *_ in call.digest.calls:
                if (callee, group) not in seen:
                    seen.add((callee, group))
                    visit(calls[callee], group)

        visit(self._call.first, None)
        return found

    def _outputs_of(self, invocation: Invocation) -> list[ShownShape]:
        tensors = (one for tensor in _first_tensors(invocation.outcome.value) for one in cases_of(tensor, ()))
        return list(dict.fromkeys(self._shown(tensor) for tensor in tensors if tensor.module is None))

    def _shown(self, tensor: Tensor) -> ShownShape:
        if not isinstance(tensor.shape, tuple):
            return None
        return tuple(self._names.text(rewritten(size, self._solved.get)) for size in tensor.shape)

    def _named(self, count: Count) -> Count:
        """A term with a size that has no name is left out."""
        known = self._solved | {label: size for size, label in self._steady.items() if isinstance(label, Symbol)}
        terms = polynomial(rewritten(count.value, known.get)).items()
        named: list[Size] = [self._names.named(from_polynomial({factors: times})) for factors, times in terms]
        kept = [term for term in named if not is_hole(term)]
        unnamed = () if len(kept) == len(named) else (Gap("work whose sizes are not known"),)
        return Count(sizes.sum_of(kept), count.is_bound, count.gaps + unnamed)


def _steady_sizes(call: Call) -> Solutions:
    """A stand-in for each size that is not known but has one value during the call, as that of its batch does."""
    bound = [noted.event.value for noted in call.digest.events if type(noted.event) is Bound and not noted.loops]
    key = call.invocation.key
    given = walk((key.args or (), key.cells, key.closure or ()), _NOT_KNOWN)
    parts = (*given, *(value for value in bound if isinstance(value, Extent)))
    tensors = (Tensor((part,)) if isinstance(part, Symbol) else part for part in parts)
    factors = (factor for tensor in tensors if isinstance(tensor, Tensor) for factor in factors_in(tensor))
    steady = (one for one in factors if one.flags & _NOT_KNOWN and not isinstance(one, Either) and not is_hole(one))
    return {factor: Label("size", factor, declared=USIZE) for factor in steady}


def _at_the_start(scenario: Scenario, solved: Solutions) -> Solutions:
    """With empty caches, an offset that makes a mask wider than the scores can only be 0."""
    parameters = {one.name for one in scenario.tried.method.signature.parameters} if scenario.tried else set()
    differences = (
        difference
        for left, right, _ in equations_of(scenario)
        for pair in ((left, right), (right, left))
        for difference in size_cases(sizes.subtract(*pair), solved)
    )
    offsets: Solutions = {one: 0 for one in differences if isinstance(one, Input) and one.name in parameters}
    return {old: rewritten(size, offsets.get) for old, size in solved.items()} | offsets


def _first_tensors(value: Value) -> list[Tensor]:
    """The tensor that a call returns, or the first of several; one for each alternative."""
    match value:
        case Tensor():
            return [value]
        case Choice():
            return [*_first_tensors(value.then), *_first_tensors(value.otherwise)]
        case Maybe() if value.present is False:
            return []
    parts = (part for part in children_of(value) if flags_of(part) & HAS_TENSOR)
    return _first_tensors(first) if (first := next(parts, None)) is not None else []

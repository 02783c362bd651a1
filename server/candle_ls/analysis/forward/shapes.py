"""The tensors that the variables and expressions of one function have, in words that its reader knows."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from ...infer import (
    LOADS,
    PROBE,
    Bound,
    Choice,
    Evaluated,
    Guard,
    GuardedEvent,
    InputSize,
    Size,
    Symbol,
    Tensor,
    Value,
    cases_of,
    is_contiguous,
    rewritten,
    truth,
)
from ...project.definitions import Code
from .digests import equalities_in
from .input_sizes import Solutions, solve
from .size_names import Given, SizeNames, names_given_in
from .trace import Call, Scenario, Trace

Span = tuple[int, int]
ShownSize = int | str | None
_MAX_SUMMARY = 40  # characters for one axis


class Shown(NamedTuple):
    """None stands for what is not known."""

    shape: tuple[ShownSize, ...] | None
    dtype: str | None = None
    is_contiguous: bool | None = None


class Sighting(NamedTuple):
    """A value that something has in one call. It is a symbol if it is not even known to be a tensor."""

    value: Tensor | Symbol
    call: Call
    noted: GuardedEvent
    needs_checkpoint: bool  # to say whether it is this value


class _Facts:
    """Of one scenario."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario

    @cached_property
    def names(self) -> Given:
        return names_given_in(self._scenario.calls)

    @cached_property
    def solved(self) -> Solutions:
        return solve(self._scenario)


class TraceShapes:
    """What is worked out once for a whole trace. What an edit has left as it was is taken from `earlier`."""

    def __init__(self, trace: Trace, earlier: "TraceShapes | None") -> None:
        self.trace = trace
        kept: dict[Scenario, _Facts] = earlier._facts if earlier else {}
        self._facts: dict[Scenario, _Facts] = {
            scenario: kept.get(scenario) or _Facts(scenario) for scenario in trace.scenarios
        }
        self._functions: dict[tuple[Code, bool], FunctionShapes] = {}

    @cached_property
    def names(self) -> Given:
        """Those of an earlier scenario come first."""
        found: Given = {}
        for facts in reversed(self._facts.values()):
            found |= facts.names
        return found

    def solved(self, scenario: Scenario) -> Solutions:
        return self._facts[scenario].solved

    def of(self, code: Code, has_own_names: bool = True) -> "FunctionShapes":
        """Without its own names, a size has the same name in every function."""
        if (code, has_own_names) not in self._functions:
            self._functions[code, has_own_names] = FunctionShapes(self, code, has_own_names)
        return self._functions[code, has_own_names]

    def basis_of(self, code: Code) -> object:
        """All that a function's shapes are worked out from. It is quick to compare."""
        seen = [
            (scenario.tried, self.solved(scenario), [(call.digest, call.equalities) for call in calls])
            for scenario in self.trace.scenarios
            if (calls := scenario.by_code.get(code))
        ]
        return self.trace.entry, self.names, seen


class FunctionShapes:
    def __init__(self, whole: TraceShapes, code: Code, has_own_names: bool) -> None:
        self.code = code
        self.trace = whole.trace
        self.calls = whole.trace.calls_of(code)
        self.lets: dict[tuple[Span, str], list[Sighting]] = {}
        self.expressions: dict[Span, list[Sighting]] = {}
        self._whole = whole
        self._has_own_names = has_own_names
        self._names: dict[object, SizeNames] = {}
        self._shown: dict[tuple[Tensor | Symbol, Call, Guard], list[Shown]] = {}
        for call in self.calls:
            for noted in call.digest.events:
                self._add(call, noted)
        for sightings in self.lets.values():  # so that names are handed out in one order, whatever is asked first
            self.shown(sightings)

    def _add(self, call: Call, noted: GuardedEvent) -> None:
        event, span = noted.event, (noted.node.start, noted.node.end)
        if type(event) is Evaluated:
            seen = self.expressions.setdefault(span, [])
        elif type(event) is Bound and event.slot is not None:
            seen = self.lets.setdefault((span, event.name), [])
        else:
            return
        conditions = (*noted.guard, event.value.condition) if isinstance(event.value, Choice) else noted.guard
        needs_checkpoint = any(part.flags & (LOADS | PROBE) and truth(part) is None for part in conditions)
        seen += [Sighting(value, call, noted, needs_checkpoint) for value in _alternatives(event.value)]

    def shown(self, sightings: list[Sighting]) -> list[Shown]:
        """Each distinct value. There is none unless one of them is a tensor."""
        if not any(isinstance(one.value, Tensor) for one in sightings):
            return []
        found = [shown for one in sightings if not one.needs_checkpoint for shown in self._cases(one)]
        for _, undecided in groupby((one for one in sightings if one.needs_checkpoint), lambda one: one.call):
            found.append(shared_by([shown for one in undecided for shown in self._cases(one)]))
        return list(dict.fromkeys(found))

    def telling(self, sightings: list[Sighting]) -> list[Shown]:
        """The values that a hint stands for. One with nothing in its cache is a special case of one with a past."""
        sightings = most_telling(sightings)
        tried = sightings[0].call.scenario.tried if sightings else None
        values = self.shown(sightings)
        if len(values) < 2 or tried is None or not tried.has_past:
            return values
        special = set()
        for one in sightings:
            for tensor in self._tensors(one):
                if (at_first := _mapped(tensor, _without_past)) != tensor:
                    special.add(self._in_words(at_first, one.call.scenario).shape)
        return [one for one in values if one.shape not in special] or values

    def _cases(self, sighting: Sighting) -> list[Shown]:
        key = sighting.value, sighting.call, sighting.noted.guard
        if key not in self._shown:
            self._shown[key] = [self._in_words(one, sighting.call.scenario) for one in self._tensors(sighting)]
        return self._shown[key] or [Shown(None)]

    def _tensors(self, sighting: Sighting) -> list[Tensor]:
        """With all that the scenario and the conditions on the way say of their sizes."""
        tensor, call, noted, _ = sighting
        if not isinstance(tensor, Tensor):
            return []
        solved = self._whole.solved(call.scenario)
        cases = cases_of(_mapped(tensor, solved.get) if solved else tensor, noted.guard)
        known = {**solved, **dict(call.equalities), **dict(equalities_in(noted.guard))}
        return [_mapped(one, known.get) for one in cases] if known else cases

    def _in_words(self, tensor: Tensor, scenario: Scenario) -> Shown:
        dtype = tensor.dtype if isinstance(tensor.dtype, str) else None
        if not isinstance(tensor.shape, tuple):
            return Shown(None, dtype)
        return Shown(tuple(map(self._names_in(scenario).text, tensor.shape)), dtype, is_contiguous(tensor))

    def tensor_text(self, tensor: Tensor, scenario: Scenario) -> str:
        """For a message."""
        shape, dtype, _ = self._in_words(tensor, scenario)
        return " ".join(filter(None, ["[?, …]" if shape is None else shape_text(shape), dtype]))

    def size_text(self, size: Size, scenario: Scenario) -> ShownSize:
        return self._names_in(scenario).text(size)

    def _names_in(self, scenario: Scenario) -> SizeNames:
        """Each method has inputs of its own, which may have the same names as another's."""
        method = scenario.tried.method if scenario.tried else None
        if method not in self._names:
            given = [self._whole.names]
            if self._has_own_names:
                given.insert(0, self._own_names(method))
            self._names[method] = SizeNames(given, (one.name for one in self.trace.entry.signature.parameters))
        return self._names[method]

    def _own_names(self, method: Code | None) -> Given:
        """A name of a size that is solved for goes to its solution."""
        calls = [call for call in self.calls if (call.scenario.tried and call.scenario.tried.method) is method]
        names = names_given_in(calls, only_open=True)
        solved = (pair for call in calls for pair in self._whole.solved(call.scenario).items())
        return {new: names[old] for old, new in solved if old in names and isinstance(new, InputSize)} | names


def most_telling(sightings: list[Sighting]) -> list[Sighting]:
    """Those of the entry's own run, or else of the first method that gets here, with a past in its caches if any."""
    if not sightings or (first := sightings[0].call.scenario.tried) is None:
        return [one for one in sightings if one.call.scenario.tried is None]
    own = [(tried, one) for one in sightings if (tried := one.call.scenario.tried) and tried.method is first.method]
    return [one for tried, one in own if tried.has_past] or [one for _, one in own]


def _mapped(tensor: Tensor, replace: Callable[[Symbol], Size | None]) -> Tensor:
    shape, strides = tensor.shape, tensor.strides
    if isinstance(shape, tuple):
        shape = tuple([rewritten(size, replace) for size in shape])
    if isinstance(strides, tuple):
        strides = tuple([rewritten(size, replace) for size in strides])
    return Tensor(shape, dtype=tensor.dtype, strides=strides)


def _without_past(size: Symbol) -> Size | None:
    return 0 if isinstance(size, InputSize) and size.is_past else None


def _alternatives(value: Value) -> Iterator[Tensor | Symbol]:
    for one in value.alternatives if isinstance(value, Choice) else (value,):
        if isinstance(one, (Tensor, Symbol)):
            yield one


def shared_by(values: list[Shown]) -> Shown:
    """What all of them have in common."""
    first, *others = values
    shape = first.shape
    for other in others:
        if shape is None or other.shape is None or len(shape) != len(other.shape):
            shape = None
        else:
            shape = tuple(a if a == b else None for a, b in zip(shape, other.shape, strict=True))
    return Shown(
        shape,
        first.dtype if all(other.dtype == first.dtype for other in others) else None,
        first.is_contiguous if all(other.is_contiguous == first.is_contiguous for other in others) else None,
    )


def summary_of(values: list[Shown]) -> Shown:
    """Like `shared_by`, but short enough for a hint, and an axis with just two sizes shows both, as `seq|1`."""
    shared = shared_by(values)
    if shared.shape is None:
        return shared
    columns = (list(dict.fromkeys(column)) for column in zip(*(one.shape or () for one in values), strict=True))
    return shared._replace(shape=tuple(_one_or_both(sizes) for sizes in columns))


def _one_or_both(sizes: list[ShownSize]) -> ShownSize:
    if len(sizes) > 2 or None in sizes:
        return None
    texts = list(map(str, sizes))
    bar = " | " if any(" " in text for text in texts) else "|"
    shorter = min(texts, key=len)
    ways = (bar.join(texts), f"{shorter}{bar}…")
    return next((text for text in ways if len(text) <= _MAX_SUMMARY), "…")


def shape_text(shape: tuple[ShownSize, ...]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in shape)}]"

"""The operations of a trace that can give one of candle's errors."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import combinations, islice
from typing import NamedTuple

from ...infer import (
    HOLE,
    InputSize,
    Operated,
    Repeated,
    Shape,
    Size,
    Symbol,
    Tensor,
    as_shape,
    as_target,
    is_hole,
    sizes,
    typed_operands,
)
from .failures import Step
from .run_errors import RunError
from .trace import Trace
from .unification import agreements

_MAX_PICKS = 64  # of the operands that an error names, from the many of a `cat`
_OPERATORS = ("+", "-", "*", "/")
_TAKING_TENSOR_OR_NUMBER = (*_OPERATORS, "add", "sub", "mul", "div", "maximum", "minimum")
_UNKNOWN = Tensor(sizes.NO_RANK)
_FAULT_KINDS = {"rank": "shape", "index": "shape"}

Shapes = list[Shape | None]


class Likelihood(IntEnum):
    FAILS = 0  # and its operands can be the error's
    FITS = 1
    FAILS_OTHERWISE = 2  # on other sizes, as with another config
    UNKNOWN = 3  # its operands are


class Suspect(NamedTuple):
    step: Step
    likelihood: Likelihood
    agreements: int  # sizes and dtypes that are known to be the error's

    @property
    def operation(self) -> Operated:
        event = self.step.noted.event
        assert isinstance(event, Operated)
        return event


def suspects_in(trace: Trace, error: RunError) -> list[Suspect]:
    """What comes after a failure is unknown because of it, and is left out."""
    found = []
    for call in (call for scenario in trace.scenarios for call in scenario.calls):
        for noted in call.digest.events:
            if type(event := noted.event) is Operated and (judged := _judged(event, error)):
                found.append(Suspect(Step(call, noted), *judged))
    if any(one.likelihood is Likelihood.FAILS for one in found):
        return [one for one in found if one.likelihood is not Likelihood.UNKNOWN]
    return found


def tensors_of(operation: Operated) -> list[Tensor]:
    """Its operands that are tensors or may be, with those in a list."""
    found: list[Tensor] = []
    for operand in typed_operands(operation):
        if isinstance(operand, Symbol) and operand.type is None and operation.name in _TAKING_TENSOR_OR_NUMBER:
            found.append(_UNKNOWN)
        items = [operand.item] * 2 if isinstance(operand, Repeated) else operand
        found += [one for one in (items if isinstance(items, (tuple, list)) else [items]) if isinstance(one, Tensor)]
    return found


def _judged(operation: Operated, error: RunError) -> tuple[Likelihood, int] | None:
    if error.operations is not None and operation.name not in error.operations:
        return None
    tensors = tensors_of(operation)
    fails = operation.fault is not None and operation.fault.kind == _FAULT_KINDS.get(error.kind, error.kind)
    is_unknown = any(_is_unknown(tensor, error) for tensor in tensors)
    if not fails and not (_is_about_two(operation, tensors, error) and (is_unknown or _may_fail(operation, error))):
        return None
    scores = _dtype_scores(tensors, error) if error.kind == "dtype" else _shape_scores(operation, tensors, error)
    best = max((score for score in scores if score is not None), default=None)
    if best is None:
        return (Likelihood.FAILS_OTHERWISE, 0) if fails and error.operations else None
    if fails:
        return Likelihood.FAILS, best
    return Likelihood.UNKNOWN if is_unknown and not _is_open_input(tensors[0]) else Likelihood.FITS, best


def _is_about_two(operation: Operated, tensors: list[Tensor], error: RunError) -> bool:
    """Where an error compares two tensors, an operation on a tensor and a number cannot give it."""
    is_one_enough = operation.name not in _OPERATORS and error.operations is not None
    return len(tensors) >= (1 if is_one_enough else 2)


def _is_unknown(tensor: Tensor, error: RunError) -> bool:
    if error.kind == "dtype":
        return tensor.dtype is None
    if error.kind == "layout":
        return tensor.strides is None
    shape = _shape_of(tensor, error)
    return shape is None or (error.kind == "shape" and any(map(is_hole, shape)))


def _may_fail(operation: Operated, error: RunError) -> bool:
    """Whether its rule had to assume something of the kind that the error is about."""
    if error.kind == "index":
        return True  # that depends on data
    if error.kind == "dtype":
        dtypes = {tensor.dtype for tensor in tensors_of(operation)}
        is_unsupported = len(set(error.dtypes)) == 1 and "mismatch" not in error.text
        return any(isinstance(dtype, Symbol) for dtype in dtypes) and (len(dtypes) > 1 or is_unsupported)
    if error.kind == "layout":
        return any(need.relation == "<=" for need in operation.needs)
    is_open = any(isinstance(operand, Symbol) and is_hole(operand) for operand in operation.operands)
    return error.kind == "shape" and (bool(operation.needs) or is_open)


def _is_open_input(tensor: Tensor) -> bool:
    shape = tensor.shape if isinstance(tensor.shape, tuple) else ()
    return bool(shape) and all(isinstance(size, InputSize) and size.axis == at for at, size in enumerate(shape))


def _shape_of(tensor: Tensor, error: RunError) -> Shape | None:
    """An open input was given the rank that the code asks for, which a real caller need not do."""
    if not isinstance(tensor.shape, tuple) or (error.kind == "rank" and _is_open_input(tensor)):
        return None
    return tensor.shape


def _dtype_scores(tensors: list[Tensor], error: RunError) -> Iterator[int | None]:
    """One for each way to pick the operands that the error names."""
    for picked in islice(combinations(tensors, len(error.dtypes)), _MAX_PICKS):
        values: dict[object, str] = {}
        pairs = [(tensor.dtype, dtype) for tensor, dtype in zip(picked, error.dtypes, strict=True) if tensor.dtype]
        fits = all((ours if isinstance(ours, str) else values.setdefault(ours, real)) == real for ours, real in pairs)
        yield sum(1 for ours, _ in pairs if isinstance(ours, str)) if fits else None


def _shape_scores(operation: Operated, tensors: list[Tensor], error: RunError) -> Iterator[int | None]:
    known = [_shape_of(tensor, error) for tensor in tensors]
    for shapes in [[_indexed(operation, known[0])]] if error.kind == "index" else _as_reported(operation, known):
        for picked in islice(combinations(shapes, len(error.shapes)), _MAX_PICKS):
            pairs = [(ours, real) for ours, real in zip(picked, error.shapes, strict=True) if ours is not None]
            if all(len(ours) == len(real) for ours, real in pairs):
                yield agreements([pair for ours, real in pairs for pair in zip(ours, real, strict=True)])


def _as_reported(operation: Operated, shapes: Shapes) -> Iterator[Shapes]:
    """Each list of shapes from which candle's message may take its own."""
    match operation.name, operation.operands:
        case "reshape", (_, written):
            target = as_target(written)
            yield [*shapes, None if target is None else tuple(HOLE if size is None else size for size in target)]
        case "broadcast_as" | "expand", (_, written):
            yield [*shapes, as_shape(written)]
        case "narrow", (_, _, start, length):
            yield [*shapes, as_shape((start, length))]
        case "i" | "get" | "get_on_dim" | "chunk" | "broadcast_left", _:
            yield [shapes[0], None]
        case "cat", (_, int(axis)):
            yield shapes
            yield [_with_first(shape, axis) for shape in shapes]  # candle joins strided tensors along their first axis
        case "stack", (_, int(axis)):
            yield [_with_one_at(shape, axis) for shape in shapes]
        case _:
            yield shapes


def _indexed(operation: Operated, shape: Shape | None) -> Shape | None:
    """The one size that the indices must stay below."""
    axis = 0 if operation.name == "embedding" else operation.operands[-1]
    if shape is None or operation.name == "i" or not isinstance(axis, int) or not -len(shape) <= axis < len(shape):
        return None
    return (shape[axis],)


def _with_first(shape: Shape | None, axis: int) -> Shape | None:
    if shape is None or not -len(shape) <= axis < len(shape):
        return shape
    swapped: list[Size] = list(shape)
    swapped[0], swapped[axis] = shape[axis], shape[0]
    return tuple(swapped)


def _with_one_at(shape: Shape | None, axis: int) -> Shape | None:
    if shape is None:
        return None
    at = axis if axis >= 0 else len(shape) + 1 + axis
    return *shape[:at], 1, *shape[at:]

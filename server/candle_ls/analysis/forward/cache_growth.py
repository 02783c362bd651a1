"""How much a model's caches grow for each token of one sequence.

A cache that is concatenated is a tensor in the model's state which a call leaves longer, on one axis, by the length of
its input. A preallocated one keeps its shape, and grows by what `slice_set` writes into it.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial, reduce
from typing import NamedTuple

from ...infer import (
    HAS_TENSOR,
    HOLE,
    OPAQUE,
    Choice,
    Invocation,
    Maybe,
    Operated,
    Repeated,
    Seq,
    Shape,
    Size,
    Struct,
    Symbol,
    Tensor,
    Unknown,
    Value,
    cases_of,
    children_of,
    flags_of,
    is_hole,
    is_plain,
    rewritten,
    sizes,
    walk,
)
from .counts import NOTHING, Count, Gap, count_of, larger, total_of
from .input_sizes import Solutions
from .model_calls import ModelCall, inputs_of
from .tally import tally_of
from .trace import Call

DType = str | None  # None where it is that of the builder, or is not known
Growth = dict[DType, Count]  # in values

_UNKNOWN_SIZES = Gap("a cache whose sizes are not known")
_UNKNOWN_STATE = Gap("state that the call changes in a way that is not followed")
_NO_SECOND_CALL = Gap("a tensor that the model keeps, since no second call shows whether it grows")


class _Kept(NamedTuple):
    """A tensor in the state after a call."""

    before: list[Tensor]  # what may have been in its place
    after: Tensor
    copies: Size


def cache_growth(call: ModelCall, solved: Solutions) -> Growth:
    """Empty if the model keeps nothing that grows. `solved` is for the last of the two calls."""
    caches = _Caches(call.later or call.first, solved)
    return caches.written() or caches.appended(is_first_call=call.later is None) or _lost(call.first.invocation)


def _lost(invocation: Invocation) -> Growth:
    """State that is unknown as a whole, or that a call makes unknown, may be a cache. A number is none."""
    before, after = (set(walk(cells, OPAQUE)) for cells in (invocation.key.cells, invocation.outcome.cells))
    unknown: list[Symbol] = [one for one in after - before if isinstance(one, Unknown)]
    unknown += [cell for cell in invocation.key.cells if isinstance(cell, Symbol)]
    is_lost = any(one.type is None or not is_plain(one.type) for one in unknown)
    return {None: Count(gaps=(_UNKNOWN_STATE,))} if is_lost else {}


class _Caches:
    def __init__(self, call: Call, solved: Solutions) -> None:
        self._call, self._solved = call, solved
        invocation = call.invocation
        cells = zip(invocation.key.cells, invocation.outcome.cells, strict=False)
        self._kept = [one for before, after in cells for one in _kept_in([before], after, 1)]
        self._inputs = [shape for tensor in inputs_of(invocation) for shape in self._shapes(tensor)]

    def _shapes(self, tensor: Tensor) -> list[Shape]:
        shapes = (one.shape for one in cases_of(tensor, ()))
        return [tuple(rewritten(size, self._solved.get) for size in one) for one in shapes if isinstance(one, tuple)]

    def _batch_for(self, length: Size) -> Size | None:
        """None unless an input has this many tokens in each of its sequences."""
        for shape in self._inputs:
            if length in shape[1:] or shape == (length,):
                return shape[0] if len(shape) > 1 else 1
        return None

    def _for_each_token(self, shape: Shape, axis: int, length: Size) -> Size | None:
        """The values in a piece that is `length` long on the axis."""
        batch = self._batch_for(length)
        others = shape[:axis] + shape[axis + 1 :]
        rest = sizes.product_of(others)
        if batch is None or is_hole(rest):
            return HOLE if is_hole(length) or is_hole(rest) else None
        is_for_one_sequence = batch not in others and others[:1] == (1,)
        return rest if is_for_one_sequence else sizes.exact_quotient(rest, batch) or HOLE

    def appended(self, is_first_call: bool) -> Growth:
        counts: dict[DType, list[Count]] = defaultdict(list)
        for kept in self._kept:
            count = self._appended_to(kept, is_first_call)
            if count != NOTHING:
                counts[_dtype_of(kept.after)].append(count)
        return {dtype: total_of(own) for dtype, own in counts.items()}

    def _appended_to(self, kept: _Kept, is_first_call: bool) -> Count:
        """A cache that may be cut back or turned off counts as it does while it grows."""
        if kept.after in kept.before and _is_known(kept.after):
            return NOTHING
        after = self._shapes(kept.after)
        before = [shape for tensor in kept.before for shape in self._shapes(tensor)]
        if not after:
            return Count(gaps=(_UNKNOWN_SIZES,))
        if not before:
            return Count(gaps=(_NO_SECOND_CALL,)) if is_first_call or kept.before else NOTHING
        found = []
        for old, new in ((old, new) for old in before for new in after if len(old) == len(new)):
            changed = [axis for axis in range(len(new)) if old[axis] != new[axis] or is_hole(new[axis])]
            if len(changed) == 1:
                [axis] = changed
                found.append(self._for_each_token(new, axis, sizes.subtract(new[axis], old[axis])))
            elif any(map(is_hole, new)):
                found.append(HOLE)
        counts = [count_of([sizes.multiply(size, kept.copies)], _UNKNOWN_SIZES) for size in found if size is not None]
        known = [count for count in counts if not count.gaps]
        return reduce(larger, known or counts) if counts else NOTHING

    def written(self) -> Growth:
        events = (noted.event for call in self._call.scenario.calls for noted in call.digest.events)
        targets = [one.operands[0] for one in events if type(one) is Operated and one.name == "slice_set"]
        growth: Growth = {}
        for dtype in dict.fromkeys(_dtype_of(one) for one in targets if isinstance(one, Tensor)):
            count = tally_of(self._call, partial(self._written_by, dtype), lambda _: None).total
            if count.value != 0 or any(gap.is_operation for gap in count.gaps):
                growth[dtype] = count
        return growth

    def _written_by(self, dtype: DType, event: Operated) -> list[Size]:
        match event:
            case Operated(name="slice_set", operands=(Tensor() as target, Tensor() as source, int(axis), _)):
                return [self._written(source, axis) if self._kept and _dtype_of(target) == dtype else 0]
        return [0]

    def _written(self, source: Tensor, axis: int) -> Size:
        """Only a write into a tensor that is kept counts."""
        shape = next(iter(self._shapes(source)), None)
        if shape is None or not -len(shape) <= axis < len(shape):
            return HOLE
        axis %= len(shape)
        kept_shapes = (one for kept in self._kept for one in self._shapes(kept.after))
        if not any(one[:axis] + one[axis + 1 :] == shape[:axis] + shape[axis + 1 :] for one in kept_shapes):
            return 0
        return self._for_each_token(shape, axis, shape[axis]) or HOLE


def _dtype_of(tensor: Tensor) -> DType:
    return tensor.dtype if isinstance(tensor.dtype, str) else None


def _kept_in(before: list[Value], after: Value, copies: Size) -> Iterator[_Kept]:
    """The tensors other than weights, each with what was in its place. Of alternatives, one that is new is taken."""
    old = [one for value in before for one in _alternatives(value)]
    new = _alternatives(after)
    changed = [one for one in new if one not in old]
    for value in (changed or new)[:1]:
        match value:
            case Tensor() if value.module is None:
                yield _Kept([one for one in old if isinstance(one, Tensor)], value, copies)
            case Struct():
                alike = [one for one in old if isinstance(one, Struct) and one.has_layout_of(value)]
                for at, part in enumerate(value.values):
                    yield from _kept_in([one.values[at] for one in alike], part, copies)
            case tuple() | Seq():
                for at, part in enumerate(children_of(value)):
                    yield from _kept_in([item for one in old for item in _item_at(one, at)], part, copies)
            case Repeated(index=index):
                length = HOLE if index.end is None else sizes.subtract(index.end, index.start)
                items = [item for one in old for item in _item_at(one, 0)]
                yield from _kept_in(items, value.item, sizes.multiply(copies, length))


def _is_known(tensor: Tensor) -> bool:
    return isinstance(tensor.shape, tuple) and not any(map(is_hole, tensor.shape))


def _alternatives(value: Value) -> list[Value]:
    """Those that hold tensors, out of their `Option`s."""
    if isinstance(value, Choice):
        return [*_alternatives(value.then), *_alternatives(value.otherwise)]
    if isinstance(value, Maybe):
        return [] if value.present is False else _alternatives(value.value)
    return [value] if flags_of(value) & HAS_TENSOR else []


def _item_at(items: Value, at: int) -> tuple[Value, ...]:
    if isinstance(items, Repeated):
        return (items.item,)
    return children_of(items)[at : at + 1] if isinstance(items, (tuple, Seq)) else ()

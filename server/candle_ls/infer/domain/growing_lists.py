"""Lists to which each pass of a loop adds one item, and which it also reads, as the states of an RNN are.

Before the pass `i`, such a list is taken to have `i - start` more items than before the loop, all covered by one value.
Invariant: that guess is kept only if a pass that starts from it adds exactly one item, so it holds by induction.
"""

from collections.abc import Hashable
from functools import reduce

from .containers import length_of
from .dimensions import Size, add, subtract
from .joins import as_left_behind, widen
from .list_types import numeric_type
from .substitution import at_index
from .symbols import HAS_TENSOR, Item, LoopIndex, Symbol, leaves_of
from .values import Repeated, Seq, Struct, Tensor, Value, Values, children_of


def with_item(items: Repeated, item: Value, identity: Hashable) -> Repeated | None:
    """One more, in a list whose length is a symbol. None unless they consist of tensors."""
    return _list_like((items.item, item), add(length_of(items), 1), identity)


def of_length(numbers: Value, length: Size) -> Value:
    """A list of numbers that is not known, with its length. Any other value is left as it is."""
    declared = numeric_type(numbers)
    if not isinstance(numbers, Symbol) or declared is None:
        return numbers
    index = LoopIndex("i", 0, length, -1)
    return Repeated(index, Item(numbers, index, declared=declared.arg(0)))


def _list_like(items: Values, length: Size, identity: Hashable) -> Repeated | None:
    """Widening makes one symbol for the parts that differ, but these items exist side by side."""
    covering = as_left_behind(reduce(lambda a, b: widen(a, b, "item", identity), items))
    return Repeated(LoopIndex("i", 0, length, -1), covering) if _is_only_tensors(covering) else None


def _is_only_tensors(value: Value) -> bool:
    if isinstance(value, (Struct, tuple)):
        return all(map(_is_only_tensors, children_of(value)))
    return isinstance(value, Tensor)


def grown(before: Value, after: Value, index: LoopIndex, identity: Hashable) -> Value | None:
    """The list before any pass, given what one pass did to it. None if it is not of this kind."""
    if not isinstance(before, (Seq, Repeated)) or not isinstance(after, (Seq, Repeated)) or index.end is None:
        return None
    length = length_of(before)
    if subtract(length_of(after), length) != 1 or not after.flags & HAS_TENSOR:
        return None
    if index not in leaves_of(length):
        length = add(length, subtract(index, index.start))
    return _list_like((*before.children, *after.children), length, identity)


def after_last_pass(value: Value, index: LoopIndex) -> Value:
    is_growing = isinstance(value, Repeated) and index in leaves_of(value.index.end)
    return at_index(index, index.end).value(value) if is_growing and index.end is not None else value

"""Makes what one pass of a loop leaves in a list stand for what each pass leaves.

`parts.push(rows_with(value)?)` has one symbol for a length that differs from pass to pass. Invariant: no symbol that a
pass makes stands for the values of two passes. In a tensor it becomes a hole, and elsewhere it takes the loop's index.
"""

from .substitution import Substitution, leaves_in
from .symbols import COUNTER, VOLATILE, Item, LoopIndex, Symbol
from .tensor_joins import without_symbols
from .values import Tensor, Value, flags_of

_CHANGING = VOLATILE | COUNTER


class _ForEachPass(Substitution):
    def __init__(self, index: LoopIndex, before_loop: Value) -> None:
        super().__init__(self._indexed, _CHANGING)
        self._index, self._shared = index, leaves_in(before_loop, _CHANGING)

    def _is_of_one_pass(self, leaf: Symbol) -> bool:
        return bool(leaf.flags & _CHANGING) and leaf not in self._shared

    def _indexed(self, leaf: Symbol) -> Symbol | None:
        return Item(leaf, self._index, declared=leaf.type) if self._is_of_one_pass(leaf) else None

    def tensor(self, tensor: Tensor) -> Tensor:
        return without_symbols(tensor, self._is_of_one_pass)


def of_each_pass(value: Value, index: LoopIndex, before_loop: Value) -> Value:
    """What was there before the loop is the same in all of them."""
    return _ForEachPass(index, before_loop).value(value) if flags_of(value) & _CHANGING else value

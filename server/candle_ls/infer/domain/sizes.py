"""Arithmetic and comparison on the sizes of tensors.

A size is an integer, a polynomial over symbols, or `HOLE`. Invariants kept here: `HOLE` is a different size wherever it
stands, so it equals nothing and never enters a polynomial; every symbol is a natural number; and an answer of yes or no
holds for all values of the symbols.
"""

from .dimensions import Size
from .rust_types import USIZE
from .symbols import Unknown

HOLE = Unknown("a size that is not known", declared=USIZE)
NO_RANK = Unknown("a rank that is not known")


def is_hole(size: Size) -> bool:
    return size is HOLE

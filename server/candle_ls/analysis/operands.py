"""What a value that is not known is made of."""

from typing import TypeGuard

from ..infer import Atom, Input, Is, IsPresent, IsTrue, LoopIndex, Named, PrefixHole, Symbol, leaves_of


def operands_of(symbol: Symbol) -> list[Symbol]:
    """The symbols directly inside it. A loop's index has its bounds, and a prefix has its builder."""
    parts: tuple[object, ...] = symbol.parts
    if isinstance(symbol, LoopIndex):
        parts = symbol.start, symbol.end
    elif isinstance(symbol, PrefixHole):
        parts = (symbol.builder,)
    return [part for part in parts if isinstance(part, Symbol)]


def is_settable(symbol: Symbol) -> bool:
    """Whether it is made of names alone, so that `set` can name it."""
    return all(isinstance(leaf, Input | Named) for leaf in leaves_of(symbol))


def is_concrete(shape: object) -> TypeGuard[tuple[int, ...]]:
    """Whether it is a shape with every dimension known."""
    return isinstance(shape, tuple) and all(isinstance(dimension, int) for dimension in shape)


def subject_of(atom: Atom) -> Symbol:
    """The one value that a test is about, or else the test itself."""
    return atom.subject if isinstance(atom, Is | IsPresent | IsTrue) else atom

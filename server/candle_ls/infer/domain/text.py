"""Strings with holes.

Invariants kept here: a `Text` has at least one hole, no empty piece, no two known pieces side by side, and no `Text`
among its pieces.
"""

from collections.abc import Iterable
from typing import TypeAlias

from ..limits import MAX_STRING_LENGTH, MAX_TEXT_PIECES
from .immutable import immutable
from .numbers import INTEGERS
from .rust_types import STRING, Type, head_of
from .symbols import Scalar, Symbol, Unknown, bounded

Key: TypeAlias = str | Symbol


@immutable
class Text(Symbol):
    pieces: tuple[Key, ...]

    @property
    def type(self) -> Type | None:
        return STRING

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return self.pieces

    def render(self) -> str:
        return f'"{show_key(self)}"'


@immutable
class Formatted(Symbol):
    """A hole with a format specification."""

    value: Symbol
    spec: str

    @property
    def type(self) -> Type | None:
        return STRING

    @property
    def parts(self) -> tuple[Scalar, ...]:
        return (self.value,)

    def render(self) -> str:
        return self.value.text


def pieces_of(text: Key) -> tuple[Key, ...]:
    return text.pieces if isinstance(text, Text) else (text,)


def holes_of(text: Key) -> list[Symbol]:
    return [piece for piece in pieces_of(text) if isinstance(piece, Symbol)]


def is_text(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, Symbol) and value.type == STRING)


def is_numeric(hole: Symbol) -> bool:
    """Whether a hole is written with digits alone."""
    if isinstance(hole, Formatted):
        return is_numeric(hole.value) and hole.spec.isdigit() and hole.spec.startswith("0")
    return head_of(hole.type) in INTEGERS


def concat(texts: Iterable[Key]) -> Key:
    pieces: list[Key] = []
    known, length = "", 0
    for text in texts:
        for piece in text.pieces if isinstance(text, Text) else (text,):
            if isinstance(piece, str):
                known += piece
                length += len(piece)
            else:
                pieces += (known, piece) if known else (piece,)
                known = ""
    if len(pieces) > MAX_TEXT_PIECES or length > MAX_STRING_LENGTH:
        reason = f"a string longer than {MAX_STRING_LENGTH} characters"
        return Unknown(reason, hash((*pieces, known)), declared=STRING)
    if not pieces:
        return str.__str__(known)  # a lone `Char` becomes a string
    return bounded(Text((*pieces, known) if known else tuple(pieces)))


def show_key(key: Key) -> str:
    """A name, with its holes in braces."""
    if isinstance(key, str):
        return key
    return "".join(piece if isinstance(piece, str) else f"{{{hole_text(piece)}}}" for piece in pieces_of(key))


def hole_text(hole: Symbol) -> str:
    return hole.text.replace("{", "(").replace("}", ")")

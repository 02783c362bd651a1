"""Expands `macro_rules!` to text, with the origin of each word beside it.

A repetition is matched greedily and never taken back, which is how rustc reads every macro that it does not call
ambiguous. A captured expression stays one operand: it is put in parentheses, which the origins tell from written ones.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from .fragments import fragment_end, fragment_of
from .hygiene import Mark, Name, Origins, Word
from .tokens import Group, Token, render_with_origins, tokenize

MAX_EXPANSION = 200_000  # characters
_REPEATS = ("*", "+", "?")


class Macro(NamedTuple):
    definition: bytes
    crate: str = "crate"  # what `$crate` stands for where it is used
    origins: Origins | None = None  # if another macro wrote the definition
    visible: Mapping[Name, int] | None = None  # the locals around a definition in a function


class Expansion(NamedTuple):
    text: bytes
    origins: Origins


class _Repetition(NamedTuple):
    tokens: list[Token]
    separator: Token | None
    operator: Token
    end: int


@dataclass(slots=True)
class _Rounds:
    """What each pass of a repetition captured."""

    captures: "list[_Captures]"


_Captures = dict[str, list[Token] | _Rounds]
_Rule = tuple[list[Token], list[Token]]


class _TooLarge(Exception):
    pass


def expand(macro: Macro, arguments: bytes, origins: Origins) -> Expansion | None:
    """By the first rule that fits. None if none does, or past a limit."""
    try:
        given = tokenize(arguments.decode(errors="replace"), origins)
        rules = _rules(macro.definition, macro.origins) if macro.origins else _written_rules(macro.definition)
        for pattern, template in rules:
            captures: _Captures = {}
            if _match(pattern, given, 0, captures) == len(given):
                return Expansion(*render_with_origins(_Transcriber(macro).transcribe(template, captures)))
    except (RecursionError, IndexError, _TooLarge):
        pass
    return None


@lru_cache(maxsize=256)
def _written_rules(definition: bytes) -> list[_Rule]:
    return _rules(definition, {})


def _rules(definition: bytes, origins: Origins) -> list[_Rule]:
    tokens = tokenize(definition.decode(errors="replace"), origins)
    body = next((token.tokens for token in tokens if isinstance(token, Group)), [])
    groups = [token.tokens for token in body if isinstance(token, Group)]
    return list(zip(groups[::2], groups[1::2], strict=False))


def _repetition(tokens: list[Token], at: int) -> _Repetition | None:
    if tokens[at] != "$" or at + 1 == len(tokens) or not isinstance(group := tokens[at + 1], Group):
        return None
    if tokens[at + 2] in _REPEATS:
        return _Repetition(group.tokens, None, tokens[at + 2], at + 3)
    return _Repetition(group.tokens, tokens[at + 2], tokens[at + 3], at + 4)


def _names(tokens: list[Token]) -> list[str]:
    nested = [name for token in tokens if isinstance(token, Group) for name in _names(token.tokens)]
    return nested + [b for a, b in pairwise(tokens) if a == "$" and isinstance(b, str)]


def _match(pattern: list[Token], given: list[Token], start: int, captures: _Captures) -> int | None:
    """Where the match ends in `given`."""
    at: int | None = start
    step = 0
    while step < len(pattern) and at is not None:
        if repetition := _repetition(pattern, step):
            at = _match_repeated(repetition, given, at, captures)
            step = repetition.end
        elif pattern[step] == "$":
            name, kind = str(pattern[step + 1]), str(pattern[step + 3]).removesuffix("_2021")
            end = fragment_end(kind, given, at)
            if end is not None:
                captures[name] = _captured(kind, given[at:end])
            at = end
            step += 4
        else:
            at = at + 1 if at < len(given) and _match_token(pattern[step], given[at], captures) else None
            step += 1
    return at


def _match_token(wanted: Token, token: Token, captures: _Captures) -> bool:
    if fragment_of(token):
        return False
    if isinstance(wanted, Group) and isinstance(token, Group) and wanted.bracket == token.bracket:
        return _match(wanted.tokens, token.tokens, 0, captures) == len(token.tokens)
    return wanted == token


def _captured(kind: str, tokens: list[Token]) -> list[Token]:
    if kind in ("tt", "ident", "lifetime") or not tokens:
        return tokens
    if len(tokens) == 1 and isinstance(only := tokens[0], str):
        return [_sealed(only, kind)]
    if kind in ("expr", "literal") and not (len(tokens) == 1 and fragment_of(tokens[0])):
        return [Group(_sealed("(", kind), tokens)]
    return tokens


def _sealed(token: str, kind: str) -> Word:
    word = Word(token)
    word.mark = token.mark if isinstance(token, Word) else None
    word.fragment = kind
    return word


def _match_repeated(repetition: _Repetition, given: list[Token], at: int, captures: _Captures) -> int | None:
    rounds: list[_Captures] = []
    while at < len(given) and not (rounds and repetition.operator == "?"):
        start = at
        if rounds and repetition.separator:
            if given[at] != repetition.separator:
                break
            start += 1
        found: _Captures = {}
        end = _match(repetition.tokens, given, start, found)
        if end is None or end == start:
            break
        rounds.append(found)
        at = end
    captures.update(dict.fromkeys(_names(repetition.tokens), _Rounds(rounds)))
    return at if rounds or repetition.operator != "+" else None


class _Transcriber:
    def __init__(self, macro: Macro) -> None:
        self._macro = macro
        self._marks: dict[Mark | None, Mark] = {}
        self._room = MAX_EXPANSION

    def transcribe(self, template: list[Token], captures: _Captures) -> list[Token]:
        made: list[Token] = []
        step = 0
        while step < len(template):
            token = template[step]
            name = template[step + 1] if token == "$" and step + 1 < len(template) else None
            if repetition := _repetition(template, step):
                made += self._repeat(repetition, captures)
                step = repetition.end
            elif name == "crate":
                made.append(self._macro.crate)
                step += 2
            elif isinstance(name, str) and isinstance(captured := captures.get(name), list):
                self._spend(captured)
                made += captured
                step += 2
            elif isinstance(token, Group):
                self._spend([token.bracket])
                made.append(Group(token.bracket, self.transcribe(token.tokens, captures)))
                step += 1
            else:
                self._spend([token])
                made.append(self._marked(token))
                step += 1
        return made

    def _repeat(self, repetition: _Repetition, captures: _Captures) -> list[Token]:
        repeated = {name: one for name in _names(repetition.tokens) if isinstance(one := captures.get(name), _Rounds)}
        made: list[Token] = []
        for number, rounds in enumerate(zip(*(one.captures for one in repeated.values()), strict=False)):
            if number > 0 and repetition.separator:
                made.append(repetition.separator)
            inner = {name: found[name] for name, found in zip(repeated, rounds, strict=True) if name in found}
            made += self.transcribe(repetition.tokens, captures | inner)
        return made

    def _marked(self, token: str) -> Word:
        previous = token.mark if isinstance(token, Word) else None
        if previous not in self._marks:
            self._marks[previous] = Mark(previous, self._macro.visible or {})
        word = Word(token)
        word.mark = self._marks[previous]
        word.fragment = fragment_of(token)
        return word

    def _spend(self, tokens: list[Token]) -> None:
        for token in tokens:
            if isinstance(token, Group):
                self._spend([token.bracket, *token.tokens])
            else:
                self._room -= len(token) + 1
        if self._room < 0:
            raise _TooLarge

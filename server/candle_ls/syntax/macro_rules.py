"""Expands `macro_rules!` as text."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from .tokens import Group, Token, render, tokenize

MAX_EXPANSION = 200_000  # characters
_REPEATS = ("*", "+", "?")
_IDENT = re.compile(r"(r#)?[^\W\d]\w*")
_LITERAL = re.compile(r"""\d|[bcr#]*["']|true$|false$""")
_ANGLES = {"<": 1, "<<": 2, ">": -1, ">>": -2}

Captures = dict[str, "str | list[Captures]"]


class _Repetition(NamedTuple):
    tokens: list[Token]
    separator: Token | None
    operator: Token
    end: int


def expand(definition: bytes, arguments: str) -> str | None:
    """The expansion by the first rule that fits, or None."""
    try:
        given = tokenize(arguments)
        for pattern, template in _rules(definition):
            captures: Captures = {}
            if _match(pattern, given, 0, captures) == len(given):
                text = render(_transcribe(template, captures))
                return text if len(text) <= MAX_EXPANSION else None
    except (RecursionError, IndexError):
        pass
    return None


@lru_cache(maxsize=256)
def _rules(definition: bytes) -> list[tuple[list[Token], list[Token]]]:
    body = next((t.tokens for t in tokenize(definition.decode(errors="replace")) if isinstance(t, Group)), [])
    groups = [token.tokens for token in body if isinstance(token, Group)]
    return list(zip(groups[::2], groups[1::2], strict=False))


def _repetition(tokens: list[Token], at: int) -> _Repetition | None:
    if tokens[at] != "$" or not isinstance(group := tokens[at + 1], Group):
        return None
    if tokens[at + 2] in _REPEATS and tokens[at + 3 : at + 4] not in (["*"], ["+"]):
        return _Repetition(group.tokens, None, tokens[at + 2], at + 3)
    return _Repetition(group.tokens, tokens[at + 2], tokens[at + 3], at + 4)


def _names(tokens: list[Token]) -> list[str]:
    nested = [name for token in tokens if isinstance(token, Group) for name in _names(token.tokens)]
    return nested + [b for a, b in pairwise(tokens) if a == "$" and isinstance(b, str)]


def _match(pattern: list[Token], given: list[Token], at: int, captures: Captures) -> int:
    """Where the match ends in `given`, or -1."""
    step = 0
    while step < len(pattern) and at >= 0:
        wanted = pattern[step]
        if repetition := _repetition(pattern, step):
            at = _match_repeated(repetition, given, at, captures)
            step = repetition.end
        elif wanted == "$":
            kind = pattern[step + 3]
            end = _fragment_end(kind, given, at)
            text = render(given[at:end])
            captures[str(pattern[step + 1])] = f"({text})" if kind == "expr" and end > at + 1 else text
            at = end if end > at or kind == "vis" else -1
            step += 4
        else:
            token = given[at] if at < len(given) else None
            if isinstance(wanted, Group) and isinstance(token, Group) and wanted.bracket == token.bracket:
                fits = _match(wanted.tokens, token.tokens, 0, captures) == len(token.tokens)
            else:
                fits = wanted == token
            at = at + 1 if fits else -1
            step += 1
    return at


def _match_repeated(repetition: _Repetition, given: list[Token], at: int, captures: Captures) -> int:
    rounds: list[Captures] = []
    while at < len(given) and not (rounds and repetition.operator == "?"):
        start = at
        if rounds and repetition.separator:
            if given[at] != repetition.separator:
                break
            start += 1
        found: Captures = {}
        end = _match(repetition.tokens, given, start, found)
        if end <= start:
            break
        rounds.append(found)
        at = end
    captures.update(dict.fromkeys(_names(repetition.tokens), rounds))
    return at if rounds or repetition.operator != "+" else -1


def _fragment_end(kind: Token, given: list[Token], at: int) -> int:
    if at >= len(given):
        return at
    first = given[at]
    if kind == "vis":
        return at + (first == "pub") * (1 + isinstance(given[at + 1], Group))
    if kind == "ident":
        return at + bool(isinstance(first, str) and _IDENT.fullmatch(first))
    if kind == "literal":
        return at + 2 if first == "-" else at + bool(isinstance(first, str) and _LITERAL.match(first))
    if kind in ("tt", "block", "lifetime"):
        return at + 1
    is_type = kind in ("ty", "path")
    if first == "|" and "|" in given[at + 1 :]:
        at = given.index("|", at + 1)  # a closure's parameters hold commas
    depth = 0
    for end in range(at, len(given)):
        token = given[end]
        if isinstance(token, Group):
            if token.bracket == "{" and (is_type or kind == "item"):
                return end + (kind == "item")
        elif token in _ANGLES and (is_type or depth or given[end - 1] == "::"):
            depth += _ANGLES[token]
        elif depth <= 0 and (token in (",", ";", "=>") or (is_type and token in ("=", "as", ":"))):
            return end + (kind == "item")
    return len(given)


def _transcribe(template: list[Token], captures: Captures) -> list[Token]:
    made: list[Token] = []
    step = 0
    while step < len(template):
        token = template[step]
        if repetition := _repetition(template, step):
            lists = [rounds for name in _names(repetition.tokens) if isinstance(rounds := captures.get(name), list)]
            for number, rounds_now in enumerate(zip(*lists, strict=False)):
                if number and repetition.separator:
                    made.append(repetition.separator)
                inner = {name: value for found in (captures, *rounds_now) for name, value in found.items()}
                made += _transcribe(repetition.tokens, inner)
            step = repetition.end
        elif token == "$":
            name = str(template[step + 1])
            captured = captures.get(name, name)
            made.append(captured if isinstance(captured, str) else name)
            step += 2
        else:
            made.append(
                Group(token.bracket, _transcribe(token.tokens, captures)) if isinstance(token, Group) else token
            )
            step += 1
    return made

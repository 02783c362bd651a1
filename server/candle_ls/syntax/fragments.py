"""Where a macro's `$name:kind` ends in the tokens that it is given."""

import re
from functools import lru_cache

from .hygiene import Word
from .parser import parse
from .tokens import Group, Token, render

_IDENT = re.compile(r"(?!_$)(r#)?[^\W\d]\w*")
_LITERAL = re.compile(r"""\d|[bcr#]*"|b?'.+'$|true$|false$""", re.S)
_LIFETIME = re.compile(r"'\w+")
_ANGLES = {"<": 1, "<<": 2, ">": -1, ">>": -2}
_ENDS_ANY = (",", ";", "=>")
_ENDS_TYPE = (*_ENDS_ANY, "=", "as", ":", "|", "where")
_ENDS_PATTERN = (*_ENDS_ANY, "=", "if", "in")
_ENDS = {"ty": _ENDS_TYPE, "path": _ENDS_TYPE, "pat": _ENDS_PATTERN, "pat_param": (*_ENDS_PATTERN, "|")}
# Code in which a fragment of each kind is valid.
_SURROUNDINGS = {
    "expr": "const _: T = ({});",
    "ty": "type T = {};",
    "path": "type T = {};",
    "pat": "fn f() {{ let ({}) = x; }}",
    "pat_param": "fn f() {{ let ({}) = x; }}",
    "stmt": "fn f() {{ {}; }}",
}


def fragment_of(token: Token) -> str:
    """The kind as which an outer macro captured it, if rustc then lets no other macro look inside."""
    word = token.bracket if isinstance(token, Group) else token
    return word.fragment if isinstance(word, Word) else ""


def fragment_end(kind: str, given: list[Token], at: int) -> int | None:
    """None if no such fragment starts there."""
    if kind == "vis":
        return _visibility_end(given, at)
    if at >= len(given):
        return None
    first = given[at]
    if kind == "tt":
        return at + 1
    if kind == "literal":
        return _literal_end(given, at)
    if kind == "block":
        return at + 1 if isinstance(first, Group) and first.bracket == "{" else None
    if kind in ("ident", "lifetime"):
        spelling = _IDENT if kind == "ident" else _LIFETIME
        return at + 1 if isinstance(first, str) and not fragment_of(first) and spelling.fullmatch(first) else None
    end = _scan(kind, given, at)
    return end if end > at and _is_valid(kind, render(given[at:end])) else None


def _visibility_end(given: list[Token], at: int) -> int:
    match given[at : at + 2]:
        case ["pub", Group("(", ["crate" | "super" | "self" | "in", *_])]:
            return at + 2
        case ["pub", *_]:
            return at + 1
    return at


def _literal_end(given: list[Token], at: int) -> int | None:
    first = given[at]
    if isinstance(first, Group):
        is_literal = bool(fragment_of(first)) and _literal_end(first.tokens, 0) == len(first.tokens)
        return at + 1 if is_literal else None
    if first == "-":
        at += 1
    return at + 1 if at < len(given) and isinstance(word := given[at], str) and _LITERAL.match(word) else None


def _scan(kind: str, given: list[Token], at: int) -> int:
    """To the first token that Rust allows after such a fragment, outside angle brackets and closure parameters."""
    is_type = kind in ("ty", "path")
    if kind == "expr" and given[at] == "move":
        at += 1
    if kind == "expr" and given[at : at + 1] == ["|"] and "|" in given[at + 1 :]:
        at = given.index("|", at + 1)
    if kind == "item":
        return _item_end(given, at)
    ends, depth = _ENDS.get(kind, _ENDS_ANY), 0
    for end in range(at, len(given)):
        token = given[end]
        if isinstance(token, Group):
            if is_type and token.bracket == "{" and depth == 0:
                return end
        elif token in _ANGLES and (is_type or depth or given[end - 1] == "::"):
            depth += _ANGLES[token]
            if depth < 0:
                return end
        elif depth == 0 and token in ends:
            return end
    return len(given)


def _item_end(given: list[Token], at: int) -> int:
    for end in range(at, len(given)):
        token = given[end]
        is_body = isinstance(token, Group) and token.bracket == "{" and given[end + 1 : end + 2] != [";"]
        if is_body or token == ";":
            return end + 1
    return at


@lru_cache(maxsize=1024)
def _is_valid(kind: str, text: str) -> bool:
    if kind not in _SURROUNDINGS or text.isidentifier():
        return True
    return not parse(_SURROUNDINGS[kind].format(text).encode()).root_node.has_error

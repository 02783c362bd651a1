"""Token trees, literals and attributes: the parts of Rust that tree-sitter leaves flat."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from .hygiene import Origins, Word

STRING = r'[bc]?r(?P<hashes>#*)".*?"(?P=hashes)|[bc]?"(?:[^"\\]|\\.)*+"'
CHAR = r"b?'(?:[^'\\\n]|\\(?:u\{[0-9a-fA-F_]*\}|x..|.))'"
COMMENT = r"//[^\n]*|/\*.*?\*/"
_TOKEN = re.compile(
    rf"(?P<comment>{COMMENT})|{STRING}|{CHAR}|\d\w*(?:\.\d\w*|\.(?![.\w]))?(?:(?<=[eE])[-+]\d\w*)?|'?(?:r#)?\w+"
    r"|<<=|>>=|\.\.\.|\.\.=|\.\.|::|->|=>|[-+*/%^&|<>=!]=|&&|\|\||<<|>>|\S",
    re.S,
)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F_]{1,8})\}|x([0-7][0-9a-fA-F])|\r?\n\s*|(.))", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "0": "\0"}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_COMMENT_OR_TEXT = re.compile(rf"//[^\n]*|(?P<block>/\*)|{STRING}|{CHAR}".encode(), re.S)
_COMMENT_BRACKET = re.compile(rb"/\*|\*/")
_BLANKS = bytes(byte if byte in b"\r\n" else ord(" ") for byte in range(256))
MAX_NESTING = 200


class Group(NamedTuple):
    bracket: str
    tokens: "list[Token]"


Token = str | Group


def tokenize(text: str, origins: Origins | None = None) -> list[Token]:
    """Raises RecursionError where brackets nest too deeply."""
    stack: list[list[Token]] = [[]]
    if "/*" in text:  # such comments nest, which the pattern cannot follow
        text = without_comments(text.encode()).decode()
    position = offset = 0  # the same place, in characters and in bytes
    for match in _TOKEN.finditer(text):
        word = match[0]
        if origins:
            offset += len(text[position : match.start()].encode())
            position = match.start()
            if origins.get(offset) == word:
                word = origins[offset]
        if word in _CLOSERS:
            if len(stack) > MAX_NESTING:
                raise RecursionError
            group = Group(word, [])
            stack[-1].append(group)
            stack.append(group.tokens)
        elif word in ")]}" and len(stack) > 1:
            stack.pop()
        elif not match["comment"]:
            stack[-1].append(word)
    return stack[0]


def _comments_and_literals(text: bytes) -> Iterator[tuple[int, int]]:
    end = 0
    while found := _COMMENT_OR_TEXT.search(text, end):
        end = _block_comment_end(text, found.start()) if found["block"] else found.end()
        yield found.start(), end


def _block_comment_end(text: bytes, start: int) -> int:
    """Rust's block comments nest."""
    depth = 0
    for bracket in _COMMENT_BRACKET.finditer(text, start):
        depth += 1 if bracket[0] == b"/*" else -1
        if depth == 0:
            return bracket.end()
    return len(text)


def comment_spans(text: bytes) -> list[tuple[int, int]]:
    return [(start, end) for start, end in _comments_and_literals(text) if text.startswith(b"/", start)]


@lru_cache(maxsize=16)
def without_comments(text: bytes) -> bytes:
    """With spaces in their place, so that every offset still holds."""
    return _blanked(text, comment_spans(text))


@lru_cache(maxsize=16)
def only_code(text: bytes) -> bytes:
    """The same without string and character literals too."""
    return _blanked(text, _comments_and_literals(text))


def _blanked(text: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    blanked = bytearray(text)
    for start, end in spans:
        blanked[start:end] = text[start:end].translate(_BLANKS)
    return bytes(blanked)


def render(tokens: list[Token]) -> str:
    return " ".join(t if isinstance(t, str) else t.bracket + render(t.tokens) + _CLOSERS[t.bracket] for t in tokens)


def render_with_origins(tokens: list[Token]) -> tuple[bytes, Origins]:
    text, origins = bytearray(), {}
    for word in _flattened(tokens):
        if isinstance(word, Word):
            origins[len(text)] = word
        text += word.encode()
        if word != "macro_rules":  # the grammar takes it and its `!` for one token
            text += b" "
    return bytes(text), origins


def _flattened(tokens: list[Token]) -> Iterator[str]:
    pending = tokens[::-1]
    while pending:
        token = pending.pop()
        if isinstance(token, Group):
            pending += [_CLOSERS[token.bracket], *reversed(token.tokens)]
            yield token.bracket
        else:
            yield token


def split(tokens: list[Token]) -> list[list[Token]]:
    pieces: list[list[Token]] = [[]]
    for token in tokens:
        if token == ",":
            pieces.append([])
        else:
            pieces[-1].append(token)
    return [piece for piece in pieces if piece]


def string_value(literal: str) -> str:
    """The value of a string or character literal. rustc reads CRLF as LF."""
    literal = literal.lstrip("bc").replace("\r\n", "\n")
    if literal.startswith("r"):
        return literal[1:].strip("#")[1:-1]
    return _ESCAPE.sub(_unescape, literal[1:-1]) if "\\" in literal else literal[1:-1]


def _unescape(match: re.Match[str]) -> str:
    if digits := (match[1] or match[2] or "").replace("_", ""):
        point = int(digits, 16)
        return chr(point) if point < 0xD800 or 0xE000 <= point <= 0x10FFFF else "\ufffd"
    return _ESCAPED.get(match[3], match[3] or "")


class Meta(NamedTuple):
    """`name`, `name = "value"` or `name(args)`. A path keeps its last segment."""

    name: str
    value: str | None = None
    args: "tuple[Meta, ...]" = ()


@lru_cache(maxsize=4096)
def parse_attribute(text: bytes) -> Meta:
    try:
        brackets = tokenize(text.decode(errors="replace"))[-1]
    except RecursionError:
        return Meta("")
    return _meta(brackets.tokens) if isinstance(brackets, Group) else Meta("")


def _meta(tokens: list[Token]) -> Meta:
    name = ""
    for at, token in enumerate(tokens):
        if isinstance(token, Group):
            return Meta(name, None, tuple(_meta(piece) for piece in split(token.tokens)))
        if token == "=":
            value = render(tokens[at + 1 :])
            return Meta(name, string_value(value) if value.endswith(('"', "#")) else value)
        name = token
    return Meta(name)

"""Finds the half-typed lines of a file and blanks them, so that the rest still parses.

tree-sitter's own recovery lets one open quote or bracket swallow every function below it. The repair depends on the
text alone and moves no offset.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tree_sitter import Tree

from .parser import parse
from .respelling import damage, errors_in
from .tokens import CHAR, COMMENT, STRING

MAX_ROUNDS = 4
MAX_TRIES = 10  # in each round
MAX_REPARSED_BYTES = 6_000_000

_BRACKET = re.compile(rf"{COMMENT}|{STRING}|{CHAR}|(?P<bracket>[][(){{}}])".encode(), re.S)
_CLOSED_ON_LINE = re.compile(rf"""//[^\n]*|r#+"[^\n]*?"#+|"(?:[^"\\\n]|\\.)*+"|{CHAR}|(?P<open>")""".encode())
_LET = re.compile(rb"\s*let\s+(?:mut\s+)?\w+(?=[ :=])")
_INDENT = re.compile(rb"[ \t]*")
_NOT_NEWLINE = re.compile(rb"[^\n]")
_CLOSER = {b"(": b")", b"[": b"]", b"{": b"}"}

Span = tuple[int, int]


class Repaired(NamedTuple):
    text: bytes
    tree: Tree
    gaps: tuple[int, ...]  # where code was left out


def repair(text: bytes) -> Repaired:
    best = Repaired(text, parse(text), ())
    tries = MAX_REPARSED_BYTES // (len(text) + 1)
    for _ in range(MAX_ROUNDS):
        if not best.tree.root_node.has_error:
            break
        start = best
        for candidate, gap in islice(_candidates(start), min(tries, MAX_TRIES)):
            tries -= 1
            tree = parse(candidate)
            if damage(tree.root_node) < damage(best.tree.root_node):
                best = Repaired(candidate, tree, (*start.gaps, gap))
                if not tree.root_node.has_error:
                    break
        if best is start:
            break
    return best


def _candidates(broken: Repaired) -> Iterator[tuple[bytes, int]]:
    text, seen = broken.text, set()
    unclosed, misplaced = _unbalanced(text)
    suspects = [*islice(_open_quotes(text), 2), *misplaced[:2]]
    at_end = bool(unclosed) and not misplaced
    if at_end:
        suspects.append(len(text.rstrip()) - 1)
    for error in islice(errors_in(broken.tree.root_node), 3):
        line_start, _ = _line(text, error.start_byte)
        line_above = _code_before(text, line_start)
        if error.is_missing:
            suspects += [error.start_byte, line_above]
        else:
            suspects += [line_above, error.start_byte]
    if at_end and not any(_open_quotes(text)):
        yield _closed(text), len(text)
    for offset in suspects:
        line = _line(text, offset)
        for span in (line, _with_continuation(text, line)):
            if span not in seen:
                seen.add(span)
                blanked = _blank(text, span)
                gap = span[1] - len(text[span[0] : span[1]].lstrip())
                yield (_closed(blanked) if not text[span[1] :].strip() else blanked), gap


def _closed(text: bytes) -> bytes:
    return text + b"\n" + b"".join(_CLOSER[text[at : at + 1]] for at in reversed(_unbalanced(text)[0]))


def _open_quotes(text: bytes) -> Iterator[int]:
    """Quotes that do not close on their line, leaving out the strings that plainly go on."""
    continued = False
    for match in _CLOSED_ON_LINE.finditer(text):
        if match["open"]:
            at = match.start()
            if continued:
                continued = False
            elif text[at - 1 : at] == b"#" or text[at : _line(text, at)[1]].rstrip().endswith(b"\\"):
                continued = True
            else:
                yield at


def _unbalanced(text: bytes) -> tuple[list[int], list[int]]:
    """The brackets still open at the end, and those whose partner is of another kind or indentation."""
    stack: list[int] = []
    misplaced: list[int] = []
    for match in _BRACKET.finditer(text):
        bracket, at = match["bracket"], match.start()
        if bracket in _CLOSER:
            stack.append(at)
        elif bracket and not stack:
            misplaced.append(at)
        elif bracket:
            opened = stack.pop()
            if len(misplaced) < MAX_TRIES and not _are_partners(text, opened, at):
                misplaced += [opened, at]
    return stack, misplaced


def _are_partners(text: bytes, opened: int, closed: int) -> bool:
    if _CLOSER[text[opened : opened + 1]] != text[closed : closed + 1]:
        return False
    return text.find(b"\n", opened, closed) < 0 or _indent(text, closed) >= _indent(text, opened)


def _line(text: bytes, offset: int) -> Span:
    end = text.find(b"\n", offset)
    return text.rfind(b"\n", 0, offset) + 1, end if end >= 0 else len(text)


def _indent(text: bytes, offset: int) -> int:
    start = text.rfind(b"\n", 0, offset) + 1
    match = _INDENT.match(text, start)
    return match.end() - start if match else 0


def _code_before(text: bytes, offset: int) -> int:
    return max(len(text[:offset].rstrip()) - 1, 0)


def _with_continuation(text: bytes, line: Span) -> Span:
    """From the start of the statement that holds the line to the end of the lines indented under it."""
    start, end = line
    while start and text[(before := _code_before(text, start))] not in b";{}" and before < start - 1:
        start = _line(text, before)[0]
    depth = _indent(text, start)
    while end < len(text) and _indent(text, end + 1) > depth:
        end = _line(text, end + 1)[1]
    return start, end


def _blank(text: bytes, span: Span) -> bytes:
    """A `let` keeps its name, so that the variable it shadows is not taken for it."""
    start, end = span
    kept = let[0] + b";" if (let := _LET.match(text, start, end)) else b""
    return text[:start] + kept + _NOT_NEWLINE.sub(b" ", text[start + len(kept) : end]) + text[end:]

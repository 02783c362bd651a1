"""Spells the valid Rust that tree-sitter-rust misreads in a way that it reads correctly.

A respelling has the length of what it replaces, so no offset moves. It decides only the shape of the tree: a node's
text is still what the user wrote. So `0..*n` is parsed as `0..!n`, and has a unary expression whose operator is `*`.
An attribute becomes a comment, which may stand anywhere, and is known again by its text.
"""

import re
from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from .tokens import only_code

Edit = tuple[int, bytes]  # an offset, and what is written over the text there

MAX_SITES = 2000  # errors in one tree, or suspects of one kind in one function
_REACH = 200  # bytes between a construct and the error that it causes
_ATTRIBUTE = rb"#\[(?:[^][]|\[[^][]*+\])*+\]"
_GAP = rb"(?:\s|//[^\n]{0,500}+|/\*[^*]{0,500}\*/)*+"
_STATEMENT = rb"(?:pub|fn|let|use|mod|impl|struct|enum|const|static|type|trait)\b"
_PRIMITIVE = rb"(?:str|bool|char|[iu](?:8|16|32|64|128|size)|f32|f64)"
_ATTRIBUTES = rb"(?:[(\[{,|<]|\bwhere)%s(?P<part>(?:%s%s)++)(?!%s)" % (_GAP, _ATTRIBUTE, _GAP, _STATEMENT)
_TO_BRACKET = re.compile(rb"[\w)](?P<part>\.\.)[\[<]")  # `||` binds almost as loosely as `..`

# Each pattern's `part` is overwritten, and padded with spaces. Most runs need none, so none is compiled here.
_REJECTED = [
    (rb"(?:dyn|impl)\s+(?P<part>'\w+\s*\+)", b""),
    (rb"\bas\s+[\w:]+\s*(?P<part><)=", b"="),
    (rb"break\s+(?:'\w+\s+)?(?P<part>&\s*mut\b)", b"!"),
    (rb"\bbreak(?:\s+'\w+)?(?P<part>\s)\[", b"!"),
    (_TO_BRACKET.pattern, b"||"),
    (rb"(?:where|,)\s*(?P<part>\(\))\s*:(?!:)", b"T"),
    (rb"(?:where|,)\s*(?P<part>\w+\s*:\s*,)", b""),
    (rb"\bstruct\s+\w+[^;{(]{0,200}?(?P<part>\bwhere\b[^;{]{0,500});", b""),
    (rb"(?P<part>::<[^<>;]{1,200}>)\s*\{", b""),
    (rb"\b(?P<part>safe)\s+(?:fn|static)\b", b""),
    (rb"(?P<part>pub(?:\([\w :]+\))?)\s+type\s+\w+(?:<[^;=]{0,200}>)?\s*;", b""),
    # Words that the grammar reserves and Rust does not.
    (rb"(?:<\s*(?=raw\s*>)|\b(?=raw\s*@)|\b(?=try\s*[!(])|\b(?=%s!\s*[(\[{]))(?P<part>\w)" % _PRIMITIVE, b"X"),
    # Tokens that only macros take.
    (rb"(?P<part>~|\$(?=\s*[])},;]))", b"@"),
]
_OPERAND = re.compile(rb"(?:\.\.|break(?:\s+'\w+)?)\s*(?P<part>&\s*mut\b|[-*&]|\s(?=[(\[<]))")
_UP_TO = re.compile(rb"\.\.=")
_AFTER_BRACES = re.compile(rb"\}\s+(?=[-*&(\[])")
_POSTFIX_OR_INFIX = ("binary_expression", "call_expression", "index_expression")


def errors_in(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        node = stack.pop()
        if node.is_error or node.is_missing:
            yield node
        stack += [child for child in reversed(node.children) if child.has_error or child.is_missing]


def damage(root: Node) -> int:
    if not root.has_error:
        return 0
    return 1 + sum(100 + node.end_byte - node.start_byte for node in errors_in(root))


def applied(text: bytes, edits: list[Edit]) -> bytes:
    spelled = bytearray(text)
    for start, spelling in edits:
        spelled[start : start + len(spelling)] = spelling
    return bytes(spelled)


def for_errors(text: bytes, root: Node) -> list[Edit]:
    """For the constructs that the grammar rejects. Only those beside an error are respelled."""
    errors = list(islice(errors_in(root), MAX_SITES))
    edits = [edit for error in errors for edit in _for_type_arguments(text, error)]
    stretches = _stretches_around(errors)
    # Blanking the comments and strings costs more than the search, so it waits for a first match.
    if any(any(_rejected_in(text, *stretch)) for stretch in stretches):
        code = only_code(text)
        edits += [edit for stretch in stretches for edit in _rejected_in(code, *stretch)]
    return edits


def _stretches_around(errors: list[Node]) -> list[tuple[int, int]]:
    stretches: list[tuple[int, int]] = []
    for error in errors:
        start, end = max(error.start_byte - _REACH, 0), error.end_byte + _REACH
        if stretches and start <= stretches[-1][1]:
            start, last_end = stretches.pop()
            end = max(end, last_end)
        stretches.append((start, end))
    return stretches


def _rejected_in(code: bytes, start: int, end: int) -> Iterator[Edit]:
    for pattern, spelling in _REJECTED:
        for match in re.compile(pattern).finditer(code, start, end):
            yield match.start("part"), spelling.ljust(len(match["part"]))
    for run in re.compile(_ATTRIBUTES).finditer(code, start, end):
        for attribute in re.compile(_ATTRIBUTE).finditer(code, *run.span("part")):
            if len(attribute[0]) >= len(b"/**/"):
                yield attribute.start(), b"/*".ljust(len(attribute[0]) - 2) + b"*/"


def _for_type_arguments(text: bytes, error: Node) -> Iterator[Edit]:
    """`Range<-1, 1>`, and `Pair::<A, B>` as a type or a pattern."""
    written = text[error.start_byte : error.end_byte]
    if written == b"-" and error.parent and error.parent.type == "type_arguments":
        yield error.start_byte, b"0"
    elif written.startswith(b"::<") and written.endswith(b">"):
        yield error.start_byte, b" " * len(written)


def for_wrong_trees(text: bytes, root: Node) -> list[Edit]:
    """For the constructs that the grammar accepts with another meaning."""
    edits = []
    for match in islice(_OPERAND.finditer(text), MAX_SITES):  # `0..*n` is not `(0..) * n`, nor `break -1` a subtraction
        before = root.descendant_for_byte_range(match.start(), match.start() + 2)
        whole = before.parent if before and before.type in ("..", "break") else None
        if whole and whole.end_byte <= match.start("part") and _is_left_operand(whole):
            edits.append((match.start("part"), b"!".ljust(len(match["part"]))))
    for match in islice(_TO_BRACKET.finditer(text), MAX_SITES):  # `0..[n][0]` does not index `0..`
        dots = root.descendant_for_byte_range(*match.span("part"))
        if dots and dots.type == ".." and dots.parent and dots.parent.end_byte == dots.end_byte:
            edits.append((match.start("part"), b"||"))
    for match in islice(_UP_TO.finditer(text), MAX_SITES):  # `..=n` assigns nothing to `..`
        dots = root.descendant_for_byte_range(match.start(), match.start() + 2)
        if dots and dots.type == "..":
            edits.append((match.start(), b".. "))
    for match in islice(_AFTER_BRACES.finditer(text), MAX_SITES):  # `name! { .. }` ends the statement that it starts
        brace = root.descendant_for_byte_range(match.start(), match.start() + 1)
        call = brace.parent.parent if brace and brace.parent else None
        if call and call.type == "macro_invocation" and _is_left_operand(call) and _starts_statement(call):
            edits.append((match.start() + 1, b";"))
    return edits


def _is_left_operand(node: Node) -> bool:
    while node.parent and node.parent.end_byte == node.end_byte:
        node = node.parent
    return node.parent is not None and node.parent.type in _POSTFIX_OR_INFIX


def _starts_statement(node: Node) -> bool:
    while node.parent and node.parent.start_byte == node.start_byte:
        node = node.parent
    return node.parent is not None and node.parent.type == "block"

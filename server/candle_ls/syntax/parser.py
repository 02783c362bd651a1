"""The tree-sitter parser, and reparsing after an edit."""

import sys
import threading

import tree_sitter_rust
from tree_sitter import Language, Node, Parser, Tree

_RUST = Language(tree_sitter_rust.language())
_per_thread = threading.local()
_NO_POINT = (0, 0)  # everything goes by byte offset
_BLOCK = 512

TRIVIA = frozenset({"line_comment", "block_comment", "attribute_item", "inner_attribute_item"})


def parse(text: bytes, old: Tree | None = None) -> Tree:
    if not hasattr(_per_thread, "parser"):
        _per_thread.parser = Parser(_RUST)
    parser: Parser = _per_thread.parser
    return parser.parse(text, old) if old else parser.parse(text)


def reparse(text: bytes, old_text: bytes, old: Tree) -> Tree:
    start = _common_length(old_text, text)
    kept = _common_length(old_text[start:][::-1], text[start:][::-1])
    edited = old.copy()
    edited.edit(start, len(old_text) - kept, len(text) - kept, _NO_POINT, _NO_POINT, _NO_POINT)
    return parse(text, edited)


def _common_length(a: bytes, b: bytes) -> int:
    at, end = 0, min(len(a), len(b))
    while at + _BLOCK <= end and a[at : at + _BLOCK] == b[at : at + _BLOCK]:
        at += _BLOCK
    while at < end and a[at] == b[at]:
        at += 1
    return at


def text_of(node: Node | None) -> str:
    return sys.intern((node.text or b"").decode(errors="replace")) if node else ""


def name_of(node: Node | None) -> str:
    return text_of(node).removeprefix("r#")


def parts(node: Node | None) -> list[Node]:
    """The named children that are code."""
    return [child for child in node.named_children if child.type not in TRIVIA] if node else []


def first_part(node: Node) -> Node | None:
    return next(iter(parts(node)), None)


def attributed(node: Node | None) -> list[tuple[Node, tuple[bytes, ...]]]:
    """The same, each with the attributes in front of it."""
    found: list[tuple[Node, tuple[bytes, ...]]] = []
    attributes: tuple[bytes, ...] = ()
    for child in node.named_children if node else ():
        kind = child.type
        if kind == "attribute_item":
            attributes += (child.text or b"",)
        elif kind not in TRIVIA:
            found.append((child, attributes))
            attributes = ()
    return found

"""The tree-sitter parser, and reparsing after an edit."""

import sys
import threading

import tree_sitter_rust
from tree_sitter import Language, Node, Parser, Tree

from . import respelling

MAX_RESPELLINGS = 4  # rounds, since one error may hide another
_RUST = Language(tree_sitter_rust.language())
_per_thread = threading.local()
_NO_POINT = (0, 0)  # everything goes by byte offset
_BLOCK = 512

TRIVIA = frozenset({"line_comment", "block_comment", "attribute_item", "inner_attribute_item"})


def parse(text: bytes) -> Tree:
    """Valid Rust gets no error node. For the expressions in it, use `parse_code`."""
    return _parse(text)[0]


def parse_code(text: bytes) -> Tree:
    """Every operator has its right operands too."""
    tree, spelled = _parse(text)
    if edits := respelling.for_wrong_trees(spelled, tree.root_node):
        return _parse_as(text, respelling.applied(spelled, edits))
    return tree


def _parser() -> Parser:
    if not hasattr(_per_thread, "parser"):
        _per_thread.parser = Parser(_RUST)
    parser: Parser = _per_thread.parser
    return parser


def _parse(text: bytes) -> tuple[Tree, bytes]:
    """The tree, and the spelling that it was parsed from."""
    tree, spelled = _parser().parse(text), text
    for _ in range(MAX_RESPELLINGS):
        edits = respelling.for_errors(spelled, tree.root_node) if tree.root_node.has_error else []
        if not edits:
            break
        respelled = respelling.applied(spelled, edits)
        candidate = _parse_as(text, respelled)
        if respelling.damage(candidate.root_node) >= respelling.damage(tree.root_node):
            break
        tree, spelled = candidate, respelled
    return tree, spelled


def _parse_as(text: bytes, spelled: bytes) -> Tree:
    """A tree that was read through a function asks it again for each node's text, and then gets the user's."""
    source = spelled
    tree = _parser().parse(lambda offset, _: source[offset : offset + _BLOCK])
    source = text
    return tree


def reparse(text: bytes, old_text: bytes, old: Tree) -> Tree:
    start = _common_length(old_text, text)
    kept = _common_length(old_text[start:][::-1], text[start:][::-1])
    edited = old.copy()
    edited.edit(start, len(old_text) - kept, len(text) - kept, _NO_POINT, _NO_POINT, _NO_POINT)
    return _parser().parse(text, edited)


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
    return sys.intern((node.text or b"").decode(errors="replace").removeprefix("r#")) if node else ""


def parts(node: Node | None) -> list[Node]:
    """The named children that are code."""
    return [child for child in node.named_children if child.type not in TRIVIA] if node else []


def first_part(node: Node) -> Node | None:
    for child in node.named_children:
        if child.type not in TRIVIA:
            return child
    return None


def _is_respelled_attribute(comment: Node) -> bool:
    return (comment.text or b"").startswith(b"#")


def attributes_inside(node: Node) -> tuple[bytes, ...]:
    """The grammar makes the attributes of an arm, or of a field's value, its children."""
    return tuple(child.text or b"" for child in node.named_children if child.type == "attribute_item")


def attributed(node: Node | None) -> list[tuple[Node, tuple[bytes, ...]]]:
    """The named children that are code, each with the attributes in front of it."""
    found: list[tuple[Node, tuple[bytes, ...]]] = []
    attributes: tuple[bytes, ...] = ()
    for child in node.named_children if node else ():
        kind = child.type
        if kind == "attribute_item" or (kind == "block_comment" and _is_respelled_attribute(child)):
            attributes += (child.text or b"",)
        elif kind not in TRIVIA:
            found.append((child, attributes))
            attributes = ()
    return found

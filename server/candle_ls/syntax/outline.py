"""The items of a file, with no more than their names and text. The rest is lowered when it is needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tree_sitter import Node, Tree

from .parser import attributed, first_part, name_of, parse, reparse
from .repair import repair

if TYPE_CHECKING:
    from .ir import Body

_KINDS = {
    "function_item": "fn",
    "function_signature_item": "fn",
    "struct_item": "struct",
    "enum_item": "enum",
    "impl_item": "impl",
    "trait_item": "trait",
    "mod_item": "mod",
    "use_declaration": "use",
    "extern_crate_declaration": "use",
    "const_item": "const",
    "static_item": "const",
    "type_item": "type",
    "macro_definition": "macro",
}
ITEM_NODES = frozenset(_KINDS)
MAX_MODULE_NESTING = 64
_BOM = b"\xef\xbb\xbf"


@dataclass(slots=True, eq=False)
class Item:
    kind: str  # a value of _KINDS, or "invocation" for a macro call
    name: str
    start: int
    end: int
    head: bytes  # the text before the body of a function or a container; otherwise all of it
    attributes: tuple[bytes, ...] = ()
    body: bytes | None = None  # of a function
    children: "list[Item] | None" = None  # of an impl, a trait or an inline module
    gaps: tuple[int, ...] = ()  # half-typed lines, from the item's start
    lowered: "Body | None" = None

    @property
    def public(self) -> bool:
        return self.head.startswith(b"pub")

    @property
    def text(self) -> bytes:
        return self.head + (self.body or b"")


class Outliner:
    """Outlines one version of a file after another, reparsing only what changed."""

    def __init__(self) -> None:
        self._last: tuple[bytes, Tree] | None = None

    def outline(self, text: bytes) -> list[Item]:
        if text.startswith(_BOM):
            text = b"   " + text[len(_BOM) :]
        tree = reparse(text, *self._last) if self._last else parse(text)
        gaps: tuple[int, ...] = ()
        if tree.root_node.has_error:
            text, tree, gaps = repair(text)
        self._last = text, tree
        return items_in(tree.root_node, text, gaps)


def items_in(container: Node, text: bytes, gaps: tuple[int, ...] = (), depth: int = 0) -> list[Item]:
    found = (item_of(node, attributes, text, gaps, depth) for node, attributes in attributed(container))
    return [item for item in found if item]


def item_of(
    node: Node, attributes: tuple[bytes, ...], text: bytes, gaps: tuple[int, ...] = (), depth: int = 0
) -> Item | None:
    start, end = node.start_byte, node.end_byte
    kind = _KINDS.get(node.type)
    if kind is None:
        call = first_part(node) if node.type == "expression_statement" else node
        if call is None or call.type != "macro_invocation":
            return None
        name = name_of(call.child_by_field_name("macro"))
        return Item("invocation", name, start, end, text[start : call.end_byte], attributes)
    name = name_of(node.child_by_field_name("name"))
    body = node.child_by_field_name("body") if kind in ("fn", "impl", "trait", "mod") else None
    if body is None:
        return Item(kind, name, start, end, text[start:end], attributes)
    item = Item(kind, name, start, end, text[start : body.start_byte], attributes)
    if kind == "fn":
        item.body = text[body.start_byte : end]
        item.gaps = tuple(gap - start for gap in gaps if start <= gap < end)
    else:
        item.children = items_in(body, text, gaps, depth + 1) if depth < MAX_MODULE_NESTING else []
    return item


def flatten(items: list[Item]) -> Iterator[Item]:
    for item in items:
        yield item
        if item.children:
            yield from flatten(item.children)


def adopt_bodies(old: list[Item], new: list[Item]) -> list[Item] | None:
    """If only bodies and positions differ, moves them into `old` and returns the functions that changed."""
    before, after = list(flatten(old)), list(flatten(new))
    if [_skeleton(item) for item in before] != [_skeleton(item) for item in after]:
        return None
    changed = []
    for item, fresh in zip(before, after, strict=True):
        item.start, item.end = fresh.start, fresh.end
        if item.body != fresh.body or item.gaps != fresh.gaps:
            item.body, item.gaps, item.lowered = fresh.body, fresh.gaps, None
            changed.append(item)
    return changed


def _skeleton(item: Item) -> object:
    return item.head, item.attributes, item.body is None, item.children and len(item.children)

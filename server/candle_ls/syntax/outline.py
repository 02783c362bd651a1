"""The items of a file, with no more than their names and text. The rest is lowered when it is needed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tree_sitter import Node, Tree

from .hygiene import Origins, origins_within
from .parser import attributed, first_part, name_of, parse, reparse
from .tokens import only_code

if TYPE_CHECKING:
    from .context import Questions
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
_INNER_CFG = re.compile(rb"#!\[\s*cfg\s*\(")
_STATIC_MACROS = ("thread_local", "lazy_static")
_STATIC = re.compile(rb"(pub(?:\s*\([^()]*\))?\s+)?(?<!')\bstatic\s+(?:ref\s+)?(\w+)\s*:")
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
    lowered: "Body | None" = None  # if it depends on the text alone
    lowered_given: "tuple[Questions, Body] | None" = None  # otherwise
    origins: Origins | None = None  # from the item's start, if a macro wrote it
    is_conditional_member: bool = False  # of an impl or a trait, with a `cfg` on either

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
            from .repair import repair

            text, tree, gaps = repair(text)
        self._last = text, tree
        return items_in(tree.root_node, text, gaps)

    def is_valid(self, text: bytes) -> bool:
        """Whether another version parses. It does not become the last one."""
        if self._last and not reparse(text, *self._last).root_node.has_error:
            return True
        return not parse(text).root_node.has_error


def items_in(container: Node, text: bytes, gaps: tuple[int, ...] = (), depth: int = 0) -> list[Item]:
    inner = _inner_cfgs(container)
    return [
        item
        for node, attributes in attributed(container)
        for item in items_of(node, inner + attributes, text, gaps, depth)
    ]


def _inner_cfgs(container: Node) -> tuple[bytes, ...]:
    """`#![cfg(..)]` holds for every item beside it."""
    written = (child.text or b"" for child in container.named_children if child.type == "inner_attribute_item")
    return tuple(b"#" + attribute[2:] for attribute in written if _INNER_CFG.match(attribute))


def items_of(
    node: Node, attributes: tuple[bytes, ...], text: bytes, gaps: tuple[int, ...] = (), depth: int = 0
) -> list[Item]:
    item = _item_of(node, attributes, text, gaps, depth)
    if item is None:
        return []
    return [item, *_statics(item)] if item.kind == "invocation" else [item]


def _statics(invocation: Item) -> Iterator[Item]:
    """Those of `thread_local!` and `lazy_static!`, each with a value that is not followed."""
    macro = invocation.name.rpartition("::")[2].strip()
    for visibility, name in _STATIC.findall(only_code(invocation.head)) if macro in _STATIC_MACROS else ():
        head = b"%sstatic %s: _ = %s!();" % (visibility, name, macro.encode())
        yield Item("const", name.decode(), invocation.start, invocation.end, head, invocation.attributes)


def _item_of(node: Node, attributes: tuple[bytes, ...], text: bytes, gaps: tuple[int, ...], depth: int) -> Item | None:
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
        item.attributes += _inner_cfgs(body)
        for member in item.children if kind != "mod" else ():
            member.is_conditional_member = any(b"cfg" in one for one in attributes + member.attributes)
    return item


def give_origins(items: list[Item], origins: Origins) -> None:
    """For the items of an expansion, so that hygiene holds in their bodies."""
    for item in flatten(items):
        if item.children is None:
            item.origins = origins_within(origins, item.start, item.end)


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
            item.body, item.gaps = fresh.body, fresh.gaps
            item.lowered = item.lowered_given = None
            changed.append(item)
    return changed


def _skeleton(item: Item) -> object:
    return item.head, item.attributes, item.body is None, item.children and len(item.children)

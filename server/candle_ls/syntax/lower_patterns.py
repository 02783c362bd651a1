"""tree-sitter's patterns to the IR."""

import re
from typing import TYPE_CHECKING

from tree_sitter import Node

from . import ir
from .declarations import lower_path
from .hygiene import Name
from .parser import attributed, name_of

if TYPE_CHECKING:
    from .lower import Lowerer

MAX_DEPTH = 400
_REF_MUT = re.compile(rb"\bref\s+mut\b")


def lower_pattern(lowerer: "Lowerer", node: Node | None, is_refutable: bool = False) -> ir.Pattern:
    return _Patterns(lowerer, is_refutable, borrows_mutably(node)).lower(node, 0)


def borrows_mutably(pattern: Node | None) -> bool:
    """Whether it has a `ref mut`, and so needs a place to match."""
    text = pattern.text if pattern else None
    return bool(text and b"ref" in text and _REF_MUT.search(text))


class _Patterns:
    def __init__(self, lowerer: "Lowerer", is_refutable: bool, has_ref_mut: bool) -> None:
        self._lowerer = lowerer
        self._is_refutable = is_refutable
        self._has_ref_mut = has_ref_mut
        self._slots: dict[Name, int] = {}  # the sides of `a | b` bind the same variables

    def lower(self, node: Node | None, depth: int) -> ir.Pattern:
        if node is None or depth > MAX_DEPTH:
            return ir.WILDCARD
        lowerer = self._lowerer
        match node.type:
            case "identifier" | "self":
                name = name_of(node)
                is_constant = self._is_refutable and name[:1].isupper()
                return ir.Equals(lowerer.path((name,))) if is_constant else self._bind(node)
            case "_":
                return ir.WILDCARD
            case "remaining_field_pattern":
                return ir.Wildcard(rest=True)
            case "reference_pattern":
                return ir.Behind(self.lower(node.children[-1], depth + 1))
            case "ref_pattern" | "mut_pattern":
                inner = node.children[-1]
                is_ref_mut = node.type == "ref_pattern" and inner.type == "mut_pattern"
                lowered = self.lower(inner.children[-1] if is_ref_mut else inner, depth + 1)
                return self._with_mode(lowered, node.type == "ref_pattern", is_ref_mut or node.type == "mut_pattern")
            case "captured_pattern":
                return self._bind(node.children[0], self.lower(node.children[-1], depth + 1))
            case "or_pattern":
                return ir.AnyOf(self._children(node, depth))
            case "tuple_pattern" | "slice_pattern":
                items = self._children(node, depth)
                is_grouping = node.type == "tuple_pattern" and len(node.children) == 3
                return items[0] if is_grouping and items else ir.Sequence(items, node.type == "slice_pattern")
            case "tuple_struct_pattern":
                fields = _numbered(self._children(node, depth, skip=1))
                return ir.Destructure(lowerer.path(lower_path(node.child(0))), fields)
            case "struct_pattern":
                present = [child for child, attributes in attributed(node) if lowerer.enabled(attributes)]
                fields = [self._field(child, depth) for child in present if child.type == "field_pattern"]
                return ir.Destructure(lowerer.path(lower_path(node.child(0))), fields)
            case "macro_invocation":  # it stands for a pattern, which is not compared as a value is
                return ir.Equals(lowerer.opaque(node, "a macro in a pattern"))
            case "range_pattern":
                return ir.Equals(lowerer.range(node, lowerer.expr))
        return ir.Equals(lowerer.expr(node))

    def _children(self, node: Node, depth: int, skip: int = 0) -> list[ir.Pattern]:
        written = [n for n in node.children[skip:] if (n.is_named and not n.is_extra) or n.type == "_"]
        return [self.lower(child, depth + 1) for child in written]

    def _field(self, node: Node, depth: int) -> tuple[str, ir.Pattern]:
        name, pattern = node.child_by_field_name("name") or node, node.child_by_field_name("pattern")
        if pattern:
            return name_of(name), self.lower(pattern, depth + 1)
        words = {child.type for child in node.children}
        return name_of(name), self._with_mode(self._bind(name), "ref" in words, "mutable_specifier" in words)

    def _with_mode(self, pattern: ir.Pattern, is_ref: bool, is_mut: bool) -> ir.Pattern:
        if isinstance(pattern, ir.Bind) and (is_ref or is_mut):
            pattern.is_copy = not (is_ref and is_mut)
            if not is_ref:
                self._lowerer.body.mutable.add(pattern.slot)
        return pattern

    def _bind(self, node: Node, inner: ir.Pattern | None = None) -> ir.Bind:
        name = self._lowerer.name_at(node)
        if name not in self._slots:
            self._slots[name] = self._lowerer.declare(name, node)
        return ir.Bind(self._slots[name], name.text, inner, is_copy=self._has_ref_mut)


def _numbered(items: list[ir.Pattern]) -> list[tuple[str, ir.Pattern]]:
    rest = next((at for at, item in enumerate(items) if type(item) is ir.Wildcard and item.rest), len(items))
    return [(str(at if at < rest else at - len(items)), item) for at, item in enumerate(items) if at != rest]

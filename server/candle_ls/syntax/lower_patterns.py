"""tree-sitter's patterns to the IR."""

from typing import TYPE_CHECKING

from tree_sitter import Node

from . import ir
from .declarations import lower_path
from .parser import name_of, parts

if TYPE_CHECKING:
    from .lower import Lowerer

MAX_DEPTH = 400


def lower_pattern(lowerer: "Lowerer", node: Node | None) -> ir.Pattern:
    return _Patterns(lowerer).lower(node, 0)


class _Patterns:
    def __init__(self, lowerer: "Lowerer") -> None:
        self._lowerer = lowerer
        self._slots: dict[str, int] = {}  # the sides of `a | b` bind the same variables

    def lower(self, node: Node | None, depth: int) -> ir.Pattern:
        if node is None or depth > MAX_DEPTH:
            return ir.WILDCARD
        lowerer = self._lowerer
        match node.type:
            case "identifier" | "self":
                name = name_of(node)
                return ir.Equals(lowerer.path((name,))) if name[:1].isupper() else self._bind(node)
            case "_":
                return ir.WILDCARD
            case "remaining_field_pattern":
                return ir.Wildcard(rest=True)
            case "ref_pattern" | "reference_pattern" | "mut_pattern":
                inner = self.lower(node.children[-1], depth + 1)
                if node.type == "mut_pattern" and isinstance(inner, ir.Bind):
                    lowerer.body.mutable.add(inner.slot)
                return inner
            case "captured_pattern":
                return self._bind(node.children[0], self.lower(node.children[-1], depth + 1))
            case "or_pattern":
                return ir.AnyOf(self._children(node, depth))
            case "tuple_pattern" | "slice_pattern":
                items = self._children(node, depth)
                is_grouping = node.type == "tuple_pattern" and len(node.children) == 3
                return items[0] if is_grouping and items else ir.Sequence(items, node.type == "slice_pattern")
            case "tuple_struct_pattern":
                fields = [(str(number), item) for number, item in enumerate(self._children(node, depth, skip=1))]
                return ir.Destructure(lowerer.path(lower_path(node.child(0))), fields)
            case "struct_pattern":
                fields = [self._field(child, depth) for child in parts(node) if child.type == "field_pattern"]
                return ir.Destructure(lowerer.path(lower_path(node.child(0))), fields)
            case "range_pattern":
                return ir.Equals(lowerer.range(node, lowerer.expr))
        return ir.Equals(lowerer.expr(node))

    def _children(self, node: Node, depth: int, skip: int = 0) -> list[ir.Pattern]:
        written = [n for n in node.children[skip:] if (n.is_named and not n.is_extra) or n.type == "_"]
        return [self.lower(child, depth + 1) for child in written]

    def _field(self, node: Node, depth: int) -> tuple[str, ir.Pattern]:
        name, pattern = node.child_by_field_name("name") or node, node.child_by_field_name("pattern")
        return name_of(name), self.lower(pattern, depth + 1) if pattern else self._bind(name)

    def _bind(self, node: Node, inner: ir.Pattern | None = None) -> ir.Bind:
        name = name_of(node)
        if name not in self._slots:
            self._slots[name] = self._lowerer.declare(name, node)
        return ir.Bind(self._slots[name], name, inner)

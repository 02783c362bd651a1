"""The statements of a block to the IR, with the items and macros that it declares."""

import re
from typing import TYPE_CHECKING, NamedTuple

from tree_sitter import Node

from . import ir
from .conditions import Presence
from .hygiene import origins_within
from .macro_rules import Macro
from .outline import ITEM_NODES, Item, give_origins, items_of
from .parser import attributed, name_of
from .tokens import Meta

if TYPE_CHECKING:
    from .lower import Lowerer

_STATIC_MACRO = re.compile(rb"(?:\w+\s*::\s*)?(?:thread_local|lazy_static)\s*!")


class _Statement(NamedTuple):
    code: ir.Expr
    has_value: bool  # it ends in no semicolon
    condition: ir.Expr | None = None  # under which it is there

    def guarded(self) -> ir.Expr:
        return ir.If(self.condition, ir.Block([self.code], ir.UNIT), ir.UNIT) if self.condition else self.code


def lower_statements(lowerer: "Lowerer", node: Node) -> ir.Block:
    """Of a block, in the present scope."""
    written = attributed(node)
    if lowerer.may_have_cfg:
        written = [(child, attributes) for child, attributes in written if lowerer.enabled(attributes)]
    _declare_items(lowerer, written)
    lowered: list[_Statement] = []
    for child, attributes in written:
        kind, presence = child.type, lowerer.presence(attributes)
        if kind == "empty_statement":
            lowered.append(_Statement(ir.UNIT, has_value=False))
        elif kind == "macro_definition":
            _define_macro(lowerer, child, presence)
        elif kind not in ITEM_NODES and kind != "label":
            lowered.append(_conditional_statement(lowerer, child, presence))
    statements, tail = _split_tail(lowerer, lowered)
    if _take_gaps(lowerer, node):
        statements.append(ir.Opaque(*lowerer.span(node), "an unfinished line", []))
    return ir.Block(statements, tail)


def _declare_items(lowerer: "Lowerer", written: list[tuple[Node, tuple[bytes, ...]]]) -> None:
    items: list[Item] = []
    for child, attributes in written:
        if child.type in ITEM_NODES or _STATIC_MACRO.match(lowerer.text, child.start_byte):
            items += [item for item in items_of(child, attributes, lowerer.text) if item.kind != "invocation"]
    if items:
        give_origins(items, lowerer.origins)
        lowerer.body.scopes.append(ir.Scope(lowerer.scope, items))
        lowerer.scope = len(lowerer.body.scopes) - 1


def _define_macro(lowerer: "Lowerer", node: Node, presence: Presence) -> None:
    origins = origins_within(lowerer.origins, *node.byte_range)
    macro = Macro(node.text or b"", origins=origins, visible=dict(lowerer.locals))
    lowerer.macros = lowerer.macros | {name_of(node.child_by_field_name("name")): macro if presence is True else None}


def _conditional_statement(lowerer: "Lowerer", node: Node, presence: Presence) -> _Statement:
    has_value = lowerer.text[node.end_byte - 1 : node.end_byte] != b";"
    if not isinstance(presence, Meta):
        return _Statement(_statement(lowerer, node), has_value)
    before, span = dict(lowerer.locals), lowerer.span(node)
    lowered = _statement(lowerer, node)
    if has_value and lowerer.locals == before:
        return _Statement(lowered, has_value, lowerer.conditions.holds(presence, span))
    return _Statement(lowerer.conditions.statement(lowerer, presence, lowered, span, before), has_value=False)


def _split_tail(lowerer: "Lowerer", lowered: list[_Statement]) -> tuple[list[ir.Expr], ir.Expr]:
    """The tail is the last statement that is there, which may depend on a `cfg`."""
    if lowered and lowered[-1].has_value and lowered[-1].condition is None:
        tail = lowered.pop().code
    elif lowered and lowered[-1].has_value:
        tail = lowerer.temporary()
        first = len(lowered)
        while first > 0 and lowered[first - 1].has_value:
            first -= 1
            lowered[first] = lowered[first]._replace(code=ir.Assign(tail, lowered[first].code))
            if lowered[first].condition is None:
                break
        lowered.insert(first, _Statement(ir.Assign(tail, ir.UNIT), has_value=False))
    else:
        tail = ir.UNIT
    return [statement.guarded() for statement in lowered if statement.code is not ir.UNIT], tail


def _statement(lowerer: "Lowerer", node: Node) -> ir.Expr:
    lowered = lowerer.expr(node)
    if not _take_gaps(lowerer, node) and not (node.has_error and _has_own_error(node)):
        return lowered
    unfinished = ir.Opaque(*lowerer.span(node), "an unfinished line", [])
    return (
        ir.Let(*lowerer.span(node), lowered.pattern, None, unfinished, None, -1)
        if type(lowered) is ir.Let
        else unfinished
    )


def _take_gaps(lowerer: "Lowerer", node: Node) -> bool:
    if not lowerer.gaps or lowerer.pinned:
        return False
    start, end = lowerer.span(node)
    inside = {gap for gap in lowerer.gaps if start <= gap < end}
    lowerer.gaps -= inside
    return bool(inside)


def _has_own_error(statement: Node) -> bool:
    """Whether a syntax error lies outside the statement's inner blocks."""
    stack = [statement]
    while stack:
        node = stack.pop()
        if node.is_error or node.is_missing:
            return True
        stack += [child for child in node.children if child.has_error and child.type != "block"]
    return False

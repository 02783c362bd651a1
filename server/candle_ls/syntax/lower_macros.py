"""Macro invocations to the IR. Their arguments are flat tokens, so they are parsed a second time."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from tree_sitter import Node

from . import ir
from .declarations import lower_path
from .macro_rules import MAX_EXPANSION, expand
from .parser import name_of, parse, parts, text_of

if TYPE_CHECKING:
    from .lower import Lowerer

MAX_EXPANDED = 5 * MAX_EXPANSION  # in one function
_PANICS = frozenset({"panic", "unreachable", "unimplemented", "todo"})
_OBSERVERS = frozenset(
    {"print", "println", "eprint", "eprintln", "trace", "debug", "info", "warn", "error", "log", "event", "anyhow"}
    | {"span", "trace_span", "debug_span", "info_span", "debug_assert", "debug_assert_eq", "debug_assert_ne"}
)
_ASSERTIONS = frozenset({"assert", "assert_eq", "assert_ne", "ensure"})
_WIDTH = re.compile(r"([^\W\d]\w*|[1-9]\d*|0)\$")
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{\s*([^{}:\s]*)\s*(?::([^{}]*))?\}")


def lower_macro(lowerer: "Lowerer", node: Node) -> ir.Expr:
    path, tree = lower_path(node.child_by_field_name("macro")), node.children[-1]
    name, inside = path[-1], (tree.text or b"")[1:-1]
    if name in _OBSERVERS:
        return ir.Opaque(*lowerer.span(node), f"`{name}!`", [])
    if name == "bail" or name in _PANICS:
        return ir.Fail(*lowerer.span(node), name, name in _PANICS)
    if name == "stringify":
        return ir.Const(inside.decode(errors="replace").strip())
    if name == "cfg":
        return ir.Const(lowerer.enabled((b"#[cfg(" + inside + b")]",)))
    lowered = None
    if name in ("vec", "format", "format_args", "concat", "dbg", "write"):
        lowered = _within(lowerer, tree, b"[", inside, b"]", lambda array: _standard(lowerer, name, array))
    elif name in _ASSERTIONS:
        span = lowerer.span(node)
        lowered = _within(lowerer, tree, b"[", inside, b"]", lambda array: _assertion(lowerer, name, span, array))
    elif name == "matches":
        lowered = _matches(lowerer, tree, inside)
    elif definition := _definition(lowerer, path):
        lowered = _expansion(lowerer, node, expand(definition, text_of(tree)[1:-1]))
    return lowered or lowerer.opaque(node, f"the macro `{name}!`")


def _within(
    lowerer: "Lowerer", tree: Node, before: bytes, inside: bytes, after: bytes, lower: Callable[[Node], ir.Expr | None]
) -> ir.Expr | None:
    """Parses the tokens as one expression, and lowers it at their own offsets."""
    text = before + inside + after + b";"
    root = parse(text).root_node
    if root.has_error:
        return None
    outer = lowerer.text, lowerer.shift
    lowerer.text, lowerer.shift = text, lowerer.shift + tree.start_byte + 1 - len(before)
    lowered = lower(root.children[0].children[0])
    lowerer.text, lowerer.shift = outer
    return lowered


def _standard(lowerer: "Lowerer", name: str, array: Node) -> ir.Expr | None:
    if name == "vec":
        return lowerer.expr(array)
    if name.startswith("format"):
        return _format(lowerer, parts(array))
    if name == "write":
        nodes = parts(array)
        text = _format(lowerer, nodes[1:])
        return text and ir.MethodCall(*lowerer.span(array), lowerer.written(nodes[0]), "write_str", [text], (), 0, [])
    arguments = lowerer.exprs(array)
    if name == "concat":
        return ir.Format([(argument, "") for argument in arguments])
    return arguments[0] if arguments else ir.UNIT  # dbg!


def _assertion(lowerer: "Lowerer", name: str, span: tuple[int, int], array: Node) -> ir.Expr | None:
    """Its message is evaluated only on failure, and so is left out."""
    operator = {"assert_eq": "==", "assert_ne": "!="}.get(name)
    match operator, [lowerer.expr(node) for node in parts(array)[: 2 if operator else 1]]:
        case (None, [condition]):
            return ir.Fail(*span, name, name != "ensure", condition)
        case (str(), [left, right]):
            return ir.Fail(*span, name, True, ir.Binary(*span, operator, left, right))
    return None


def _format(lowerer: "Lowerer", nodes: list[Node]) -> ir.Expr | None:
    template = lowerer.expr(nodes[0]) if nodes else None
    if not isinstance(template, ir.Const) or not isinstance(text := template.value, str):
        return None
    arguments: dict[str, ir.Expr] = {}
    setup: list[ir.Expr] = []
    for number, node in enumerate(nodes[1:]):
        named = node.type == "assignment_expression"
        value = lowerer.expr(node.child_by_field_name("right") if named else node)
        if not isinstance(value, ir.Local | ir.Const):  # it is evaluated once, in order, however it is used
            slot = len(lowerer.body.names)
            lowerer.body.names.append("")
            setup.append(ir.Assign(ir.Local(slot), value))
            value = ir.Local(slot)
        arguments[str(number)] = arguments[name_of(node.child_by_field_name("left")) if named else ""] = value
    pieces: list[tuple[ir.Expr, str | ir.Format]] = []
    at = position = 0
    for match in _PLACEHOLDER.finditer(text):
        pieces.append((ir.Const(text[at : match.start()] + (match[0][0] if match[1] is None else "")), ""))
        at = match.end()
        if match[1] is not None:
            name = match[1] or str(position)
            position += not match[1]
            spec: str | ir.Format = match[2] or ""
            if width := _WIDTH.search(match[2] or ""):
                given = arguments.get(width[1]) or lowerer.name(width[1])
                around = ir.Const(match[2][: width.start()]), ir.Const(match[2][width.end() :])
                spec = ir.Format([(around[0], ""), (given, ""), (around[1], "")])
            pieces.append((arguments.get(name) or lowerer.name(name), spec))
    formatted = ir.Format([*pieces, (ir.Const(text[at:]), "")])
    return ir.Block(setup, formatted) if setup else formatted


def _matches(lowerer: "Lowerer", tree: Node, inside: bytes) -> ir.Expr | None:
    comma = next((child for child in tree.children if child.type == ","), None)
    if comma is None:
        return None
    at = comma.start_byte - tree.start_byte - 1
    arms = inside[:at] + b"{" + inside[at + 1 :].rstrip().removesuffix(b",")
    return _within(lowerer, tree, b"(match ", arms, b"\n=> true, _ => false})", lowerer.expr)


def _definition(lowerer: "Lowerer", path: tuple[str, ...]) -> bytes | None:
    scope = lowerer.scope
    while scope >= 0:
        for item in lowerer.body.scopes[scope].items:
            if item.kind == "macro" and (item.name,) == path:
                return item.head
        scope = lowerer.body.scopes[scope].parent
    lowerer.body.contextual = True
    return lowerer.context.macro(path)


def _expansion(lowerer: "Lowerer", node: Node, text: str | None) -> ir.Expr | None:
    if text is None or lowerer.expanded > MAX_EXPANDED:
        return None
    lowerer.expanded += len(text) + 100
    outer = lowerer.pinned
    lowerer.pinned = lowerer.span(node)
    lowered = _within(lowerer, node, b"({", text.encode(), b"})", lowerer.expr)
    lowerer.pinned = outer
    return lowered

"""The macros that make text: `format!`, `concat!` and `stringify!`."""

import re
from typing import TYPE_CHECKING

from tree_sitter import Node

from . import ir
from .fragments import fragment_of
from .hygiene import Name, Origins
from .parser import name_of, parts, text_of
from .tokens import Group, Token, tokenize

if TYPE_CHECKING:
    from .lower import Lowerer

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{\s*(?P<argument>[^{}:\s]*)\s*(?::(?P<spec>(?:.[<^>])?[^{}]*))?\}")
_COUNT = r"(?:[^\W\d]\w*|\d+)\$|\d+"
_SPEC = re.compile(rf"((?:.?[<^>])?[-+]?#?(?:0(?!\$))?)({_COUNT})?(?:(\.)({_COUNT}|\*))?(.*)", re.S)
_FLOAT_SUFFIX = re.compile(r"f(?:32|64)$")
_WORD = re.compile(r"(?:r#)?\w+(?:\.\w+)?")
_UNSPACED = re.compile(r"(?:[\w.:+-]|/(?!/))+")


def lower_format(lowerer: "Lowerer", nodes: list[Node]) -> ir.Expr | None:
    template = lowerer.expr(nodes[0]) if nodes else None
    if not isinstance(template, ir.Const) or not isinstance(text := template.value, str):
        return None
    arguments = _Arguments(lowerer, nodes[0], nodes[1:])
    pieces: list[tuple[ir.Expr, str | ir.Format]] = []
    at = 0
    for match in _PLACEHOLDER.finditer(text):
        before, at = text[at : match.start()], match.end()
        if match["argument"] is None:
            pieces.append((ir.Const(before + match[0][0]), ""))
        else:
            spec = arguments.specification(match["spec"] or "")  # `.*` takes its argument before the value does
            pieces += [(ir.Const(before), ""), (arguments.take(match["argument"]), spec)]
    formatted = ir.Format([*pieces, (ir.Const(text[at:]), "")])
    return ir.Block(arguments.setup, formatted) if arguments.setup else formatted


class _Arguments:
    def __init__(self, lowerer: "Lowerer", template: Node, nodes: list[Node]) -> None:
        self._lowerer = lowerer
        self._mark = lowerer.name_at(template).mark  # a captured name is looked up where the string was written
        self._given: dict[str, ir.Expr] = {}
        self._next = 0
        self.setup: list[ir.Expr] = []
        for number, node in enumerate(nodes):
            is_named = node.type == "assignment_expression"
            value = lowerer.expr(node.child_by_field_name("right") if is_named else node)
            if not isinstance(value, ir.Local | ir.Const):  # it is evaluated once, in order, however it is used
                place = lowerer.temporary()
                self.setup.append(ir.Assign(place, value))
                value = place
            self._given[str(number)] = value
            if is_named:
                self._given[name_of(node.child_by_field_name("left"))] = value

    def take(self, name: str) -> ir.Expr:
        if not name:
            name = str(self._next)
            self._next += 1
        return self._given.get(name) or self._lowerer.name(Name(name, self._mark))

    def specification(self, written: str) -> str | ir.Format:
        match = _SPEC.fullmatch(written)
        if match is None or not (match[4] == "*" or "$" in (match[2] or "") + (match[4] or "")):
            return written
        flags, width, dot, precision, style = (part or "" for part in match.groups())
        pieces = [ir.Const(flags), self._count(width), ir.Const(dot), self._count(precision), ir.Const(style)]
        return ir.Format([(piece, "") for piece in pieces])

    def _count(self, written: str) -> ir.Expr:
        if written == "*":
            return self.take("")
        return self.take(written[:-1]) if written.endswith("$") else ir.Const(written)


def lower_concat(lowerer: "Lowerer", nodes: list[Node]) -> ir.Expr:
    """A constant where it can be, since it may be the template of a `format!`."""
    pieces = [_concatenated(lowerer, node) for node in nodes]
    texts = [str(piece.value) for piece in pieces if isinstance(piece, ir.Const)]
    if len(texts) == len(pieces):
        return ir.Const("".join(texts))
    return ir.Format([(piece, "") for piece in pieces])


def _concatenated(lowerer: "Lowerer", node: Node) -> ir.Expr:
    while node.type == "parenthesized_expression" and (inner := parts(node)):
        node = inner[0]
    value = lowerer.expr(node)
    if isinstance(value, ir.Const) and isinstance(value.value, bool | float):  # these stay as they are written
        return ir.Const(_FLOAT_SUFFIX.sub("", re.sub(r"[_ ()]", "", text_of(node))))
    return value


def stringified(inside: bytes, origins: Origins) -> str | None:
    """rustc's spacing depends on how the tokens came there, so only the cases where it cannot matter are known."""
    text = inside.decode(errors="replace").strip()
    if not origins and _UNSPACED.fullmatch(text):
        return text
    try:
        tokens = _unwrapped(tokenize(inside.decode(errors="replace"), origins))
    except RecursionError:
        return None
    words = [token for token in tokens if isinstance(token, str)]
    if len(words) < len(tokens):
        return None
    is_dotted = len(words) % 2 == 1 and set(words[1::2]) == {"."} and all(map(_WORD.fullmatch, words[::2]))
    return "".join(words) if len(words) <= 1 or is_dotted else None


def _unwrapped(tokens: list[Token]) -> list[Token]:
    """Without the parentheses that were put around a captured expression."""
    return [
        inner
        for token in tokens
        for inner in (_unwrapped(token.tokens) if isinstance(token, Group) and fragment_of(token) else [token])
    ]

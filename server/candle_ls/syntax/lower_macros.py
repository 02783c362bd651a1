"""Macro invocations to the IR. Their arguments are flat tokens, so they are parsed a second time."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from tree_sitter import Node

from . import ir
from .declarations import lower_path
from .hygiene import Origins, origins_within
from .lower_statements import lower_statements
from .lower_text import lower_concat, lower_format, stringified
from .macro_rules import MAX_EXPANSION, Macro, expand
from .parser import parse_code, parts
from .standard_macros import Role, role_of
from .tokens import only_code, without_comments

if TYPE_CHECKING:
    from .lower import Lowerer

MAX_EXPANDED = 5 * MAX_EXPANSION  # in one function
MAX_COMMAS = 8  # in one argument, outside brackets: `f::<A, B>()`
_EXPANSION_COST = 100  # so that a recursion of short expansions ends too
# `name =`, `target:` and tracing's `%` and `?`, in front of a value.
_LABEL = re.compile(rb"""\s*+(?:(?:[\w.#\s]++|"[^"]*+"\s*+)(?::\s*+[%?\w]++\s*+)?=(?!=)|\w++\s*+:(?!:))?\s*+[%?]?""")
_EFFECT = re.compile(rb"[({?]|![ \[]*\[|(?<![=!<>])=(?!=)|<<=|>>=")  # a call, a block, a return or an assignment

_Rule = Callable[[Node], ir.Expr | None]


def lower_macro(lowerer: "Lowerer", node: Node) -> ir.Expr:
    path = lower_path(node.child_by_field_name("macro"))
    invocation, found = _Invocation(lowerer, node), lowerer.macro(path)
    lowered = None
    if isinstance(found, Macro):
        lowered = invocation.expanded(found)
    elif found and (role := role_of(found)):
        lowered = invocation.standard(found[-1], role)
    return lowered or lowerer.opaque(node, f"the macro `{path[-1]}!`", found if isinstance(found, Macro) else None)


class _Invocation:
    def __init__(self, lowerer: "Lowerer", node: Node) -> None:
        self._lowerer = lowerer
        self._tree = node.children[-1]
        self._span = lowerer.span(node)
        self._start, self._end = self._tree.start_byte + 1, self._tree.end_byte - 1  # inside the brackets
        self._inside = lowerer.text[self._start : self._end]

    @property
    def _origins(self) -> Origins:
        return origins_within(self._lowerer.origins, self._start, self._end)

    def expanded(self, macro: Macro) -> ir.Expr | None:
        lowerer = self._lowerer
        if lowerer.expanded > MAX_EXPANDED:
            return None
        expansion = expand(macro, self._inside, self._origins)
        lowerer.expanded += _EXPANSION_COST + (len(expansion.text) if expansion else len(self._inside))
        if expansion is None:
            return None
        text = b"{" + expansion.text + b"}"
        root = parse_code(text).root_node
        if root.has_error:
            return None
        outer = lowerer.text, lowerer.origins, lowerer.pinned
        lowerer.text, lowerer.origins = text, origins_within(expansion.origins, 0, len(text), 1)
        lowerer.pinned = self._span
        lowerer.may_have_cfg |= b"cfg" in text
        lowered = lower_statements(lowerer, root.children[0].children[0])  # what it declares outlives it
        lowerer.text, lowerer.origins, lowerer.pinned = outer
        return lowered if lowered.statements else lowered.tail

    def standard(self, name: str, role: Role) -> ir.Expr | None:
        if role in (Role.PANIC, Role.BAIL):
            return ir.Fail(*self._span, name, role is Role.PANIC)
        if role in (Role.MESSAGE, Role.LOG):
            return self._message(name, role)
        if name == "stringify":
            text = stringified(self._inside, self._origins)
            return None if text is None else ir.Const(text)
        if name == "cfg":
            presence = self._lowerer.presence((b"#[cfg(" + self._inside + b"\n)]",))
            return self._lowerer.conditions.holds(presence, self._span)
        if name == "matches":
            return self._matches()
        rule = self._assertion if role is Role.ASSERTION else self._value
        return self._parsed(b"[", self._start, self._inside, b"\n]", lambda array: rule(name, array))

    def _parsed(self, before: bytes, start: int, code: bytes, after: bytes, lower: _Rule) -> ir.Expr | None:
        """Parses one expression, and lowers it as if `code` stood at `start`."""
        lowerer, text = self._lowerer, before + code + after + b";"
        root = parse_code(text).root_node
        if root.has_error:
            return None
        outer = lowerer.text, lowerer.origins, lowerer.shift
        lowerer.text = text
        lowerer.origins = origins_within(lowerer.origins, start, start + len(code), len(before))
        lowerer.shift += start - len(before)
        lowered = lower(root.children[0].children[0])
        lowerer.text, lowerer.origins, lowerer.shift = outer
        return lowered

    def _value(self, name: str, array: Node) -> ir.Expr | None:
        lowerer, nodes = self._lowerer, parts(array)
        if name == "vec":
            return lowerer.expr(array)
        if name in ("format", "format_args"):
            return lower_format(lowerer, nodes)
        if name in ("write", "writeln"):
            return self._write(name, nodes) if nodes else None
        if name == "concat":
            return lower_concat(lowerer, nodes)
        values = lowerer.exprs(array)  # of `dbg!`
        if len(values) > 1:
            return ir.Tuple(values)
        return values[0] if values else ir.UNIT

    def _write(self, name: str, nodes: list[Node]) -> ir.Expr | None:
        text = lower_format(self._lowerer, nodes[1:]) if len(nodes) > 1 else ir.Const("")
        if text is None:
            return None
        if name == "writeln":
            text = ir.Format([(text, ""), (ir.Const("\n"), "")])
        return ir.MethodCall(*self._span, self._lowerer.written(nodes[0]), "write_str", [text], (), 0, [])

    def _assertion(self, name: str, array: Node) -> ir.Expr | None:
        """Its message is evaluated only on failure, and so is left out."""
        nodes, operator = parts(array), {"eq": "==", "ne": "!="}.get(name.rpartition("_")[2])
        if operator is None and nodes:
            return ir.Fail(*self._span, name, name != "ensure", self._lowerer.expr(nodes[0]))
        if operator is None or len(nodes) < 2:
            return None
        left, right = self._lowerer.expr(nodes[0]), self._lowerer.expr(nodes[1])
        return ir.Fail(*self._span, name, True, ir.Binary(*self._span, operator, left, right))

    def _separators(self) -> list[int]:
        return [child.start_byte for child in self._tree.children if child.type in (",", ";")]

    def _matches(self) -> ir.Expr | None:
        text, commas, end = self._lowerer.text, self._separators(), self._end
        if commas and not without_comments(text[commas[-1] + 1 : end]).strip():
            end = commas.pop()
        for comma in commas[:MAX_COMMAS]:
            code = text[self._start : comma] + b"{" + text[comma + 1 : end]
            if lowered := self._parsed(b"(match ", self._start, code, b"\n=> true, _ => false})", self._lowerer.expr):
                return lowered
        return None

    def _message(self, name: str, role: Role) -> ir.Expr | None:
        value = ir.Opaque(*self._span, f"`{name}!`", [])
        effects = self._effects()
        if effects is None:
            return None
        if not effects:
            return value
        if role is Role.LOG:
            is_on = ir.Opaque(*self._span, "the level of logging", [])
            effects = [ir.If(is_on, ir.Block(effects, ir.UNIT), ir.UNIT)]
        return ir.Block(effects, value)

    def _effects(self) -> list[ir.Expr] | None:
        """The arguments that may do more than name a value. None if one of them is no expression."""
        code, effects = only_code(self._inside), []
        if not _EFFECT.search(code):
            return []
        with_strings = without_comments(self._inside)
        start, attempts = self._start, 0
        for end in (*self._separators(), self._end):
            label = _LABEL.match(with_strings, start - self._start, end - self._start)
            at = self._start + label.end() if label else start
            argument = code[at - self._start : end - self._start]
            is_cut_short = argument.count(b"::<") > argument.count(b">") or argument.count(b"|") == 1
            if _EFFECT.search(argument) or is_cut_short:
                effect = self._parsed(b"(", at, self._lowerer.text[at:end], b"\n)", self._lowerer.expr)
                if effect is None:
                    attempts += 1
                    if attempts > MAX_COMMAS:
                        return None
                    continue
                effects.append(effect)
            start, attempts = end + 1, 0
        return effects if attempts == 0 else None

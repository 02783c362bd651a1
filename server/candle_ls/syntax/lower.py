"""tree-sitter's expressions and statements to the IR."""

import re
from collections.abc import Callable
from typing import Protocol

from tree_sitter import Node

from . import ir
from .declarations import Segments, TypeRef, lower_path, lower_type, type_arguments
from .expectations import expect_type, propagate_error
from .lower_macros import lower_macro
from .lower_patterns import borrows_mutably, lower_pattern
from .outline import ITEM_NODES, Item, item_of
from .parser import attributed, first_part, name_of, parse, parts, text_of
from .tokens import string_value

MAX_DEPTH = 400
_INTEGER = re.compile(r"(0x[0-9a-fA-F]{1,32}|0o[0-7]{1,44}|0b[01]{1,128}|\d{1,40})([iuf]\w+)?")
# Methods that are common on `mut` locals and change nothing.
_READING_METHODS = frozenset({"pp", "push_prefix", "get", "clone", "len", "iter", "device", "dtype", "contains_tensor"})


class Context(Protocol):
    def enabled(self, attributes: tuple[bytes, ...]) -> bool: ...
    def macro(self, path: Segments) -> bytes | None: ...


def lower_body(item: Item, context: Context) -> ir.Body:
    """The body of a function, or the value of a constant."""
    text = item.text
    lowerer = Lowerer(context, text, item.gaps)
    body, root = lowerer.body, parse(text).root_node
    node = first_part(root) or root
    body.broken = bool(item.gaps) or root.has_error
    for parameter in parts(node.child_by_field_name("parameters")):
        body.parameters.append(lowerer.parameter(parameter))
    returns = node.child_by_field_name("return_type") or node.child_by_field_name("type")
    body.value = lowerer.result(node.child_by_field_name("body") or node.child_by_field_name("value"), returns)
    return body


class Lowerer:
    def __init__(self, context: Context, text: bytes, gaps: tuple[int, ...]) -> None:
        self.context = context
        self.body = ir.Body()
        self.text = text  # what the current nodes were parsed from
        self.shift = 0
        self.pinned: tuple[int, int] | None = None  # all of an expansion stands at its invocation
        self.locals: dict[str, ir.Expr] = {}
        self.scope = -1
        self.depth = 0
        self.expanded = 0
        self._gaps = set(gaps)
        self._returns: TypeRef | None = None  # of the function or closure that a `return` leaves
        self._used: list[int] = []
        self._written: list[int] = []
        self._pushed: list[int] = []

    def span(self, node: Node) -> tuple[int, int]:
        return self.pinned or (node.start_byte + self.shift, node.end_byte + self.shift)

    def declare(self, name: str, node: Node, mutable: bool = False) -> int:
        slot = len(self.body.names)
        self.body.names.append(name)
        self.body.mentions.append((slot, *self.span(node)))
        if mutable:
            self.body.mutable.add(slot)
        self.locals[name] = ir.Local(slot)
        return slot

    def parameter(self, node: Node) -> ir.Pattern:
        if node.type not in ("parameter", "self_parameter"):
            return lower_pattern(self, node)
        named = node.child_by_field_name("pattern")
        pattern = lower_pattern(self, named or node.named_children[-1])
        is_mut = any(child.type == "mutable_specifier" for child in node.children)
        if isinstance(pattern, ir.Bind) and is_mut and not (node.text or b"").startswith(b"&"):
            self.body.mutable.add(pattern.slot)
        return pattern

    def result(self, body: Node | None, returns: Node | None) -> ir.Expr:
        """The body of a function or a closure."""
        outer, self._returns = self._returns, lower_type(returns) if returns else None
        value = self._returned(self.expr(body))
        self._returns = outer
        return value

    def _returned(self, value: ir.Expr) -> ir.Expr:
        propagate_error(value)
        if self._returns:
            expect_type(value, self._returns)
        return value

    def enabled(self, attributes: tuple[bytes, ...]) -> bool:
        if not any(b"cfg" in attribute for attribute in attributes):
            return True
        self.body.contextual = True
        return self.context.enabled(attributes)

    def expr(self, node: Node | None) -> ir.Expr:
        if node is None:
            return ir.UNIT
        rule = _RULES.get(node.type)
        if rule is None:
            return self.opaque(node, "a syntax error" if node.is_error else "syntax that is not followed")
        if self.depth > MAX_DEPTH:
            return self.opaque(node, f"code nested more than {MAX_DEPTH} deep")
        self.depth += 1
        lowered = rule(self, node)
        self.depth -= 1
        return lowered

    def exprs(self, node: Node | None) -> list[ir.Expr]:
        return [self.expr(child) for child, attributes in attributed(node) if self.enabled(attributes)]

    def opaque(self, node: Node, reason: str) -> ir.Opaque:
        words = sorted(self.locals.keys() & set(re.findall(r"\w+", text_of(node))))
        slots = [slot for word in words if (slot := root_slot(self.name(word))) is not None]
        self._written += self.body.mutable.intersection(slots)
        return ir.Opaque(*self.span(node), reason, slots)

    def name(self, name: str) -> ir.Expr:
        found = self.locals.get(name)
        if found is None:
            return self.path((name,))
        if (slot := root_slot(found)) is not None:
            self._used.append(slot)
        return found

    def path(self, segments: Segments) -> ir.Path:
        path = ir.Path(segments, self.scope)
        self.body.paths.append(path)
        return path

    def _identifier(self, node: Node) -> ir.Expr:
        found = self.name(name_of(node))
        if type(found) is ir.Local:
            self.body.mentions.append((found.slot, *self.span(node)))
        return found

    def _scoped(self, node: Node) -> ir.Expr:
        path = self.path(lower_path(node))
        owner = node.child_by_field_name("path")
        inner = first_part(owner) if owner is not None and owner.type == "bracketed_type" else None
        if inner is not None and inner.type == "qualified_type":
            path.owner = lower_type(inner.child_by_field_name("type"))
            path.trait = lower_type(inner.child_by_field_name("alias"))
        elif inner is not None or (owner is not None and owner.type == "generic_type"):
            path.owner = lower_type(inner or owner)
        return path

    def _generic_function(self, node: Node) -> ir.Expr:
        function = self.expr(node.child_by_field_name("function"))
        if isinstance(function, ir.Path):
            function.generics = type_arguments(node.child_by_field_name("type_arguments"))
        return function

    def _integer(self, node: Node) -> ir.Expr:
        match = _INTEGER.fullmatch(text_of(node).replace("_", ""))
        if match is None:
            return self.opaque(node, "a number that is too long")
        number, suffix = int(match[1]) if match[1].isdigit() else int(match[1], 0), match[2] or ""
        return ir.Const(float(number) if suffix.startswith("f") else number, suffix)

    def _float(self, node: Node) -> ir.Expr:
        digits, _, bits = text_of(node).replace("_", "").partition("f")
        try:
            return ir.Const(float(digits), bits and f"f{bits}")
        except ValueError:
            return self.opaque(node, "a syntax error")

    def _string(self, node: Node) -> ir.Expr:
        text = text_of(node)
        value = string_value(text)
        if text.startswith("b'") and len(value) == 1:
            return ir.Const(ord(value), "u8")
        if text.startswith(("b", "c")):
            return self.opaque(node, "a string of bytes")
        return ir.Const(value, "char" if node.type == "char_literal" else "")

    def _call(self, node: Node) -> ir.Expr:
        whole = function = node.child_by_field_name("function") or node
        if function.type == "generic_function":
            function = function.child_by_field_name("function") or function
        arguments = [
            n for n, attributes in attributed(node.child_by_field_name("arguments")) if self.enabled(attributes)
        ]
        if (
            function.type == "break_expression"
            and node.parent
            and node.parent.type in ("expression_statement", "block", "match_arm")
        ):
            # The grammar takes `break 'label (value)` for a call.
            values = [self.expr(argument) for argument in arguments]
            return ir.Jump("break", _label(function), values[0] if len(values) == 1 else ir.Tuple(values))
        spans, name_end = [self.span(argument) for argument in arguments], self.span(function)[1]
        if function.type != "field_expression":
            callee = self.expr(whole)
            self._note_write(callee, only_if_mutable=True)
            return ir.Call(*self.span(node), callee, [self.expr(n) for n in arguments], name_end, spans)
        receiver = self.expr(function.child_by_field_name("value"))
        name = name_of(function.child_by_field_name("field"))
        self.body.methods.add(name)
        if name not in _READING_METHODS:
            self._note_write(receiver, only_if_mutable=True)
        if name == "push" and type(receiver) is ir.Local:
            self._pushed.append(receiver.slot)
        generics = type_arguments(whole.child_by_field_name("type_arguments")) if whole is not function else ()
        args = [self.expr(argument) for argument in arguments]
        if name in ("unwrap", "expect"):
            propagate_error(receiver)
        return ir.MethodCall(*self.span(node), receiver, name, args, generics, name_end, spans)

    def written(self, node: Node) -> ir.Expr:
        place = self.expr(node)
        self._note_write(place)
        return place.place if isinstance(place, ir.Borrow) else place

    def _note_write(self, place: ir.Expr, only_if_mutable: bool = False) -> None:
        slot = root_slot(place)
        if slot is not None and (not only_if_mutable or slot in self.body.mutable):
            self._written.append(slot)

    def _field(self, node: Node) -> ir.Expr:
        return ir.Field(self.expr(node.child_by_field_name("value")), name_of(node.child_by_field_name("field")))

    def _index(self, node: Node) -> ir.Expr:
        base, index, *_ = *self.exprs(node), ir.UNIT, ir.UNIT
        return ir.Index(*self.span(node), base, index)

    def _inner(self, node: Node) -> ir.Expr:
        inner = parts(node)
        return self.expr(inner[-1] if inner else None)

    def _unary(self, node: Node) -> ir.Expr:
        operator, operand = text_of(node.child(0)), self._inner(node)
        if operator == "-" and type(operand) is ir.Const and isinstance(operand.value, int | float):
            return ir.Const(-operand.value, operand.type)  # `-128i8` has no positive twin
        return ir.Deref(operand) if operator == "*" else ir.Unary(operator, operand)

    def _try(self, node: Node) -> ir.Expr:
        value = self.expr(first_part(node))
        propagate_error(value)
        return ir.Try(value)

    def _reference(self, node: Node) -> ir.Expr:
        value = self.expr(node.child_by_field_name("value"))
        if (first := first_part(node)) is None or first.type != "mutable_specifier":
            return value
        self._note_write(value)
        return ir.Borrow(value)

    def _binary(self, node: Node) -> ir.Expr:
        field = node.child_by_field_name
        operator = text_of(field("operator"))
        return ir.Binary(*self.span(node), operator, self.expr(field("left")), self.expr(field("right")))

    def _assignment(self, node: Node) -> ir.Expr:
        field = node.child_by_field_name
        place, value = self.expr(field("left")), self.expr(field("right"))
        targets = [place]
        for target in targets:
            targets += assigned_parts(target)
            self._note_write(target)
        operator = text_of(field("operator"))[:-1]
        return ir.Update(*self.span(node), place, operator, value) if operator else ir.Assign(place, value)

    def _cast(self, node: Node) -> ir.Expr:
        return ir.Cast(self.expr(node.child_by_field_name("value")), text_of(node.child_by_field_name("type")))

    def range(self, node: Node, lower: Callable[[Node], ir.Expr]) -> ir.Range:
        ends: list[ir.Expr | None] = [None, None]
        operator = ""
        for child in node.children:
            if not child.is_named:
                operator = child.type
            elif not child.is_extra:
                ends[bool(operator)] = lower(child)
        return ir.Range(ends[0], ends[1], operator != "..")

    def _array(self, node: Node) -> ir.Expr:
        items = self.exprs(node)
        return ir.Array(items[:1], items[-1]) if node.child_by_field_name("length") else ir.Array(items)

    def _struct(self, node: Node) -> ir.Expr:
        fields: list[tuple[str, ir.Expr]] = []
        base = None
        for child, attributes in attributed(node.child_by_field_name("body")):
            inner = tuple(n.text or b"" for n in child.named_children if n.type == "attribute_item")
            if not self.enabled(attributes + inner):
                continue
            if child.type == "base_field_initializer":
                base = self._inner(child)
            elif written := parts(child):
                fields.append((name_of(written[0]), self.expr(written[-1])))
        return ir.StructLiteral(self.path(lower_path(node.child_by_field_name("name"))), fields, base)

    def _block(self, node: Node) -> ir.Expr:
        outer_locals, outer_scope = self.locals, self.scope
        self.locals = dict(outer_locals)
        children = [(child, attributes) for child, attributes in attributed(node) if self.enabled(attributes)]
        found = (item_of(child, attributes, self.text) for child, attributes in children if child.type in ITEM_NODES)
        if items := [item for item in found if item]:
            self.body.scopes.append(ir.Scope(outer_scope, items))
            self.scope = len(self.body.scopes) - 1
        statements: list[ir.Expr] = []
        has_tail = False
        for child, _ in children:
            kind = child.type
            if kind == "empty_statement":
                has_tail = False
            elif kind not in ITEM_NODES and kind != "label":
                statements.append(self._statement(child))
                has_tail = self.text[child.end_byte - 1 : child.end_byte] != b";"
        tail = statements.pop() if has_tail else ir.UNIT
        if self._take_gaps(node):
            statements.append(ir.Opaque(*self.span(node), "an unfinished line", []))
        self.locals, self.scope = outer_locals, outer_scope
        return ir.Block(statements, tail, _label(node))

    def _statement(self, node: Node) -> ir.Expr:
        lowered = self.expr(node)
        if not self._take_gaps(node) and not (node.has_error and _has_own_error(node)):
            return lowered
        unfinished = ir.Opaque(*self.span(node), "an unfinished line", [])
        return (
            ir.Let(*self.span(node), lowered.pattern, None, unfinished, None, -1)
            if type(lowered) is ir.Let
            else unfinished
        )

    def _take_gaps(self, node: Node) -> bool:
        if not self._gaps or self.pinned:
            return False
        start, end = self.span(node)
        inside = {gap for gap in self._gaps if start <= gap < end}
        self._gaps -= inside
        return bool(inside)

    def _let(self, node: Node) -> ir.Expr:
        field = node.child_by_field_name
        named = field("pattern")
        value = self._scrutinee(field("value"), [named])
        otherwise = self.expr(field("alternative")) if field("alternative") else None
        declared = lower_type(field("type")) if field("type") else None
        if declared:
            expect_type(value, declared)
        pattern = lower_pattern(self, named, is_refutable=otherwise is not None)
        if type(pattern) is ir.Bind and (first := first_part(node)) and first.type == "mutable_specifier":
            self.body.mutable.add(pattern.slot)
        return ir.Let(*self.span(node), pattern, declared, value, otherwise, self.scope)

    def _test(self, node: Node) -> ir.Expr:
        pattern = node.child_by_field_name("pattern")
        value = self._scrutinee(node.child_by_field_name("value"), [pattern])
        return ir.Test(lower_pattern(self, pattern, is_refutable=True), value)

    def _scrutinee(self, node: Node | None, patterns: list[Node | None]) -> ir.Expr:
        value = self.expr(node)
        if not any(map(borrows_mutably, patterns)):
            return value
        self._note_write(value)
        return ir.Borrow(value)

    def _let_chain(self, node: Node) -> ir.Expr:
        chain, *rest = self.exprs(node)
        for condition in rest:
            chain = ir.Binary(*self.span(node), "&&", chain, condition)
        return chain

    def _if(self, node: Node) -> ir.Expr:
        field, outer = node.child_by_field_name, self.locals
        self.locals = dict(outer)
        condition, then = self.expr(field("condition")), self.expr(field("consequence"))
        self.locals = outer
        return ir.If(condition, then, self.expr(field("alternative")))

    def _match(self, node: Node) -> ir.Expr:
        written = parts(node.child_by_field_name("body"))
        heads = [arm.child_by_field_name("pattern") for arm in written]
        value, outer = self._scrutinee(node.child_by_field_name("value"), heads), self.locals
        arms: list[tuple[ir.Pattern, ir.Expr | None, ir.Expr]] = []
        for arm, head in zip(written, heads, strict=True):
            if head and self.enabled(tuple(n.text or b"" for n in arm.named_children if n.type == "attribute_item")):
                self.locals = dict(outer)
                pattern = lower_pattern(self, head.child(0), is_refutable=True)
                guard = head.child_by_field_name("condition")
                arms.append((pattern, self.expr(guard) if guard else None, self.expr(arm.child_by_field_name("value"))))
        self.locals = outer
        return ir.Match(value, arms)

    def _loop(self, node: Node) -> ir.Expr:
        field, outer = node.child_by_field_name, self.locals
        source = self.expr(field("value")) if field("value") else None
        self.locals = dict(outer)
        first_slot, first_use, first_push = len(self.body.names), len(self._used), len(self._pushed)
        pattern = lower_pattern(self, field("pattern"))
        if field("condition"):
            body: ir.Expr = ir.If(
                self.expr(field("condition")), self.expr(field("body")), ir.Jump("break", None, ir.UNIT)
            )
        else:
            body = self.expr(field("body"))
        self.locals = outer
        used, pushed = self._used[first_use:], self._pushed[first_push:]
        appended = frozenset(slot for slot in set(pushed) if pushed.count(slot) == used.count(slot))
        inner = range(first_slot, len(self.body.names))
        return ir.Loop(*self.span(node), pattern, source, body, _label(node), inner, appended)

    def _closure(self, node: Node) -> ir.Expr:
        outer = self.locals
        self.locals = dict(outer)
        first_slot, first_use, first_write = len(self.body.names), len(self._used), len(self._written)
        written = node.child_by_field_name("parameters")
        nodes = [n for n in (written.children if written else ()) if (n.is_named and not n.is_extra) or n.type == "_"]
        parameters, returns = list(map(self.parameter, nodes)), node.child_by_field_name("return_type")
        body = self.result(node.child_by_field_name("body"), returns)
        declared = [n.child_by_field_name("type") if n.type == "parameter" else None for n in nodes]
        types = [lower_type(one) if one else None for one in (*declared, returns)]
        self.locals = outer
        captures = tuple(sorted({slot for slot in self._used[first_use:] if slot < first_slot}))
        writes = frozenset(self._written[first_write:]).intersection(captures)
        return ir.Closure(parameters, body, captures, writes, text_of(node.child(0)) == "move", types, self.scope)

    def _jump(self, node: Node) -> ir.Expr:
        values = [child for child in parts(node) if child.type != "label"]
        kind, value = node.type.removesuffix("_expression"), self.expr(values[0] if values else None)
        return ir.Jump(kind, _label(node), self._returned(value) if kind == "return" else value)


def _label(node: Node) -> str | None:
    first = first_part(node)
    return text_of(first) if first and first.type == "label" else None


def _has_own_error(statement: Node) -> bool:
    """Whether a syntax error lies outside the statement's inner blocks."""
    stack = [statement]
    while stack:
        node = stack.pop()
        if node.is_error or node.is_missing:
            return True
        stack += [child for child in node.children if child.has_error and child.type != "block"]
    return False


def root_slot(place: ir.Expr) -> int | None:
    while True:
        match place:
            case ir.Local(slot=slot):
                return slot
            case ir.Field(base=inner) | ir.Index(base=inner) | ir.Borrow(place=inner) | ir.Deref(operand=inner):
                place = inner
            case _:
                return None


def assigned_parts(target: ir.Expr) -> list[ir.Expr]:
    """The places inside the left side of a destructuring assignment."""
    if isinstance(target, ir.Tuple | ir.Array):
        return target.items
    if isinstance(target, ir.StructLiteral):
        return [part for _, part in target.fields]
    return target.args if isinstance(target, ir.Call) else []


_RULES: dict[str, Callable[[Lowerer, Node], ir.Expr]] = {
    "identifier": Lowerer._identifier,
    "self": Lowerer._identifier,
    "scoped_identifier": Lowerer._scoped,
    "generic_function": Lowerer._generic_function,
    "integer_literal": Lowerer._integer,
    "float_literal": Lowerer._float,
    "string_literal": Lowerer._string,
    "raw_string_literal": Lowerer._string,
    "char_literal": Lowerer._string,
    "boolean_literal": lambda _, node: ir.Const(node.text == b"true"),
    "negative_literal": Lowerer._unary,
    "unit_expression": lambda _, __: ir.UNIT,
    "call_expression": Lowerer._call,
    "field_expression": Lowerer._field,
    "index_expression": Lowerer._index,
    "try_expression": Lowerer._try,
    "unary_expression": Lowerer._unary,
    "reference_expression": Lowerer._reference,
    "binary_expression": Lowerer._binary,
    "assignment_expression": Lowerer._assignment,
    "compound_assignment_expr": Lowerer._assignment,
    "type_cast_expression": Lowerer._cast,
    "range_expression": lambda lowerer, node: lowerer.range(node, lowerer.expr),
    "tuple_expression": lambda lowerer, node: ir.Tuple(lowerer.exprs(node)),
    "array_expression": Lowerer._array,
    "struct_expression": Lowerer._struct,
    "block": Lowerer._block,
    "let_declaration": Lowerer._let,
    "let_condition": Lowerer._test,
    "let_chain": Lowerer._let_chain,
    "if_expression": Lowerer._if,
    "match_expression": Lowerer._match,
    "closure_expression": Lowerer._closure,
    "macro_invocation": lower_macro,
    **dict.fromkeys(("for_expression", "while_expression", "loop_expression"), Lowerer._loop),
    **dict.fromkeys(("return_expression", "break_expression", "continue_expression"), Lowerer._jump),
    **dict.fromkeys(("expression_statement", "parenthesized_expression", "else_clause"), Lowerer._inner),
    **dict.fromkeys(("unsafe_block", "const_block", "async_block", "await_expression"), Lowerer._inner),
}

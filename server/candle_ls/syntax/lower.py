"""tree-sitter's expressions and statements to the IR."""

import re
from collections.abc import Callable
from itertools import count

from tree_sitter import Node

from . import ir
from .conditions import Conditions, Presence, describe
from .context import Context, FoundMacro, Questions
from .declarations import Segments, TypeRef, lower_path, lower_type, type_arguments
from .expectations import expect_type, propagate_error
from .hygiene import Name, Origins, look_up, origins_within
from .lower_macros import lower_macro
from .lower_patterns import borrows_mutably, lower_pattern
from .lower_statements import lower_statements
from .macro_rules import Macro
from .outline import Item
from .parser import attributed, attributes_inside, first_part, name_of, parse_code, parts, text_of
from .tokens import Meta, string_value

MAX_DEPTH = 400
_INTEGER = re.compile(r"(0x[0-9a-fA-F]{1,32}|0o[0-7]{1,44}|0b[01]{1,128}|\d{1,40})([iuf]\w+)?")
_CFG = re.compile(rb"#\s*\[\s*cfg")
_WORD = re.compile(r"\w+")
_MUTABLE_BORROW = re.compile(rb"&\s*mut\b")
# Methods that are common on `mut` locals and change nothing.
_READING_METHODS = frozenset({"pp", "push_prefix", "get", "clone", "len", "iter", "device", "dtype", "contains_tensor"})

_OFFSETS = tuple(range(8192))  # all bodies share these integers, which would otherwise be a quarter of the IR


def lower_body(item: Item, context: Context) -> ir.Body:
    """The body of a function, or the value of a constant."""
    if item.lowered_given and item.lowered_given[0].hold_in(context):
        return item.lowered_given[1]
    questions = Questions(context, item)
    body = _lower_body(item, questions)
    questions.close()
    body.contextual = questions.were_asked
    item.lowered_given = (questions, body) if body.contextual else None
    return body


def _lower_body(item: Item, questions: Questions) -> ir.Body:
    lowerer = Lowerer(questions, item)
    body, root = lowerer.body, parse_code(lowerer.text).root_node
    node = first_part(root) or root
    body.broken = bool(item.gaps) or root.has_error
    parameters = node.child_by_field_name("parameters")
    body.parameters = [lowerer.parameter(parameter) for parameter in lowerer.present(parameters)]
    undecided = lowerer.undecided_in(parameters)
    if item.is_conditional_member and isinstance(rival := questions.rival_cfg(), Meta):
        undecided = rival
    if undecided:
        body.value = lowerer.unknown((0, len(item.head)), describe(undecided), list(range(len(body.names))))
        return body
    returns = node.child_by_field_name("return_type") or node.child_by_field_name("type")
    body.value = lowerer.result(node.child_by_field_name("body") or node.child_by_field_name("value"), returns)
    return body


class Lowerer:
    def __init__(self, questions: Questions, item: Item) -> None:
        self._questions = questions
        self.body = ir.Body()
        self.conditions = Conditions()
        self.text = item.text  # what the current nodes were parsed from
        self.origins: Origins = item.origins or {}  # of its words, if it is an expansion
        self.shift = 0
        self.pinned: tuple[int, int] | None = None  # all of an expansion stands at its invocation
        self.locals: dict[Name, int] = {}  # a variable's slot, or a label's number
        self.macros: dict[str, Macro | None] = {}  # defined so far in the blocks around
        self._label_count = 0
        self.may_have_cfg = bool(_CFG.search(self.text))  # most functions need not look at any attribute
        self.scope = -1
        self.depth = 0
        self.expanded = 0
        self.gaps = set(item.gaps)  # the half-typed lines that no statement has claimed yet
        self._returns: TypeRef | None = None  # of the function or closure that a `return` leaves
        self._used: list[int] = []
        self._written: list[int] = []
        self._closures = count()
        self._pushed: list[int] = []

    def span(self, node: Node) -> tuple[int, int]:
        start, end = self.pinned or (node.start_byte + self.shift, node.end_byte + self.shift)
        return (_OFFSETS[start], _OFFSETS[end]) if 0 <= start <= end < len(_OFFSETS) else (start, end)

    def name_at(self, node: Node) -> Name:
        word = self.origins.get(node.start_byte) if self.origins else None
        return Name(name_of(node), word.mark if word else None)

    def declare(self, name: Name, node: Node) -> int:
        slot = len(self.body.names)
        self.body.names.append(name.text)
        self.body.mentions.append((slot, *self.span(node)))
        self.locals[name] = slot
        return slot

    def temporary(self) -> ir.Local:
        self.body.names.append("")
        return ir.Local(len(self.body.names) - 1)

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

    def presence(self, attributes: tuple[bytes, ...]) -> Presence:
        if not attributes or not any(b"cfg" in attribute for attribute in attributes):
            return True
        return self._questions.presence(attributes)

    def enabled(self, attributes: tuple[bytes, ...]) -> bool:
        """Whether it may be."""
        return self.presence(attributes) is not False

    def present(self, node: Node | None) -> list[Node]:
        if not self.may_have_cfg:
            return parts(node)
        return [child for child, attributes in attributed(node) if self.enabled(attributes)]

    def undecided_in(self, node: Node | None) -> Meta | None:
        """The predicate of a child that may or may not be there."""
        if node is None or not self.may_have_cfg:
            return None
        presences = (self.presence(attributes) for _, attributes in attributed(node))
        return next((presence for presence in presences if isinstance(presence, Meta)), None)

    def macro(self, path: Segments) -> FoundMacro:
        if len(path) == 1 and path[0] in self.macros:
            return self.macros[path[0]]
        imports: list[Item] = []
        scope = self.scope
        while scope >= 0:
            imports += [item for item in self.body.scopes[scope].items if item.kind == "use"]
            scope = self.body.scopes[scope].parent
        return self._questions.macro(path, tuple(imports))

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
        return [self.expr(child) for child in self.present(node)]

    def opaque(self, node: Node, reason: str, macro: Macro | None = None) -> ir.Opaque:
        """A macro that is defined in the function may mention locals too."""
        marks = {None, *(word.mark for word in origins_within(self.origins, *node.byte_range).values())}
        words = set(_WORD.findall(text_of(node)))
        slots = {look_up(self.locals, Name(word, mark)) for word in words for mark in marks}
        for inner in (macro, *map(self.macros.get, words)):
            if inner and inner.visible:
                mentioned = set(_WORD.findall(inner.definition.decode(errors="replace")))
                slots |= {slot for name, slot in inner.visible.items() if name.text in mentioned}
        return self.unknown(self.span(node), reason, sorted(slot for slot in slots if slot is not None))

    def unknown(self, span: tuple[int, int], reason: str, slots: list[int]) -> ir.Opaque:
        self._used += slots
        self._written += self.body.mutable.intersection(slots)
        return ir.Opaque(*span, reason, slots)

    def name(self, name: Name) -> ir.Expr:
        slot = look_up(self.locals, name)
        return self.path((name.text,)) if slot is None else self.use(slot)

    def use(self, slot: int) -> ir.Local:
        self._used.append(slot)
        return ir.Local(slot)

    def path(self, segments: Segments) -> ir.Path:
        path = ir.Path(segments, self.scope)
        self.body.paths.append(path)
        return path

    def _identifier(self, node: Node) -> ir.Expr:
        found = self.name(self.name_at(node))
        if type(found) is ir.Local:
            start, found.end = self.span(node)
            self.body.mentions.append((found.slot, start, found.end))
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
        if undecided := self.undecided_in(node.child_by_field_name("arguments")):
            return self.opaque(node, describe(undecided))
        arguments = self.present(node.child_by_field_name("arguments"))
        if (
            function.type == "break_expression"
            and node.parent
            and node.parent.type in ("expression_statement", "block", "match_arm")
        ):
            # The grammar takes `break 'label (value)` for a call.
            values = [self.expr(argument) for argument in arguments]
            return ir.Jump("break", self._label_of_jump(function), values[0] if len(values) == 1 else ir.Tuple(values))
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
        base = self.expr(node.child_by_field_name("value"))
        return ir.Field(base, name_of(node.child_by_field_name("field")), self.span(node)[1])

    def _index(self, node: Node) -> ir.Expr:
        base, index, *_ = *self.exprs(node), ir.UNIT, ir.UNIT
        return ir.Index(*self.span(node), base, index)

    def _inner(self, node: Node) -> ir.Expr:
        inner = parts(node)
        return self.expr(inner[-1] if inner else None)

    def _unary(self, node: Node) -> ir.Expr:
        operator, operand = text_of(node.child(0)), self._inner(node)
        if _MUTABLE_BORROW.match(self.text, node.start_byte):  # these come from respelling.py
            self._note_write(operand)
            return ir.Borrow(operand)
        if operator == "&" or operator.isspace():
            return operand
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
        if operator == "..":  # it was respelled
            return ir.Range(self.expr(field("left")), self.expr(field("right")), False)
        left, right, sign = self.expr(field("left")), self.expr(field("right")), field("operator")
        return ir.Binary(*self.span(node), operator, left, right, self.span(sign)[0] if sign else -1)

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
        start = end = None
        operator = ""
        for child in node.children:
            if not child.is_named:
                operator = "..=" if self.text.startswith(b"..=", child.start_byte) else child.type  # if respelled too
            elif child.is_extra:
                continue
            elif operator:
                end = lower(child)
            else:
                start = lower(child)
        return ir.Range(start, end, operator != "..")

    def _tuple(self, node: Node) -> ir.Expr:
        if undecided := self.undecided_in(node):
            return self.opaque(node, describe(undecided))
        return ir.Tuple(self.exprs(node))

    def _array(self, node: Node) -> ir.Expr:
        if undecided := self.undecided_in(node):
            return self.opaque(node, describe(undecided))
        items = self.exprs(node)
        return ir.Array(items[:1], items[-1]) if node.child_by_field_name("length") else ir.Array(items)

    def _struct(self, node: Node) -> ir.Expr:
        fields: dict[str, ir.Expr] = {}
        base = None
        for child, attributes in attributed(node.child_by_field_name("body")):
            presence = self.presence(attributes + attributes_inside(child))
            if presence is False:
                continue
            if child.type == "base_field_initializer":
                base = self._inner(child)
            elif written := parts(child):
                name, value = name_of(written[0]), self.expr(written[-1])
                if isinstance(presence, Meta):
                    otherwise = fields.get(name) or ir.Opaque(*self.span(child), describe(presence), [])
                    value = ir.If(self.conditions.holds(presence, self.span(child)), value, otherwise)
                fields[name] = value
        return ir.StructLiteral(self.path(lower_path(node.child_by_field_name("name"))), list(fields.items()), base)

    def _block(self, node: Node) -> ir.Expr:
        outer = self.locals, self.macros, self.scope
        self.locals = dict(self.locals)
        label = self._declare_label(node)
        block = lower_statements(self, node)
        block.label = label
        self.locals, self.macros, self.scope = outer
        return block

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
        written = attributed(node.child_by_field_name("body"))
        heads = [arm.child_by_field_name("pattern") for arm, _ in written]
        value, outer = self._scrutinee(node.child_by_field_name("value"), heads), self.locals
        arms: list[tuple[ir.Pattern, ir.Expr | None, ir.Expr]] = []
        for (arm, attributes), head in zip(written, heads, strict=True):
            presence = self.presence(attributes + attributes_inside(arm))
            if head and presence is not False:
                self.locals = dict(outer)
                pattern = lower_pattern(self, head.child(0), is_refutable=True)
                guard = self._guard(head, presence)
                arms.append((pattern, guard, self.expr(arm.child_by_field_name("value"))))
        self.locals = outer
        return ir.Match(value, arms)

    def _guard(self, head: Node, presence: Presence) -> ir.Expr | None:
        written = head.child_by_field_name("condition")
        guard = self.expr(written) if written else None
        if presence is True:
            return guard
        is_there = self.conditions.holds(presence, self.span(head))
        return ir.Binary(*self.span(head), "&&", is_there, guard) if guard else is_there

    def _loop(self, node: Node) -> ir.Expr:
        field, outer = node.child_by_field_name, self.locals
        source = self.expr(field("value")) if field("value") else None
        self.locals = dict(outer)
        label = self._declare_label(node)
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
        return ir.Loop(*self.span(node), pattern, source, body, label, inner, appended)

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
        moves = text_of(node.child(0)) == "move"
        return ir.Closure(parameters, body, captures, writes, moves, types, self.scope, next(self._closures))

    def _jump(self, node: Node) -> ir.Expr:
        values = [child for child in parts(node) if child.type != "label"]
        kind, value = node.type.removesuffix("_expression"), self.expr(values[0] if values else None)
        return ir.Jump(kind, self._label_of_jump(node), self._returned(value) if kind == "return" else value)

    def _declare_label(self, node: Node) -> str | None:
        """Labels are numbered, since a macro's `'outer` is not its caller's."""
        label = _label(node)
        if label is None:
            return None
        self._label_count += 1
        self.locals[self.name_at(label)] = self._label_count
        return f"{text_of(label)} {self._label_count}"

    def _label_of_jump(self, node: Node) -> str | None:
        label = _label(node)
        return f"{text_of(label)} {look_up(self.locals, self.name_at(label))}" if label else None


def _label(node: Node) -> Node | None:
    first = first_part(node)
    return first if first and first.type == "label" else None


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
    "tuple_expression": Lowerer._tuple,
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

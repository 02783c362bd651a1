"""The rules for expressions that neither call nor loop."""

from ...project.definitions import Adt
from ...syntax import ir
from .. import catalog
from ..domain.arithmetic import OPERATIONS, add, compute, is_integer
from ..domain.equality import as_condition, equals, presence
from ..domain.logic import conj, disj, negate
from ..domain.show import show_key
from ..domain.structure import contents, flat, spread
from ..domain.text import concat, is_text
from ..domain.values import (
    NONE,
    UNSET,
    Builder,
    BuiltinRef,
    Choice,
    Closure,
    Condition,
    Constructor,
    Maybe,
    Pending,
    Range,
    Repeated,
    Seq,
    Struct,
    Sym,
    Table,
    Type,
    Value,
    unknown,
)
from ..library.candle.training import note_escapes
from ..library.std.basics import cast_number
from ..library.std.maybe import unwrap
from ..limits import MAX_VALUE_PARTS, OverLimit
from ..resolve.paths import resolve_path
from .calls import lose
from .conversion import coerce, default_of
from .events import Lost, Prefix
from .frame import Diverged, Frame, rule
from .loops import index_symbol
from .methods import call_method, displayed
from .patterns import match_pattern
from .places import assign, forgotten
from .registry import Use
from .symbols import MAX_ITEMS, field_of, item_of, realised


@rule(ir.Const)
def _const(frame: Frame, node: ir.Const) -> Value:
    return cast_number(node.value, node.type) if node.type == "f32" else node.value


@rule(ir.Deref)
def _deref(frame: Frame, node: ir.Deref) -> Value:
    return frame.eval(node.operand)


@rule(ir.Update)
def _update(frame: Frame, node: ir.Update) -> Value:
    assign(frame, node.place, _binary(frame, ir.Binary(node.start, node.end, node.operator, node.place, node.value)))
    return ()


@rule(ir.Local)
def _local(frame: Frame, node: ir.Local) -> Value:
    value = frame.slots[node.slot]
    while type(value) is Choice and type(answer := frame.simplify(value.condition)) is bool:
        value = value.then if answer else value.otherwise
    return value


@rule(ir.Field)
def _field(frame: Frame, node: ir.Field) -> Value:
    return field_of(frame, frame.eval(node.base), node.name)


@rule(ir.Index)
def _index(frame: Frame, node: ir.Index) -> Value:
    base, index = frame.eval(node.base), frame.eval(node.index)
    if type(base) in (Builder, Table):
        use = Use(frame, node, "get")
        return unwrap(use, call_method(use, base, (index,)))
    if type(base) is Seq and type(index) is int and index >= len(base.items):
        frame.fail(node, f"the index is {index}, but the list has a length of {len(base.items)}", panics=True)
    return spread(lambda a, b: item_of(frame, a, b), base, index)


@rule(ir.Unary)
def _unary(frame: Frame, node: ir.Unary) -> Value:
    value = frame.eval(node.operand)
    if node.operator == "-":
        return spread(lambda one: -one if type(one) is float else compute("-", 0, one), value)
    is_number = type(value) is int or (type(value) is Sym and value.type is not None and value.type.head != "bool")
    return unknown("the result of `!`", flat(value)) if is_number else negate(as_condition(value))


@rule(ir.Binary)
def _binary(frame: Frame, node: ir.Binary) -> Value:
    operator, left = node.operator, frame.eval(node.left)
    if operator in ("&&", "||"):
        return _short_circuit(frame, as_condition(left), operator == "&&", node.right)
    right = frame.eval(node.right)
    if operator in ("==", "!="):
        return equals(left, right) if operator == "==" else negate(equals(left, right))
    if operator in ("/", "%") and type(right) is int and right == 0 and is_integer(left):
        frame.fail(node, "the code divides by zero", panics=True)
    return spread(_operate, operator, left, right)


def _operate(operator: str, left: Value, right: Value) -> Value:
    if Pending("default") in (left, right) and int in (type(left), type(right)):
        left, right = (one if type(one) is int else 0 for one in (left, right))
    if operator == "+" and (is_text(left) or is_text(right)):
        return concat([flat(left), flat(right)])
    return compute(operator, left, right) if operator in OPERATIONS else unknown("a syntax error")


def _short_circuit(frame: Frame, left: Condition, is_and: bool, right: ir.Expr) -> Condition:
    evaluated: list[Condition] = []

    def second() -> Value:
        evaluated.append(as_condition(frame.eval(right)))
        return ()

    frame.branch(left if is_and else negate(left), second, tuple)
    if not evaluated:
        return not is_and
    return conj([left, *evaluated]) if is_and else disj([left, *evaluated])


@rule(ir.Test)
def _test(frame: Frame, node: ir.Test) -> Value:
    return match_pattern(frame, node.pattern, frame.eval(node.value))


@rule(ir.Cast)
def _cast(frame: Frame, node: ir.Cast) -> Value:
    value = frame.eval(node.value)
    return spread(_cast_one, value, node.type) if node.type.isidentifier() and node.type != "_" else value


def _cast_one(value: Value, to: str) -> Value:
    if type(value) is Struct and isinstance(value.kind, Adt):
        number = -1
        for variant in value.kind.variants.values():
            if variant.discriminant and not variant.discriminant.isdigit():
                break
            number = int(variant.discriminant or number + 1)
            if variant.name == value.variant:
                return number
    return cast_number(value, to)


@rule(ir.Borrow)
def _borrow(frame: Frame, node: ir.Borrow) -> Value:
    """Calls take their `&mut` arguments themselves. Any other such reference is not tracked."""
    value = frame.eval(node.place)
    assign(frame, node.place, forgotten(value, "a value that is changed through a `&mut` reference"))
    return value


@rule(ir.Try)
def _try(frame: Frame, node: ir.Try) -> Value:
    value = frame.eval(node.value)
    if type(value) is not Maybe:
        is_option = type(value) is Sym and value.type is not None and value.type.head == "Option"
        maybe = presence(value, not is_option)
        value = Maybe(
            maybe.present, realised(frame, maybe.value) if type(value) is Sym else maybe.value, maybe.is_result
        )
    if value.present is True:
        return value.value
    if value.is_result:
        frame.require(value.present)
        return value.value
    return frame.branch(value.present, lambda: value.value, lambda: frame.leave("return", None, NONE))


@rule(ir.Assign)
def _assign(frame: Frame, node: ir.Assign) -> Value:
    assign(frame, node.place, frame.eval(node.value))
    return ()


@rule(ir.Let)
def _let(frame: Frame, node: ir.Let) -> Value:
    value = frame.eval(node.value)
    if node.type:
        value = coerce(frame, node, value, frame.resolve(node.type, node.scope))
    matches = match_pattern(frame, node.pattern, value)
    if (otherwise := node.otherwise) is not None:
        frame.branch(matches, tuple, lambda: frame.eval(otherwise))
    if type(node.pattern) is ir.Bind and is_builder(value):
        frame.note(node, Prefix(value, slot=node.pattern.slot))
    return ()


def is_builder(value: Value) -> bool:
    """A builder, or a user's thin wrapper of one."""
    kind = type(value)
    if kind is Struct:
        return any(type(part) is Builder for part in value.values)
    return kind is Builder or (kind is Choice and is_builder(value.then))


@rule(ir.Block)
def _block(frame: Frame, node: ir.Block) -> Value:
    if node.label:
        return frame.catch("break", (node.label,), lambda: _statements(frame, node))
    return _statements(frame, node)


def _statements(frame: Frame, node: ir.Block) -> Value:
    frame.evaluator.spend(len(node.statements) + 1)
    for statement in node.statements:
        frame.eval(statement)
    return frame.eval(node.tail)


@rule(ir.If)
def _if(frame: Frame, node: ir.If) -> Value:
    condition = as_condition(frame.eval(node.condition))
    return frame.branch(condition, lambda: frame.eval(node.then), lambda: frame.eval(node.otherwise))


@rule(ir.Match)
def _match(frame: Frame, node: ir.Match) -> Value:
    return _arms(frame, node.arms, 0, frame.eval(node.value))


def _arms(frame: Frame, arms: list[tuple[ir.Pattern, ir.Expr | None, ir.Expr]], first: int, value: Value) -> Value:
    for number in range(first, len(arms)):
        pattern, guard, body = arms[number]
        matches = frame.simplify(match_pattern(frame, pattern, value))
        if guard is not None:
            matches = _short_circuit(frame, matches, True, guard)
        if matches is False:
            continue
        if matches is True or number == len(arms) - 1:  # a match is exhaustive
            return frame.eval(body)
        return frame.branch(matches, lambda: frame.eval(body), lambda: _arms(frame, arms, number + 1, value))  # noqa: B023
    return UNSET


@rule(ir.Closure)
def _closure(frame: Frame, node: ir.Closure) -> Value:
    return Closure(node, frame.code, tuple(frame.slots[slot] for slot in node.captures), frame.generics)


@rule(ir.Jump)
def _jump(frame: Frame, node: ir.Jump) -> Value:
    value = frame.eval(node.value)
    if node.kind == "return" and type(value) is Maybe and value.is_result and value.present is False:
        raise Diverged
    return frame.leave(node.kind, node.label, value)


@rule(ir.Fail)
def _fail(frame: Frame, node: ir.Fail) -> Value:
    if node.unless is None:
        frame.fail(node, f"the code reaches `{node.macro}!`", node.panics)
    holds = frame.simplify(as_condition(frame.eval(node.unless)))
    if holds is False:
        frame.fail(node, f"`{node.macro}!` does not hold", node.panics)
    if frame.evaluator.world.is_bound:  # only a verdict needs to know that it may fail
        frame.require(holds, node.panics)
    return ()


@rule(ir.Tuple)
def _tuple(frame: Frame, node: ir.Tuple) -> Value:
    return _bounded(tuple([frame.eval(item) for item in node.items]))


def _bounded(value: Value) -> Value:
    """A value may hold another twice, and so double with each line. Walking it must stay quick."""
    queue, count = [value], 0
    while queue:
        inside = contents(queue.pop())
        queue += inside
        if (count := count + len(inside)) > MAX_VALUE_PARTS:
            raise OverLimit(f"a value has more than {MAX_VALUE_PARTS:,} parts", is_local=True)
    return value


@rule(ir.Array)
def _array(frame: Frame, node: ir.Array) -> Value:
    items = tuple([frame.eval(item) for item in node.items])
    note_escapes(frame, items)
    if node.length is None:
        return _bounded(Seq(items))
    length = frame.eval(node.length)
    if type(length) is int and 0 <= length <= MAX_ITEMS:
        return _bounded(Seq(items * length)) if contents(items[0]) else Seq(items * length)
    return Repeated(index_symbol("i", 0, flat(length), -1), items[0])


@rule(ir.Range)
def _range(frame: Frame, node: ir.Range) -> Value:
    start = frame.eval(node.start) if node.start else 0
    if node.end is None:
        return spread(Range, start, None)
    end = frame.eval(node.end)
    return spread(Range, start, spread(add, end, 1) if node.inclusive else end)


@rule(ir.StructLiteral)
def _struct(frame: Frame, node: ir.StructLiteral) -> Value:
    target = resolve_path(frame, node.path)
    given = {name: frame.eval(value) for name, value in node.fields}
    base = frame.eval(node.base) if node.base else None
    here = ir.Located(0, 0)
    if type(target) is Constructor:
        kind: Adt | str = target.adt
        variant, fields = target.variant, frame.evaluator.types.fields(Type(kind), target.variant)
    elif type(target) is BuiltinRef:
        kind, variant = target.name, ""
        if kind.rpartition("::")[0] in catalog.ENUMS:
            kind, _, variant = kind.rpartition("::")
        fields = dict.fromkeys(catalog.CONFIGS.get(kind, given))
    else:
        lose(frame, here, tuple(given.values()), "a struct that is not found")
        return unknown("a struct that is not found", node.path.segments)
    if base is not None:
        base = default_of(frame, here, Type(kind)) if type(base) is Pending else coerce(frame, here, base, Type(kind))
    values = tuple(
        coerce(frame, here, given[name], declared) if name in given else field_of(frame, base, name)
        for name, declared in fields.items()
    )
    struct, parts = Struct(kind, variant, tuple(fields), values), [id(one) for one in values if type(one) is Struct]
    return struct if len(set(parts)) == len(parts) else _bounded(struct)


@rule(ir.Format)
def _format(frame: Frame, node: ir.Format) -> Value:
    texts = []
    for piece, spec in node.pieces:
        value = frame.eval(piece)
        if type(value) is not str or spec:
            how = spec if isinstance(spec, str) else frame.eval(spec)
            value = spread(lambda one, how: displayed(frame, one, show_key(how)), value, how)
        texts.append(value)
    return spread(lambda *pieces: concat(pieces), *texts)


@rule(ir.Opaque)
def _opaque(frame: Frame, node: ir.Opaque) -> Value:
    if node.reason == "an unfinished line":
        frame.note(node, Lost(node.reason, None, quiet=True))
    lose(frame, node, tuple(frame.slots[slot] for slot in node.slots), node.reason)
    for slot in frame.code.body.mutable.intersection(node.slots):
        frame.slots[slot] = forgotten(frame.slots[slot], f"a value that {node.reason} may change")
    return frame.unknown(node, node.reason)

"""The rules that make a value: constants, tuples, arrays, ranges, structs, texts and closures."""

from ...syntax import ir
from .. import catalog
from ..domain.containers import as_size
from ..domain.dimensions import add
from ..domain.display import as_scalar
from ..domain.formatting import formatted
from ..domain.joins import map_choices
from ..domain.numbers import INTEGERS, Char, Float
from ..domain.rust_types import VEC, Type
from ..domain.symbols import HAS_REFS, UNSET, UNSETTLED, LoopIndex, Scalar, Symbol, Unknown
from ..domain.text import concat, show_key
from ..domain.values import (
    BuiltinRef,
    Captured,
    Closure,
    Compound,
    Constructor,
    Range,
    Ref,
    Repeated,
    Seq,
    Struct,
    Value,
    children_of,
    flags_of,
    part_count,
)
from ..limits import MAX_ITEMS, MAX_VALUE_PARTS, OverLimit
from ..resolve.inference import type_of
from ..resolve.paths import ConstantRef
from .calls import construct
from .cloning import copied, is_same_as_its_clones
from .conversion import coerce, settled_as
from .frame import NOWHERE, Frame
from .invoking import invoke
from .parts import field_of
from .places import escape, forget, load, note_variables, plain, unknown_from
from .writing import displayed


def constant(frame: Frame, node: ir.Const) -> Value:
    value = node.value
    if isinstance(value, float):
        return Float.of(value, node.type)
    if not node.type:
        return value
    return Char(value) if isinstance(value, str) else INTEGERS.get(node.type, int)(value or 0)


def path(frame: Frame, node: ir.Path) -> Value:
    found = frame.evaluator.paths.resolve(frame.code, frame.generics, node)
    if isinstance(found, ConstantRef):
        return _constant_item(frame, found)
    if isinstance(found, Constructor) and not found.adt.variants[found.variant].fields:
        return Struct(found.adt, found.variant, (), (), _padded(found))
    return found


def _padded(constructor: Constructor) -> tuple[Type | None, ...]:
    given = Type(constructor.adt, constructor.type_args)
    return tuple(map(given.arg, range(len(constructor.adt.declaration.generics))))


def _constant_item(frame: Frame, found: ConstantRef) -> Value:
    """Any code may have changed a static that can change."""
    item = found.constant
    if b"static mut " in item.item.head:
        return frame.volatile(
            NOWHERE, f"`{item.name}`, which any code may change", frame.evaluator.types.result(item, ())
        )
    value = invoke(frame, NOWHERE, item, (), found.generics)
    forget(frame, value, f"`{item.name}`, which any code may change")
    return value


def tuple_of(frame: Frame, node: ir.Tuple) -> Value:
    return _bounded(tuple([frame.eval(item) for item in node.items]))


def _bounded(value: Value) -> Value:
    """A value may hold another twice, and so double with each line. Walking it must stay quick."""
    if sum(isinstance(part, (Compound, tuple)) for part in children_of(value)) < 2:
        return value
    if part_count(value) > MAX_VALUE_PARTS:
        raise OverLimit(f"a value has more than {MAX_VALUE_PARTS:,} parts", is_local=True)
    return value


def array(frame: Frame, node: ir.Array) -> Value:
    items = tuple([frame.eval(item) for item in node.items])
    note_variables(frame, items)
    if node.length is None:
        if len(items) > 1 and flags_of(items) & UNSETTLED:
            typed = next((item for item in items if not flags_of(item) & UNSETTLED), None)
            declared = None if typed is None else type_of(typed)
            items = tuple([settled_as(frame, NOWHERE, item, declared) for item in items])
        return _bounded(Seq(items))
    length = as_size(plain(frame, frame.eval(node.length)))
    if flags_of(items) & HAS_REFS:  # each item is a clone, which may have a cell of its own
        escape(frame, NOWHERE, items, "a list of clones")
    elif isinstance(items[0], (Compound, Symbol, tuple)) and not is_same_as_its_clones(frame, NOWHERE, items[0]):
        return unknown_from(frame, NOWHERE, items, "a list of clones", VEC)
    if isinstance(length, int) and 0 <= length <= MAX_ITEMS:
        return _bounded(Seq(items * length)) if children_of(items[0]) else Seq(items * length)
    return Repeated(LoopIndex("i", 0, length, -1), items[0])


def range_of(frame: Frame, node: ir.Range) -> Value:
    start = plain(frame, frame.eval(node.start)) if node.start else 0
    if node.end is None:
        return map_choices(lambda first: Range(as_scalar(first), None, type_of(first)), start)

    def span(first: Value, last: Value) -> Value:
        end = _successor(as_scalar(last)) if node.inclusive else as_scalar(last)
        return Range(as_scalar(first), end, type_of(first) or type_of(last))

    return map_choices(span, start, plain(frame, frame.eval(node.end)))


def _successor(last: Scalar) -> Scalar:
    if isinstance(last, str):
        return (
            Char(chr(ord(last) + 1)) if len(last) == 1 and last < "\U0010ffff" else Unknown("the end of a range", last)
        )
    return Unknown("the end of a range of floats", last) if isinstance(last, Float) else add(last, 1)


def struct(frame: Frame, node: ir.StructLiteral) -> Value:
    target = frame.evaluator.paths.resolve(frame.code, frame.generics, node.path)
    given = {name: frame.eval(value) for name, value in node.fields}
    base = frame.eval(node.base) if node.base else None
    if isinstance(target, Constructor):
        names = [field.name for field in target.adt.variants[target.variant].fields]
        made = construct(frame, NOWHERE, target, _filled(frame, given, base, Type(target.adt, target.type_args), names))
        parts = [id(part) for part in children_of(made) if isinstance(part, Struct)]
        return made if len(set(parts)) == len(parts) else _bounded(made)
    if not isinstance(target, BuiltinRef):
        return unknown_from(frame, NOWHERE, tuple(given.values()), "a struct that is not found")
    kind, _, variant = target.name.rpartition("::")
    if kind not in catalog.ENUMS:
        kind, variant = target.name, ""
    given = _filled(frame, given, base, Type(kind), list(catalog.CONFIGS.get(kind, given)))
    return Struct(kind, variant, tuple(given), tuple(plain(frame, value) for value in given.values()))


def _filled(
    frame: Frame, given: dict[str, Value], base: Value | None, declared: Type, names: list[str]
) -> dict[str, Value]:
    """In the order of the declaration, and with what `..base` adds."""
    rest = UNSET if base is None else coerce(frame, NOWHERE, load(frame, base), declared)
    return {name: given[name] if name in given else field_of(frame, rest, name) for name in names}


def text(frame: Frame, node: ir.Format) -> Value:
    pieces: list[Value] = []
    for piece, spec in node.pieces:
        value = frame.eval(piece)
        if isinstance(spec, str):
            pieces.append(displayed(frame, value, spec))
        else:
            pieces.append(frame.each_choice(frame.eval(spec), lambda how: displayed(frame, value, show_key(how))))  # noqa: B023
    return map_choices(lambda *texts: concat(map(formatted, texts)), *pieces)


def closure(frame: Frame, node: ir.Closure) -> Value:
    return Closure(node, frame.code, tuple([_captured(frame, node, slot) for slot in node.captures]), frame.generics)


def _captured(frame: Frame, node: ir.Closure, slot: int) -> Value:
    """What a closure changes stays in its variable, or moves into a cell."""
    value = frame.slots.get(slot, UNSET)
    if isinstance(value, Captured):
        if slot in node.writes and not node.moves:
            return value
        value = load(frame, value.place)
    if slot not in node.writes or (isinstance(value, Ref) and slot not in frame.code.body.mutable):
        return value
    return Captured(frame.new_cell(copied(frame, value)) if node.moves else Ref(slot))

"""The rules that name a place: variables, fields, indices, borrows and assignments."""

from ...project.definitions import Adt
from ...syntax import ir
from ..domain.joins import map_choices
from ..domain.symbols import UNSET, UNSETTLED, Symbol
from ..domain.values import (
    UNIT,
    Builder,
    Captured,
    Choice,
    Pending,
    Ref,
    Step,
    Struct,
    Table,
    Value,
    flags_of,
)
from ..resolve.inference import type_of
from .cloning import copied
from .conversion import coerce
from .frame import ESCAPED, NOWHERE, Frame
from .listing import as_list
from .operators import TRAIT_METHODS, is_users, operate
from .overflows import note_operands
from .panics import check_index, panics_unless
from .parts import dereferenced, field_of, item_of, opened, own_method
from .places import escape, extended, followed, is_place, load, plain, store, uncounted

Operand = tuple[Value | None, Value]  # the place, unless the value is a temporary or cannot change


def local(frame: Frame, node: ir.Local) -> Value:
    value = frame.slots.get(node.slot, UNSET)
    if type(value) is Captured:
        return load(frame, value.place)
    if value is ESCAPED:
        return load(frame, Ref(node.slot))
    return frame.narrowed(value) if type(value) is Choice else value


def field(frame: Frame, node: ir.Field) -> Value:
    return field_of(frame, plain(frame, frame.eval(node.base)), node.name)


def index(frame: Frame, node: ir.Index) -> Value:
    base = plain(frame, frame.eval(node.base))
    return _indexed(frame, node, base, plain(frame, frame.eval(node.index)))


def deref(frame: Frame, node: ir.Deref) -> Value:
    """A user's `Deref` waits until something asks for it, since `*` may just as well undo a shared borrow."""
    return uncounted(load(frame, frame.eval(node.operand)))


def _indexed(frame: Frame, node: ir.Index, base: Value, key: Value) -> Value:
    base = as_list(frame, base)
    if isinstance(base, (Builder, Table)):
        entry = frame.call_method(node, "get", base, key)
        if isinstance(base, Table):
            panics_unless(frame, node, opened(frame, entry).present, "it is not known whether a map has a key")
        return frame.call_method(node, "unwrap", entry)
    if is_users(base):
        inner = None if own_method(frame, base, "index") else dereferenced(frame, base)
        return frame.call_method(node, "index", base, key) if inner is None else _indexed(frame, node, inner, key)
    check_index(frame, node, base, key)
    return map_choices(lambda one, at: item_of(frame, one, at), base, key)


def locate(frame: Frame, node: ir.Expr, is_written: bool = False) -> Operand:
    """Evaluates an expression once, for both its place and its value."""
    if type(node) is ir.Local:
        value = frame.slots.get(node.slot, UNSET)
        if type(value) is Captured:
            return value.place, load(frame, value.place)
        may_change = is_written or node.slot in frame.code.body.mutable
        return Ref(node.slot) if may_change else None, local(frame, node)
    if type(node) is ir.Field:
        place, base = _through_references(frame, locate(frame, node.base, is_written))
        if isinstance(base, Struct) and node.name not in base.names:
            place, base = _through_deref_mut(frame, (place, base))
        part = field_of(frame, plain(frame, base), node.name)
        return None if place is None else extended(place, Step("field", node.name)), part
    if type(node) is ir.Index:
        return _locate_item(frame, node, is_written)
    if type(node) is ir.Deref:
        place, value = locate(frame, node.operand, is_written)
        return (value, load(frame, value)) if is_place(value) else (place, uncounted(value))
    return None, frame.eval(node)


def _locate_item(frame: Frame, node: ir.Index, is_written: bool) -> Operand:
    place, base = _through_references(frame, locate(frame, node.base, is_written))
    key = plain(frame, frame.eval(node.index))
    if place is not None and (index_mut := own_method(frame, base, "index_mut")):
        return followed(frame, frame.call(node, index_mut, place, key))
    place, base = _through_deref_mut(frame, (place, base))
    item = _indexed(frame, node, plain(frame, base), key)
    return None if place is None or isinstance(base, Builder) else extended(place, Step("item", key)), item


def _through_references(frame: Frame, operand: Operand) -> Operand:
    return followed(frame, operand[1]) if is_place(operand[1]) else operand


def _through_deref_mut(frame: Frame, operand: Operand) -> Operand:
    place, value = operand
    deref_mut = None if place is None else own_method(frame, value, "deref_mut")
    return operand if place is None or deref_mut is None else followed(frame, frame.call(NOWHERE, deref_mut, place))


def borrow(frame: Frame, node: ir.Borrow) -> Value:
    place, value = locate(frame, node.place, is_written=True)
    return frame.new_cell(value) if place is None else place


def assign(frame: Frame, node: ir.Assign) -> Value:
    _assign(frame, node.place, copied(frame, frame.eval(node.value)))
    return UNIT


def _assign(frame: Frame, target: ir.Expr, value: Value) -> None:
    if isinstance(target, ir.Array):
        for number, part in enumerate(target.items):
            _assign(frame, part, map_choices(lambda one, at: item_of(frame, one, at), value, number))
    elif isinstance(target, (ir.Tuple, ir.Call, ir.StructLiteral)):
        for name, part in _named_parts(target):
            _assign(frame, part, field_of(frame, value, name))
    else:
        place, old = locate(frame, target, is_written=True)
        if isinstance(target, ir.Deref) and isinstance(old, Struct) and isinstance(old.kind, Adt):
            is_same_type = isinstance(value, (Symbol, Choice, Pending)) or (
                isinstance(value, Struct) and value.kind is old.kind
            )
            place, old = (place, old) if is_same_type else _through_deref_mut(frame, (place, old))
        if flags_of(value) & UNSETTLED and old != UNIT:
            value = coerce(frame, NOWHERE, value, type_of(old))
        if place is None:
            escape(frame, NOWHERE, (value,), "a place that is not followed")
        else:
            store(frame, place, value)


def _named_parts(target: ir.Tuple | ir.Call | ir.StructLiteral) -> list[tuple[str, ir.Expr]]:
    if isinstance(target, ir.StructLiteral):
        return target.fields
    parts = target.items if isinstance(target, ir.Tuple) else target.args
    return [(str(number), part) for number, part in enumerate(parts)]


def update(frame: Frame, node: ir.Update) -> Value:
    right = plain(frame, frame.eval(node.value))
    place, old = _through_references(frame, locate(frame, node.place, is_written=True))
    if place is not None and is_users(old) and node.operator in TRAIT_METHODS:
        frame.call_method(node, f"{TRAIT_METHODS[node.operator]}_assign", place, right)
    elif place is not None:
        old = coerce(frame, node, old, type_of(right)) if isinstance(old, Pending) else old
        note_operands(frame, old, right)
        store(frame, place, operate(frame, node, node.operator, plain(frame, old), right))
    return UNIT

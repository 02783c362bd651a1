"""The parts of any value, and values that are known by their name and type alone."""

from ...project.definitions import Adt, Function
from ...syntax.declarations import TUPLE
from .. import catalog
from ..domain.comparison import as_maybe, equals, is_variant
from ..domain.containers import as_size, items_of, length_of
from ..domain.dimensions import add, subtract
from ..domain.display import as_scalar, show
from ..domain.documents import json_member
from ..domain.extents import Extent
from ..domain.growing_lists import of_length
from ..domain.joins import join, map_choices
from ..domain.numbers import Float, is_int
from ..domain.rust_types import CELLS, MAPS, USIZE, Type
from ..domain.substitution import at_index
from ..domain.symbols import (
    HAS_TENSOR,
    UNSET,
    Item,
    Label,
    LoopIndex,
    Member,
    Named,
    Payload,
    PrefixHole,
    Symbol,
    Unknown,
    bounded,
    refuse_speculation,
)
from ..domain.text import Text
from ..domain.values import (
    Builder,
    Choice,
    Focused,
    FunctionRef,
    Json,
    Maybe,
    Origin,
    Range,
    Repeated,
    Root,
    Seq,
    Shared,
    Step,
    Struct,
    Table,
    Value,
    flags_of,
)
from ..limits import MAX_BUILDER_NESTING
from ..resolve.inference import type_of
from ..resolve.types import BUILDER, IS_COUNTED, VARIABLES
from .frame import NOWHERE, Frame

_GGUF_PARTS = {"metadata": "metadata", "tensor_infos": "infos"}
_MAX_CASES = 8  # items of a list that an index which is not known chooses among


def instantiate(frame: Frame, symbol: Symbol, origin: Origin | None = None, depth: int = 0) -> Value:
    """The value that the user set for a symbol, or the symbol with a builder wherever its type has one."""
    evaluator, declared = frame.evaluator, symbol.type
    if (fixed := evaluator.fixed(frame, symbol)) is not None:
        return fixed
    if declared is None or depth > MAX_BUILDER_NESTING or not evaluator.types.holds(declared) & (BUILDER | VARIABLES):
        return symbol
    head = declared.head
    if head == catalog.VARMAP:
        return Builder("varmap", Root("varmap", site=symbol))
    if isinstance(head, str) and (api := catalog.BUILDER_TYPES.get(head)):
        root, prefix = origin or (Root("unknown", site=symbol), Text((PrefixHole(symbol),)))
        return Builder(api, root, None if api == "gguf" else prefix)
    if head in ("Option", "Result"):
        maybe = as_maybe(symbol, head == "Result")
        assert isinstance(maybe.value, Symbol)
        content = instantiate(frame, maybe.value, origin, depth + 1)
        is_the_bound_builder = origin is not None and list(evaluator.world.checkpoints) == [origin.root]
        return Maybe(is_the_bound_builder or maybe.present, content, maybe.is_result)
    if head == TUPLE:
        members = (Member(symbol, str(number), declared=part) for number, part in enumerate(declared.args))
        return tuple(instantiate(frame, member, origin, depth + 1) for member in members)
    if isinstance(head, str) and head.rpartition(" ")[2] in CELLS:
        content = instantiate(frame, symbol.typed(declared.arg(0)), origin, depth + 1)
        return Shared(head, frame.new_cell(content), declared.arg(1) == IS_COUNTED)
    if not isinstance(head, Adt) or not evaluator.types.holds(declared) & BUILDER:
        return symbol
    value: Value = UNSET
    for variant in reversed(head.variants):
        struct = expanded(frame, symbol, variant, origin, depth + 1)
        value = join(is_variant(symbol, variant, tuple(head.variants)), struct, value) if variant else struct
    return value


def expanded(frame: Frame, symbol: Symbol, variant: str = "", origin: Origin | None = None, depth: int = 0) -> Struct:
    """A symbol of a struct's type, as that struct."""
    assert symbol.type and isinstance(symbol.type.head, Adt)
    types = frame.evaluator.types
    fields = types.fields(symbol.type, variant)
    builders = types.builders_among(list(fields.values()))
    values = tuple(
        instantiate(frame, Member(symbol, name, declared=declared), origin if builders == [number] else None, depth)
        for number, (name, declared) in enumerate(fields.items())
    )
    return Struct(symbol.type.head, variant, tuple(fields), values, symbol.type.args)


def opened(frame: Frame, value: Value, is_result: bool = False) -> Maybe:
    """As the `Option` or `Result` that the code takes it for."""
    if not isinstance(value, Symbol):
        return as_maybe(value, is_result)
    head = value.type.head if value.type else None
    maybe = as_maybe(value, head == "Result" or (is_result and head != "Option"))
    assert isinstance(maybe.value, Symbol)
    return Maybe(maybe.present, instantiate(frame, maybe.value), maybe.is_result)


def named(frame: Frame, value: Symbol, name: str) -> Value:
    """A result that is not known takes the name of the first variable that holds it, and the user can then set it."""
    inner: object = value
    while isinstance(inner, (Payload, Member, Item)):
        inner = inner.base
    if not isinstance(inner, Unknown) or isinstance(inner, Extent) or value is UNSET:
        return value
    symbol = Named(name, value, declared=value.type)
    fixed = frame.evaluator.fixed(frame, symbol)
    return symbol if fixed is None else fixed


def own_method(frame: Frame, value: Value, name: str) -> FunctionRef | None:
    """Of a value of one of the user's types, if there is just one of that name."""
    owner = type_of(value) if isinstance(value, (Struct, Symbol)) else None
    if owner is None or not isinstance(owner.head, Adt):
        return None
    members = frame.evaluator.members
    function = members.function(owner, name, frame.crate)
    return FunctionRef(function, members.generics_for(function, owner)) if isinstance(function, Function) else None


def dereferenced(frame: Frame, value: Value) -> Value | None:
    """By the user's `Deref`."""
    deref = own_method(frame, value, "deref")
    return None if deref is None else frame.call(NOWHERE, deref, value)


def part_of(frame: Frame, base: Value, step: Step) -> Value:
    if step.kind == "field":
        assert isinstance(step.key, str)
        return field_of(frame, base, step.key, step.variant)
    if step.kind == "payload":
        return opened(frame, base).value
    return map_choices(lambda one, key: item_of(frame, one, key), base, step.key)


def field_of(frame: Frame, base: Value, name: str, variant: str | None = None) -> Value:
    """With a variant, the other variants give no value."""
    if isinstance(base, Struct):
        if variant is not None and base.variant.partition(" ")[0] != variant:
            return UNSET
        if name in base.names:
            return base.values[base.names.index(name)]
        if (inner := dereferenced(frame, base)) is not None:
            return field_of(frame, inner, name)
    elif isinstance(base, Symbol):
        return instantiate(frame, bounded(Member(base, name, declared=_field_type(frame, base.type, name, variant))))
    elif isinstance(base, tuple) and name.isdecimal() and int(name) < len(base):
        return base[int(name)]
    elif isinstance(base, Choice):
        return map_choices(lambda one: field_of(frame, one, name, variant), base)
    elif isinstance(base, Builder) and base.api == "gguf" and name in _GGUF_PARTS:
        return Builder(_GGUF_PARTS[name], base.root)
    return Unknown(f"the field `{name}`", hash(base))


def _field_type(frame: Frame, owner: Type | None, name: str, variant: str | None) -> Type | None:
    if owner is None:
        return None
    if owner.head == TUPLE and name.isdecimal():
        return owner.arg(int(name))
    if isinstance(owner.head, str):
        default = catalog.CONFIGS.get(owner.head, {}).get(name)
        return None if default is None or isinstance(default, Struct) else type_of(default)
    return frame.evaluator.types.fields(owner, variant or "").get(name)


def item_of(frame: Frame, base: Value, index: Value) -> Value:
    """Neither is a choice."""
    if isinstance(index, Range):
        part = _slice_of(base, index)
        if not frame.evaluator.follows_tensors or not isinstance(part, Symbol) or part is base:
            return part
        end = length_of(base) if index.end is None else as_size(index.end)
        return of_length(part, subtract(end, as_size(index.start)))
    if isinstance(base, Repeated):
        return at_index(base.index, add(base.index.start, as_size(index))).value(base.item)
    if isinstance(base, Seq) and isinstance(index, int) and not base.is_shuffled:
        return base.items[index] if 0 <= index < len(base.items) else Unknown("an index out of bounds", index)
    if isinstance(base, Focused):
        if index == base.index:
            return base.item
        refuse_speculation(index, base.index)
        return frame.volatile(NOWHERE, "an item that another pass of the loop may have changed")
    if isinstance(base, Seq) and base.flags & HAS_TENSOR and (same := uniform_item(base, index)) is not None:
        return same
    refuse_speculation(index)
    if isinstance(base, Table) and index in base.keys:
        return base.values[base.keys.index(index)]
    if isinstance(base, Seq):
        return _one_of(base, index)
    if isinstance(base, Json):
        if not isinstance(index, (str, int)):
            return Unknown("a JSON value whose key is not known", (base, index))
        return json_member(base, index) or Json(None)
    owner = base.type if isinstance(base, Symbol) else None
    declared = None if owner is None else owner.arg(1 if owner.head in MAPS else 0)
    return instantiate(frame, bounded(Item(as_scalar(base), as_scalar(index), declared=declared)))


def uniform_item(base: Seq, index: Value) -> Value | None:
    """The item that a list has in every pass of a loop with a known range."""
    span = index.range if isinstance(index, LoopIndex) else None
    if not span or span.start < 0 or span.stop > len(base.items) or base.is_shuffled:
        return None
    first, *others = base.items[span.start : span.stop]
    return first if all(item is first or item == first for item in others) else None


def _one_of(base: Seq, index: Value) -> Value:
    items = base.items
    if items and all(item == items[0] for item in items):
        return items[0]
    are_numbers = all(is_int(item) or isinstance(item, (Float, Symbol)) for item in items)
    if len(items) <= _MAX_CASES and not are_numbers and not base.is_shuffled:
        value: Value = UNSET
        for number in reversed(range(len(items))):
            value = join(equals(index, number), items[number], value)
        return value
    return bounded(Item(as_scalar(base), as_scalar(index), declared=USIZE if all(map(is_int, items)) else None))


def _slice_of(base: Value, span: Range) -> Value:
    start, end = span.start, span.end
    if start == 0 and end is None:
        return base
    if isinstance(start, int) and (end is None or isinstance(end, int)):
        if isinstance(base, str):
            return base.encode()[start:end].decode(errors="replace")
        if (items := items_of(base)) is not None:
            return Seq(items[start:end])
    whole = as_scalar(base)
    refuse_speculation(whole, start, end)
    own = type_of(base) if isinstance(base, (Symbol, Seq, Repeated)) else None
    declared = own and own._replace(args=own.args[:1])
    return bounded(Item(whole, Label(show(span), span, flags_of(span)), declared=declared))

"""Values that are known by their name and type alone, and the parts of any value."""

from collections.abc import Sequence

from ...project.definitions import Adt
from ...syntax.declarations import TUPLE
from .. import catalog
from ..domain.arithmetic import USIZE, add, subtract
from ..domain.equality import equals, is_variant, presence
from ..domain.show import show
from ..domain.structure import flat, merge, refuse_speculation, spread, substitute
from ..domain.text import STRING
from ..domain.values import (
    CONFIG,
    OPAQUE,
    PREFIX,
    UNSET,
    Builder,
    Choice,
    Json,
    Maybe,
    Origin,
    Range,
    Repeated,
    Root,
    Seq,
    Struct,
    Sym,
    Table,
    Type,
    Value,
    unknown,
)
from ..resolve.types import BUILDER, VARIABLES, Types
from .frame import Frame

MAX_ITEMS = 4096  # of a list that is kept item by item
_MAX_NESTING = 6  # of structs around a builder
_NAMELESS = frozenset({"unknown", "call"})
_GGUF_PARTS = {"metadata": "metadata", "tensor_infos": "infos"}


def name_symbol(name: str, declared: Type | None) -> Sym:
    return Sym("name", (name,), declared, CONFIG)


def realised(frame: Frame, symbol: Sym, origin: Origin | None = None, depth: int = 0) -> Value:
    """The value that the user set for a symbol, or the symbol with a builder wherever its type has one."""
    evaluator, declared = frame.evaluator, symbol.type
    if evaluator.world.fixed and (fixed := evaluator.fixed(frame, symbol)) is not None:
        return fixed
    if declared is None or depth > _MAX_NESTING or not evaluator.types.holds(declared) & (BUILDER | VARIABLES):
        return symbol
    head = declared.head
    if head == catalog.VARMAP:
        return Builder("varmap", Root("varmap", site=symbol))
    if isinstance(head, str) and (api := catalog.BUILDER_TYPES.get(head)):
        if origin:
            return Builder(api, origin.root, origin.prefix if api != "gguf" else None)
        hole = Sym("prefix", (show(symbol), symbol), STRING, PREFIX | symbol.flags & OPAQUE, leaf=True)
        return Builder(api, Root("unknown", site=symbol), Sym("text", (hole,), STRING) if api != "gguf" else None)
    if head in ("Option", "Result"):
        maybe = presence(symbol, head == "Result")
        return Maybe(maybe.present, realised(frame, maybe.value, origin, depth + 1), maybe.is_result)
    if head == TUPLE:
        return tuple(
            realised(frame, Sym("field", (symbol, str(n)), t), origin, depth + 1) for n, t in enumerate(declared.args)
        )
    if not isinstance(head, Adt) or not evaluator.types.holds(declared) & BUILDER:
        return symbol
    value: Value = UNSET
    for variant in reversed(head.variants):
        struct = expanded(frame, symbol, variant, origin, depth + 1)
        value = merge(is_variant(symbol, struct), struct, value) if variant else struct
    return value


def expanded(frame: Frame, symbol: Sym, variant: str = "", origin: Origin | None = None, depth: int = 0) -> Struct:
    """A symbol of a struct's type, as that struct."""
    assert symbol.type and isinstance(symbol.type.head, Adt)
    types = frame.evaluator.types
    fields = types.fields(symbol.type, variant)
    builders = builders_among(types, list(fields.values()))
    values = tuple(
        realised(frame, Sym("field", (symbol, name), declared), origin if builders == [number] else None, depth)
        for number, (name, declared) in enumerate(fields.items())
    )
    return Struct(symbol.type.head, variant, tuple(fields), values)


def builders_among(types: Types, declared: Sequence[Type | None]) -> list[int]:
    """Which of several parameters or fields are the builders that keys are relative to."""
    holding = {n: t for n, t in enumerate(declared) if t and types.holds(t) & BUILDER}
    direct = [n for n, t in holding.items() if t.head in catalog.BUILDER_TYPES]
    wrapped = [n for n, t in holding.items() if isinstance(t.head, Adt)]
    return direct or wrapped or list(holding)


def named(value: Sym, name: str) -> Sym:
    """A result that is not known takes the name of the first variable that holds it."""
    inner = value
    while inner.op in ("inner", "field", "item") and type(inner.args[0]) is Sym:
        inner = inner.args[0]
    return Sym("let", (name, value), value.type) if inner.op in _NAMELESS and value is not UNSET else value


def field_of(frame: Frame, base: Value, name: str, variant: str | None = None) -> Value:
    """With a variant, the other variants give no value."""
    kind = type(base)
    if kind is Struct:
        if variant is not None and base.variant != variant:
            return UNSET
        if name in base.names:
            return base.values[base.names.index(name)]
        if (inner := frame.evaluator.dereferenced(frame, base)) is not None:
            return field_of(frame, inner, name)
    elif kind is Sym:
        declared, owner = None, base.type
        if owner and owner.head == TUPLE and name.isdigit():
            declared = owner.arg(int(name))
        elif owner and isinstance(owner.head, Adt):
            declared = frame.evaluator.types.fields(owner, variant or "").get(name)
        elif (
            owner
            and isinstance(owner.head, str)
            and (default := catalog.CONFIGS.get(owner.head, {}).get(name)) is not None
        ):
            declared = USIZE if type(default) is int else Type("Option") if type(default) is Maybe else None
        return realised(frame, Sym("field", (base, name), declared))
    elif kind is tuple and name.isdigit() and int(name) < len(base):
        return base[int(name)]
    elif kind is Choice:
        return spread(lambda one: field_of(frame, one, name, variant), base)
    elif kind is Builder and base.api == "gguf" and name in _GGUF_PARTS:
        return Builder(_GGUF_PARTS[name], base.root)
    return unknown(f"the field `{name}`", hash(base))


def items_of(value: Value) -> tuple[Value, ...] | None:
    """The items of a list, if their number is known."""
    if type(value) is Seq:
        return value.items
    if type(value) is Repeated:
        _, start, end, _ = value.index.args
        if type(start) is int and type(end) is int and end - start <= MAX_ITEMS:
            return tuple(substitute(value.item, value.index, number) for number in range(start, end))
    if type(value) is Sym and type(length := length_of(value)) is int and length <= MAX_ITEMS:
        return tuple(Sym("item", (value, number), value.type and value.type.arg(0)) for number in range(length))
    return None


def length_of(value: Value) -> Value:
    kind = type(value)
    if kind is Seq:
        return len(value.items)
    if kind is Table:
        return len(value.entries)
    if kind is Repeated:
        return subtract(value.index.args[2], value.index.args[1])
    if kind is Choice:
        return spread(length_of, value)
    if kind is Sym and value.type and (size := value.type.arg(1)) and str(size.head).isdigit():
        return int(str(size.head))
    return Sym("method", (flat(value), "len"), USIZE)


def item_of(frame: Frame, base: Value, index: Value) -> Value:
    """Neither is a choice. An index out of bounds gives no value."""
    kind = type(base)
    if type(index) is Range:
        return _slice_of(base, index)
    if kind is Repeated:
        return substitute(base.item, base.index, add(base.index.args[1], index))
    if kind is Seq and type(index) is int:
        return base.items[index] if 0 <= index < len(base.items) else unknown("an index out of bounds", index)
    refuse_speculation(index)
    if kind is Seq and base.items and all(item == base.items[0] for item in base.items):
        return base.items[0]
    if kind is Seq and len(base.items) <= 8 and any(type(item) not in (int, float, Sym) for item in base.items):
        value: Value = UNSET
        for number in reversed(range(len(base.items))):
            value = merge(equals(index, number), base.items[number], value)
        return value
    if kind is Json:
        return json_member(base, index) or Json(None)
    owner = base.type if kind is Sym else None
    declared = owner and owner.arg(1 if owner.head == "HashMap" else 0)
    if kind is Seq and all(type(item) is int for item in base.items):
        declared = USIZE
    return realised(frame, Sym("item", (flat(base), flat(index)), declared))


def json_member(document: Json, key: Value) -> Value:
    """None if it is absent."""
    data = document.data
    if type(key) not in (str, int):
        return unknown("a JSON value whose key is not known", hash(key))
    if isinstance(data, dict):
        return Json(data[key], f"{document.trail}.{key}".lstrip(".")) if key in data else None
    is_there = isinstance(data, list) and type(key) is int and 0 <= key < len(data)
    return Json(data[key], f"{document.trail}[{key}]") if is_there else None


def _slice_of(base: Value, span: Range) -> Value:
    if span.start == 0 and span.end is None:
        return base
    if type(span.start) is int and (span.end is None or type(span.end) is int):
        if type(base) is str:
            return base.encode()[span.start : span.end].decode(errors="replace")
        if (items := items_of(base)) is not None:
            return Seq(items[span.start : span.end])
    whole, bounds = flat(base), (flat(span.start), "" if span.end is None else flat(span.end))
    for part in (whole, *bounds):
        refuse_speculation(part)
    declared = base.type if type(base) is Sym else None
    return Sym(
        "item", (whole, Sym("name", (show(span), *bounds))), declared and declared._replace(args=declared.args[:1])
    )

"""Lists and maps: their length, their items, and tables made from pairs."""

from bisect import bisect
from collections.abc import Iterable

from ...project.definitions import Adt
from ..limits import MAX_ENTRIES, MAX_ITEMS
from .comparison import sort_key
from .dimensions import Size, subtract
from .display import as_scalar
from .joins import map_choices
from .numbers import Float, Usize
from .rust_types import USIZE
from .substitution import at_index
from .symbols import Item, MethodResult, Symbol, Unknown, bounded
from .values import Choice, Focused, Maybe, Repeated, Seq, Struct, Table, Value, Values, children_of


def items_of(value: Value) -> Values | None:
    """The items of a list, if their number and their order are known."""
    if isinstance(value, Seq):
        return None if value.is_shuffled else value.items
    if isinstance(value, Repeated):
        span = value.index.range
        if span is not None and span.stop - span.start <= MAX_ITEMS:
            return tuple([at_index(value.index, number).value(value.item) for number in span])
    if isinstance(value, Symbol) and value.type and isinstance(length := length_of(value), int) and length <= MAX_ITEMS:
        return tuple(Item(value, number, declared=value.type.arg(0)) for number in range(length))
    return None


def length_of(value: Value) -> Size:
    if isinstance(value, (Seq, Table)):
        return Usize(len(value.children))
    if isinstance(value, Repeated) and value.index.end is not None:
        length = subtract(value.index.end, value.index.start)
        return Usize(max(length, 0)) if isinstance(length, int) else length
    if isinstance(value, Focused):
        return length_of(value.whole)
    if isinstance(value, Choice):
        return as_size(map_choices(length_of, value))
    written = value.type.arg(1) if isinstance(value, Symbol) and value.type else None
    if written and written.constant is not None:
        return Usize(written.constant)
    return bounded(MethodResult(as_scalar(value), "len", declared=USIZE))


def as_size(value: Value) -> Size:
    scalar = as_scalar(value)
    return scalar if isinstance(scalar, (int, Symbol)) else Unknown("a size that is not an integer", scalar)


def shuffled(items: Iterable[Value], is_shuffled: bool = True) -> Seq:
    found = tuple(items)
    return Seq(found, is_shuffled and len(found) > 1)


def is_key(value: Value) -> bool:
    """Whether it is known in full, and equal in Rust just where it is equal here."""
    if isinstance(value, (int, str)):
        return True
    if isinstance(value, Struct):
        is_derived = isinstance(value.kind, Adt) and "PartialEq" in value.kind.derives
        return is_derived and all(map(is_key, value.values))
    if isinstance(value, Maybe):
        return not value.is_result and (value.present is False or (value.present is True and is_key(value.value)))
    is_list = isinstance(value, tuple) or (isinstance(value, Seq) and not value.is_shuffled)
    return is_list and not isinstance(value, Float) and all(map(is_key, children_of(value)))


def table_of(entries: dict[Value, Value], is_set: bool, is_hashed: bool) -> Table | None:
    """None if it has too many keys, or one that is not known, or needs an order that is not."""
    if len(entries) > MAX_ENTRIES or not all(map(is_key, entries)):
        return None
    keys = list(entries)
    order = {key: sort_key(key) for key in keys}
    if None not in order.values():
        keys.sort(key=order.__getitem__)
    elif not is_hashed:
        return None
    return Table(tuple(keys), tuple([entries[key] for key in keys]), is_set, is_hashed)


def with_entry(table: Table, key: Value, value: Value) -> Table | None:
    """The key is known. A large table is not sorted again for one more."""
    keys, values = table.keys, table.values
    if key in keys:
        at = keys.index(key)
        return table.rebuild((*values[:at], value, *values[at + 1 :]))
    if len(keys) >= MAX_ENTRIES or (order := sort_key(key)) is None or (keys and sort_key(keys[0]) is None):
        return table_of(dict(zip((*keys, key), (*values, value), strict=True)), table.is_set, table.is_hashed)
    at = bisect(keys, order, key=sort_key)
    return Table((*keys[:at], key, *keys[at:]), (*values[:at], value, *values[at:]), table.is_set, table.is_hashed)


def entries_of(table: Table) -> Seq:
    """As its iterator gives them."""
    return shuffled(table.keys if table.is_set else zip(table.keys, table.values, strict=True), table.is_hashed)

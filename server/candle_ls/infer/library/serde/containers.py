"""Reads options, lists, tuples, sets, maps and `serde_json::Value`."""

from ...domain.containers import table_of
from ...domain.documents import unpacked
from ...domain.rust_types import SETS, Type
from ...domain.symbols import UNSET, Item, Payload, Symbol
from ...domain.values import UNIT, Maybe, Seq, Table, Value, some
from ...interpreter.patterns import keeps_json_order
from ...limits import MAX_ITEMS
from .reader import Reader
from .scalars import read_unit
from .source import Source


def read_option(reader: Reader, source: Source, declared: Type, symbol: Symbol) -> Value:
    nothing, payload = Maybe(False, UNSET, False, declared.arg(0)), Payload(symbol, declared=declared.arg(0))
    if source.leftovers is None:
        return nothing if source.data is None else some(reader.read(source, payload))
    # A flattened `Option` is `None` where its content is refused.
    trial = reader.trial()
    value = trial.read(source, payload)
    if trial.problems:
        source.leftovers.is_known &= trial.is_sure  # or else it may have stopped taking members sooner
        return nothing
    reader.used |= trial.used
    return some(value) if trial.is_sure else symbol


def read_tuple(reader: Reader, source: Source, declared: Type, symbol: Symbol) -> Value:
    if not declared.args:
        return read_unit(reader, source, symbol)
    if not isinstance(source.data, list) or len(source.data) != len(declared.args):
        return refuse_length(reader, source, len(declared.args), symbol)
    return tuple(reader.read(source.item(n), Item(symbol, n, declared=one)) for n, one in enumerate(declared.args))


def refuse_length(reader: Reader, source: Source, length: int, symbol: Symbol) -> Value:
    if source.format == "toml" and isinstance(source.data, list) and len(source.data) > length:
        return reader.unread(source, symbol)  # toml may ignore the rest
    return reader.refuse(source, f"a list of {length}", symbol)


def read_list(reader: Reader, source: Source, declared: Type, symbol: Symbol) -> Value:
    is_array = declared.head == "Vec" and len(declared.args) > 1
    size = declared.arg(1) if is_array else None
    length = size.constant if size else None
    if length is not None and not (isinstance(source.data, list) and len(source.data) == length):
        return refuse_length(reader, source, length, symbol)
    if not isinstance(source.data, list):
        return reader.refuse(source, "a list", symbol)
    if len(source.data) > MAX_ITEMS:
        return reader.unread(source, symbol)
    if is_array and length is None:
        reader.doubt(source)
    numbers = range(len(source.data))
    items = tuple(reader.read(source.item(n), Item(symbol, n, declared=declared.arg(0))) for n in numbers)
    return _table(dict.fromkeys(items, UNIT), declared, symbol) if declared.head in SETS else Seq(items)


def read_map(reader: Reader, source: Source, declared: Type, symbol: Symbol) -> Value:
    if not isinstance(source.data, dict):
        return reader.refuse(source, "an object", symbol)
    source = source.as_map()
    entries: dict[Value, Value] = {}
    for name, data in source.pairs:
        key = reader.read(source.key(name), Item(symbol, name, declared=declared.arg(0)))
        entries[key] = reader.read(source.member(name, data), Item(symbol, name, declared=declared.arg(1)))
    return _table(entries, declared, symbol)


def _table(entries: dict[Value, Value], declared: Type, symbol: Symbol) -> Value:
    is_set, is_hashed = declared.head in SETS, str(declared.head).startswith("Hash")
    keys = [key for key in entries if isinstance(key, int | str)]
    if len(keys) < len(entries):
        return table_of(entries, is_set, is_hashed) or symbol
    keys.sort()  # with no limit on their number, since the size of `id2label` is often a shape
    return Table(tuple(keys), tuple(entries[key] for key in keys), is_set, is_hashed)


def read_value(reader: Reader, source: Source, declared: Type, symbol: Symbol) -> Value:
    return source.document if source.missing is None else reader.refuse(source, "a value", symbol)


def read_object(reader: Reader, source: Source, declared: Type, symbol: Symbol) -> Value:
    """`serde_json::Map`, which takes null for an empty map where its deserializer lets it."""
    if isinstance(source.data, dict):
        return unpacked(source.document, keeps_json_order(reader.frame))
    if source.data is None and source.missing is None:
        return reader.unread(source, symbol)
    return reader.refuse(source, "an object", symbol)

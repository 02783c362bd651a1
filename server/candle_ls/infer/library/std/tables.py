"""Maps and sets whose keys are known."""

from ...domain.comparison import equals
from ...domain.conditions import disj
from ...domain.containers import entries_of, is_key, shuffled, table_of, with_entry
from ...domain.joins import join
from ...domain.rust_types import MAPS, SETS, Type
from ...domain.symbols import UNSET, refuse_speculation
from ...domain.values import NONE, UNIT, Maybe, Stage, Step, Struct, Table, Value, optional, some
from ...interpreter.builtins import BuiltinCall
from ...interpreter.conversion import default_of, settled_as
from ...interpreter.iteration import collected, staged
from ...interpreter.places import extended, frozen, load, plain
from ...interpreter.table import Builtins
from ...resolve.inference import type_of
from .collecting import as_table

BUILTINS = Builtins()
_ENTRY = "Entry"


def _entries(table: Table) -> dict[Value, Value]:
    return dict(zip(table.keys, table.values, strict=True))


def _value_type(table: Table) -> Type | None:
    return type_of(table.values[0]) if table.values else None


@BUILTINS.function(*(f"{kind}::{name}" for kind in (*MAPS, *SETS) for name in ("new", "with_capacity")), takes="whole")
def _new(call: BuiltinCall, capacity: Value = 0) -> Value:
    return Table((), (), "Set" in call.name, call.name.startswith("Hash"))


@BUILTINS.function(*(f"{kind}::from" for kind in (*MAPS, *SETS)))
def _from(call: BuiltinCall, items: Value) -> Value | None:
    return call.owner and as_table(call.frame, call.node, items, call.owner)


@BUILTINS.method("table", "get")
def _get(call: BuiltinCall, table: Table, wanted: Value) -> Value:
    refuse_speculation(wanted)
    entries = dict(zip(table.keys, table.keys, strict=True)) if table.is_set else _entries(table)
    found: Value = Maybe(False, UNSET, False, _value_type(table))
    if is_key(wanted):
        return some(entries[wanted]) if wanted in entries else found
    for key, value in entries.items():
        found = join(equals(wanted, key), some(value), found)
    return found


@BUILTINS.method("table", "get_mut")
def _get_mut(call: BuiltinCall, table: Table, key: Value) -> Value | None:
    if not is_key(key):
        return None
    return some(extended(call.borrow(table), Step("entry", key))) if key in table.keys else NONE


@BUILTINS.method("table", "contains_key", "contains")
def _contains(call: BuiltinCall, table: Table, wanted: Value) -> Value:
    refuse_speculation(wanted)
    return wanted in table.keys if is_key(wanted) else disj(equals(wanted, key) for key in table.keys)


@BUILTINS.method("table", "insert", "remove", takes="references")
def _change(call: BuiltinCall, table: Table, key: Value, value: Value = UNIT) -> Value | None:
    key = frozen(call.frame, plain(call.frame, key))
    if not is_key(key):
        return None
    old = table.values[table.keys.index(key)] if key in table.keys else None
    if call.name == "insert":
        changed = with_entry(table, key, settled_as(call.frame, call.node, value, _value_type(table)))
    else:
        changed = table_of(
            {one: kept for one, kept in _entries(table).items() if one != key}, table.is_set, table.is_hashed
        )
    if changed is None:
        return None
    call.update(changed)
    if table.is_set:
        return old is None if call.name == "insert" else old is not None
    return optional(old)


@BUILTINS.method("table", "clear")
def _clear(call: BuiltinCall, table: Table) -> Value:
    call.update(Table((), (), table.is_set, table.is_hashed))
    return UNIT


@BUILTINS.method("table", "extend")
def _extend(call: BuiltinCall, table: Table, more: Value) -> Value:
    frame, declared = call.frame, type_of(table)
    assert declared
    items = collected(frame, call.node, staged(shuffled(entries_of(table).items, False), Stage("chain", more)))
    call.update(frame.each_choice(items, lambda one: as_table(frame, call.node, one, declared)))
    return UNIT


@BUILTINS.method("table", "entry")
def _entry(call: BuiltinCall, table: Table, key: Value) -> Value | None:
    has_room = is_key(key) and with_entry(table, key, UNIT)
    return Struct(_ENTRY, "", ("table", "key"), (call.borrow(table), key)) if has_room else None


@BUILTINS.method(_ENTRY, "or_insert", "or_insert_with", "or_default", "and_modify", takes="references")
def _use_entry(call: BuiltinCall, entry: Value, given: Value = UNIT) -> Value | None:
    if not isinstance(entry, Struct) or not isinstance(table := load(call.frame, entry.values[0]), Table):
        return None
    frame, (place, key) = call.frame, entry.values
    slot = extended(place, Step("entry", key))
    if call.name == "and_modify":
        if key in table.keys:
            call.call(given, slot)
        return entry
    if key not in table.keys:
        value = call.call(given) if call.name == "or_insert_with" else given
        if call.name == "or_default":
            value = default_of(frame, call.node, _value_type(table))
        frame.call_method(call.node, "insert", place, key, value)
    return slot


@BUILTINS.method("table", "keys", "values", "into_keys", "into_values")
def _column(call: BuiltinCall, table: Table) -> Value:
    return staged(shuffled(table.values if call.name.endswith("values") else table.keys, table.is_hashed))


@BUILTINS.method("table", "values_mut")
def _values_mut(call: BuiltinCall, table: Table) -> Value:
    place = call.borrow(table)
    return staged(shuffled([extended(place, Step("entry", key)) for key in table.keys], table.is_hashed))


@BUILTINS.method("table", "first", "last", "first_key_value", "last_key_value")
def _end(call: BuiltinCall, table: Table) -> Value:
    items = entries_of(table).items
    return some(items[0 if call.name.startswith("first") else -1]) if items else NONE

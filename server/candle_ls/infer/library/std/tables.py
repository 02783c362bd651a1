"""Maps and sets whose keys are known."""

from ....syntax import ir
from ...domain.equality import equals
from ...domain.logic import disj
from ...domain.structure import carries_builder, merge, refuse_speculation
from ...domain.values import NONE, Seq, Struct, Table, Type, Value, some, unknown
from ...interpreter.iteration import staged
from ...interpreter.places import assign, forgotten
from ...interpreter.registry import Use, function, method
from ...interpreter.symbols import field_of, items_of

MAX_ENTRIES = 512
_ENTRY = "hash_map::Entry"


def _is_key(key: Value) -> bool:
    return type(key) in (int, str, bool) or (type(key) is tuple and all(map(_is_key, key)))


@function(
    *(f"{kind}::{name}" for kind in ("HashMap", "BTreeMap", "HashSet", "BTreeSet") for name in ("new", "with_capacity"))
)
def _new(use: Use, capacity: Value = 0) -> Value:
    return Table((), "Set" in use.name)


@function("HashMap::from", "BTreeMap::from", "HashSet::from", "BTreeSet::from")
def _from(use: Use, items: Value) -> Value:
    return table_of(use, items, "Set" in use.name)


def table_of(use: Use, items: Value, is_set: bool) -> Value:
    known = items_of(items)
    if known is not None and len(known) <= MAX_ENTRIES:
        pairs = [
            (item, ()) if is_set else (field_of(use.frame, item, "0"), field_of(use.frame, item, "1")) for item in known
        ]
        if all(_is_key(key) for key, _ in pairs):
            return _table(dict(pairs), is_set)
    return use.unknown(Type("HashMap"))


def _table(entries: dict[Value, Value], is_set: bool) -> Table:
    """Sorted, which is a `BTreeMap`'s order and as good as any for a `HashMap`."""
    return Table(tuple(sorted(entries.items(), key=lambda entry: (type(entry[0]) is str, entry[0]))), is_set)


@method("table", "get")
def _get(use: Use, table: Table, wanted: Value) -> Value:
    refuse_speculation(wanted)
    found: Value = NONE
    for key, value in table.entries:
        found = merge(equals(wanted, key), some(value), found)
    return found


@method("table", "contains_key", "contains")
def _contains(use: Use, table: Table, wanted: Value) -> Value:
    refuse_speculation(wanted)
    return disj(equals(wanted, key) for key, _ in table.entries)


@method("table", "insert", "remove")
def _change(use: Use, table: Table, key: Value, value: Value = ()) -> Value:
    refuse_speculation(key)
    if not _is_key(key) or len(table.entries) >= MAX_ENTRIES:
        return NotImplemented
    entries = dict(table.entries)
    old = some(entries.pop(key)) if key in entries else NONE
    use.update(_table(entries | {key: value} if use.name == "insert" else entries, table.is_set))
    return old.present != (use.name == "insert") if table.is_set else old


@method("table", "entry")
def _entry(use: Use, table: Table, key: Value) -> Value:
    """What becomes of the table is known only if an `or_insert` follows."""
    refuse_speculation(key)
    if not _is_key(key) or len(table.entries) >= MAX_ENTRIES:
        return NotImplemented
    use.update(forgotten(table, "a map that is changed through `entry`"))
    return Struct(_ENTRY, "", ("table", "key"), (table, key))


@method(_ENTRY, "or_insert", "or_default")
def _or_insert(use: Use, entry: Struct, default: Value = ()) -> Value:
    """The reference that it gives may be written through, so the value is not known."""
    table, key = entry.values
    call = use.node.receiver if type(use.node) is ir.MethodCall else None
    if type(call) is not ir.MethodCall or call.name != "entry" or carries_builder((table, default)):
        return NotImplemented
    entries, value = dict(table.entries), unknown("a value that is changed through `entry`", key, call.start)
    assign(use.frame, call.receiver, table if entries.get(key) == value else _table(entries | {key: value}, False))
    return use.unknown()


@method("table", "keys", "values", "into_keys", "into_values")
def _column(use: Use, table: Table) -> Value:
    return staged(Seq(tuple(entry[use.name.endswith("values")] for entry in table.entries)))

"""Maps and sets whose keys are known."""

from ..equality import equals
from ..iteration import staged
from ..logic import disj
from ..registry import Use, function, method
from ..structure import merge, refuse_speculation
from ..symbols import field_of, items_of
from ..values import NONE, Seq, Table, Type, Value, some

MAX_ENTRIES = 512
_KEYS = (int, str, bool)


@function(*(f"{kind}::{name}" for kind in ("HashMap", "BTreeMap", "HashSet", "BTreeSet") for name in ("new", "with_capacity")))
def _new(use: Use, capacity: Value = 0) -> Value:
    return Table((), "Set" in use.name)


@function("HashMap::from", "BTreeMap::from", "HashSet::from", "BTreeSet::from")
def _from(use: Use, items: Value) -> Value:
    return table_of(use, items, "Set" in use.name)


def table_of(use: Use, items: Value, is_set: bool) -> Value:
    known = items_of(items)
    if known is not None and len(known) <= MAX_ENTRIES:
        pairs = [(item, ()) if is_set else (field_of(use.frame, item, "0"), field_of(use.frame, item, "1")) for item in known]
        if all(type(key) in _KEYS for key, _ in pairs):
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
    if type(key) not in _KEYS or len(table.entries) >= MAX_ENTRIES:
        return NotImplemented
    entries = dict(table.entries)
    old = some(entries.pop(key)) if key in entries else NONE
    use.update(_table(entries | {key: value} if use.name == "insert" else entries, table.is_set))
    return old.present != (use.name == "insert") if table.is_set else old


@method("table", "keys", "values", "into_keys", "into_values")
def _column(use: Use, table: Table) -> Value:
    return staged(Seq(tuple(entry[use.name.endswith("values")] for entry in table.entries)))

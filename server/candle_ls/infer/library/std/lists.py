"""`Vec`, arrays and slices."""

from ...domain.arithmetic import compare
from ...domain.comparison import equals
from ...domain.conditions import Condition, conj, disj
from ...domain.containers import as_size, is_key, items_of, length_of
from ...domain.dimensions import subtract
from ...domain.display import as_scalar
from ...domain.formatting import formatted
from ...domain.joins import map_choices
from ...domain.numbers import is_int
from ...domain.rust_types import BOOL
from ...domain.symbols import HAS_REFS, UNSET, MethodResult, refuse_speculation
from ...domain.text import concat, is_text
from ...domain.values import NONE, UNIT, Maybe, Range, Seq, Stage, Step, Value, Values, flags_of, some
from ...interpreter.builtins import BuiltinCall
from ...interpreter.cloning import cloned, is_same_as_its_clones
from ...interpreter.conversion import settled_as
from ...interpreter.iteration import collected, pushed, staged
from ...interpreter.loops import unknown_list
from ...interpreter.operators import equality
from ...interpreter.parts import item_of
from ...interpreter.places import extended, load, note_variables, plain, store
from ...interpreter.table import Builtins
from ...limits import MAX_ITEMS
from ...resolve.inference import type_of

BUILTINS = Builtins()
_EMPTY = Seq(())


@BUILTINS.function("Vec::new", "Vec::with_capacity", "VecDeque::new", "VecDeque::with_capacity", takes="whole")
def _new(call: BuiltinCall, capacity: Value = 0) -> Value:
    return _EMPTY


@BUILTINS.method("list untyped", "to_vec", "as_slice", "into_boxed_slice", "into_vec")
def _same(call: BuiltinCall, items: Value) -> Value:
    return cloned(call.frame, call.node, items) if call.name == "to_vec" else items


@BUILTINS.method("list", "reserve", "shrink_to_fit", takes="whole")
def _no_change(call: BuiltinCall, items: Value, count: Value = 0) -> Value:
    return UNIT


@BUILTINS.method("list table untyped", "len")
def _length(call: BuiltinCall, items: Value) -> Value:
    return length_of(items)


@BUILTINS.method("list table", "is_empty")
def _is_empty(call: BuiltinCall, items: Value) -> Value:
    return equals(length_of(items), 0)


def _as_item(call: BuiltinCall, items: Value, item: Value) -> Value:
    declared = type_of(items)
    return settled_as(call.frame, call.node, item, declared and declared.arg(0))


@BUILTINS.method("list", "push", "push_back", takes="references")
def _push(call: BuiltinCall, items: Value, item: Value) -> Value:
    note_variables(call.frame, (item,))
    call.update(pushed(call.frame, call.node, items, _as_item(call, items, item)))
    return UNIT


@BUILTINS.method("list", "get", "first", "last", "front", "back")
@BUILTINS.method("list", "get_mut", "first_mut", "last_mut", "front_mut", "back_mut")
def _get(call: BuiltinCall, items: Value, index: Value = 0) -> Value:
    refuse_speculation(index)
    length = length_of(items)
    is_there: Condition
    if call.name.startswith(("last", "back")):
        index, is_there = subtract(length, 1), compare(">", length, 0)
    elif isinstance(index, Range):
        end = length if index.end is None else index.end
        is_there = conj(
            [compare("<=", end, length), not is_int(index.start) or index.start == 0 or compare("<=", index.start, end)]
        )
    else:
        is_there = compare("<", as_scalar(index), length)
    if is_there is False:
        declared = type_of(items)
        return Maybe(False, UNSET, False, declared and declared.arg(0))
    if call.name.endswith("_mut"):
        return Maybe(is_there, extended(call.borrow(items), Step("item", index)))
    return Maybe(is_there, item_of(call.frame, items, index))


@BUILTINS.method("list", "contains")
def _contains(call: BuiltinCall, items: Value, wanted: Value) -> Value:
    refuse_speculation(wanted)
    known = items.items if isinstance(items, Seq) else items_of(items)
    if known is None:
        return MethodResult(as_scalar(items), "contains", (as_scalar(wanted),), declared=BOOL)
    return disj(equality(call.frame, call.node, plain(call.frame, item), wanted) for item in known)


@BUILTINS.method("list", "join", "concat")
def _join(call: BuiltinCall, items: Value, separator: Value | None = None) -> Value | None:
    known = items_of(items)
    if known is None or (not known and separator is None):
        return None
    known = tuple(plain(call.frame, item) for item in known)
    if all(is_text(as_scalar(item)) for item in known) and (separator is None or is_text(separator)):
        pieces = [formatted(as_scalar(part)) for item in known for part in (separator or "", item)]
        return concat(pieces[1:])
    rows = [items_of(row) for row in known]
    if None in rows or separator is not None:
        return None
    return cloned(call.frame, call.node, Seq(tuple(item for row in rows for item in row or ())))


@BUILTINS.method("list", "extend", "extend_from_slice", "append", takes="references")
def _extend(call: BuiltinCall, items: Value, more: Value) -> Value:
    frame = call.frame
    source = more if call.name == "extend" else load(frame, more)
    source = cloned(frame, call.node, source) if call.name == "extend_from_slice" else source
    note_variables(frame, (source,))

    def joined(added: Value) -> Value:
        head, tail = items_of(items), items_of(added)
        if head == ():
            return added
        if head is None or tail is None or len(head) + len(tail) > MAX_ITEMS:
            return unknown_list(frame, call.node, (items, added))
        return Seq(head + tuple(_as_item(call, items, item) for item in tail))

    call.update(map_choices(joined, collected(frame, call.node, source)))
    if call.name == "append":
        store(frame, more, _EMPTY)
    return UNIT


@BUILTINS.method("list", "retain")
def _retain(call: BuiltinCall, items: Value, keep: Value) -> Value:
    call.update(collected(call.frame, call.node, staged(items, Stage("filter", keep))))
    return UNIT


@BUILTINS.method("list", "clear")
def _clear(call: BuiltinCall, items: Value) -> Value:
    call.update(_EMPTY)
    return UNIT


@BUILTINS.method("list", "push_front", "fill", takes="references")
def _put(call: BuiltinCall, items: Value, item: Value) -> Value | None:
    known, item = items_of(items), _as_item(call, items, item)
    if known is None or (call.name == "fill" and not is_same_as_its_clones(call.frame, call.node, item)):
        return None
    call.update(Seq((item,) * len(known) if call.name == "fill" else (item, *known)))
    return UNIT


@BUILTINS.method("list", "pop", "pop_back", "pop_front", "reverse", "dedup", "split_first", "split_last")
def _rearrange(call: BuiltinCall, items: Value) -> Value | None:
    known = items_of(items)
    if known is None or (call.name == "dedup" and not all(map(is_key, known))):
        return None
    if call.name in ("reverse", "dedup"):
        distinct = (
            tuple(item for at, item in enumerate(known) if at == 0 or item != known[at - 1])
            if call.name == "dedup"
            else known[::-1]
        )
        call.update(Seq(distinct))
        return UNIT
    if not known:
        return NONE
    item, rest = (known[0], known[1:]) if call.name in ("pop_front", "split_first") else (known[-1], known[:-1])
    if call.name.startswith("split"):
        return some((item, Seq(rest)))
    call.update(Seq(rest))
    return some(item)


@BUILTINS.method("list", "insert", "remove", "swap_remove", "swap", "truncate", "resize", "repeat", takes="whole")
@BUILTINS.method("list", "split_at", "split_off", "rotate_left", "rotate_right")
def _at_position(call: BuiltinCall, items: Value, at: Value, other: Value = UNIT) -> Value | None:
    known = items_of(items)
    if known is None or not is_int(at) or not 0 <= at <= MAX_ITEMS or flags_of((items, other)) & HAS_REFS:
        return None
    if call.name == "resize" and not is_same_as_its_clones(call.frame, call.node, other):
        return None
    if call.name == "repeat":
        return Seq(known * at) if at * len(known) <= MAX_ITEMS else None
    needs_item = call.name in ("remove", "swap_remove", "swap")
    if call.name not in ("truncate", "resize") and (at >= len(known) if needs_item else at > len(known)):
        return (
            None
            if call.name == "remove"
            else call.frame.fail(
                call.node, f"`{call.name}` is given {at}, but the list has a length of {len(known)}", panics=True
            )
        )
    if call.name == "split_at":
        return Seq(known[:at]), Seq(known[at:])
    changed = _changed(call.name, known, at, other if call.name == "swap" else _as_item(call, items, other))
    if changed is None:
        return None
    call.update(Seq(changed[0]))
    return changed[1]


def _changed(name: str, items: Values, at: int, other: Value) -> tuple[Values, Value] | None:
    """The list afterwards, and the method's result."""
    head, tail = items[:at], items[at:]
    match name:
        case "insert":
            return (*head, other, *tail), UNIT
        case "remove":
            return head + tail[1:], tail[0]
        case "swap_remove":
            return (*head, items[-1], *tail[1:])[:-1], tail[0]
        case "truncate":
            return head, UNIT
        case "resize":
            return (items + (other,) * at)[:at], UNIT
        case "split_off":
            return head, Seq(tail)
        case "rotate_left":
            return tail + head, UNIT
        case "rotate_right":
            return items[len(items) - at :] + items[: len(items) - at], UNIT
    if not is_int(other) or other >= len(items):
        return None
    swapped = list(items)
    swapped[at], swapped[other] = items[other], items[at]
    return tuple(swapped), UNIT


@BUILTINS.method("list", "drain")
def _drain(call: BuiltinCall, items: Value, span: Value) -> Value | None:
    known = items_of(items)
    if known is None or not isinstance(span, Range):
        return None
    start, end = span.start, len(known) if span.end is None else span.end
    if not is_int(start) or not is_int(end) or not start <= end <= len(known):
        return None
    call.update(Seq(known[:start] + known[end:]))
    return staged(Seq(known[start:end]))


@BUILTINS.function("std::array::from_fn")
def _from_function(call: BuiltinCall, make: Value) -> Value:
    written = call.generics[1] if call.generics[1:] else call.expected and call.expected.arg(1)
    length = call.unknown() if written is None or written.constant is None else written.constant
    return collected(call.frame, call.node, staged(Range(0, as_size(length)), Stage("map", make)))

"""`Vec`, arrays and slices."""

from ...domain.arithmetic import compute
from ...domain.equality import as_condition, equals
from ...domain.logic import BOOL, disj
from ...domain.structure import flat, refuse_speculation, spread
from ...domain.text import concat, is_text
from ...domain.values import NONE, Maybe, Range, Seq, Sym, Value, some
from ...interpreter.calls import lose
from ...interpreter.iteration import collected, pushed, staged
from ...interpreter.places import forgotten
from ...interpreter.registry import Use, function, method
from ...interpreter.symbols import MAX_ITEMS, item_of, items_of, length_of
from ..candle.training import note_escapes


@function("Vec::new", "Vec::with_capacity", "VecDeque::new", "VecDeque::with_capacity")
def _new(use: Use, capacity: Value = 0) -> Value:
    return Seq(())


@method("list untyped", "to_vec", "as_slice", "into_boxed_slice", "into_vec")
def _same(use: Use, items: Value) -> Value:
    return items


@method("list", "reserve", "shrink_to_fit")
def _no_change(use: Use, items: Value, count: Value = 0) -> Value:
    return ()


@method("list table untyped", "len")
def _length(use: Use, items: Value) -> Value:
    return length_of(items)


@method("list table", "is_empty")
def _is_empty(use: Use, items: Value) -> Value:
    return equals(length_of(items), 0)


@method("list", "push", "push_back")
def _push(use: Use, items: Value, item: Value) -> Value:
    note_escapes(use.frame, (item,))
    use.update(pushed(use.frame, use.node, items, item))
    return ()


@method("list", "get", "first", "last")
def _get(use: Use, items: Value, index: Value = 0) -> Value:
    def at(position: Value) -> Value:
        refuse_speculation(position)
        last = (
            position.start
            if type(position) is Range and position.end is None
            else position.end
            if type(position) is Range
            else None
        )
        is_there = as_condition(compute("<", position, length) if last is None else compute("<=", last, length))
        if use.name == "last":
            is_there = as_condition(compute(">", length, 0))
        return NONE if is_there is False else Maybe(is_there, item_of(use.frame, items, position))

    length = length_of(items)
    return spread(at, compute("-", length, 1) if use.name == "last" else index)


@method("list", "contains")
def _contains(use: Use, items: Value, wanted: Value) -> Value:
    refuse_speculation(wanted)
    known = items_of(items)
    if known is None:
        return Sym("method", (flat(items), "contains", flat(wanted)), BOOL)
    return disj(equals(item, wanted) for item in known)


@method("list", "join", "concat")
def _join(use: Use, items: Value, separator: Value = "") -> Value:
    known = items_of(items)
    if known is None:
        return NotImplemented
    if all(is_text(flat(item)) for item in known):
        return concat([flat(part) for item in known for part in (separator, item)][1:])
    rows = [items_of(row) for row in known]
    if None in rows or separator:
        return NotImplemented
    return Seq(tuple(item for row in rows for item in row or ()))


@method("list", "extend", "extend_from_slice", "append")
def _extend(use: Use, items: Value, more: Value) -> Value:
    note_escapes(use.frame, (more,))

    def joined(added: Value) -> Value:
        head, tail = items_of(items), items_of(added)
        if head == ():
            return added
        if head is None or tail is None or len(head) + len(tail) > MAX_ITEMS:
            lose(use.frame, use.node, (items, added), "a list whose length is not known")
            return forgotten(items, "a list whose length is not known")
        return Seq(head + tail)

    use.update(spread(joined, collected(use.frame, use.node, more)))
    return ()


@method("list", "retain")
def _retain(use: Use, items: Value, keep: Value) -> Value:
    use.update(collected(use.frame, use.node, staged(items, ("filter", keep))))
    return ()


@method(
    "list", "insert", "push_front", "remove", "pop", "pop_back", "pop_front", "truncate", "reverse", "clear", "swap"
)
@method("list", "sort", "sort_unstable", "dedup", "resize", "repeat", "split_at", "split_first", "split_last")
def _rearrange(use: Use, items: Value, *args: Value) -> Value:
    known = items_of(items)
    for arg in args:
        refuse_speculation(arg)
    if known is None or (
        args and use.name != "push_front" and not (type(args[0]) is int and 0 <= args[0] <= MAX_ITEMS)
    ):
        return NotImplemented
    new = list(known)
    result: Value = ()
    match use.name, args:
        case ("insert", (at, item)):
            new.insert(at, item)
        case ("push_front", (item,)):
            new.insert(0, item)
        case ("remove", (at,)) if at < len(new):
            result = new.pop(at)
        case ("pop" | "pop_back" | "pop_front", ()):
            result = some(new.pop(-(use.name != "pop_front"))) if new else NONE
        case ("truncate", (length,)):
            del new[length:]
        case ("resize", (length, item)):
            new = (new + [item] * length)[:length]
        case ("reverse", ()):
            new.reverse()
        case ("clear", ()):
            new.clear()
        case ("swap", (a, int(b))) if max(a, b) < len(new):
            new[a], new[b] = new[b], new[a]
        case ("sort" | "sort_unstable", ()) if set(map(type, new)) in ({int}, {str}, set()):
            new.sort()
        case ("dedup", ()) if set(map(type, new)) <= {int, str}:
            new = [item for at, item in enumerate(new) if not at or item != new[at - 1]]
        case ("repeat", (times,)) if times * len(new) <= MAX_ITEMS:
            return Seq(known * times)
        case ("split_at", (at,)):
            return Seq(known[:at]), Seq(known[at:])
        case ("split_first", ()):
            return some((known[0], Seq(known[1:]))) if known else NONE
        case ("split_last", ()):
            return some((known[-1], Seq(known[:-1]))) if known else NONE
        case _:
            return NotImplemented
    use.update(Seq(tuple(new)))
    return result


@function("std::from_fn")
def _from_function(use: Use, make: Value) -> Value:
    """The length of the array is in a type that is not tracked, so its items are a family."""
    return collected(use.frame, use.node, staged(Range(0, use.unknown()), ("map", make)))

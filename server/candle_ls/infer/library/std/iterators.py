"""Iterator adaptors and consumers."""

from collections.abc import Callable

from ....syntax.declarations import TUPLE
from ...domain.arithmetic import compute
from ...domain.equality import as_condition, presence
from ...domain.logic import conj, disj, negate
from ...domain.structure import carries_builder, flat, spread
from ...domain.text import concat
from ...domain.values import NONE, Choice, Iter, Maybe, Range, Repeated, Seq, Sym, Type, Value, some
from ...interpreter.calls import call_value
from ...interpreter.iteration import collected, drive, staged, view_of
from ...interpreter.loops import Loop, is_not_empty
from ...interpreter.registry import Use, function, method
from ...interpreter.symbols import field_of, items_of, length_of
from ..candle.training import note_escapes
from .tables import table_of

_WITH_ARGUMENT: tuple[str, ...] = (
    "map",
    "filter",
    "filter_map",
    "flat_map",
    "take_while",
    "skip_while",
    "map_while",
    "inspect",
)
_WITH_ARGUMENT += ("zip", "chain", "skip", "take", "step_by", "windows", "chunks", "chunks_exact")


@method("iterator untyped", "iter", "into_iter", "par_iter", "into_par_iter", "peekable", "fuse")
def _iterate(use: Use, source: Value) -> Value:
    return staged(source)


@method("iterator", "progress", "progress_with", "progress_count", "progress_with_style", "tqdm")
def _with_progress_bar(use: Use, source: Value, bar: Value = None) -> Value:
    """indicatif and tqdm hand every item on."""
    return staged(source)


@method("iterator", "enumerate", "rev", "flatten", "cycle")
def _adapt(use: Use, source: Value) -> Value:
    return staged(source, (use.name, None))


@method("iterator", *_WITH_ARGUMENT)
def _adapt_with(use: Use, source: Value, argument: Value) -> Value:
    is_array_map = use.name == "map" and (
        type(source) in (Seq, Repeated) or (type(source) is Sym and source.type and source.type.head == "Vec")
    )
    adapted = staged(source, (use.name, argument))
    return collected(use.frame, use.node, adapted) if is_array_map else adapted


@function("std::once")
def _once(use: Use, item: Value) -> Value:
    note_escapes(use.frame, (item,))
    return Iter(Seq((item,)))


@function("std::empty")
def _empty(use: Use) -> Value:
    return Iter(Seq(()))


@function("std::repeat", "std::repeat_n")
def _repeat(use: Use, item: Value, count: Value = None) -> Value:
    endless = Iter(Seq((item,)), (("cycle", None),))
    return endless if count is None else staged(endless, ("take", count))


@function("std::zip")
def _zip(use: Use, first: Value, second: Value) -> Value:
    return staged(first, ("zip", second))


@method("iterator", "collect", "collect_vec")
@function("*::from_iter")
def _collect(use: Use, source: Value) -> Value:
    return spread(lambda items: _into(use, items, use.generic or use.owner), collected(use.frame, use.node, source))


def _into(use: Use, items: Value, target: Type | None) -> Value:
    head = target and target.head
    first = items.item if type(items) is Repeated else next(iter(items.items), None) if type(items) is Seq else None
    if head in ("Result", "Option") or (head is None and type(first) is Maybe and first.is_result):
        maybe = _transposed(items)
        return Maybe(
            maybe.present, _into(use, maybe.value, (target and target.arg(0)) or Type("Vec")), head != "Option"
        )
    if head in ("HashMap", "HashSet"):
        return table_of(use, items, head == "HashSet")
    if head == "String":
        known = items_of(items)
        return use.unknown(target) if known is None else spread(lambda *parts: concat(map(flat, parts)), *known)
    return () if target == Type(TUPLE) else items


def _transposed(items: Value) -> Maybe:
    if type(items) is Seq:
        maybes = [presence(item) for item in items.items]
        return Maybe(conj(maybe.present for maybe in maybes), Seq(tuple(maybe.value for maybe in maybes)))
    if type(items) is Repeated:
        maybe = presence(items.item)
        return Maybe(disj([negate(is_not_empty(items.index)), maybe.present]), Repeated(items.index, maybe.value))
    return Maybe(True, items)


@method("iterator", "for_each")
def _for_each(use: Use, source: Value, action: Value) -> Value:
    drive(use.frame, Loop(use.node), staged(source, ("map", action)), lambda _: None)
    return ()


@method("iterator", "try_for_each")
def _try_for_each(use: Use, source: Value, action: Value) -> Value:
    results = collected(use.frame, use.node, staged(source, ("map", action)))
    return Maybe(as_condition(spread(lambda items: _transposed(items).present, results)), (), True)


def _folded(use: Use, source: Value, initial: Value, step: Callable[..., Value]) -> Value:
    """The step gets the total, an item, and a way to stop with the total that the slot then holds."""
    frame = use.frame
    slot = frame.temporary(initial)
    label = f"fold {slot}"

    def consume(item: Value) -> None:
        def stop_with(total: Value) -> Value:
            frame.slots[slot] = total
            return frame.leave("break", label)

        total = step(frame.slots[slot], item, stop_with)
        frame.slots[slot] = total

    frame.catch("break", (label,), lambda: drive(frame, Loop(use.node), source, consume))
    total = frame.slots[slot]
    del frame.slots[slot:]
    return total


@method("iterator", "fold")
def _fold(use: Use, source: Value, initial: Value, step: Value) -> Value:
    return _folded(use, source, initial, lambda total, item, _: call_value(use.frame, use.node, step, (total, item)))


@method("iterator", "try_fold")
def _try_fold(use: Use, source: Value, initial: Value, step: Value) -> Value:
    def advance(total: Maybe, item: Value, _: object) -> Maybe:
        before = presence(total)
        result = presence(call_value(use.frame, use.node, step, (before.value, item)))
        return Maybe(conj([before.present, result.present]), result.value, result.is_result)

    return _folded(use, source, Maybe(True, initial, True), advance)


@method("iterator", "find", "find_map", "position", "any", "all")
def _search(use: Use, source: Value, test: Value) -> Value:
    if type(source) is not Maybe and not carries_builder(test) and type(_length(use, source)) is not int:
        return _summary(use, source)

    def advance(total: Value, pair: Value, stop_with: Callable[[Value], Value]) -> Value:
        position, item = pair
        result = call_value(use.frame, use.node, test, (item,))
        found = presence(result) if use.name == "find_map" else Maybe(as_condition(result), item)
        hit = negate(found.present) if use.name == "all" else found.present
        return use.frame.branch(
            hit, lambda: stop_with(some(position if use.name == "position" else found.value)), lambda: total
        )

    result = presence(_folded(use, staged(source, ("enumerate", None)), NONE, advance))
    return result.present if use.name == "any" else negate(result.present) if use.name == "all" else result


def _length(use: Use, source: Value) -> Value:
    """Of the list or range that it starts from. One with no end counts as known."""
    start = source.source if type(source) is Iter else source
    if type(start) is Range:
        return 0 if start.end is None else view_of(use.frame, use.node, start).length
    return 1 if type(start) in (Maybe, Choice, Iter) else length_of(start)


def _summary(use: Use, source: Value) -> Sym:
    """Named after the list, which says more than an unknown would."""
    start = source.source if type(source) is Iter else source
    is_plain = type(source) is not Iter or not source.stages
    rest = (
        ()
        if is_plain and use.name in ("sum", "product", "min", "max")
        else (Sym("name", ("…", use.frame.code, use.node.start)),)
    )
    declared = Type(
        "bool" if use.name in ("any", "all") else "usize" if use.name in ("sum", "product", "count") else "Option"
    )
    return Sym("method", (flat(start), use.name, *rest), declared)


@method("iterator", "sum", "product", "min", "max", "count", "len")
def _reduce(use: Use, source: Value) -> Value:
    def reduced(items: Value) -> Value:
        known = items_of(items)
        if use.name in ("count", "len") and type(items) is not Sym:
            return length_of(items)
        if known is None:
            return _summary(use, source)
        if use.name in ("min", "max") and not known:
            return NONE
        operator = {"sum": "+", "product": "*"}.get(use.name, use.name)
        total = known[0] if known else int(operator == "*")
        for item in known[1:]:
            total = spread(compute, operator, total, item)
        return some(total) if use.name in ("min", "max") else total

    return spread(reduced, collected(use.frame, use.node, source))


@method("iterator", "next", "nth", "last", "next_back")
def _pick(use: Use, source: Value, position: Value = 0) -> Value:
    frame = use.frame
    view = view_of(frame, use.node, source)
    if use.name in ("last", "next_back"):
        position = compute("-", view.length, 1)
        use.update(staged(source, ("take", position)))
        is_there = compute(">", view.length, 0)
    else:
        use.update(_skipped(source, spread(compute, "+", position, 1)))
        is_there = view.length is None or compute(">", view.length, flat(position))
    return frame.branch(as_condition(is_there), lambda: some(view.at(flat(position))), lambda: NONE)


def _skipped(source: Value, count: Value) -> Iter:
    if type(source) is Iter and source.stages and source.stages[-1][0] == "skip":
        return Iter(source.source, (*source.stages[:-1], ("skip", spread(compute, "+", source.stages[-1][1], count))))
    return staged(source, ("skip", count))


@method("iterator", "unzip")
def _unzip(use: Use, source: Value) -> Value:
    def column(items: Value, name: str) -> Value:
        if type(items) is Repeated:
            return Repeated(items.index, field_of(use.frame, items.item, name))
        return Seq(tuple(field_of(use.frame, pair, name) for pair in items.items)) if type(items) is Seq else items

    pairs = collected(use.frame, use.node, source)
    return spread(column, pairs, "0"), spread(column, pairs, "1")


@method("iterator", "contains")
def _range_contains(use: Use, span: Value, item: Value) -> Value:
    if type(span) is not Range:
        return NotImplemented
    below_end = span.end is None or as_condition(spread(compute, "<", item, span.end))
    return conj([as_condition(spread(compute, ">=", item, span.start)), below_end])

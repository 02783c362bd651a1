"""What takes the items of an iterator: loops, folds, searches, and `next`."""

from collections.abc import Callable, Hashable

from ...domain.arithmetic import compare, compute, is_integer
from ...domain.comparison import as_condition, as_maybe
from ...domain.conditions import conj, disj, negate
from ...domain.containers import as_size, items_of, length_of
from ...domain.dimensions import Size, add, subtract
from ...domain.display import as_scalar
from ...domain.joins import map_choices
from ...domain.numbers import FLOATS, INTEGERS, Float
from ...domain.rust_types import BOOL, USIZE, Type, head_of
from ...domain.symbols import HAS_BUILDER, HAS_REFS, Label, MethodResult, Symbol, bounded
from ...domain.values import (
    NONE,
    UNIT,
    Closure,
    Generator,
    Iter,
    Maybe,
    Range,
    Seq,
    Stage,
    Table,
    Value,
    flags_of,
    some,
)
from ...interpreter.builtins import BuiltinCall
from ...interpreter.conversion import settled_as
from ...interpreter.iteration import ITEM_BY_ITEM, collected, drive, staged
from ...interpreter.loops import Loop
from ...interpreter.operators import operate
from ...interpreter.parts import opened
from ...interpreter.places import plain, reachable
from ...interpreter.table import Builtins
from ...interpreter.views import as_count, has_effects, has_view, view_of
from .adaptors import iterator_of
from .collecting import transposed, until_absent
from .sorting import extreme

BUILTINS = Builtins()
Stop = Callable[[Value], Value]  # ends a fold with this total


@BUILTINS.method("iterator", "for_each")
def _for_each(call: BuiltinCall, source: Value, action: Value) -> Value:
    drive(call.frame, Loop(call.node), staged(iterator_of(call, source), Stage("map", action)), lambda _: None)
    return UNIT


@BUILTINS.method("iterator", "try_for_each")
def _try_for_each(call: BuiltinCall, source: Value, action: Value) -> Value:
    results = until_absent(call, staged(iterator_of(call, source, advances=True), Stage("map", action)))
    present = as_condition(map_choices(lambda items: transposed(call.frame, items).present, results))
    is_option = isinstance(results, Seq) and any(isinstance(one, Maybe) and not one.is_result for one in results.items)
    return Maybe(present, UNIT, not is_option)


def _folded(call: BuiltinCall, source: Value, initial: Value, step: Callable[[Value, Value, Stop], Value]) -> Value:
    """The step gets the total, an item, and a way to stop."""
    frame = call.frame
    slot = frame.new_cell(initial).slot
    label = f"fold {slot}"

    def stop_with(total: Value) -> Value:
        frame.slots[slot] = total
        frame.leave("break", label)

    def consume(item: Value) -> None:
        total = step(frame.slots[slot], item, stop_with)
        frame.slots[slot] = total

    def run() -> Value:
        drive(frame, Loop(call.node), source, consume)
        return UNIT

    frame.catch("break", (label,), run)
    return frame.slots.pop(slot)


@BUILTINS.method("iterator", "fold", takes="references")
def _fold(call: BuiltinCall, source: Value, initial: Value, step: Value) -> Value:
    return _folded(call, iterator_of(call, source), initial, lambda total, item, _: call.call(step, total, item))


@BUILTINS.method("iterator", "reduce")
def _reduce(call: BuiltinCall, source: Value, step: Value) -> Value:
    def advance(total: Value, item: Value, _: Stop) -> Value:
        before = as_maybe(total)
        return some(call.frame.branch(before.present, lambda: call.call(step, before.value, item), lambda: item))

    return _folded(call, iterator_of(call, source), NONE, advance)


@BUILTINS.method("iterator", "try_fold", takes="references")
def _try_fold(call: BuiltinCall, source: Value, initial: Value, step: Value) -> Value:
    def advance(total: Value, item: Value, stop_with: Stop) -> Value:
        before = as_maybe(total)
        result = opened(call.frame, call.call(step, before.value, item), True)
        after = Maybe(conj([before.present, result.present]), result.value, result.is_result)
        goes_on = result.present is not False if result.is_result else result.present
        return call.frame.branch(goes_on, lambda: after, lambda: stop_with(after))

    return _folded(call, iterator_of(call, source, advances=True), Maybe(True, initial, True), advance)


@BUILTINS.method("iterator", "find", "find_map", "position", "any", "all")
def _search(call: BuiltinCall, source: Value, test: Value) -> Value | None:
    frame, start = call.frame, _start_of(source)
    has_no_effects = not flags_of(reachable(frame, (test, source))) & (HAS_BUILDER | HAS_REFS)
    if has_no_effects and _has_unknown_length(call, start):
        return None if call.place else _summary(call, source, test)
    if (
        has_no_effects
        and call.name in ("any", "all")
        and (isinstance(start, Table) or (isinstance(start, Seq) and start.is_shuffled))
    ):
        answers = collected(frame, call.node, staged(source, Stage("map", test)))
        if call.place or not isinstance(answers, Seq):
            return None
        return (disj if call.name == "any" else conj)(map(as_condition, answers.items))

    def advance(total: Value, pair: Value, stop_with: Stop) -> Value:
        assert isinstance(pair, tuple)
        position, item = pair
        result = call.call(test, item)
        found = opened(frame, result) if call.name == "find_map" else Maybe(as_condition(result), item)
        is_hit = negate(found.present) if call.name == "all" else found.present
        return frame.branch(
            is_hit, lambda: stop_with(some(position if call.name == "position" else found.value)), lambda: total
        )

    result = as_maybe(
        _folded(call, staged(iterator_of(call, source, advances=True), Stage("enumerate")), NONE, advance)
    )
    if call.name in ("any", "all"):
        return result.present if call.name == "any" else negate(result.present)
    return result


def _start_of(source: Value) -> Value:
    return source.source if isinstance(source, Iter) else source


def _has_unknown_length(call: BuiltinCall, start: Value) -> bool:
    return has_view(call.frame, start) and isinstance(view_of(call.frame, call.node, start).length, Symbol)


def _summary(call: BuiltinCall, source: Value, *args: Value) -> Symbol:
    """Named after the list, which says more than an unknown would."""
    is_plain = not args and not (isinstance(source, Iter) and source.stages) and call.name not in ("count", "len")
    rest = () if is_plain else (Label("…", hash(_apart_from_code((source, *args)))),)
    declared = {"any": BOOL, "all": BOOL, **dict.fromkeys(("sum", "product", "count", "len"), USIZE)}.get(call.name)
    if call.name in ("sum", "product"):
        declared = call.generic or call.expected or USIZE
    return bounded(MethodResult(as_scalar(_start_of(source)), call.name, rest, declared=declared or Type("Option")))


def _apart_from_code(value: Value) -> Hashable:
    """A closure by its place, so that an edit elsewhere in its function leaves the result as it was."""
    if isinstance(value, Closure):
        return value.home, value.node.ordinal, value.generics, _apart_from_code(value.captured)
    if isinstance(value, Iter):
        return tuple(stage.name for stage in value.stages), _apart_from_code(value.children)
    return tuple(map(_apart_from_code, value)) if isinstance(value, tuple) else value


@BUILTINS.method("iterator", "len")
def _length(call: BuiltinCall, source: Value) -> Value | None:
    length = view_of(call.frame, call.node, source).length if has_view(call.frame, source) else None
    return None if length is None else as_count(length)


@BUILTINS.method("iterator", "sum", "product", "min", "max", "count")
def _total(call: BuiltinCall, source: Value) -> Value:
    def total_of(items: Value) -> Value:
        if call.name == "count" and not isinstance(items, Symbol):
            return length_of(items)
        known = items.items if isinstance(items, Seq) else items_of(items)
        if known is None:
            is_repeatable = not flags_of(source) & HAS_REFS
            return _summary(call, source) if is_repeatable else call.unknown()
        numbers = [plain(call.frame, item) for item in known]
        if call.name in ("min", "max"):
            return extreme(call, items) or _extreme_size(call, numbers)
        is_order_free = not (isinstance(items, Seq) and items.is_shuffled and isinstance(numbers[0], Float))
        return _accumulated(call, numbers) if is_order_free else call.unknown()

    return call.frame.each_choice(collected(call.frame, call.node, iterator_of(call, source)), total_of)


def _extreme_size(call: BuiltinCall, numbers: list[Value]) -> Value:
    if not all(is_integer(as_scalar(number)) for number in numbers):
        return call.unknown()
    result = numbers[0]
    for number in numbers[1:]:
        result = map_choices(compute, call.name, result, number)
    return some(result)


def _accumulated(call: BuiltinCall, numbers: list[Value]) -> Value:
    declared = call.generic or call.expected
    is_numeric = declared is None or head_of(declared) in INTEGERS or head_of(declared) in FLOATS
    if not is_numeric or any(isinstance(number, Maybe) for number in numbers) or (declared is None and not numbers):
        return call.unknown()
    sign, neutral = ("+", 0) if call.name == "sum" else ("*", 1)
    if not numbers and head_of(declared) in FLOATS and sign == "+":
        return call.unknown()  # its sign differs between releases of Rust
    total = settled_as(call.frame, call.node, numbers[0] if numbers else neutral, declared)
    for number in numbers[1:]:
        total = operate(call.frame, call.node, sign, total, number)
    return total


@BUILTINS.method("iterator", "last")
def _last(call: BuiltinCall, source: Value) -> Value:
    source = iterator_of(call, source)
    if has_view(call.frame, source) and not has_effects(staged(source).stages):
        return _first(call, staged(source, Stage("rev")))
    return _folded(call, source, NONE, lambda total, item, _: some(item))


def _first(call: BuiltinCall, source: Value) -> Value:
    frame = call.frame
    if not has_view(frame, source):
        return _folded(call, source, NONE, lambda total, item, stop_with: stop_with(some(item)))
    view = view_of(frame, call.node, source)
    return frame.branch(view.length is None or compare(">", view.length, 0), lambda: some(view.at(0)), lambda: NONE)


@BUILTINS.method("iterator", "next", "nth", "peek")
def _next(call: BuiltinCall, source: Value, position: Value = 0) -> Value | None:
    """An iterator that is kept must give the right items afterwards, without running a closure twice for one item."""
    iterator, count = staged(source), as_size(position)
    is_by_position = has_view(call.frame, iterator)
    is_pure = not has_effects(iterator.stages) and (is_by_position or not flags_of(iterator) & HAS_REFS)
    keeps_own_state = isinstance(iterator.source, Generator) and all(
        one.name in ITEM_BY_ITEM for one in iterator.stages
    )
    if not is_pure and (call.name == "peek" or not (call.place is None or is_by_position or keeps_own_state)):
        return None
    item = _first(call, iterator if count == 0 else staged(iterator, Stage("skip", count)))
    if call.name != "peek" and not keeps_own_state:
        call.update(_advanced(source, add(count, 1)))
    return item


@BUILTINS.method("iterator", "next_back")
def _next_back(call: BuiltinCall, source: Value) -> Value | None:
    length = view_of(call.frame, call.node, source).length if has_view(call.frame, source) else None
    if length is None:
        return None
    item = _first(call, staged(source, Stage("rev")))
    call.update(staged(source, Stage("take", 0 if length == 0 else subtract(length, 1))))
    return item


def _advanced(source: Value, count: Size) -> Value:
    if isinstance(source, Range) and source.end is None and isinstance(source.start, (int, Symbol)):
        return Range(add(source.start, count), None, source.item_type)
    if isinstance(source, Iter) and source.stages and source.stages[-1].name == "advance":
        *stages, last = source.stages
        return Iter(source.source, (*stages, Stage("advance", add(as_size(last.argument), count))))
    return staged(source, Stage("advance", count))

"""Feeds the items of an iterator to a consumer, and the rule for `for`, `while` and `loop`."""

from collections.abc import Callable
from typing import NamedTuple

from ...project.definitions import Adt
from ...syntax import ir
from ...syntax.declarations import TUPLE
from ..domain.arithmetic import add, compute, multiply, subtract
from ..domain.equality import as_condition, equals, presence
from ..domain.logic import disj, negate
from ..domain.structure import flat, refuse_speculation, spread
from ..domain.values import Builder, Choice, Closure, Iter, Maybe, Range, Repeated, Seq, Struct, Sym, Table, Type, Value
from .calls import call_value, lose
from .frame import Frame, rule
from .loops import Body, Loop, repeat
from .methods import call_method
from .patterns import match_pattern
from .registry import Use
from .symbols import MAX_ITEMS, item_of, items_of, length_of

Stage = tuple[str, Value]
_BY_POSITION = frozenset(
    {"map", "enumerate", "zip", "rev", "skip", "take", "step_by", "windows", "chunks", "chunks_exact", "cycle"}
)
_MAX_GUARDED = 32  # items of a known list, each under the condition that the iterator gets that far


class View(NamedTuple):
    """Items by their position."""

    length: Value  # None if it has no end
    at: Callable[[Value], Value]
    first: Value = 0  # where the loop's index starts, so that `for i in 2..n` shows `{i}`
    most: int | None = None  # a known bound on the length


@rule(ir.Loop)
def _loop(frame: Frame, node: ir.Loop) -> Value:
    labels = (None, node.label)

    def one_pass(item: Value) -> None:
        match_pattern(frame, node.pattern, item)
        frame.catch("continue", labels, lambda: frame.eval(node.body))

    def run() -> Value:
        loop = Loop(node, "i", node.inner_slots, node.appended)
        if node.source is None:
            repeat(frame, loop, 0, None, one_pass)
            return frame.leave("break", None, frame.unknown(node, "the value of a `loop`"))
        source = frame.eval(node.source)
        if type(source) is Struct and isinstance(source.kind, Adt):
            source = call_method(Use(frame, node, "into_iter"), source, ())
        drive(frame, loop, source, one_pass, node.pattern)
        return ()

    if frame.is_patient and not frame.loops:
        return _remembered(frame, node, lambda: frame.catch("break", labels, run))
    return frame.catch("break", labels, run)


def _remembered(frame: Frame, node: ir.Loop, run: Callable[[], Value]) -> Value:
    """A long loop that only computes gives every layer the same result."""
    mentions = frame.code.body.mentions
    slots = sorted(
        {slot for slot, start, _ in mentions if node.start <= start < node.end and slot not in node.inner_slots}
    )
    key, results = (node, frame.guard, *(frame.slots[slot] for slot in slots)), frame.evaluator.loop_results
    if key not in results:
        before = frame.snapshot().lengths, len(frame.calls)
        value = run()
        if before != (frame.snapshot().lengths, len(frame.calls)):
            return value
        results[key] = value, *(frame.slots[slot] for slot in slots)
    value, *changed = results[key]
    for slot, new in zip(slots, changed, strict=True):
        frame.slots[slot] = new
    return value


def collected(frame: Frame, node: ir.Located, iterable: Value) -> Value:
    """All the items, as a list."""
    if type(iterable) in (Seq, Repeated):
        return iterable
    slot = frame.temporary(Seq(()))

    def push(item: Value) -> None:
        frame.slots[slot] = spread(lambda items: pushed(frame, node, items, item), frame.slots[slot])

    drive(frame, Loop(node, appended=frozenset({slot})), iterable, push)
    items = frame.slots[slot]
    del frame.slots[slot:]
    return items


def pushed(frame: Frame, node: ir.Located, items: Value, item: Value) -> Value:
    known = items_of(items)
    if known is not None and len(known) < MAX_ITEMS:
        return Seq((*known, item))
    lose(frame, node, (items, item), "a list whose length is not known")
    return frame.unknown(node, "a list whose length is not known", Type("Vec"))


def drive(frame: Frame, loop: Loop, iterable: Value, consume: Body, pattern: ir.Pattern | None = None) -> None:
    """The pattern, if there is one, only names the index."""
    source, stages = (iterable.source, iterable.stages) if type(iterable) is Iter else (iterable, ())
    if type(source) is Choice or type(source) is Iter:
        frame.each_choice(source, lambda one: drive(frame, loop, staged(one, *stages), consume, pattern))
        return
    direct = (
        0
        if type(source) is Maybe
        else next((n for n, (name, _) in enumerate(stages) if name not in _BY_POSITION), len(stages))
    )
    if direct < len(stages):
        _drive_last_stage(frame, loop, Iter(source, stages[:-1]), stages[-1], consume)
    elif type(source) is Maybe:
        frame.branch(source.present, lambda: consume(source.value), tuple)
    else:
        _drive_view(
            frame,
            loop._replace(name=_index_name(source, stages, pattern)),
            view_of(frame, loop.node, iterable),
            consume,
        )


def staged(iterable: Value, *stages: Stage) -> Iter:
    return Iter(iterable.source, iterable.stages + stages) if type(iterable) is Iter else Iter(iterable, stages)


def _drive_view(frame: Frame, loop: Loop, view: View, consume: Body) -> None:
    if type(view.length) is Sym and view.most is not None and view.most <= _MAX_GUARDED:

        def if_reached(position: Value) -> None:
            frame.branch(as_condition(compute(">", view.length, position)), lambda: consume(view.at(position)), tuple)

        repeat(frame, loop, 0, view.most, if_reached)
        return
    end = None if view.length is None else add(view.first, view.length)
    repeat(
        frame,
        loop,
        view.first,
        end,
        lambda index: consume(view.at(subtract(index, view.first) if view.first else index)),
    )


def _index_name(source: Value, stages: tuple[Stage, ...], pattern: ir.Pattern | None) -> str:
    """The variable that the code binds to the position or to the range's value."""
    shaping: list[str] = []
    for name, argument in stages:
        if name == "map":
            pattern = next(iter(argument.node.parameters), None) if type(argument) is Closure else None
            break
        shaping.append(name)
    for name in reversed(shaping):
        if name in ("enumerate", "zip"):
            pattern = pattern.items[0] if type(pattern) is ir.Sequence and pattern.items else None
        if name in ("enumerate", "rev", "step_by", "skip"):
            return pattern.name if name == "enumerate" and type(pattern) is ir.Bind else "i"
    return pattern.name if type(source) is Range and type(pattern) is ir.Bind else "i"


def view_of(frame: Frame, node: ir.Located, iterable: Value) -> View:
    kind = type(iterable)
    if kind is Iter:
        if type(iterable.source) in (Maybe, Choice) or any(name not in _BY_POSITION for name, _ in iterable.stages):
            return view_of(frame, node, collected(frame, node, iterable))
        view = view_of(frame, node, iterable.source)
        for name, argument in iterable.stages:
            view = _adapted(frame, node, view, name, argument)
        return view
    if kind is Range:
        start, end = flat(iterable.start), None if iterable.end is None else flat(iterable.end)
        return View(None if end is None else _less(end, start), lambda position: add(start, position), start)
    if kind is Table:
        iterable = Seq(tuple(entry[0] if iterable.is_set else entry for entry in iterable.entries))
    elif kind is Sym and iterable.type and iterable.type.head == "HashMap":
        iterable = iterable.typed(Type("Vec", (Type(TUPLE, iterable.type.args),)))
    elif kind not in (Seq, Repeated, Sym, Choice):
        lose(frame, node, (iterable,), "an iterator that is not followed", quiet=kind is Builder)
        iterable = frame.unknown(node, "an iterator that is not followed")
    length = flat(length_of(iterable))
    most = length if type(length) is int else None
    return View(length, lambda position: spread(lambda one: item_of(frame, one, position), iterable), 0, most)


def _less(length: Value, count: Value) -> Value:
    rest = subtract(length, count)
    return max(rest, 0) if type(rest) is int else rest


def _shorter(a: Value, b: Value) -> Value:
    return b if a is None else a if b is None or a == b else compute("min", a, b)


def _adapted(frame: Frame, node: ir.Located, view: View, name: str, argument: Value) -> View:
    length, at = view.length, view.at
    if name == "map":
        return view._replace(at=lambda position: call_value(frame, node, argument, (at(position),)))
    if name == "enumerate":
        return View(length, lambda position: (position, at(position)), 0, view.most)
    if name == "zip":
        other = view_of(frame, node, argument)
        most = _shorter(view.most, other.most)
        return View(
            _shorter(length, other.length), lambda position: (at(position), other.at(position)), view.first, most
        )
    if name == "rev":
        return View(length, lambda position: at(subtract(subtract(length, 1), position)))
    if name == "cycle":
        return View(None, lambda position: at(compute("%", position, length)))
    count = flat(argument)
    if name == "take":
        return view._replace(length=_shorter(length, count))
    if name == "skip":
        return View(length and _less(length, count), lambda position: at(add(position, count)), add(view.first, count))
    if name == "step_by":
        return View(length and compute("div_ceil", length, count), lambda position: at(multiply(position, count)))
    if name == "windows":
        return View(_less(add(length, 1), count), lambda position: _run(frame, node, view, position, count))
    chunks = compute("div_ceil" if name == "chunks" else "/", length, count)
    return View(chunks, lambda position: _run(frame, node, view, multiply(position, count), count, name == "chunks"))


def _run(frame: Frame, node: ir.Located, view: View, start: Value, count: Value, may_be_short: bool = False) -> Value:
    """Neighbouring items, as a list."""
    size = _shorter(count, subtract(view.length, start)) if may_be_short else count
    if type(size) is int and size <= _MAX_GUARDED:
        return Seq(tuple(view.at(add(start, offset)) for offset in range(size)))
    refuse_speculation(size)
    return frame.unknown(node, "a part of a list whose length is not known", Type("Vec"))


def _drive_last_stage(frame: Frame, loop: Loop, inner: Iter, stage: Stage, consume: Body) -> None:
    """For the adaptors that take items as they come, and all those after one."""
    name, argument = stage
    node = loop.node
    if name in ("rev", "cycle", "windows", "chunks", "chunks_exact"):
        drive(frame, loop, Iter(collected(frame, node, inner), (stage,)), consume)
        return
    if name == "chain":
        drive(frame, loop, inner, consume)
        drive(frame, loop, argument, consume)
        return
    label, state = f"{name} {len(frame.slots)}", frame.temporary(0)
    other = view_of(frame, node, argument) if name == "zip" else None

    def stop() -> Value:
        return frame.leave("break", label)

    def when(condition: Value, item: Value, otherwise: Callable[[], Value] = tuple) -> None:
        frame.branch(as_condition(condition), lambda: consume(item), otherwise)

    def by_position(item: Value) -> None:
        position = frame.slots[state]
        frame.slots[state] = spread(add, position, 1)
        if other:
            is_within = other.length is None or spread(compute, "<", position, other.length)
            frame.branch(as_condition(is_within), lambda: consume((item, other.at(flat(position)))), stop)
        elif name == "enumerate":
            consume((position, item))
        elif name == "skip":
            when(spread(compute, ">=", position, argument), item)
        elif name == "step_by":
            when(equals(spread(compute, "%", position, argument), 0), item)
        else:
            when(spread(compute, "<", position, argument), item, stop)
            frame.branch(equals(frame.slots[state], argument), stop, tuple)

    def by_function(item: Value) -> None:
        result = item if name == "flatten" else call_value(frame, node, argument, (item,))
        if name in ("flat_map", "flatten"):
            drive(frame, loop._replace(name="j"), result, consume)
        elif name in ("filter", "take_while"):
            when(result, item, stop if name == "take_while" else tuple)
        elif name in ("filter_map", "map_while"):
            maybe = presence(result)
            when(maybe.present, maybe.value, stop if name == "map_while" else tuple)
        elif name == "skip_while":
            frame.slots[state] = disj(
                [frame.slots[state] != 0 and as_condition(frame.slots[state]), negate(as_condition(result))]
            )
            when(frame.slots[state], item)
        else:
            consume(item if name == "inspect" else result)

    is_positional = name in ("zip", "enumerate", "skip", "step_by", "take")
    pattern = next(iter(argument.node.parameters), None) if type(argument) is Closure else None
    frame.catch(
        "break", (label,), lambda: drive(frame, loop, inner, by_position if is_positional else by_function, pattern)
    )
    del frame.slots[state:]

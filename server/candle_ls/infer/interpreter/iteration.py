"""Feeds the items of an iterator to a consumer.

Adaptors are lazy, as in Rust. As far as they go by position, the loop gets an index. Each adaptor after that wraps the
consumer instead, and keeps what it must remember in a cell, which is joined and widened like any variable.
"""

from collections.abc import Callable

from ...project.definitions import Adt
from ...syntax import ir
from ..domain.arithmetic import compare, compute
from ..domain.atoms import IsPresent
from ..domain.comparison import as_condition, equals, ordered
from ..domain.conditions import Condition, atoms, disj, negate
from ..domain.containers import as_size, entries_of, items_of, length_of, shuffled
from ..domain.dimensions import Size, add, subtract
from ..domain.growing_lists import of_length, with_item
from ..domain.joins import map_choices
from ..domain.numbers import Usize
from ..domain.symbols import Symbol
from ..domain.values import (
    NONE,
    UNIT,
    Choice,
    Closure,
    Generator,
    Iter,
    Maybe,
    Pending,
    Range,
    Ref,
    Repeated,
    Seq,
    Stage,
    Step,
    Struct,
    Table,
    Value,
    refs_in,
)
from ..limits import MAX_GUARDED_ITEMS, MAX_ITEMS
from .frame import Frame
from .listing import as_list
from .loops import Loop, changed_slots, repeat, unknown_list
from .parts import opened, own_method
from .places import followed, forget, load, plain, store
from .views import View, has_effects, has_view, unknown_items, view_of

Consumer = Callable[[Value], object]
ITEM_BY_ITEM = ("map", "filter", "filter_map", "inspect")  # so `rev` can go before them
_NEEDS_ALL_ITEMS = ("rev", "cycle", "windows", "chunks", "chunks_exact")


def staged(iterable: Value, *stages: Stage) -> Iter:
    return Iter(iterable.source, iterable.stages + stages) if isinstance(iterable, Iter) else Iter(iterable, stages)


def collected(frame: Frame, node: ir.Located, iterable: Value) -> Value:
    """All the items, as a list."""
    if isinstance(iterable, Iter) and not iterable.stages:
        iterable = iterable.source
    if isinstance(iterable, (Seq, Repeated)):
        return iterable
    slot = frame.new_cell(Seq(())).slot

    def push(item: Value) -> None:
        frame.slots[slot] = map_choices(lambda items: pushed(frame, node, items, item), frame.slots[slot])

    drive(frame, Loop(node, appended=frozenset({slot})), iterable, push)
    return frame.slots.pop(slot)


def pushed(frame: Frame, node: ir.Located, items: Value, item: Value) -> Value:
    known = items.items if isinstance(items, Seq) else items_of(items)
    if known is None and isinstance(items, Repeated) and frame.evaluator.follows_tensors:
        longer = with_item(items, item, frame.fresh_identity())
        return longer or of_length(unknown_list(frame, node, (items, item)), add(length_of(items), 1))
    if known is None or len(known) >= MAX_ITEMS:
        return unknown_list(frame, node, (items, item))
    return Seq((*known, item), isinstance(items, Seq) and items.is_shuffled)


def drive(frame: Frame, loop: Loop, iterable: Value, consume: Consumer, pattern: ir.Pattern | None = None) -> None:
    """The pattern, if there is one, only names the index."""
    source, stages = (iterable.source, iterable.stages) if isinstance(iterable, Iter) else (iterable, ())
    source = into_iterator(frame, loop.node, source)
    if isinstance(source, (Choice, Iter)):
        frame.each_choice(source, lambda one: _done(drive, frame, loop, staged(one, *stages), consume, pattern))
    elif has_view(frame, whole := Iter(source, stages)):
        named = loop._replace(name=_index_name(source, stages, pattern))
        _drive_view(frame, named, view_of(frame, loop.node, whole), consume)
    elif stages:
        _drive_last_stage(frame, loop, Iter(source, stages[:-1]), stages[-1], consume)
    elif isinstance(source, Maybe):
        frame.branch(source.present, lambda: _done(consume, source.value), tuple)
    elif isinstance(source, Generator):
        _drive_generator(frame, loop, source, consume)
    elif isinstance(source, Seq):
        _drive_shuffled(frame, loop, source, consume)
    else:
        _drive_view(frame, loop, view_of(frame, loop.node, source), consume)


def _done(action: Callable[..., object], *args: object) -> Value:
    action(*args)
    return UNIT


def into_iterator(frame: Frame, node: ir.Located, source: Value) -> Value:
    """A `&mut` to a container gives references to its items, and one to an iterator advances that."""
    if isinstance(source, Pending):
        return as_list(frame, plain(frame, source))
    if isinstance(source, Table):
        return entries_of(source)
    if isinstance(source, Maybe) and may_be_an_iterator(source):
        return unknown_items(frame, node, source)
    if isinstance(source, Struct) and isinstance(source.kind, Adt):
        if own_method(frame, source, "next"):
            return Generator("next", frame.new_cell(source))
        return staged(frame.call_method(node, "into_iter", source))
    if not isinstance(source, Ref):
        return source
    place, content = followed(frame, source)
    if not isinstance(place, Ref):
        return unknown_items(frame, node, source)
    if isinstance(content, (Iter, Range)) or own_method(frame, content, "next"):
        return Generator("next", place)
    if isinstance(content, Maybe):
        return Maybe(content.present, place.then(Step("payload")))
    if isinstance(content, Table):
        return shuffled([(key, place.then(Step("entry", key))) for key in content.keys], content.is_hashed)
    if isinstance(content, Symbol):
        forget(frame, place, "a list whose items a loop may change")
        return content
    return place if has_view(frame, place) else unknown_items(frame, node, place)


def may_be_an_iterator(maybe: Maybe) -> bool:
    """The `map` of a value whose type is not known is taken for an `Option`'s."""
    return any(isinstance(one, IsPresent) and not one.subject.type for one in atoms(maybe.present))


def _drive_view(frame: Frame, loop: Loop, view: View, consume: Consumer) -> None:
    length = view.length
    if isinstance(length, Symbol) and view.most is not None and view.most <= MAX_GUARDED_ITEMS:

        def if_reached(position: Size) -> None:
            frame.branch(compare(">", length, position), lambda: _done(consume, view.at(position)), tuple)

        repeat(frame, loop, 0, view.most, if_reached)
    else:
        end = None if length is None else add(view.first, length)
        repeat(frame, loop, view.first, end, lambda index: consume(view.at(subtract(index, view.first))))


def _drive_generator(frame: Frame, loop: Loop, generator: Generator, consume: Consumer) -> None:
    label = f"generator {frame.fresh_identity()}"

    def one_pass(_: Size) -> None:
        item = pull(frame, loop.node, generator)
        frame.branch(item.present, lambda: _done(consume, item.value), lambda: frame.leave("break", label))

    frame.catch("break", (label,), lambda: _done(repeat, frame, loop, 0, None, one_pass))


def pull(frame: Frame, node: ir.Located, generator: Generator) -> Maybe:
    if generator.how == "next":
        return opened(frame, frame.call_method(node, "next", generator.state))
    if generator.how == "call":
        return opened(frame, frame.call(node, generator.function))
    item = opened(frame, load(frame, generator.state))
    store(
        frame,
        generator.state,
        frame.branch(item.present, lambda: frame.call(node, generator.function, item.value), lambda: NONE),
    )
    return item


def _drive_shuffled(frame: Frame, loop: Loop, items: Seq, consume: Consumer) -> None:
    """A `HashMap`'s order does not matter if the passes only add to lists and to maps, or change their own items."""
    before = frame.snapshot()

    def run() -> Value:
        _drive_view(frame, loop, view_of(frame, loop.node, Seq(items.items)), consume)
        return UNIT

    is_complete = frame.attempt(run) and len(frame.exits) == before.exits
    lent = {ref.slot for ref in refs_in(items)}  # each pass changes only its own item there
    changed = [
        (before.slots[slot], frame.slots[slot]) for slot in changed_slots(frame, loop, before) if slot not in lent
    ]
    if is_complete and all(
        isinstance(old, Table) and isinstance(new, Table) and old.keys != new.keys for old, new in changed
    ):
        for slot in loop.appended:
            if frame.slots[slot] is not before.slots[slot]:
                frame.slots[slot] = map_choices(_in_any_order, frame.slots[slot])
        return
    frame.restore(before)
    _drive_view(frame, loop, view_of(frame, loop.node, items), consume)


def _in_any_order(items: Value) -> Value:
    known = items_of(items)
    return items if known is None else shuffled(known)


def _index_name(source: Value, stages: tuple[Stage, ...], pattern: ir.Pattern | None) -> str:
    """The variable that the code binds to the position or to the range's value."""
    shaping: list[str] = []
    for name, argument in stages:
        if name == "map":
            pattern = _first_parameter(argument)
            break
        shaping.append(name)
    for name in reversed(shaping):
        if name in ("enumerate", "zip"):
            pattern = pattern.items[0] if isinstance(pattern, ir.Sequence) and pattern.items else None
        if name in ("enumerate", "rev", "step_by", "skip"):
            return pattern.name if name == "enumerate" and isinstance(pattern, ir.Bind) else "i"
    return pattern.name if isinstance(source, Range) and isinstance(pattern, ir.Bind) else "i"


def _first_parameter(function: Value) -> ir.Pattern | None:
    return next(iter(function.node.parameters), None) if isinstance(function, Closure) else None


def _drive_last_stage(frame: Frame, loop: Loop, inner: Iter, stage: Stage, consume: Consumer) -> None:
    if stage.name == "rev" and inner.stages and inner.stages[-1].name in ITEM_BY_ITEM:
        drive(frame, loop, Iter(inner.source, (*inner.stages[:-1], stage, inner.stages[-1])), consume)
    elif stage.name in _NEEDS_ALL_ITEMS:
        items = (
            unknown_items(frame, loop.node, inner) if has_effects(inner.stages) else collected(frame, loop.node, inner)
        )
        frame.each_choice(items, lambda one: _done(drive, frame, loop, _restaged(frame, loop, one, stage), consume))
    elif stage.name == "chain":
        drive(frame, loop, inner, consume)
        drive(frame, loop, stage.argument, consume)
    else:
        adaptor = _Adaptor(frame, loop, stage, consume)
        frame.catch("break", (adaptor.label,), lambda: adaptor.run(inner))
        del frame.slots[adaptor.state.slot]


def _restaged(frame: Frame, loop: Loop, items: Value, stage: Stage) -> Value:
    if isinstance(items, Seq) and items.is_shuffled and stage.name == "rev":
        return items
    return Iter(items if has_view(frame, items) else unknown_items(frame, loop.node, items), (stage,))


class _Adaptor:
    """One that takes items as they come."""

    def __init__(self, frame: Frame, loop: Loop, stage: Stage, consume: Consumer) -> None:
        self._frame, self._loop, self._consume = frame, loop, consume
        self._name, self._argument = stage
        self._other: View | None = None
        initial: Value = False if self._name == "skip_while" else Usize(0)
        if self._name == "zip" and has_view(frame, self._argument):
            self._other = view_of(frame, loop.node, self._argument)
        elif self._name == "zip":
            initial = staged(into_iterator(frame, loop.node, self._argument))
        self.state = frame.new_cell(initial)
        self.label = f"{self._name} {self.state.slot}"

    def run(self, inner: Iter) -> Value:
        if self._name == "take":
            self._frame.branch(equals(self._argument, 0), self._stop, tuple)
        is_by_position = self._name in ("enumerate", "skip", "advance", "step_by", "take", "zip")
        step = self._by_position if is_by_position else self._by_function
        drive(self._frame, self._loop, inner, step, _first_parameter(self._argument))
        return UNIT

    def _stop(self) -> Value:
        self._frame.leave("break", self.label)

    def _give(self, condition: Condition, item: Callable[[], Value], or_stop: bool = False) -> None:
        self._frame.branch(condition, lambda: _done(self._consume, item()), self._stop if or_stop else tuple)

    def _by_position(self, item: Value) -> None:
        frame, name, other = self._frame, self._name, self._other
        if name == "zip" and other is None:
            theirs = opened(frame, frame.call_method(self._loop.node, "next", self.state))
            self._give(theirs.present, lambda: (item, theirs.value), or_stop=True)
            return
        position = load(frame, self.state)
        store(frame, self.state, map_choices(compute, "+", position, 1))
        if other:
            is_within = other.length is None or ordered("<", position, other.length)
            self._give(
                is_within, lambda: (item, frame.each_choice(position, lambda at: other.at(as_size(at)))), or_stop=True
            )
        elif name == "enumerate":
            self._consume((position, item))
        elif name == "step_by":
            self._give(equals(map_choices(compute, "%", position, self._argument), 0), lambda: item)
        elif name == "take":
            self._consume(item)
            frame.branch(equals(load(frame, self.state), self._argument), self._stop, tuple)
        else:
            self._give(ordered(">=", position, self._argument), lambda: item)

    def _by_function(self, item: Value) -> None:
        frame, name = self._frame, self._name
        if name == "skip_while":
            has_begun = as_condition(load(frame, self.state))
            skips = frame.branch(has_begun, lambda: False, lambda: frame.call(self._loop.node, self._argument, item))
            has_begun = disj([has_begun, negate(as_condition(skips))])
            store(frame, self.state, has_begun)
            self._give(has_begun, lambda: item)
            return
        if name == "scan":
            assert isinstance(self._argument, tuple)
            state, function = self._argument
            result = frame.call(self._loop.node, function, state, item)
        else:
            result = item if name == "flatten" else frame.call(self._loop.node, self._argument, item)
        if name in ("flat_map", "flatten"):
            drive(frame, self._loop._replace(name="j"), result, self._consume)
        elif name in ("filter", "take_while"):
            self._give(as_condition(result), lambda: item, or_stop=name == "take_while")
        elif name in ("filter_map", "map_while", "scan"):
            maybe = opened(frame, result)
            self._give(maybe.present, lambda: maybe.value, or_stop=name != "filter_map")
        else:
            self._consume(item if name == "inspect" else result)

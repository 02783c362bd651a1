"""Iterators whose items can be had by their position, so that a loop over them has an index."""

from collections.abc import Callable
from typing import NamedTuple

from ...syntax import ir
from ...syntax.declarations import TUPLE
from ..domain.arithmetic import WIDE_ENOUGH, compute
from ..domain.containers import as_size, entries_of, length_of
from ..domain.dimensions import Size, add, multiply, subtract
from ..domain.numbers import INTEGERS, Char, Usize
from ..domain.rust_types import MAPS, VEC, Type, head_of
from ..domain.sizes import maximum, positive_in
from ..domain.symbols import HAS_BUILDER, HAS_REFS, SPECULATIVE_SHIFT, Symbol, refuse_speculation
from ..domain.values import (
    Builder,
    Choice,
    Iter,
    Range,
    Ref,
    Repeated,
    Seq,
    Stage,
    Step,
    Table,
    Tensor,
    Value,
    flags_of,
)
from ..limits import MAX_GUARDED_ITEMS, MAX_ITEMS
from .frame import Frame
from .parts import item_of
from .places import load, unknown_from

# "advance" is a `skip` over items that have been taken already.
_BY_POSITION = frozenset({"map", "enumerate", "zip", "rev", "skip", "advance", "take", "step_by", "cycle"})
_BY_POSITION |= {"windows", "chunks", "chunks_exact"}


class View(NamedTuple):
    length: Size | None  # None if it has no end
    at: Callable[[Size], Value]
    first: Size = 0  # where the loop's index starts, so that `for i in 2..n` shows `{i}`
    most: int | None = None  # a known bound on the length


def has_effects(stages: tuple[Stage, ...]) -> bool:
    """Whether it matters which items the closures are called for."""
    arguments = (stage.argument for stage in stages if stage.name != "zip" or not isinstance(stage.argument, Seq))
    return any(flags_of(argument) & (HAS_REFS | HAS_BUILDER) for argument in arguments)


def has_view(frame: Frame, iterable: Value) -> bool:
    if isinstance(iterable, Ref):
        content = load(frame, iterable)
        # A loop that may end early leaves a stack of layers as one of several.
        lists = content.alternatives if isinstance(content, Choice) and frame.evaluator.follows_tensors else [content]
        return all(isinstance(one, (Seq, Repeated)) and has_view(frame, one) for one in lists)
    if isinstance(iterable, Table):
        iterable = entries_of(iterable)
    if not isinstance(iterable, Iter):
        return isinstance(iterable, (Range, Repeated, Symbol)) or (
            isinstance(iterable, Seq) and not iterable.is_shuffled
        )
    for number, (name, argument) in enumerate(iterable.stages):
        if name not in _BY_POSITION or (name == "zip" and not has_view(frame, argument)):
            return False
        if name in ("skip", "step_by") and has_effects(iterable.stages[:number]):
            return False  # the closures also run for the items that are passed over
        is_reversed_later = any(later.name == "rev" for later in iterable.stages[number:])
        if name in ("take", "zip") and is_reversed_later and has_effects(iterable.stages[:number]):
            return False  # and for those that are cut off
    return has_view(frame, iterable.source)


def view_of(frame: Frame, node: ir.Located, iterable: Value) -> View:
    """For what `has_view`. Anything else is taken as a list that is not known."""
    if isinstance(iterable, Iter):
        view = view_of(frame, node, iterable.source)
        for stage in iterable.stages:
            view = _adapted(frame, node, view, stage)
        return view
    if isinstance(iterable, Range):
        return _range_view(frame, iterable)
    if isinstance(iterable, Ref):
        place = iterable
        content = load(frame, place)
        if isinstance(content, Choice) and isinstance(count := length_of(content), int):
            return View(count, lambda at: place.then(Step("item", at)), 0, count)
        return view_of(frame, node, content)._replace(at=lambda at: place.then(Step("item", at)))
    items = entries_of(iterable) if isinstance(iterable, Table) else iterable
    if isinstance(items, Symbol) and items.type and items.type.head in MAPS:
        items = items.typed(Type("Vec", (Type(TUPLE, items.type.args),)))
    elif not has_view(frame, items):
        items = unknown_items(frame, node, items)
    length = length_of(items)
    return View(length, lambda at: item_of(frame, items, at), 0, length if isinstance(length, int) else None)


def unknown_items(frame: Frame, node: ir.Located, iterable: Value) -> Symbol:
    is_a_map = isinstance(iterable, Builder)
    return unknown_from(frame, node, (iterable,), "an iterator that is not followed", quiet=is_a_map)


def _range_view(frame: Frame, span: Range) -> View:
    if isinstance(span.start, str) and isinstance(span.end, str):
        letters = range(ord(span.start), ord(span.end))
        return View(len(letters), lambda at: Char(chr(letters[at])) if isinstance(at, int) else _needs_value(at))
    start, kind = as_size(span.start), INTEGERS.get(head_of(span.item_type))

    def at(position: Size) -> Value:
        number = add(start, position)
        if kind and kind.bits < WIDE_ENOUGH:
            refuse_speculation(number)  # an index is taken not to overflow
        return kind(number) if kind and isinstance(number, int) else number

    return View(None if span.end is None else _less(frame, as_size(span.end), start), at, start)


def _needs_value(position: Symbol) -> Value:
    refuse_speculation(position)
    return compute("char", position)


def _less(frame: Frame, length: Size, count: Size) -> Size:
    """`3..seq` may be empty, and a tensor that is made from it then has no negative size. `1..seq` starts in time."""
    rest = subtract(length, count)
    if isinstance(rest, int):
        return max(rest, 0)
    if not frame.evaluator.follows_tensors or count in (0, 1) or rest.flags >> SPECULATIVE_SHIFT:
        return rest
    return subtract(maximum(length, count, positive_sizes(frame)), count)


def positive_sizes(frame: Frame) -> set[Symbol]:
    """The tensors that a function is given are not empty."""
    shapes = (arg.shape for arg in frame.key.args or () if isinstance(arg, Tensor) and isinstance(arg.shape, tuple))
    return positive_in(size for shape in shapes for size in shape)


def _shorter(a: Size | None, b: Size | None) -> Size | None:
    if a is None or b is None or a == b:
        return b if a is None else a
    return as_size(compute("min", a, b))


def as_count(position: Size) -> Size:
    return Usize(position) if isinstance(position, int) else position


def _adapted(frame: Frame, node: ir.Located, view: View, stage: Stage) -> View:
    (name, argument), length, at = stage, view.length, view.at
    if name == "map":
        return view._replace(at=lambda position: frame.call(node, argument, at(position)))
    if name == "enumerate":
        return View(length, lambda position: (as_count(position), at(position)), 0, view.most)
    if name == "zip":
        other = view_of(frame, node, argument)
        most = min((bound for bound in (view.most, other.most) if bound is not None), default=None)
        return View(
            _shorter(length, other.length), lambda position: (at(position), other.at(position)), view.first, most
        )
    count = as_size(argument) if name not in ("rev", "cycle") else 0
    if name == "take":
        return view._replace(length=_shorter(length, count))
    if name in ("skip", "advance"):
        rest = None if length is None else _less(frame, length, count)
        return View(rest, lambda position: at(add(position, count)), add(view.first, count))
    if name == "step_by":
        steps = None if length is None else as_size(compute("div_ceil", length, count))
        return View(steps, lambda position: at(multiply(position, count)))
    if length is None:
        return view
    if name == "rev":
        return View(length, lambda position: at(subtract(subtract(length, 1), position)))
    if name == "cycle":
        return view if length == 0 else View(None, lambda position: at(as_size(compute("%", position, length))))
    if name == "windows":
        return View(
            _less(frame, add(length, 1), count), lambda position: _neighbours(frame, node, view, position, count)
        )

    def chunk(position: Size) -> Value:
        start = multiply(position, count)
        return _neighbours(
            frame, node, view, start, _shorter(count, subtract(length, start)) if name == "chunks" else count
        )

    return View(as_size(compute("div_ceil" if name == "chunks" else "/", length, count)), chunk)


def _neighbours(frame: Frame, node: ir.Located, view: View, start: Size, count: Size | None) -> Value:
    if isinstance(count, int) and count <= (MAX_ITEMS if isinstance(start, int) else MAX_GUARDED_ITEMS):
        return Seq(tuple(view.at(add(start, offset)) for offset in range(count)))
    refuse_speculation(count)
    return frame.unknown(node, "a part of a list whose length is not known", VEC)

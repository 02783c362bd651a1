"""What `backward` would do if it started at a tensor: which variables get a gradient, and where the others are cut off.

Invariants kept here: unless a state is open, each variable that gets a gradient on some path is in `reached`; `sure`
and `failures` hold on every path; and a variable has cuts only while it is not reached, so they are the ones nearest to
the loss. Sources and stops come from the program's text, and a join only adds to `reached`, so widening ends.
"""

import re
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from ...project.definitions import Code
from .text import Key, pieces_of

_INDEX = re.compile(r"(?<![^.])\d+(?![^.])")


class Source(NamedTuple):
    """The variables that look alike. It holds no index of a layer, so that the layers of a stack stay equal."""

    origin: Hashable  # a VarMap's root, or the identity of a `Var`
    pattern: str | None  # of the keys
    shape: tuple[int, ...] | None


def source_of(origin: Hashable, key: Key | None, shape: object) -> Source:
    sizes = shape if isinstance(shape, tuple) and all(isinstance(size, int) for size in shape) else None
    if key is None:
        return Source(origin, None, sizes)
    text = "".join(piece if isinstance(piece, str) else "*" for piece in pieces_of(key))
    return Source(origin, _INDEX.sub("*", text), sizes)


class Written(NamedTuple):
    code: Code
    start: int
    end: int


class Stop(NamedTuple):
    """An operation that passes no gradient on, or whose backward fails."""

    operation: Written
    own: Written | None  # the operation or the nearest call that the user can change; None until the run gets there


class Gradient(NamedTuple):
    reached: frozenset[Source] = frozenset()
    sure: frozenset[Source] = frozenset()
    cuts: frozenset[tuple[Source, Stop]] = frozenset()
    failures: frozenset[Stop] = frozenset()
    is_open: bool = False  # it may reach any other variable too


CONSTANT = Gradient()
OPEN = Gradient(is_open=True)


def of_variable(source: Source) -> Gradient:
    return Gradient(frozenset([source]), frozenset([source]))


def combined(states: Iterable[Gradient]) -> Gradient:
    """Of a tensor that is computed from all of them."""
    total = CONSTANT
    for state in states:
        if total is CONSTANT:
            total = state
        elif state is not CONSTANT and state != total:
            total = _merged(total, state, total.sure | state.sure, total.failures | state.failures)
    return total


def joined(a: Gradient | None, b: Gradient | None) -> Gradient | None:
    """Of a tensor that is one of the two."""
    if a is b or a == b:
        return a
    a, b = a or OPEN, b or OPEN
    return _merged(a, b, a.sure & b.sure, a.failures & b.failures)


def _merged(a: Gradient, b: Gradient, sure: frozenset[Source], failures: frozenset[Stop]) -> Gradient:
    reached = a.reached | b.reached
    cuts = frozenset([cut for cut in a.cuts | b.cuts if cut[0] not in reached])
    return Gradient(reached, sure, cuts, failures, a.is_open or b.is_open)


def cut_at(state: Gradient, stop: Stop) -> Gradient:
    cuts = state.cuts | {(source, stop) for source in state.reached}
    return Gradient(cuts=cuts) if cuts else CONSTANT


def failing_at(state: Gradient, stop: Stop) -> Gradient:
    """`backward` visits an operation only if a variable is behind it."""
    return state._replace(failures=state.failures | {stop}) if state.sure else state


def with_stops(state: Gradient, moved: Callable[[Source | None, Stop], Stop]) -> Gradient:
    cuts = frozenset([(source, moved(source, stop)) for source, stop in state.cuts])
    return state._replace(cuts=cuts, failures=frozenset([moved(None, stop) for stop in state.failures]))

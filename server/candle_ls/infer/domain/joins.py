"""One value for two paths.

Invariants kept here: `join(c, a, b)` is `a` where `c` holds and `b` elsewhere, or else is unknown; and `widen(a, b)`
stands for both, and no longer changes when it is widened with more of the same.
"""

from collections.abc import Callable, Hashable, Iterator
from itertools import count

from ..limits import MAX_CHOICES, MAX_COMBINATIONS, MAX_VALUE_PARTS, OverLimit
from .arithmetic import is_bool, is_integer
from .atoms import IsPresent
from .comparison import as_condition, as_maybe
from .conditions import Condition, Decision, conj, disj, either, negate, restricted, truth
from .list_types import list_type
from .numbers import Float
from .rust_types import BOOL, STRING, USIZE
from .symbols import (
    COUNTER,
    HAS_REFS,
    HAS_TENSOR,
    INDEX,
    UNSET,
    VOLATILE,
    MethodResult,
    Payload,
    Symbol,
    Widened,
    refuse_speculation,
)
from .tensor_joins import join_tensors, widen_tensors, without_symbols
from .text import concat
from .values import (
    Builder,
    Choice,
    Closure,
    Compound,
    Focused,
    Maybe,
    Repeated,
    Seq,
    Struct,
    Tensor,
    Value,
    Values,
    carries_builder,
    children_of,
    flags_of,
    map_children,
    part_count,
)


def join(condition: Condition, then: Value, otherwise: Value) -> Value:
    if then is otherwise or condition is True or otherwise is UNSET:
        return then
    if not isinstance(condition, Decision) or then is UNSET:
        return otherwise
    if _are_both(Maybe, then, otherwise):
        return _join_maybes(condition, as_maybe(then), as_maybe(otherwise))
    if isinstance(then, Payload) and (with_default := _with_default(then, condition, otherwise)):
        return with_default
    if _are_both((bool, Decision), then, otherwise):
        return either(condition, as_condition(then), as_condition(otherwise))
    if (answer := truth(condition)) is not None:
        return then if answer else otherwise
    if then == otherwise:
        return then
    if isinstance(then, tuple) and isinstance(otherwise, tuple) and len(then) == len(otherwise):
        return _join_each(condition, then, otherwise)
    if isinstance(then, Struct) and isinstance(otherwise, Struct) and then.has_layout_of(otherwise):
        return then.rebuild(_join_each(condition, then.values, otherwise.values))
    if isinstance(then, Tensor) and isinstance(otherwise, Tensor):
        return join_tensors(condition, then, otherwise) or _choice(condition, then, otherwise)
    if isinstance(then, Compound) and _are_alike_holders(then, otherwise):
        return then.rebuild(_join_each(condition, then.children, children_of(otherwise)))
    return _choice(condition, then, otherwise)


def _are_both(kind: type | tuple[type, ...], a: Value, b: Value) -> bool:
    """One is of the kind, and the other is too or is a symbol."""
    if isinstance(a, kind):
        return isinstance(b, (kind, Symbol))
    return isinstance(a, Symbol) and isinstance(b, kind)


def _are_alike_holders(a: Compound, b: Value) -> bool:
    """Two lists of tensors with the same length, whose items can be paired."""
    if isinstance(a, Focused):
        return isinstance(b, Focused) and a.index == b.index
    if not (a.flags | flags_of(b)) & HAS_TENSOR:
        return False
    if isinstance(a, Repeated):
        return isinstance(b, Repeated) and a.index == b.index
    if isinstance(a, Seq) and isinstance(b, Seq):
        return len(a.items) == len(b.items) and not a.is_shuffled and not b.is_shuffled
    return False


def _join_each(condition: Decision, then: Values, otherwise: Values) -> Values:
    return tuple([join(condition, a, b) for a, b in zip(then, otherwise, strict=True)])


def _join_maybes(condition: Decision, a: Maybe, b: Maybe) -> Maybe:
    present = either(condition, a.present, b.present)
    return Maybe(present, join(condition, a.value, b.value), a.is_result or b.is_result, a.inner_type or b.inner_type)


def _with_default(payload: Payload, condition: Decision, fallback: Value) -> Symbol | None:
    """A setting with a default reads better as one symbol than as two cases. A name's default stays a case."""
    atom = condition.sole_atom
    if not isinstance(atom, IsPresent) or atom.subject != payload.base:
        return None
    if isinstance(fallback, (int, Float)) or (isinstance(fallback, Symbol) and is_integer(fallback)):
        return MethodResult(payload.base, "unwrap_or", (fallback,), declared=payload.type)
    return None


def _choice(condition: Decision, then: Value, otherwise: Value) -> Value:
    then, otherwise = narrowed(then, condition), narrowed(otherwise, negate(condition))
    if isinstance(otherwise, Choice) and otherwise.then == then:
        return join(disj([condition, otherwise.condition]), then, otherwise.otherwise)
    if isinstance(then, Choice) and then.otherwise == otherwise:
        return join(conj([condition, then.condition]), then.then, otherwise)
    if then == otherwise:
        return then
    choice = Choice(condition, then, otherwise)
    is_nested = isinstance(then, Choice) or isinstance(otherwise, Choice)
    if is_nested and len(choice.alternatives) > MAX_CHOICES:
        excess = f"{MAX_CHOICES} alternatives"
    elif part_count(choice) > MAX_VALUE_PARTS:  # both arms may hold the last choice, which doubles it each time
        excess = f"{MAX_VALUE_PARTS:,} parts"
        if carries_builder(choice):
            raise OverLimit(f"a value with a builder has more than {excess}", is_local=True)
    else:
        return choice
    if flags_of(choice) & HAS_REFS:  # a write through a reference that had become unknown would be lost
        raise OverLimit(f"a value with references has more than {excess}", is_local=True)
    refuse_speculation(condition)
    return widen(then, otherwise, "?", hash(choice), condition)


def narrowed(value: Value, known: Condition) -> Value:
    """Without the alternatives that a condition rules out."""
    while isinstance(value, Choice) and isinstance(answer := restricted(value.condition, known), bool):
        value = value.then if answer else value.otherwise
    return value


def map_choices(function: Callable[..., Value], *args: Value) -> Value:
    """Applies a function with no effects to every alternative of its arguments."""
    return _map_combinations(function, args, count(1)) if Choice in map(type, args) else function(*args)


def _map_combinations(function: Callable[..., Value], args: Values, calls: Iterator[int]) -> Value:
    for number, arg in enumerate(args):
        if isinstance(arg, Choice):
            before, after, denied = args[:number], args[number + 1 :], negate(arg.condition)
            if_held = *before, arg.then, *[narrowed(one, arg.condition) for one in after]
            then = _map_combinations(function, if_held, calls)
            if_denied = *before, arg.otherwise, *[narrowed(one, denied) for one in after]
            return join(arg.condition, then, _map_combinations(function, if_denied, calls))
    if next(calls) > MAX_COMBINATIONS:
        raise OverLimit(f"an operation has more than {MAX_COMBINATIONS:,} combinations of operands", is_local=True)
    return function(*args)


def widen(before: Value, after: Value, name: str, identity: Hashable, picked_by: Value = ()) -> Value:
    """Named after the variable that holds it. It is volatile if either is, or the condition that picks one."""
    if before is after or before == after or after is UNSET:
        return before
    volatile = flags_of((before, after, picked_by)) & VOLATILE
    while isinstance(before, Choice):
        before = widen(before.then, before.otherwise, name, identity)
    while isinstance(after, Choice):
        after = widen(after.then, after.otherwise, name, identity)
    if before == after or (isinstance(before, Widened) and before.identity == identity and not before.is_count):
        return before
    if (by_parts := _widen_parts(before, after, name, identity)) is not None:
        return by_parts
    if is_integer(before) and is_integer(after):
        return Widened(name, identity, True, volatile, declared=USIZE)
    declared = before.type if isinstance(before, Symbol) else None
    if isinstance(before, (Seq, Repeated)):
        declared = list_type((before, after))
    elif isinstance(before, str) or is_bool(before):
        declared = BOOL if is_bool(before) else STRING
    return Widened(name, identity, False, volatile, declared=declared)


def as_left_behind(value: Value) -> Value:
    """By an earlier pass, in which the index and all that changes were different."""
    if isinstance(value, Tensor):
        return without_symbols(value, lambda leaf: bool(leaf.flags & (INDEX | COUNTER | VOLATILE)))
    return map_children(value, as_left_behind) if flags_of(value) & HAS_TENSOR else value


def _widen_parts(before: Value, after: Value, name: str, identity: Hashable) -> Value | None:
    def each(ours: Values, theirs: Values, names: tuple[str, ...] = ()) -> Values:
        labels = [own if own.isidentifier() else name for own in names] or [name] * len(ours)
        return tuple(widen(ours[n], theirs[n], label, (identity, n)) for n, label in enumerate(labels))

    if isinstance(before, tuple) and isinstance(after, tuple) and len(before) == len(after):
        return each(before, after)
    if isinstance(before, Struct) and isinstance(after, Struct) and before.has_layout_of(after):
        return before.rebuild(each(before.values, after.values, before.names))
    if isinstance(before, Closure) and isinstance(after, Closure) and before.node is after.node:
        return before.rebuild(each(before.captured, after.captured))
    if isinstance(before, Tensor) and isinstance(after, Tensor):
        return widen_tensors(before, after, identity)
    if isinstance(before, Compound) and _are_alike_holders(before, after):
        pairs = zip(before.children, children_of(after), strict=True)
        return before.rebuild(tuple([widen(a, b, name, (identity, n)) for n, (a, b) in enumerate(pairs)]))
    if isinstance(before, Maybe) and isinstance(after, Maybe) and (before.flags | after.flags) & HAS_TENSOR:
        is_same = before.present is after.present
        present = before.present if is_same else as_condition(Widened(name, (identity, "is there"), declared=BOOL))
        earlier = as_left_behind(after.value) if before.present is False else before.value
        return Maybe(present, widen(earlier, after.value, name, identity), before.is_result)
    if isinstance(before, Builder) and isinstance(after, Builder):
        is_alike = before.under(None) == after.under(None)
        return before.under(concat([Widened(name, identity, declared=STRING)])) if is_alike else None
    return None

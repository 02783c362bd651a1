"""Operations over whole values: merging two paths, widening for a loop, and putting in an index."""

from collections.abc import Callable, Iterator

from .arithmetic import OPERATIONS, USIZE, add, cast, compute, multiply
from .equality import as_condition, equals, presence
from .logic import BOOL, conj, disj, either, given, literals, negate, truth
from .text import STRING, concat, formatted
from .values import (
    COUNTER,
    OPAQUE,
    SPECULATIVE_SHIFT,
    UNSET,
    Builder,
    Choice,
    Closure,
    Condition,
    Iter,
    Maybe,
    Range,
    Repeated,
    Seq,
    Struct,
    Sym,
    Table,
    Tensor,
    Type,
    Value,
)

MAX_CHOICES = 16  # alternatives in one value


class Unroll(Exception):
    """The members of a loop differ in more than their names, so each needs its own pass."""

    def __init__(self, flags: int) -> None:
        self.loops = flags >> SPECULATIVE_SHIFT


class StoredUnalike(Unroll):
    """Only the checkpoint tells them apart."""


def refuse_speculation(value: Value) -> None:
    if type(value) is Sym and value.flags >> SPECULATIVE_SHIFT:
        raise Unroll(value.flags)


def merge(condition: Condition, then: Value, otherwise: Value) -> Value:
    if then is otherwise or condition is True or otherwise is UNSET:
        return then
    if condition is False or then is UNSET:
        return otherwise
    kinds = type(then), type(otherwise)
    if Maybe in kinds and {*kinds} <= {Maybe, Sym}:
        a, b = presence(then), presence(otherwise)
        return Maybe(
            either(condition, a.present, b.present), merge(condition, a.value, b.value), a.is_result or b.is_result
        )
    if kinds[0] is Sym and then.op == "inner" and _is_default_for(then, condition, otherwise):
        return Sym("method", (then.args[0], "unwrap_or", otherwise), then.type)
    if bool in kinds and {*kinds} <= {bool, Sym}:
        return either(condition, then, otherwise)
    if (known := truth(condition)) is not None:
        return then if known else otherwise
    if then == otherwise:
        return then
    assert isinstance(condition, Sym)
    if kinds[0] is kinds[1]:
        if kinds[0] is tuple and len(then) == len(otherwise):
            return tuple(merge(condition, a, b) for a, b in zip(then, otherwise, strict=True))
        if kinds[0] is Struct and (then.kind, then.variant, then.names) == (
            otherwise.kind,
            otherwise.variant,
            otherwise.names,
        ):
            return Struct(then.kind, then.variant, then.names, merge(condition, then.values, otherwise.values))
    return _choice(condition, then, otherwise)


def _is_default_for(inner: Sym, condition: Condition, fallback: Value) -> bool:
    """A setting with a default reads better as one symbol than as two cases. A name's default stays a case."""
    is_scalar = isinstance(fallback, int | float) or _is_count(fallback)
    return is_scalar and type(condition) is Sym and condition.op == "present" and condition.args == inner.args


def _choice(condition: Sym, then: Value, otherwise: Value) -> Value:
    then, otherwise = _narrowed(then, condition), _narrowed(otherwise, negate(condition))
    if type(otherwise) is Choice and otherwise.then == then:
        return merge(disj([condition, otherwise.condition]), then, otherwise.otherwise)
    if type(then) is Choice and then.otherwise == otherwise:
        return merge(conj([condition, then.condition]), then.then, otherwise)
    if then == otherwise:
        return then
    choice = Choice(condition, then, otherwise, sum(v.size if type(v) is Choice else 1 for v in (then, otherwise)))
    if choice.size <= MAX_CHOICES:
        return choice
    return widen(then, otherwise, "?", (hash(choice),))


def _narrowed(value: Value, condition: Condition) -> Value:
    while type(value) is Choice and isinstance(answer := given(value.condition, literals(condition)), bool):
        value = value.then if answer else value.otherwise
    return value


def spread(function: Callable[..., Value], *args: Value) -> Value:
    """Applies a function with no effects to every alternative of its arguments."""
    for number, arg in enumerate(args):
        if type(arg) is Choice:
            before, after = args[:number], args[number + 1 :]
            then = spread(function, *before, arg.then, *(_narrowed(other, arg.condition) for other in after))
            denied = negate(arg.condition)
            otherwise = spread(function, *before, arg.otherwise, *(_narrowed(other, denied) for other in after))
            return merge(arg.condition, then, otherwise)
    return function(*args)


def flat(value: Value) -> Value:
    """A number, a string or a symbol: what may stand inside a symbol."""
    kind = type(value)
    if kind is Sym or isinstance(value, int | float | str):
        return value
    if kind is Choice:
        then, otherwise = flat(value.then), flat(value.otherwise)
        is_number = any(type(v) is int or (type(v) is Sym and v.type == USIZE) for v in (then, otherwise))
        return Sym("either", (value.condition, then, otherwise), USIZE if is_number else None)
    if kind is Maybe:
        return Sym("inner", (flat(value.value), value.present))
    if kind is tuple or (kind is Seq and len(value.items) <= MAX_CHOICES):
        return Sym("list", tuple(map(flat, value if kind is tuple else value.items)))
    return Sym("name", ("_", hash(value)))


def widen(before: Value, after: Value, name: str, identity: tuple[Value, ...]) -> Value:
    """A value that stands for both, named after the variable that holds it."""
    if before is after or before == after or after is UNSET:
        return before
    while type(before) is Choice:
        before = widen(before.then, before.otherwise, name, identity)
    while type(after) is Choice:
        after = widen(after.then, after.otherwise, name, identity)
    kind = type(before)
    if kind is Sym and before.op in ("counter", "changed") and before.args[1:] == identity:
        return before
    if kind is type(after):
        if kind is Struct and (before.kind, before.variant, before.names) == (after.kind, after.variant, after.names):
            fields = zip(before.values, after.values, before.names, strict=True)
            widened = tuple(widen(a, b, name if n.isdigit() else n, (*identity, n)) for a, b, n in fields)
            return Struct(before.kind, before.variant, before.names, widened)
        if kind is tuple and len(before) == len(after):
            return tuple(widen(a, b, name, (*identity, n)) for n, (a, b) in enumerate(zip(before, after, strict=True)))
        if kind is Closure and before.node is after.node:
            return Closure(
                before.node, before.home, widen(before.captured, after.captured, name, identity), before.generics
            )
        if kind is Builder:
            prefix = (
                before.prefix if before.prefix == after.prefix else Sym("changed", (name, *identity), STRING, OPAQUE)
            )
            return Builder(before.api, before.root, prefix, before.renamed)
    if all(map(_is_count, (before, after))):
        return Sym("counter", (name, *identity), USIZE, COUNTER, leaf=True)
    declared = (
        before.type
        if kind is Sym
        else Type("Vec")
        if kind in (Seq, Repeated)
        else STRING
        if kind is str
        else BOOL
        if kind is bool
        else None
    )
    return Sym("changed", (name, *identity), declared, OPAQUE, leaf=True)


def _is_count(value: Value) -> bool:
    return type(value) is int or (
        type(value) is Sym and value.type is not None and value.type.head in ("usize", "u32", "i32", "u64", "i64")
    )


def substitute(value: Value, index: Sym, given_value: Value) -> Value:
    """The value for one member of a loop."""

    def again(part: Value) -> Value:
        return substitute(part, index, given_value)

    kind = type(value)
    if kind is Sym:
        if value == index:
            return given_value
        if value.op == "loop" or value.flags & index.flags != index.flags:
            return value
        return _rebuilt(value, tuple(map(again, value.args)))
    if kind is tuple:
        return tuple(map(again, value))
    match value:
        case Struct():
            return Struct(value.kind, value.variant, value.names, again(value.values))
        case Seq():
            return Seq(again(value.items))
        case Maybe():
            return Maybe(as_condition(again(value.present)), again(value.value), value.is_result)
        case Choice():
            return merge(as_condition(again(value.condition)), again(value.then), again(value.otherwise))
        case Builder():
            return Builder(value.api, value.root, again(value.prefix), again(value.renamed))
        case Repeated() if value.index != index:
            return Repeated(value.index, again(value.item))
        case Range():
            return Range(again(value.start), again(value.end))
        case Iter():
            return Iter(again(value.source), again(value.stages))
        case Table():
            return Table(again(value.entries), value.is_set)
        case Closure():
            return Closure(value.node, value.home, again(value.captured), value.generics)
        case Tensor():
            return Tensor(again(value.shape), value.variable, value.is_var)
    return value


def _rebuilt(symbol: Sym, args: tuple[Value, ...]) -> Value:
    match symbol.op:
        case "sum":
            total = args[0]
            for count, term in zip(args[1::2], args[2::2], strict=True):
                total = add(total, multiply(count, term))
            return total
        case "product":
            total = 1
            for factor in args:
                total = multiply(total, factor)
            return total
        case "text":
            return concat(map(formatted, args))
        case "format":
            return formatted(*args)
        case "as":
            return cast(*args)
        case "is" | "==":
            return equals(*args)
        case "not":
            return negate(args[0])
        case "and" | "or":
            return conj(args) if symbol.op == "and" else disj(args)
    if symbol.op in OPERATIONS:
        return compute(symbol.op, *args)
    return Sym(symbol.op, args, symbol.type, symbol.flags & OPAQUE)


def contents(value: Value) -> tuple[Value, ...]:
    """The values directly inside one."""
    kind = type(value)
    if kind is tuple:
        inside: tuple[Value, ...] = value
        return inside
    return _CONTENTS[kind](value) if kind in _CONTENTS else ()


_CONTENTS: dict[type, Callable[[Value], tuple[Value, ...]]] = {
    Struct: lambda value: value.values,
    Seq: lambda value: value.items,
    Maybe: lambda value: (value.value,),
    Choice: lambda value: (value.then, value.otherwise),
    Repeated: lambda value: (value.item,),
    Iter: lambda value: (value.source, value.stages),
    Table: lambda value: value.entries,
    Closure: lambda value: value.captured,
}


def carries_builder(value: Value) -> bool:
    kind = type(value)
    if kind is Builder:
        return True
    if kind is Struct:
        if value.carries is None:
            value.carries = any(map(carries_builder, value.values))
        return bool(value.carries)
    return (kind is tuple or kind in _CONTENTS) and any(map(carries_builder, contents(value)))


def builders_in(value: Value) -> Iterator[Builder]:
    if type(value) is Builder:
        if value.api != "metadata":
            yield value
    elif carries_builder(value):
        for part in contents(value):
            yield from builders_in(part)

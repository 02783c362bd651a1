"""Puts values in for symbols, and works the expressions around them out again."""

from collections.abc import Callable

from attrs import evolve

from .arithmetic import are_equal, cast, compare, compute, condition_of
from .atoms import Atom, Compares, Is, IsPresent, IsTrue
from .conditions import Condition, Decision, atoms, holds, map_atoms
from .dimensions import Dim, Size, add, multiply
from .formatting import formatted
from .joins import join
from .rust_types import USIZE
from .symbols import (
    INDEX,
    Cast,
    Either,
    Item,
    Listed,
    LoopIndex,
    Member,
    MethodResult,
    Named,
    Operation,
    Payload,
    Scalar,
    Splat,
    Symbol,
    Unknown,
)
from .text import Formatted, Key, Text, concat
from .values import Builder, Choice, Compound, Maybe, Range, Repeated, Tensor, Value, map_children


class Substitution:
    """`replace` is asked for each leaf that has one of the flags. It gives None to leave it.

    `spend` is told of each expression and atom that is worked out again.
    """

    def __init__(
        self, replace: Callable[[Symbol], Scalar | None], flags: int, spend: Callable[[int], None] = lambda _: None
    ) -> None:
        self._replace = replace
        self._flags = flags
        self._spend = spend
        # By identity, since equal symbols may differ in their types. The caches of all layers share their sizes.
        self._done: dict[int, tuple[Symbol, Scalar]] = {}

    def value(self, value: Value) -> Value:
        if isinstance(value, tuple):
            return map_children(value, self.value)
        if not isinstance(value, Compound):
            return self.scalar(value)
        if not value.flags & self._flags:
            return value
        match value:
            case Maybe():
                return Maybe(self.condition(value.present), self.value(value.value), value.is_result, value.inner_type)
            case Choice():
                return join(self.condition(value.condition), self.value(value.then), self.value(value.otherwise))
            case Builder():
                return self._builder(value)
            case Range():
                end = None if value.end is None else self.scalar(value.end)
                return Range(self.scalar(value.start), end, value.item_type)
            case Repeated():
                return self._repeated(value)
            case Tensor():
                return self.tensor(value)
        return map_children(value, self.value)

    def tensor(self, tensor: Tensor) -> Tensor:
        shape, dtype, strides = tensor.shape, tensor.dtype, tensor.strides
        if isinstance(shape, tuple):
            shape = tuple(map(self.size, shape))
        if isinstance(dtype, Symbol):
            dtype = self.key(dtype)
        if isinstance(strides, tuple):
            strides = tuple(map(self.size, strides))
        return evolve(tensor, shape=shape, dtype=dtype, strides=strides, contents=None)

    def _builder(self, builder: Builder) -> Builder:
        prefix = None if builder.prefix is None else self.key(builder.prefix)
        renamed = builder.renamed and (self.value(builder.renamed[0]), self._builder(builder.renamed[1]))
        return Builder(builder.api, builder.root, prefix, renamed, builder.reshaped, builder.makes)

    def _repeated(self, value: Repeated) -> Value:
        """Its own index is bound inside it."""
        old = value.index
        new = evolve(old, start=self.size(old.start), end=None if old.end is None else self.size(old.end))

        def replace(leaf: Symbol) -> Scalar | None:
            return new.typed(leaf.type) if leaf == old else self._replace(leaf)

        return Repeated(new, self._for_items(replace).value(value.item))

    def _for_items(self, replace: Callable[[Symbol], Scalar | None]) -> "Substitution":
        return Substitution(replace, self._flags | INDEX, self._spend)

    def key(self, key: Key) -> Key:
        result = self.scalar(key)
        return result if isinstance(result, (str, Symbol)) else formatted(result)

    def size(self, size: Size) -> Size:
        result = self.scalar(size)
        return result if isinstance(result, (int, Symbol)) else Unknown("a size that is not an integer", result)

    def condition(self, condition: Condition) -> Condition:
        return map_atoms(condition, self._atom, self._flags)

    def _atom(self, atom: Atom) -> Condition:
        self._spend(1)
        match atom:
            case IsTrue():
                return condition_of(self.scalar(atom.subject))
            case Is(constant=int() | str() as constant):
                return are_equal(self.scalar(atom.subject), constant)
            case Is():
                return holds(Is(self._symbol(atom.subject), atom.constant, atom.variants))
            case IsPresent():
                return holds(IsPresent(self._symbol(atom.subject)))
            case Compares():
                left, right = self.scalar(atom.left), self.scalar(atom.right)
                return are_equal(left, right) if atom.operator == "==" else compare(atom.operator, left, right)
        return holds(atom)

    def _symbol(self, symbol: Symbol) -> Symbol:
        result = self.scalar(symbol)
        return result if isinstance(result, Symbol) else Unknown("a part of a known value", result)

    def scalar(self, value: Scalar) -> Scalar:
        if not isinstance(value, Symbol) or not value.flags & self._flags:
            return value
        if value.is_leaf and not isinstance(value, Named):
            replaced = self._replace(value)
            return value if replaced is None else replaced
        done = self._done.get(id(value))
        if done is None:
            self._spend(1)
            done = self._done[id(value)] = value, self._expression(value)
        return done[1]

    def _expression(self, value: Symbol) -> Scalar:
        match value:
            case Text():
                return concat(formatted(self.scalar(piece)) for piece in value.pieces)
            case Dim():
                return self._polynomial(value)
            case Decision():
                return self.condition(value)
            case Formatted():
                return formatted(self.scalar(value.value), value.spec)
            case Operation():
                return compute(value.operator, *map(self.scalar, value.operands))
            case Cast():
                return cast(self.scalar(value.value), value.to)
            case Either():
                test = self.condition(condition_of(value.condition))
                then, otherwise = self.scalar(value.then), self.scalar(value.otherwise)
                if isinstance(test, Decision):
                    return Either(test, then, otherwise, declared=value.type)
                return then if test else otherwise
        return self._by_parts(value)

    def _polynomial(self, value: Dim) -> Size:
        total: Size = 0
        for factors, count in value.terms:
            term: Size = count
            for factor in factors:
                term = multiply(term, self.size(factor))
            total = add(total, term)
        return total

    def _by_parts(self, value: Symbol) -> Symbol:
        declared = value.type
        match value:
            case Named():
                return Named(value.name, self._symbol(value.value), declared=declared)
            case Member():
                return Member(self._symbol(value.base), value.name, declared=declared)
            case Item():
                return Item(self.scalar(value.base), self.scalar(value.index), declared=declared)
            case Payload():
                return Payload(self.scalar(value.base), value.identity, declared=declared)
            case MethodResult():
                args = tuple(map(self.scalar, value.args))
                return MethodResult(self.scalar(value.receiver), value.name, args, declared=declared)
            case Listed():
                return Listed(tuple(map(self.scalar, value.items)), declared=declared)
            case Splat():
                return Splat(self.scalar(value.value))
        return value


class _Search(Substitution):
    """Visits the parts of an expression without building it again, which can take far longer."""

    def _for_items(self, replace: Callable[[Symbol], Scalar | None]) -> Substitution:
        return _Search(replace, self._flags | INDEX)

    def _expression(self, value: Symbol) -> Scalar:
        for part in value.parts:
            self.scalar(part)
        return value

    def condition(self, condition: Condition) -> Condition:
        for atom in atoms(condition):
            if atom.flags & self._flags:
                self._atom(atom)
        return condition


def leaves_in(value: Value, flags: int) -> set[Symbol]:
    """Those that have one of the flags."""
    found: set[Symbol] = set()
    _Search(found.add, flags).value(value)
    return found


def at_index(index: LoopIndex, position: Scalar) -> Substitution:
    """For one member of a loop."""
    return Substitution(lambda leaf: _cast_like(leaf, position) if leaf == index else None, INDEX)


def _cast_like(index: Symbol, position: Scalar) -> Scalar:
    return position if index.type is None or index.type == USIZE else cast(position, str(index.type.head))

"""How large a model is: counts and bytes, as numbers or as a formula in its config's fields."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..checkpoints.dtypes import DTYPES, byte_size
from ..infer.domain.arithmetic import USIZE, add, compute, from_polynomial, multiply, polynomial, subtract
from ..infer.domain.keys import indices_of
from ..infer.domain.show import show, show_key
from ..infer.domain.values import COUNTER, INDEX, Sym, Value
from ..infer.library.candle.reads import has_rank
from .record import Record
from .rows import Row

ASSUMED_DTYPE = "f32"


class Amount(NamedTuple):
    """Some tensors of one kind. Each figure is a number or a formula."""

    key: str
    tensors: Value
    count: Value
    dtype: str
    size: Value  # in bytes
    is_buffer: bool
    is_conditional: bool


@dataclass
class Total:
    tensors: Value = 0
    count: Value = 0
    size: Value = 0

    def take(self, amount: Amount) -> None:
        self.tensors, self.count = _plus(self.tensors, amount.tensors), _plus(self.count, amount.count)
        self.size = _plus(self.size, amount.size)


@dataclass
class Size:
    parameters: Total = field(default_factory=Total)
    buffers: Total = field(default_factory=Total)
    conditional: Total = field(default_factory=Total)

    def take(self, amount: Amount) -> None:
        (self.conditional if amount.is_conditional else self.buffers if amount.is_buffer else self.parameters).take(
            amount
        )

    @property
    def size(self) -> Value:
        return _plus(self.parameters.size, self.buffers.size)


def _plus(a: Value, b: Value) -> Value:
    return a + b if type(a) is int and type(b) is int else add(a, b)


def size_of(amounts: Iterable[Amount]) -> Size:
    size = Size()
    for amount in amounts:
        size.take(amount)
    return size


def amounts_of(
    record: Record, rows: Iterable[Row], dtype_for: Callable[[str], str | None] | None = None
) -> Iterator[Amount]:
    """A tied tensor counts once. `dtype_for` gives the dtype that a key is converted to, if it is."""
    counted: set[object] = set()
    for row in sorted(rows, key=lambda row: row.when is not None):
        request = row.first
        tensors, members = record.world.tensors(request.root), request.read.members
        is_buffer, is_conditional = request.read.kind == "buffer", row.when is not None
        if tensors is not None and members and request.read.status in ("found", "unsure"):
            for key in [row.key] if type(row.key) is str else members:
                if (request.root, key) not in counted:
                    counted.add((request.root, key))
                    count, dtype = math.prod(tensors[key].shape), (dtype_for and dtype_for(key)) or tensors[key].dtype
                    yield Amount(key, 1, count, dtype, _bytes(dtype, count), is_buffer, row.condition is not True)
        elif (identity := (request.root, row.key if type(row.key) is str else request.key)) not in counted:
            counted.add(identity)
            keys = row.members() if dtype_for else [show_key(row.key)]
            for key in keys:
                repeats, count = (1, _count(row)) if len(keys) > 1 else (_repeats(row), _total(row))
                dtype = (dtype_for and dtype_for(key)) or ASSUMED_DTYPE
                yield Amount(key, repeats, count, dtype, _bytes(dtype, count), is_buffer, is_conditional)


def _bytes(dtype: str, count: Value) -> Value:
    if type(count) is int:
        return byte_size(dtype, count) or 0
    block = DTYPES[dtype]
    return compute("/", multiply(count, block.size), block.elements)


def _count(row: Row) -> Value:
    if row.shape is None or not has_rank(row.shape):
        return Sym("name", (f"size({show_key(row.key)})",), USIZE)
    total: Value = 1
    for dimension in row.shape:
        total = multiply(total, dimension if type(dimension) is int else dimension.typed(USIZE))
    return total


def _repeats(row: Row) -> Value:
    key = row.key if type(row.key) is str else row.first.key
    is_counted = type(key) is Sym and key.flags & COUNTER
    total: Value = 1
    for index in [loop for loop in row.first.loops if type(loop) is Sym] if is_counted else indices_of(key):
        _, start, end, _ = index.args
        length = Sym("name", (f"count({index.args[0]})",), USIZE) if end is None else subtract(end, start)
        total = multiply(total, length if type(length) is int else length.typed(USIZE))
    return total


def _total(row: Row) -> Value:
    total = multiply(_repeats(row), _count(row))
    if type(total) is Sym and total.flags & (INDEX | COUNTER):  # its members differ in size
        return Sym("name", (f"size({show_key(row.key)})",), USIZE)
    return total


def formula(value: Value) -> str:
    """In full, with the factor that most terms share taken out."""
    if type(value) is not Sym or value.op != "sum":
        return f"{value:,}" if type(value) is int else show(value)
    terms = {factors: count for factors, count in polynomial(value).items() if count}
    shared = [factor for factors in terms for factor in dict.fromkeys(factors)]
    best = max(shared, key=lambda factor: (shared.count(factor), "layer" in show(factor)))
    if shared.count(best) < 2:
        texts = [(count < 0, show(from_polynomial({factors: abs(count)}))) for factors, count in terms.items()]
        return (
            "".join(f" {'-' if minus else '+'} {text}" for minus, text in sorted(texts, key=lambda t: t[0]))
            .removeprefix(" + ")
            .strip()
        )
    inside = {(*f[: f.index(best)], *f[f.index(best) + 1 :]): count for f, count in terms.items() if best in f}
    rest = from_polynomial({factors: count for factors, count in terms.items() if best not in factors})
    factor = show(best) if best.op in ("name", "field", "item", "method") else f"({show(best)})"
    return f"{factor} * ({formula(from_polynomial(inside))})" + (f" + {formula(rest)}" if rest != 0 else "")


def short_count(count: int) -> str:
    for unit, size in (("T", 1e12), ("B", 1e9), ("M", 1e6), ("k", 1e4)):
        if count >= size:
            return f"{count / (1e3 if unit == 'k' else size):,.1f} {unit}"
    return f"{count:,}"


def short_bytes(size: int) -> str:
    unit = min((len(str(size)) - 1) // 3, 4)
    return f"{size / 1000**unit:,.1f} {' kMGT'[unit]}B" if unit else f"{size} B"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def short_size(size: Size) -> str:
    """One figure with its unit, or nothing where only a formula could say it."""
    kinds = {"parameters": size.parameters, "conditional parameters": size.conditional, "buffer values": size.buffers}
    for unit, total in kinds.items():
        if total.count != 0:
            return f"{short_count(total.count)} {unit}" if type(total.count) is int else ""
    return ""


def summary(size: Size) -> str:
    """In a few words, leaving out what only a formula could say."""
    parts = []
    for total, noun in ((size.parameters, "parameters"), (size.buffers, "buffer values")):
        if type(total.count) is int and total.count:
            parts.append(f"{short_count(total.count)} {noun}")
    if parts and type(size.size) is int:
        parts.append(short_bytes(size.size))
    return ", ".join(parts)

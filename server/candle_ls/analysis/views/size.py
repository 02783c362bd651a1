"""How large a model is: counts and bytes, as numbers or as a formula in its config's fields."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from ...checkpoints.dtypes import DTYPES, byte_size
from ...checkpoints.model import Stored
from ...infer import (
    COUNTER,
    INDEX,
    USIZE,
    Input,
    Item,
    Key,
    Label,
    LoopIndex,
    Member,
    MethodResult,
    Root,
    Symbol,
    add,
    compute,
    from_polynomial,
    has_rank,
    indices_of,
    multiply,
    polynomial,
    product_of,
    show,
    show_key,
    subtract,
    sum_of,
)
from ..recording.record import Record
from .rows import Row

ASSUMED_DTYPE = "f32"
_INDEX = re.compile(r"\.\d+(?=\.)")

Figure = int | Symbol  # a number or a formula
DtypeFor = Callable[[str], str | None]


@dataclass(slots=True)
class Amount:
    """Some tensors of one kind."""

    key: str  # of the first of them
    tensors: Figure
    count: Figure
    dtype: str
    size: Figure  # in bytes
    is_buffer: bool
    is_conditional: bool
    is_trained: bool | None  # a VarMap's are, and a file's are not; None where the builder does not say


@dataclass
class Total:
    amounts: list[Amount] = field(default_factory=list)

    def take(self, amount: Amount) -> None:
        self.amounts.append(amount)

    @property
    def tensors(self) -> Figure:
        return sum_of(amount.tensors for amount in self.amounts)

    @property
    def count(self) -> Figure:
        return sum_of(amount.count for amount in self.amounts)

    @property
    def size(self) -> Figure:
        return sum_of(amount.size for amount in self.amounts)


@dataclass
class Size:
    parameters: Total = field(default_factory=Total)
    buffers: Total = field(default_factory=Total)
    conditional: Total = field(default_factory=Total)

    def take(self, amount: Amount) -> None:
        if amount.is_conditional:
            self.conditional.take(amount)
        elif amount.is_buffer:
            self.buffers.take(amount)
        else:
            self.parameters.take(amount)

    @property
    def trained(self) -> Total:
        return Total([amount for amount in self.parameters.amounts if amount.is_trained])

    @property
    def frozen(self) -> Total:
        return Total([amount for amount in self.parameters.amounts if amount.is_trained is False])

    @property
    def size(self) -> Figure:
        return add(self.parameters.size, self.buffers.size)


def size_of(amounts: Iterable[Amount]) -> Size:
    size = Size()
    for amount in amounts:
        size.take(amount)
    return size


def amounts_of(record: Record, rows: Iterable[Row], dtype_for: DtypeFor | None = None) -> Iterator[Amount]:
    """A tied tensor counts once. `dtype_for` gives the dtype that a key is converted to, if it is."""
    seen: dict[Root, set[Key]] = {}
    for row in sorted(rows, key=lambda row: row.when is not None):
        request = row.first
        tensors, members = record.world.tensors(request.root), request.read.members
        taken = seen.setdefault(request.root, set())
        if tensors is not None and members and request.read.status in ("found", "unsure"):
            keys = [row.key] if isinstance(row.key, str) else dict.fromkeys(members)
            fresh = [key for key in keys if key not in taken]
            taken.update(fresh)
            yield from _stored_amounts(row, fresh, tensors, dtype_for)
        elif _identity(row) not in taken:
            taken.add(_identity(row))
            yield from _expected_amounts(row, dtype_for)


def _is_trained(row: Row) -> bool | None:
    backing = row.first.root.backing
    return backing == "varmap" if backing in ("varmap", "file", "edited") else None


def _identity(row: Row) -> Key:
    """Its key before the holes were renamed."""
    return row.key if isinstance(row.key, str) else row.first.key


def _stored_amounts(
    row: Row, keys: list[str], tensors: Mapping[str, Stored], dtype_for: DtypeFor | None
) -> Iterator[Amount]:
    """Tensors that differ only in their indices are one amount."""
    alike: dict[tuple[str, Stored, str | None], list[str]] = defaultdict(list)
    for key in keys:
        alike[_INDEX.sub(".*", key), tensors[key], dtype_for(key) if dtype_for else None].append(key)
    is_buffer, is_conditional = row.first.read.kind == "buffer", row.condition is not True
    for (_, stored, converted), own in alike.items():
        count, dtype = math.prod(stored.shape), converted or stored.dtype
        size = multiply(len(own), bytes_of(dtype, count))
        yield Amount(own[0], len(own), len(own) * count, dtype, size, is_buffer, is_conditional, _is_trained(row))


def _expected_amounts(row: Row, dtype_for: DtypeFor | None) -> Iterator[Amount]:
    """A family is one amount, unless its members may be converted to different dtypes."""
    keys = row.members() if dtype_for else [show_key(row.key)]
    repeats, count = (1, _count(row)) if len(keys) > 1 else (_repeats(row), _total(row))
    is_buffer = row.first.read.kind == "buffer"
    for key in keys:
        dtype = (dtype_for and dtype_for(key)) or ASSUMED_DTYPE
        yield Amount(
            key, repeats, count, dtype, bytes_of(dtype, count), is_buffer, row.when is not None, _is_trained(row)
        )


def bytes_of(dtype: str, count: Figure) -> Figure:
    if isinstance(count, int):
        return byte_size(dtype, count) or 0
    block = DTYPES[dtype]
    if block.elements == 1:
        return multiply(count, block.size)
    size = compute("/", multiply(count, block.size), block.elements)
    assert isinstance(size, int | Symbol)
    return size


def _count(row: Row) -> Figure:
    if row.shape is None or not has_rank(row.shape):
        return Label(f"size({show_key(row.key)})", declared=USIZE)
    return product_of(row.shape)


def _repeats(row: Row) -> Figure:
    key = _identity(row)
    is_counted = isinstance(key, Symbol) and key.flags & COUNTER
    total: Figure = 1
    for index in [loop for loop in row.first.loops if isinstance(loop, LoopIndex)] if is_counted else indices_of(key):
        length = Label(f"count({index.name})") if index.end is None else subtract(index.end, index.start)
        total = multiply(total, length if isinstance(length, int) else length.typed(USIZE))
    return total


def _total(row: Row) -> Figure:
    total = multiply(_repeats(row), _count(row))
    if isinstance(total, Symbol) and total.flags & (INDEX | COUNTER):  # its members differ in size
        return Label(f"size({show_key(row.key)})", declared=USIZE)
    return total


def figure_json(value: Figure) -> int | str:
    return value if isinstance(value, int) else formula(value)


def formula(value: Figure) -> str:
    """In full, with the factor that most terms share taken out."""
    if isinstance(value, int):
        return f"{value:,}"
    terms = polynomial(value)
    if len(terms) == 1:
        return show(value)
    uses = Counter(factor for factors in terms for factor in dict.fromkeys(factors))
    best = max(uses, key=lambda factor: (uses[factor], "layer" in show(factor)))
    if uses[best] < 2:
        return _sum_text(terms)
    inside = from_polynomial({_without(best, factors): count for factors, count in terms.items() if best in factors})
    rest = from_polynomial({factors: count for factors, count in terms.items() if best not in factors})
    factor = show(best) if isinstance(best, Input | Label | Member | Item | MethodResult) else f"({show(best)})"
    product = f"{factor} * ({formula(inside)})"
    return product if rest == 0 else f"{product} + {figure_json(rest)}"


def _without(factor: Symbol, factors: tuple[Symbol, ...]) -> tuple[Symbol, ...]:
    at = factors.index(factor)
    return factors[:at] + factors[at + 1 :]


def _sum_text(terms: dict[tuple[Symbol, ...], int]) -> str:
    """`show` would cut a long sum short."""
    added = [show(from_polynomial({factors: count})) for factors, count in terms.items() if count > 0]
    subtracted = [show(from_polynomial({factors: -count})) for factors, count in terms.items() if count < 0]
    return " - ".join([" + ".join(added), *subtracted]).strip()


def short_count(count: int) -> str:
    for unit, size in (("T", 1e12), ("B", 1e9), ("M", 1e6), ("k", 1e4)):
        if count >= size:
            return f"{count / (1e3 if unit == 'k' else size):,.1f} {unit}"
    return f"{count:,}"


def short_bytes(size: int) -> str:
    unit = min((len(str(size)) - 1) // 3, 4)
    return f"{size / 1000**unit:,.1f} {' kMGT'[unit]}B" if unit else f"{size} B"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def short_size(size: Size) -> str:
    """One figure with its unit, or nothing where only a formula could say it."""
    kinds = {"parameters": size.parameters, "conditional parameters": size.conditional, "buffer values": size.buffers}
    for unit, total in kinds.items():
        if total.count != 0:
            return f"{short_count(total.count)} {unit}" if isinstance(total.count, int) else ""
    return ""


def summary(size: Size) -> str:
    """In a few words, leaving out what only a formula could say."""
    parts = []
    for total, noun in ((size.parameters, "parameters"), (size.buffers, "buffer values")):
        if isinstance(total.count, int) and total.count:
            parts.append(f"{short_count(total.count)} {noun}")
    if parts and isinstance(size.size, int):
        parts.append(short_bytes(size.size))
    return ", ".join(parts)

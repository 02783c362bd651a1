"""One application of a rule: what it requires of its arguments, and what it had to assume.

Each requirement has three outcomes. If it holds, nothing is noted. If it holds for no values of the symbols, the rule
ends with a fault. Otherwise it is noted as a need, and the rule goes on as if it held.
"""

from collections.abc import Collection, Sequence
from functools import reduce
from typing import Literal

from ..domain import sizes
from ..domain.dimensions import Size
from ..domain.sizes import HOLE
from ..domain.symbols import COUNTER, OPAQUE, Symbol
from ..domain.values import Shape, Tensor
from .arguments import Axes, Axis, DType
from .layout import holes, packed_axes, shape_of, strides_of
from .logic import Answer
from .outcome import Fault, FaultKind, Need, Refused, Version

INTEGER_DTYPES = frozenset({"u8", "u32", "i16", "i32", "i64"})
FLOAT_DTYPES = frozenset({"bf16", "f16", "f32", "f64"})
_OLDEST_KNOWN = (0, 8, 0)


class Call:
    __slots__ = ("_args", "_positive", "_version", "needs")

    def __init__(self, args: Sequence[object], version: Version = None) -> None:
        self._args = args
        self._version = version
        self._positive: set[Symbol] | None = None
        self.needs: list[Need] = []

    def is_since(self, *release: int) -> Answer:
        if self._version is None or self._version < _OLDEST_KNOWN:
            return None
        return self._version >= release

    @property
    def positive(self) -> set[Symbol]:
        if self._positive is None:
            tensors = [one for arg in self._args for one in _tensors_in(arg)]
            self._positive = sizes.positive_in(size for one in tensors for size in shape_of(one) or ())
        return self._positive

    def equal(self, a: Size, b: Size) -> Answer:
        if isinstance(a, int) and isinstance(b, int):
            return a == b
        if a is HOLE or b is HOLE:
            return None
        return a == b or sizes.equal(a, b, self.positive)

    def at_most(self, a: Size, b: Size) -> Answer:
        if isinstance(a, int):
            if isinstance(b, int):
                return a <= b
            if a == 0:
                return True
        return sizes.at_most(a, b, self.positive)

    def refusal(
        self, kind: FaultKind, reason: str, operands: Sequence[Tensor], *shown: Size, panics: bool = False
    ) -> Refused:
        """Where an operand is a step inside the operation, all the tensors that were given are at fault."""
        given = {id(one) for arg in self._args for one in _tensors_in(arg)}
        named = {id(one) for one in operands}
        at_fault = named if named <= given else given
        positions = [at for at, arg in enumerate(self._args) if any(id(one) in at_fault for one in _tensors_in(arg))]
        return Refused(Fault(kind, reason, tuple(positions) or (0,), shown, panics))

    def assume(self, left: Size | str, relation: Literal["==", "broadcasts", "<="], right: Size | str) -> None:
        need = Need(left, relation, right)
        if left is not HOLE and right is not HOLE and need not in self.needs:
            self.needs.append(need)

    def same_size(self, a: Size, b: Size, reason: str, *operands: Tensor) -> Size:
        """The more telling of two sizes that must be equal."""
        answer = self.equal(a, b)
        if answer:
            return a
        if answer is False:
            raise self.refusal("shape", reason, operands, a, b)
        self.assume(a, "==", b)
        return b if _vagueness(b) < _vagueness(a) else a

    def require_at_most(self, a: Size, b: Size, reason: str, *operands: Tensor, panics: bool = False) -> None:
        answer = self.at_most(a, b)
        if answer is False:
            raise self.refusal("shape", reason, operands, a, b, panics=panics)
        if answer is None:
            self.assume(a, "<=", b)

    def require_multiple(self, a: Size, b: Size, reason: str, *operands: Tensor) -> None:
        rest = sizes.remainder(a, b)
        if not isinstance(rest, int):
            self.assume(rest, "==", 0)
        elif rest:
            raise self.refusal("shape", reason, operands, a, b)

    def require_divisor(self, size: Size, name: str, operand: Tensor) -> None:
        if isinstance(size, int) and size == 0:
            raise self.refusal("shape", f"the {name} is 0", [operand], panics=True)

    def dims(self, x: Tensor, rank: int, name: str = "the tensor") -> Shape:
        """The shape of a tensor that must have this rank."""
        if not isinstance(x.shape, tuple):
            return holes(rank)
        if len(x.shape) != rank:
            raise self.refusal("shape", f"{name} must have rank {rank}, but has rank {len(x.shape)}", [x])
        return x.shape

    def same_rank(self, *operands: Tensor) -> list[Shape] | None:
        """Their shapes, if one has a known rank."""
        known = [x for x in operands if isinstance(x.shape, tuple)]
        if not known:
            return None
        rank = len(shape_of(known[0]) or ())
        shapes = [x.shape if isinstance(x.shape, tuple) else holes(rank) for x in operands]
        for x, shape in zip(operands, shapes, strict=True):
            if len(shape) != rank:
                raise self.refusal("shape", f"the ranks {rank} and {len(shape)} differ", [known[0], x])
        return shapes

    def same_shape(self, x: Tensor, y: Tensor) -> Shape | None:
        if not isinstance(x.shape, tuple) or not isinstance(y.shape, tuple):
            return shape_of(y if isinstance(y.shape, tuple) else x)
        if x.shape == y.shape:
            return x.shape
        self.same_rank(x, y)
        pairs = zip(x.shape, y.shape, strict=True)
        return tuple([self.same_size(a, b, "the sizes {0} and {1} differ", x, y) for a, b in pairs])

    def axis(self, x: Tensor, axis: Axis, rank: int | None = None) -> int | None:
        """Counted from the start, among this many axes or else the tensor's."""
        if rank is None:
            if not isinstance(x.shape, tuple):
                return None
            rank = len(x.shape)
        if axis is None:
            return 0 if rank == 1 else None
        if not -rank <= axis < rank:
            name = str(axis) if axis >= 0 else f"D::Minus{-axis}" if axis >= -2 else f"D::Minus({-axis})"
            raise self.refusal("shape", f"dimension {name} is out of range for rank {rank}", [x])
        return axis % rank

    def axes(self, x: Tensor, axes: Axes) -> list[int] | None:
        """Which must all differ. None unless each is known."""
        if axes is None or not isinstance(x.shape, tuple):
            return None
        if len(axes) > len(x.shape):
            raise self.refusal("shape", f"{len(axes)} dimensions are too many for rank {len(x.shape)}", [x])
        known = [at for axis in axes if (at := self.axis(x, axis)) is not None]
        if len(set(known)) < len(known):
            raise self.refusal("shape", "a dimension is named twice", [x])
        return known if len(known) == len(axes) else None

    def same_dtype(self, x: Tensor, *others: Tensor) -> DType:
        """The most telling of dtypes that must be equal."""
        for y in others:
            a, b = x.dtype, y.dtype
            if b is None or a == b:
                continue
            if isinstance(a, str) and isinstance(b, str):
                raise self.refusal("dtype", f"the dtypes {a} and {b} differ", [x, y])
            if a is not None:
                self.assume(a, "==", b)
            if a is None or _vagueness(b) < _vagueness(a):
                x = y
        return x.dtype

    def refuse_dtypes(
        self, x: Tensor, dtypes: Collection[str], reason: str = "it does not take {}", panics: bool = False
    ) -> None:
        if isinstance(x.dtype, str) and x.dtype in dtypes:
            raise self.refusal("dtype", reason.format(x.dtype), [x], panics=panics)

    def require_float(self, x: Tensor, panics: bool = False) -> None:
        self.refuse_dtypes(x, INTEGER_DTYPES, "it takes floats, not {}", panics)

    def refuse_on_cpu(self, x: Tensor, device: str | None, dtypes: Collection[str]) -> None:
        if device == "cpu":
            self.refuse_dtypes(x, dtypes, "it does not take {} on the CPU")

    def require_contiguous(self, x: Tensor, name: str = "the tensor") -> None:
        if x.strides == "standard":
            return
        shape, strides = shape_of(x), strides_of(x)
        if shape is not None and strides is not None:
            for size, stride, expected in packed_axes(shape, strides):
                self.require_stride(stride, expected, [size], f"{name} must be contiguous", x)

    def require_stride(self, stride: Size, expected: Size, unless_one: Sequence[Size], reason: str, x: Tensor) -> None:
        """A stride must be as expected, unless one of the sizes is at most 1."""
        fits = self.equal(stride, expected)
        if fits:
            return
        ways = [size for size in unless_one if self.at_most(size, 1) is not False]
        if fits is None:
            ratio = sizes.exact_quotient(stride, expected) or sizes.exact_quotient(expected, stride)
            ways.append(ratio or HOLE)
        if not ways:
            raise self.refusal("layout", reason, [x])
        least = reduce(lambda a, b: sizes.minimum(a, b, self.positive), ways)
        if self.at_most(least, 1) is None:
            self.assume(least, "<=", 1)


def device_of(*tensors: Tensor) -> str | None:
    """Of tensors that must be on one."""
    for tensor in tensors:
        if tensor.device is not None:
            return tensor.device
    return None


def _tensors_in(arg: object) -> Sequence[Tensor]:
    if isinstance(arg, Tensor):
        return (arg,)
    return [item for item in arg if isinstance(item, Tensor)] if isinstance(arg, tuple) else ()


def _vagueness(value: Size | str) -> int:
    if not isinstance(value, Symbol):
        return 0
    if value is HOLE:
        return 3
    return 2 if value.flags & (OPAQUE | COUNTER) else 1

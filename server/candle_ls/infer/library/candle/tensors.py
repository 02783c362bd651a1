"""The shapes of tensors, as far as loaders decide later reads by them."""

from ...domain.arithmetic import USIZE, multiply
from ...domain.structure import flat, spread
from ...domain.values import ERROR, BuiltinRef, Seq, Sym, Tensor, Type, Value, ok
from ...interpreter.registry import Use, function, method
from ...interpreter.symbols import item_of, length_of
from .reads import has_rank, shape_of

_SAME_SHAPE: tuple[str, ...] = (
    "to_dtype",
    "to_device",
    "contiguous",
    "force_contiguous",
    "dequantize",
    "dequantize_f16",
    "copy",
)
_SAME_SHAPE += ("exp", "neg", "sqr", "sqrt", "abs", "log", "tanh", "affine", "zeros_like", "ones_like")
_FROM_END = {"candle_core::D::Minus1": -1, "candle_core::D::Minus2": -2}


def dimensions_of(tensor: Value) -> Value:
    return tensor.shape if type(tensor) is Tensor else Sym("method", (flat(tensor), "dims"), Type("Vec", (USIZE,)))


def with_shape(use: Use, value: Value) -> Tensor:
    shape = shape_of(use.frame, value)
    return Tensor(Seq(shape) if has_rank(shape) else use.unknown())


@method("tensor", "dims", "shape")
def _dims(use: Use, tensor: Value) -> Value:
    return dimensions_of(tensor)


@method("list untyped", "dims", "into_dims")
def _shape_dims(use: Use, shape: Value) -> Value:
    return shape


@method("tensor list", "rank")
def _rank(use: Use, value: Value) -> Value:
    return length_of(value if type(value) is Seq else dimensions_of(value))


@method("tensor list", "dims1", "dims2", "dims3", "dims4", "dims5")
def _fixed_dims(use: Use, value: Value) -> Value:
    shape, rank = value if type(value) is Seq else dimensions_of(value), int(use.name[-1])
    if type(shape) is Seq and len(shape.items) != rank:
        return ERROR
    dimensions = tuple(_dimension(use, shape, number) for number in range(rank))
    return ok(dimensions if rank > 1 else dimensions[0])


def _dimension(use: Use, shape: Value, number: int) -> Value:
    return spread(
        lambda one: item_of(use.frame, one.typed(Type("Vec", (USIZE,))) if type(one) is Sym else one, number), shape
    )


def _axis(shape: Value, axis: Value) -> int | None:
    number = _FROM_END.get(axis.name) if type(axis) is BuiltinRef else axis
    if type(number) is not int or type(shape) is not Seq:
        return number if type(number) is int and number >= 0 else None
    return number % len(shape.items) if -len(shape.items) <= number < len(shape.items) else None


@method("tensor", "dim")
def _dim(use: Use, tensor: Value, axis: Value) -> Value:
    shape = dimensions_of(tensor)
    return NotImplemented if (number := _axis(shape, axis)) is None else ok(_dimension(use, shape, number))


@method("tensor list", "elem_count")
def _count(use: Use, value: Value) -> Value:
    shape, total = value if type(value) is Seq else dimensions_of(value), 1
    for dimension in shape.items if type(shape) is Seq else ():
        total = multiply(total, dimension)
    return total if type(shape) is Seq else NotImplemented


@method("tensor", *_SAME_SHAPE)
def _same_shape(use: Use, tensor: Value, *args: Value) -> Value:
    return ok(Tensor(dimensions_of(tensor)))


@method("tensor", "reshape", "broadcast_as")
def _reshape(use: Use, tensor: Value, shape: Value) -> Value:
    return NotImplemented if type(shape) is tuple and () in shape else ok(with_shape(use, shape))


@method("tensor", "t", "transpose", "squeeze", "unsqueeze")
def _rearrange(use: Use, tensor: Value, *axes: Value) -> Value:
    shape = dimensions_of(tensor)
    if type(shape) is not Seq:
        return NotImplemented
    new = list(shape.items)
    match use.name, [_axis(Seq((*new, 1)) if use.name == "unsqueeze" else shape, axis) for axis in axes or (-2, -1)]:
        case ("t" | "transpose", [int(a), int(b)]):
            new[a], new[b] = new[b], new[a]
        case ("unsqueeze", [int(at)]):
            new.insert(at, 1)
        case ("squeeze", [int(at)]) if type(new[at]) is int:
            new[at : at + 1] = [new[at]] * (new[at] != 1)
        case _:
            return NotImplemented
    return ok(Tensor(Seq(tuple(new))))


# The place of the shape among the arguments. `new` takes it from its data.
MAKERS = {"zeros": 0, "ones": 0, "rand": 2, "randn": 2, "rand_f64": 2, "randn_f64": 2, "full": 1}
MAKERS |= {"from_vec": 1, "from_slice": 1, "new": -1}


def made(use: Use, args: tuple[Value, ...]) -> Tensor:
    at = MAKERS[use.name.rpartition("::")[2]]
    if at >= 0:
        return (
            with_shape(use, args[at])
            if at < len(args) and not (type(args[at]) is tuple and () in args[at])
            else Tensor(use.unknown())
        )
    data, shape = args[0], []
    while type(data) is Seq and data.items:
        shape.append(len(data.items))
        data = data.items[0]
    return Tensor(Seq(tuple(shape)) if isinstance(data, int | float) else use.unknown())


@function(*(f"candle_core::Tensor::{name}" for name in MAKERS))
def _make(use: Use, first: Value, *args: Value) -> Value:
    return ok(made(use, (first, *args)))

"""The shapes of tensors, as far as loaders decide later reads by them."""

from ...domain.containers import items_of, length_of
from ...domain.dimensions import product_of
from ...domain.display import as_scalar
from ...domain.keys import has_rank
from ...domain.numbers import Float
from ...domain.rust_types import USIZE, Type
from ...domain.symbols import MethodResult, Symbol
from ...domain.values import ERROR, UNIT, BuiltinRef, Seq, Shape, Tensor, Value, Values, ok
from ...interpreter.builtins import BuiltinCall
from ...interpreter.parts import item_of
from ...interpreter.table import Builtins
from ...interpreter.views import as_count
from .reads import shape_of, size_of

BUILTINS = Builtins()
_SAME_SHAPE = (
    *("to_dtype", "to_device", "contiguous", "force_contiguous", "dequantize", "dequantize_f16", "copy"),
    *("exp", "neg", "sqr", "sqrt", "abs", "log", "tanh", "affine", "zeros_like", "ones_like"),
)
_FROM_END = {"candle_core::D::Minus1": -1, "candle_core::D::Minus2": -2}
_SIZES = Type("Vec", (USIZE,))


def tensor_shape(tensor: Value) -> Shape | Symbol:
    return tensor.shape if isinstance(tensor, Tensor) else MethodResult(as_scalar(tensor), "dims", declared=_SIZES)


def _dimensions(value: Value) -> Value:
    """Of a tensor, or of a `Shape`, which is a list here."""
    if isinstance(value, Seq):
        return value
    shape = tensor_shape(value)
    return shape.typed(_SIZES) if isinstance(shape, Symbol) else Seq(tuple(map(as_count, shape)))


def _with_shape(call: BuiltinCall, value: Value) -> Tensor:
    has_hole = isinstance(value, tuple) and UNIT in value
    shape = None if has_hole else shape_of(call.frame, value)
    return Tensor(shape if shape is not None and has_rank(shape) else call.unknown())


@BUILTINS.method("tensor", "dims", "shape")
def _dims(call: BuiltinCall, tensor: Value) -> Value:
    return _dimensions(tensor)


@BUILTINS.method("list untyped", "dims", "into_dims")
def _shape_dims(call: BuiltinCall, shape: Value) -> Value:
    return shape


@BUILTINS.method("tensor list", "rank")
def _rank(call: BuiltinCall, value: Value) -> Value:
    return length_of(_dimensions(value))


@BUILTINS.method("tensor list", "dims1", "dims2", "dims3", "dims4", "dims5")
def _fixed_dims(call: BuiltinCall, value: Value) -> Value:
    shape, rank = _dimensions(value), int(call.name[-1])
    if isinstance(shape, Seq) and len(shape.items) != rank:
        return ERROR
    dimensions = tuple(item_of(call.frame, shape, number) for number in range(rank))
    return ok(dimensions if rank > 1 else dimensions[0])


def _axis(rank: int | None, axis: Value) -> int | None:
    number = _FROM_END.get(axis.name) if isinstance(axis, BuiltinRef) else axis
    if not isinstance(number, int):
        return None
    if rank is None:
        return number if number >= 0 else None
    return number % rank if -rank <= number < rank else None


@BUILTINS.method("tensor", "dim")
def _dim(call: BuiltinCall, tensor: Value, axis: Value) -> Value | None:
    shape = _dimensions(tensor)
    number = _axis(len(shape.items) if isinstance(shape, Seq) else None, axis)
    return None if number is None else ok(item_of(call.frame, shape, number))


@BUILTINS.method("tensor list", "elem_count")
def _count(call: BuiltinCall, value: Value) -> Value | None:
    dimensions = items_of(_dimensions(value))
    return None if dimensions is None else as_count(product_of(size_of(call.frame, one) for one in dimensions))


@BUILTINS.method("tensor", *_SAME_SHAPE, takes="whole")
def _same_shape(call: BuiltinCall, tensor: Value, *args: Value) -> Value:
    return ok(Tensor(tensor_shape(tensor)))


@BUILTINS.method("tensor", "reshape", "broadcast_as", takes="whole")
def _reshape(call: BuiltinCall, tensor: Value, shape: Value) -> Value:
    return ok(_with_shape(call, shape))


@BUILTINS.method("tensor", "t", "transpose", "squeeze", "unsqueeze")
def _rearrange(call: BuiltinCall, tensor: Value, *axes: Value) -> Value | None:
    shape = tensor_shape(tensor)
    if isinstance(shape, Symbol):
        return None
    new, rank = list(shape), len(shape) + 1 if call.name == "unsqueeze" else len(shape)
    match call.name, [_axis(rank, axis) for axis in axes or (-2, -1)]:
        case ("t" | "transpose", [int(a), int(b)]):
            new[a], new[b] = new[b], new[a]
        case ("unsqueeze", [int(at)]):
            new.insert(at, 1)
        case ("squeeze", [int(at)]) if isinstance(new[at], int):
            if new[at] == 1:
                del new[at]
        case _:
            return None
    return ok(Tensor(tuple(new)))


# The place of the shape among the arguments. `new` takes it from its data.
MAKERS = {"zeros": 0, "ones": 0, "rand": 2, "randn": 2, "rand_f64": 2, "randn_f64": 2, "full": 1}
MAKERS |= {"from_vec": 1, "from_slice": 1, "new": -1}


def made(call: BuiltinCall, args: Values) -> Tensor:
    at = MAKERS[call.last_name]
    if at >= 0:
        return _with_shape(call, args[at]) if at < len(args) else Tensor(call.unknown())
    data, shape = args[0], []
    while isinstance(data, Seq) and data.items:
        shape.append(len(data.items))
        data = data.items[0]
    return Tensor(tuple(shape) if isinstance(data, (int, Float)) else call.unknown())


@BUILTINS.function(*(f"candle_core::Tensor::{name}" for name in MAKERS), takes="whole")
def _make(call: BuiltinCall, first: Value, *args: Value) -> Value:
    return ok(made(call, (first, *args)))

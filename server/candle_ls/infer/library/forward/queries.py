"""What code can ask of a tensor: its sizes, dtype, device, layout and values."""

from attrs import evolve

from ....syntax import ir
from ...domain.arithmetic import condition_of
from ...domain.dimensions import Size, product_of
from ...domain.extents import Extent, InputSize
from ...domain.joins import join
from ...domain.numbers import FLOATS, INTEGERS, Usize, is_int
from ...domain.rust_types import BOOL, USIZE, Type
from ...domain.sizes import HOLE, is_hole
from ...domain.symbols import VOLATILE, Either, Item, Label, LoopIndex, Symbol
from ...domain.values import Maybe, Repeated, Seq, Shape, Struct, Tensor, Value, ok
from ...interpreter.builtins import BuiltinCall
from ...interpreter.table import Builtins
from ...operations.layout import is_contiguous
from ...operations.outcome import Applied, Fault
from .operands import DEVICE, DTYPE, as_tensor, operand
from .operating import noted

BUILTINS = Builtins()
_SIZES = Type("Vec", (USIZE,))
_WITH_RANK = tuple(f"dims{rank}" for rank in range(6))
_TO_VALUES = {"to_scalar": 0, **{f"to_vec{rank}": rank for rank in range(4)}}


def _named_shape(call: BuiltinCall, receiver: Value, shape: Shape) -> Shape:
    """With a symbol for each hole. A variable that holds the tensor keeps them, so that it agrees with the answer."""
    frame = call.frame
    if shape is as_tensor(receiver).shape and not any(map(is_hole, shape)):
        return shape
    named = tuple([_extent(call, f"axis {axis}") if is_hole(size) else size for axis, size in enumerate(shape)])
    written = call.written.receiver if isinstance(call.written, ir.MethodCall) else None
    is_certain = call.propagates or isinstance(as_tensor(receiver).shape, tuple)
    if isinstance(written, ir.Local) and is_certain and frame.slots.get(written.slot) is receiver:
        frame.slots[written.slot] = evolve(as_tensor(receiver), shape=named)
    return named


def _extent(call: BuiltinCall, what: str) -> Extent:
    frame = call.frame
    return Extent(what, frame.fresh_identity(), frame.site(call.node.end), False, VOLATILE, declared=USIZE)


def _as_value(size: Size) -> Value:
    return Usize(size) if isinstance(size, int) else _cases(size)


def _cases(part: Value) -> Value:
    """A size or a dtype that depends on conditions, as a choice, so that the code's tests of it are decided."""
    if isinstance(part, Either):
        return join(condition_of(part.condition), _cases(part.then), _cases(part.otherwise))
    if isinstance(part, str):
        return Struct(str(DTYPE.head), part.upper())
    return Usize(part) if is_int(part) else part


@BUILTINS.method("tensor", "dims", "shape")
def _dims(call: BuiltinCall, tensor: Value) -> Value:
    shape = as_tensor(tensor).shape
    if isinstance(shape, Symbol):
        return call.frame.volatile(call.node, "the shape of a tensor that is not known", _SIZES)
    return Seq(tuple(map(_as_value, _named_shape(call, tensor, shape))))


@BUILTINS.method("tensor", "rank")
def _rank(call: BuiltinCall, tensor: Value) -> Value:
    shape = as_tensor(tensor).shape
    return _extent(call, "rank") if isinstance(shape, Symbol) else Usize(len(shape))


@BUILTINS.method("tensor", "elem_count")
def _count(call: BuiltinCall, tensor: Value) -> Value:
    shape = as_tensor(tensor).shape
    if isinstance(shape, Symbol):
        return _extent(call, "count")
    return _as_value(product_of(_named_shape(call, tensor, shape)))


def _is_open_input(shape: Shape) -> bool:
    return all(isinstance(size, InputSize) for size in shape[:2]) and bool(shape)


def _with_rank(call: BuiltinCall, value: Value, rank: int) -> tuple[Maybe, Shape]:
    """Whether a tensor has a rank, and its shape if so."""
    tensor = as_tensor(value)
    is_assumed = isinstance(tensor.shape, Symbol) or (len(tensor.shape) == rank and _is_open_input(tensor.shape))
    if is_assumed:  # a real run may still fail here
        noted(call, call.name, (tensor,), Applied(()))
    if isinstance(tensor.shape, Symbol):
        return Maybe(call.propagates or condition_of(call.unknown(BOOL)), (), True), (HOLE,) * rank
    if len(tensor.shape) == rank:
        return ok(()), tensor.shape
    fault = Fault("shape", f"it needs a tensor of rank {rank}, and this one has rank {len(tensor.shape)}", (0,))
    return noted(call, call.name, (tensor,), Applied((), fault, ())), (HOLE,) * rank


@BUILTINS.method("tensor untyped", *_WITH_RANK)
def _fixed_dims(call: BuiltinCall, tensor: Value) -> Value:
    outcome, shape = _with_rank(call, tensor, int(call.name[-1]))
    sizes = tuple(map(_as_value, _named_shape(call, tensor, shape)))
    return Maybe(outcome.present, sizes[0] if len(sizes) == 1 else sizes, True)


@BUILTINS.method("list", *_WITH_RANK)
def _fixed_dims_of_shape(call: BuiltinCall, shape: Value) -> Value:
    sizes = operand(call.frame, shape)
    known = tuple(size for size in sizes if isinstance(size, (int, Symbol))) if isinstance(sizes, tuple) else None
    return _fixed_dims(call, shape if known is None else Tensor(known))


@BUILTINS.method("tensor", "dim")
def _dim(call: BuiltinCall, value: Value, axis: Value) -> Value:
    tensor, at = as_tensor(value), operand(call.frame, axis)
    if isinstance(tensor.shape, Symbol) or not is_int(at):
        return ok(_extent(call, "size"))
    if -len(tensor.shape) <= at < len(tensor.shape):
        return ok(_as_value(_named_shape(call, value, tensor.shape)[at]))
    fault = Fault("shape", f"a tensor of rank {len(tensor.shape)} has no such axis", (0,))
    return noted(call, call.name, (tensor, at), Applied(_extent(call, "size"), fault, ()))


@BUILTINS.method("any", "to_index", "to_index_plus_one")
def _to_index(call: BuiltinCall, axis: Value, shape: Value, operation: Value) -> Value | None:
    """`Dim::to_index`, by which candle-nn's functions take an axis."""
    at = operand(call.frame, axis)
    if not isinstance(shape, Seq) or not is_int(at):
        return ok(_extent(call, "axis") if not is_int(at) or at < 0 else Usize(at))
    rank = len(shape.items) + 1 if call.name.endswith("plus_one") else len(shape.items)
    if -rank <= at < rank:
        return ok(Usize(at % rank))
    fault = Fault("shape", f"a tensor of rank {len(shape.items)} has no such axis", (0,))
    sizes = tuple(size if isinstance(size, (int, Symbol)) else HOLE for size in shape.items)
    return noted(call, "dim", (Tensor(sizes), at), Applied(_extent(call, "axis"), fault, ()))


@BUILTINS.method("tensor", "dtype")
def _dtype(call: BuiltinCall, tensor: Value) -> Value:
    return dtype_value(call, as_tensor(tensor))


def dtype_value(call: BuiltinCall, tensor: Tensor) -> Value:
    if tensor.dtype is None:
        return call.frame.volatile(call.node, "a dtype that is not known", DTYPE)
    return _cases(tensor.dtype)


@BUILTINS.method("tensor", "device")
def _device(call: BuiltinCall, tensor: Value) -> Value:
    return device_value(as_tensor(tensor))


def device_value(tensor: Tensor) -> Value:
    return Struct(str(DEVICE.head), tensor.device.capitalize()) if tensor.device else Label("device", declared=DEVICE)


@BUILTINS.function(*(f"{DEVICE.head}::new_{kind}" for kind in ("cuda", "metal")))
def _new_device(call: BuiltinCall, ordinal: Value) -> Value:
    return ok(Struct(str(DEVICE.head), call.last_name.removeprefix("new_").capitalize()))


@BUILTINS.method("any", "is_cpu", "is_cuda", "is_metal")
def _is_device(call: BuiltinCall, device: Value) -> Value | None:
    kind = operand(call.frame, device)
    return call.name == f"is_{kind}" if isinstance(kind, str) else None


@BUILTINS.method("tensor", "is_contiguous")
def _is_contiguous(call: BuiltinCall, tensor: Value) -> Value:
    answer = is_contiguous(as_tensor(tensor))
    return call.frame.volatile(call.node, "whether a tensor is contiguous", BOOL) if answer is None else answer


@BUILTINS.method("tensor", *_TO_VALUES)
def _to_values(call: BuiltinCall, value: Value) -> Value:
    """The lists have the tensor's sizes. What is in them is data."""
    outcome, shape = _with_rank(call, value, _TO_VALUES[call.name])
    tensor, element = as_tensor(value), call.generic
    wanted = element_dtype(element)
    if outcome.present is True and isinstance(tensor.dtype, str) and wanted not in (None, tensor.dtype):
        fault = Fault("dtype", f"it is asked for {wanted} values", (0,))
        outcome = noted(call, call.name, (tensor,), Applied((), fault, ()))
    elif outcome.present is True and not isinstance(tensor.dtype, str):  # a real run may still fail here
        noted(call, call.name, (tensor,), Applied(()))
    if element is None and tensor.dtype in (*INTEGERS, *FLOATS):
        element = Type(str(tensor.dtype))
    indices = [LoopIndex("i", 0, size, -1 - axis) for axis, size in enumerate(_named_shape(call, value, shape))]
    item: Symbol = call.frame.volatile(call.node, "a value in a tensor", element)
    for index in indices:
        item = Item(item, index, declared=element)
    values: Value = item
    for index in reversed(indices):
        values = Repeated(index, values)
    return Maybe(outcome.present, values, True)


def element_dtype(element: Type | None) -> str | None:
    """Of a tensor whose values have this type in Rust."""
    name = element.head.rpartition("::")[2] if element and isinstance(element.head, str) else None
    return name if name in ("u8", "u32", "i16", "i32", "i64", "bf16", "f16", "f32", "f64") else None

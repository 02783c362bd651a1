"""The functions that make a tensor or a variable from a shape, from numbers or from a range."""

from attrs import evolve

from ....syntax import ir
from ... import catalog
from ...domain.arithmetic import is_integer
from ...domain.containers import length_of
from ...domain.dimensions import Size
from ...domain.gradient_states import source_of
from ...domain.numbers import Float
from ...domain.rust_types import VEC, Type
from ...domain.sizes import HOLE, NO_RANK
from ...domain.symbols import Symbol
from ...domain.values import Choice, Pending, Repeated, Seq, Shape, Tensor, Value, children_of, ok
from ...interpreter.builtins import BuiltinCall
from ...interpreter.events import Training
from ...interpreter.iteration import collected
from ...interpreter.places import plain
from ...interpreter.table import Builtins
from ...operations.making import from_values, range_length
from ...resolve.inference import type_of
from .backward import as_data, detached, known_as_tensor, of_new_variable
from .contents import counting_to, filled_with
from .operands import as_tensor, device_of, dtype_of, operand
from .operating import noted
from .queries import element_dtype

BUILTINS = Builtins()


def _of_both(*names: str) -> list[str]:
    return [f"{owner}::{name}" for owner in (catalog.TENSOR, catalog.VAR) for name in names]


def _made(call: BuiltinCall, shape: Shape | Symbol, dtype: str | Symbol | None, device: Value) -> Tensor:
    tensor = as_data(call.frame, Tensor(shape, dtype=dtype, strides="standard", device=device_of(call.frame, device)))
    return _as_variable(call, tensor) if call.name.startswith(catalog.VAR) else tensor


def _as_variable(call: BuiltinCall, tensor: Tensor) -> Tensor:
    identity = call.frame.code, call.node.start
    call.frame.note(call.node, Training("var", identity, shape=tensor.shape))
    gradient = of_new_variable(call, source_of(identity, None, tensor.shape), tensor)
    return Tensor(tensor.shape, identity, True, tensor.dtype, "standard", tensor.device, gradient=gradient)


def _shape(call: BuiltinCall, written: Value) -> Shape | Symbol:
    """`Into<Shape>`."""
    sizes = operand(call.frame, written)
    if is_integer(sizes):
        sizes = (sizes,)
    if not isinstance(sizes, tuple):
        return NO_RANK
    return tuple([size if isinstance(size, (int, Symbol)) else HOLE for size in sizes])


@BUILTINS.function(*_of_both("zeros", "ones"))
def _filled(call: BuiltinCall, shape: Value, dtype: Value, device: Value) -> Value:
    return ok(_made(call, _shape(call, shape), dtype_of(call.frame, dtype), device))


@BUILTINS.function(*_of_both("full"))
def _full(call: BuiltinCall, number: Value, shape: Value, device: Value) -> Value:
    return ok(_made(call, _shape(call, shape), _dtype_of_numbers(call, number), device))


@BUILTINS.function(*_of_both("rand", "randn"))
def _random(call: BuiltinCall, first: Value, second: Value, shape: Value, device: Value) -> Value:
    return ok(_made(call, _shape(call, shape), _dtype_of_numbers(call, first, second), device))


@BUILTINS.function(*_of_both("rand_f64", "randn_f64"))
def _random_of_dtype(
    call: BuiltinCall, first: Value, second: Value, shape: Value, dtype: Value, device: Value
) -> Value:
    return _filled(call, shape, dtype, device)


@BUILTINS.function(*_of_both("new"), takes="whole")
def _new(call: BuiltinCall, data: Value, device: Value) -> Value:
    """One of several lists may be empty, so that only the others show the dtype."""
    dtype = _dtype_of_numbers(call, data)
    return ok(call.frame.each_choice(data, lambda one: _made(call, _shape_of_data(call, one), dtype, device)))


@BUILTINS.function(f"{catalog.TENSOR}::try_from")
def _converted(call: BuiltinCall, data: Value) -> Value:
    return _new(call, data, "cpu")


@BUILTINS.function(*_of_both("from_iter"))
def _from_iterator(call: BuiltinCall, iterable: Value, device: Value) -> Value:
    numbers = collected(call.frame, call.node, iterable)
    return ok(_made(call, (_length(numbers),), _dtype_of_numbers(call, numbers), device))


@BUILTINS.function(*_of_both("from_vec", "from_slice"))
def _from_list(call: BuiltinCall, data: Value, shape: Value, device: Value) -> Value:
    numbers = _as_list(call, data)
    flat = _made(call, (_length(numbers),), _dtype_of_numbers(call, numbers), device)
    sizes = operand(call.frame, shape)
    applied = from_values(flat, sizes, call.frame.crate.package.candle_core.release)
    return noted(call, call.last_name, (flat, sizes), filled_with(applied, flat))


@BUILTINS.function(*_of_both("arange", "arange_step"))
def _range(call: BuiltinCall, start: Value, end: Value, *others: Value) -> Value | None:
    if not others:
        return None
    *steps, device = others
    dtype = _dtype_of_numbers(call, start, end, *steps)
    made = _made(call, (range_length(start, end, steps[0] if steps else 1),), dtype, device)
    return ok(made if steps else counting_to(made, end))


@BUILTINS.function(f"{catalog.VAR}::from_tensor")
def _from_tensor(call: BuiltinCall, value: Value) -> Value:
    """Of a variable it is that variable. Of any other tensor it is a copy."""
    tensor = known_as_tensor(call.frame, value)
    return ok(_as_variable(call, tensor) if tensor.variable is None else evolve(tensor, is_var=True))


@BUILTINS.method("tensor", "as_tensor", "into_inner", "as_detached_tensor")
def _as_tensor(call: BuiltinCall, value: Value) -> Value:
    tensor = as_tensor(value)
    if call.name != "as_detached_tensor":
        return evolve(tensor, is_var=False)
    return evolve(tensor, variable=None, is_var=False, gradient=tensor.gradient and detached(call, call.name, tensor))


def _as_list(call: BuiltinCall, data: Value) -> Value:
    data = plain(call.frame, data)
    return data.source if isinstance(data, Pending) and data.how == "collect" else data


def _length(numbers: Value) -> Size:
    length = length_of(numbers)
    return int(length) if isinstance(length, int) else length


def _shape_of_data(call: BuiltinCall, data: Value) -> Shape | Symbol:
    """Of a number, or of lists of them."""
    data = _as_list(call, data)
    if isinstance(data, Choice):
        return () if _is_number(data) else _shared_shape([_shape_of_data(call, one) for one in data.alternatives])
    if isinstance(data, (Seq, Repeated)):
        inner = _shape_of_data(call, data.children[0]) if data.children else ()  # candle refuses to have no rows
    elif isinstance(data, Symbol) and data.type and data.type.head == VEC.head:
        inner = _shape_of_type(data.type.arg(0))
    else:
        return () if _is_number(data) else NO_RANK
    return (_length(data), *inner) if isinstance(inner, tuple) else NO_RANK


def _shared_shape(shapes: list[Shape | Symbol]) -> Shape | Symbol:
    """Of lists with one type, so any that shows its rank gives that of all."""
    known = [shape for shape in shapes if isinstance(shape, tuple)]
    if not known:
        return NO_RANK
    return known[0] if all(shape == known[0] for shape in shapes) else (HOLE,) * len(known[0])


def _is_number(value: Value) -> bool:
    if isinstance(value, Choice):
        return any(map(_is_number, value.children))
    return is_integer(value) or isinstance(value, Float) or element_dtype(type_of(value)) is not None


def _shape_of_type(declared: Type | None) -> Shape | Symbol:
    if declared is None or declared.head != VEC.head:
        return () if element_dtype(declared) else NO_RANK
    inner = _shape_of_type(declared.arg(0))
    return (HOLE, *inner) if isinstance(inner, tuple) else NO_RANK


def _dtype_of_numbers(call: BuiltinCall, *numbers: Value) -> str | None:
    """They all have one type, so any that shows it will do. Literals that nothing else touches have Rust's default."""
    pending = [_as_list(call, number) for number in numbers]
    for value in pending:
        declared = type_of(value)
        while declared and declared.head == VEC.head:
            declared = declared.arg(0)
        if dtype := element_dtype(declared):
            return dtype
        pending += children_of(value)
        if isinstance(value, Repeated) and value.item == value.index and value.index.end is not None:
            pending.append(value.index.end)  # unless it is cast, an index has the type of its range
    if dtype := next(filter(None, map(element_dtype, call.generics)), None):
        return dtype
    if call.written and all(map(_is_literal, call.written.args[: len(numbers)])):
        return "f64" if any(isinstance(value, Float) for value in pending) else "i32"
    return None


def _is_literal(written: ir.Expr) -> bool:
    if isinstance(written, ir.Array):
        return bool(written.items) and all(map(_is_literal, written.items))
    return _is_literal(written.operand) if isinstance(written, ir.Unary) else isinstance(written, ir.Const)

"""The dtype and the device of a builder, which the tensors that it reads get too."""

from attrs import evolve

from ... import catalog
from ...domain.sizes import NO_RANK
from ...domain.values import Builder, Tensor, Value, map_children
from ...interpreter.builtins import BuiltinCall
from ...interpreter.table import FUNCTION, Builtins
from .. import LIBRARY
from ..candle.reads import template_of
from .operands import device_of, dtype_of
from .queries import device_value, dtype_value

BUILTINS = Builtins()
_APIS = "nn sharded"
# The place of the dtype among the arguments. The device comes last.
_ROOTS = {name: -2 for name, maker in catalog.ROOTS.items() if maker.api in _APIS.split()}
_ROOTS["candle_nn::VarBuilder::from_pth_with_state"] = 1


def _making(builder: Builder, template: Tensor) -> Builder:
    return evolve(builder, makes=template)


@BUILTINS.function(*_ROOTS, takes="whole")
def _root(call: BuiltinCall, first: Value, second: Value, *others: Value) -> Value | None:
    frame, args = call.frame, (first, second, *others)
    template = Tensor(NO_RANK, dtype=dtype_of(frame, args[_ROOTS[call.name]]), device=device_of(frame, args[-1]))

    def with_template(made: Value) -> Value:
        return _making(made, template) if isinstance(made, Builder) else map_children(made, with_template)

    made = LIBRARY.builtins[FUNCTION, call.name].handler(call, *args)
    return None if made is None else with_template(made)


@BUILTINS.method(_APIS, "dtype")
def _dtype(call: BuiltinCall, builder: Builder) -> Value:
    return dtype_value(call, template_of(call.frame, builder))


@BUILTINS.method(f"{_APIS} quantized", "device")
def _device(call: BuiltinCall, builder: Builder) -> Value:
    return device_value(template_of(call.frame, builder))


@BUILTINS.method(_APIS, "to_dtype", "set_dtype", takes="whole")
def _with_dtype(call: BuiltinCall, builder: Builder, dtype: Value) -> Builder:
    device = template_of(call.frame, builder).device
    return _making(builder, Tensor(NO_RANK, dtype=dtype_of(call.frame, dtype), device=device))


@BUILTINS.method(_APIS, "set_device", takes="whole")
def _with_device(call: BuiltinCall, builder: Builder, device: Value) -> Builder:
    dtype = template_of(call.frame, builder).dtype
    return _making(builder, Tensor(NO_RANK, dtype=dtype, device=device_of(call.frame, device)))


@BUILTINS.method(_APIS, "get_with_hints_dtype", "get_unchecked_dtype", takes="whole")
def _read_as(call: BuiltinCall, builder: Builder, first: Value, *others: Value) -> Value | None:
    typed = _with_dtype(call, builder, (first, *others)[-1])
    return LIBRARY.builtins[builder.api, call.name].handler(call, typed, first, *others)


@BUILTINS.method("varmap", "get", takes="whole")
def _variable(
    call: BuiltinCall, varmap: Builder, shape: Value, name: Value, init: Value, dtype: Value, device: Value
) -> Value | None:
    typed = _with_device(call, _with_dtype(call, varmap, dtype), device)
    return LIBRARY.builtins[varmap.api, call.name].handler(call, typed, shape, name, init)

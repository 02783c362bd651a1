"""`Module` and `ModuleT`, which candle-core declares, and its quantized matrices."""

from attrs import evolve

from ....project.definitions import Adt
from ...domain.gradient_states import combined
from ...domain.gradient_values import with_gradient
from ...domain.rust_types import head_of
from ...domain.symbols import Label
from ...domain.values import BuiltinRef, Closure, Contents, FunctionRef, Maybe, Struct, Tensor, Value, ok
from ...interpreter.builtins import BuiltinCall
from ...interpreter.events import Unfollowed
from ...interpreter.parts import opened
from ...interpreter.table import Builtins
from ...resolve.inference import type_of
from .backward import as_data, detached, known_as_tensor
from .operands import UNKNOWN_TENSOR, as_tensor, device_of
from .operating import operate
from .weights import with_module

BUILTINS = Builtins()
_MODULE, _MODULE_T = "candle_core::Module", "candle_core::ModuleT"
_QMATMUL, _QTENSOR = "candle_core::QMatMul", "candle_core::QTensor"
_CUSTOM = [f"apply_op{count}{kind}" for count in "123" for kind in ("", "_arc", "_no_bwd")]


@BUILTINS.method("tensor", "apply", "apply_t")
def _apply(call: BuiltinCall, tensor: Value, module: Value, *train: Value) -> Value:
    return _forward(call, module, tensor, *train) or _unfollowed(call)


@BUILTINS.method("any", "forward", "forward_t")
@BUILTINS.function(f"{_MODULE}::forward", f"{_MODULE_T}::forward_t")
def _forward(call: BuiltinCall, module: Value, tensor: Value, train: Value | None = None) -> Value | None:
    """As a method, it is reached only if the source has none of that name."""
    frame, owner = call.frame, type_of(module)
    if isinstance(module, (Closure, FunctionRef, BuiltinRef)):
        return call.call(module, tensor)
    if isinstance(module, Maybe) or head_of(owner) == "Option":
        maybe = opened(frame, module)
        trained = () if train is None else (train,)
        return frame.branch(
            maybe.present,
            lambda: frame.each_choice(maybe.value, lambda one: _apply(call, tensor, one, *trained)),
            lambda: ok(tensor),
        )
    if head_of(owner) == _QMATMUL:
        weight = module.values[0] if isinstance(module, Struct) else UNKNOWN_TENSOR
        # A GGUF file may store the weight as floats, and then any strides will do.
        return operate(call, "qmatmul", (evolve(known_as_tensor(frame, tensor), strides=None), weight))
    if owner is None or not isinstance(owner.head, Adt):
        return _unfollowed(call) if head_of(owner) in (_MODULE, _MODULE_T) else None
    members = frame.evaluator.members
    if function := members.function(owner, "forward", frame.crate, _MODULE):
        return call.call(FunctionRef(function, members.generics_for(function, owner)), module, tensor)
    if train is not None and (function := members.function(owner, "forward_t", frame.crate, _MODULE_T)):
        return call.call(FunctionRef(function, members.generics_for(function, owner)), module, tensor, train)
    return None


@BUILTINS.method("tensor", *_CUSTOM, takes="whole")
def _custom(call: BuiltinCall, tensor: Value, *args: Value) -> Value:
    result = _unfollowed(call)
    if not call.name.endswith("_no_bwd") or not call.frame.evaluator.world.trains:
        return result
    operands = (known_as_tensor(call.frame, one) for one in (tensor, *args[:-1]))
    return with_gradient(result, combined(detached(call, call.name, one) for one in operands))


def _unfollowed(call: BuiltinCall) -> Value:
    call.frame.note(call.node, Unfollowed(call.name))
    return ok(UNKNOWN_TENSOR)


@BUILTINS.function(f"{_QMATMUL}::from_arc", f"{_QMATMUL}::from_qtensor")
def _quantized_matrix(call: BuiltinCall, weight: Value) -> Value:
    return ok(Struct(_QMATMUL, "", ("0",), (as_tensor(weight),)))


@BUILTINS.function(f"{_QTENSOR}::quantize")
def _quantize(call: BuiltinCall, tensor: Value, kind: Value) -> Value:
    is_quantized = isinstance(kind, Label) and kind.name.rpartition("::")[2].startswith("Q")
    made = Tensor(as_tensor(tensor).shape, contents=Contents(is_quantized=True) if is_quantized else None)
    return ok(with_module(made, (tensor,)))


@BUILTINS.method("tensor", "dequantize", "dequantize_f16")
def _dequantize(call: BuiltinCall, tensor: Value, device: Value) -> Value:
    dtype = "f16" if call.name.endswith("f16") else "f32"
    made = Tensor(as_tensor(tensor).shape, dtype=dtype, strides="standard", device=device_of(call.frame, device))
    return ok(with_module(as_data(call.frame, made), (tensor,)))

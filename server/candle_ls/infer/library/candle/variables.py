"""`Var`, `VarMap` and the optimizers. What they do is noted here, and judged by the checks."""

from ... import catalog
from ...domain.formatting import formatted
from ...domain.rust_types import VEC
from ...domain.symbols import OPAQUE, Label, Symbol
from ...domain.values import UNIT, Builder, Shape, Tensor, Value, ok
from ...interpreter.builtins import BuiltinCall
from ...interpreter.events import Training
from ...interpreter.places import note_variables
from ...interpreter.table import Builtins
from .roots import files_of
from .tensors import MAKERS, made, tensor_shape

BUILTINS = Builtins()
OPTIMIZERS = [f"candle_nn::{kind}::{name}" for kind in ("AdamW", "SGD", "Optimizer") for name in ("new", "from_slice")]
OPTIMIZERS.append("candle_nn::AdamW::new_lr")


def _new_variable(call: BuiltinCall, shape: Shape | Symbol) -> Value:
    identity = call.frame.code, call.node.start
    call.frame.note(call.node, Training("var", identity, shape=shape))
    return ok(Tensor(shape, identity, True))


@BUILTINS.function(*(f"{catalog.VAR}::{name}" for name in MAKERS), takes="whole")
def _make(call: BuiltinCall, first: Value, *args: Value) -> Value:
    return _new_variable(call, made(call, (first, *args)).shape)


@BUILTINS.function(f"{catalog.VAR}::from_tensor")
def _from_tensor(call: BuiltinCall, tensor: Value) -> Value:
    """Of a variable it is that variable. Of any other tensor it is a copy."""
    if not isinstance(tensor, Tensor) or tensor.variable is not None:
        return ok(Tensor(tensor_shape(tensor), tensor.variable if isinstance(tensor, Tensor) else None, True))
    return _new_variable(call, tensor.shape)


@BUILTINS.method("tensor", "as_tensor", "into_inner")
def _as_tensor(call: BuiltinCall, variable: Value) -> Value | None:
    return Tensor(variable.shape, variable.variable) if isinstance(variable, Tensor) else None


@BUILTINS.method("tensor", "as_detached_tensor", "detach")
def _detach(call: BuiltinCall, variable: Value) -> Value:
    return Tensor(tensor_shape(variable))


@BUILTINS.method("tensor", "set")
def _set(call: BuiltinCall, variable: Value, tensor: Value) -> Value:
    identity = variable.variable if isinstance(variable, Tensor) else None
    call.frame.note(call.node, Training("set", identity, shape=tensor_shape(variable), given=tensor_shape(tensor)))
    return ok(UNIT)


@BUILTINS.method("varmap", "all_vars")
def _all_vars(call: BuiltinCall, varmap: Builder) -> Value:
    call.frame.note(call.node, Training("all_vars", varmap.root))
    return Label("all_vars()", varmap.root, OPAQUE, declared=VEC)


@BUILTINS.method("varmap", "load", "save")
def _file(call: BuiltinCall, varmap: Builder, path: Value) -> Value:
    call.frame.note(call.node, Training("load" if call.name == "load" else "save", varmap.root, files_of(path)))
    return ok(UNIT)


@BUILTINS.method("varmap", "set_one")
def _set_one(call: BuiltinCall, varmap: Builder, name: Value, tensor: Value) -> Value:
    call.frame.note(call.node, Training("set_one", varmap.root, name=formatted(name), given=tensor_shape(tensor)))
    return ok(UNIT)


@BUILTINS.method("varmap", "data", "set")
def _touch(call: BuiltinCall, varmap: Builder, *args: Value) -> Value:
    call.frame.note(call.node, Training("touch" if call.name == "data" else "set_many", varmap.root))
    return call.unknown()


@BUILTINS.function(*OPTIMIZERS, takes="whole")
def _optimizer(call: BuiltinCall, variables: Value, settings: Value) -> Value:
    note_variables(call.frame, (variables,))
    call.frame.note(call.node, Training("optimizer", None))
    return ok(call.unknown())

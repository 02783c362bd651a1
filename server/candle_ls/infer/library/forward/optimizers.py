"""Optimizers with the variables that they hold, and the losses that they step on."""

from typing import TypeGuard, cast

from ...domain.containers import items_of
from ...domain.gradient_states import OPEN, Written
from ...domain.gradient_values import gradient_of
from ...domain.rust_types import VEC
from ...domain.symbols import OPAQUE, Label
from ...domain.values import UNIT, Builder, Choice, Repeated, Seq, Struct, Tensor, Value, Values, ok
from ...interpreter.builtins import BuiltinCall
from ...interpreter.events import AllVars, Held, Learning
from ...interpreter.listing import as_list
from ...interpreter.places import is_place
from ...interpreter.table import Builtins
from .. import LIBRARY
from ..candle.variables import OPTIMIZERS

BUILTINS = Builtins()
_ALL_VARS = "all_vars()"
_OPTIMIZER, _GRADIENTS = "candle_nn::Optimizer", "candle_core::GradStore"


@BUILTINS.method("varmap", "all_vars")
def _all_vars(call: BuiltinCall, varmap: Builder) -> Value:
    held = frozenset([AllVars(varmap.root, Written(call.frame.code, call.node.start, call.node.end))])
    call.frame.note(call.node, Learning("snapshot", held=held))
    return _list_of(held)


def _list_of(held: Held) -> Label:
    """Its length and its order are not known, but what is in it is."""
    return Label(_ALL_VARS, held, OPAQUE, declared=VEC)


def _is_snapshot(value: Value) -> TypeGuard[Label]:
    return isinstance(value, Label) and value.name == _ALL_VARS


def _gathered(parts: Values) -> Label | None:
    """One list of all their variables, if a snapshot is among them."""
    held = _held_in(Seq(parts)) if any(map(_is_snapshot, parts)) else None
    return None if held is None else _list_of(held)


@BUILTINS.method("list", "push", "extend", "extend_from_slice", takes="references")
def _add(call: BuiltinCall, items: Value, more: Value) -> Value | None:
    gathered = None if is_place(more) else _gathered((items, more))
    if gathered is None:
        return LIBRARY.builtins["list", call.name].handler(call, items, more)
    call.update(gathered)
    return UNIT


@BUILTINS.method("list", "concat")
def _concat(call: BuiltinCall, lists: Value) -> Value | None:
    return _gathered(items_of(lists) or ()) or LIBRARY.builtins["list", "concat"].handler(call, lists)


@BUILTINS.function(*OPTIMIZERS, takes="whole")
def _optimizer(call: BuiltinCall, variables: Value, settings: Value) -> Value:
    variables = as_list(call.frame, variables)
    call.frame.note(call.node, Learning("optimizer", held=_held_in(variables)))
    return ok(Struct(_OPTIMIZER, "", ("vars",), (variables,)))


def _held_in(variables: Value) -> Held | None:
    """None unless all of them are known."""
    if _is_snapshot(variables):
        return cast(Held, variables.identity)
    if isinstance(variables, Tensor):
        state = gradient_of(variables)
        return frozenset(state.reached) if variables.is_var and not state.is_open else None
    if not isinstance(variables, (Seq, Repeated, Choice)):
        return None
    parts = [held for part in variables.children if (held := _held_in(part)) is not None]
    if len(parts) < len(variables.children) or (isinstance(variables, Choice) and len(set(parts)) > 1):
        return None
    return frozenset().union(*parts)


@BUILTINS.method(_OPTIMIZER, "set_learning_rate", "set_params", takes="whole")
def _configure(call: BuiltinCall, optimizer: Value, setting: Value) -> Value:
    return UNIT


@BUILTINS.method(_OPTIMIZER, "learning_rate", "params")
def _setting(call: BuiltinCall, optimizer: Value) -> Value:
    return call.frame.volatile(call.node, "a setting of an optimizer")


@BUILTINS.method("tensor", "backward")
def _backward(call: BuiltinCall, loss: Value) -> Value:
    call.frame.note(call.node, Learning("backward", gradient_of(loss)))
    return ok(Struct(_GRADIENTS, "", ("loss",), (loss,)))


@BUILTINS.method(_OPTIMIZER, "step", takes="whole")
def _step(call: BuiltinCall, optimizer: Struct, gradients: Value) -> Value:
    """Gradients that the code has changed are unknown."""
    is_known = isinstance(gradients, Struct) and gradients.kind == _GRADIENTS
    state = gradient_of(gradients) if is_known else OPEN
    call.frame.note(call.node, Learning("step", state, _held_in(optimizer.values[0])))
    return ok(UNIT)


@BUILTINS.method("any", "backward_step", takes="whole")
def _backward_step(call: BuiltinCall, optimizer: Value, loss: Value) -> Value:
    is_known = isinstance(optimizer, Struct) and optimizer.kind == _OPTIMIZER
    held = _held_in(optimizer.values[0]) if isinstance(optimizer, Struct) and is_known else None
    call.frame.note(call.node, Learning("step", gradient_of(loss), held))
    return ok(UNIT)


@BUILTINS.method("tensor", "set")
def _set(call: BuiltinCall, variable: Value, tensor: Value) -> Value | None:
    call.frame.note(call.node, Learning("set", gradient_of(variable)))
    return LIBRARY.builtins["tensor", "set"].handler(call, variable, tensor)

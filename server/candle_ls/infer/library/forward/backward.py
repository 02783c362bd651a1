"""Gives each operation's result its gradient state, in a program that trains."""

from attrs import evolve

from ....project.definitions import Function
from ....syntax import ir
from ...domain.gradient_states import (
    CONSTANT,
    OPEN,
    Gradient,
    Source,
    Stop,
    Written,
    combined,
    cut_at,
    failing_at,
    joined,
    of_variable,
)
from ...domain.gradient_values import gradient_of, with_gradient
from ...domain.values import Tensor, Value, Values
from ...interpreter.builtins import BuiltinCall
from ...interpreter.events import Operated
from ...interpreter.frame import Frame
from ...interpreter.places import store
from ...operations.gradients import Flow, Flows
from ...operations.outcome import Applied
from ...operations.table import OPERATIONS
from .operands import UNKNOWN_TENSOR

# They take only a shape from their operand, or multiply it by 0. Nobody expects a gradient from that.
_IGNORING = {"zeros_like", "ones_like", "empty_like", "rand_like", "randn_like", "affine", "*", "/", "mul"}
_FUSED = ("ops::softmax_last_dim", "ops::rms_norm", "ops::layer_norm", "ops::sdpa", "rotary_emb::")
_IN_PLACE = ("slice_set", "scatter_set", "scatter_add_set")


def as_data(frame: Frame, tensor: Tensor) -> Tensor:
    """One that leads to no variable."""
    return evolve(tensor, gradient=CONSTANT) if frame.evaluator.world.trains else tensor


def known_as_tensor(frame: Frame, value: Value) -> Tensor:
    """An unknown value that is used as a tensor may still be known to lead to no variable."""
    if isinstance(value, Tensor):
        return value
    return evolve(UNKNOWN_TENSOR, gradient=gradient_of(value)) if frame.evaluator.world.trains else UNKNOWN_TENSOR


def with_backward(call: BuiltinCall, name: str, args: Values, operands: Values, applied: Applied) -> Applied:
    if not call.frame.evaluator.world.trains:
        return applied
    stop, flows = _stop_at(call), _flows(call, name, operands)
    places = filter(OPERATIONS[name].may_take_a_tensor, range(len(args)))
    state = combined(_passed(name, _state_of(args[at], operands[at]), flows[at], stop) for at in places)
    if name in _IN_PLACE:
        _written_into(call, args[0], state)
    if name == "sort_last_dim" and isinstance(applied.value, tuple):
        values, positions = applied.value
        return applied._replace(value=(with_gradient(values, state), with_gradient(positions, cut_at(state, stop))))
    return applied._replace(value=with_gradient(applied.value, state))


def detached(call: BuiltinCall, name: str, tensor: Tensor) -> Gradient:
    """For what cuts a gradient without being one of the operations."""
    state = gradient_of(tensor)
    if state.reached:
        call.frame.note(call.node, Operated(name, (tensor,), tensor))
    return cut_at(state, _stop_at(call))


def of_new_variable(call: BuiltinCall, source: Source, copied: Tensor) -> Gradient | None:
    """`to_dtype` and its like may hand a variable back as it is, and `Var::from_tensor` then makes no new one."""
    if not call.frame.evaluator.world.trains:
        return None
    state = gradient_of(copied)
    may_be_a_variable = len(state.reached) == 1 and next(iter(state.reached)).shape in (None, source.shape)
    if state.is_open or may_be_a_variable:
        return OPEN
    return combined([of_variable(source), detached(call, "Var::from_tensor", copied)])


def _stop_at(call: BuiltinCall) -> Stop:
    code = call.frame.code
    here = Written(code, call.node.start, call.node.end)
    return Stop(here, here if call.frame.crate.project.owns(code.module) else None)


def _state_of(arg: Value, operand: Value) -> Gradient:
    """An operand is the argument in its plain form, but it no longer shows where an unknown tensor came from."""
    state = gradient_of(operand)
    return gradient_of(arg) if state.is_open else state


def _flows(call: BuiltinCall, name: str, operands: Values) -> Flows:
    if name == "qmatmul":
        weight = operands[1]
        is_quantized = isinstance(weight, Tensor) and weight.contents and weight.contents.is_quantized
        return "cut" if is_quantized else None, "cut"  # a weight that is stored as floats gets a plain `matmul`
    if name.startswith(_FUSED) and _may_have_a_backward(call):
        return (None,) * len(operands)
    return OPERATIONS[name].gradient(operands, call.frame.crate.package.candle_core.release)


def _may_have_a_backward(call: BuiltinCall) -> bool:
    """A fork or a later release of candle-nn may have given one to a fused operation. Its source shows that."""
    frame, path = call.frame, call.written.callee if isinstance(call.written, ir.Call) else None
    if not isinstance(path, ir.Path):
        return False
    kernel, _ = frame.evaluator.types.names.resolve(frame.code.scope(path.scope), path.segments, True)
    if not isinstance(kernel, Function):
        return False
    frame.texts.append((kernel.item, kernel.item.body))
    return b"_no_bwd" not in (kernel.item.body or b"")


def _passed(name: str, state: Gradient, flow: Flow, stop: Stop) -> Gradient:
    if flow == "cut":
        return CONSTANT if name in _IGNORING else cut_at(state, stop)
    if flow == "fails":
        return failing_at(state, stop)
    if flow is None and name.startswith(("to_dtype", "qmatmul", *_FUSED)):  # the others can only flow or fail
        return joined(state, CONSTANT) or OPEN
    return state


def _written_into(call: BuiltinCall, target: Value, state: Gradient) -> None:
    """The target keeps its own gradient, and the numbers that it gets have none."""
    if not isinstance(target, Tensor) or target.variable is not None:
        return
    frame, changed = call.frame, evolve(target, gradient=combined([gradient_of(target), state]))
    receiver = call.written.receiver if isinstance(call.written, ir.MethodCall) else None
    if call.place is not None:
        store(frame, call.place, changed)
    elif isinstance(receiver, ir.Local) and frame.slots.get(receiver.slot) is target:
        frame.slots[receiver.slot] = changed

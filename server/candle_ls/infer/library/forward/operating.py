"""Calls of candle's operations: their operands go to the table of rules, and what happens is noted."""

from attrs import evolve

from ... import catalog
from ...domain.atoms import Loads
from ...domain.comparison import equals
from ...domain.conditions import Condition, conj, holds
from ...domain.numbers import is_int
from ...domain.sizes import is_hole
from ...domain.symbols import TENTATIVE, Symbol
from ...domain.values import Maybe, Tensor, Value, Values, flags_of, ok
from ...interpreter.builtins import BuiltinCall
from ...interpreter.events import Operated
from ...interpreter.table import Builtins
from ...operations.outcome import Applied
from ...operations.table import OPERATIONS, apply_operation
from ...resolve.types import canonical
from .backward import known_as_tensor, with_backward
from .contents import with_contents
from .operands import FROM_END, UNKNOWN_TENSOR, is_tensor, operand
from .size_arithmetic import computed
from .weights import with_module

BUILTINS = Builtins()
_OPERATORS = ("+", "-", "*", "/")
_KERNELS = {canonical(path): rule for path, rule in catalog.KERNELS.items()}
_FUNCTIONS = ("cat", "stack", "meshgrid", "tril2", "triu2", "eye")
_METHODS = OPERATIONS.keys() - {*_OPERATORS, *_KERNELS.values(), *_FUNCTIONS, "qmatmul", "squeeze"}
_INFALLIBLE = ("detach",)
# No common type besides `Tensor` has these, so a receiver of unknown type is taken for one.
_ONLY_OF_TENSORS = {"reshape", "matmul", "unsqueeze", "narrow", "contiguous", "to_dtype", "flatten_all", "index_select"}
_ONLY_OF_TENSORS |= {name for name in _METHODS if name.startswith("broadcast_")}


def operate(call: BuiltinCall, name: str, args: Values) -> Maybe | None:
    frame = call.frame
    operands = tuple([operand(frame, arg) for arg in args])
    applied = apply_operation(name, operands, frame.crate.package.candle_core.release)
    if applied is None:
        return None
    applied = with_backward(call, name, args, operands, with_contents(name, operands, applied))
    return noted(call, name, operands, applied)


def noted(call: BuiltinCall, name: str, operands: Values, applied: Applied) -> Maybe:
    """A failure stays a condition with a known answer, as a failed read does, so the code after it is still checked.

    Where the rank of an input is only being tried, it is a plain error, which ends the trial.
    """
    frame = call.frame
    if frame.evaluator.world.marks_weights:
        applied = applied._replace(value=with_module(applied.value, operands))
    succeeds: Condition = applied.fault is None
    if applied.fault and not flags_of(operands) & TENTATIVE:
        succeeds = holds(Loads(f"`{name}`", frame.fresh_identity(), fails=True))
    frame.note(call.node, Operated(name, operands, applied.value, applied.needs, applied.fault, succeeds))
    if applied.fault and applied.fault.panics:
        frame.require(succeeds, panics=True)
        return ok(applied.value)
    return Maybe(succeeds, applied.value, True)


@BUILTINS.method("tensor", *_METHODS)
@BUILTINS.method("untyped", *_ONLY_OF_TENSORS)
def _method(call: BuiltinCall, tensor: Value, *args: Value) -> Value | None:
    result = operate(call, call.name, (known_as_tensor(call.frame, tensor), *args))
    return result.value if result and call.name in _INFALLIBLE else result


@BUILTINS.method("tensor", "squeeze")
def _squeeze(call: BuiltinCall, tensor: Value, axis: Value) -> Value | None:
    """It does nothing to an axis whose size is not 1, so an open size gives two cases."""
    frame, at = call.frame, operand(call.frame, axis)
    if not isinstance(tensor, Tensor) or not isinstance(tensor.shape, tuple) or not is_int(at):
        return _method(call, tensor, axis)
    size = tensor.shape[at] if -len(tensor.shape) <= at < len(tensor.shape) else 0
    if not isinstance(size, Symbol) or is_hole(size):
        return _method(call, tensor, axis)
    shape = list(tensor.shape)
    shape[at] = 1
    with_one = evolve(tensor, shape=tuple(shape), is_var=False, contents=None)
    return frame.branch(equals(size, 1), lambda: _method(call, with_one, at) or call.unknown(), lambda: ok(tensor))


@BUILTINS.function(*(f"{catalog.TENSOR}::{name}" for name in _FUNCTIONS), *_KERNELS)
def _function(call: BuiltinCall, *args: Value) -> Value | None:
    return operate(call, _KERNELS.get(call.name, call.last_name), args)


@BUILTINS.method("tensor", *_OPERATORS, "%")
def _operator(call: BuiltinCall, left: Value, right: Value) -> Value | None:
    """Either side may also be a `Result` that holds a tensor."""
    if not any(isinstance(side, Maybe) or is_tensor(side) for side in (left, right)):
        return computed(call.frame, call.name, left, right)
    sides = [side if isinstance(side, Maybe) else ok(side) for side in (left, right)]

    def with_values(a: Value, b: Value) -> Value:
        return operate(call, call.name, (a, b)) or ok(UNKNOWN_TENSOR)

    frame, (ours, theirs) = call.frame, sides
    if ours.present is False or theirs.present is False:
        return ours if ours.present is False else theirs
    result = frame.each_choice(ours.value, lambda a: frame.each_choice(theirs.value, lambda b: with_values(a, b)))
    assert isinstance(result, Maybe)
    return Maybe(conj([ours.present, theirs.present, result.present]), result.value, True)


@BUILTINS.function(FROM_END)
def _from_end(call: BuiltinCall, count: Value) -> Value | None:
    return -int(count) if is_int(count) and count > 0 else None

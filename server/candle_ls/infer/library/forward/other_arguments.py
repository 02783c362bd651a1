"""What a model's method is given besides tensors, where no caller is seen."""

from ....project.definitions import Adt, Function
from ....syntax import ir
from ...domain.rust_types import Type
from ...domain.symbols import Input
from ...domain.values import FunctionRef, Maybe, Struct, Value, Values
from ...interpreter.frame import Diverged, Frame
from ...interpreter.parts import instantiate
from ...resolve.inference import type_of
from ...resolve.types import BUILDER, TENSORS
from ..candle.reads import GIVEN_DTYPE
from .operands import DTYPE

Configs = dict[Type | None, Value]


def configs_of(frame: Frame) -> Configs:
    """By type: the values without tensors that the entry was given, and that it handed on."""
    entries = [invocation for invocation, _ in frame.calls if invocation.code is frame.code]
    invocations = [*entries, *(callee for entry in entries for callee, _ in entry.calls)]
    found: Configs = {}
    for arg in (arg for invocation in invocations for arg in invocation.key.args or ()):
        declared = type_of(arg)
        if declared and isinstance(declared.head, Adt) and not frame.evaluator.types.holds(declared) & TENSORS:
            found.setdefault(declared, arg)
    return found


def arguments_beside(frame: Frame, node: ir.Located, method: Function, configs: Configs) -> Values:
    """One for each parameter after `self`. A cache or a state is made by its own constructor."""
    pairs = zip(method.signature.parameters[1:], frame.evaluator.types.signature(method)[1:-1], strict=True)
    return tuple(
        _state(frame, node, declared, configs) or _argument(frame, parameter.name, declared, configs)
        for parameter, declared in pairs
    )


def _argument(frame: Frame, name: str, declared: Type | None, configs: Configs) -> Value:
    if declared == DTYPE:
        dtype = frame.evaluator.world.dtype
        return Struct(str(DTYPE.head), dtype.upper()) if dtype else GIVEN_DTYPE
    if declared in configs:
        return configs[declared]
    return instantiate(frame, Input(name.removeprefix("mut "), declared=declared))


def _state(frame: Frame, node: ir.Located, declared: Type | None, configs: Configs) -> Value | None:
    members, types = frame.evaluator.members, frame.evaluator.types
    if declared is None or not isinstance(declared.head, Adt) or not types.holds(declared) & TENSORS:
        return None
    constructor = members.function(declared, "new", frame.crate)
    if constructor is None or constructor.signature.is_method:
        return None
    parameters = types.signature(constructor)[:-1]
    if any(types.holds(one) & (TENSORS | BUILDER) for one in parameters):
        return None
    pairs = zip(constructor.signature.parameters, parameters, strict=True)
    try:
        args = [_argument(frame, parameter.name, kind, configs) for parameter, kind in pairs]
        made = frame.call(node, FunctionRef(constructor), *args)
    except Diverged:
        return None
    made = made.value if isinstance(made, Maybe) else made
    return made if isinstance(made, Struct) and made.kind is declared.head else None

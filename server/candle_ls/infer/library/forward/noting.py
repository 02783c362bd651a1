"""Notes down the tensors that expressions and variables have, and the names that the code gives to sizes."""

from collections.abc import Callable, Iterator

from ....syntax import ir
from ...domain.arithmetic import is_integer
from ...domain.symbols import HAS_TENSOR, OPAQUE, UNSET, Symbol
from ...domain.values import Choice, Maybe, Ref, Struct, Tensor, Value, flags_of
from ...interpreter.events import Assigned, Bound, Evaluated
from ...interpreter.frame import Frame, Rule
from ...interpreter.places import load
from .operands import UNKNOWN_TENSOR, is_tensor


def _shown(frame: Frame, value: Value) -> Value | None:
    """What is worth noting of a value: tensors, alone or in a tuple, and an unknown, which may be one."""
    kind = type(value)
    if kind is Tensor:
        return value
    if isinstance(value, Maybe):
        return None if value.present is False else _shown(frame, value.value)
    if isinstance(value, Symbol):
        if is_tensor(value):
            return UNKNOWN_TENSOR
        return value if value.type is None and value.flags & OPAQUE and value is not UNSET else None
    if isinstance(value, Ref):
        return _shown(frame, load(frame, value))
    if isinstance(value, Choice) and not value.flags & HAS_TENSOR:
        return _shown(frame, value.then)
    return value if (kind is tuple or kind is Choice) and flags_of(value) & HAS_TENSOR else None


def _expression(rule: Rule) -> Rule:
    def noting(frame: Frame, node: ir.Located) -> Value:
        value = rule(frame, node)
        if (shown := _shown(frame, value)) is not None:
            frame.note(node, Evaluated(shown, type(value) is Maybe))
        return value

    return noting


def _name(rule: Rule) -> Rule:
    def noting(frame: Frame, node: ir.Local | ir.Field) -> Value:
        value = rule(frame, node)
        if node.end >= 0 and (shown := _shown(frame, value)) is not None:
            name = node.name if isinstance(node, ir.Field) else frame.code.body.names[node.slot]
            frame.note(ir.Located(node.end - len(name.encode()), node.end), Evaluated(shown, type(value) is Maybe))
        return value

    return noting


def _method_call(rule: Rule) -> Rule:
    noting_result = _expression(rule)

    def noting(frame: Frame, node: ir.MethodCall) -> Value:
        base = node.receiver
        while type(base) is ir.Field:
            base = base.base
        if type(base) is ir.Local:  # the rule takes it as a place, and reading it twice has no effect
            frame.eval(node.receiver)
        return noting_result(frame, node)

    return noting


def _let(rule: Rule) -> Rule:
    def noting(frame: Frame, node: ir.Let) -> Value:
        result = rule(frame, node)
        for bind in _binds(node.pattern):
            value = frame.slots.get(bind.slot, UNSET)
            is_size = isinstance(value, Symbol) and is_integer(value)
            if (shown := value if is_size else _shown(frame, value)) is not None:
                frame.note(node, Bound(bind.name, shown, bind.slot))
        return result

    return noting


def _assignment(rule: Rule) -> Rule:
    def noting(frame: Frame, node: ir.Assign) -> Value:
        result = rule(frame, node)
        place, written = node.place, node.value
        if type(place) is ir.Local and place.end >= 0 and (shown := _shown(frame, frame.slots.get(place.slot, UNSET))):
            while type(written) is ir.Try:
                written = written.value
            end = getattr(written, "end", place.end)
            frame.note(ir.Located(place.end, end), Assigned(shown, place.slot))
        return result

    return noting


def _binds(pattern: ir.Pattern) -> Iterator[ir.Bind]:
    match pattern:
        case ir.Bind():
            yield pattern
        case ir.Behind():
            yield from _binds(pattern.inner)
        case ir.Sequence():
            yield from (bind for item in pattern.items for bind in _binds(item))
        case ir.Destructure():
            yield from (bind for _, inner in pattern.fields for bind in _binds(inner))


def _struct(rule: Rule) -> Rule:
    def noting(frame: Frame, node: ir.StructLiteral) -> Value:
        made = rule(frame, node)
        for name, value in zip(made.names, made.values, strict=True) if isinstance(made, Struct) else ():
            if isinstance(value, Symbol) and is_integer(value):
                frame.note(ir.Located(0, 0), Bound(name, value))
        return made

    return noting


AROUND_RULES: dict[type, Callable[[Rule], Rule]] = {
    **dict.fromkeys((ir.Call, ir.Binary, ir.Index), _expression),
    **dict.fromkeys((ir.Local, ir.Field), _name),
    ir.MethodCall: _method_call,
    ir.Let: _let,
    ir.Assign: _assignment,
    ir.StructLiteral: _struct,
}

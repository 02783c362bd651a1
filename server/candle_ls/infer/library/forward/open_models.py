"""Runs an entry, and then the methods of the model that it returns, since no caller is there to do so."""

from collections.abc import Iterator
from math import inf

from ....project.definitions import Adt, Code, Function
from ....syntax import ir
from ...domain.rust_types import Type
from ...domain.symbols import HAS_TENSOR
from ...domain.values import Choice, Maybe, Repeated, Seq, Struct, Value, children_of, flags_of
from ...interpreter.frame import Frame
from ...limits import MAX_OPEN_MODEL_STEPS
from ..entry_arguments import enter as load
from ..entry_arguments import entry_arguments
from .open_calls import OpenCall, takes_tensors
from .other_arguments import arguments_beside, configs_of

_FIRST = ("forward", "forward_t")


def enter(frame: Frame, node: ir.Located, entry: Function) -> Value:
    if takes_tensors(frame, entry):
        OpenCall(frame, node, entry, (), entry_arguments(frame, node, entry)).run()
        return ()
    loaded = load(frame, node, entry)
    configs = configs_of(frame)
    done: set[Code] = set()
    budget = frame.evaluator.budget
    last_step = inf if frame.evaluator.world.is_bound else budget.steps + MAX_OPEN_MODEL_STEPS
    for model in _models_in(loaded.value if isinstance(loaded, Maybe) else loaded):
        assert isinstance(model.kind, Adt)
        owner = Type(model.kind, model.type_args)
        for method in _methods_of(frame, owner):
            if method not in done and budget.steps <= last_step:
                generics = frame.evaluator.members.generics_for(method, owner)
                args = model, *arguments_beside(frame, node, method, configs)
                done |= OpenCall(frame, node, method, generics, args).run()
    return ()


def _models_in(value: Value) -> Iterator[Struct]:
    """The outermost first. candle-nn's layers are no models of their own, but its `Func` and `Sequential` hold one."""
    queue, seen = [(value, True)], set[Adt]()
    for one, is_outermost in queue:
        if not flags_of(one) & HAS_TENSOR:
            continue
        if isinstance(one, Struct) and isinstance(one.kind, Adt):
            if one.kind in seen or (one.kind.module.crate.is_candle_nn and not is_outermost):
                continue
            seen.add(one.kind)
            yield one
            queue += [(part, False) for part in one.values]
        elif isinstance(one, (tuple, Choice, Maybe, Seq, Repeated)):
            queue += [(part, is_outermost) for part in children_of(one)]


def _methods_of(frame: Frame, owner: Type) -> list[Function]:
    """Those that take tensors, and that a caller elsewhere may start with."""
    members = frame.evaluator.members
    methods = (one for one in members.methods_beside(owner) if takes_tensors(frame, one))
    found = [one for one in methods if one.item.public or members.trait_of(one) or one.name in _FIRST]
    return sorted(found, key=lambda method: method.name not in _FIRST)

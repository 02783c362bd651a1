"""The arguments of an entry: a builder at the root, the bound configs, and symbols for the rest."""

from ...project.definitions import Function
from ...syntax import ir
from ..domain.symbols import Input
from ..domain.values import GIVEN, Origin, Value, Values
from ..interpreter.frame import Frame
from ..interpreter.invoking import invoke
from ..interpreter.parts import instantiate
from .serde.parameters import with_configs


def enter(frame: Frame, node: ir.Located, entry: Function) -> Value:
    return invoke(frame, node, entry, entry_arguments(frame, node, entry))


def entry_arguments(frame: Frame, node: ir.Located, entry: Function) -> Values:
    world, types = frame.evaluator.world, frame.evaluator.types
    declared = types.signature(entry)[:-1]
    names = (parameter.name.removeprefix("mut ") for parameter in entry.signature.parameters)
    symbols = [Input(name, declared=one) for name, one in zip(names, declared, strict=True)]
    builders = types.builders_among(declared)
    origins = world.given or ({builders[0]: Origin(GIVEN, None)} if len(builders) == 1 else {})
    args = tuple(instantiate(frame, symbol, origins.get(number)) for number, symbol in enumerate(symbols))
    return with_configs(frame, node, entry, symbols, args) if world.configs else args

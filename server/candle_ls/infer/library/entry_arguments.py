"""The arguments of an entry: a builder at the root, the bound config, and symbols for the rest."""

from ...project.definitions import Adt, Function
from ...syntax import ir
from ..domain.equality import presence
from ..domain.values import Origin, ParseSite, Root, Sym, Type, Value
from ..interpreter.calls import call_function
from ..interpreter.frame import Frame
from ..interpreter.symbols import builders_among, name_symbol, realised
from ..resolve.types import BUILDER
from .serde.parsing import is_deserializable, read_config

GIVEN = Root("given")


def entry_arguments(frame: Frame, node: ir.Located, entry: Function) -> tuple[Value, ...]:
    world, types = frame.evaluator.world, frame.evaluator.types
    declared = list(types.signature(entry)[:-1])
    symbols = [
        name_symbol(p.name.removeprefix("mut "), t) for p, t in zip(entry.signature.parameters, declared, strict=True)
    ]
    builders = builders_among(types, declared)
    origins = world.given or ({builders[0]: Origin(GIVEN, None)} if len(builders) == 1 else {})
    args = [realised(frame, symbol, origins.get(number)) for number, symbol in enumerate(symbols)]
    if world.config is None:
        return tuple(args)
    structs = {
        number: one
        for number, one in enumerate(declared)
        if one and isinstance(one.head, Adt) and not types.holds(one) & BUILDER
    }
    readable = [number for number, one in structs.items() if is_deserializable(frame, one)]
    # An enum of plain names, such as an activation, is a parameter's own and not the config.
    readable = [n for n in readable if any(v.fields for v in _adt(structs[n]).variants.values())]
    if readable:
        number = min(readable, key=lambda n: "config" not in _adt(structs[n]).name.lower())
        is_certain = len(readable) == 1 and world.config_is_certain
        args[number] = read_config(frame, node, world.config, symbols[number], ParseSite(entry, 0), is_certain)
        return tuple(args)
    for number, one in structs.items():
        if (converted := _converted(frame, node, one, symbols[number])) is not None:
            args[number] = converted
            break
    return tuple(args)


def _adt(declared: Type) -> Adt:
    assert isinstance(declared.head, Adt)
    return declared.head


def _converted(frame: Frame, node: ir.Located, wanted: Type, symbol: Sym) -> Value:
    """By the one function beside the type that makes it from what serde reads, such as `into_config`."""
    types, config = frame.evaluator.types, frame.evaluator.world.config
    found = []
    for function in _adt(wanted).module.functions:
        *declared, returns = types.signature(function)
        is_fallible = returns is not None and returns.head == "Result"
        made = returns.arg(0) if returns and is_fallible else returns
        if (
            made == wanted
            and declared
            and declared[0]
            and is_deserializable(frame, declared[0])
            and not function.in_tests
        ):
            found.append((function, declared, is_fallible))
    if len(found) != 1 or config is None:
        return None
    function, (source, *others), is_fallible = found[0]
    assert source
    parameters = function.signature.parameters[1:]
    rest = [realised(frame, name_symbol(p.name, t)) for p, t in zip(parameters, others, strict=True)]
    raw = read_config(frame, node, config, symbol.typed(source), ParseSite(frame.code, 0), False)
    result = call_function(frame, node, function, (raw, *rest))
    return presence(result).value if is_fallible else result

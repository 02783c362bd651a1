"""Finds the functions through which a program makes an entry's parameter from a config file."""

from collections.abc import Iterator
from typing import NamedTuple

from ....project.definitions import Adt, Function
from ....project.modules import Module
from ...domain.comparison import as_maybe
from ...domain.rust_types import STRING, Type
from ...domain.symbols import Input, Member, Symbol
from ...domain.values import FunctionRef, Struct, Value, Values
from ...interpreter.events import Called, ConfigFile, ConfigRead, GuardedEvent
from ...interpreter.frame import NOWHERE, Diverged, Frame
from ...interpreter.parts import instantiate
from ...resolve.types import BUILDER, TENSORS
from .deserialize import is_deserializable
from .parsing import PARSER_CRATES, PARSER_NAMES

_TEXTS = (STRING, Type("Vec", (Type("u8"),)))  # a path is a string here
_PARSER_WORDS = tuple(f"{crate}::".encode() for crate in PARSER_CRATES)


class Conversion(NamedTuple):
    """Such as `LlamaConfig::into_config`."""

    function: Function
    source: Type  # what serde reads


def conversions_to(frame: Frame, entry: Function, wanted: Type) -> Iterator[list[Conversion]]:
    """In groups, the nearest first: those beside the entry, those beside the type, and the rest."""
    assert isinstance(wanted.head, Adt)
    signature = frame.evaluator.types.signature

    def among(modules: list[Module]) -> list[Conversion]:
        sources = ((function, signature(function)[0]) for function in _returning(frame, modules, wanted))
        return [Conversion(function, one) for function, one in sources if one and is_deserializable(frame, one)]

    near = list(dict.fromkeys([entry.module, wanted.head.module]))
    for module in near:
        yield among([module])
    yield among([module for module in _modules_naming(entry, wanted.head) if module not in near])


def made_by(frame: Frame, function: Function, given: Values = ()) -> "Value | None":
    """With symbols for its other parameters. None where it fails."""
    *declared, returns = frame.evaluator.types.signature(function)
    others = list(zip(function.signature.parameters, declared, strict=True))[len(given) :]
    symbols = (instantiate(frame, Input(parameter.name, function, declared=one)) for parameter, one in others)
    try:
        result = frame.call(NOWHERE, FunctionRef(function), *given, *symbols)
    except Diverged:
        return None
    if returns is None or returns.head != "Result":
        return result
    maybe = as_maybe(result, True)
    return None if maybe.present is False else maybe.value


def as_the_program_parses(frame: Frame, entry: Function, file: ConfigFile, symbol: Symbol, raw: Value) -> Value:
    """A function such as `Config::from_file` may change what serde gave. Where two ways differ, neither is taken."""
    if not isinstance(raw, Struct) or not isinstance(raw.kind, Adt) or symbol.type is None:
        return raw
    modules = [raw.kind.module, entry.module, *_modules_naming(entry, raw.kind, _PARSER_WORDS)]
    modules = list(dict.fromkeys(modules))
    parsers = [function for function in _returning(frame, modules, symbol.type) if _takes_text(frame, function)]
    results = [made for function in parsers if (made := _parsed_by(frame, function, file)) is not None]
    if all(result == raw for result in results):
        return raw
    others = (function for module in modules for function in module.functions if function not in parsers)
    if any(_may_parse_for(frame, function, entry, raw.kind) for function in others):
        results.append(raw)
    return _common(frame, results, symbol)


def _returning(frame: Frame, modules: list[Module], wanted: Type) -> Iterator[Function]:
    """The functions that make it from something else."""
    assert isinstance(wanted.head, Adt)
    names = ("Self", wanted.head.name)
    for function in (function for module in modules for function in module.functions):
        written = function.signature.returns
        if (
            function.in_tests
            or not function.enabled
            or not any(one.path[-1] in names for one in (written, *written.args))
        ):
            continue
        *declared, returns = frame.evaluator.types.signature(function)
        made = returns.arg(0) if returns and returns.head == "Result" else returns
        if made == wanted and declared and wanted not in declared:
            yield function


def _modules_naming(entry: Function, adt: Adt, words: tuple[bytes, ...] = (b"",)) -> Iterator[Module]:
    """The text only narrows the search. A file with a struct of the same name means its own."""
    name, namesake = adt.name.encode(), f"struct {adt.name} ".encode()
    for crate in dict.fromkeys([entry.module.crate, adt.module.crate]):
        for module in crate.modules.values():
            file = module.file
            if not any(map(file.contains, words)) or not file.contains(name):
                continue
            if file is adt.module.file or not file.contains(namesake):
                yield from module.with_inline_modules()


def _takes_text(frame: Frame, function: Function) -> bool:
    types = frame.evaluator.types
    declared = types.signature(function)[:-1]
    return any(one in _TEXTS for one in declared) and not any(
        types.holds(one) & (BUILDER | TENSORS) for one in declared
    )


def _parsed_by(frame: Frame, function: Function, file: ConfigFile) -> Struct | None:
    """None unless it is seen to parse this file."""
    before = frame.snapshot()
    made = made_by(frame, function)
    reads = list(_config_reads(frame.events[before.events :]))
    frame.restore(before)
    is_of_the_file = any(read.file_name == file.name and not read.problems for read in reads)
    return made if is_of_the_file and isinstance(made, Struct) else None


def _config_reads(events: list[GuardedEvent]) -> Iterator[ConfigRead]:
    for *_, event in events:
        if isinstance(event, ConfigRead):
            yield event
        elif isinstance(event, Called):
            yield from _config_reads(event.invocation.events)


def _may_parse_for(frame: Frame, function: Function, entry: Function, adt: Adt) -> bool:
    """Whether it calls a parser itself, and names the type or the entry."""
    if function.in_tests:
        return False
    frame.texts.append((function.item, function.item.body))
    body = function.item.body or b""
    is_parsing = any(name.encode() in body for name in PARSER_NAMES)
    return is_parsing and (adt.name.encode() in body or f"{entry.short_name}(".encode() in body)


def _common(frame: Frame, values: list[Struct], symbol: Symbol) -> Value:
    first = values[0]
    if symbol.type is None or not all(first.has_layout_of(value) for value in values):
        return symbol
    types = frame.evaluator.types.fields(symbol.type, first.variant)
    for name in first.names:
        if any(value.get(name) != first.get(name) for value in values):
            first = first.replace(name, instantiate(frame, Member(symbol, name, declared=types[name])))
    return first

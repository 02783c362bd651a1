"""Where a document enters the code: `serde_json::from_str` and its kin, `T::deserialize`, and `--set`."""

import posixpath
from typing import NamedTuple, cast

from ....project.definitions import Adt
from ....syntax import ir
from ...domain.atoms import Happens
from ...domain.conditions import Condition, holds
from ...domain.documents import JSON_VALUE, Format, parse_json
from ...domain.numbers import Float
from ...domain.rust_types import Type
from ...domain.symbols import OPAQUE, Input, Symbol
from ...domain.values import ERROR, Json, Maybe, ParseSite, Pending, SourceFile, Value, ok
from ...interpreter.builtins import BuiltinCall
from ...interpreter.events import ConfigFile, ConfigRead, UntypedParse
from ...interpreter.frame import NOWHERE, Frame
from ...interpreter.patterns import keeps_json_order
from ...interpreter.table import Builtins
from ...resolve.types import is_concrete
from .config_files import Reading, best_fit, files_named, note_reading, note_unchecked, parses, read_file
from .deserialize import deserialize
from .source import Source

BUILTINS = Builtins()

PARSER_CRATES: dict[str, Format] = {"serde_json": "json", "toml": "toml"}
PARSER_CRATES |= dict.fromkeys(("serde_yaml", "serde_yml", "serde_norway", "serde_yaml_ng"), "yaml")
PARSER_NAMES = ("from_str", "from_slice", "from_reader")


class _Parsed(NamedTuple):
    """The identity of a parsed value that is not known."""

    text: Value
    declared: Type


def from_setting(frame: Frame, setting: Json, symbol: Symbol) -> Value:
    """The value of `--set`. A symbol of no known type takes it as it is."""
    data = setting.data
    if symbol.type is None or symbol.type.head == "candle_core::Value":
        if isinstance(data, float):
            return Float.of(data)
        return data if isinstance(data, int | str) else symbol
    value, reader = deserialize(frame, Source(data, setting.trail), symbol)
    if reader.problems:
        frame.note(NOWHERE, ConfigRead("--set", tuple(reader.problems), True))
    return value


def settle(frame: Frame, node: ir.Located, pending: Pending, declared: Type) -> Value:
    """For a parse whose type was not known at the call."""
    if pending.how == "deserializer":
        return pending
    if isinstance(pending.source, Source):
        symbol = _symbol_for(pending.source, declared)
        value, reader = deserialize(frame, pending.source, symbol)
        if pending.source.value_order:  # of a `serde_json::Value`, and no deserializer's
            refused = [f"`{problem.field}`" for problem in reader.problems]
            note_unchecked(frame, node, refused or reader.unchecked, "the JSON")
        return symbol if reader.problems else value
    assert isinstance(pending.source, tuple) and pending.site
    text, written_in = pending.source
    return _from_text(frame, node, text, cast(Format, written_in), pending.site, declared).value


@BUILTINS.function(*(f"{crate}::{name}" for crate in PARSER_CRATES for name in PARSER_NAMES))
def _parse(call: BuiltinCall, text: Value) -> Value:
    written_in = PARSER_CRATES[call.name.partition("::")[0]]
    declared = _type_asked(call, call.generics[-1] if call.generics else None)
    if isinstance(text, str) and written_in == "json":
        try:
            return _from_source(call, Source(parse_json(text)), declared)
        except (ValueError, RecursionError):
            return call.unknown(Type("Result", (declared,)))
    return _parse_unknown(call, text, written_in, declared)


@BUILTINS.function("serde_json::from_value")
def _from_value(call: BuiltinCall, document: Value) -> Value:
    declared = _type_asked(call, call.generic)
    if isinstance(document, Json):
        return _from_source(call, _source_of(call.frame, document), declared)
    if isinstance(document, Input):  # a whole document that nothing has changed
        text = document.identity.text if isinstance(document.identity, _Parsed) else document
        return _parse_unknown(call, text, "json", declared)
    if isinstance(document, Pending) and document.how == "serde":
        return _from_value(call, settle(call.frame, call.node, document, Type(JSON_VALUE)))
    value = call.unknown() if declared is None else _symbol_for(document, declared)
    return Maybe(_may_parse(call.frame), value, True)


@BUILTINS.function("serde_plain::from_str")
def _from_plain(call: BuiltinCall, text: Value) -> Value | None:
    """What takes the text as a JSON string takes it here too. `settle` doubts anything else."""
    if not isinstance(text, str) or not call.propagates:
        return None
    return ok(Pending("serde", Source(text, value_order="sorted")))


@BUILTINS.function("*::deserialize")
def _deserialize(call: BuiltinCall, deserializer: Value) -> "Value | None":
    source: Value = deserializer
    if isinstance(deserializer, Json):
        source = _source_of(call.frame, deserializer)
    elif isinstance(deserializer, Pending) and deserializer.how == "deserializer":
        source = deserializer.source
    is_of_a_module = call.name.split("::")[-2].islower() and not is_concrete(call.owner)
    if not isinstance(source, Source) or is_of_a_module:
        return None
    return _from_source(call, source, _type_asked(call, call.owner), isinstance(deserializer, Json))


def _type_asked(call: BuiltinCall, written: Type | None) -> Type | None:
    """The type in the call's path, or the one that its context asks for if that says more."""
    expected = call.expected
    asked = expected.arg(0) if expected and expected.head == "Result" else None
    known = [one for one in (written, asked) if one and is_concrete(one)]
    return min(known, key=lambda one: one.args.count(None), default=None)


def _source_of(frame: Frame, document: Json) -> Source:
    return Source(document.data, document.trail, value_order="written" if keeps_json_order(frame) else "sorted")


def _symbol_for(text: Value, declared: Type) -> Input:
    name = declared.head.name.lower() if isinstance(declared.head, Adt) else "json"
    if isinstance(text, Source) and text.trail:
        name = text.trail
    elif "config" in name:
        name = "config"
    return Input(name, _Parsed(text, declared), declared=declared)


def _may_parse(frame: Frame) -> Condition:
    return holds(Happens("serde accepts the value", frame.fresh_identity(), OPAQUE))


def _from_source(call: BuiltinCall, source: Source, declared: Type | None, is_outermost: bool = True) -> Value:
    """The `Result` of reading data that is known. What a deserializer reads is judged by the reading around it."""
    if declared is None:
        return Maybe(_may_parse(call.frame), Pending("serde", source), True)
    value, reader = deserialize(call.frame, source, _symbol_for(source, declared))
    if reader.problems:
        call.frame.note_absence(call.node, f"serde refuses the value, since {reader.problems[0].message}")
        return ERROR
    if is_outermost:
        note_unchecked(call.frame, call.node, reader.unchecked, "the JSON")
    return Maybe(reader.is_sure or _may_parse(call.frame), value, True)


def _parse_unknown(call: BuiltinCall, text: Value, written_in: Format, declared: Type | None) -> Value:
    # A generic helper parses many files at one call.
    site = ParseSite(call.frame.code, call.node.start, (declared, text.path if isinstance(text, SourceFile) else None))
    if declared is None:
        return Maybe(parses(call.frame, site), Pending("serde", (text, written_in), site), True)
    return _from_text(call.frame, call.node, text, written_in, site, declared)


def _from_text(
    frame: Frame, node: ir.Located, text: Value, written_in: Format, site: ParseSite, declared: Type
) -> Maybe:
    """The text is a file's, or is not known."""
    symbol = _symbol_for(text, declared)
    found = _reading_of(frame, node, text, written_in, symbol)
    if found is None:
        return Maybe(_may_parse(frame), symbol, True)
    reading, certain = found
    succeeds = parses(frame, site)
    if succeeds is True and reading.unchecked and not reading.problems:
        succeeds = _may_parse(frame)
    return Maybe(succeeds, note_reading(frame, node, reading, site, certain, text), True)


def _reading_of(
    frame: Frame, node: ir.Located, text: Value, written_in: Format, symbol: Symbol
) -> tuple[Reading, bool] | None:
    """With whether it is certain that the code reads that file here."""
    world = frame.evaluator.world
    files = [file for file in world.configs if file.format == written_in]
    if isinstance(text, SourceFile) and posixpath.basename(text.path):
        files = files_named(files, text.path)
        if len(files) == 1:
            return read_file(frame, files[0], symbol), world.config_is_certain
        if not files and world.read_config and (own := world.read_config(text, written_in)):
            return read_file(frame, own, symbol), True
    if not files:
        return None
    assert symbol.type
    if isinstance(symbol.type.head, Adt):
        readings = [read_file(frame, file, symbol) for file in files]
        chosen = readings[0] if len(readings) == 1 else best_fit(readings)
        return chosen and (chosen, False)
    if symbol.type.head != JSON_VALUE:
        return None
    # Any file is a `Value`, so only the program's other parses can tell whether this text is a config.
    known: ConfigFile | None = dict(world.config_texts).get(text)
    if known is None:
        frame.note(node, UntypedParse(text))
    return known and (read_file(frame, known, symbol), False)

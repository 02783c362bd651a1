"""Where the bound config enters the code: parameters, `serde_json::from_*` and custom deserialisers."""

import json
import posixpath

from ....project.definitions import Adt
from ....syntax import ir
from ...domain.logic import BOOL
from ...domain.values import ERROR, LOADS, Condition, Json, Maybe, ParseSite, Pending, SourceFile, Sym, Type, Value, ok
from ...interpreter.events import ConfigProblem, ConfigRead
from ...interpreter.frame import Frame
from ...interpreter.registry import Use, function
from ...interpreter.symbols import name_symbol
from .reader import Reader, custom_deserializer

_USUAL_NAME = "config.json"


def is_deserializable(frame: Frame, declared: Type) -> bool:
    head = declared.head
    return isinstance(head, Adt) and ("Deserialize" in head.derives or custom_deserializer(frame, declared) is not None)


def read_config(
    frame: Frame, node: ir.Located, config: Json, symbol: Sym, site: ParseSite, certain: bool, file: Value = None
) -> Value:
    """Where it is not certain that the code reads this config, a refusal only says that it reads another.

    `file` is what serde_json is given, if the call is seen.
    """
    world, reader = frame.evaluator.world, Reader(frame)
    value, problems = reader.read(config, symbol), reader.problems
    is_unchanged = type(file) is SourceFile
    if config.fault and is_unchanged:
        problems.insert(0, ConfigProblem("", config.fault))
    name = world.config_name if config is world.config else posixpath.basename(file.path)
    head = symbol.type and symbol.type.head
    certain = certain or site in world.refused_parses
    parses = True if file is None else _parses(frame, site)
    type_name = head.name if isinstance(head, Adt) else ""
    unseen_fault = None if is_unchanged else config.fault
    frame.note(node, ConfigRead(type_name, tuple(problems), certain, name, symbol, site, parses, unseen_fault))
    return symbol if problems and not certain else value


def _parses(frame: Frame, site: ParseSite) -> Condition:
    """A call's type is often known only after its `Result` is used, so a first evaluation finds those that fail."""
    if site not in frame.evaluator.world.refused_parses:
        return True
    atom = Sym("loads", ("`the config`", site), BOOL, LOADS, leaf=True)
    atom.known = False
    return atom


def from_setting(frame: Frame, setting: Json, symbol: Sym) -> Value:
    """The value of `--set`. A symbol of no known type takes it as it is."""
    if symbol.type is None or symbol.type.head == "candle_core::Value":
        return setting.data if type(setting.data) in (int, float, str, bool) else symbol
    reader = Reader(frame)
    value = reader.read(setting, symbol)
    if reader.problems:
        frame.note(ir.Located(0, 0), ConfigRead("--set", tuple(reader.problems), True))
    return value


def from_json(frame: Frame, node: ir.Located, pending: Pending, declared: Type) -> Value:
    source, world = pending.source, frame.evaluator.world
    name = declared.head.name if isinstance(declared.head, Adt) else "json"
    symbol = name_symbol("config" if "config" in name.lower() else name.lower(), declared)
    if type(source) is tuple:
        source, symbol = source[0], source[1].typed(declared)
    if type(source) is str and (literal := _parsed(source)):
        source = literal
    if type(source) is Json:
        reader = Reader(frame)
        value = reader.read(source, symbol)
        return symbol if reader.problems else value
    if pending.site is None:
        return symbol
    file_name = posixpath.basename(source.path) if type(source) is SourceFile else None
    is_named = file_name in (world.config_name, _USUAL_NAME)
    is_bound_file = is_named and world.config is not None
    if file_name and not is_bound_file and world.read_json and (document := world.read_json(source)):
        return read_config(frame, node, document, symbol, pending.site, True, source)
    if world.config is None or (file_name and not is_named) or not (is_named or isinstance(declared.head, Adt)):
        return symbol
    return read_config(frame, node, world.config, symbol, pending.site, is_named and world.config_is_certain, source)


def _parsed(text: str) -> Json | None:
    try:
        return Json(json.loads(text))
    except (ValueError, RecursionError):
        return None


@function(*(f"serde_json::from_{kind}" for kind in ("str", "slice", "reader", "value")))
def _from(use: Use, source: Value) -> Value:
    declared = use.generics[-1] if use.generics else None
    site = ParseSite(use.frame.code, use.node.start)
    pending = Pending("serde", source, site)
    value = from_json(use.frame, use.node, pending, declared) if declared else pending
    return Maybe(_parses(use.frame, site), value, True)


@function("*::deserialize")
def _deserialize(use: Use, deserializer: Value) -> Value:
    if type(deserializer) is Json:
        deserializer = Pending("deserializer", (deserializer, name_symbol(deserializer.trail, None)))
    if type(deserializer) is not Pending or deserializer.how != "deserializer":
        return NotImplemented
    document, symbol = deserializer.source
    if use.owner is None or str(use.owner.head).endswith("Deserialize"):
        return ok(Pending("serde", deserializer.source))
    reader = Reader(use.frame)
    value = reader.read(document, symbol.typed(use.owner))
    return ERROR if reader.problems else ok(value)

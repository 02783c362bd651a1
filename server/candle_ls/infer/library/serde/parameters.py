"""Gives the bound configs to an entry's parameters, and to the fields of the structs that it takes.

Nothing is guessed: a place that several files fit stays unknown, and so do two places that want the same members of
one file, unless their names tell them apart.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....project.definitions import Adt, Function
from ....syntax import ir
from ...domain.documents import JSON_VALUE
from ...domain.symbols import Member, Payload, Symbol
from ...domain.values import ParseSite, Step, Value, Values, some
from ...interpreter.frame import Frame
from ...interpreter.parts import part_of
from ...interpreter.places import load, store
from ...limits import MAX_CONTEXT_NESTING
from ...resolve.types import BUILDER, TENSORS
from .config_files import Reading, best_fit, is_named_like, note_reading, read_file
from .deserialize import is_deserializable
from .makers import as_the_program_parses, conversions_to, made_by


class _Place(NamedTuple):
    parameter: int
    path: tuple[Step, ...]
    symbol: Symbol


class _Candidate(NamedTuple):
    place: _Place
    reading: Reading
    conversion: Function | None = None


def with_configs(frame: Frame, node: ir.Located, entry: Function, symbols: Sequence[Symbol], args: Values) -> Values:
    world = frame.evaluator.world
    places = [_Place(number, (), symbol) for number, symbol in enumerate(symbols)]
    candidates = _candidates(frame, entry, places)
    is_alone = len(candidates) == 1 and len(world.configs) == 1
    chosen = [one for one in candidates if is_alone or _is_uncontested(one, candidates)]
    if not any(one.reading.fits for one in candidates):  # a refusal says why the config was not used
        chosen = chosen or [one for one in candidates if one.reading.problems]
    given = list(args)
    for candidate in chosen:
        place, reading, conversion = candidate
        is_certain = world.config_is_certain and not place.path and conversion is None
        is_certain &= is_alone or is_named_like(reading.file, place.symbol.text)
        value: Value | None = note_reading(frame, node, reading, ParseSite(entry, 0), is_certain)
        if value is not None and not reading.problems:
            value = as_the_program_parses(frame, entry, reading.file, reading.symbol, value)
        if value is not None and conversion:
            value = made_by(frame, conversion, (value,))
        if value is not None:
            given[place.parameter] = _with_part(frame, given[place.parameter], place.path, value)
    return tuple(given)


def _candidates(frame: Frame, entry: Function, parameters: list[_Place]) -> list[_Candidate]:
    """One file goes to the plainest kind of place that there is. Several files may go to all kinds."""
    has_one_file = len(frame.evaluator.world.configs) == 1
    direct = [place for place in parameters if _is_config(frame, place.symbol)]
    found = [candidate for place in direct if (candidate := _read_directly(frame, place))]
    if direct and has_one_file:
        return found
    places = [place for place in parameters if place not in direct]
    for depth in range(MAX_CONTEXT_NESTING + 1):
        contexts = []
        for place in places:
            candidate = (
                _read_directly(frame, place)
                if _is_config(frame, place.symbol)
                else _read_converted(frame, entry, place)
            )
            if candidate is None:
                contexts.append(place)
            elif depth == 0 or candidate.reading.fits:
                found.append(candidate)
        if found and has_one_file:
            return found
        places = [part for place in contexts for part in _parts(frame, place)]
    return found or _as_json_value(frame, parameters)


def _is_config(frame: Frame, symbol: Symbol) -> bool:
    """An enum of plain names, such as an activation, is a parameter's own and not a config."""
    declared = symbol.type
    if declared is None or not isinstance(declared.head, Adt) or frame.evaluator.types.holds(declared) & BUILDER:
        return False
    return any(variant.fields for variant in declared.head.variants.values()) and is_deserializable(frame, declared)


def _parts(frame: Frame, place: _Place) -> Iterator[_Place]:
    symbol, declared = place.symbol, place.symbol.type
    if declared is None or _is_config(frame, symbol):
        return
    if declared.head == "Option":
        yield _Place(place.parameter, (*place.path, Step("payload")), Payload(symbol, declared=declared.arg(0)))
    for name, one in frame.evaluator.types.fields(declared).items():
        yield _Place(place.parameter, (*place.path, Step("field", name)), Member(symbol, name, declared=one))


def _reading(frame: Frame, symbol: Symbol) -> Reading | None:
    readings = [read_file(frame, file, symbol) for file in frame.evaluator.world.configs]
    if len(readings) == 1:
        return readings[0]
    named = [reading for reading in readings if is_named_like(reading.file, symbol.text)]
    return named[0] if len(named) == 1 else best_fit(readings, symbol.text)


def _read_directly(frame: Frame, place: _Place) -> _Candidate | None:
    reading = _reading(frame, place.symbol)
    return reading and _Candidate(place, reading)


def _read_converted(frame: Frame, entry: Function, place: _Place) -> _Candidate | None:
    """By the nearest conversion whose source fits. If none fits, the nearest says why."""
    declared = place.symbol.type
    if (
        declared is None
        or not isinstance(declared.head, Adt)
        or frame.evaluator.types.holds(declared) & (BUILDER | TENSORS)
    ):
        return None
    unfit: list[_Candidate] = []
    for group in conversions_to(frame, entry, declared):
        readings = ((one.function, _reading(frame, place.symbol.typed(one.source))) for one in group)
        candidates = [_Candidate(place, reading, function) for function, reading in readings if reading]
        if fitting := [candidate for candidate in candidates if candidate.reading.fits]:
            return fitting[0] if len(fitting) == 1 else None
        unfit = unfit or [candidate for candidate in candidates if candidate.reading.problems]
    return unfit[0] if len(unfit) == 1 and "" in declared.head.variants else None


def _as_json_value(frame: Frame, parameters: list[_Place]) -> list[_Candidate]:
    """Any file is a `serde_json::Value`, so only a name can say that one is the config."""
    files, found = frame.evaluator.world.configs, []
    for place in parameters:
        if place.symbol.type and place.symbol.type.head == JSON_VALUE:
            named = [file for file in files if is_named_like(file, place.symbol.text)]
            if not named and place.symbol.text in ("config", "cfg", "config_json", "json", "settings"):
                named = list(files)
            if len(named) == 1:
                found.append(_Candidate(place, read_file(frame, named[0], place.symbol)))
    return found


def _is_uncontested(ours: _Candidate, candidates: list[_Candidate]) -> bool:
    reading = ours.reading
    if is_named_like(reading.file, ours.place.symbol.text):
        return True
    rivals = [one for one in candidates if one is not ours and one.reading.file is reading.file and one.reading.fits]
    rivals = [one for one in rivals if one.reading.used & reading.used]
    if any(is_named_like(reading.file, one.place.symbol.text) for one in rivals):
        return False
    return reading.fits and all(one.reading.used < reading.used for one in rivals)


def _with_part(frame: Frame, whole: Value, path: tuple[Step, ...], part: Value) -> Value:
    """An `Option` on the way is `Some`, since the user has bound what it holds."""
    if not path:
        return part
    if path[0].kind == "payload":
        return some(_with_part(frame, part_of(frame, whole, path[0]), path[1:], part))
    part = _with_part(frame, part_of(frame, whole, path[0]), path[1:], part)
    cell = frame.new_cell(whole)
    store(frame, cell.then(path[0]), part)
    return load(frame, cell)

"""Reads a config file, and decides which of a program's parses are of it."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path

from ..infer.domain.logic import conj
from ..infer.domain.values import Json, ParseSite, Sym, Value
from ..infer.interpreter.events import ConfigRead
from ..project.files import Files
from .inputs import Inputs
from .record import Record, Seen


def config_at(path: Path, inputs: Inputs, files: Files) -> Json:
    """Raises InputError."""
    config = inputs.config(path)
    config.fault = _fault_in(files.get(path).text)
    return config


def _fault_in(text: bytes) -> str | None:
    if text.startswith(BOM_UTF8):
        return "the file starts with a byte order mark, which is not JSON"
    constants: list[str] = []
    if b"Infinity" in text or b"NaN" in text:
        json.loads(text, parse_constant=constants.append)
    return f"the file holds `{constants[0]}`, which Python writes but which is not JSON" if constants else None


def refused_parses(record: Record) -> frozenset[ParseSite]:
    """The parses that read the config and fail on it, where the record does not yet treat them so.

    A parse of a path that is not known reads the config if the load depends on its result and no other parse on the
    same way accepts the config.
    """
    reads = [seen for seen in record.seen(ConfigRead) if seen.is_reached]
    accepted = [seen for seen in reads if not seen.event.problems]
    found = set()
    for seen in reads:
        read = seen.event
        if not read.problems or read.site is None or any(other.event.site == read.site for other in accepted):
            continue
        if read.certain:
            has_result = read.site.offset > 0
            found.update([read.site] if has_result else [])
        elif record.world.config_is_certain and _is_the_only_candidate(record, seen, accepted):
            found.add(read.site)
    return frozenset(found - record.world.refused_parses)


def _is_the_only_candidate(record: Record, seen: Seen[ConfigRead], accepted: list[Seen[ConfigRead]]) -> bool:
    rivals = (other for other in accepted if other.event.file_name == seen.event.file_name)
    if any(conj(seen.guard + other.guard) is not False for other in rivals):
        return False
    inputs = {part for r in record.requests for part in (r.key, *(r.read.shape or ()), *r.guard, *r.loops)}
    return any(is_same_symbol(name, seen.event.symbol) for part in inputs for name in _names_in(part))


def is_same_symbol(ours: Sym, theirs: Sym | None) -> bool:
    """Configs of two types may both be called `config`."""
    return theirs is not None and ours == theirs and ours.type == theirs.type


def _names_in(value: Value) -> Iterator[Sym]:
    if type(value) is Sym:
        if value.op == "name":
            yield value
        for part in value.args:
            yield from _names_in(part)

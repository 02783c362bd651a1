"""Reads a config file, and decides which of a program's parses are of it."""

import json
import os
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from pathlib import Path

from ..infer import ConfigFile, ConfigRead, Format, Input, ParseSite, SourceFile, Symbol, UntypedParse, Value, conj
from ..project.files import Files
from .config_formats import format_of
from .inputs import Inputs
from .operands import operands_of
from .recording.record import Record, Seen


def config_at(path: Path, inputs: Inputs, files: Files, written_in: Format | None = None) -> ConfigFile:
    """Raises InputError."""
    written_in = written_in or format_of(path)
    document = inputs.config(path, written_in)
    document.fault = _fault_in(files.get(path).text) if written_in == "json" else None
    return ConfigFile(path.name, Path(os.path.normpath(path)).as_posix(), written_in, document)


def configs_at(paths: list[Path], inputs: Inputs, files: Files) -> tuple[ConfigFile, ...]:
    """Files of one name are told apart by their folders. Raises InputError."""
    configs = {config.path: config for config in (config_at(path, inputs, files) for path in paths)}
    return tuple(config._replace(name=_shortest_name(path, configs)) for path, config in configs.items())


def _shortest_name(path: str, paths: Collection[str]) -> str:
    segments = path.split("/")
    endings = ("/".join(segments[start:]) for start in reversed(range(len(segments))))
    others = [other for other in paths if other != path]
    return next((ending for ending in endings if not any(other.endswith(f"/{ending}") for other in others)), path)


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
            if read.site.offset > 0:  # a parameter has no `Result`
                found.add(read.site)
        elif record.world.config_is_certain and _is_the_only_candidate(record, seen, accepted):
            found.add(read.site)
    return frozenset(found - record.world.refused_parses)


def config_texts(record: Record, is_named: bool) -> frozenset[tuple[Value, ConfigFile]]:
    """The texts that the code parses as a `serde_json::Value`, and that turn out to be a config's.

    One does if it is also parsed as a type that accepts the config. So does the entry's own parameter, if the user
    named the config and nothing else can be reading it.
    """
    texts = {seen.event.text for seen in record.seen(UntypedParse) if seen.is_reached}
    files = {file.name: file for file in record.world.configs}
    reads = [seen.event for seen in record.seen(ConfigRead) if seen.event.site and seen.event.file_name in files]
    if is_named and not reads and len(files) == len(texts) == 1 and all(map(_is_given, texts)):
        return frozenset(zip(texts, files.values(), strict=True))
    found = set()
    for text in texts:
        names = {read.file_name for read in reads if read.text == text and not read.problems}
        if len(names) == 1:
            found.add((text, files[names.pop()]))
    return frozenset(found)


def _is_given(text: Value) -> bool:
    """The entry is handed it, or the path of its file."""
    return isinstance(text.origin if isinstance(text, SourceFile) else text, Input)


def _is_the_only_candidate(record: Record, seen: Seen[ConfigRead], accepted: list[Seen[ConfigRead]]) -> bool:
    rivals = (other for other in accepted if other.event.file_name == seen.event.file_name)
    if any(conj(seen.guard + other.guard) is not False for other in rivals):
        return False
    used = {part for r in record.requests for part in (r.key, *(r.read.shape or ()), *r.guard, *r.loops)}
    return any(is_same_symbol(name, seen.event.symbol) for part in used for name in _inputs_in(part))


def is_same_symbol(ours: Symbol, theirs: Symbol | None) -> bool:
    """Configs of two types may both be called `config`."""
    return theirs is not None and ours == theirs and ours.type == theirs.type


def _inputs_in(value: object) -> Iterator[Input]:
    if isinstance(value, Input):
        yield value
    elif isinstance(value, Symbol):
        for operand in operands_of(value):
            yield from _inputs_in(operand)

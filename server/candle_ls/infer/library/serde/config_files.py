"""Reads a config file as a type, and decides which of the bound files a type or a path stands for."""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from ....project.definitions import Adt
from ....syntax import ir
from ...domain.atoms import Loads
from ...domain.conditions import Condition, holds
from ...domain.rust_types import head_of
from ...domain.symbols import Symbol
from ...domain.values import ParseSite, SourceFile, Value
from ...interpreter.events import ConfigFile, ConfigProblem, ConfigRead, Doubt
from ...interpreter.frame import Frame
from .deserialize import deserialize
from .source import Source

_USUAL_STEM = "config"


class Reading(NamedTuple):
    file: ConfigFile
    symbol: Symbol
    value: Value
    problems: tuple[ConfigProblem, ...]
    unchecked: tuple[str, ...]  # the parts that serde may refuse
    used: frozenset[str]  # the members that the type asks for by name

    @property
    def fits(self) -> bool:
        """A type whose fields all have defaults accepts any file, which says nothing."""
        return not self.problems and bool(self.used)


def read_file(frame: Frame, file: ConfigFile, symbol: Symbol) -> Reading:
    value, reader = deserialize(frame, Source(file.document.data, format=file.format), symbol)
    return Reading(file, symbol, value, tuple(reader.problems), tuple(reader.unchecked), frozenset(reader.used))


def note_reading(
    frame: Frame, node: ir.Located, reading: Reading, site: ParseSite, certain: bool, text: "Value | None" = None
) -> Value:
    """Where it is not certain that the code reads this file, a refusal only says that it reads another.

    `text` is what the parser is given, if the call is seen.
    """
    file, symbol, problems = reading.file, reading.symbol, reading.problems
    unseen_fault = file.document.fault
    if unseen_fault and isinstance(text, SourceFile):
        problems, unseen_fault = (ConfigProblem("", unseen_fault), *problems), None
    certain = certain or site in frame.evaluator.world.refused_parses
    head = head_of(symbol.type)
    type_name = head.name if isinstance(head, Adt) else ""
    succeeds = True if text is None else parses(frame, site)
    frame.note(node, ConfigRead(type_name, problems, certain, file.name, symbol, site, succeeds, unseen_fault, text))
    if not problems:
        note_unchecked(frame, node, reading.unchecked, file.name)
    return symbol if problems and not certain else reading.value


def note_unchecked(frame: Frame, node: ir.Located, unchecked: Sequence[str], document: str) -> None:
    if unchecked and frame.evaluator.world.is_bound:
        more = f", or {len(unchecked) - 1} more of its parts" if unchecked[1:] else ""
        frame.note(node, Doubt(f"it is not known whether serde accepts {unchecked[0]} in {document}{more}"))


def parses(frame: Frame, site: ParseSite) -> Condition:
    """A call's type is often known only after its `Result` is used, so a first evaluation finds those that fail."""
    if site not in frame.evaluator.world.refused_parses:
        return True
    return holds(Loads("`the config`", site, fails=True))


def files_named(files: Sequence[ConfigFile], path: str) -> list[ConfigFile]:
    """Those whose paths end most like this one. A file of any name stands for `config.json`, if it is the only one."""
    lengths = [_shared_ending(file.path, path) for file in files]
    if not any(lengths):
        is_usual = posixpath.splitext(posixpath.basename(path))[0] == _USUAL_STEM
        return list(files) if is_usual and len(files) == 1 else []
    return [file for file, length in zip(files, lengths, strict=True) if length == max(lengths)]


def _shared_ending(ours: str, theirs: str) -> int:
    """In segments."""
    count = 0
    for a, b in zip(reversed(ours.split("/")), reversed(theirs.split("/")), strict=False):
        if a != b:
            break
        count += 1
    return count


def best_fit(readings: Sequence[Reading], name: str = "") -> Reading | None:
    """Of one type from several files: the only one that fits, or else the one that is named like the variable."""
    fitting = [reading for reading in readings if reading.fits]
    if len(fitting) > 1:
        fitting = [reading for reading in fitting if is_named_like(reading.file, name)]
    return fitting[0] if len(fitting) == 1 else None


def is_named_like(file: ConfigFile, name: str) -> bool:
    """`vision_cfg` is named like `vision.json`, `vision_config.json` and `vision/config.json`."""
    *folders, last = file.path.split("/")
    own = _telling_words(posixpath.splitext(last)[0]) or _telling_words("".join(folders[-1:]))
    return bool(own) and own == _telling_words(name.rpartition(".")[2])


def _telling_words(name: str) -> set[str]:
    return set(name.lower().replace("-", "_").split("_")) - {"", "config", "cfg", "conf", "settings", "params"}

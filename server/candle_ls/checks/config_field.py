"""`config-field`: serde would refuse the config."""

import re
from collections.abc import Iterator

from ..analysis.recording.record import Record, Seen, Spot
from ..analysis.views.sites import is_own, own_site
from ..infer import ConfigProblem, ConfigRead
from .finding import Finding, Named, listed

CODE = "config-field"
SETTING = "--set"
_NAME = re.compile(rb"[#\w\x80-\xff]+")


def config_fields(record: Record) -> Iterator[Finding]:
    for seen in record.seen(ConfigRead):
        read = seen.event
        if read.unseen_fault and seen.is_reached and (read.certain or not read.problems):
            message = f"serde_json would refuse {read.file_name} unless the program mends it first: {read.unseen_fault}"
            yield Finding(CODE, "warning", message, own_site(seen).spot)
        if _fails_the_load(record, seen):
            by_spot: dict[Spot, list[ConfigProblem]] = {}  # a dependency's fields all come to the user's one call
            for problem in read.problems:
                by_spot.setdefault(_spot_of(seen, problem), []).append(problem)
            yield from (_refusal(read, spot, problems) for spot, problems in by_spot.items())


def _fails_the_load(record: Record, seen: Seen[ConfigRead]) -> bool:
    """The code may recover from a refusal, or meet it in one arm only."""
    if seen.event.parses is not True:
        return seen in record.failed_parses
    is_call = seen.event.site is not None and seen.event.site.offset > 0
    return seen.event.certain and seen.is_reached and not is_call


def _spot_of(seen: Seen[ConfigRead], problem: ConfigProblem) -> Spot:
    if problem.declared is None or not is_own(problem.declared[0]):
        return own_site(seen).spot
    declared, start = problem.declared
    name = _NAME.match(declared.item.head, start)
    return Spot(declared, start, name.end() if name else start)


def _refusal(read: ConfigRead, spot: Spot, problems: list[ConfigProblem]) -> Finding:
    first, *others = problems
    message = f"serde would refuse {read.file_name}"
    if read.type_name == SETTING:
        message = "the value that is set does not fit"
    elif read.type_name:
        message += f" for `{read.type_name}`"
    message += f": {first.message}"
    if first.suggest:
        message += f", but there is `{first.suggest}`"
    if others:
        message += f"; it would also refuse the file over {listed(problem.field for problem in others)}"
    keys = [Named(problem.field, problem.suggest) for problem in problems if problem.field]
    return Finding(CODE, "error", message, spot, keys)

"""`config-field`: serde would refuse the config."""

import re
from collections.abc import Iterator

from ..analysis.record import Record, Seen, Spot
from ..analysis.sites import is_own, own_site
from ..infer.events import ConfigProblem, ConfigRead
from .finding import Finding, Named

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
            yield from (_refusal(seen, problem) for problem in read.problems)


def _fails_the_load(record: Record, seen: Seen[ConfigRead]) -> bool:
    """The code may recover from a refusal, or meet it in one arm only."""
    if seen.event.parses is not True:
        return seen in record.failed_parses
    is_call = seen.event.site is not None and seen.event.site.offset > 0
    return seen.event.certain and seen.is_reached and not is_call


def _refusal(seen: Seen[ConfigRead], problem: ConfigProblem) -> Finding:
    read, spot = seen.event, own_site(seen).spot
    if problem.declared and is_own(problem.declared[0]):
        declared, start = problem.declared
        name = _NAME.match(declared.item.head, start)
        spot = Spot(declared, start, name.end() if name else start)
    message = f"serde would refuse {read.file_name}"
    if read.type_name == SETTING:
        message = "the value that is set does not fit"
    elif read.type_name:
        message += f" for `{read.type_name}`"
    message += f": {problem.message}"
    if problem.suggest:
        message += f", but there is `{problem.suggest}`"
    return Finding(CODE, "error", message, spot, [Named(problem.field, problem.suggest)] if problem.field else [])

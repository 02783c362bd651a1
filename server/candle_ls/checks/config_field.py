"""`config-field`: serde would refuse the config."""

from collections.abc import Iterator

from ..analysis.record import Record, Spot
from ..analysis.sites import is_own, own_site
from ..infer.events import ConfigRead
from .finding import Finding, Named

SETTING = "--set"


def config_fields(record: Record) -> Iterator[Finding]:
    for seen in record.seen(ConfigRead):
        read = seen.event
        for problem in read.problems if read.certain and seen.is_reached else ():
            spot = own_site(seen).spot
            if problem.declared and is_own(problem.declared[0]):
                declared, start = problem.declared
                spot = Spot(declared, start, start + len(problem.field.encode()))
            refused = (
                "the value that is set does not fit"
                if read.type_name == SETTING
                else f"serde would refuse {record.world.config_name or 'the config'} for `{read.type_name}`"
            )
            message = f"{refused}: {problem.message}" + f"; it has `{problem.suggest}`" * bool(problem.suggest)
            yield Finding("config-field", "error", message, spot, [Named(problem.field, problem.suggest)])

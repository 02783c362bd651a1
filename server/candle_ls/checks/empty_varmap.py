"""`empty-varmap`: `load` or `all_vars` runs before the model has filled the map."""

from collections.abc import Iterator

from ..analysis.recording.flatten import is_untouched
from ..analysis.recording.record import Record
from ..analysis.views.sites import own_site
from ..infer import RootMade, Training
from .finding import Finding

_EFFECTS = {
    "load": "`load` fills only the variables that exist, and the VarMap is still empty: build the model first",
    "all_vars": "`all_vars` is a snapshot, and the VarMap is still empty: build the model first",
}


def empty_varmaps(record: Record) -> Iterator[Finding]:
    for seen in record.seen(Training):
        action, varmap = seen.event.action, seen.event.subject
        if action in _EFFECTS and seen.is_reached and is_untouched(record, varmap, seen.position):
            positions = [request.position for request in record.live if request.root == varmap]
            # In a loop, an earlier pass may have filled it.
            is_first_pass = any(
                made.event.root == varmap and made.loops == seen.loops for made in record.seen(RootMade)
            )
            if positions and positions[0] >= seen.position and is_first_pass:
                yield Finding("empty-varmap", "warning", _EFFECTS[action], own_site(seen).spot, (), [seen])

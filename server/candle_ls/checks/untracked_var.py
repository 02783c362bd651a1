"""`untracked-var`: a model's `Var` is made outside the VarMap, and so is neither trained nor saved."""

import re
from collections.abc import Iterator

from ..analysis.recording.record import Record, Seen
from ..analysis.views.sites import own_site
from ..infer import Lost, Training, carries_builder
from ..project.definitions import Function
from .finding import Finding

_HOLDER = re.compile(rb"(?:let\s+(?:mut\s+)?(\w+)[^;=]*=|(\w+)\s*:)\s*(?:Some\()?\s*\Z")
_STATISTIC = re.compile(rb"running|moving|(^|_)ema(_|$)|batches")


def untracked_vars(record: Record) -> Iterator[Finding]:
    events = record.seen(Training)
    is_trained = any(seen.event.action in ("optimizer", "save") for seen in events)
    if not is_trained or any(seen.event.builders is None for seen in record.seen(Lost)):
        return
    if not any(request.root.backing == "varmap" for request in record.live):
        return
    tracked = {seen.event.subject for seen in events if seen.event.action in ("escape", "set")}
    for seen in events:
        if seen.event.action == "var" and seen.event.subject not in tracked and _is_parameter(seen):
            message = "this `Var` is not in the VarMap, so it is neither optimized nor saved: get it from the builder"
            yield Finding("untracked-var", "warning", message, own_site(seen).spot, (), [seen])


def _is_parameter(seen: Seen[Training]) -> bool:
    """It is made while a model is built, and the model does not update it itself as it would a statistic."""
    is_in_constructor = isinstance(seen.code, Function) and seen.code.owner and not seen.code.signature.is_method
    if not is_in_constructor and not any(carries_builder(site.visit.inputs) for site in seen.chain()):
        return False
    item = seen.code.item
    holder = _HOLDER.search(item.text[max(seen.node.start - 200, 0) : seen.node.start])
    name = holder and (holder[1] or holder[2])
    return not name or not (_STATISTIC.search(name) or re.search(rb"\b%s\s*\.set\(" % name, seen.code.module.file.text))

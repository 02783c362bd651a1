"""`missing-tensor` and `shape-mismatch` for `VarMap::set_one` and `Var::set`."""

from collections.abc import Iterator

from ..analysis.operands import is_concrete
from ..analysis.recording.flatten import is_untouched
from ..analysis.recording.record import Record, Seen
from ..analysis.views.families import shape_text
from ..analysis.views.sites import own_site
from ..infer import Key, Shape, Training, fits, members_of, pattern_of, show_key
from .finding import Finding, Named


def variable_updates(record: Record) -> Iterator[Finding]:
    for seen in record.seen(Training):
        event = seen.event
        if event.action == "set" and seen.is_reached and isinstance(event.shape, tuple):
            yield from _compare(seen, None, event.shape)
        elif event.action == "set_one" and seen.is_reached and isinstance(event.name, str):
            yield from _set_one(record, seen, event.name)


def _set_one(record: Record, seen: Seen[Training], name: str) -> Iterator[Finding]:
    varmap = seen.event.subject
    earlier = [r for r in record.live if r.root == varmap and (r.position < seen.position or seen.loops)]
    matching = [request for request in earlier if _may_be(request.key, name)]
    if len({request.read.shape for request in matching}) == 1:
        yield from _compare(seen, name, matching[0].read.shape)
    elif not matching and is_untouched(record, varmap):
        from difflib import get_close_matches

        keys = [key for request in earlier for key in (members_of(request.key) or [show_key(request.key)])[:100]]
        meant = next(iter(get_close_matches(name, keys[:5000], 1)), None)
        message = f"the VarMap has no `{name}` here"
        if meant:
            message += f"; it has `{meant}`"
        yield Finding("missing-tensor", "error", message, own_site(seen).spot, [Named(name, meant)], [seen])


def _may_be(key: Key, name: str) -> bool:
    members = members_of(key)
    return name in members if members else bool(pattern_of(key).fullmatch(name))


def _compare(seen: Seen[Training], name: str | None, own: Shape | None) -> Iterator[Finding]:
    given = seen.event.given
    if is_concrete(given) and not fits(own, given):
        subject = f"`{name}`" if name else "the variable"
        message = f"{subject} is {shape_text(own)}, but is set to a tensor of {shape_text(given)}"
        yield Finding("shape-mismatch", "error", message, own_site(seen).spot, [Named(name)] if name else [], [seen])

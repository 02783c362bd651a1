"""`missing-tensor` and `shape-mismatch` for `VarMap::set_one` and `Var::set`."""

from collections.abc import Iterator
from difflib import get_close_matches

from ..analysis.families import shape_text
from ..analysis.flatten import is_untouched
from ..analysis.record import Record, Seen
from ..analysis.sites import own_site
from ..infer.domain.keys import members_of, pattern_of
from ..infer.domain.show import show_key
from ..infer.domain.values import Seq, Value
from ..infer.interpreter.events import Training
from ..infer.library.candle.reads import Shape, fits
from .finding import Finding, Named


def variable_updates(record: Record) -> Iterator[Finding]:
    for seen in record.seen(Training):
        action, _, details = seen.event
        if action == "set" and seen.is_reached and type(details[0]) is Seq:
            yield from _compare(seen, None, details[0].items, details[1])
        elif action == "set_one" and seen.is_reached and type(details[0]) is str:
            yield from _set_one(record, seen, *details)


def _set_one(record: Record, seen: Seen[Training], name: str, shape: Value) -> Iterator[Finding]:
    varmap = seen.event.subject
    earlier = [r for r in record.live if r.root == varmap and (r.position < seen.position or seen.loops)]
    matching = [
        r for r in earlier if (name in members if (members := members_of(r.key)) else pattern_of(r.key).fullmatch(name))
    ]
    if len({request.read.shape for request in matching}) == 1:
        yield from _compare(seen, name, matching[0].read.shape, shape)
    elif not matching and is_untouched(record, varmap):
        keys = [key for request in earlier for key in (members_of(request.key) or [show_key(request.key)])[:100]]
        meant = next(iter(get_close_matches(name, keys[:5000], 1)), None)
        message = f"the VarMap has no `{name}` here" + f"; it has `{meant}`" * bool(meant)
        yield Finding("missing-tensor", "error", message, own_site(seen).spot, [Named(name, meant)], [seen])


def _compare(seen: Seen[Training], name: str | None, own: Shape | None, given: Value) -> Iterator[Finding]:
    if type(given) is Seq and all(type(dimension) is int for dimension in given.items) and not fits(own, given.items):
        subject = f"`{name}`" if name else "the variable"
        message = f"{subject} is {shape_text(own)}, but is set to a tensor of {shape_text(given.items)}"
        yield Finding("shape-mismatch", "error", message, own_site(seen).spot, [Named(name)] if name else [], [seen])

"""Why a value is not known, where that comes from, and what would supply it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..analysis.configs import is_same_symbol
from ..analysis.operands import is_settable, operands_of
from ..analysis.recording.record import Record, Spot
from ..analysis.recording.success import is_run_time
from ..analysis.views.sites import is_own, own_site
from ..infer import (
    MAX_MEMBERS,
    ConfigRead,
    Happens,
    Input,
    Item,
    LoopIndex,
    Member,
    Named,
    Payload,
    PrefixHole,
    Symbol,
    Unknown,
    Widened,
    show,
)

ACCEPT = "accept the gap with `// candle-ls: allow(unverified)`"
_CALLEE = re.compile(rb"[\w:.]*")


class Explanation(NamedTuple):
    """Values with one source share one finding."""

    rank: int  # the lowest is the likeliest to be the cause of the others
    source: object
    reason: str
    remedy: str
    spot: Spot | None = None


def explain(record: Record, values: Iterable[object]) -> Explanation | None:
    """The first cause among all that these values depend on."""
    found = (one for value in values for one in _explanations(record, value, None))
    return min(found, key=lambda explanation: explanation.rank, default=None)


def _explanations(record: Record, value: object, name: str | None) -> Iterator[Explanation]:
    """The name is that of the variable that holds the value."""
    match value:
        case LoopIndex():
            yield from _of_loop(record, value)
        case Named():
            yield from _explanations(record, value.value, name or value.name)
        case PrefixHole(builder=Symbol()):
            yield from _explanations(record, value.builder, name)
        case Member() | Item(base=Symbol()) | Payload(base=Symbol()):
            if name is None and is_settable(value):
                name = show(value)
            for operand in operands_of(value):
                yield from _explanations(record, operand, name)
        case Symbol() if value.is_leaf:
            yield _of_leaf(record, value, name)
        case Symbol():
            for operand in operands_of(value):
                yield from _explanations(record, operand, None)


def _of_loop(record: Record, index: LoopIndex) -> Iterator[Explanation]:
    yield from _explanations(record, index.start, None)
    yield from _explanations(record, index.end, None)
    span = index.range
    if span is not None and span.stop - span.start > MAX_MEMBERS:
        yield Explanation(1, index, f"a loop has more than {MAX_MEMBERS:,} passes, which is the limit", ACCEPT)
    else:
        yield Explanation(4, index, f"it is not known which values `{show(index)}` takes in its loop", ACCEPT)


def _of_leaf(record: Record, leaf: Symbol, name: str | None) -> Explanation:
    match leaf:
        case PrefixHole(builder=str(described)):
            return Explanation(0, leaf, f"the entry is called with {described}", "write `prefix` in the binding")
        case Input():
            return _of_input(record, leaf, name or leaf.name)
        case Unknown():
            return _of_unknown(record, leaf, name)
        case Happens():
            return Explanation(5, leaf, "it is not known whether that is so", ACCEPT)
        case Widened():
            return Explanation(5, leaf, f"`{leaf.name}` changes in a loop whose passes are not known", ACCEPT)
    return Explanation(6, leaf, f"`{name or show(leaf)}` is not known", ACCEPT)


def _of_unknown(record: Record, leaf: Unknown, name: str | None) -> Explanation:
    origin = leaf.reason
    if is_run_time(leaf):
        origin = f"`{leaf.reason}` at run time"
    elif leaf.is_call:
        origin = f"`{leaf.reason}`, which is not followed"
    subject = f"`{name}`" if name else "a value"
    remedy = fetch_remedy(record, leaf.reason) or (_set_remedy(name) if name else ACCEPT)
    return Explanation(2, (leaf.reason, leaf.site), f"{subject} comes from {origin}", remedy, _spot_of(leaf))


def _of_input(record: Record, leaf: Symbol, name: str) -> Explanation:
    if is_run_time(leaf):
        return Explanation(3, name, f"`{name}` is chosen at run time", _set_remedy(name))
    world = record.world
    if not world.configs:
        remedy = "add `config` to the binding, or pass --config"
        return Explanation(1, leaf, f"`{name}` is not known without a config", remedy)
    for seen in record.seen(ConfigRead):
        if seen.event.problems and is_same_symbol(leaf, seen.event.symbol):
            refusal = f"serde would refuse {seen.event.file_name} for `{seen.event.type_name}`"
            reason = f"`{name}` is not known, since {refusal} ({seen.event.problems[0].message})"
            return Explanation(1, leaf, reason, _set_remedy(name), own_site(seen).spot)
    return Explanation(1, leaf, f"`{name}` gets no value from {world.config_name}", _set_remedy(name))


def _set_remedy(name: str) -> str:
    return f"give `{name}` a value with `set` in the binding, or with --set"


def fetch_remedy(record: Record, text: str) -> str | None:
    """For a text that names a call into a crate whose source is absent."""
    absent = record.entry.module.crate.project.absent
    crate = next((name for name in re.findall(r"(\w+)::", text) if name in absent), None)
    return crate and f"run `cargo fetch` to get the source of {crate.replace('_', '-')}"


def _spot_of(leaf: Unknown) -> Spot | None:
    if leaf.site is None:
        return None
    code, start = leaf.site.code, leaf.site.offset
    if not is_own(code) or start <= 0:
        return None
    callee = _CALLEE.match(code.item.text, start)
    return Spot(code, start, callee.end() if callee else start)

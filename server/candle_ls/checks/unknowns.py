"""Why a value is not known, where that comes from, and what would supply it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..analysis.configs import is_same_symbol
from ..analysis.record import Record, Spot
from ..analysis.sites import is_own, own_site
from ..analysis.success import is_run_time
from ..infer.domain.keys import MAX_MEMBERS, leaves_of, range_of
from ..infer.domain.show import show
from ..infer.domain.values import CONFIG, Sym, Value
from ..infer.interpreter.events import ConfigRead
from ..project.definitions import Code

ACCEPT = "accept the gap with `// candle-ls: allow(unverified)`"
_CALLEE = re.compile(rb"[\w:.]*")


class Explanation(NamedTuple):
    """Values with one source share one finding."""

    rank: int  # the lowest is the likeliest to be the cause of the others
    source: object
    reason: str
    remedy: str
    spot: Spot | None = None


def explain(record: Record, values: Iterable[Value]) -> Explanation | None:
    """The first cause among all that these values depend on."""
    found = (one for value in values for one in _explanations(record, value, None))
    return min(found, key=lambda explanation: explanation.rank, default=None)


def _explanations(record: Record, value: Value, name: str | None) -> Iterator[Explanation]:
    """The name is that of the variable that holds the value."""
    if type(value) is not Sym:
        return
    if value.op == "loop":
        yield from _of_loop(record, value)
    elif value.op in ("let", "prefix"):
        yield from _explanations(record, value.args[1], name or (show(value) if value.op == "let" else None))
    elif value.op in ("field", "item", "inner") and type(value.args[0]) is Sym:
        is_settable = all(leaf.op in ("name", "let") for leaf in leaves_of(value))
        for part in value.args:
            yield from _explanations(record, part, name or (show(value) if is_settable else None))
    elif next(leaves_of(value)) is value:
        yield _of_leaf(record, value, name)
    else:
        for part in value.args:
            yield from _explanations(record, part, None)


def _of_loop(record: Record, index: Sym) -> Iterator[Explanation]:
    _, start, end, _ = index.args
    yield from _explanations(record, start, None)
    yield from _explanations(record, end, None)
    span = range_of(index)
    if span is not None and span.stop - span.start > MAX_MEMBERS:
        yield Explanation(1, index, f"a loop has more than {MAX_MEMBERS:,} passes, which is the limit", ACCEPT)
    else:
        yield Explanation(4, index, f"it is not known which values `{show(index)}` takes in its loop", ACCEPT)


def _of_leaf(record: Record, leaf: Sym, name: str | None) -> Explanation:
    if leaf.op == "given":
        return Explanation(0, leaf, f"the entry is called with {leaf.args[1]}", "write `prefix` in the binding")
    if leaf.op == "name" and leaf.flags & CONFIG:
        return _of_input(record, leaf, name or show(leaf))
    if leaf.op in ("call", "unknown"):
        origin = f"`{leaf.args[0]}`, which is not followed" if leaf.op == "call" else leaf.args[0]
        if is_run_time(leaf):
            origin = f"`{leaf.args[0]}` at run time"
        subject = f"`{name}`" if name else "a value"
        remedy = fetch_remedy(record, leaf.args[0]) or (_set_remedy(name) if name else ACCEPT)
        return Explanation(2, leaf.args[:3], f"{subject} comes from {origin}", remedy, _spot_of(leaf))
    if leaf.op in ("counter", "changed"):
        return Explanation(5, leaf, f"`{show(leaf)}` changes in a loop whose passes are not known", ACCEPT)
    return Explanation(6, leaf, f"`{name or show(leaf)}` is not known", ACCEPT)


def _of_input(record: Record, leaf: Sym, name: str) -> Explanation:
    if is_run_time(leaf):
        return Explanation(3, name, f"`{name}` is chosen at run time", _set_remedy(name))
    world = record.world
    if world.config is None:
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


def _spot_of(leaf: Sym) -> Spot | None:
    match leaf.args:
        case (_, Code() as code, int(start), *_) if is_own(code) and start > 0:
            callee = _CALLEE.match(code.item.text, start)
            return Spot(code, start, callee.end() if callee else start)
    return None

"""What a trace needs of each invocation, worked out once for as long as an edit leaves the invocation as it is."""

from typing import NamedTuple

from ...infer import (
    Bound,
    Called,
    Extent,
    Guard,
    GuardedEvent,
    InputSize,
    Invocation,
    Is,
    Need,
    Operated,
    Symbol,
    is_integer,
    truth,
)
from ...project.definitions import Code
from ...syntax import ir

Equalities = frozenset[tuple[Symbol, int]]


class Digest(NamedTuple):
    source: list[GuardedEvent]  # an evaluation makes a new list
    events: list[GuardedEvent]  # without those that come only after a failure which does not happen, or the reverse
    calls: list[tuple[Invocation, GuardedEvent, Equalities]]
    names: list[tuple[str, Symbol]]  # that it gives to sizes
    needs: list[tuple[Need, Guard]]
    faults: list[GuardedEvent]


def equalities_in(guard: Guard) -> Equalities:
    """Such as `seq == 1`."""
    tests = (part.sole_atom for part in guard)
    return frozenset(
        (one.subject, one.constant) for one in tests if isinstance(one, Is) and isinstance(one.constant, int)
    )


def is_in_candle_nn(code: Code) -> bool:
    return code.module.crate.is_candle_nn


def digest_of(invocation: Invocation) -> Digest:
    events = [noted for noted in invocation.events if False not in map(truth, noted.guard)]
    digest = Digest(invocation.events, events, [], _named_parameters(invocation), [], [])
    for noted in events:
        event = noted.event
        if type(event) is Called:
            digest.calls.append((event.invocation, noted, equalities_in(noted.guard)))
        elif type(event) is Bound and isinstance(event.value, Symbol) and is_integer(event.value):
            digest.names.append((event.name, event.value))
        elif type(event) is Operated and event.fault:
            digest.faults.append(noted)
        elif type(event) is Operated:
            digest.needs.extend((need, noted.guard) for need in event.needs)
    return digest._replace(names=[]) if is_in_candle_nn(invocation.code) else digest


def _named_parameters(invocation: Invocation) -> list[tuple[str, Symbol]]:
    key = invocation.key
    pairs = zip((key.closure.node if key.closure else key.code.body).parameters, key.args or (), strict=False)
    return [(one.name, arg) for one, arg in pairs if isinstance(one, ir.Bind) and isinstance(arg, (InputSize, Extent))]

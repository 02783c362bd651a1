"""One entry's run through its tensor code: which calls are made, and in which scenario.

An invocation is listed once for each scenario, however many ways lead to it, and its events stay with it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ...infer import Called, GuardedEvent, Invocation, Lost, Tried, World
from ...project.definitions import Code, Function
from .digests import Digest, Equalities, digest_of


@dataclass(eq=False)
class Scenario:
    """The entry's own run, or one call of a method with open inputs."""

    tried: Tried | None
    calls: "list[Call]" = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Call:
    invocation: Invocation
    digest: Digest
    scenario: Scenario
    caller: "Call | None"  # the first that was met
    site: GuardedEvent  # in the caller
    equalities: Equalities  # that the conditions on the way state

    @property
    def code(self) -> Code:
        return self.invocation.code

    def chain(self) -> "Iterator[Call]":
        call: Call | None = self
        while call:
            yield call
            call = call.caller


class Trace:
    """`earlier` is the trace from before an edit."""

    def __init__(self, entry: Function, root: Invocation, world: World, earlier: "Trace | None") -> None:
        self.entry = entry
        self.root = root
        self.world = world
        self.scenarios = [Scenario(None)]
        self._calls: dict[Code, list[Call]] = {}
        self._digests: dict[Invocation, Digest] = {}
        known = earlier._digests if earlier else {}
        seen: set[tuple[Invocation, Equalities]] = set()
        for noted in root.events:
            if isinstance(noted.event, Tried):
                self.scenarios.append(Scenario(noted.event))
                seen = set()
            elif isinstance(noted.event, Called):
                self._add(noted.event.invocation, noted, seen, known)

    def _add(
        self,
        first: Invocation,
        first_site: GuardedEvent,
        seen: set[tuple[Invocation, Equalities]],
        known: dict[Invocation, Digest],
    ) -> None:
        """In the order of the run."""
        scenario = self.scenarios[-1]
        stack: list[tuple[Invocation, Call | None, GuardedEvent, Equalities]] = [(first, None, first_site, frozenset())]
        while stack:
            invocation, caller, site, equalities = stack.pop()
            if (invocation, equalities) in seen:
                continue
            seen.add((invocation, equalities))
            digest = self._digests.get(invocation) or known.get(invocation)
            if digest is None or digest.source is not invocation.events:
                digest = digest_of(invocation)
            self._digests[invocation] = digest
            call = Call(invocation, digest, scenario, caller, site, equalities)
            scenario.calls.append(call)
            self._calls.setdefault(invocation.code, []).append(call)
            for callee, noted, stated in reversed(digest.calls):
                stack.append((callee, call, noted, equalities | stated if stated else equalities))

    @property
    def reached(self) -> list[Code]:
        return list(self._calls)

    def calls_of(self, code: Code) -> list[Call]:
        """With those of its closures."""
        return self._calls.get(code, [])

    @cached_property
    def problem(self) -> str | None:
        """Why the run was given up."""
        return next((noted.event.reason for noted in self.root.events if isinstance(noted.event, Lost)), None)

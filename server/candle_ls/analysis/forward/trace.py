"""One entry's run through its tensor code: which calls are made, and in which scenario.

An invocation is listed once for each scenario, however many ways lead to it, and its events stay with it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from ...infer import Called, GuardedEvent, Invocation, Lost, Tried, World
from ...project.definitions import Code, Function
from .digests import Digest, Equalities, digest_of


class Scenario:
    """The entry's own run, or one call of a method with open inputs. It outlives the edits that do not reach it."""

    def __init__(self, tried: Tried | None, sites: list[GuardedEvent], known: Mapping[Invocation, Digest]) -> None:
        self.tried = tried
        self.calls: list[Call] = []  # in the order of the run
        self.by_code: dict[Code, list[Call]] = {}
        self.digests: dict[Invocation, Digest] = {}
        seen: set[tuple[Invocation, Equalities]] = set()
        stack: list[tuple[Invocation, Call | None, GuardedEvent, Equalities]]
        stack = [(_callee(site), None, site, frozenset()) for site in reversed(sites)]
        while stack:
            invocation, caller, site, equalities = stack.pop()
            if (invocation, equalities) in seen:
                continue
            seen.add((invocation, equalities))
            digest = known.get(invocation)
            if digest is None or digest.source is not invocation.events:
                digest = digest_of(invocation)
            self.digests[invocation] = digest
            call = Call(invocation, digest, self, caller, site, equalities)
            self.calls.append(call)
            self.by_code.setdefault(invocation.code, []).append(call)
            for callee, noted, stated in reversed(digest.calls):
                stack.append((callee, call, noted, equalities | stated if stated else equalities))


def _callee(site: GuardedEvent) -> Invocation:
    assert isinstance(site.event, Called)
    return site.event.invocation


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
        self._changed = root.changed
        self.world = world
        parts: list[tuple[Tried | None, list[GuardedEvent]]] = [(None, [])]
        for noted in root.events:
            if isinstance(noted.event, Tried):
                parts.append((noted.event, []))
            elif isinstance(noted.event, Called):
                parts[-1][1].append(noted)
        old = earlier._by_content if earlier else {}
        self._by_content: dict[object, Scenario] = {}
        for number, (tried, sites) in enumerate(parts):
            content = number, tried, tuple((callee, callee.changed) for callee in map(_callee, sites))
            known = earlier.scenarios[number].digests if earlier and number < len(earlier.scenarios) else {}
            self._by_content[content] = old.get(content) or Scenario(tried, sites, known)
        self.scenarios: list[Scenario] = list(self._by_content.values())

    def is_of(self, root: Invocation) -> bool:
        """As it is now, since an edit evaluates it again in place."""
        return root is self.root and root.changed == self._changed

    @property
    def reached(self) -> list[Code]:
        return list(dict.fromkeys(code for scenario in self.scenarios for code in scenario.by_code))

    def reaches(self, code: Code) -> bool:
        return any(code in scenario.by_code for scenario in self.scenarios)

    def calls_of(self, code: Code) -> list[Call]:
        """With those of its closures."""
        return [call for scenario in self.scenarios for call in scenario.by_code.get(code, ())]

    @cached_property
    def problem(self) -> str | None:
        """Why the run was given up."""
        return next((noted.event.reason for noted in self.root.events if isinstance(noted.event, Lost)), None)

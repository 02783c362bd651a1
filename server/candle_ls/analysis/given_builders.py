"""Where the builders that an entry is given stand: as its binding says, or as its callers have them."""

from collections.abc import Callable, Iterator
from itertools import islice, product

from ..infer import GIVEN, Builder, Key, Origin, PrefixHole, Root, RootMade, Symbol, concat, show_key
from ..project.definitions import Function
from .discovery.entries import Entries
from .recording.record import Record, Visit

Origins = dict[int, Origin]  # by the number of the parameter
MAX_PREFIXES = 16


def written_origins(parameters: list[int], prefix: str | None) -> Origins:
    roots = [GIVEN] if len(parameters) == 1 else [Root("given", site=number) for number in parameters]
    return {number: Origin(root, prefix or None) for number, root in zip(parameters, roots, strict=True)}


def called_origins(entry: Function, entries: Entries, unbound: Callable[[Function], Record]) -> list[Origins]:
    """Each way in which the workspace's programs call an entry. With no program, its other callers stand in."""
    parameters = entries.builder_parameters(entry)
    at_root = written_origins(parameters, None)
    by_programs: list[Origins] = []
    by_libraries: list[Origins] = [at_root] if entry.item.public else []
    for caller in entries.callers_at_the_top(entry):
        record = unbound(caller)
        if record.was_given_up:
            by_programs.append(at_root)  # the likeliest of the prefixes that were not found
        found = by_programs if record.seen(RootMade) and not entries.takes_builder(caller) else by_libraries
        for visit in record.visited.get(entry, ()):
            found += [origins for origins in _origins_in(visit, parameters) if origins not in found]
    chosen = by_programs or by_libraries or [at_root]
    if len(chosen) > MAX_PREFIXES:
        others = _hole(f"one of more than {MAX_PREFIXES} prefixes")
        chosen[MAX_PREFIXES:] = [{number: origin._replace(prefix=others) for number, origin in at_root.items()}]
    return chosen


def _origins_in(visit: Visit, parameters: list[int]) -> Iterator[Origins]:
    args = visit.invocation.key.args or ()
    if visit.invocation.key.closure or len(args) <= parameters[-1]:
        return
    alternatives = [visit.builders_given(number) for number in parameters]
    for builders in islice(product(*alternatives), MAX_PREFIXES + 1):
        roots = [GIVEN] if len(parameters) == 1 else _roots_of(builders, parameters)
        yield {n: Origin(root, _prefix_of(one)) for n, root, one in zip(parameters, roots, builders, strict=True)}


def _roots_of(builders: tuple[Builder, ...], parameters: list[int]) -> Iterator[Root]:
    """Builders that share a root in the caller share one here, and one that needs no file still needs none."""
    theirs = [builder.root for builder in builders]
    for root in theirs:
        backing = root.backing if root.backing in ("varmap", "zeros") else "given"
        yield Root(backing, site=parameters[theirs.index(root)], files=root.files)


def _prefix_of(builder: Builder) -> Key | None:
    if builder.renamed:
        return _hole("a builder that renames its keys")
    if isinstance(builder.prefix, Symbol):
        return _hole(f"the prefix `{show_key(builder.prefix)}`")
    return builder.prefix


def _hole(what: str) -> Key:
    return concat([PrefixHole(what)])

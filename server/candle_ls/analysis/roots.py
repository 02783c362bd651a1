"""Decides which root builder reads which of a binding's files."""

import posixpath
from collections.abc import Callable, Collection, Iterable
from itertools import product

from ..checkpoints.model import Checkpoint
from ..infer import Guard, Root, RootMade, catalog, conj, conjuncts, disj, fits, members_of, pattern_of
from .recording.record import Record, Seen

Reader = Callable[[tuple[str, ...]], Checkpoint]  # several sources as one checkpoint
Group = tuple[Root, ...]  # roots that stand for one file


def checkpoints_by_root(scout: Record, sources: tuple[str, ...], read: Reader) -> dict[Root, Checkpoint]:
    """The scout is the record without a checkpoint. A root that no source fits is left out."""
    given = dict.fromkeys(origin.root for origin in scout.world.given.values() if origin.root.backing == "given")
    used = {request.root.site for request in scout.requests}  # an edited map keeps the site of its file
    made = [] if given else [seen for seen in scout.seen(RootMade) if seen.event.root.site in used or not used]
    found: dict[Root, Checkpoint] = {}
    unnamed = dict.fromkeys(sources)
    for root in (*given, *(seen.event.root for seen in made)):
        if named := _named_by(root, sources):
            found[root] = read(named)
            unnamed = {source: None for source in unnamed if source not in named}
    left = tuple(unnamed)
    if not left:
        return found
    made = _likeliest([seen for seen in made if seen.event.root not in found], {read((one,)).format for one in left})
    groups: list[Group] = [(root,) for root in given if root not in found]
    groups += [tuple(seen.event.root for seen in group) for group in _one_file_each(made)]
    if not groups:  # the other shards of the one that the code names
        return dict.fromkeys(found, read(sources)) if len(set(found.values())) == 1 else found
    shares = {groups[0]: left} if len(groups) == 1 else _by_fit(scout, groups, left, read)
    if given and len(sources) == 1 and not any(root.files for root in given):
        # Builders that nothing tells apart read the one file, if it has any of their keys.
        fitting = [group for group in groups if _fit(scout, group, read(left))]
        shares = dict.fromkeys(fitting or groups, left)
    return found | {root: read(share) for group, share in shares.items() for root in group}


def _named_by(root: Root, sources: Iterable[str]) -> tuple[str, ...]:
    """The sources whose paths end as the root's files do. Two folders may each have a `model.safetensors`."""
    named = []
    for file in root.files:
        shared = {source: _shared_ending(source, file.path) for source in sources}
        longest = max(shared.values())
        best = [source for source, length in shared.items() if length == longest]
        if longest and len(best) == 1:
            named += best
    return tuple(named)


def _shared_ending(ours: str, theirs: str) -> int:
    backwards = [path.replace("\\", "/").split("/")[::-1] for path in (ours, theirs)]
    return len(posixpath.commonprefix(backwards))


def _likeliest(made: list[Seen[RootMade]], formats: Collection[str]) -> list[Seen[RootMade]]:
    """Those that open such a file; else those that open none; else any, for an export of the same weights."""
    files = [seen for seen in made if seen.event.root.backing == "file"]
    fitting = [seen for seen in files if catalog.ROOTS[seen.event.root.maker].format in formats]
    others = [seen for seen in made if seen.event.root.backing in ("varmap", "custom")]
    return fitting or others or files


def _one_file_each(made: list[Seen[RootMade]]) -> list[list[Seen[RootMade]]]:
    groups: list[list[Seen[RootMade]]] = []
    for seen in made:
        group = next((group for group in groups if all(_is_same_file(seen, other) for other in group)), None)
        if group is None:
            groups.append([seen])
        else:
            group.append(seen)
    return groups


def _is_same_file(ours: Seen[RootMade], theirs: Seen[RootMade]) -> bool:
    """They open one path, or only one of them is made."""
    is_same_path = ours.event.root.backing == "file" and ours.event.source == theirs.event.source
    return is_same_path or ours.event.root == theirs.event.root or conj(ours.guard + theirs.guard) is False


def _by_fit(scout: Record, groups: list[Group], sources: tuple[str, ...], read: Reader) -> dict[Group, tuple[str, ...]]:
    """One source for each group, the best fit first. Those that are left are shards of the group that they fit best."""
    fit = {(group, source): _fit(scout, group, read((source,))) for group, source in product(groups, sources)}
    owners: dict[str, Group] = {}
    for group, source in sorted(fit, key=fit.__getitem__, reverse=True):
        if fit[group, source] and source not in owners and group not in owners.values():
            owners[source] = group
    if not owners:
        return {}
    for source in sources:
        owners.setdefault(source, max(groups, key=lambda group: (fit[group, source], group not in owners.values())))
    return {group: tuple(source for source in sources if owners[source] == group) for group in owners.values()}


def _fit(scout: Record, group: Group, checkpoint: Checkpoint) -> int:
    """A point for each request whose key is stored, and one more if its shape fits."""
    points, tensors = 0, checkpoint.tensors
    for key, shape in {(request.key, request.read.shape) for request in scout.requests if request.root in group}:
        members = members_of(key) or filter(pattern_of(key).fullmatch, tensors)
        if stored := next((tensors[member] for member in members if member in tensors), None):
            points += 2 if fits(shape, stored.shape) else 1
    return points


def facts_of(scout: Record, roots: Collection[Root]) -> Guard:
    """What must hold for these roots to be made."""
    made = [seen for seen in scout.seen(RootMade) if seen.event.root in roots]
    return conjuncts(conj(disj(conj(seen.guard) for seen in group) for group in _one_file_each(made)))

"""Keys in a few characters."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from ..analysis.recording.record import Request, Seen
from ..analysis.views.families import segments_of, with_holes, without_numbers
from ..analysis.views.rows import key_text
from ..analysis.views.trail import has_prefix
from ..infer import Key, Loops, Prefix, builders_in, conj, disj, given
from .usage import Load

ROOT = "(root)"
_MAX_LEAVES = 4
_MAX_PASSES = 32  # that are looked at, from each end
_MAX_REMEMBERED = 1000  # stems, of which a keystroke changes few


class Label(NamedTuple):
    """`attention.query.{weight,bias?}`, or `attention.*` for more than a layer."""

    stem: str
    leaves: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.stem + (f"{{{','.join(self.leaves)}}}" if len(self.leaves) > 1 else "".join(self.leaves))

    def cut_to(self, most: int) -> str:
        """From the left down to the last module, then from the list of leaves."""
        label, segments = self, segments_of(self.stem)
        while len(str(label)) > most and len(segments) > 1 + bool(self.leaves):
            del segments[0]
            label = Label("…" + ".".join(segments), self.leaves)
        for kept in reversed(range(1, len(self.leaves))):
            label = Label(label.stem, (*self.leaves[:kept], "…")) if len(str(label)) > most else label
        return str(label) if len(str(label)) <= most else "…" + str(label)[1 - most :]


def load_label(load: Load) -> Label:
    passes = list(load.live_passes.items())
    del passes[_MAX_PASSES:-_MAX_PASSES]
    split = [(*_stem_and_leaves(requests), loops) for loops, requests in passes]
    stem = _families((stem, loops) for stem, _, loops in split)[0] if len(split) > 1 else split[0][0]
    leaves = _families((leaf, loops) for _, own, loops in split for leaf in own) if len(split) > 1 else split[0][1]
    if stem and ("*" in leaves or len(leaves) > _MAX_LEAVES):
        return Label(stem, ("*",))
    return Label(stem, (*leaves[:_MAX_LEAVES], *["…"] * (len(leaves) > _MAX_LEAVES)))


def _stem_and_leaves(requests: list[Request]) -> tuple[str, list[str]]:
    by_key: dict[Key, list[Request]] = {}
    for request in requests:
        by_key.setdefault(request.key, []).append(request)
    keys = [key_text(key) for key in by_key]
    stem = _shared_modules(min(keys), max(keys))  # what the first and the last in order share, all share
    if len(keys) > _MAX_LEAVES or (len(keys) > 2 and any(len(segments_of(key[len(stem) :])) > 1 for key in keys)):
        tops = (segments_of(key) for key in keys)
        return stem, ["*"] if stem else list(dict.fromkeys(top + ".*" * bool(rest) for top, *rest in tops))
    if not any(request.guard for request in requests):
        return stem, [key[len(stem) :] for key in keys]
    at_call = set.intersection(*(set(request.guard) for request in requests))
    is_certain = [given(disj(conj(request.guard) for request in own), at_call) is True for own in by_key.values()]
    return stem, [key[len(stem) :] + "?" * (not certain) for key, certain in zip(keys, is_certain, strict=True)]


@lru_cache(maxsize=_MAX_REMEMBERED)
def _shared_modules(first: str, last: str) -> str:
    ends = zip(segments_of(first)[:-1], segments_of(last)[:-1], strict=False)
    return "".join(f"{ours}." for ours, _ in takewhile(lambda pair: pair[0] == pair[1], ends))


def prefixes_of(passes: Sequence[Seen[Prefix]]) -> list[str]:
    """Several, if the builder is one of several."""
    builders = ((builder, seen.loops) for seen in passes for builder in builders_in(seen.event.builder))
    return _families(
        (ROOT if one.prefix is None else key_text(one.prefix), loops) for one, loops in builders if has_prefix(one)
    )


def _families(members: Iterable[tuple[str, Loops]]) -> list[str]:
    members = list(members)
    if len(members) == 1:
        return [members[0][0]]
    groups: dict[str, list[tuple[str, Loops]]] = {}
    for member in members:
        groups.setdefault(without_numbers(member[0]), []).append(member)
    # Two names in one pass are two names, whatever their numbers.
    return [
        text
        for group in groups.values()
        for text in ([with_holes(group)[0]] if len({loops for _, loops in group}) == len(group) else dict(group))
    ]

"""Works out which stored tensors were meant: one change of segments that turns many missing keys into unread ones."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from ..analysis.operands import is_concrete
from ..analysis.views.families import HOLE, NUMBER_OR_HOLE, segments_of
from ..checkpoints.model import Stored
from ..infer import Shape, fits

_MAX_CANDIDATES = 64
_MAX_TRIED = 6  # changes, for one key
_ALIKE = 0.6  # a similarity at which the names alone are evidence
_MARGIN = 0.1  # by which the best change must beat the next
_MARK = "\0"

_G, _V = "parametrizations.weight.original0", "parametrizations.weight.original1"
NORM_NAMES, WEIGHT_NORM = "norm names", "weight norm"
# The other spellings of a leaf, each with whether it has the same shape.
_SPELLINGS = {
    NORM_NAMES: [("weight", "gamma", True), ("bias", "beta", True), ("gamma", "weight", True), ("beta", "bias", True)],
    WEIGHT_NORM: [
        *[("weight_g", _G, True), ("weight_v", _V, True), (_G, "weight_g", True), (_V, "weight_v", True)],
        *[("weight", "weight_v", True), ("weight", _V, True), ("weight_v", "weight", True), (_V, "weight", True)],
        *[("weight_g", "weight", False), (_G, "weight", False)],
    ],
}


def outline(key: str) -> str:
    """With a mark for each number and each hole."""
    return NUMBER_OR_HOLE.sub(_MARK, key)


def first_member(key: str) -> str:
    return HOLE.sub("0", key) if "{" in key else key


def _features(key: str) -> list[tuple[str, ...]]:
    """What two names of one tensor may have in common, the surest first."""
    segments = key.split(".")
    return [
        ("indices", *filter(str.isdecimal, segments)),
        ("numbers", *NUMBER_OR_HOLE.findall(key)),
        ("ending", *segments[-2:]),
    ]


def _is_alike(ours: list[str], stored: str) -> bool:
    """It is the same leaf of another module, or a leaf of the same module."""
    theirs = stored.split(".")
    return (
        theirs[-1] == ours[-1]
        or theirs[:-1] == ours
        or (theirs[:-1] == ours[:-1] and {ours[-1], theirs[-1]} != {"weight", "bias"})
    )


class Change(NamedTuple):
    """After `context`, `old` becomes `new`. A number that the two share is carried over."""

    context: tuple[str, ...]
    old: tuple[str, ...]
    new: tuple[str, ...]

    @staticmethod
    def between(key: str, stored: str) -> "Change":
        ours, theirs, start, kept = key.split("."), stored.split("."), 0, 0
        most = min(len(ours), len(theirs))
        while start < most - 1 and ours[start] == theirs[start]:
            start += 1
        while start + kept < most and ours[-1 - kept] == theirs[-1 - kept]:
            kept += 1
        return Change(
            tuple(ours[:start]), tuple(ours[start : len(ours) - kept]), tuple(theirs[start : len(theirs) - kept])
        )

    @property
    def span(self) -> range:
        return range(len(self.context), len(self.context) + len(self.old))

    def apply(self, key: str) -> str | None:
        segments, span = segments_of(key), self.span
        own, old, new = ".".join(segments[span.start : span.stop]), ".".join(self.old), ".".join(self.new)
        if outline(".".join(segments[: span.stop])) != outline(".".join(self.context + self.old)):
            return None
        if new and NUMBER_OR_HOLE.findall(new) == NUMBER_OR_HOLE.findall(old):
            numbers = iter(NUMBER_OR_HOLE.findall(own))
            new = NUMBER_OR_HOLE.sub(lambda _: next(numbers), new)
        elif new and own != old:
            return None
        segments[span.start : span.stop] = [new] if self.new else []
        return ".".join(segments)

    @property
    def likeness(self) -> float:
        old, new = ".".join(self.old).lower()[:200], ".".join(self.new).lower()[:200]
        if not old or not new:
            return 0.9
        from difflib import SequenceMatcher

        initials = self.old[-1][:1].lower() == self.new[-1].rpartition("_")[2][:1].lower() or old[0] == new[0]
        signs = [sign for sign in (initials, old in new or new in old) if sign]
        # A long span looks alike through its middle, but is really two changes.
        spanned = min(len(self.old), len(self.new)) - 1
        return SequenceMatcher(None, old, new).ratio() + 0.2 * (len(signs) - spanned)


class Wanted(NamedTuple):
    key: str  # a family's first member stands for it
    shape: Shape | None


class Unread:
    """The tensors that nothing reads, less those that a suggestion has claimed."""

    def __init__(self, tensors: Mapping[str, Stored]) -> None:
        self.tensors = dict(tensors)

    def claim(self, key: str) -> None:
        for member in self._by_outline.get(outline(key), ()) if "{" in key else (key,):
            self.tensors.pop(member, None)

    def has(self, key: str, shape: Shape | None) -> bool:
        stored = self.tensors.get(first_member(key))
        return stored is not None and fits(shape, stored.shape)

    def respelled(self, key: str, shape: Shape | None) -> tuple[str, str] | None:
        """The kind of the other spelling that is stored, and that key."""
        for kind, spellings in _SPELLINGS.items():
            for ours, theirs, has_same_shape in spellings:
                if not f".{key}".endswith(f".{ours}"):
                    continue
                other = key.removesuffix(ours) + theirs
                if self.has(other, shape if has_same_shape else None):
                    return kind, other
        return None

    def after(self, change: Change, wanted: Wanted) -> str | None:
        """The stored key that a change leads to. Its leaf may be spelled another way besides."""
        key = change.apply(wanted.key)
        if key is None or self.has(key, wanted.shape):
            return key
        return other[1] if (other := self.respelled(key, wanted.shape)) else None

    def best_change(
        self, wanted: Wanted, others: Sequence[Wanted], is_excluded: Callable[[str], bool] = lambda _: False
    ) -> Change | None:
        """None unless one change stands out, by the keys that it explains or by its likeness."""
        key = first_member(wanted.key)
        candidates = (stored for stored in self._candidates(key, wanted.shape) if not is_excluded(stored))
        changes = {Change.between(key, stored) for stored in candidates}
        likeliest = sorted(changes, key=lambda change: (-change.likeness, change))[:_MAX_TRIED]
        scored = sorted(((self._explained(one, others), one.likeness, one) for one in likeliest), reverse=True)
        if not scored:
            return None
        count, likeness, best = scored[0]
        lead = likeness - scored[1][1] if len(scored) > 1 and scored[1][0] == count else 1
        is_whole = all(self.after(best, other) for other in others if best.apply(other.key))
        is_evident = likeness >= _ALIKE or count > 2 or (is_concrete(wanted.shape) and is_whole and lead >= 2 * _MARGIN)
        return best if lead >= _MARGIN and is_evident else None

    def _explained(self, change: Change, others: Sequence[Wanted]) -> int:
        """How many keys a change explains. It explains at least the one that it was made from."""
        return max(len([other for other in others if self.after(change, other) is not None]), 1)

    def next_in_series(self, wanted: Wanted) -> Change | None:
        """To the first key that differs only in a number."""
        series = (key for key in self._by_outline.get(outline(wanted.key), ()) if self.has(key, wanted.shape))
        return next((Change.between(wanted.key, key) for key in series), None)

    def _candidates(self, key: str, shape: Shape | None) -> list[str]:
        segments = key.split(".")
        for feature in _features(key):
            group = self._by_feature.get(feature, ())
            if fitting := [stored for stored in group if self.has(stored, shape) and _is_alike(segments, stored)]:
                fitting.sort(key=lambda stored: -len(set(stored.split(".")).intersection(segments)))
                return fitting[:_MAX_CANDIDATES]
        return []

    @cached_property
    def _by_feature(self) -> dict[tuple[str, ...], list[str]]:
        found: dict[tuple[str, ...], list[str]] = {}
        for key in self.tensors:
            for feature in _features(key):
                found.setdefault(feature, []).append(key)
        return found

    @cached_property
    def _by_outline(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for key in self.tensors:
            found.setdefault(outline(key), []).append(key)
        return found

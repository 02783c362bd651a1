"""What a rule reports."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..analysis.recording.record import Site, Spot
from ..analysis.views.families import numbers_text, segments_of
from ..project.definitions import Place

Severity = Literal["error", "warning", "information", "hint"]
ABOUT_THE_UNKNOWN = ("config-named", "conditional-tensor", "unresolved-key")
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "information", "hint")
IN_FORWARD = ("op-shape", "op-dtype", "op-layout", "no-gradient")
Note = tuple[Spot, str]
_MAX_RELATED = 12
_MAX_LISTED = 3


class Named(NamedTuple):
    key: str
    suggest: str | None = None


@dataclass(eq=False)
class Finding:
    code: str
    severity: Severity
    message: str
    spot: Spot
    keys: Sequence[Named] = ()
    sites: Sequence[Site] = ()  # the requests or other events that it is about
    cause: object = None  # what a quick fix needs to know
    notes: Sequence[Note] = ()  # other places that explain it

    @property
    def place(self) -> Place:
        return self.spot.place

    @property
    def related(self) -> list[tuple[Place, str]]:
        """The calls that lead from the finding to the request, then the other requests."""
        found: dict[Spot, str] = {}
        for site in self.sites[0].chain() if self.sites else ():
            if self._is_at(site):
                break
            if site.node.end:
                found = {site.spot: f"{'through' if found else 'asked for in'} `{site.code.short_name}`", **found}
            if site.code is self.spot.declared:
                break
        for site in {site.node: site for site in self.sites if not self._is_at(site)}.values():
            found.setdefault(site.spot, f"also in `{site.code.short_name}`")
        return [(spot.place, text) for spot, text in dict.fromkeys([*self.notes, *found.items()])][:_MAX_RELATED]

    def _is_at(self, site: Site) -> bool:
        return site.code is self.spot.declared and site.node.start <= self.spot.start < site.node.end


def folded(keys: Iterable[str]) -> list[str]:
    """Keys that differ only in their indices, as `layers.{0..12}.bias`. The largest families come first."""
    groups: dict[tuple[str | None, ...], list[list[str]]] = {}
    for key in dict.fromkeys(keys):
        segments = segments_of(key)
        groups.setdefault(tuple(None if one.isdecimal() else one for one in segments), []).append(segments)
    return [
        ".".join(map(_folded, zip(*group, strict=True))) for group in sorted(groups.values(), key=len, reverse=True)
    ]


def _folded(column: tuple[str, ...]) -> str:
    return column[0] if len(set(column)) == 1 else f"{{{numbers_text(int(one[:30]) for one in column).strip('[]')}}}"


def listed(keys: Iterable[str], quote: Callable[[str], str] = "`{}`".format) -> str:
    texts = [quote(key) for key in folded(keys)]
    if len(texts) > _MAX_LISTED:
        texts[_MAX_LISTED - 1 :] = ["others"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))

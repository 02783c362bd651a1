"""`candle-ls where`."""

from collections.abc import Iterator

from ..analysis.recording.record import Site
from ..analysis.views.families import shape_text
from ..ide.navigation import Match, find_key, key_in
from .arguments import Options
from .key_filter import KeyFilter
from .keys import place_json
from .selection import Selection
from .terminal import Terminal

_MAX_SOURCE = 160  # characters of a line
_MAX_OTHERS = 3


def run(options: Options, selection: Selection, terminal: Terminal) -> int:
    key, wanted = key_in(options.key), KeyFilter(options)
    matches = [match for match in find_key(selection.records(), key) if wanted.keeps(match.key)]
    if options.format == "json":
        terminal.print_json({"matches": [_as_json(selection, match) for match in matches]})
    else:
        by_line: dict[object, list[Match]] = {}
        for match in matches:
            by_line.setdefault((match.line, match.key), []).append(match)
        for first, *others in by_line.values():
            terminal.print(*_as_text(selection, terminal, first, others))
    if not matches:
        terminal.note(f"no entry asks for `{key}`")
        return 1
    return 0


def _chain(match: Match) -> list[Site]:
    """From the entry to the line that names the key."""
    return [site for site in match.site.chain() if site.node.end][::-1]


def _as_json(selection: Selection, match: Match) -> dict[str, object]:
    return {
        "entry": match.record.name,
        "key": match.key,
        **place_json(selection, match.site.place),
        "chain": [{"function": site.code.short_name, **place_json(selection, site.place)} for site in _chain(match)],
    }


def _as_text(selection: Selection, terminal: Terminal, match: Match, others: list[Match]) -> Iterator[str]:
    """The others get to the same line from other entries."""
    styled, shape = terminal.styled, shape_text(match.request.read.shape)
    yield f"{styled(match.key, 'bold')}  {styled(shape, 'dim')}  in {styled(match.record.name)}"
    for site in _chain(match):
        place = site.place
        start, end = place.file.lines.line_span(place.line - 1)
        source = place.file.text[start:end].decode("utf-8-sig", "replace").strip()[:_MAX_SOURCE]
        yield f"  {styled(f'{selection.shown(place.file.path)}:{place.line}', 'gutter')}  {styled(source)}"
    if others:
        names = ["::".join(other.record.entry.path) for other in others]
        more = f" and {len(names) - _MAX_OTHERS} more" if len(names) > _MAX_OTHERS else ""
        yield styled(f"  also reached from {', '.join(names[:_MAX_OTHERS])}{more}", "dim")

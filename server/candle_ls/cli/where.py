"""`candle-ls where`."""

from collections.abc import Iterator

from ..analysis.forward.run_errors import RunError
from ..analysis.recording.record import Site
from ..analysis.views.families import shape_text
from ..analysis.views.size import counted
from ..ide.error_lines import ErrorLine, find_error
from ..ide.navigation import Match, find_key, forward_error_in, key_in
from ..project.definitions import Place
from .arguments import Options
from .key_filter import KeyFilter
from .keys import place_json
from .selection import Selection
from .terminal import Terminal

_MAX_SOURCE = 160  # characters of a line
_MAX_OTHERS = 3
_MAX_LINES = 10  # that the text lists for an error from `forward`


def run(options: Options, selection: Selection, terminal: Terminal) -> int:
    if error := forward_error_in(options.key):
        return _run_for_error(options, selection, terminal, error)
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


def _run_for_error(options: Options, selection: Selection, terminal: Terminal, error: RunError) -> int:
    lines = find_error(selection.records(), error)
    if options.format == "json":
        terminal.print_json({"matches": [_error_json(selection, line) for line in lines]})
    else:
        for line in lines[:_MAX_LINES]:
            terminal.print(f"{terminal.styled(line.description, 'bold')}  in {terminal.styled(line.record.name)}")
            terminal.print(*(_source_line(selection, terminal, spot.place) for _, spot in line.chain))
        if len(lines) > _MAX_LINES:
            more = counted(len(lines) - _MAX_LINES, "more line")
            terminal.note(f"--format json lists {more}; --entry, --config and --input narrow the search")
    if not lines:
        terminal.note(f"no operation that candle-ls follows can fail with `{error.text}`")
        return 1
    return 0


def _error_json(selection: Selection, line: ErrorLine) -> dict[str, object]:
    return {
        "entry": line.record.name,
        "operation": line.operation,
        "operands": line.operands,
        "likelihood": line.suspect.likelihood.name.lower(),
        **place_json(selection, line.spot.place),
        "chain": [{"function": code.short_name, **place_json(selection, spot.place)} for code, spot in line.chain],
    }


def _source_line(selection: Selection, terminal: Terminal, place: Place) -> str:
    start, end = place.file.lines.line_span(place.line - 1)
    source = place.file.text[start:end].decode("utf-8-sig", "replace").strip()[:_MAX_SOURCE]
    gutter = terminal.styled(f"{selection.shown(place.file.path)}:{place.line}", "gutter")
    return f"  {gutter}  {terminal.styled(source)}"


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
    yield from (_source_line(selection, terminal, site.place) for site in _chain(match))
    if others:
        names = ["::".join(other.record.entry.path) for other in others]
        more = f" and {len(names) - _MAX_OTHERS} more" if len(names) > _MAX_OTHERS else ""
        yield styled(f"  also reached from {', '.join(names[:_MAX_OTHERS])}{more}", "dim")

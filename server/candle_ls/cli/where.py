"""`candle-ls where`."""

from ..analysis.families import shape_text
from ..ide.navigation import find_key, key_in
from .arguments import Options
from .key_filter import KeyFilter
from .keys import place_json
from .selection import Selection
from .terminal import Terminal


def run(options: Options, selection: Selection, terminal: Terminal) -> int:
    key, wanted, styled = key_in(options.key), KeyFilter(options), terminal.styled
    matches = [match for match in find_key(selection.records(), key) if wanted.keeps(match.key)]
    chains = [[site for site in match.request.chain() if site.node.end][::-1] for match in matches]
    if options.format == "json":
        listed = [
            {
                "entry": match.record.name,
                "key": match.key,
                "chain": [{"function": s.code.short_name, **place_json(selection, s.place)} for s in chain],
            }
            for match, chain in zip(matches, chains, strict=True)
        ]
        terminal.print_json({"matches": listed})
    for (record, request, name), chain in zip(matches, chains, strict=True) if options.format == "text" else ():
        terminal.print(
            f"{styled(name, 'bold')}  {styled(shape_text(request.read.shape), 'dim')}  in {styled(record.name)}"
        )
        for site in chain:
            place = site.place
            start, end = place.file.lines.line_span(place.line - 1)
            source = place.file.text[start:end].decode("utf-8-sig", "replace").strip()[:160]
            terminal.print(
                f"  {styled(f'{selection.shown(place.file.path)}:{place.line}', 'gutter')}  {styled(source)}"
            )
    if not matches:
        terminal.note(f"no entry asks for `{key}`")
    return int(not matches)

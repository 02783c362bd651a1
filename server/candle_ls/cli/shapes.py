"""`candle-ls shapes`."""

from collections.abc import Iterator

from ..analysis.forward.digests import is_in_candle_nn
from ..analysis.forward.lines import line_shapes
from ..analysis.forward.shapes import Shown, TraceShapes
from ..analysis.recording.record import Record, name_spot
from ..project.definitions import Code
from .arguments import Options
from .keys import place_json
from .selection import Selection
from .terminal import Terminal

_MAX_COLUMN = 84  # at which the shapes line up


def run(options: Options, selection: Selection, terminal: Terminal) -> int:
    models = [(record, selection.workspace.tracer.of_record(record)) for record in selection.records()]
    for record, shapes in models:
        for note in _unknowns(shapes):
            terminal.note(f"`{record.name}`: {note}")
    if options.format == "json":
        terminal.print_json({"models": [_as_json(selection, record, shapes) for record, shapes in models]})
        return 0
    texts = ["\n".join(_as_text(selection, terminal, record, shapes)) for record, shapes in models]
    if any(texts):
        terminal.print("\n\n".join(filter(None, texts)))
    else:
        terminal.note(f"no model in {options.path} has tensors with a known shape")
    return 0


def _unknowns(shapes: TraceShapes) -> Iterator[str]:
    if shapes.trace.problem:
        yield f"its shapes are not known, because {shapes.trace.problem}"
    first = next((one.tried for one in shapes.trace.scenarios if one.tried), None)
    for name in first.open_ranks if first else ():
        advice = f"state it as in --input '{name}=f32[batch, width]'"
        yield f"the code of `{first and first.method.short_name}` does not decide the rank of `{name}`; {advice}"


def _in_source_order(shapes: TraceShapes) -> list[Code]:
    """Files come in the order in which the run gets to them."""
    reached = shapes.trace.reached
    files = list(dict.fromkeys(code.module.file for code in reached))
    return sorted(reached, key=lambda code: (files.index(code.module.file), code.place(0, 0).start))


def _as_json(selection: Selection, record: Record, shapes: TraceShapes) -> dict[str, object]:
    values = []
    for code in _in_source_order(shapes):
        function = shapes.of(code, has_own_names=False)
        for (span, name), sightings in sorted(function.lets.items(), key=lambda pair: pair[0][0]):
            distinct = dict.fromkeys(Shown(one.shape, one.dtype) for one in function.shown(sightings))
            if tensors := [{"shape": one.shape, "dtype": one.dtype} for one in distinct]:
                values.append({**place_json(selection, code.place(*span)), "name": name, "tensors": tensors})
    return {"entry": record.name, **place_json(selection, name_spot(record.entry).place), "values": values}


def _as_text(selection: Selection, terminal: Terminal, record: Record, shapes: TraceShapes) -> Iterator[str]:
    shown = [code for code in _in_source_order(shapes) if code.span and not is_in_candle_nn(code)]
    if selection.is_file:
        shown = [code for code in shown if code.module.file.path == selection.path]
    listings = [lines for code in shown if (lines := list(_annotated(selection, terminal, shapes, code)))]
    if listings:
        yield terminal.styled(record.name, "bold")
    for lines in listings:
        yield from ("", *lines)


def _annotated(selection: Selection, terminal: Terminal, shapes: TraceShapes, code: Code) -> Iterator[str]:
    labels = {code.place(one.offset, one.offset).line: one.label for one in line_shapes(shapes.of(code))}
    if not labels:
        return
    whole = code.place(0, len(code.item.text))
    file, numbers = whole.file, range(whole.line, whole.file.lines.line_of(whole.end) + 2)
    texts = {
        n: file.text[slice(*file.lines.line_span(n - 1))].decode("utf-8-sig", "replace").expandtabs(4) for n in numbers
    }
    column = min(max(len(texts[number]) for number in labels), _MAX_COLUMN)
    yield terminal.styled(f"{code.short_name}  {selection.shown(file.path)}:{whole.line}", "dim")
    for number, text in texts.items():
        margin = terminal.styled(f"{number:>{len(str(numbers[-1]))}} | ", "gutter")
        if number in labels:
            yield (
                margin + terminal.styled(text.ljust(column)) + terminal.styled(f"  // {labels[number]}", "information")
            )
        else:
            yield (margin + terminal.styled(text)).rstrip()

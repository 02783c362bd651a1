"""`candle-ls keys`."""

from collections.abc import Iterator

from ..analysis.families import status_of
from ..analysis.inputs import InputError
from ..analysis.record import Record, name_spot
from ..analysis.rows import Row, rows_of
from ..analysis.sites import own_site, unresolved_in
from ..ide.summary import fit_of, size_summary
from ..ide.tree import Node, tree_of
from ..infer.show import show
from ..project.definitions import Place
from .arguments import Options
from .key_filter import KeyFilter
from .nnef import nnef_document
from .selection import Selection
from .terminal import Terminal


def run(options: Options, selection: Selection, terminal: Terminal) -> int:
    wanted = KeyFilter(options)
    models = {record: list(wanted.rows(rows_of(record))) for record in selection.records}
    if options.format == "json":
        terminal.print_json({"models": [_as_json(selection, record, rows) for record, rows in models.items()]})
    elif options.format == "nnef":
        if len(models) != 1:
            names = ", ".join(record.name for record in list(models)[:6])
            raise InputError(f"an NNEF document holds one model: name it with --entry ({names or 'none is found'})")
        terminal.print(*nnef_document(*next(iter(models.items()))))
    else:
        shown = [(record, rows) for record, rows in models.items() if rows or not wanted]
        for number, (record, rows) in enumerate(shown):
            terminal.print(*[""] * bool(number), *_as_text(selection, terminal, record, rows))
        if not models:
            terminal.note(f"no function in {options.path} loads tensors")
    wanted.report(terminal)
    return 0


def place_json(selection: Selection, place: Place) -> dict[str, object]:
    return {"file": selection.shown(place.file.path), "line": place.line}


def _as_json(selection: Selection, record: Record, rows: list[Row]) -> dict[str, object]:
    tensors = []
    for row in rows:
        shape = None if row.shape is None else [one if type(one) is int else show(one) for one in row.shape]
        details: dict[str, object] = {
            "shape": shape,
            "when": row.when,
            "kind": row.first.read.kind,
            "status": status_of(row),
        }
        details |= place_json(selection, own_site(row.first).place)
        tensors += [{"key": key, **details} for key in row.keys()]  # noqa: SIM118
    unresolved = [{**place_json(selection, one.spot.place), "reason": one.reason} for one in unresolved_in(record)]
    return {
        "entry": record.name,
        **place_json(selection, name_spot(record.entry).place),
        "tensors": tensors,
        "unresolved": unresolved,
    }


def _as_text(selection: Selection, terminal: Terminal, record: Record, rows: list[Row]) -> Iterator[str]:
    styled, place, fit = terminal.styled, name_spot(record.entry).place, fit_of(record)
    yield f"{styled(record.name, 'bold')}  {styled(f'{selection.shown(place.file.path)}:{place.line}', 'dim')}"
    yield styled(size_summary(record, rows) + (f"; {fit.name}: {fit.summary}" if fit else ""))
    yield from _branches(terminal, record, tree_of(rows), "")
    for spot, _, reason, _ in unresolved_in(record):
        yield styled("unresolved", "hint") + styled(
            f" at {selection.shown(spot.place.file.path)}:{spot.place.line}: {reason}"
        )


def _branches(terminal: Terminal, record: Record, nodes: list[Node], indent: str) -> Iterator[str]:
    styled = terminal.styled
    for node in nodes:
        is_last, status = node is nodes[-1], node.status if node.family else ""
        label = styled(node.label, "" if node.family else "bold")
        parts = [
            label,
            styled(node.describe(record), "dim"),
            styled(status, status) * (status in ("missing", "mismatch")),
        ]
        yield styled(indent + ("└─ " if is_last else "├─ "), "dim") + "  ".join(filter(None, parts))
        yield from _branches(terminal, record, node.children, indent + ("   " if is_last else "│  "))

"""`candle-ls keys`."""

import json
from collections import ChainMap
from collections.abc import Iterator

from ..analysis.discovery.entries import Order, order_of
from ..analysis.inputs import InputError
from ..analysis.recording.record import Record, name_spot
from ..analysis.views.families import status_of
from ..analysis.views.rows import Row, rows_of
from ..analysis.views.sites import own_site, unresolved_in
from ..ide.summary import fit_of, size_summary
from ..ide.tree import Node, tree_of
from ..infer import show
from ..project.definitions import Place
from .arguments import Options
from .key_filter import KeyFilter
from .nnef import nnef_document
from .selection import Selection
from .terminal import Terminal


def run(options: Options, selection: Selection, terminal: Terminal) -> int:
    wanted = KeyFilter(options)

    def describe(record: Record) -> str:
        rows = list(wanted.rows(rows_of(record)))
        if options.format == "json":
            return json.dumps(_as_json(selection, record, rows))
        return "\n".join(_as_text(selection, terminal, record, rows)) if rows or not wanted else ""

    def summarise(records: list[Record]) -> dict[tuple[bool, Order, int], str]:
        return {record_order(selection, record): describe(record) for record in records}

    if options.format == "nnef":
        record = _only(selection.records())
        terminal.print(*nnef_document(record, list(wanted.rows(rows_of(record)))))
    else:
        models = dict(sorted(ChainMap(*selection.in_shares(summarise)).items())).values()
        if options.format == "json":
            terminal.print(f'{{"models": [{", ".join(models)}]}}')
        elif any(models):
            terminal.print("\n\n".join(filter(None, models)))
        elif not models:
            terminal.note(f"no function in {options.path} loads tensors")
    wanted.report(terminal)
    return 0


def record_order(selection: Selection, record: Record) -> tuple[bool, Order, int]:
    """Bound models first, and the bindings of one entry as they are written."""
    return not record.is_bound, order_of(record.entry), selection.workspace.records(record.entry).index(record)


def _only(records: list[Record]) -> Record:
    if len(records) != 1:
        names = ", ".join(record.name for record in records[:6]) or "none is found"
        raise InputError(f"an NNEF document holds one model: name it with --entry ({names})")
    return records[0]


def place_json(selection: Selection, place: Place) -> dict[str, object]:
    return {"file": selection.shown(place.file.path), "line": place.line}


def _as_json(selection: Selection, record: Record, rows: list[Row]) -> dict[str, object]:
    tensors = []
    for row in rows:
        shape = None if row.shape is None else [one if isinstance(one, int) else show(one) for one in row.shape]
        details: dict[str, object] = {"kind": row.first.read.kind, "status": status_of(row)}
        details |= place_json(selection, own_site(row.first).place)
        tensors += [{"key": key, "shape": shape, "when": when, **details} for key, when in row.spellings()]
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

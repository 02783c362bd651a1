"""One line on an entry: how many tensors it has, and how well its checkpoint fits."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Literal, NamedTuple

from ..analysis.inputs import HUB
from ..analysis.ledger import ledgers_of
from ..analysis.recording.record import Record
from ..analysis.views.rows import Row, rows_of
from ..analysis.views.size import amounts_of, counted, size_of, summary
from ..checks.verdict import Kind, verdict_of
from ..infer import add


class Fit(NamedTuple):
    name: str
    summary: str
    verdict: Kind | None  # None unless it was checked
    state: Literal["checked", "fetching", "unreadable"] = "checked"


def size_summary(record: Record, rows: list[Row] | None = None, in_each_layer: int = 0) -> str:
    rows = rows_of(record) if rows is None else rows
    size = size_of(amounts_of(record, rows))
    certain, conditional = add(size.parameters.tensors, size.buffers.tensors), size.conditional.tensors
    if isinstance(certain, int) and isinstance(conditional, int):
        tensors = _tensor_count(certain, conditional, in_each_layer)
    else:
        tensors = f"{len(rows):,} tensor {'family' if len(rows) == 1 else 'families'}"
    return ", ".join(filter(None, [tensors, summary(size)]))


def _tensor_count(certain: int, conditional: int, in_each_layer: int) -> str:
    if conditional and certain:
        return f"{counted(certain, 'tensor')} and {conditional:,} conditional"
    if conditional:
        return counted(conditional, "conditional tensor")
    if in_each_layer and certain % in_each_layer == 0:
        return f"{counted(in_each_layer, 'tensor')} in each of {certain // in_each_layer:,} layers"
    return counted(certain, "tensor")


def fit_of(record: Record) -> Fit | None:
    """None if no checkpoint is bound."""
    if record.problem:
        return Fit(_unreadable_name(record), "cannot be read", None, "unreadable")
    if record.is_fetching:
        return Fit(_written_names(record), "fetching", None, "fetching")
    verdict, ledgers = verdict_of(record), ledgers_of(record)
    if verdict is None:
        return None
    if not ledgers:
        return Fit(_short_names(record.checkpoint_names), verdict.text, verdict.kind)
    read, stored = sum(len(ledger.checked) for ledger in ledgers), sum(len(ledger.tensors) for ledger in ledgers)
    names = ", ".join(dict.fromkeys(ledger.checkpoint.name for ledger in ledgers))
    return Fit(names, f"{verdict.text}, {read:,} of {stored:,} tensors read", verdict.kind)


def _written_names(record: Record) -> str:
    return _short_names(record.binding.checkpoint if record.binding else ())


def _short_names(sources: Iterable[str]) -> str:
    return ", ".join(map(_short_name, sources)) or "the checkpoint"


def _unreadable_name(record: Record) -> str:
    binding = record.binding
    if binding and record.problem:
        for config in binding.config:
            if str(binding.folder / config) in record.problem:
                return _short_name(config)
    return _written_names(record)


def _short_name(source: str) -> str:
    return source.removeprefix(HUB) if source.startswith(HUB) else PurePath(source).name or source

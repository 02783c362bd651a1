"""`candle-ls size`."""

import json
from collections import ChainMap
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..analysis.discovery.entries import Order
from ..analysis.forward.counts import NOTHING
from ..analysis.forward.model_summary import ModuleWork, Work, work_of
from ..analysis.recording.record import Record
from ..analysis.views.families import segments_of
from ..analysis.views.rows import rows_of
from ..analysis.views.sites import unresolved_in
from ..analysis.views.size import (
    ASSUMED_DTYPE,
    Amount,
    Size,
    Total,
    amounts_of,
    figure_json,
    formula,
    short_bytes,
    size_of,
)
from ..infer import ModulePath, module_path
from .arguments import Options
from .key_filter import KeyFilter
from .keys import record_order
from .selection import Selection
from .size_work import WorkReport, count_text, shapes_text
from .terminal import Terminal

_CONTAINERS = 1  # named segments after an index that still make a module of their own
_MAX_ALIGNED = 40  # a formula that is longer is not padded to
_OUTSIDE = "(other)"  # the module of work that belongs to none


class _Model(NamedTuple):
    record: Record
    amounts: list[Amount]
    calls: list[Work]
    is_filtered: bool  # so that a module with no tensor left is not listed

    @property
    def modules(self) -> dict[str, tuple[Size, ModuleWork | None]]:
        """Those with tensors, and then those that only compute. Work is that of the first call that gets there."""
        work: dict[ModulePath, ModuleWork] = {}
        for call in self.calls:
            work = work | call.modules | work
        found: dict[str, tuple[Size, ModuleWork | None]] = {}
        for name, size in _grouped(self.amounts, _module_of).items():
            first = next(amount for total in _totals(size).values() for amount in total.amounts)
            path = _listed_under(module_path(first.key))
            found[name] = size, work.pop(path, None) if path else None
        for path, rest in () if self.is_filtered else work.items():
            if rest.multiply_adds != NOTHING:
                found[".".join(path) or _OUTSIDE] = Size(), rest
        return found


def run(options: Options, selection: Selection, terminal: Terminal) -> int:
    """With `--dtype` the filter selects what is converted, and otherwise what is counted."""
    wanted, report = KeyFilter(options), WorkReport(selection, options.dtype)
    selection.workspace.tracer.marks_weights = True
    selection.workspace.tracer.keeps_all = False

    def describe(record: Record) -> str:
        if options.dtype:
            found = amounts_of(record, rows_of(record), lambda key: options.dtype if wanted.keeps(key) else None)
        else:
            found = amounts_of(record, wanted.rows(rows_of(record)))
        calls = work_of(record.traced(), _listed_under)
        model = _Model(record, list(found), calls, bool(wanted) and not options.dtype)
        if options.format == "json":
            return json.dumps(_as_json(report, model))
        return "\n".join(_as_text(terminal, report, model))

    def summarise(records: list[Record]) -> dict[tuple[bool, Order, int], str]:
        return {record_order(selection, record): describe(record) for record in records}

    models = dict(sorted(ChainMap(*selection.in_shares(summarise)).items())).values()
    if options.format == "json":
        terminal.print(f'{{"models": [{", ".join(models)}]}}')
    elif models:
        terminal.print("\n\n".join(models))
    else:
        terminal.note(f"no function in {options.path} loads tensors")
    wanted.report(terminal)
    return 0


def _listed_under(module: ModulePath) -> ModulePath:
    """All layers together, down to the first name inside a layer."""
    return module[: module.index("*") + 1 + _CONTAINERS] if "*" in module else module


def _module_of(amount: Amount) -> str:
    segments = [
        "*" if s.isdecimal() or (s.startswith("{") and s.endswith("}")) else s for s in segments_of(amount.key)[:-1]
    ]
    return ".".join(_listed_under(tuple(segments))) or amount.key


def _grouped(amounts: list[Amount], name_of: Callable[[Amount], str]) -> dict[str, Size]:
    sizes: dict[str, Size] = {}
    for amount in amounts:
        name = name_of(amount)
        sizes[name] = sizes.get(name) or Size()
        sizes[name].take(amount)
    return sizes


def _totals(size: Size) -> dict[str, Total]:
    return {"parameters": size.parameters, "buffers": size.buffers, "conditional": size.conditional}


def _size_json(size: Size) -> dict[str, object]:
    parts = _totals(size)
    return {
        **{name: figure_json(total.count) for name, total in parts.items()},
        "trained": figure_json(size.trained.count),
        "frozen": figure_json(size.frozen.count),
        "bytes": figure_json(size.size),
        **{f"{name.removesuffix('s')}_bytes": figure_json(total.size) for name, total in parts.items()},
        **{f"{name.removesuffix('s')}_tensors": figure_json(total.tensors) for name, total in parts.items()},
    }


def _as_json(report: WorkReport, model: _Model) -> dict[str, object]:
    record, amounts = model.record, model.amounts
    return {
        "entry": record.name,
        **_size_json(size_of(amounts)),
        "calls": [report.as_json(call) for call in model.calls],
        "modules": {name: _size_json(size) | report.module_json(work) for name, (size, work) in model.modules.items()},
        "dtypes": {name: _size_json(size) for name, size in _grouped(amounts, lambda amount: amount.dtype).items()},
        "is_complete": not unresolved_in(record),
    }


def _as_text(terminal: Terminal, report: WorkReport, model: _Model) -> Iterator[str]:
    record, amounts = model.record, model.amounts
    size = size_of(amounts)
    yield terminal.styled(record.name, "bold")
    yield from _table(terminal, [_row(name, total) for name, total in _whole(size)])
    for call in model.calls:
        yield terminal.styled(f"one call of {call.code.short_name}", "dim")
        yield from _table(terminal, [list(fact) for fact in report.facts(call)], are_figures=False)
    yield from _by_module(terminal, model, is_training=size.trained.tensors != 0 and size.frozen.tensors != 0)
    by_dtype = _grouped(amounts, lambda amount: amount.dtype)
    if len(by_dtype) > 1:
        yield terminal.styled("by dtype", "dim")
        yield from _table(terminal, [_row(*part) for dtype, one in by_dtype.items() for part in _parts(dtype, one)])
    if by_dtype.keys() == {ASSUMED_DTYPE} and not record.checkpoints:
        yield terminal.styled(f"bytes are for {ASSUMED_DTYPE}; a checkpoint or --dtype says otherwise", "dim")
    elif len(by_dtype) == 1:
        yield terminal.styled(f"all tensors are {next(iter(by_dtype))}", "dim")
    if not model.calls:
        reason = record.traced().trace.problem or "no call of the model was found"
        yield terminal.styled(f"multiply-adds are not known, because {reason}", "dim")
    for caveat in (caveat for call in model.calls for caveat in report.caveats(call)):
        yield terminal.styled(caveat, "warning")
    for unresolved in unresolved_in(record)[:1]:
        yield terminal.styled(f"some tensors may be left out: {unresolved.reason}", "warning")


def _whole(size: Size) -> Iterator[tuple[str, Total]]:
    yield "parameters", size.parameters
    if size.trained.tensors != 0:
        yield "  trained", size.trained
    if size.trained.tensors != 0 and size.frozen.tensors != 0:
        yield "  frozen", size.frozen
    yield from ((name, total) for name, total in _totals(size).items() if name != "parameters" and total.tensors != 0)


def _parts(group: str, size: Size, is_training: bool = False) -> Iterator[tuple[str, Total]]:
    """Where some parameters are trained, the frozen ones are marked."""
    totals = _totals(size)
    if is_training:
        others = Total([amount for amount in size.parameters.amounts if amount.is_trained is not False])
        totals = {**totals, "parameters": others, "frozen": size.frozen}
    for name in ("parameters", "frozen", "buffers", "conditional"):
        if name in totals and totals[name].tensors != 0:
            yield group if name == "parameters" else f"{group} ({name})", totals[name]


def _row(name: str, total: Total) -> list[str]:
    return [name, formula(total.count), short_bytes(total.size) if isinstance(total.size, int) else ""]


def _by_module(terminal: Terminal, model: _Model, is_training: bool) -> Iterator[str]:
    """Formulas are too long to stand side by side, so the work then has a table of its own."""
    rows, work_rows = [], []
    for name, (size, work) in model.modules.items():
        own = [_row(*part) for part in _parts(name, size, is_training)] or [[name, "", ""]]
        cells = [count_text(work.multiply_adds), shapes_text(work.outputs)] if work else ["", ""]
        rows += [own[0] + cells, *([*row, "", ""] for row in own[1:])]
        work_rows += [[name, cells[1], cells[0]]] if work else []
    counts = [work.multiply_adds.value for _, work in model.modules.values() if work]
    is_numeric = all(isinstance(count, int) for count in (*counts, *(amount.count for amount in model.amounts)))
    if work_rows and is_numeric:
        yield from _table(terminal, rows, ["by module", "parameters", "bytes", "multiply-adds", "output"])
        return
    if with_tensors := [row[:3] for row in rows if row[1]]:
        yield terminal.styled("by module", "dim")
        yield from _table(terminal, with_tensors)
    if work_rows:
        yield from _table(terminal, work_rows, ["work by module", "output", "multiply-adds"], are_figures=False)


def _table(
    terminal: Terminal, rows: list[list[str]], head: list[str] | None = None, are_figures: bool = True
) -> Iterator[str]:
    """Numbers are aligned on the right, and names, formulas and shapes on the left."""
    lines = [*([head] if head else []), *([f"  {name}", *cells] for name, *cells in rows)]
    columns = []
    for at, column in enumerate(zip(*lines, strict=True)):
        is_output = head is not None and head[at] == "output"
        is_right = are_figures and at > 0 and not is_output and all(row[2] or not row[1] for row in rows)
        width = max((len(cell) for cell in column if not at or len(cell) <= _MAX_ALIGNED), default=0)
        columns.append([cell.rjust(width) if is_right else cell.ljust(width) for cell in column])
    for number, cells in enumerate(zip(*columns, strict=True)):
        text = "  ".join(cells).rstrip()
        yield terminal.styled(text, "dim") if head and not number else terminal.styled(text)

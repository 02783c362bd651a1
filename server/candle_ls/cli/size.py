"""`candle-ls size`."""

from collections.abc import Callable, Iterator

from ..analysis.recording.record import Record
from ..analysis.views.families import segments_of
from ..analysis.views.rows import rows_of
from ..analysis.views.sites import unresolved_in
from ..analysis.views.size import ASSUMED_DTYPE, Amount, Figure, Size, Total, amounts_of, formula, short_bytes, size_of
from .arguments import Options
from .key_filter import KeyFilter
from .selection import Selection
from .terminal import Terminal

_CONTAINERS = 1  # named segments after an index that still make a module of their own
_MAX_ALIGNED = 40  # a formula that is longer is not padded to


def run(options: Options, selection: Selection, terminal: Terminal) -> int:
    """With `--dtype` the filter selects what is converted, and otherwise what is counted."""
    wanted = KeyFilter(options)
    models: dict[Record, list[Amount]] = {}
    for record in selection.records():
        if options.dtype:
            found = amounts_of(record, rows_of(record), lambda key: options.dtype if wanted.keeps(key) else None)
        else:
            found = amounts_of(record, wanted.rows(rows_of(record)))
        models[record] = list(found)
    if options.format == "json":
        terminal.print_json({"models": [_as_json(record, amounts) for record, amounts in models.items()]})
    else:
        for number, (record, amounts) in enumerate(models.items()):
            terminal.print(*[""] * bool(number), *_as_text(terminal, record, amounts))
        if not models:
            terminal.note(f"no function in {options.path} loads tensors")
    wanted.report(terminal)
    return 0


def _module_of(amount: Amount) -> str:
    """All layers together, down to the first name inside a layer."""
    segments = [
        "*" if s.isdecimal() or (s.startswith("{") and s.endswith("}")) else s for s in segments_of(amount.key)[:-1]
    ]
    end = segments.index("*") + 1 + _CONTAINERS if "*" in segments else len(segments)
    return ".".join(segments[:end]) or amount.key


def _grouped(amounts: list[Amount], name_of: Callable[[Amount], str]) -> dict[str, Size]:
    sizes: dict[str, Size] = {}
    for amount in amounts:
        name = name_of(amount)
        sizes[name] = sizes.get(name) or Size()
        sizes[name].take(amount)
    return sizes


def _figure(value: Figure) -> int | str:
    return value if isinstance(value, int) else formula(value)


def _size_json(size: Size) -> dict[str, object]:
    parts = {"parameters": size.parameters, "buffers": size.buffers, "conditional": size.conditional}
    return {
        **{name: _figure(total.count) for name, total in parts.items()},
        "bytes": _figure(size.size),
        **{f"{name.removesuffix('s')}_bytes": _figure(total.size) for name, total in parts.items()},
        **{f"{name.removesuffix('s')}_tensors": _figure(total.tensors) for name, total in parts.items()},
    }


def _as_json(record: Record, amounts: list[Amount]) -> dict[str, object]:
    return {
        "entry": record.name,
        **_size_json(size_of(amounts)),
        "modules": {name: _size_json(size) for name, size in _grouped(amounts, _module_of).items()},
        "dtypes": {name: _size_json(size) for name, size in _grouped(amounts, lambda amount: amount.dtype).items()},
        "is_complete": not unresolved_in(record),
    }


def _as_text(terminal: Terminal, record: Record, amounts: list[Amount]) -> Iterator[str]:
    size = size_of(amounts)
    yield terminal.styled(record.name, "bold")
    yield from _table(terminal, "", dict(_parts("", size)))
    for title, groups in (
        ("by module", _grouped(amounts, _module_of)),
        ("by dtype", _grouped(amounts, lambda a: a.dtype)),
    ):
        if len(groups) > 1 or title == "by module":
            yield from _table(
                terminal, title, {name: total for group, one in groups.items() for name, total in _parts(group, one)}
            )
    dtypes = {amount.dtype for amount in amounts}
    if dtypes == {ASSUMED_DTYPE} and not record.checkpoints:
        yield terminal.styled(f"bytes are for {ASSUMED_DTYPE}; a checkpoint or --dtype says otherwise", "dim")
    elif len(dtypes) == 1:
        yield terminal.styled(f"all tensors are {dtypes.pop()}", "dim")
    for unresolved in unresolved_in(record)[:1]:
        yield terminal.styled(f"some tensors may be left out: {unresolved.reason}", "warning")


def _parts(group: str, size: Size) -> Iterator[tuple[str, Total]]:
    for name, total in (("parameters", size.parameters), ("buffers", size.buffers), ("conditional", size.conditional)):
        if total.tensors != 0 or (name == "parameters" and not group):
            yield (name if not group else group if name == "parameters" else f"{group} ({name})"), total


def _table(terminal: Terminal, title: str, totals: dict[str, Total]) -> Iterator[str]:
    rows = [
        (name, formula(total.count), short_bytes(total.size) if isinstance(total.size, int) else "")
        for name, total in totals.items()
    ]
    widths = [
        max((len(row[at]) for row in rows if not at or len(row[at]) <= _MAX_ALIGNED), default=0) for at in range(3)
    ]
    yield from [terminal.styled(title, "dim")] * bool(title and rows)
    for name, count, size in rows:
        yield terminal.styled(
            f"  {name:<{widths[0]}}  {count.rjust(widths[1]) if size else count}  {size:>{widths[2]}}".rstrip()
        )

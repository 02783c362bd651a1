"""Hover: what a call reads, what a builder stands for, and what an entry amounts to."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ..analysis.recording.record import LIVE, Fate, Record, Request, Seen, Site, name_spot
from ..analysis.tensor_code import tensor_functions_in
from ..analysis.views.families import Family, fold, segments_of, shape_text, status_of
from ..analysis.views.rows import Row, key_text, merged
from ..analysis.workspace import Workspace
from ..infer import Prefix, Training, builders_in, disj, given, show_key
from ..project.definitions import Function, Place
from ..project.modules import Module
from ..syntax import ir
from .escape import code, code_cell, plain
from .labels import ROOT, prefixes_of
from .summary import fit_of, size_summary
from .usage import usage_of

_MAX_ROWS = 12
_MAX_PREFIXES = 5
_MAX_OTHER_CALLERS = 2  # that are named
_MAX_PADDED = 80
_STATUS = {"found": "found", "missing": "**missing**", "absent": "not there", "skipped": "not reached", "unchecked": ""}
_BACKING = {"varmap": "trainable `Var`", "file": "frozen tensor", "zeros": "zeros"}


class Hover(NamedTuple):
    place: Place
    markdown: str


class _Caller(NamedTuple):
    record: Record
    site: Site
    heading: str
    requests: list[Request]


def hover_at(workspace: Workspace, module: Module, offset: int) -> Hover | None:
    if found := _loader_hover(workspace, module, offset):
        return found
    function = next((one for one in tensor_functions_in(module) if offset in one.span), None)
    if function is None:
        return None
    from .shape_hover import tensor_hover  # hover in a loader does not pay for the import

    of_tensor = tensor_hover(workspace, function, offset)
    return of_tensor and Hover(*of_tensor)


def _loader_hover(workspace: Workspace, module: Module, offset: int) -> Hover | None:
    function = workspace.entries.loader_at(module, offset)
    if function is None:
        return None
    at, records = offset - function.span.start, workspace.records_reaching(function)
    name = name_spot(function)
    if name.start <= at <= name.end:
        is_entry = function in workspace.bound or workspace.entries.is_entry(function)
        own = [record for record in workspace.records(function) if record.requests] if is_entry else []
        return Hover(name.place, "\n\n".join(map(_entry_text, own))) if own else None
    usage = usage_of(function, records)
    for slot, start, end in function.body.mentions:
        if start <= at <= end and slot in usage.builders:
            return _builder_hover(function.place(start, end), function.body.names[slot], usage.builders[slot])
    nodes = [node for node in (*usage.loads, *usage.builders, *usage.variables) if isinstance(node, ir.Located)]
    for node in sorted(nodes, key=lambda node: node.end - node.start):
        if span := next((span for span in _handles(function, node) if span[0] <= at <= span[1]), None):
            place, title = function.place(*span), _name_of(function, node)
            if node in usage.loads:
                callers = [_Caller(one.record, one.site, f"**{plain(title)}**", one.shown) for one in usage.loads[node]]
                return Hover(place, "\n\n".join(filter(None, [_callers_text(callers), _learning_text(callers)])))
            if node in usage.variables:
                return Hover(place, _variable_text(usage.variables[node]))
            return _builder_hover(place, title, usage.builders[node])
    return None


def _handles(function: Function, node: ir.Located) -> Iterator[tuple[int, int]]:
    """A call is hovered on its name and on its literal names."""
    if isinstance(node, ir.Call | ir.MethodCall):
        yield (
            node.start if type(node) is ir.Call else node.name_end - len(_name_of(function, node).encode()),
            node.name_end,
        )
        yield from (
            span
            for arg, span in zip(node.args, node.arg_spans, strict=False)
            if type(arg) is ir.Format or (type(arg) is ir.Const and isinstance(arg.value, str))
        )
    elif type(node) is ir.Index:
        yield node.start, node.end


def _name_of(function: Function, node: ir.Located) -> str:
    if type(node) is ir.Call and type(node.callee) is ir.Path:
        segments = node.callee.segments
        return "::".join(segments[-2:] if segments[-2:][0][:1].isupper() else segments[-1:])
    if type(node) is ir.Call and type(node.callee) is ir.Local:
        return function.body.names[node.callee.slot]
    return node.name if type(node) is ir.MethodCall else "load"


def _entry_text(record: Record) -> str:
    fit = fit_of(record)
    lines = [f"**{plain(record.entry.short_name)}**: {size_summary(record)}"]
    return "\n\n".join(lines + ([f"{plain(fit.name)}: {plain(fit.summary)}"] if fit else []))


def _builder_hover(place: Place, name: str, callers: list[tuple[Record, list[Seen[Prefix]]]]) -> Hover | None:
    sections = []
    for record, passes in callers:
        if prefixes := prefixes_of(passes):
            where = "the root" if prefixes == [ROOT] else " or ".join(map(code, prefixes[:_MAX_PREFIXES]))
            requests = list(dict.fromkeys(request for seen in passes for request in _requests_under(record, seen)))
            sections.append(_Caller(record, passes[0], f"**{plain(name)}** at {where}", requests))
    return Hover(place, _callers_text(sections)) if sections else None


def _requests_under(record: Record, seen: Seen[Prefix]) -> Iterator[Request]:
    for builder in builders_in(seen.event.builder):
        start = "" if builder.prefix is None else f"{show_key(builder.prefix)}."
        for request in record.requests[seen.position : seen.visit.last]:
            if request.fate in LIVE and request.root == builder.root and show_key(request.key).startswith(start):
                yield request


def _callers_text(callers: list[_Caller]) -> str:
    """In full for the first caller, or for one whose load fails here. The others share a line."""
    failing = (caller for caller in callers if any(request.fate is Fate.FAILS for request in caller.requests))
    shown = next(failing, callers[0])
    own_keys = {key_text(request.key) for request in shown.requests}
    examples = dict.fromkeys(_key_not_in(own_keys, caller) for caller in callers)
    others = [key for key in examples if key]
    if not others:
        return _section(*shown)
    named = " or ".join(map(code, others[:_MAX_OTHER_CALLERS]))
    more = f", and {len(others) - _MAX_OTHER_CALLERS} more" if len(others) > _MAX_OTHER_CALLERS else ""
    return f"{_section(*shown)}\n\nOther callers read {named}{more}."


def _learning_text(callers: list[_Caller]) -> str:
    record = next((caller.record for caller in callers if caller.record.trains), None)
    if record is None:
        return ""
    from .learning_hover import learning_of_requests  # hover in other programs does not pay for the import

    return learning_of_requests(
        record, [one for caller in callers if caller.record is record for one in caller.requests]
    )


def _key_not_in(keys: set[str], caller: _Caller) -> str | None:
    return next((key for request in caller.requests if (key := key_text(request.key)) not in keys), None)


def _rows_at(record: Record, site: Site, requests: list[Request]) -> list[Row]:
    """Given that the function runs. Whether it does, and which file its builder reads, is its callers' business."""
    alike: dict[object, list[Row]] = {}
    for row in merged(record, requests):
        alike.setdefault((row.key, row.shape, status_of(row), row.first.root.backing), []).append(row)
    return [
        replace(
            rows[0],
            condition=given(disj(row.condition for row in rows), site.visit.guard),
            is_optional=rows[0].is_optional and site.visit.is_required,
        )
        for rows in alike.values()
    ]


def _section(record: Record, site: Site, heading: str, requests: list[Request]) -> str:
    rows = _rows_at(record, site, requests)
    families = fold(rows)
    if not families:
        return f"{heading}\n\n{_via(site)}"
    ranges = {hole: text for family in families[:_MAX_ROWS] for hole, text in family.ranges.items()}
    notes = [*(f"{code(hole)} in {code(text)}" for hole, text in ranges.items()), _spellings(families), _via(site)]
    if len(sources := {request.read.source for request in requests}) == 1:
        crate, _, line = sources.pop().rpartition(" ")
        notes.append(f"{crate or 'candle-nn'} {code(line)}" if line.endswith(tuple("0123456789")) else "")
    table = _table(record, families[:_MAX_ROWS]) + f"\n\nand {len(families) - _MAX_ROWS:,} more" * (
        len(families) > _MAX_ROWS
    )
    is_repeated = len(ranges) == 1 and all(family.ranges == ranges for family in families)
    size = size_summary(record, rows, len(families) * is_repeated)
    return f"{heading}: {size}\n\n{table}\n\n{' · '.join(filter(None, notes))}"


def _spellings(families: list[Family]) -> str:
    """The other names under which candle-nn takes a leaf."""
    pairs = dict.fromkeys(
        f"{' or '.join(map(code, names))} for {code(segments_of(family.key)[-1])}"
        for family in families[:_MAX_ROWS]
        if (names := family.first.first.read.other_names)
    )
    return f"also takes {' and '.join(pairs)}" if pairs else ""


def _table(record: Record, families: list[Family]) -> str:
    firsts = [family.first for family in families]
    checkpoint = next(
        (record.world.checkpoints[row.first.root] for row in firsts if row.first.root in record.world.checkpoints), None
    )
    columns = {
        "Key": [code_cell(family.key) for family in families],
        "Shape": [code_cell(shape_text(row.shape)) if row.shape is not None else "any" for row in firsts],
        "When": [code_cell(row.when) if row.when else "" for row in firsts],
        "Kind": [_kind(row.first) for row in firsts],
        plain(checkpoint.name) + " " if checkpoint else "": [_status(record, family) for family in families],
    }
    kept = [_aligned(title.strip(), cells) for title, cells in columns.items() if title and any(cells)]
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*kept, strict=True))


def _aligned(title: str, cells: list[str]) -> list[str]:
    """Terminal editors print a table as text, without its marks. VS Code pads no cell, so the title ends in a space."""
    texts = [f"{title}\u2003", *cells]
    widths = [len(text.replace("`", "").replace("**", "")) for text in texts]
    most = min(max(widths), _MAX_PADDED)
    head, *body = (text + " " * (most - width) for text, width in zip(texts, widths, strict=True))
    return [head, ":".ljust(most, "-"), *body]


def _kind(request: Request) -> str:
    read, backing = request.read, request.root.backing
    kind = "buffer" if read.kind == "buffer" else _BACKING.get(backing, "")
    is_init_given = read.via.startswith("get") or backing == "varmap"
    init = f"init {code_cell(read.init)}" + " is ignored" * (backing == "file") if read.init and is_init_given else ""
    return ", ".join(filter(None, [kind, init]))


def _status(record: Record, family: Family) -> str:
    stored, status = record.stored(family.first.first), status_of(family.first)
    return (
        f"**has shape** {code_cell(shape_text(stored.shape))}"
        if stored and status == "mismatch"
        else _STATUS.get(status, "")
    )


def _via(site: Site) -> str:
    """Each function links to the line at which it goes on."""
    steps = list({outer.code: outer for outer in site.chain() if outer.node.end}.values())[::-1]
    links = (f"[{code(step.code.short_name)}]({step.place.file.path.as_uri()}#L{step.place.line})" for step in steps)
    return f"via {' → '.join(links)}"


def _variable_text(seen: Seen[Training]) -> str:
    shape = seen.event.shape
    return "trainable `Var` outside any VarMap" + (f", {code(shape_text(shape))}" if isinstance(shape, tuple) else "")

"""`candle-ls check`."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterator

from ..analysis.ledger import ledgers_of
from ..analysis.size import counted
from ..checks.finding import SEVERITIES, Finding
from ..checks.rules import reported
from ..ide.escape import printable
from ..project.definitions import Place
from .arguments import Options
from .key_filter import KeyFilter
from .keys import place_json
from .selection import Selection
from .terminal import Terminal

_NOUNS = {"error": "error", "warning": "warning", "information": "note", "hint": "hint"}
_ANNOTATIONS = {"error": "error", "warning": "warning", "information": "notice", "hint": "notice"}
_MAX_SUGGESTIONS = 3
_MAX_SOURCE_WIDTH = 160


def run(options: Options, selection: Selection, terminal: Terminal) -> int:
    wanted = KeyFilter(options)
    findings = [
        finding
        for finding, record in reported(selection.records, selection.workspace.settings)
        if not selection.is_file
        or options.entry
        or selection.path in (finding.place.file.path, record.entry.module.file.path)
        if not (wanted and finding.keys) or [named for named in finding.keys if wanted.keeps(named.key)]
    ]
    ledgers = [ledger for record in selection.records for ledger in ledgers_of(record)]
    if options.format == "json":
        totals = [
            {
                "entry": one.record.name,
                "checkpoint": one.checkpoint.name,
                "read": len(one.read),
                "stored": len(one.tensors),
            }
            for one in ledgers
        ]
        terminal.print_json({"findings": [_as_json(selection, finding) for finding in findings], "checkpoints": totals})
    else:
        for finding in findings:
            terminal.print(
                *(
                    [_as_annotation(selection, finding)]
                    if options.format == "github"
                    else _as_text(selection, terminal, finding)
                )
            )
        counts = Counter(finding.severity for finding in findings)
        terminal.print(
            ", ".join(counted(counts[one], _NOUNS[one]) for one in SEVERITIES if counts[one]) or "no findings"
        )
        for ledger in ledgers:
            # GitHub takes `::` at the start of a line, and `##[` anywhere, for a command.
            subject = terminal.styled(f"`{ledger.record.name}` on {ledger.checkpoint.name}").replace("##[", "## [")
            terminal.print(f"{subject}: {len(ledger.read):,} of {len(ledger.tensors):,} tensors read")
    failing = SEVERITIES[: 1 + options.strict]
    return int(any(finding.severity in failing for finding in findings))


def _column(place: Place) -> int:
    return place.file.lines.position(place.start)[1] + 1


def _as_json(selection: Selection, finding: Finding) -> dict[str, object]:
    return {
        "code": finding.code,
        "severity": finding.severity,
        "message": finding.message,
        **place_json(selection, finding.place),
        "column": _column(finding.place),
        "keys": [{"key": key, "suggest": meant} if meant else {"key": key} for key, meant in finding.keys],
        "related": [{**place_json(selection, place), "message": text} for place, text in finding.related],
    }


def _as_annotation(selection: Selection, finding: Finding) -> str:
    place = finding.place
    path = printable(selection.shown(place.file.path)).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
    message = printable(finding.message).replace("%", "%25")
    properties = f"file={path},line={place.line},col={_column(place)},title={finding.code}"
    return f"::{_ANNOTATIONS[finding.severity]} {properties}::{message}"


def _as_text(selection: Selection, terminal: Terminal, finding: Finding) -> Iterator[str]:
    styled, place = terminal.styled, finding.place
    margin = " " * len(str(place.line))
    before, marked, after = _source_line(place)
    yield styled(f"{_NOUNS[finding.severity]}[{finding.code}]", finding.severity) + styled(
        f": {finding.message}", "bold"
    )
    yield styled(f"{margin}--> ", "gutter") + styled(
        f"{selection.shown(place.file.path)}:{place.line}:{_column(place)}"
    )
    yield styled(f"{margin} |", "gutter")
    yield styled(f"{place.line} | ", "gutter") + before + marked + after
    yield (
        styled(f"{margin} | ", "gutter") + " " * _width(before) + styled("^" * max(_width(marked), 1), finding.severity)
    )
    suggested = [named for named in finding.keys if named.suggest]
    notes = [f"help: `{key}` is probably `{meant}`" for key, meant in suggested[:_MAX_SUGGESTIONS]]
    notes += [f"help: --format json lists all {len(suggested):,}"] * (len(suggested) > _MAX_SUGGESTIONS)
    if finding.severity in ("error", "warning"):
        notes += [f"note: {text} at {selection.shown(other.file.path)}:{other.line}" for other, text in finding.related]
    yield from (styled(f"{margin} = ", "gutter") + styled(note) for note in notes)
    yield ""


def _source_line(place: Place) -> tuple[str, str, str]:
    start, end = place.file.lines.line_span(place.line - 1)
    cuts = start, place.start, min(place.end, end), end
    before, marked, after = (
        printable(place.file.text[a:b].decode("utf-8-sig", "replace").replace("\t", "    "))
        for a, b in itertools.pairwise(cuts)
    )
    return before[-_MAX_SOURCE_WIDTH:], marked[:_MAX_SOURCE_WIDTH], after[:_MAX_SOURCE_WIDTH]


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)

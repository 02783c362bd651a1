"""`candle-ls check`."""

import itertools
import json
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..analysis.discovery.entries import Order, order_of
from ..analysis.ledger import ledgers_of
from ..analysis.recording.record import Record
from ..analysis.views.size import counted
from ..checks.finding import SEVERITIES, Finding
from ..checks.rules import OnePerPlace, reported
from ..checks.unverified import CODE as UNVERIFIED
from ..checks.verdict import Kind, Verdict, verdict_of
from ..ide.escape import printable
from ..project.definitions import Place
from .arguments import Options
from .key_filter import KeyFilter
from .selection import Selection
from .terminal import Terminal

_NOUNS = {"error": "error", "warning": "warning", "information": "note", "hint": "hint"}
_ANNOTATIONS = {"error": "error", "warning": "warning", "information": "notice", "hint": "notice"}
_FAILS, _BAD_SETTINGS, _UNVERIFIED = 1, 2, 3
_MAX_SUGGESTIONS = 3
_MAX_SOURCE_WIDTH = 160


class _Shown(NamedTuple):
    """A finding, as another process can hand it over."""

    place: tuple[Path, int]
    rank: int  # of its severity
    entry: Order
    code: str
    message: str
    text: str


class _Compared(NamedTuple):
    """One checkpoint of one bound model."""

    entry: str
    checkpoint: str
    read: int
    stored: int
    verdict: Kind
    qualifier: str

    @property
    def text(self) -> str:
        counts = f", {self.read:,} of {self.stored:,} tensors read" if self.stored else ""
        return f"`{self.entry}` on {self.checkpoint}: {Verdict(self.verdict, self.qualifier).text}{counts}"


def run(options: Options, selection: Selection, terminal: Terminal) -> int:
    selection.workspace.tracer.keeps_all = False
    shares = selection.in_shares(
        lambda records: (list(_shown(options, selection, terminal, records)), list(_compared(records)))
    )
    findings, compared = _merged([shown for shown, _ in shares]), [one for _, own in shares for one in own]
    if options.format == "json":
        listed = ", ".join(finding.text for finding in findings)
        terminal.print(f'{{"findings": [{listed}], "checkpoints": {json.dumps([one._asdict() for one in compared])}}}')
    else:
        counts = sorted(Counter(finding.rank for finding in findings).items())
        terminal.print(*(finding.text for finding in findings))
        terminal.print(", ".join(counted(count, _NOUNS[SEVERITIES[rank]]) for rank, count in counts) or "no findings")
        for one in compared:
            # GitHub takes `::` at the start of a line, and `##[` anywhere, for a command.
            terminal.print(terminal.styled(one.text, one.verdict).replace("##[", "## ["))
        if not compared:
            terminal.print("nothing was compared with a checkpoint; bind one in Cargo.toml, or pass --checkpoint")
    return _BAD_SETTINGS if selection.has_bad_settings else _status(findings, compared, options.strict)


def _status(findings: list[_Shown], compared: list[_Compared], is_strict: bool) -> int:
    verdicts = {one.verdict for one in compared}
    severities = {SEVERITIES[finding.rank] for finding in findings}
    if "fails" in verdicts or "error" in severities:
        return _FAILS
    if "unverified" in verdicts or any(finding.code == UNVERIFIED for finding in findings):
        return _UNVERIFIED
    return _FAILS if is_strict and "warning" in severities else 0


def _shown(options: Options, selection: Selection, terminal: Terminal, records: list[Record]) -> Iterator[_Shown]:
    wanted, is_one_file = KeyFilter(options), selection.is_file and not options.entry
    for finding, record in reported(records, selection.workspace.settings):
        place = finding.place
        if (
            is_one_file
            and finding.code != UNVERIFIED
            and selection.path not in (place.file.path, record.entry.module.file.path)
        ):
            continue
        if wanted and finding.keys and not any(wanted.keeps(named.key) for named in finding.keys):
            continue
        if options.format == "text":
            text = "\n".join(_as_text(selection, terminal, finding))
        else:
            text = (
                json.dumps(_as_json(selection, finding))
                if options.format == "json"
                else _as_annotation(selection, finding)
            )
        rank = SEVERITIES.index(finding.severity)
        yield _Shown((place.file.path, place.start), rank, order_of(record.entry), finding.code, finding.message, text)


def _compared(records: list[Record]) -> Iterator[_Compared]:
    for record in records:
        if verdict := verdict_of(record):
            ledgers = ledgers_of(record)
            for ledger in ledgers:
                yield _Compared(record.name, ledger.checkpoint.name, len(ledger.checked), len(ledger.tensors), *verdict)
            if not ledgers:
                yield _Compared(record.name, ", ".join(record.checkpoint_names), 0, 0, *verdict)


def _merged(shares: list[list[_Shown]]) -> list[_Shown]:
    unique = OnePerPlace[_Shown]()
    for finding, share in sorted((finding, number) for number, own in enumerate(shares) for finding in own):
        is_error = SEVERITIES[finding.rank] == "error"
        unique.offer(finding, share, (finding.code, finding.place), finding.message, is_error)
    return unique.kept()


def _column(place: Place) -> int:
    return place.file.lines.position(place.start)[1] + 1


def _as_json(selection: Selection, finding: Finding) -> dict[str, object]:
    from .keys import place_json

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
    if len(suggested) > _MAX_SUGGESTIONS:
        notes.append(f"help: --format json lists all {len(suggested):,}")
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

"""What the editor shows as problems: the findings, and the settings and files that cannot be used."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..analysis.recording.record import Record, name_spot
from ..analysis.session import Session
from ..analysis.settings import TOOL
from ..analysis.workspace import Workspace
from ..checks.finding import ABOUT_THE_UNKNOWN, SEVERITIES, Finding, Severity
from ..project.definitions import Place
from ..project.files import File
from ..project.manifest import ProjectError
from ..project.modules import Module
from .models import is_chosen

SETTINGS, INPUT = "settings", "unreadable-input"


class Problem(NamedTuple):
    place: Place
    code: str
    severity: Severity
    message: str
    related: list[tuple[Place, str]]

    @staticmethod
    def of(finding: Finding) -> "Problem":
        return Problem(finding.place, finding.code, finding.severity, finding.message, finding.related)


class Overview(NamedTuple):
    problems: list[Problem]
    notices: list[str]  # to be said once
    has_candle: bool


def overview(session: Session, open_files: Iterable[Path]) -> Overview:
    """For the open files, and for every bound model of their workspaces."""
    modules: dict[Workspace, list[Module]] = {}
    notices: list[str] = []
    for path in open_files:
        try:
            located = session.locate(path) if path.suffix == ".rs" else None
        except ProjectError as error:
            notices.append(str(error))
            continue
        if located:
            modules.setdefault(located[0], []).append(located[1])
    problems: list[Problem] = []
    for workspace, own in modules.items():
        problems += [Problem.of(finding) for finding, _ in findings_in(workspace, own)]
        problems += _unusable(workspace, own)
        notices += workspace.notices()
    return Overview(problems, notices, bool(modules))


def records_of(workspace: Workspace, modules: list[Module]) -> list[Record]:
    records = workspace.bound_records()
    for module in modules:
        for own in workspace.records_for(workspace.entries.loaders_in(module)).values():
            records += own
    return list(dict.fromkeys(records))


def findings_in(workspace: Workspace, modules: list[Module]) -> list[tuple[Finding, Record]]:
    from ..checks.rules import reported  # the first hints do not wait for the rules to load

    files, records = {module.file for module in modules}, records_of(workspace, modules)
    shown = [
        (finding, record)
        for finding, record in reported(records, workspace.settings)
        if finding.place.file in files or _bears_on_a_verdict(finding, record)
    ]
    return sorted(
        shown, key=lambda pair: (pair[0].place.file.path, pair[0].place.start, SEVERITIES.index(pair[0].severity))
    )


def _bears_on_a_verdict(finding: Finding, record: Record) -> bool:
    """Such a finding is shown even while its file is closed."""
    return is_chosen(record) and finding.code not in ABOUT_THE_UNKNOWN


def _unusable(workspace: Workspace, modules: list[Module]) -> Iterator[Problem]:
    files = workspace.project.files
    for path, message in workspace.settings.problems:
        yield Problem(_mention(files.get(path), f"metadata.{TOOL}"), SETTINGS, "warning", message, [])
    for record in records_of(workspace, modules):
        if record.problem is None:
            continue
        entry, binding, message = record.entry, record.binding, record.problem
        places = [name_spot(entry).place] if workspace.project.owns(entry.module) else []
        if binding and binding.manifest:
            places.append(_mention(files.get(binding.manifest), f'"{binding.entry}"'))
        yield from (Problem(place, INPUT, "warning", message, []) for place in places)


def _mention(file: File, text: str) -> Place:
    found = re.search(re.escape(text.encode()), file.text)
    return Place(file, *(found.span() if found else (0, 0)))

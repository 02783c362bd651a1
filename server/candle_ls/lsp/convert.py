"""From the core's plain data and byte offsets to LSP's types and positions."""

from collections.abc import Mapping
from pathlib import Path

from lsprotocol import types

from ..analysis.recording.record import Record, name_spot
from ..analysis.views.rows import rows_of
from ..analysis.views.size import short_size, size_of, summary
from ..analysis.workspace import Workspace
from ..checks.finding import SEVERITIES
from ..ide.diagnostics import Problem
from ..ide.edits import Fix
from ..ide.escape import printable
from ..ide.explanations import explanation_uri
from ..ide.models import model_id
from ..ide.summary import fit_of, size_summary
from ..ide.tree import Node, tree_of
from ..project.definitions import Place
from ..project.files import File
from .documents import Document

SOURCE = "candle-ls"


class Converter:
    def __init__(self, encoding: str, documents: Mapping[Path, Document]) -> None:
        self.encoding = encoding
        self._documents = documents

    def uri(self, path: Path) -> str:
        """As the editor spells it, if the file is open."""
        return self._documents[path].uri if path in self._documents else path.as_uri()

    def offset(self, file: File, position: types.Position) -> int:
        return file.lines.offset(position.line, position.character, self.encoding)

    def position(self, file: File, offset: int) -> types.Position:
        line, column = file.lines.position(offset, self.encoding)
        # Editors keep a byte order mark out of the text that they count in.
        if line == 0 and column and file.path not in self._documents and file.text.startswith(b"\xef\xbb\xbf"):
            column -= file.lines.position(3, self.encoding)[1]
        return types.Position(line, column)

    def range(self, place: Place) -> types.Range:
        return types.Range(self.position(place.file, place.start), self.position(place.file, place.end))

    def location(self, place: Place) -> types.Location:
        return types.Location(self.uri(place.file.path), self.range(place))

    def diagnostic(self, problem: Problem) -> types.Diagnostic:
        related = [types.DiagnosticRelatedInformation(self.location(place), text) for place, text in problem.related]
        explanation = explanation_uri(problem.code)
        return types.Diagnostic(
            self.range(problem.place),
            printable(problem.message),
            types.DiagnosticSeverity(SEVERITIES.index(problem.severity) + 1),
            problem.code,
            code_description=types.CodeDescription(explanation) if explanation else None,
            source=SOURCE,
            related_information=related or None,
        )

    def edit(self, fix: Fix) -> types.WorkspaceEdit:
        edits = [types.TextEdit(self.range(Place(fix.file, start, end)), text) for start, end, text in fix.edits]
        return types.WorkspaceEdit(changes={self.uri(fix.file.path): edits})

    def model(self, workspace: Workspace, record: Record) -> dict[str, object]:
        fit = fit_of(record)
        return {
            "id": model_id(workspace, record),
            "entry": record.name,
            "location": self.location(name_spot(record.entry).place),
            "summary": size_summary(record),
            "checkpoint": fit
            and {
                "name": printable(fit.name),
                "summary": printable(fit.summary),
                "state": fit.state,
                "problem": record.problem and printable(record.problem),
                "verdict": fit.verdict,
                "ok": fit.verdict == "loads",
            },
            "children": [self._node(record, node) for node in tree_of(rows_of(record))],
        }

    def _node(self, record: Record, node: Node) -> dict[str, object]:
        size, details = size_of(node.amounts(record)), node.describe(record)
        return {
            "label": printable(node.label),
            "description": printable(details if node.family else "  ".join(filter(None, [details, short_size(size)]))),
            "tooltip": "\n".join(map(printable, filter(None, [node.key, details, summary(size)]))),
            "key": node.key,
            "status": node.status,
            "location": self.location(node.site(record).place),
            "children": [self._node(record, child) for child in node.children],
        }

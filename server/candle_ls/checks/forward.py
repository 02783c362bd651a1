"""The rules for tensor code. They read a trace, which an edit in `forward` changes while the record stays."""

import re
from weakref import WeakKeyDictionary

from ..analysis.forward.shapes import TraceShapes
from ..analysis.recording.record import Record
from ..project.definitions import Code, External
from .finding import Finding
from .no_gradient import lost_gradients
from .op_fails import failing_operations
from .op_needs import narrow_operations

# An edit that reaches a trace makes a new one, so no result can go stale.
_FOUND: WeakKeyDictionary[TraceShapes, list[Finding]] = WeakKeyDictionary()


def forward_findings(record: Record) -> list[Finding]:
    if record.was_given_up:
        return []
    shapes = record.traced()
    if shapes not in _FOUND:
        _FOUND[shapes] = [] if _is_unfinished(shapes) else _findings(shapes)
    return _FOUND[shapes]


def _findings(shapes: TraceShapes) -> list[Finding]:
    failures = list(failing_operations(shapes))
    if any(finding.severity == "error" for finding in failures):
        return failures
    taken = {finding.spot for finding in failures}
    needs = [finding for finding in narrow_operations(shapes) if finding.spot not in taken]
    return [*failures, *needs, *lost_gradients(shapes)]


def _is_unfinished(shapes: TraceShapes) -> bool:
    """A half-typed line may be about to change any tensor that comes after it."""
    return any(code.body.broken or _has_undeclared_variable(code) for code in shapes.trace.reached)


def _has_undeclared_variable(code: Code) -> bool:
    """The `le` of a `let` is valid syntax above a chain. A function that is called may come from a macro."""
    names = code.module.crate.project.names
    return any(
        names.resolve(code.scope(path.scope), path.segments, True)[0] == External(path.segments)
        and not re.search(rb"\b%s(?:\(|::)" % re.escape(path.segments[0].encode()), code.item.text)
        for path in code.body.paths
        if len(path.segments) == 1 and path.segments[0].islower()
    )

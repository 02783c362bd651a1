"""Hover on a layer in a program that trains: whether its variables learn, and if not, which line stops them."""

from collections.abc import Iterable

from ..analysis.forward.lost_gradients import steps_to
from ..analysis.forward.shapes import TraceShapes
from ..analysis.forward.training import Progress, Variable, training_of
from ..analysis.recording.record import Record, Request
from ..checks.finding import listed
from ..checks.op_wording import OperationText
from ..infer import HAS_VARIABLE, Called, Source, Tensor, gradient_of, members_of, show_key, walk
from ..project.definitions import Function
from ..syntax import ir
from .escape import code, plain

_MAX_LINES = 4
_HEADINGS = {
    "learns": "Learns",
    "may learn": "Can learn",
    "cut": "Never learns",
    "fails": "Never learns",
    "unused": "Never learns",
    "frozen": "Frozen",
}
_REASONS = {"unused": "No gradient from the loss gets to it.", "frozen": "No optimizer holds it."}


def learning_of_requests(record: Record, requests: list[Request]) -> str:
    shapes = record.traced()
    keys = {(one.root, name) for one in requests for name in members_of(one.key) or [show_key(one.key)]}
    variables = training_of(shapes.trace).variables
    return _text(shapes, (one for one in variables if any((one.root, name) in keys for name in one.names)))


def learning_of_call(shapes: TraceShapes, function: Function, node: ir.Located) -> str:
    """For the variables of the layer that a method call runs."""
    sources: set[Source] = set()
    for call in shapes.trace.calls_of(function):
        for noted in call.digest.events:
            if noted.node is node and isinstance(noted.event, Called):
                key = noted.event.invocation.key
                parts = walk(((key.args or ())[:1], key.cells, key.closure or ()), HAS_VARIABLE)
                sources.update(*(gradient_of(part).reached for part in parts if isinstance(part, Tensor)))
    return _text(shapes, (one for one in training_of(shapes.trace).variables if one.source in sources))


def _text(shapes: TraceShapes, variables: Iterable[Variable]) -> str:
    run = training_of(shapes.trace)
    groups: dict[Progress, list[Variable]] = {}
    for variable in variables if run.steps else ():
        groups.setdefault(run.progress_of(variable), []).append(variable)
    troubled_first = sorted(groups, key=lambda progress: not progress.stops)
    known = [progress for progress in troubled_first if progress.kind in _HEADINGS]
    return "\n\n".join(_line(shapes, progress, groups[progress]) for progress in known[:_MAX_LINES])


def _line(shapes: TraceShapes, progress: Progress, variables: list[Variable]) -> str:
    names = listed((name for variable in variables for name in variable.names), code)
    reason = _stop_text(shapes, progress, variables) if progress.stops else _REASONS.get(progress.kind, "")
    return f"**{_HEADINGS[progress.kind]}**: {names}. {reason}".rstrip()


def _stop_text(shapes: TraceShapes, progress: Progress, variables: list[Variable]) -> str:
    sources = {variable.source for variable in variables} if progress.kind == "cut" else None
    texts = [
        OperationText(shapes, steps) for stop in progress.stops if (steps := steps_to(shapes.trace, stop, sources))
    ]
    if not texts:
        return ""
    text = min(texts, key=lambda one: (one.spot.place.file.path, one.spot.place.start, one.subject))
    place = text.spot.place
    link = f"[{plain(place.file.path.name)}, line {place.line}]({place.file.path.as_uri()}#L{place.line})"
    if progress.kind == "fails":
        return f"The backward of {text.subject} fails, at {link}."
    return f"The gradient stops at {text.subject}, at {link}."

"""What to show at the end of each line: the tensor that a statement or a step of a chain gives."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .shapes import FunctionShapes, Shown, Sighting, Span, shape_text, shared_by, summary_of

# What may stand between an expression and the end of its line.
_CLOSERS = re.compile(rb"[?;,]*(?=[ \t]*(?://|\r|\n|$))")
_NAME = re.compile(rb"[\w#]+")
# An expression that only hands on a tensor which has been shown.
_HANDS_ON = re.compile(rb"(?:(?:Ok|Some)\()*&?[\w#.]+(?:\.clone\(\))?\)*")


class LineShape(NamedTuple):
    offset: int  # in the function, after the line's code
    label: str
    values: list[Shown]  # all that it stands for


def line_shapes(shapes: FunctionShapes) -> list[LineShape]:
    text = shapes.code.item.text
    by_line: dict[int, tuple[Span, list[tuple[str, list[Sighting]]]]] = {}
    # A longer expression takes the line from the ones inside it, and a `let` from all.
    for span, sightings in sorted(shapes.expressions.items(), key=lambda pair: (pair[0][1], -pair[0][0])):
        if not _HANDS_ON.fullmatch(text, *span) and (rest := _CLOSERS.match(text, span[1])):
            by_line[rest.end()] = span, [("", sightings)]
    for (span, name), sightings in shapes.lets.items():
        if shapes.shown(sightings) and (rest := _CLOSERS.match(text, span[1])):
            old_span, named = by_line.get(rest.end(), (None, []))
            by_line[rest.end()] = span, [*(named if old_span == span else ()), (name, sightings)]
    found: list[LineShape] = []
    for offset in sorted(by_line):
        line = _line_shape(shapes, offset, *by_line[offset])
        closes_a_block = bool(found) and not text[found[-1].offset : offset].strip(b" \t\r\n})?;")
        if line.label and not (closes_a_block and line.values == found[-1].values):
            found.append(line)
    return found


def _line_shape(shapes: FunctionShapes, offset: int, span: Span, named: list[tuple[str, list[Sighting]]]) -> LineShape:
    labels, before = {}, _dtypes_going_in(shapes, span)
    for name, sightings in named:
        if values := shapes.telling(sightings):
            labels[name] = _label(summary_of(values), before)
    if len(set(labels.values())) > 1:
        label = "  ".join(f"{name} {label}" for name, label in labels.items() if label)
    else:
        label = next(iter(labels.values()), "")
    return LineShape(offset, label, list(dict.fromkeys(one for _, seen in named for one in shapes.shown(seen))))


def _dtypes_going_in(shapes: FunctionShapes, span: Span) -> set[str | None]:
    """Of the line above in a chain, or else of the tensors that the line starts from."""
    start, end = span
    line_start = shapes.code.item.text.rfind(b"\n", 0, end) + 1
    inside = [inner for inner in shapes.expressions if start <= inner[0] and inner[1] <= end and inner != span]
    above = [inner for inner in inside if inner[1] < line_start]
    if above:
        sources = [max(above, key=lambda inner: (inner[1], -inner[0]))]
    else:
        sources = [inner for inner in inside if _NAME.fullmatch(shapes.code.item.text, *inner)][:1]
    return set(_dtypes(shapes, sources))


def _dtypes(shapes: FunctionShapes, spans: list[Span]) -> Iterator[str | None]:
    for span in spans:
        if values := shapes.telling(shapes.expressions[span]):
            yield shared_by(values).dtype


def _label(shown: Shown, dtypes_before: set[str | None]) -> str:
    parts = [] if shown.shape is None else [shape_text(shown.shape)]
    if shown.dtype and shown.dtype not in dtypes_before:
        parts.append(shown.dtype)
    return " ".join(parts)

"""Hover on a tensor: its shapes, dtype and layout, and where each size comes from."""

from collections.abc import Iterator

from ..analysis.forward.origins import origin_of
from ..analysis.forward.shapes import FunctionShapes, Shown, Sighting, Span, most_telling, shape_text
from ..analysis.tensor_code import traces_through
from ..analysis.workspace import Workspace
from ..infer import Size, Tensor, is_hole
from ..project.definitions import Function, Place
from ..syntax import ir
from .escape import code, code_cell, plain
from .learning_hover import learning_of_call

_MAX_LISTED = 8
_MAX_SOURCE = 48  # characters of the code that a size comes from
_LAYOUTS = {True: "contiguous", False: "not contiguous", None: ""}


def tensor_hover(workspace: Workspace, function: Function, offset: int) -> tuple[Place, str] | None:
    whole = traces_through(workspace, function.module, [function]).get(function)
    if whole is None:
        return None
    shapes, at = whole.of(function), offset - function.span.start
    for (start, end), sightings in sorted(_handles(shapes), key=lambda pair: pair[0][1] - pair[0][0]):
        if start <= at <= end and (values := shapes.shown(sightings)):
            sections = [
                _values_text(values),
                _origins_text(shapes, most_telling(sightings)),
                _advice(values, sightings),
                learning_of_call(whole, function, sightings[0].noted.node),
            ]
            return function.place(start, end), "\n\n".join(filter(None, sections))
    return None


def _handles(shapes: FunctionShapes) -> Iterator[tuple[Span, list[Sighting]]]:
    """A call is hovered on its name, an operator between its operands, and a variable also where it is declared."""
    mentions = shapes.code.body.mentions
    for span, sightings in shapes.expressions.items():
        node = sightings[0].noted.node if sightings else None
        if isinstance(node, ir.MethodCall):
            yield (node.name_end - len(node.name.encode()), node.name_end), sightings
        else:
            yield (node.start, node.name_end) if isinstance(node, ir.Call) else span, sightings
    declared: dict[int, Span] = {slot: (start, end) for slot, start, end in reversed(mentions)}
    for sightings in shapes.lets.values():
        if sightings and (slot := getattr(sightings[0].noted.event, "slot", None)) in declared:
            yield declared[slot], sightings
    for pattern in shapes.code.body.parameters:
        if isinstance(pattern, ir.Bind) and pattern.slot in declared and pattern.slot not in shapes.code.body.mutable:
            uses = (shapes.expressions.get((start, end)) for slot, start, end in mentions if slot == pattern.slot)
            if first_use := next(filter(None, uses), None):
                yield declared[pattern.slot], first_use


def _values_text(values: list[Shown]) -> str:
    lines = [_value_text(one) for one in values[:_MAX_LISTED]]
    if len(values) == 1:
        return f"**Tensor** {lines[0]}"
    more = [f"and {len(values) - _MAX_LISTED} more"] if len(values) > _MAX_LISTED else []
    return "**Tensor**, one of:\n\n" + "\n".join(f"- {line}" for line in (*lines, *more))


def _value_text(shown: Shown) -> str:
    shape = "of unknown rank" if shown.shape is None else code(shape_text(shown.shape))
    return ", ".join(filter(None, [shape, shown.dtype, _LAYOUTS[shown.is_contiguous]]))


def _origins_text(shapes: FunctionShapes, sightings: list[Sighting]) -> str:
    """For the first of the values."""
    tensor, call, noted, _ = sightings[0]
    if not isinstance(tensor, Tensor) or not isinstance(tensor.shape, tuple):
        return ""
    shown = shapes.shown(sightings[:1])[0].shape or ()
    rows = []
    for axis, (size, text) in enumerate(zip(tensor.shape, shown, strict=False)):
        if text is not None and not is_hole(size):
            place = origin_of(call, noted, lambda other, size=size: _has(other, size)).place  # type: ignore[misc]
            rows.append(f"| {axis} | {code_cell(str(text))} | {_link(place, shapes)} |")
    return "\n".join(["| Axis | Size | Comes from |", "| :- | :- | :- |", *rows]) if rows else ""


def _has(tensor: Tensor, size: Size) -> bool:
    return isinstance(tensor.shape, tuple) and size in tensor.shape


def _link(place: Place, shapes: FunctionShapes) -> str:
    source = " ".join(place.file.text[place.start : place.end].decode(errors="replace").split())
    source = source if len(source) <= _MAX_SOURCE else source[: _MAX_SOURCE - 1] + "…"
    is_here = place.file is shapes.code.module.file
    line = f"line {place.line}" if is_here else f"{plain(place.file.path.name)}, line {place.line}"
    return f"{line}: {code_cell(source)}"


def _advice(values: list[Shown], sightings: list[Sighting]) -> str:
    tried = sightings[0].call.scenario.tried
    if tried is None or not tried.open_ranks or all(one.shape is not None for one in values):
        return ""
    names = " and ".join(map(code, tried.open_ranks))
    method = code(tried.method.short_name)
    return f"The code of {method} does not decide the rank of {names}. State it with `inputs` in a binding."

"""Inlay hints: the keys after each load, and the prefix after each builder."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..analysis.record import Record
from ..analysis.workspace import Workspace
from ..project.definitions import Function
from ..project.modules import Module
from ..syntax import ir
from .escape import printable
from .labels import ROOT, Label, load_label, prefixes_of
from .usage import Load, usage_of

_MAX_CALLERS = 6  # in a tooltip


@dataclass(frozen=True)
class HintSettings:
    loads: bool = True
    builders: bool = True
    max_length: int = 48


class Hint(NamedTuple):
    offset: int
    label: str
    tooltip: str  # plain text


def hints_in(workspace: Workspace, module: Module, span: range, settings: HintSettings) -> list[Hint]:
    hints: dict[int, Hint] = {}
    loaders = workspace.entries.loaders_in(module)
    shown = (one for one in loaders if one.span and one.span.start <= span.stop and one.span.stop > span.start)
    for function, records in workspace.records_for(shown).items():
        for end, labels in _labels(function, records, settings):
            if span.start <= (offset := function.span.start + end) <= span.stop:
                hints.setdefault(offset, _hint(offset, labels, settings.max_length))
    return sorted(hints.values())


def _hint(offset: int, labels: list[Label], most: int) -> Hint:
    others = " +" * (len(labels) > 1)
    return Hint(
        offset,
        printable(labels[0].cut_to(most - len(others))) + others,
        "\n".join(printable(str(label)) for label in labels),
    )


def _labels(function: Function, records: list[Record], settings: HintSettings) -> Iterator[tuple[int, list[Label]]]:
    """Each with its offset in the function."""
    usage, text = usage_of(function, records), function.item.text
    for node, loads in usage.loads.items() if settings.loads else ():
        live = [load for load in loads[:_MAX_CALLERS] if load.live_passes]
        if live and _is_the_load_itself(node, live[0]):
            yield node.end + text.startswith(b"?", node.end), list(dict.fromkeys(map(load_label, live)))
    parameters = zip(function.body.parameters, function.signature.parameters, strict=False)
    ends = {pattern.slot: one.end for pattern, one in parameters if type(pattern) is ir.Bind and one.name != "self"}
    for slot, callers in usage.builders.items() if settings.builders else ():
        node = callers[0][1][0].node
        if type(slot) is int and (slot in ends or type(node) is ir.Let):
            labels = list(
                dict.fromkeys(Label(prefix) for _, passes in callers[:_MAX_CALLERS] for prefix in prefixes_of(passes))
            )
            if labels and (slot in ends or labels != [Label(ROOT)]):
                yield ends.get(slot, node.end), labels


def _is_the_load_itself(node: ir.Located, load: Load) -> bool:
    """An adaptor such as `map` or `collect` only runs a closure whose own calls have the hints."""
    if type(node) is not ir.MethodCall:
        return isinstance(node, ir.Call | ir.Index)
    chain = next(iter(load.live_passes.values()))[0].chain()
    inner = next((site for site in chain if site.visit.caller and site.visit.caller.node is node), None)
    return inner is None or inner.visit.invocation.key.closure is None or inner.code is not load.site.code

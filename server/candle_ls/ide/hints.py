"""Inlay hints: the keys after each load, the prefix after each builder, and the shape after each tensor."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..analysis.recording.record import Record, Visit
from ..analysis.tensor_code import tensor_functions_in
from ..analysis.workspace import Workspace
from ..infer import LOADS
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
    shapes: bool = True
    max_length: int = 48


class Hint(NamedTuple):
    offset: int
    label: str
    tooltip: str  # plain text


class _Variant(NamedTuple):
    """What a hint says for one way of getting to its function."""

    label: Label
    record: Record
    visit: Visit


def hints_in(workspace: Workspace, module: Module, span: range, settings: HintSettings) -> list[Hint]:
    hints: dict[int, Hint] = {}
    loaders = workspace.entries.loaders_in(module)
    for function, records in workspace.records_for(_within(span, loaders)).items():
        start = function.span.start
        for end, variants in _variants(function, records, settings):
            if span.start <= (offset := start + end) <= span.stop:
                hints.setdefault(offset, _hint(offset, variants, settings.max_length))
    if settings.shapes and (functions := _within(span, tensor_functions_in(module))):
        from .shape_hints import shape_hints  # a range with only loaders does not pay for the import

        line_of = module.file.lines.line_of
        with_keys = set(map(line_of, hints))
        for offset, label, tooltip in shape_hints(workspace, module, functions):
            if span.start <= offset <= span.stop and line_of(offset) not in with_keys:
                hints[offset] = Hint(offset, label, tooltip)
    return sorted(hints.values())


def _within(span: range, functions: list[Function]) -> list[Function]:
    return [one for one in functions if (own := one.span) and own.start <= span.stop and own.stop > span.start]


def _hint(offset: int, variants: list[_Variant], most: int) -> Hint:
    shown = variants[0]
    mark = " +" if any(_is_another_use(variant, shown) for variant in variants) else ""
    labels = dict.fromkeys(printable(str(variant.label)) for variant in variants)
    return Hint(offset, printable(shown.label.cut_to(most - len(mark))) + mark, "\n".join(labels))


def _is_another_use(variant: _Variant, shown: _Variant) -> bool:
    """A model that is wrapped under a prefix, or tried again under one, still has one use for each of its lines."""
    if variant.label == shown.label:
        return False
    if variant.record is shown.record:
        is_second_try = any(literal.flags & LOADS for literal in {*variant.visit.guard} ^ {*shown.visit.guard})
        return not is_second_try
    return _caller_of(variant.visit) is not _caller_of(shown.visit)


def _caller_of(visit: Visit) -> object:
    return visit.caller.code if visit.caller else None


def _variants(
    function: Function, records: list[Record], settings: HintSettings
) -> Iterator[tuple[int, list[_Variant]]]:
    """Each with its offset in the function."""
    usage, text = usage_of(function, records), function.item.text
    for node, loads in usage.loads.items() if settings.loads else ():
        live = [load for load in loads[:_MAX_CALLERS] if load.live_passes]
        if live and _is_the_load_itself(node, live[0]):
            end = node.end + 1 if text.startswith(b"?", node.end) else node.end
            yield end, [_Variant(load_label(load), load.record, load.site.visit) for load in live]
    parameters = zip(function.body.parameters, function.signature.parameters, strict=False)
    ends = {pattern.slot: one.end for pattern, one in parameters if type(pattern) is ir.Bind and one.name != "self"}
    for slot, callers in usage.builders.items() if settings.builders else ():
        node = callers[0][1][0].node
        if isinstance(slot, int) and (slot in ends or type(node) is ir.Let):
            variants = [
                _Variant(Label(prefix), record, passes[0].visit)
                for record, passes in callers[:_MAX_CALLERS]
                for prefix in prefixes_of(passes)
            ]
            is_only_root = all(variant.label == Label(ROOT) for variant in variants)
            if variants and (slot in ends or not is_only_root):
                yield ends.get(slot, node.end), variants


def _is_the_load_itself(node: ir.Located, load: Load) -> bool:
    """An adaptor such as `map` or `collect` only runs a closure whose own calls have the hints."""
    if type(node) is not ir.MethodCall:
        return isinstance(node, ir.Call | ir.Index)
    chain = next(iter(load.live_passes.values()))[0].chain()
    inner = next((site for site in chain if site.visit.caller and site.visit.caller.node is node), None)
    return inner is None or inner.visit.invocation.key.closure is None or inner.code is not load.site.code

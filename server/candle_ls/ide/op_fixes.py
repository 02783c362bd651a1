"""Edits for an operation that fails or that cuts a gradient. Each is only a candidate until it has been tried."""

import re
from collections.abc import Iterator
from itertools import takewhile

from ..analysis.forward.digests import is_in_candle_nn
from ..analysis.forward.failures import Step
from ..analysis.views.sites import is_own
from ..infer import Operated, is_contiguous
from ..project.definitions import Code
from ..syntax import ir
from .edits import Edit, Fix, indent_at, insertion, line_ending
from .imports import crate_and_name, dependency_name, resolved
from .written_operands import Operand, operands_of

_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
_BROADCASTING = {*_OPERATORS.values(), "matmul", "maximum", "minimum", "pow", "eq", "ne", "lt", "le", "gt", "ge"}
_REDUCTIONS = ("sum", "mean", "max", "min", "var", "argmax", "argmin")
# Each with its module, and with the twin that is made of operations which have a backward.
_TWINS = {
    "softmax_last_dim": ("ops", "softmax"),
    "rms_norm": ("ops", "rms_norm_slow"),
    "layer_norm": ("ops", "layer_norm_slow"),
    "rope": ("rotary_emb", "rope_slow"),
    "rope_i": ("rotary_emb", "rope_i_slow"),
}
_ENDS_AN_EXPRESSION = re.compile(rb"[\w)\]>!]")


def operation_remedies(code: str, steps: tuple[Step, ...]) -> Iterator[Iterator[Fix]]:
    step = next((one for one in steps if one.noted.node.end and not is_in_candle_nn(one.call.code)), None)
    if step is None or not _is_editable(step):
        return
    if code == "no-gradient":
        yield _twins(step, steps)
    elif code == "op-layout":
        yield _contiguous(step)
    elif code == "op-dtype":
        yield from _conversions(step)
    else:
        yield _broadcasting(step)
        yield _keeping_dimensions(step)


def _is_editable(step: Step) -> bool:
    """The edits use `?`, and what a macro made has no offsets of its own."""
    code, node = step.call.code, step.noted.node
    at = node.operator_start if isinstance(node, ir.Binary) else getattr(node, "name_end", -1)
    is_written = node.start < at < node.end and not code.module.invocation
    return is_own(code) and is_written and step.call.invocation.outcome.is_fallible


def _fix(code: Code, title: str, *edits: Edit) -> Fix:
    shift = code.place(0, 0).start
    return Fix(title, code.module.file, [Edit(shift + start, shift + end, text) for start, end, text in edits])


def _renamed(node: ir.MethodCall, name: str) -> Edit:
    return Edit(node.name_end - len(node.name), node.name_end, name)


def _broadcasting(step: Step) -> Iterator[Fix]:
    code, node, operands = step.call.code, step.noted.node, operands_of(step)
    if len(operands) != 2:
        return
    if isinstance(node, ir.MethodCall) and node.name in _BROADCASTING:
        right = operands[1]
        borrowed = [] if right.is_borrowed or right.is_name else [insertion(right.start, "&")]
        yield _fix(code, f"Use `broadcast_{node.name}`", _renamed(node, f"broadcast_{node.name}"), *borrowed)
    elif isinstance(node, ir.Binary) and node.operator in _OPERATORS:
        (left, right), name, text = operands, f"broadcast_{_OPERATORS[node.operator]}", code.item.text
        start, end = node.start, node.end
        is_grouped = text[start - 1 : start] == b"(" and not _ENDS_AN_EXPRESSION.match(text, start - 2)
        if is_grouped and text[end : end + 1] == b")":
            start, end = start - 1, end + 1
        argument = right.as_receiver if right.is_result or right.needs_parentheses else right.text
        yield _fix(code, f"Use `{name}`", Edit(start, end, f"{left.as_receiver}.{name}(&{argument})"))


def _keeping_dimensions(step: Step) -> Iterator[Fix]:
    """The nearest reduction first."""
    earlier = takewhile(lambda noted: noted is not step.noted, step.call.digest.events)
    nodes = [noted.node for noted in earlier if isinstance(noted.event, Operated) and noted.event.name in _REDUCTIONS]
    for node in dict.fromkeys(reversed(nodes)):
        if isinstance(node, ir.MethodCall) and node.start < node.name_end < node.end:
            yield _fix(step.call.code, f"Use `{node.name}_keepdim`", _renamed(node, f"{node.name}_keepdim"))


def _calling(step: Step, operand: Operand, call: str) -> list[Edit]:
    """Puts a fallible method call after an operand. In a chain it gets a line of its own."""
    text, node = step.call.code.item.text, step.noted.node
    following = text[operand.end : node.end].lstrip(b" \t")
    if operand.is_receiver and following.startswith((b"\r", b"\n")):
        dot = text.find(b".", operand.end)
        return [insertion(dot, f"{call}?{line_ending(text, operand.end)}{indent_at(text, dot)}")]
    is_by_reference = not (operand.is_receiver or operand.is_borrowed or isinstance(node, ir.Binary))
    opening = ("&" if is_by_reference else "") + ("(" if operand.needs_parentheses else "")
    closing = (")" if operand.needs_parentheses else "") + ("?" if operand.is_result else "")
    edits = [insertion(operand.start, opening)] if opening else []
    return [*edits, insertion(operand.end, f"{closing}{call}?")]


def _contiguous(step: Step) -> Iterator[Fix]:
    strided = [operand for operand in operands_of(step) if not is_contiguous(operand.tensor)]
    choices = [[operand] for operand in strided]
    for chosen in [*choices, strided] if len(strided) > 1 else choices:
        edits = (edit for operand in chosen for edit in _calling(step, operand, ".contiguous()"))
        yield _fix(step.call.code, "Add `.contiguous()?`", *edits)


def _conversions(step: Step) -> Iterator[Iterator[Fix]]:
    """Either operand may be the one that is meant, the later one more likely."""
    operands = operands_of(step)
    for operand in reversed(operands):
        yield _converting(step, operand, [other for other in operands if other.tensor.dtype != operand.tensor.dtype])


def _converting(step: Step, operand: Operand, others: list[Operand]) -> Iterator[Fix]:
    is_operator, event = isinstance(step.noted.node, ir.Binary), step.noted.event
    # An operator may have moved the other tensor by the time that this one is worked out.
    named = (one for one in others if one.is_name and (not is_operator or one.is_borrowed or one.start > operand.start))
    targets = [f"{other.text}.dtype()" for other in named]
    dtypes = [other.tensor.dtype for other in others]
    if not others:
        dtypes = ["f32", "f16", "bf16", "u32"] if not isinstance(event, Operated) else ["f32", "u32"]
    if kind := _path_to(step.call.code, "DType"):
        targets += [f"{kind}::{dtype.upper()}" for dtype in dtypes if isinstance(dtype, str)]
    what = f"`{operand.text}`" if operand.is_name else "the receiver" if operand.is_receiver else "the operand"
    for target in targets:
        yield _fix(step.call.code, f"Convert {what} to `{target}`", *_calling(step, operand, f".to_dtype({target})"))


def _path_to(code: Code, name: str) -> str | None:
    """How the code can name an item of candle-core."""
    if crate_and_name(resolved(code.module, (name,), False)) in (("candle_core", name), ("candle", name)):
        return name
    crate = dependency_name(code.module, "candle-core")
    return crate and f"{crate}::{name}"


def _twins(step: Step, steps: tuple[Step, ...]) -> Iterator[Fix]:
    code, node = step.call.code, step.noted.node
    inner = steps[steps.index(step) - 1].call.code.short_name if step is not steps[0] else None
    if isinstance(node, ir.MethodCall) and inner == "RmsNorm::forward" and node.name == "forward":
        yield _fix(code, "Use `forward_diff`", _renamed(node, "forward_diff"))
    if isinstance(node, ir.MethodCall) and inner == "RmsNorm::forward" and node.name == "apply":
        start, end = node.arg_spans[0]
        norm = code.item.text[start:end].decode(errors="replace").removeprefix("&")
        closure = f"&|xs: &{_path_to(code, 'Tensor')}| {norm}.forward_diff(xs)"
        yield _fix(code, "Use `forward_diff`", Edit(start, end, closure))
    event = step.noted.event
    if isinstance(node, ir.Call) and isinstance(node.callee, ir.Path) and isinstance(event, Operated):
        module, twin = _TWINS.get(event.name.rpartition("::")[2], (None, None))
        home = "::".join(node.callee.segments[:-1]) or f"{dependency_name(code.module, 'candle-nn')}::{module}"
        edits = [Edit(node.start, node.name_end, f"{home}::{twin}")]
        if twin == "softmax":
            edits.append(insertion(node.arg_spans[0][1], f", {_path_to(code, 'D')}::Minus1"))
        if twin:
            yield _fix(code, f"Use `{twin}`", *edits)

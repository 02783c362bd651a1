"""The tensors that an operation or a layer is given, as they stand in the code."""

import re
from itertools import takewhile
from typing import NamedTuple

from ..analysis.forward.failures import Step
from ..infer import Evaluated, GuardedEvent, Tensor
from ..syntax import ir
from ..syntax.tokens import only_code

_NAME = re.compile(rb"[A-Za-z_][\w.]*")
_BRACKETED = re.compile(rb"\([^()]*\)|\[[^\[\]]*\]|::<[^<>]*>")
_POSTFIX = re.compile(rb"[\w.:?\s]*")


class Operand(NamedTuple):
    start: int  # in the function, after any `&`
    end: int
    text: str
    tensor: Tensor
    is_borrowed: bool  # by a `&` in front
    is_result: bool
    is_receiver: bool = False

    @property
    def is_name(self) -> bool:
        return bool(_NAME.fullmatch(self.text.encode()))

    @property
    def needs_parentheses(self) -> bool:
        """Before a method can be called on it."""
        return not _is_postfix(only_code(self.text.encode()))

    @property
    def as_receiver(self) -> str:
        text = f"({self.text})" if self.needs_parentheses else self.text
        return f"{text}?" if self.is_result else text


def _is_postfix(code: bytes) -> bool:
    """Whether it has no operator outside its brackets."""
    count = 1
    while count:
        code, count = _BRACKETED.subn(b"", code)
    return bool(_POSTFIX.fullmatch(code))


def operands_of(step: Step) -> list[Operand]:
    """From left to right."""
    node, text = step.noted.node, step.call.code.item.text
    spans: list[tuple[int, int]] = []
    if isinstance(node, ir.Binary) and node.operator_start > node.start:
        spans = [(node.start, node.operator_start), (node.operator_start + len(node.operator), node.end)]
    elif isinstance(node, ir.MethodCall):
        spans = [(node.start, text.rfind(b".", node.start, node.name_end)), *node.arg_spans]
    elif isinstance(node, ir.Call):
        spans = node.arg_spans
    found = (_operand(step, start, end) for start, end in spans if start < end)
    operands = [one for one in found if one]
    if operands and isinstance(node, ir.MethodCall) and operands[0].end < node.name_end:
        operands[0] = operands[0]._replace(is_receiver=True)
    return operands


def _operand(step: Step, start: int, end: int) -> Operand | None:
    text = step.call.code.item.text
    code = only_code(text[start:end])
    bare = code.strip()
    start += len(code) - len(code.lstrip())
    end = start + len(bare)
    is_borrowed = bare.startswith(b"&") and _is_postfix(bare.lstrip(b"& "))
    if is_borrowed:
        start = end - len(bare.lstrip(b"& "))
    inside = [noted for noted in _before(step) if start <= noted.node.start and noted.node.end <= end]
    if not inside or not isinstance(event := inside[-1].event, Evaluated) or not isinstance(event.value, Tensor):
        return None
    rest = text[inside[-1].node.end : end]
    if rest.strip(b" \t\r\n)?"):
        return None  # such as a list of tensors
    is_result = event.is_wrapped and b"?" not in rest
    return Operand(start, end, text[start:end].decode(errors="replace"), event.value, is_borrowed, is_result)


def _before(step: Step) -> list[GuardedEvent]:
    events = takewhile(lambda noted: noted is not step.noted, step.call.digest.events)
    return [noted for noted in events if isinstance(noted.event, Evaluated)]

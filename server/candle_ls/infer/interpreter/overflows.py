"""Overflows of integers whose type is not known yet.

rustc gives `let mut width = 100` its type from uses that may come later. `width *= 3` is 300 in every type that holds
it, so the value is kept, and the only question is whether the program panics. A function notes the result that is
farthest from zero, and at its end compares that with each narrow type that it names or that a literal of its took.
"""

import re

from ...syntax import ir
from ..domain.arithmetic import WIDE_ENOUGH
from ..domain.numbers import INTEGERS, Int, is_int
from ..domain.rust_types import head_of
from ..domain.symbols import Symbol
from ..domain.values import Value, Values
from .frame import Frame
from .panics import may_panic

_NARROW_NAME = re.compile(rb"[iu](?:8|16)\b")
_DEFAULT = INTEGERS["i32"]
_MAY_OVERFLOW = frozenset({"+", "-", "*", "pow", "next_multiple_of", "next_power_of_two"})


def note_arithmetic(frame: Frame, node: ir.Located, name: str, operands: Values, result: Value) -> None:
    """For an operator or a method of numbers."""
    if name not in _MAY_OVERFLOW or not frame.evaluator.world.is_bound:
        return
    if isinstance(result, Symbol) and (kind := _narrow_type(result)):
        may_panic(frame, node, f"it is not known whether `{name}` overflows a `{kind.__name__}`")
    if type(result) is not int or _is_constant(node):
        return
    if result < 0 and all(is_int(one) and one >= 0 for one in operands):
        may_panic(frame, node, f"{result} overflows unless its type, which is not known, has a sign")
    elif frame.untyped_result is None or abs(result) > abs(frame.untyped_result[1]):
        frame.untyped_result = node, result


def note_operands(frame: Frame, left: Value, right: Value) -> None:
    """A literal takes the type of the other operand."""
    typed = right if type(left) is int else left if type(right) is int else None
    if typed is not None and (kind := _narrow_type(typed)) and kind not in frame.literal_types:
        frame.literal_types += (kind,)


def check_untyped_result(frame: Frame) -> None:
    if frame.untyped_result is None:
        return
    node, result = frame.untyped_result
    named = (INTEGERS[name.decode()] for name in _NARROW_NAME.findall(frame.code.item.text))
    if kind := next((kind for kind in (*frame.literal_types, *named, _DEFAULT) if not kind.holds(result)), None):
        may_panic(frame, node, f"{result} overflows if its type, which is not known, is `{kind.__name__}`")


def _narrow_type(value: Value) -> type[Int] | None:
    kind = INTEGERS.get(head_of(value.type)) if isinstance(value, (Int, Symbol)) else None
    return kind if kind and kind.bits < WIDE_ENOUGH else None


def _is_constant(node: object) -> bool:
    """rustc refuses an overflow in arithmetic on literals alone."""
    if isinstance(node, ir.Binary):
        return _is_constant(node.left) and _is_constant(node.right)
    return isinstance(node, ir.Const)

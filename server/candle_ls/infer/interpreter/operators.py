"""The rules for operators and casts."""

from ...project.definitions import Adt
from ...syntax import ir
from ...syntax.declarations import type_in
from ..domain.arithmetic import ORDERINGS, compute, is_bool, is_integer
from ..domain.atoms import Happens
from ..domain.comparison import as_condition, discriminant_of, equals, ordered
from ..domain.conditions import Condition, conj, disj, holds, negate
from ..domain.dimensions import subtract
from ..domain.display import as_scalar
from ..domain.formatting import formatted
from ..domain.numbers import FLOATS, INTEGERS
from ..domain.rust_types import head_of
from ..domain.symbols import Panic, Scalar, Symbol, Unknown
from ..domain.text import concat, is_text
from ..domain.values import Choice, Compound, Pending, Struct, Value
from ..resolve.inference import receiver_type, type_of
from .builtins import BuiltinCall
from .conversion import cast_scalar, settled_as
from .frame import NOWHERE, Frame
from .overflows import note_arithmetic, note_operands
from .panics import may_panic, panics_unless
from .parts import dereferenced, own_method
from .places import frozen, plain

TRAIT_METHODS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "%": "rem", "&": "bitand", "|": "bitor", "^": "bitxor"}
TRAIT_METHODS |= {"<<": "shl", ">>": "shr"}


def is_users(value: Value) -> bool:
    return isinstance(value, (Struct, Symbol)) and isinstance(head_of(type_of(value)), Adt)


def checked(frame: Frame, node: ir.Located, result: Value) -> Value:
    """An overflow panics only in a debug build, so it is no error here, and no pass."""
    if not isinstance(result, Panic):
        return result
    may_panic(frame, node, result.reason)
    if "overflow" not in result.reason:
        frame.fail(node, result.reason, panics=True)
    if frame.evaluator.world.is_bound:
        frame.require(holds(Happens(f"the program goes on when {result.reason}", None)), panics=True)
    return frame.unknown(node, f"a number of which {result.reason}")


def computed(frame: Frame, node: ir.Located, name: str, *operands: Scalar) -> Value:
    """An operator or a method of numbers."""
    result = compute(name, *operands)
    note_arithmetic(frame, node, name, operands, result)
    return checked(frame, node, result)


def unary(frame: Frame, node: ir.Unary) -> Value:
    def apply(value: Value) -> Value:
        if is_users(value):
            return frame.call_method(ir.Located(0, 0), "neg" if node.operator == "-" else "not", value)
        if isinstance(value, (Compound, tuple)):
            return Unknown(f"the result of `{node.operator}`", value)
        if node.operator == "-":
            result = subtract(0, value) if isinstance(value, Symbol) and is_integer(value) else compute("neg", value)
            return checked(frame, ir.Located(0, 0), result)
        return compute("!", value) if is_integer(value) else negate(as_condition(value))

    operand = plain(frame, frame.eval(node.operand))
    return negate(as_condition(operand)) if is_bool(operand) else frame.each_choice(operand, apply)


def binary(frame: Frame, node: ir.Binary) -> Value:
    sign, left = node.operator, plain(frame, frame.eval(node.left))
    if sign in ("&&", "||"):
        return short_circuit(frame, as_condition(left), sign == "&&", node.right)
    right = plain(frame, frame.eval(node.right))
    if isinstance(left, Pending) or isinstance(right, Pending):
        left, right = settled_as(frame, node, left, type_of(right)), settled_as(frame, node, right, type_of(left))
    note_operands(frame, left, right)
    if (answer := _by_the_library(frame, node, "size", "==" if sign == "!=" else sign, left, right)) is not None:
        return negate(as_condition(answer)) if sign == "!=" else answer
    if sign in ("==", "!="):
        are_equal = equality(frame, node, left, right)
        return are_equal if sign == "==" else negate(are_equal)
    if sign in ORDERINGS:
        return ordered(sign, frozen(frame, left), frozen(frame, right))
    if isinstance(node.right, ir.Unary) and node.right.operator == "!" and sign == "&":
        right = _complement_in_type_of(frame, node.right, left, right)
    return operate(frame, node, sign, left, right)


def _complement_in_type_of(frame: Frame, node: ir.Unary, left: Value, right: Value) -> Value:
    """`x & !63` is the same in every type."""
    operand = node.operand
    if isinstance(operand, ir.Const) and type(operand.value) is int and not operand.type and isinstance(left, int):
        return ~operand.value
    return right


def equality(frame: Frame, node: ir.Located, left: Value, right: Value) -> Condition:
    if is_users(left) and (own := own_method(frame, left, "eq")):
        return as_condition(frame.call(node, own, left, right))
    return equals(frozen(frame, left), frozen(frame, right))


def operate(frame: Frame, node: ir.Located, sign: str, left: Value, right: Value) -> Value:
    if isinstance(left, Choice):
        return frame.each_choice(left, lambda one: operate(frame, node, sign, one, right))
    if isinstance(right, Choice):
        return frame.each_choice(right, lambda one: operate(frame, node, sign, left, one))
    if sign not in TRAIT_METHODS:
        return frame.unknown(node, "a syntax error")
    if (on_tensors := _by_the_library(frame, node, "tensor", sign, left, right)) is not None:
        return on_tensors
    if is_users(left) or is_users(right):
        return frame.call_method(node, TRAIT_METHODS[sign], left, right)
    if sign == "+" and is_text(left):
        return concat([formatted(left), formatted(right)])
    if isinstance(left, (Compound, tuple)) or isinstance(right, (Compound, tuple)):
        return Unknown(f"the result of `{sign}`", hash((left, right)), frame.site(node.start))
    if sign in ("/", "%") and (is_integer(left) or is_integer(right)):
        if right == 0:
            return checked(frame, node, Panic("the code divides by zero"))
        if isinstance(right, Symbol):
            panics_unless(frame, node, negate(equals(right, 0)), "it is not known whether a divisor is zero")
    return computed(frame, node, sign, left, right)


def _by_the_library(frame: Frame, node: ir.Located, family: str, sign: str, *operands: Value) -> Value | None:
    """Where tensors are followed, the library has rules for the operators on them and on their sizes."""
    builtin = frame.evaluator.builtin(family, sign) if frame.evaluator.follows_tensors else None
    return None if builtin is None else builtin.handler(BuiltinCall(frame, node, sign), *operands)


def short_circuit(frame: Frame, left: Condition, is_and: bool, right: ir.Expr) -> Condition:
    evaluated: list[Condition] = []

    def second() -> Value:
        evaluated.append(as_condition(plain(frame, frame.eval(right))))
        return ()

    frame.branch(left if is_and else negate(left), second, tuple)
    if not evaluated:
        return not is_and
    return conj([left, *evaluated]) if is_and else disj([left, *evaluated])


def cast(frame: Frame, node: ir.Cast) -> Value:
    value, to = frame.eval(node.value), node.type
    if to not in INTEGERS and to not in FLOATS and to != "char":
        head = head_of(frame.resolve(type_in(to))) if to.isidentifier() and to != "_" else None
        if head not in INTEGERS and head not in FLOATS:
            is_number = is_integer(value) or head_of(receiver_type(value)) in FLOATS
            return Unknown(f"a cast to `{to}`", value) if is_number else value
        to = str(head)
    return frame.each_choice(plain(frame, value), lambda one: _cast_one(frame, one, to))


def _cast_one(frame: Frame, value: Value, to: str) -> Value:
    if isinstance(value, Struct):
        number = discriminant_of(value) if value.variant else dereferenced(frame, value)
        value = value if number is None else plain(frame, number)
    result = cast_scalar(as_scalar(value), to)
    return _by_the_library(frame, NOWHERE, "size", "as", result) or result

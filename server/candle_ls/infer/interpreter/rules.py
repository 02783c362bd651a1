"""The rule for each kind of expression."""

from ...syntax import ir
from ..domain.values import Value
from . import access, literals, operators, statements
from .builtins import BuiltinCall
from .calls import call_value
from .frame import Frame, Rule
from .methods import call_method


def _call(frame: Frame, node: ir.Call) -> Value:
    callee = frame.eval(node.callee)
    return call_value(frame, node, callee, tuple([frame.eval(arg) for arg in node.args]), node)


def _method_call(frame: Frame, node: ir.MethodCall) -> Value:
    place, receiver = access.locate(frame, node.receiver)
    args = tuple([frame.eval(arg) for arg in node.args])
    generics = tuple([frame.resolve(one) for one in node.generics]) if node.generics else ()
    return call_method(BuiltinCall(frame, node, node.name, generics, None, node, place), receiver, args)


RULES: dict[type, Rule] = {
    ir.Call: _call,
    ir.MethodCall: _method_call,
    ir.Local: access.local,
    ir.Field: access.field,
    ir.Index: access.index,
    ir.Deref: access.deref,
    ir.Borrow: access.borrow,
    ir.Assign: access.assign,
    ir.Update: access.update,
    ir.Const: literals.constant,
    ir.Path: literals.path,
    ir.Tuple: literals.tuple_of,
    ir.Array: literals.array,
    ir.Range: literals.range_of,
    ir.StructLiteral: literals.struct,
    ir.Format: literals.text,
    ir.Closure: literals.closure,
    ir.Unary: operators.unary,
    ir.Binary: operators.binary,
    ir.Cast: operators.cast,
    ir.Let: statements.let,
    ir.Block: statements.block,
    ir.Test: statements.test,
    ir.If: statements.if_else,
    ir.Match: statements.match,
    ir.Try: statements.try_value,
    ir.Jump: statements.jump,
    ir.Fail: statements.fail,
    ir.Opaque: statements.opaque,
    ir.Loop: statements.loop,
}

"""Hands what the context says of an expression down to the calls that give its value."""

from . import ir
from .declarations import TypeRef

_WRAPPERS = {"Ok": "Result", "Some": "Option"}
_UNWRAPPING = frozenset({"unwrap", "expect", "unwrap_or", "unwrap_or_else", "unwrap_or_default"})
_KEEPING_THE_VALUE = frozenset({"map_err", "context", "with_context", "ok", "ok_or", "ok_or_else"})
_KEEPING_THE_ERROR = frozenset({"map_err", "context", "with_context", "map", "and_then"})


def expect_type(value: ir.Expr, declared: TypeRef) -> None:
    """What `collect`, `parse`, `into` or a generic function makes depends on the type that is asked of it."""
    for result in _results(value):
        if type(result) is ir.Try:
            expect_type(result.value, TypeRef(("Result",), (declared,)))
        elif type(result) is ir.Call:
            result.expected = declared
            name = result.callee.segments[-1] if type(result.callee) is ir.Path else ""
            if _WRAPPERS.get(name) == declared.path[-1] and declared.args and result.args:
                expect_type(result.args[0], declared.args[0])
        elif type(result) is ir.MethodCall:
            result.expected = declared
            if result.name in _UNWRAPPING:
                expect_type(result.receiver, TypeRef(("Result",), (declared,)))
            elif result.name in _KEEPING_THE_VALUE and declared.path[-1] in _WRAPPERS.values() and declared.args:
                expect_type(result.receiver, TypeRef(("Result",), declared.args[:1]))


def propagate_error(value: ir.Expr) -> None:
    """For an expression whose error ends the function."""
    for result in _results(value):
        if type(result) is ir.Call or type(result) is ir.MethodCall:
            result.propagates = True
        if type(result) is ir.MethodCall and result.name in _KEEPING_THE_ERROR:
            propagate_error(result.receiver)


def _results(value: ir.Expr) -> list[ir.Expr]:
    """The expressions in its tail position."""
    found, pending = [], [value]
    while pending:
        one = pending.pop()
        if type(one) is ir.Block:
            pending.append(one.tail)
        elif type(one) is ir.If:
            pending += [one.then, one.otherwise]
        elif type(one) is ir.Match:
            pending += [body for _, _, body in one.arms]
        else:
            found.append(one)
    return found

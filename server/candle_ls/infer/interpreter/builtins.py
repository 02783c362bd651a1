"""One call as a built-in sees it, and the library that the evaluator is handed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

from ...project.definitions import Function
from ...syntax import ir
from ..domain.rust_types import Type
from ..domain.symbols import SPECULATIVE_SHIFT, Symbol, Unknown, Unroll
from ..domain.values import Choice, Closure, Json, Pending, Value, Values, flags_of
from .cloning import copied
from .frame import Frame, Rule
from .places import forget, plain, store
from .table import Builtin, Builtins


@dataclass(slots=True)
class BuiltinCall:
    frame: Frame
    node: ir.Located
    name: str
    generics: tuple[Type | None, ...] = ()
    owner: Type | None = None  # the type in front of an associated function
    written: ir.Call | ir.MethodCall | None = None  # None where the callee was handed to something else, as to `map`
    place: Value | None = None  # of the receiver, if that can change
    is_borrowed: bool = False  # the receiver is a `&mut`

    @property
    def last_name(self) -> str:
        return self.name.rpartition("::")[2]

    @property
    def generic(self) -> Type | None:
        return self.generics[0] if self.generics else None

    @property
    def expected(self) -> Type | None:
        """The type that its context asks for."""
        return self.frame.resolve(self.written.expected) if self.written and self.written.expected else None

    @property
    def propagates(self) -> bool:
        """Whether the caller does not go on after an error."""
        return self.written is not None and self.written.propagates

    def call(self, callee: Value, *args: Value) -> Value:
        return self.frame.call(self.node, callee, *args)

    def may_call(self, function: Value) -> None:
        """For a closure that only makes an error, and is not run. What it may change is forgotten."""
        if isinstance(function, Closure):
            places = tuple(
                one
                for slot, one in zip(function.node.captures, function.captured, strict=True)
                if slot in function.node.writes
            )
            forget(self.frame, places, "a value that a closure changes")

    def update(self, value: Value) -> None:
        """Changes the receiver."""
        if self.place is not None:
            store(self.frame, self.place, value)

    def borrow(self, receiver: Value) -> Value:
        """A `&mut` to the receiver."""
        return self.frame.new_cell(receiver) if self.place is None else self.place

    def unknown(self, declared: Type | None = None) -> Unknown:
        return self.frame.unknown(self.node, f"the result of `{self.name}`", declared)


Settler = Callable[[Frame, ir.Located, Pending, Type], Value]


class Library(NamedTuple):
    builtins: Builtins
    settlers: Mapping[str, Settler]  # by `Pending.how`
    from_setting: Callable[[Frame, Json, Symbol], Value]
    enter: Callable[[Frame, ir.Located, Function], Value]  # calls an entry
    follows_tensors: bool = False
    around_rules: Mapping[type, Callable[[Rule], Rule]] = MappingProxyType({})  # by the kind of node


class _Declined(Exception):
    pass


def apply(builtin: Builtin | None, call: BuiltinCall, args: Values) -> Value | None:
    """None if there is no such built-in, or if it declines."""
    if builtin is None or len(args) not in builtin.arity:
        return None
    if Closure in map(type, args):
        args = tuple([copied(call.frame, arg) if type(arg) is Closure else arg for arg in args])
    if builtin.takes != "references":
        args = tuple([plain(call.frame, arg) for arg in args])
    if builtin.takes != "each" or Choice not in map(type, args):
        return _apply_once(builtin, call, args)
    before = call.frame.snapshot()
    try:
        return _apply_to_each(builtin, call, args)
    except _Declined:
        call.frame.restore(before)
        return None


def _apply_once(builtin: Builtin, call: BuiltinCall, args: Values) -> Value | None:
    result = builtin.handler(call, *args)
    if result is None and flags_of(args) >> SPECULATIVE_SHIFT:
        raise Unroll(flags_of(args))  # it may have an answer for each pass
    return result


def _apply_to_each(builtin: Builtin, call: BuiltinCall, args: Values) -> Value:
    at = next((at for at, arg in enumerate(args) if isinstance(arg, Choice)), None)
    if at is not None:
        before, after = args[:at], args[at + 1 :]
        return call.frame.each_choice(args[at], lambda one: _apply_to_each(builtin, call, (*before, one, *after)))
    result = _apply_once(builtin, call, args)
    if result is None:
        raise _Declined
    return result

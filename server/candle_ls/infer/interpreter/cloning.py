"""Clones and copies.

Borrows and pointers are transparent, so a value does not show whether a clone makes a new one or only another pointer
to it. That matters just for a part that has a hand-written `Clone`, a cell or a closure's state. Invariant: for such a
part, the result covers both answers unless the types rule one out.
"""

from ...project.definitions import Adt
from ...syntax import ir
from ..domain.atoms import Happens
from ..domain.conditions import holds
from ..domain.rust_types import Type
from ..domain.symbols import HAS_REFS, OPAQUE, Symbol
from ..domain.values import (
    Captured,
    Choice,
    Closure,
    Compound,
    FunctionRef,
    Generator,
    Maybe,
    Ref,
    Seq,
    Shared,
    Struct,
    Value,
    Values,
    children_of,
    flags_of,
)
from ..resolve.types import COUNTED
from .frame import Frame
from .parts import expanded
from .places import escape, give_up_for_good, load, unknown_from

_CELLS_WITH_CLONE = ("Cell", "RefCell", "OnceCell", "OnceLock")
MAY_HOLD_CLOSURES = frozenset({Closure, Captured, tuple, Seq, Maybe, Choice, Struct})
_MAY_HOLD_STRUCTS = (Compound, Symbol, tuple)


def cloned(frame: Frame, node: ir.Located, value: Value) -> Value:
    if isinstance(value, Symbol):
        return _cloned_symbol(frame, node, value)
    if isinstance(value, Struct) and isinstance(value.kind, Adt):
        return _cloned_struct(frame, node, value, Type(value.kind, value.type_args))
    if isinstance(value, Ref):  # a `&mut` is never cloned, so this is a shared borrow of one
        return cloned(frame, node, load(frame, value))
    if isinstance(value, Shared):
        if value.kind in _CELLS_WITH_CLONE and not value.is_counted:
            give_up_for_good(frame, node, value, "a clone that may share its state")
        return value
    if isinstance(value, (Generator, Captured)):
        escape(frame, node, (value,), "a clone that may share its state", quiet=True)
        return value
    parts = children_of(value)
    clones = tuple([cloned(frame, node, part) if isinstance(part, _MAY_HOLD_STRUCTS) else part for part in parts])
    return _rebuilt(value, clones)


def _rebuilt(value: Value, parts: Values) -> Value:
    if all(new is old for new, old in zip(parts, children_of(value), strict=True)):
        return value
    return value.rebuild(parts) if isinstance(value, Compound) else parts


def _cloned_struct(frame: Frame, node: ir.Located, value: Struct, declared: Type) -> Value:
    adt = declared.head
    assert isinstance(adt, Adt)
    if "Clone" not in adt.derives:
        return _by_own_clone(frame, node, value, declared)
    if not value.flags & HAS_REFS and not frame.evaluator.members.may_hold_own_clone(declared, frame.crate):
        return value
    shared = {field.name for field in adt.variants[value.variant].fields if field.type.path[-1] in COUNTED}
    pairs = zip(value.names, value.values, strict=True)
    return _rebuilt(value, tuple([part if name in shared else cloned(frame, node, part) for name, part in pairs]))


def _by_own_clone(frame: Frame, node: ir.Located, value: Value, declared: Type) -> Value:
    """A type with no `Clone` is behind a pointer."""
    members = frame.evaluator.members
    function = members.function(declared, "clone", frame.crate, "Clone")
    if function is None:
        return value
    own = FunctionRef(function, members.generics_for(function, declared))
    is_of_a_pointer = holds(Happens("only a pointer is cloned", frame.fresh_identity(), OPAQUE))
    return frame.branch(is_of_a_pointer, lambda: value, lambda: frame.call(node, own, value))


def _cloned_symbol(frame: Frame, node: ir.Located, symbol: Symbol) -> Value:
    declared = symbol.type
    if declared is None or not frame.evaluator.members.has_own_clone(declared, frame.crate):
        return symbol
    if isinstance(declared.head, Adt) and "Clone" not in declared.head.derives:
        return _by_own_clone(frame, node, symbol, declared)
    if isinstance(declared.head, Adt) and "" in declared.head.variants:
        return _cloned_struct(frame, node, expanded(frame, symbol), declared)
    return unknown_from(frame, node, (), "a clone of parts that have their own `Clone`", declared)


def is_same_as_its_clones(frame: Frame, node: ir.Located, value: Value) -> bool:
    """For the functions that fill a list with clones. One that holds references may get cells of its own."""
    return not flags_of(value) & HAS_REFS and cloned(frame, node, value) == value


def copied(frame: Frame, value: Value) -> Value:
    """What is passed by value. A `move` closure may be `Copy`, and then each copy has its own variables.

    One that is not `Copy` is never used again where it was, so a copy is exact for it too.
    """
    if type(value) not in MAY_HOLD_CLOSURES or not flags_of(value) & HAS_REFS:
        return value
    if isinstance(value, Captured):
        return Captured(frame.new_cell(copied(frame, load(frame, value.place))))
    if isinstance(value, Closure) and not value.node.moves:
        return value
    if isinstance(value, Struct) and not (isinstance(value.kind, Adt) and "Copy" in value.kind.derives):
        return value
    return _rebuilt(value, tuple([copied(frame, part) for part in children_of(value)]))

"""Matching a pattern binds its variables, and gives the condition under which it matches.

Inside a `&mut` that is matched, the parts are places, and so the variables are bound to references.
"""

from ...project.definitions import Adt
from ...syntax import ir
from ...syntax.declarations import TUPLE
from .. import catalog
from ..domain.comparison import as_condition, equals, is_variant, ordered
from ..domain.conditions import Condition, conj, disj, either, negate
from ..domain.containers import length_of
from ..domain.dimensions import subtract
from ..domain.documents import as_variant
from ..domain.joins import map_choices
from ..domain.rust_types import Type
from ..domain.symbols import OPAQUE, Symbol, Unknown
from ..domain.values import BuiltinRef, Choice, Constructor, Json, Maybe, Range, Step, Struct, Value
from ..resolve.inference import type_of
from .cloning import MAY_HOLD_CLOSURES, copied
from .frame import NOWHERE, Frame, join_slots
from .parts import named, opened, part_of
from .places import extended, followed, is_place, load, plain

_WRAPPERS = ("Some", "Ok", "Err")


def match_pattern(frame: Frame, pattern: ir.Pattern, value: Value, is_inside: bool = False) -> Condition:
    """`is_inside` says that the value is a place only because a reference around it is matched."""
    if type(pattern) is ir.Bind:
        return _bind(frame, pattern, load(frame, value) if is_inside and pattern.is_copy else value)
    if type(pattern) is ir.Behind:
        return match_pattern(frame, pattern.inner, load(frame, value))
    if type(pattern) is ir.AnyOf:
        return _any_of(frame, pattern.options, value, is_inside)
    if type(pattern) is ir.Wildcard:
        return True
    subject = _Subject(frame, value)
    if type(pattern) is ir.Destructure:
        return _destructure(subject, pattern)
    if type(pattern) is ir.Sequence:
        return _slice(subject, pattern.items) if pattern.is_slice else _tuple(subject, pattern.items)
    assert isinstance(pattern, ir.Equals)
    wanted = frame.eval(pattern.value)
    if isinstance(wanted, Range) and isinstance(pattern.value, ir.Range):
        is_above = pattern.value.start is None or ordered(">=", subject.value, wanted.start)
        return conj([is_above, wanted.end is None or ordered("<", subject.value, wanted.end)])
    return _equals(subject, wanted)


class _Subject:
    def __init__(self, frame: Frame, value: Value) -> None:
        self.frame = frame
        self.place: Value | None
        self.place, self.value = followed(frame, value) if is_place(value) else (None, plain(frame, value))

    def match_part(self, pattern: ir.Pattern, step: Step) -> Condition:
        if type(pattern) is ir.Wildcard:
            return True
        if self.place is None:
            return match_pattern(self.frame, pattern, part_of(self.frame, self.value, step))
        return match_pattern(self.frame, pattern, extended(self.place, step), is_inside=True)

    def unpack_json(self) -> None:
        if isinstance(self.value, Json) and self.place is None:
            self.value = as_variant(self.value, keeps_json_order(self.frame))


def keeps_json_order(frame: Frame) -> bool:
    """serde_json sorts an object's keys, unless some crate turns on `preserve_order`. That adds indexmap to it."""
    return frame.crate.project.sources.is_locked_with("serde_json", "indexmap")


def _bind(frame: Frame, pattern: ir.Bind, value: Value) -> Condition:
    adt = _adt_of(value)
    # rustc refuses a variable that is named like a variant of its own type.
    if adt is not None and pattern.name in adt.variants and pattern.name:
        return _has_variant(frame, value, adt, pattern.name)
    if isinstance(value, Symbol) and value.flags & OPAQUE:
        frame.slots[pattern.slot] = named(frame, value, pattern.name)
    else:
        frame.slots[pattern.slot] = copied(frame, value) if type(value) in MAY_HOLD_CLOSURES else value
    return True if pattern.inner is None else match_pattern(frame, pattern.inner, value)


def _adt_of(value: Value) -> Adt | None:
    while type(value) is Choice:
        value = value.then
    head: object = None
    if type(value) is Struct:
        head = value.kind
    elif isinstance(value, Symbol) and value.type is not None:
        head = value.type.head
    return head if type(head) is Adt else None


def _equals(subject: _Subject, wanted: Value) -> Condition:
    if isinstance(wanted, Maybe) and wanted.present is False:
        return negate(opened(subject.frame, subject.value).present)
    if isinstance(wanted, BuiltinRef):
        subject.unpack_json()
        kind, _, variant = wanted.name.rpartition("::")
        return _has_variant(subject.frame, subject.value, kind, variant if kind else None)
    if isinstance(wanted, Struct) and not wanted.values:
        return _has_variant(subject.frame, subject.value, wanted.kind, wanted.variant)
    return equals(subject.value, wanted)


def _any_of(frame: Frame, options: list[ir.Pattern], value: Value, is_inside: bool) -> Condition:
    """The first option that matches gives the variables their values."""
    conditions: list[Condition] = []
    for option in reversed(options):
        later = frame.slots.copy()
        condition = match_pattern(frame, option, value, is_inside)
        if conditions:
            frame.slots = join_slots(condition, frame.slots, later)
        conditions.append(condition)
    return disj(conditions)


def _rest_at(items: list[ir.Pattern]) -> int:
    """Of the `..`, or else past the end."""
    inner = (item.inner if type(item) is ir.Bind else item for item in items)
    return next((at for at, item in enumerate(inner) if type(item) is ir.Wildcard and item.rest), len(items))


def _tuple(subject: _Subject, items: list[ir.Pattern]) -> Condition:
    rest, conditions = _rest_at(items), []
    declared = type_of(subject.value) if rest < len(items) - 1 else None
    for at, item in enumerate(items):
        if at <= rest:
            conditions.append(subject.match_part(item, Step("field", str(at))))
        elif declared and declared.head == TUPLE:
            conditions.append(subject.match_part(item, Step("field", str(len(declared.args) - len(items) + at))))
        else:
            conditions.append(match_pattern(subject.frame, item, subject.frame.unknown(NOWHERE, "a part of a tuple")))
    return conj(conditions)


def _slice(subject: _Subject, items: list[ir.Pattern]) -> Condition:
    rest, length = _rest_at(items), length_of(subject.value)
    lengths = map_choices(length_of, subject.value)  # so that each alternative of a list is decided on its own
    fits = equals(lengths, rest) if rest == len(items) else ordered(">=", lengths, len(items) - 1)
    fits = subject.frame.simplify(fits)
    if fits is False:
        return False
    conditions: list[Condition] = [fits]
    for at, item in enumerate(items):
        index: Value = at
        if at == rest:
            index = Range(at, subtract(length, len(items) - at - 1))
        elif at > rest:
            index = subtract(length, len(items) - at)
        conditions.append(subject.match_part(item, Step("item", index)))
    return conj(conditions)


def _destructure(subject: _Subject, pattern: ir.Destructure) -> Condition:
    frame = subject.frame
    target = frame.evaluator.paths.resolve(frame.code, frame.generics, pattern.path)
    kind: Adt | str = ""
    variant: str | None = None
    if isinstance(target, Constructor):
        kind, variant = target.adt, target.variant
        if isinstance(subject.value, Symbol) and subject.value.type is None:
            subject.value = subject.value.typed(Type(target.adt))
    elif isinstance(target, Struct):
        kind, variant = target.kind, target.variant
    elif isinstance(target, BuiltinRef):
        kind, _, last = target.name.rpartition("::")
        if last in _WRAPPERS and kind in ("", "Option", "Result"):
            return _unwrap(subject, pattern, last)
        is_of_an_enum = kind.rpartition("::")[2][:1].isupper()
        variant = last if is_of_an_enum else ""
        subject.unpack_json()
    conditions = [_has_variant(frame, subject.value, kind, variant)]
    if conditions[0] is False:
        return False
    for name, inner in pattern.fields:
        if name.startswith("-") and isinstance(kind, Adt):
            name = str(len(kind.variants[variant or ""].fields) + int(name))
        conditions.append(subject.match_part(inner, Step("field", name, variant or None)))
    return conj(conditions)


def _unwrap(subject: _Subject, pattern: ir.Destructure, wrapper: str) -> Condition:
    present = opened(subject.frame, subject.value, wrapper != "Some").present
    matches = negate(present) if wrapper == "Err" else present
    if matches is False or not pattern.fields:
        return matches
    inner = pattern.fields[0][1]
    if wrapper == "Err":
        return conj([matches, match_pattern(subject.frame, inner, subject.frame.unknown(NOWHERE, "an error"))])
    return conj([matches, subject.match_part(inner, Step("payload"))])


def _has_variant(frame: Frame, value: Value, kind: Adt | str, variant: str | None) -> Condition:
    """A variant of None is one whose name was not found, and an empty one is a struct."""
    if variant == "":
        return True
    if isinstance(value, Choice):
        then, otherwise = (_has_variant(frame, arm, kind, variant) for arm in value.children)
        return either(value.condition, then, otherwise)
    if isinstance(value, Struct) and value.variant and variant:
        return value.variant.partition(" ")[0] == variant
    if isinstance(value, Symbol) and variant:
        is_closed = isinstance(kind, Adt) or kind == "candle_nn::Direction"
        variants = kind.variants if isinstance(kind, Adt) else catalog.ENUMS[kind] if is_closed else ()
        return is_variant(value, variant, tuple(variants))
    return as_condition(Unknown("a pattern that is not followed", frame.fresh_identity()))

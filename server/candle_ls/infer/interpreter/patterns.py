"""Matching a pattern binds its variables, and gives the condition under which it matches."""

from ...syntax import ir
from ..domain.arithmetic import compute
from ..domain.equality import as_condition, equals, is_variant, presence
from ..domain.logic import BOOL, conj, disj, either, negate
from ..domain.structure import flat, merge, spread
from ..domain.values import (
    OPAQUE,
    BuiltinRef,
    Choice,
    Condition,
    Constructor,
    Json,
    Range,
    Struct,
    Sym,
    Type,
    Value,
    unknown,
)
from ..library.serde.json_values import as_variant
from ..resolve.paths import resolve_path
from .frame import Frame
from .symbols import field_of, item_of, length_of, named, realised

_WRAPPERS = {"Some": True, "Ok": True, "Err": False}


def match_pattern(frame: Frame, pattern: ir.Pattern, value: Value) -> Condition:
    if type(pattern) is ir.Bind:
        is_unknown = type(value) is Sym and value.flags & OPAQUE
        frame.slots[pattern.slot] = _named(frame, value, pattern.name) if is_unknown else value
        return True if pattern.inner is None else match_pattern(frame, pattern.inner, value)
    if type(pattern) is ir.Behind:
        return match_pattern(frame, pattern.inner, value)
    if type(pattern) is ir.Destructure:
        return _destructure(frame, pattern, value)
    if type(pattern) is ir.Sequence:
        return _slice(frame, pattern.items, value) if pattern.is_slice else _tuple(frame, pattern.items, value)
    if type(pattern) is ir.Equals:
        return _equals(frame.eval(pattern.value), value)
    if type(pattern) is ir.AnyOf:
        return _any_of(frame, pattern.options, value)
    return True


def _named(frame: Frame, value: Sym, name: str) -> Value:
    """Under its variable's name, the user can set it."""
    symbol = named(value, name)
    fixed = frame.evaluator.fixed(frame, symbol) if frame.evaluator.world.fixed and symbol is not value else None
    return symbol if fixed is None else fixed


def _equals(wanted: Value, value: Value) -> Condition:
    if type(wanted) is Range:
        above = as_condition(spread(compute, ">=", value, wanted.start))
        return conj([above, wanted.end is None or as_condition(spread(compute, "<", value, wanted.end))])
    if type(wanted) is BuiltinRef:
        kind, _, variant = wanted.name.rpartition("::")
        return _has_variant(as_variant(value) if type(value) is Json else value, Struct(kind, variant, (), ()))
    return equals(value, wanted)


def _any_of(frame: Frame, options: list[ir.Pattern], value: Value) -> Condition:
    """The first option that matches gives the variables their values."""
    conditions: list[Condition] = []
    for option in reversed(options):
        later = frame.slots.copy()
        condition = match_pattern(frame, option, value)
        if conditions:
            frame.slots = [a if a is b else merge(condition, a, b) for a, b in zip(frame.slots, later, strict=True)]
        conditions.append(condition)
    return disj(reversed(conditions))


def _rest_at(items: list[ir.Pattern]) -> int | None:
    inner = (item.inner if type(item) is ir.Bind else item for item in items)
    return next((at for at, item in enumerate(inner) if type(item) is ir.Wildcard and item.rest), None)


def _tuple(frame: Frame, items: list[ir.Pattern], value: Value) -> Condition:
    rest, conditions = _rest_at(items), []
    for at, item in enumerate(items):
        if rest is not None and at > rest:
            part = (
                value[at - len(items)] if type(value) is tuple and len(value) >= len(items) - 1 else unknown("a tuple")
            )
        else:
            part = field_of(frame, value, str(at))
        conditions.append(match_pattern(frame, item, part))
    return conj(conditions)


def _slice(frame: Frame, items: list[ir.Pattern], value: Value) -> Condition:
    rest, length = _rest_at(items), length_of(value)
    fits = equals(length, len(items)) if rest is None else as_condition(spread(compute, ">=", length, len(items) - 1))
    conditions = [fits]
    for at, item in enumerate(items if fits is not False else ()):
        from_end = spread(compute, "-", length, len(items) - at - (at == rest))
        index = at if rest is None or at < rest else Range(at, from_end) if at == rest else from_end
        conditions.append(match_pattern(frame, item, spread(lambda a, b: item_of(frame, a, b), value, index)))
    return conj(conditions)


def _destructure(frame: Frame, pattern: ir.Destructure, value: Value) -> Condition:
    target = resolve_path(frame, pattern.path)
    if type(target) is Constructor:
        wanted = Struct(target.adt, target.variant, (), ())
        if type(value) is Sym and value.type is None:
            value = value.typed(Type(target.adt))
    elif type(target) is Struct:
        wanted = target
    else:
        kind, _, last = (target.name if type(target) is BuiltinRef else "?::?").rpartition("::")
        if last in _WRAPPERS and kind in ("", "Option", "Result"):
            return _unwrap(frame, pattern, value, last)
        is_variant_name = kind.rpartition("::")[2][:1].isupper() or last == "?"
        wanted = Struct(kind, last if is_variant_name else "", (), ())
        value = as_variant(value) if type(value) is Json else value
    conditions = [_has_variant(value, wanted) if wanted.variant else True]
    for name, inner in pattern.fields if conditions[0] is not False else ():
        if type(inner) is not ir.Wildcard:
            conditions.append(match_pattern(frame, inner, field_of(frame, value, name, wanted.variant)))
    return conj(conditions)


def _unwrap(frame: Frame, pattern: ir.Destructure, value: Value, wrapper: str) -> Condition:
    maybe = presence(value, wrapper != "Some")
    matches = maybe.present if _WRAPPERS[wrapper] else negate(maybe.present)
    if matches is False or not pattern.fields:
        return matches
    inner = maybe.value if _WRAPPERS[wrapper] else unknown("an error", hash(maybe.present))
    if type(value) is Sym and type(inner) is Sym:
        inner = realised(frame, inner)
    return conj([matches, match_pattern(frame, pattern.fields[0][1], inner)])


def _has_variant(value: Value, wanted: Struct) -> Condition:
    if type(value) is Choice:
        return either(value.condition, _has_variant(value.then, wanted), _has_variant(value.otherwise, wanted))
    if type(value) is Struct and wanted.variant != "?":
        return bool(value.variant.partition(" ")[0] == wanted.variant)
    if type(value) is Sym and wanted.variant != "?":
        return is_variant(value, wanted)
    return unknown("a pattern that is not followed", flat(value), wanted.variant, type=BOOL)

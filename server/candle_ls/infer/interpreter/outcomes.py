"""Sums up a finished call for its caller."""

from ...project.definitions import Function
from ..domain.atoms import Loads
from ..domain.comparison import as_maybe
from ..domain.conditions import Condition, Decision, conj, conjuncts, holds, truth
from ..domain.symbols import HAS_REFS, LOADS, OPAQUE, PROBE, UNSET, Symbol
from ..domain.text import concat
from ..domain.values import Choice, Maybe, Value, Values, builders_in, flags_of
from .events import Called, Doubt, Event, Invocation, Outcome, Read, Requirement
from .frame import Frame
from .idle_cells import give_up_registries
from .lending import Packing
from .overflows import check_untyped_result
from .places import is_place


def conclude(invocation: Invocation, frame: Frame, value: Value | None, panics: bool = False) -> None:
    """A value of None says that no path gets to the end."""
    check_untyped_result(frame)
    events, requirements = frame.events, frame.requirements
    is_fallible = not panics if value is None else _returns_result(frame, value)
    if value is not None and is_fallible:
        result = as_maybe(value, True)
        value = result.value
        if result.present is not True:
            requirements.append(Requirement((), result.present, False))
            frame.note_error()
    if frame.assumed:
        events = [noted._replace(guard=frame.without_assumed(noted.guard)) for noted in events]
        requirements = [needed._replace(guard=frame.without_assumed(needed.guard)) for needed in requirements]
    if requirements and any(_may_load(noted.event) for noted in events):
        requirements = [kept for needed in requirements if (kept := _without_opaque(needed))]
    invocation.events, invocation.requirements = events, requirements
    succeeds = value is not None and _success(invocation)
    invocation.failure = frame.failure if succeeds is False else None
    cells: Values = ()
    if value is not None and (frame.key.cells or flags_of(value) & HAS_REFS):
        give_up_registries(frame)
        packing = Packing(frame, range(-1, -1 - len(frame.key.cells), -1))
        value = packing.pack(value)
        cells = packing.cells()
    on_error = _cells_on_error(frame) if is_fallible and succeeds is not True else ()
    invocation.outcome = Outcome(
        UNSET if value is None else value, succeeds, cells, on_error, bool(events), is_fallible, frame.doubt
    )


def _cells_on_error(frame: Frame) -> Values:
    """One that has changed and holds references may point to what the caller never gets."""
    pairs = zip(frame.key.cells, frame.cells_on_error or (), strict=False)
    return tuple(UNSET if flags_of(new) & HAS_REFS and new != old else new for old, new in pairs)


def _returns_result(frame: Frame, value: Value) -> bool:
    if isinstance(value, Maybe):
        return value.is_result
    if is_place(value):
        return False
    if frame.key.closure is None and isinstance(frame.code, Function):
        declared = frame.evaluator.types.result(frame.code, frame.generics)
        if declared and declared.head == "Result":
            return True
    return isinstance(value, (Symbol, Choice)) and any(not needed.panics for needed in frame.requirements)


def _may_load(event: Event) -> bool:
    return isinstance(event, Read) or (isinstance(event, Called) and not _is_only_doubt(event))


def _is_only_doubt(event: Event) -> bool:
    if isinstance(event, Called):
        return all(_is_only_doubt(noted.event) for noted in event.invocation.events)
    return isinstance(event, Doubt)


def _without_opaque(needed: Requirement) -> Requirement | None:
    """Beside its reads, a loader's other work (making tensors, opening files) is taken to succeed."""
    condition = needed.condition
    if not isinstance(condition, Decision) or not condition.flags & OPAQUE:
        return needed
    kept = conj(part for part in conjuncts(condition) if part.flags & (LOADS | PROBE) or not part.flags & OPAQUE)
    return None if kept is True else needed._replace(condition=kept)


def _success(invocation: Invocation) -> Condition:
    """Where it depends on reads, one atom stands for it, so that conditions do not grow with the model."""
    requirements = invocation.requirements
    if not any(isinstance(one.condition, Decision) and one.condition.flags & LOADS for one in requirements):
        return conj(needed.formula for needed in requirements)
    answers = set(map(_is_met, requirements))
    if answers == {True}:
        return True
    key = invocation.key
    builder = None if key.closure else next(builders_in((key.args or (), key.cells)), None)
    subject = builder.prefix if builder and builder.prefix else concat(["`", key.code.short_name, "`"])
    return holds(Loads(subject, hash(key), fails=False in answers))


def _is_met(needed: Requirement) -> bool | None:
    applies = {truth(part) for part in needed.guard}
    answer = truth(needed.condition)
    if False in applies or answer:
        return True
    return None if None in applies else answer

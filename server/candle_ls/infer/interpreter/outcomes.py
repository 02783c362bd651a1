"""Sums up a finished call for its caller."""

from ...project.definitions import Function
from ..domain.equality import presence
from ..domain.logic import BOOL, conj, disj, literals, negate, truth
from ..domain.structure import builders_in
from ..domain.text import concat
from ..domain.values import LOADS, OPAQUE, PROBE, UNSET, Choice, Condition, Maybe, Sym, Value
from .events import Called, Invocation, Outcome, Read, Requirement
from .frame import Frame


def conclude(
    invocation: Invocation, frame: Frame, value: Value, changed: tuple[Value, ...], panics: bool = False
) -> None:
    """A value of None says that no path gets to the end."""
    events, requirements = frame.events, frame.requirements
    is_fallible = _returns_result(invocation, frame, value, panics)
    if value is not None and is_fallible:
        result = presence(value, True)
        value = result.value
        if result.present is not True:
            requirements.append(Requirement((), result.present, False))
    if frame.assumed:
        events = [noted._replace(guard=frame.without_assumed(noted.guard)) for noted in events]
        requirements = [needed._replace(guard=frame.without_assumed(needed.guard)) for needed in requirements]
    if requirements and any(type(noted.event) in (Read, Called) for noted in events):
        requirements = [kept for needed in requirements if (kept := _without_opaque(needed))]
    invocation.events, invocation.requirements = events, requirements
    succeeds = value is not None and _success(invocation)
    invocation.failure = frame.failure if succeeds is False else None
    invocation.outcome = Outcome(UNSET if value is None else value, succeeds, changed, bool(events), is_fallible)


def _returns_result(invocation: Invocation, frame: Frame, value: Value, panics: bool) -> bool:
    if type(value) is Maybe:
        return value.is_result
    if value is None:
        return not panics
    key = invocation.key
    if key.closure is None and isinstance(key.code, Function):
        declared = frame.evaluator.types.signature(key.code, key.generics)[-1]
        if declared and declared.head == "Result":
            return True
    return type(value) in (Sym, Choice) and any(not needed.panics for needed in frame.requirements)


def _without_opaque(needed: Requirement) -> Requirement | None:
    """Beside its reads, a loader's other work (making tensors, opening files) is taken to succeed."""
    condition = needed.condition
    if isinstance(condition, bool) or not condition.flags & OPAQUE:
        return needed
    kept = conj(part for part in literals(condition) if part.flags & (LOADS | PROBE) or not part.flags & OPAQUE)
    return None if kept is True else needed._replace(condition=kept)


def as_formula(needed: Requirement) -> Condition:
    return disj([negate(conj(needed.guard)), needed.condition]) if needed.guard else needed.condition


def _success(invocation: Invocation) -> Condition:
    requirements = invocation.requirements
    if not any(type(needed.condition) is Sym and needed.condition.flags & LOADS for needed in requirements):
        return conj(map(as_formula, requirements))
    known: bool | None = True
    for needed in requirements:
        answers = {truth(literal) for literal in needed.guard}
        if False in answers or truth(needed.condition):
            continue
        if truth(needed.condition) is False and None not in answers:
            known = False
            break
        known = None
    if known:
        return True
    key = invocation.key
    builder = next(builders_in((key.args, key.closure)), None)
    subject = (
        builder.prefix if builder and builder.prefix and not key.closure else concat(["`", key.code.short_name, "`"])
    )
    # The answer is part of its identity, so that a caller sees when an edit changes it.
    atom = Sym("loads", (subject, hash(key), known), BOOL, LOADS, leaf=True)
    atom.known = known
    return atom

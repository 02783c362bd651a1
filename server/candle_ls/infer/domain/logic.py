"""Conditions: conjunction, disjunction and negation, simplified as they are built."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from operator import is_

from .values import LOADS, PROBE, Condition, Guard, Sym, Type, Value

BOOL = Type("bool")
MAX_ATOMS = 40  # in a disjunction
MAX_CASES = 2000  # that are tried to see whether a condition can hold
MAX_FACTORED = 24  # larger disjunctions are left as they are


def negate(condition: Condition) -> Condition:
    if isinstance(condition, bool):
        return not condition
    if condition.op == "not":
        inner: Sym = condition.args[0]
        return inner
    negation = Sym("not", (condition,), BOOL)
    negation.known = None if condition.known is None else not condition.known
    return negation


def is_equal(subject: Sym, constant: Value) -> Sym:
    """A symbol is at most one constant or variant."""
    return Sym("is", (subject, constant), BOOL)


def truth(condition: Condition) -> bool | None:
    return condition if isinstance(condition, bool) else condition.known


def literals(condition: Condition) -> Guard:
    """The parts of a conjunction. False has no such form."""
    if isinstance(condition, bool):
        return ()
    if condition.op == "not" and condition.args[0].op == "or":
        return tuple(literal for option in condition.args[0].args for literal in literals(negate(option)))
    return condition.args if condition.op == "and" else (condition,)


def conj(conditions: Iterable[Condition]) -> Condition:
    found: dict[Sym, None] = {}
    for condition in conditions:
        if condition is False:
            return False
        found.update(dict.fromkeys(literals(condition)))
    if len(found) < 2:
        return next(iter(found), True)
    subjects = [literal.args[0] for literal in found if literal.op == "is"]
    if len(set(subjects)) < len(subjects):
        return False
    facts = None
    for literal in found:
        inner = literal.args[0] if literal.op == "not" else None
        if inner and (inner in found or (inner.op == "and" and all(part in found for part in inner.args))):
            return False
        if literal.op == "or":
            facts = facts or Facts(found)
            if (simpler := facts.reduce_parts(literal)) != literal:
                return conj(simpler if other is literal else other for other in found)
    return _joined("and", tuple(found), False)


def disj(conditions: Iterable[Condition]) -> Condition:
    found: dict[Sym, None] = {}
    for condition in conditions:
        if condition is True:
            return True
        if isinstance(condition, Sym):
            found.update(dict.fromkeys(condition.args if condition.op == "or" else (condition,)))
    if len(found) < 2:
        return next(iter(found), False)
    options = list(found)
    if len(options) <= MAX_FACTORED and (simpler := _factored(options)) is not None:
        return simpler
    return _bounded(_joined("or", tuple(options), True))


def _bounded(condition: Sym) -> Sym:
    """Past a size, a condition is only its own name. What a checkpoint has answered in it must stay visible."""
    if next(islice(atoms(condition), MAX_ATOMS, None), None) is None:
        return condition
    if condition.flags & (LOADS | PROBE) and any(atom.known is not None for atom in islice(atoms(condition), 100_000)):
        return condition
    return Sym("maybe", ("a condition that is too long to show", condition.digest), BOOL, condition.flags, leaf=True)


def _factored(options: list[Sym]) -> Condition | None:
    """One step of `a || (!a && b)` to `a || b`, or of `(a && b) || (a && c)` to `a && (b || c)`."""
    parts = [literals(option) for option in options]
    for number, option in enumerate(options):
        denied = Facts(literals(negate(option)))
        rest = [denied.reduce(other) for other in options if other is not option]
        if rest != options[:number] + options[number + 1 :]:
            return disj([*rest[:number], option, *rest[number:]])
    for shared in (literal for own in parts if len(own) > 1 for literal in own):
        group = [own for own in parts if shared in own]
        if len(group) > 1:
            merged = conj([shared, disj(conj(part for part in own if part != shared) for own in group)])
            return disj([merged, *(o for o, own in zip(options, parts, strict=True) if shared not in own)])
    return None


def _joined(op: str, parts: tuple[Sym, ...], deciding: bool) -> Sym:
    joined = Sym(op, parts, BOOL)
    answers = {part.known for part in parts}
    joined.known = deciding if deciding in answers else None if None in answers else not deciding
    return joined


def either(condition: Condition, then: Condition, otherwise: Condition) -> Condition:
    if then == otherwise:
        return then
    return disj([conj([condition, then]), conj([negate(condition), otherwise])])


class Facts:
    """Literals that hold, indexed by their hashes so that no lookup calls back into Python."""

    __slots__ = ("_answers", "_subjects")

    def __init__(self, facts: Iterable[Sym]) -> None:
        self._answers: dict[int, tuple[Sym, bool]] = {}
        self._subjects: set[Sym] = set()  # that are known to be one constant
        for fact in facts:
            atom = fact.args[0] if fact.op == "not" else fact
            self._answers[atom.digest] = atom, atom is fact
            if fact.op == "is":
                self._subjects.add(fact.args[0])

    def reduce(self, condition: Sym) -> Condition:
        """What is left of a condition where they hold."""
        op = condition.op
        if op == "not":
            inner = self.reduce(condition.args[0])
            return condition if inner is condition.args[0] else negate(inner)
        if (answer := self._answers.get(condition.digest)) and (answer[0] is condition or answer[0] == condition):
            return answer[1]
        if op == "is" and self._subjects and condition.args[0] in self._subjects:
            return False
        return self.reduce_parts(condition) if op == "and" or op == "or" else condition

    def reduce_parts(self, condition: Sym) -> Condition:
        parts = list(map(self.reduce, condition.args))
        if all(map(is_, parts, condition.args)):
            return condition
        return conj(parts) if condition.op == "and" else disj(parts)


def given(condition: Condition, facts: Collection[Sym]) -> Condition:
    return condition if isinstance(condition, bool) or not facts else Facts(facts).reduce(condition)


def settled(condition: Condition) -> Condition:
    """With the reads and probes that the checkpoint has answered put in."""
    if isinstance(condition, bool):
        return condition
    if condition.known is not None:
        return condition.known
    answered = [negate(atom) for atom in atoms(condition) if atom.known is False]
    return given(condition, [fact for fact in answered if isinstance(fact, Sym)])


def atoms(condition: Condition) -> Iterator[Sym]:
    if isinstance(condition, Sym):
        if condition.op in ("and", "or", "not"):
            for part in condition.args:
                yield from atoms(part)
        else:
            yield condition


def can_hold(condition: Condition) -> bool:
    """False only where no values of its atoms make it true. It gives up, with True, after some cases."""
    pending = [condition]
    for _ in range(MAX_CASES):
        if not pending:
            return False
        case = pending.pop()
        if case is True:
            return True
        if case is not False:
            atom = next(atoms(case))
            pending += [given(case, literals(negate(atom))), given(case, (atom,))]
    return True

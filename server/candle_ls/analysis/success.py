"""The condition under which an entry succeeds, once the answers of its checkpoint and its config are put in.

A call's outcome has one atom for all that the call requires. That is enough while every branch is known, but it hides
a load that fails in each arm of a branch that is not. So the atoms are expanded here, down to the reads. Invariant:
what is left names only values that are not known, and no read, probe or call. A read with no answer is taken to
succeed, and is reported as a gap by itself.
"""

from collections.abc import Iterator

from ..infer.domain.keys import leaves_of
from ..infer.domain.logic import atoms, conj, disj, literals, negate
from ..infer.domain.values import LOADS, OPAQUE, PROBE, Condition, Sym
from ..infer.interpreter.events import Called, Invocation
from ..infer.interpreter.outcomes import as_formula
from ..infer.resolve.types import is_plain
from ..project.definitions import Adt

_COMMAND_LINE_DERIVES = frozenset({"Parser", "Args", "Subcommand", "StructOpt", "FromArgs"})
_ENVIRONMENT = ("std::var", "std::var_os", "std::args", "std::args_os")


def success_of(entry: Invocation) -> Condition:
    return _Expansion().of_call(entry)


class _Expansion:
    def __init__(self) -> None:
        self._calls: dict[Sym, Invocation] = {}  # by the atom of each outcome
        self._known: dict[Invocation, Condition] = {}

    def of_call(self, invocation: Invocation) -> Condition:
        if invocation not in self._known:
            for *_, event in invocation.events:
                if type(event) is Called and type(event.loads) is Sym and event.loads.op == "loads":
                    self._calls.setdefault(event.loads, event.invocation)
            self._known[invocation] = conj(map(self._expanded, _concerning_the_load(invocation)))
        return self._known[invocation]

    def _expanded(self, condition: Condition) -> Condition:
        if isinstance(condition, bool) or not condition.flags & (LOADS | PROBE):
            return condition
        if condition.known is not None:
            return condition.known
        if condition.op == "not":
            return negate(self._expanded(condition.args[0]))
        if condition.op in ("and", "or"):
            return (conj if condition.op == "and" else disj)(map(self._expanded, condition.args))
        return self.of_call(self._calls[condition]) if condition in self._calls else True


def _concerning_the_load(invocation: Invocation) -> Iterator[Condition]:
    """What a program asks of its arguments, its tokenizer or its other files is taken to hold."""
    for needed in invocation.requirements:
        for part in literals(needed.condition) or (needed.condition,):
            formula = as_formula(needed._replace(condition=part))
            is_about_tensors = type(formula) is not Sym or formula.flags & (LOADS | PROBE)
            if is_about_tensors or any(not atom.flags & OPAQUE and not is_run_time(atom) for atom in atoms(formula)):
                yield formula


def is_run_time(value: Sym) -> bool:
    """Whether whoever runs the program or calls the entry chooses it, so that no file could tell."""
    return all(map(_is_chosen_at_run_time, leaves_of(value)))


def _is_chosen_at_run_time(leaf: Sym) -> bool:
    if leaf.op == "let":
        return is_run_time(leaf.args[1])
    head = leaf.type and leaf.type.head
    if isinstance(head, Adt) and head.derives & _COMMAND_LINE_DERIVES:
        return leaf.op in ("name", "call")
    if leaf.op == "call":
        return leaf.args[0] in _ENVIRONMENT
    is_parameter = leaf.op == "name" and not leaf.flags & OPAQUE
    return is_parameter and is_plain(leaf.type)

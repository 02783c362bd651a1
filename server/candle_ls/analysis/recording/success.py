"""The condition under which an entry succeeds, once the answers of its checkpoint and its config are put in.

A call's outcome has one atom for all that the call requires. That is enough while every branch is known, but it hides
a load that fails in each arm of a branch that is not. So the atoms are expanded here, down to the reads. Invariant:
what is left names only values that are not known, and no read, probe or call. A read with no answer is taken to
succeed, and is reported as a gap by itself.
"""

from collections.abc import Iterator

from ...infer import (
    LOADS,
    OPAQUE,
    PROBE,
    Atom,
    Called,
    Condition,
    Decision,
    Input,
    Invocation,
    Loads,
    Named,
    Symbol,
    Unknown,
    atoms,
    conj,
    conjuncts,
    is_plain,
    leaves_of,
    map_atoms,
)
from ...project.definitions import Adt

_COMMAND_LINE_DERIVES = frozenset({"Parser", "Args", "Subcommand", "StructOpt", "FromArgs"})
_ENVIRONMENT = ("std::var", "std::var_os", "std::args", "std::args_os")


def success_of(entry: Invocation) -> Condition:
    return _Expansion().of_call(entry)


class _Expansion:
    def __init__(self) -> None:
        self._calls: dict[Atom, Invocation] = {}  # by the atom of each outcome
        self._known: dict[Invocation, Condition] = {}

    def of_call(self, invocation: Invocation) -> Condition:
        if invocation not in self._known:
            for *_, event in invocation.events:
                if isinstance(event, Called) and isinstance(event.loads, Decision) and event.loads.sole_atom:
                    self._calls.setdefault(event.loads.atom, event.invocation)
            formulas = _concerning_the_load(invocation)
            self._known[invocation] = conj(map_atoms(one, self._expanded, LOADS | PROBE) for one in formulas)
        return self._known[invocation]

    def _expanded(self, atom: Atom) -> Condition:
        if atom.answer is not None:
            return atom.answer
        return self.of_call(self._calls[atom]) if isinstance(atom, Loads) and atom in self._calls else True


def _concerning_the_load(invocation: Invocation) -> Iterator[Condition]:
    """What a program asks of its arguments, its tokenizer or its other files is taken to hold."""
    for needed in invocation.requirements:
        for part in conjuncts(needed.condition) or (needed.condition,):
            formula = needed._replace(condition=part).formula
            is_about_tensors = not isinstance(formula, Symbol) or formula.flags & (LOADS | PROBE)
            if is_about_tensors or any(not atom.flags & OPAQUE and not is_run_time(atom) for atom in atoms(formula)):
                yield formula


def is_run_time(value: Symbol) -> bool:
    """Whether whoever runs the program or calls the entry chooses it, so that no file could tell."""
    return all(map(_is_chosen_at_run_time, leaves_of(value)))


def _is_chosen_at_run_time(leaf: Symbol) -> bool:
    head = leaf.type and leaf.type.head
    is_command_line = isinstance(head, Adt) and bool(head.derives & _COMMAND_LINE_DERIVES)
    match leaf:
        case Named():
            return is_run_time(leaf.value)
        case Unknown(is_call=True):
            return is_command_line or leaf.reason in _ENVIRONMENT
        case Input():
            return is_command_line or is_plain(leaf.type)
    return False

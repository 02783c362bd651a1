"""Calls a function with tensors whose sizes are symbols, and whose ranks come from what its code requires.

Each tensor parameter is tried with each rank, while those that are not decided yet have no rank at all. Invariant: a
rank is ruled out only if the call is then certain to fail. What is left is one rank, two that are both run, or more, in
which case it stays unknown. If every rank fails, the code has a mistake, and the rank that gets furthest shows it.
"""

from math import inf

from ....project.definitions import Code, Function
from ....syntax import ir
from ...domain.arithmetic import condition_of, is_integer
from ...domain.conditions import truth
from ...domain.containers import as_size
from ...domain.dimensions import Size
from ...domain.extents import InputSize
from ...domain.rust_types import BOOL, USIZE, Generics, Type, head_of
from ...domain.sizes import NO_RANK
from ...domain.substitution import Substitution
from ...domain.symbols import CONFIG, TENTATIVE, Input, Label, Symbol
from ...domain.values import FunctionRef, Maybe, Ref, Tensor, Values
from ...interpreter.calls import call_value
from ...interpreter.events import Bound, Tried, calls_under
from ...interpreter.frame import Diverged, Frame
from ...interpreter.parts import instantiate
from ...limits import MAX_METHOD_STEPS, MAX_TRIAL_STEPS
from .backward import as_data
from .operands import DTYPE, is_tensor_type

_RANKS = (2, 3, 4, 1, 5, 0, 6)  # the common ones first, so that a function that takes any is found out early
_ASKING = {f"dims{rank}": rank for rank in range(6)}
_MOST_RUN = 2  # ranks of one parameter

_PROPAGATING = ir.Call(0, 0, ir.UNIT, [], 0, [], propagates=True)  # what a failed call leaves in a cache is of no use

Ranks = dict[int, int | None]  # by the number of the parameter


def takes_tensors(frame: Frame, function: Function) -> bool:
    return any(map(_is_open, frame.evaluator.types.signature(function)[:-1]))


def _is_open(declared: Type | None) -> bool:
    return is_tensor_type(declared.arg(0) if declared and declared.head == "Option" else declared)


def ranks_asked_for(function: Function) -> dict[int, int]:
    """By the number of the parameter, where the first statements say it, as `let (b, t) = ids.dims2()?` does."""
    body, found = function.body, dict[int, int]()
    numbers = {one.slot: number for number, one in enumerate(body.parameters) if isinstance(one, ir.Bind)}
    for statement in body.value.statements if isinstance(body.value, ir.Block) else ():
        if not isinstance(statement, ir.Let) or isinstance(statement.value, (ir.If, ir.Match, ir.Block)):
            break
        match statement.value:
            case ir.Try(value=ir.MethodCall(receiver=ir.Local(slot=slot), name=name)) if name in _ASKING:
                if slot in numbers and slot not in body.mutable:
                    found.setdefault(numbers[slot], _ASKING[name])
    return found


class OpenCall:
    """`args` has a value for each parameter. Those of tensors are replaced."""

    def __init__(self, frame: Frame, node: ir.Located, function: Function, generics: Generics, args: Values) -> None:
        self._frame, self._node = frame, node
        self._function, self._generics, self._args = function, generics, args
        self._parameters = function.signature.parameters
        declared = frame.evaluator.types.signature(function)[:-1]
        self._open = [number for number, one in enumerate(declared) if _is_open(one)]
        self._optional = {number for number in self._open if head_of(declared[number]) == "Option"}
        stated = {one.parameter: one for one in frame.evaluator.world.inputs}
        self._stated = {number: stated[self._name(number)] for number in self._open if self._name(number) in stated}
        self._is_tentative = True
        self._allowance = MAX_METHOD_STEPS
        self._first_step = frame.evaluator.budget.steps

    def _name(self, number: int) -> str:
        return self._parameters[number].name.removeprefix("mut ")

    def run(self) -> set[Code]:
        """Gives the functions that it gets to."""
        frame, first_call = self._frame, len(self._frame.calls)
        possible = self._possible_ranks()
        first: Ranks = {number: ranks[0] if ranks else None for number, ranks in possible.items()}
        others = (first | {number: rank} for number, ranks in possible.items() for rank in ranks[1:])
        self._is_tentative = self._score(first) == inf
        open_ranks = tuple(self._name(number) for number, ranks in possible.items() if len(ranks) != 1)
        tried = Tried(self._function, tuple(map(self._name, self._open)), open_ranks, not self._is_tentative)
        for ranks in (first, *others):
            self._run_twice(self._arguments(ranks), tried)
        reached = {invocation.code for invocation in calls_under(frame.calls[first_call:])}
        # The ranks, and what is reached, depend on more than the outcomes of the calls.
        frame.texts += [(code.item, code.item.body) for code in reached]
        return reached

    def _possible_ranks(self) -> dict[int, list[int]]:
        """An empty list stands for too many."""
        known = ranks_asked_for(self._function) | {number: len(one.sizes) for number, one in self._stated.items()}
        possible = {number: [known[number]] for number in self._open if number in known}
        undecided = sorted(set(self._open) - possible.keys(), key=lambda number: (number in self._optional, number))
        for number in (*undecided, *undecided[:-1]):  # a later one may decide an earlier one
            if len(possible.get(number, ())) != 1:
                decided: Ranks = {other: ranks[0] for other, ranks in possible.items() if len(ranks) == 1}
                possible[number] = self._best_ranks(number, decided)
        return dict(sorted(possible.items()))

    def _best_ranks(self, number: int, decided: Ranks) -> list[int]:
        scores: dict[int, float] = {}
        for rank in _RANKS:
            if self._frame.evaluator.budget.steps - self._first_step > MAX_TRIAL_STEPS:
                return []
            scores[rank] = self._score(decided | {number: rank}, number)
            if list(scores.values()).count(inf) > _MOST_RUN:
                return []
        best = [rank for rank, score in scores.items() if score == max(scores.values())]
        return best if len(best) <= _MOST_RUN else []

    def _score(self, ranks: Ranks, tried: int | None = None) -> float:
        """Infinite if the call may succeed, and otherwise the number of `let`s that it gets past."""
        frame = self._frame
        before, first_call = frame.snapshot(), len(frame.calls)
        succeeds, _ = self._call(self._arguments(ranks, tried))
        frame.restore(before)
        if succeeds:
            return inf
        own = (one for one in calls_under(frame.calls[first_call:]) if not one.code.module.crate.is_candle_nn)
        return len({noted.node for one in own for noted in one.events if isinstance(noted.event, Bound)})

    def _run_twice(self, args: Values, tried: Tried) -> None:
        """If the call leaves something in a cache, a second one finds it there, with other sizes but the same batch."""
        frame = self._frame
        slots = frame.slots.copy()
        frame.note(self._node, tried)
        succeeds, after = self._call(args)
        has_changed = after != args or any(frame.slots[slot] != value for slot, value in slots.items())
        if succeeds and has_changed:
            earlier = Substitution(self._in_the_past, CONFIG)
            frame.slots = {slot: earlier.value(value) for slot, value in frame.slots.items()}
            frame.note(self._node, tried._replace(has_past=True))
            self._call(tuple(old if new is old else earlier.value(new) for old, new in zip(args, after, strict=True)))
        frame.slots = slots

    def _call(self, args: Values) -> tuple[bool, Values]:
        """Whether it may succeed, and the arguments afterwards."""
        frame = self._frame
        pairs = zip(args, self._parameters, strict=True)
        given = [frame.new_cell(arg) if parameter.type.mutable else arg for arg, parameter in pairs]
        first_requirement, budget = len(frame.requirements), frame.evaluator.budget
        first_step = budget.steps
        try:
            with budget.allowance(self._allowance):
                result = call_value(
                    frame, self._node, FunctionRef(self._function, self._generics), tuple(given), _PROPAGATING
                )
        except Diverged:
            return False, args
        finally:
            if budget.steps - first_step > self._allowance:
                self._allowance = 0  # another rank would cost as much, and tell as little
        conditions = [needed.condition for needed in frame.requirements[first_requirement:]]
        if isinstance(result, Maybe) and result.is_result:
            conditions.append(result.present)
        after = tuple(
            frame.slots[one.slot] if one is not arg and isinstance(one, Ref) else arg
            for one, arg in zip(given, args, strict=True)
        )
        return False not in map(truth, conditions), after

    def _arguments(self, ranks: Ranks, tried: int | None = None) -> Values:
        args = list(self._args)
        for number in self._open:
            tensor = as_data(self._frame, self._tensor(number, ranks.get(number)))
            if number not in self._optional:
                args[number] = tensor
            elif number == tried:
                args[number] = Maybe(True, tensor)
            else:
                args[number] = Maybe(condition_of(Input(f"{self._name(number)}.is_some()", declared=BOOL)), tensor)
        return tuple(args)

    def _tensor(self, number: int, rank: int | None) -> Tensor:
        name = self._name(number)
        dtype = Label(f"{name}.dtype()", None, TENTATIVE if self._is_tentative else 0, declared=DTYPE)
        if stated := self._stated.get(number):
            sizes = (size if isinstance(size, int) else Input(size, declared=USIZE) for size in stated.sizes)
            return Tensor(tuple(map(self._fixed, sizes)), dtype=stated.dtype or dtype)
        if rank is None:
            return Tensor(NO_RANK, dtype=dtype)
        open_sizes = (InputSize(name, axis, self._function, self._is_tentative) for axis in range(rank))
        return Tensor(tuple(map(self._fixed, open_sizes)), dtype=dtype)

    def _fixed(self, size: Size) -> Size:
        fixed = as_size(instantiate(self._frame, size)) if isinstance(size, Symbol) else size
        return int(fixed) if isinstance(fixed, int) else fixed

    def _in_the_past(self, leaf: Symbol) -> Symbol | None:
        if isinstance(leaf, InputSize) and leaf.axis > 0:
            return InputSize(leaf.parameter, leaf.axis, leaf.method, leaf.is_tentative, is_past=True)
        if isinstance(leaf, Input) and leaf in self._args and is_integer(leaf):
            return Input(f"past_{leaf.name}", declared=leaf.type)
        return None

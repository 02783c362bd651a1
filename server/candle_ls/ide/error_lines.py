"""From an error that candle gives in `forward` to the lines that can give it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..analysis.forward.digests import is_in_candle_nn
from ..analysis.forward.failures import Step
from ..analysis.forward.run_errors import RunError
from ..analysis.forward.shapes import TraceShapes
from ..analysis.forward.suspects import Likelihood, Suspect, suspects_in, tensors_of
from ..analysis.forward.trace import Scenario
from ..analysis.recording.record import Record, Spot, node_spot
from ..infer import Invocation
from ..project.definitions import Code
from .models import is_chosen

_MAX_OPERANDS = 4

_Callers = dict[tuple[Scenario, Invocation], list[Step]]


class ErrorLine(NamedTuple):
    record: Record
    suspect: Suspect
    step: Step  # the operation, or the call of the layer of candle-nn that makes it

    @property
    def spot(self) -> Spot:
        return _spot_of(self.step)

    @property
    def line(self) -> tuple[Path, int]:
        place = self.spot.place
        return place.file.path, place.line

    @property
    def chain(self) -> list[tuple[Code, Spot]]:
        """From the outermost call to this line, by one of the ways that lead here."""
        callers = (Step(call.caller, call.site) for call in self.step.call.chain() if call.caller)
        steps = [step for step in (self.step, *callers) if step.noted.node.end and not is_in_candle_nn(step.call.code)]
        return [(step.call.code, _spot_of(step)) for step in reversed(steps)]

    @property
    def operation(self) -> str:
        return self.suspect.operation.name.rpartition("::")[2]

    @property
    def operands(self) -> list[str]:
        words, scenario = self.record.traced().of(self.step.call.code), self.step.call.scenario
        return [words.tensor_text(tensor, scenario) for tensor in tensors_of(self.suspect.operation)[:_MAX_OPERANDS]]

    @property
    def description(self) -> str:
        fails = self.suspect.likelihood in (Likelihood.FAILS, Likelihood.FAILS_OTHERWISE)
        return f"{self.operation} {'fails on' if fails else 'of'} {' and '.join(self.operands)}"


def find_error(records: Iterable[Record], error: RunError, open_files: Collection[Path] = ()) -> list[ErrorLine]:
    """One for each line. Failures come first, then the models that the user is working on, then the closest matches."""
    lines = [line for record in records for line in _lines_of(record, record.traced(), error)]

    def order(line: ErrorLine) -> tuple[object, ...]:
        is_open = line.record.entry.module.file.path in open_files or line.line[0] in open_files
        return line.suspect.likelihood, not is_open, not is_chosen(line.record), -line.suspect.agreements

    firsts: dict[tuple[Path, int], ErrorLine] = {}
    for line in sorted(lines, key=order):
        firsts.setdefault(line.line, line)
    return list(firsts.values())


def _lines_of(record: Record, shapes: TraceShapes, error: RunError) -> Iterator[ErrorLine]:
    suspects = suspects_in(shapes.trace, error)
    callers: _Callers = defaultdict(list)
    for call in (call for scenario in shapes.trace.scenarios for call in scenario.calls) if suspects else ():
        for callee, noted, _ in call.digest.calls:
            callers[call.scenario, callee].append(Step(call, noted))
    for suspect in suspects:
        yield from (ErrorLine(record, suspect, step) for step in _outside_candle_nn(suspect.step, callers))


def _outside_candle_nn(first: Step, callers: _Callers) -> Iterator[Step]:
    """Equal layers share one invocation, so each of its callers is a place where it runs."""
    pending, seen = [first], set[Invocation]()
    for step in pending:
        call = step.call
        if step.noted.node.end and not is_in_candle_nn(call.code):
            yield step
        elif call.invocation not in seen:
            seen.add(call.invocation)
            pending += callers[call.scenario, call.invocation]


def _spot_of(step: Step) -> Spot:
    return node_spot(step.call.code, step.noted.node)

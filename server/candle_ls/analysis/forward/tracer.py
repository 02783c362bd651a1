"""Runs entries through their tensor code, with evaluators and remembered calls apart from those of loading."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ...infer import Evaluator, InputSize, Member, Members, Paths, Symbol, Tensor, World, factors_in, forward_library
from ...project.definitions import Code, Function
from ...project.workspace import Project
from ..recording.record import Record
from ..settings import Binding
from .lines import LineShape, line_shapes
from .shapes import TraceShapes
from .trace import Trace

_MAX_STEPS_KEPT = 300_000  # whose calls take about half a gigabyte


class Tracer:
    def __init__(self, project: Project, pause: Callable[[], None]) -> None:
        self.paths = Paths(Members(project.names.within_candle_nn()))
        self.marks_weights = False  # to be set before the first trace
        self.keeps_all = True  # an editor comes back to its traces, where a command goes through them once
        self._steps_kept = 0
        self._pause = pause
        self._unbound = self._evaluator(World())
        self._evaluators: dict[tuple[Function, Binding | None], list[Evaluator]] = {}
        self._current: dict[tuple[Function, Binding | None], TraceShapes] = {}
        self._earlier: dict[tuple[Function, Binding | None], TraceShapes] = {}
        self._lines: dict[Code, tuple[object, list[LineShape]]] = {}

    def _evaluator(self, world: World, peers: Iterable[Evaluator] = ()) -> Evaluator:
        return Evaluator(self.paths, forward_library(), world, self._pause, peers)

    def note_edit(self, functions: list[Function]) -> None:
        for function in functions:
            self.paths.forget(function)
            self._lines.pop(function, None)
        for evaluator in {self._unbound, *(one for own in self._evaluators.values() for one in own)}:
            evaluator.note_edit(function.item for function in functions)
        self._earlier |= self._current
        self._current = {}

    def lines_of(self, shapes: TraceShapes, code: Code) -> list[LineShape]:
        basis, kept = shapes.basis_of(code), self._lines.get(code)
        if kept is None or kept[0] != basis:
            kept = self._lines[code] = basis, line_shapes(shapes.of(code))
        return kept[1]

    def of_record(self, record: Record) -> TraceShapes:
        binding, world = record.binding, record.world
        if binding:
            world = replace(world, dtype=binding.dtype, inputs=binding.inputs, is_thorough=False)
        if self.marks_weights:
            world = replace(world, marks_weights=True)
        if record.trains:
            world = replace(world, trains=True)
        return self._traced(record.entry, binding, world)

    def of_function(self, function: Function) -> TraceShapes:
        """For one that no model leads to."""
        return self._traced(function, None, self._unbound.world)

    def symbols_set(self, record: Record) -> set[str]:
        """The names under which the binding's values reached the tensors."""
        fixed = self.of_record(record).trace.world.fixed
        used = {name for one in self._evaluators[record.entry, record.binding] for name in one.symbols_set}
        return {name for name, value in fixed.items() if any(fixed[other] is value for other in used)}

    def _traced(self, entry: Function, binding: Binding | None, world: World) -> TraceShapes:
        key = entry, binding
        if key not in self._current:
            if not self.keeps_all and self._steps_kept > _MAX_STEPS_KEPT:
                self._forget_unbound()
            old, used = [self._unbound, *self._evaluators.get(key, ())], list[Evaluator]()

            def run(world: World) -> TraceShapes:
                evaluator = next((one for one in old if one.world.is_same(world)), None)
                used.append(evaluator or self._evaluator(world, old))
                self._evaluators[key] = used + [one for one in old[1:] if one not in used]
                root, earlier = used[-1].run(entry), self._earlier.get(key)
                # What is said of training names lines, which any edit may move.
                if earlier and earlier.trace.is_of(root) and not world.trains:
                    return earlier
                return TraceShapes(Trace(entry, root, world, earlier.trace if earlier else None), earlier)

            shapes = run(world)
            if aliases := _aliases(shapes, world.fixed.keys() - used[0].symbols_set):
                shapes = run(replace(world, fixed={**world.fixed, **{own: world.fixed[name] for own, name in aliases}}))
            self._evaluators[key], self._current[key] = used, shapes
            self._earlier.pop(key, None)
            self._steps_kept += used[-1].budget.steps
        return self._current[key]

    def _forget_unbound(self) -> None:
        self._current = {key: shapes for key, shapes in self._current.items() if key[1]}
        self._evaluators = {key: used for key, used in self._evaluators.items() if key[1]}
        self._unbound, self._steps_kept = self._evaluator(World()), 0


def _aliases(shapes: TraceShapes, names: set[str]) -> list[tuple[str, str]]:
    """The symbols that are shown under these names, each with its own text."""
    found: dict[Symbol, str] = {}
    for code in shapes.trace.reached if names else ():
        function = shapes.of(code)
        for tensor, call, *_ in (one for sightings in function.lets.values() for one in sightings):
            for symbol in factors_in(tensor) if isinstance(tensor, Tensor) else ():
                if (
                    isinstance(symbol, (InputSize, Member))
                    and (name := function.size_text(symbol, call.scenario)) in names
                ):
                    found[symbol] = str(name)
    return [(symbol.text, name) for symbol, name in found.items()]

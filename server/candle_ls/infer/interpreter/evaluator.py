"""Runs entries in one world, and remembers every call so that an edit costs only what it changed."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...project.definitions import Adt, Function
from ...syntax import ir
from ..domain.arithmetic import is_opaque
from ..domain.show import show
from ..domain.structure import Unroll
from ..domain.values import UNSET, Closure, Pending, Struct, Sym, Type, Value
from ..library import models  # noqa: F401
from ..library.entry_arguments import entry_arguments
from ..library.serde.parsing import from_json, from_setting
from ..limits import MAX_CALL_DEPTH, MAX_PATIENT_STEPS, MAX_STEPS, STEPS_PER_STORED_TENSOR, OverLimit
from ..resolve.members import Members
from ..resolve.types import Types
from . import (
    expressions,
    iteration,  # noqa: F401
)
from .calls import call_function, invoke, result_of
from .conversion import coerce, default_of
from .events import CallKey, Invocation, Lost, Noted, Outcome, Prefix, Read, World
from .frame import Diverged, Frame
from .outcomes import conclude
from .patterns import match_pattern

_log = logging.getLogger(__name__)
_CHECK_EVERY = 256  # steps between two chances to interrupt


class Evaluator:
    """`pause` is called now and then, and may raise a BaseException to give up the work."""

    def __init__(self, types: Types, members: Members, world: World, pause: Callable[[], None]) -> None:
        self.types = types
        self.members = members
        self.world = world
        self.steps = 0
        self.speculates = True
        self.has_variables = False  # until a `Var` is made, no value needs to be searched for one
        self.running: Counter[object] = Counter()
        self.symbols_set: set[str] = set()
        self.loop_results: dict[object, tuple[Value, ...]] = {}
        self._pause = pause
        self._revision = 0
        self._depth = 0
        stored = sum(len(checkpoint.tensors) for checkpoint in set(world.checkpoints.values()))
        self._limit = self._most = MAX_STEPS + STEPS_PER_STORED_TENSOR * stored
        self._patience = MAX_PATIENT_STEPS
        self._next_check = 0
        self._calls: dict[CallKey, Invocation] = {}
        self._entries: dict[Function, Invocation] = {}

    def note_edit(self) -> None:
        """Some bodies changed. The calls that are still made are found again through their entries."""
        self._revision += 1
        self._calls = {}

    def run(self, entry: Function) -> Invocation:
        invocation = self._entries.setdefault(entry, Invocation(CallKey(entry, None)))
        for self.speculates in (True, False):
            self.steps, self._next_check, self._patience = 0, 0, MAX_PATIENT_STEPS
            try:
                self._refresh(invocation, None)
            except Unroll:
                if self.speculates:
                    continue
                self._give_up(invocation, "the passes of a loop cannot be told apart")
            except OverLimit as limit:
                self._give_up(invocation, limit.reason)
            except RecursionError:
                self._give_up(invocation, "the code is nested too deeply")
            except Exception as fault:
                _log.exception("fault in %s", entry.short_name)
                self._give_up(invocation, f"candle-ls failed here with {type(fault).__name__}; please report it")
            break
        return invocation

    def _give_up(self, invocation: Invocation, reason: str) -> None:
        head = ir.Located(0, len(invocation.code.item.head.rstrip()))
        invocation.events, invocation.requirements = [Noted((), (), head, Lost(reason, None))], []
        invocation.outcome, invocation.revision = Outcome(UNSET, True), self._revision

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps >= self._next_check:
            self._next_check = self.steps + _CHECK_EVERY
            self._pause()
            if self.steps > self._limit:
                raise OverLimit(f"the analysis stops after {self._most:,} steps", self.steps <= self._most)

    @contextmanager
    def allowance(self, steps: int | None) -> Iterator[None]:
        outer = self._limit
        self._limit = outer if steps is None else min(outer, self.steps + steps)
        try:
            yield
        finally:
            self._limit = outer

    def invocation(self, key: CallKey, caller: Frame) -> Invocation:
        invocation = self._calls.get(key)
        if invocation is None:
            invocation = self._calls[key] = Invocation(key)
        if invocation.revision != self._revision:
            self._refresh(invocation, caller)
        return invocation

    def _refresh(self, invocation: Invocation, caller: Frame | None) -> None:
        if invocation.revision == self._revision:
            return
        if self._depth >= MAX_CALL_DEPTH:
            raise OverLimit(f"calls are nested more than {MAX_CALL_DEPTH} deep")
        key = invocation.key
        running = key.closure.node if key.closure else key.code if key.args is not None else None
        self._depth += 1
        self.running[running] += 1
        try:
            if not self._still_holds(invocation):
                for callee, _ in invocation.calls:
                    self._calls.setdefault(callee.key, callee)
                invocation.texts, invocation.changed = [], self._revision
                self._evaluate(invocation, caller)
        finally:
            self._depth -= 1
            self.running[running] -= 1
        invocation.revision = self._revision

    def _still_holds(self, invocation: Invocation) -> bool:
        if not invocation.texts or any(item.body is not text for item, text in invocation.texts):
            return False
        for callee, outcome in invocation.calls:
            try:
                self._refresh(callee, None)
            except (Unroll, OverLimit):
                return False
            if callee.outcome is not outcome and callee.outcome != outcome:
                return False
            invocation.changed = max(invocation.changed, callee.changed)
        return True

    def _evaluate(self, invocation: Invocation, caller: Frame | None) -> None:
        frame = self._evaluate_once(invocation, caller, False)
        shapes = (noted.event.shape or () for noted in frame.events if type(noted.event) is Read)
        if frame.gave_up and self.world.is_thorough and any(is_opaque(one) for shape in shapes for one in shape):
            steps, self.steps, self._next_check = self.steps, self._limit - self._patience, -MAX_PATIENT_STEPS
            try:
                self._evaluate_once(invocation, caller, True)
            except OverLimit:
                pass  # the first result stands
            finally:
                self._patience, self.steps, self._next_check = self._limit - self.steps, steps, 0

    def _evaluate_once(self, invocation: Invocation, caller: Frame | None, is_patient: bool) -> Frame:
        key = invocation.key
        frame = Frame(self, key.code, key.generics, key.depth)
        frame.is_patient = is_patient
        self.spend(1)
        try:
            try:
                value = frame.catch("return", (None,), lambda: self._enter(frame, key))
                conclude(invocation, frame, value, self._changed(frame, key))
            except Diverged as end:
                conclude(invocation, frame, None, (), end.panics)
        except (Unroll, OverLimit):
            if caller:  # the caller's result depends on this having been given up
                caller.calls += frame.calls
                caller.texts += frame.texts
            raise
        invocation.calls, invocation.texts, invocation.needs = frame.calls, frame.texts, None
        return frame

    def _enter(self, frame: Frame, key: CallKey) -> Value:
        code, closure = key.code, key.closure
        head = ir.Located(0, len(code.item.head.rstrip()))
        if key.args is None:
            assert isinstance(code, Function)
            return result_of(frame, invoke(frame, head, code, entry_arguments(frame, head, code), ()))
        if closure:
            for slot, value in zip(closure.node.captures, closure.captured, strict=True):
                frame.slots[slot] = value
        for pattern, arg in zip((closure.node if closure else code.body).parameters, key.args, strict=False):
            match_pattern(frame, pattern, arg)
            if type(pattern) is ir.Bind and expressions.is_builder(arg):
                frame.note(head, Prefix(arg, slot=pattern.slot))
        if code.body.broken and not closure:
            frame.note(head, Lost("an unfinished line", None, quiet=True))
        value = frame.eval(closure.node.body if closure else code.body.value)
        if closure or not isinstance(code, Function):
            return value
        return coerce(frame, head, value, self.types.signature(code, key.generics)[-1])

    @staticmethod
    def _changed(frame: Frame, key: CallKey) -> tuple[Value, ...]:
        code, closure = key.code, key.closure
        if not closure:
            if key.args is None or not isinstance(code, Function):
                return ()
            is_mutable = any(parameter.type.mutable for parameter in code.signature.parameters)
            if not is_mutable and not any(type(arg) is Closure and arg.node.writes for arg in key.args):
                return ()
        patterns = (closure.node if closure else code.body).parameters
        parameters = tuple(frame.slots[pattern.slot] if type(pattern) is ir.Bind else UNSET for pattern in patterns)
        return parameters + tuple(frame.slots[slot] for slot in closure.node.captures) if closure else parameters

    # What the lower modules need from the higher ones.

    def fixed(self, frame: Frame, symbol: Sym) -> Value:
        """The value that the user set for a symbol, or None."""
        setting = self.world.fixed.get(show(symbol))
        if setting is None or symbol.op == "inner":
            return None
        self.symbols_set.add(show(symbol))
        return from_setting(frame, setting, symbol)

    def resolved(self, frame: Frame, node: ir.Located, pending: Pending, declared: Type) -> Value:
        if pending.how == "deserializer" or declared.head == "_":
            return pending
        return (
            default_of(frame, node, declared) if pending.how == "default" else from_json(frame, node, pending, declared)
        )

    def dereferenced(self, frame: Frame, value: Value) -> Value:
        """By the user's `Deref`, or None."""
        head = value.kind if type(value) is Struct else None
        for function in self.members.find(head, "deref", frame.code.module.crate) if isinstance(head, Adt) else ():
            if isinstance(function, Function):
                return call_function(frame, ir.Located(0, 0), function, (value,))
        return None

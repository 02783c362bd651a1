"""Runs entries in one world, and remembers every call so that an edit costs only what it changed.

Invariant: an invocation's outcome depends only on its key, on the texts that it lists and on the outcomes of its calls.
After an edit it is evaluated again only if one of those differs, so a change that leaves an outcome as it was goes no
further up.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace

from ...project.definitions import Function
from ...syntax import ir
from ...syntax.outline import Item
from ..domain.conditions import forget_combinations
from ..domain.rust_types import Type
from ..domain.symbols import UNSET, Payload, Symbol, Unroll, is_opaque
from ..domain.values import Pending, Struct, Value, Values
from ..limits import MAX_CALL_DEPTH, MAX_FORWARD_STEPS, MAX_STEPS, STEPS_PER_STORED_TENSOR, OverLimit
from ..resolve.paths import Paths
from .budget import Budget
from .builtins import BuiltinCall, Library
from .calls import call_value
from .conversion import coerce
from .events import CallKey, GuardedEvent, Invocation, Lost, Outcome, Read, World
from .frame import Diverged, Frame
from .memo import Memo
from .methods import call_method
from .outcomes import conclude
from .patterns import match_pattern
from .rules import RULES
from .statements import note_builder
from .table import Builtin

_log = logging.getLogger(__name__)


class Evaluator:
    """It shares the memo of any of its `peers` whose world differs only in the builders that an entry is given."""

    def __init__(
        self, paths: Paths, library: Library, world: World, pause: Callable[[], None], peers: "Iterable[Evaluator]" = ()
    ) -> None:
        self.paths = paths
        self.members = paths.members
        self.types = paths.types
        self.world = world
        self.follows_tensors = library.follows_tensors
        self.rules = RULES | {kind: wrap(RULES[kind]) for kind, wrap in library.around_rules.items()}
        stored = sum(len(checkpoint.tensors) for checkpoint in set(world.checkpoints.values()))
        most_steps = MAX_FORWARD_STEPS if self.follows_tensors else MAX_STEPS
        self.budget = Budget(most_steps + STEPS_PER_STORED_TENSOR * stored, pause)
        self.speculates = True
        self.running: dict[object, int] = defaultdict(int)
        self.loop_results: dict[Hashable, Values] = {}
        self._library = library
        alike = (peer._memo for peer in peers if peer.world.is_same(replace(world, given=peer.world.given)))
        self._memo: Memo = next(alike, None) or Memo()
        self._edits = self._memo.edits
        self.symbols_set = self._memo.symbols_set
        self._depth = 0
        self._entries: dict[Function, Invocation] = {}

    def note_edit(self, items: Iterable[Item]) -> None:
        """Their bodies changed."""
        self._memo.note_edit(items)
        self.loop_results = {}

    def run(self, entry: Function) -> Invocation:
        invocation = self._entries.setdefault(entry, Invocation(CallKey(entry, None)))
        for self.speculates in (True, False):
            self.budget.reset()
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
        forget_combinations()
        return invocation

    def _give_up(self, invocation: Invocation, reason: str) -> None:
        head = ir.Located(0, len(invocation.code.item.head.rstrip()))
        invocation.events, invocation.requirements = [GuardedEvent((), (), head, Lost(reason, None))], []
        invocation.outcome, invocation.revision = Outcome(UNSET, True), self._edits.revision

    def invocation(self, key: CallKey, caller: Frame) -> Invocation:
        invocation = self._memo.invocation(key)
        self._refresh(invocation, caller)
        return invocation

    def _refresh(self, invocation: Invocation, caller: Frame | None) -> None:
        if invocation.revision == self._edits.revision:
            return
        if invocation.texts and not invocation.reads & self._edits.since(invocation.revision):
            invocation.revision = self._edits.revision
            return
        if self._depth >= MAX_CALL_DEPTH:
            raise OverLimit(f"calls are nested more than {MAX_CALL_DEPTH} deep")
        key = invocation.key
        running = key.closure.node if key.closure else key.code if key.args is not None else None
        self._depth += 1
        self.running[running] += 1
        try:
            if not self._still_holds(invocation):
                self._memo.keep_calls_of(invocation)
                invocation.texts, invocation.changed = [], self._edits.revision
                old_value = invocation.outcome.value
                self._evaluate(invocation, caller)
                _keep_if_equal(invocation, old_value)
        finally:
            self._depth -= 1
            self.running[running] -= 1
        reads = 0
        for item, _ in invocation.texts:
            reads |= self._edits.bit_of(item)
        for callee, _ in invocation.calls:
            reads |= callee.reads
        invocation.reads, invocation.revision = reads, self._edits.revision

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
        if frame.gave_up and self.world.is_thorough:
            shapes = (event.shape or () for *_, event in frame.events if isinstance(event, Read))
            if any(is_opaque(dimension) for shape in shapes for dimension in shape):
                with self.budget.patiently():
                    self._evaluate_once(invocation, caller, True)

    def _evaluate_once(self, invocation: Invocation, caller: Frame | None, is_patient: bool) -> Frame:
        frame = Frame(self, invocation.key, is_patient)
        self.budget.spend(1)
        try:
            try:
                conclude(invocation, frame, self._result(frame))
            except Diverged as end:
                conclude(invocation, frame, None, end.panics)
        except (Unroll, OverLimit):
            if caller:  # the caller's result depends on this having been given up
                caller.calls += frame.calls
                caller.texts += frame.texts
            raise
        invocation.calls, invocation.texts = frame.calls, frame.texts
        return frame

    def _result(self, frame: Frame) -> Value:
        code, args, closure = frame.code, frame.key.args, frame.key.closure
        head = ir.Located(0, len(code.item.head.rstrip()))
        if args is None:
            assert isinstance(code, Function)
            return self._library.enter(frame, head, code)
        if closure:
            frame.slots.update(zip(closure.node.captures, closure.captured, strict=True))
        for pattern, arg in zip((closure.node if closure else code.body).parameters, args, strict=False):
            match_pattern(frame, pattern, arg)
            note_builder(frame, head, pattern, arg)
        if code.body.broken and not closure:
            frame.note(head, Lost("an unfinished line", None, quiet=True))
        body = closure.node.body if closure else code.body.value
        value = frame.catch("return", (None,), lambda: frame.eval(body))
        if closure:
            written = closure.node.types[-1]
            return coerce(frame, head, value, frame.resolve(written, closure.node.scope)) if written else value
        return coerce(frame, head, value, self.types.result(code, frame.generics))

    def call(self, frame: Frame, node: ir.Located, callee: Value, args: Values) -> Value:
        return call_value(frame, node, callee, args)

    def call_method(self, frame: Frame, node: ir.Located, name: str, receiver: Value, args: Values) -> Value:
        return call_method(BuiltinCall(frame, node, name), receiver, args)

    def builtin(self, family: str, name: str) -> Builtin | None:
        return self._library.builtins.get((family, name))

    def fixed(self, frame: Frame, symbol: Symbol) -> Value | None:
        """The value that the user set for a symbol."""
        setting = self.world.fixed.get(symbol.text) if self.world.fixed else None
        if setting is None or isinstance(symbol, Payload):
            return None
        self.symbols_set.add(symbol.text)
        return self._library.from_setting(frame, setting, symbol)

    def settle(self, frame: Frame, node: ir.Located, pending: Pending, declared: Type) -> Value:
        return self._library.settlers[pending.how](frame, node, pending, declared)


def _keep_if_equal(invocation: Invocation, old_value: Value) -> None:
    """A model that is still the same object is found in the memo with no comparison of its parts."""
    if isinstance(old_value, Struct) and old_value == invocation.outcome.value:
        invocation.outcome = invocation.outcome._replace(value=old_value)

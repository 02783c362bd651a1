"""`collect`, into whatever type is asked of it."""

from ....syntax import ir
from ....syntax.declarations import TUPLE
from ...domain.comparison import as_condition, as_maybe
from ...domain.conditions import conj, disj, negate
from ...domain.containers import items_of, shuffled, table_of
from ...domain.formatting import formatted
from ...domain.joins import map_choices
from ...domain.rust_types import MAPS, SETS, VEC, Type, head_of
from ...domain.symbols import UNSET
from ...domain.text import concat
from ...domain.values import UNIT, Maybe, Pending, Repeated, Seq, Value, children_of
from ...interpreter.builtins import BuiltinCall
from ...interpreter.conversion import settled_as
from ...interpreter.frame import Frame
from ...interpreter.iteration import collected, drive, pushed, staged
from ...interpreter.loops import Loop, is_not_empty
from ...interpreter.parts import field_of, opened
from ...interpreter.places import escape, load, plain, store, unknown_from
from ...interpreter.table import Builtins
from ...interpreter.views import has_effects
from ...resolve.types import is_concrete
from .adaptors import iterator_of

BUILTINS = Builtins()


@BUILTINS.method("iterator", "collect", "collect_vec")
@BUILTINS.function("*::from_iter")
def _collect(call: BuiltinCall, source: Value) -> Value:
    frame, iterator = call.frame, iterator_of(call, source)
    target = VEC if call.name == "collect_vec" else call.generic or call.owner or call.expected
    stops_early = head_of(target) == "Option" or (head_of(target) == "Result" and not call.propagates)
    items = until_absent(call, iterator) if stops_early else collected(frame, call.node, iterator)

    def into(one: Value) -> Value:
        first = next(iter(children_of(one)), None)
        if target is None and call.propagates and isinstance(first, Maybe) and first.is_result:
            return _into(frame, call.node, one, Type("Result"))
        return _into(frame, call.node, one, target)

    return frame.each_choice(items, into)


def until_absent(call: BuiltinCall, source: Value) -> Value:
    """The items up to the first that is certain to be `None` or an error. Reads after one that may fail still count."""
    frame, iterator = call.frame, staged(source)
    if not has_effects(iterator.stages):
        return collected(frame, call.node, iterator)
    items = frame.new_cell(Seq(()))
    label = f"collect {items.slot}"

    def push(item: Value) -> None:
        store(frame, items, map_choices(lambda old: pushed(frame, call.node, old, item), load(frame, items)))
        maybe = as_maybe(item)
        goes_on = maybe.present is not False if maybe.is_result else maybe.present
        frame.branch(goes_on, tuple, lambda: frame.leave("break", label))

    def run() -> Value:
        drive(frame, Loop(call.node, appended=frozenset({items.slot})), iterator, push)
        return UNIT

    frame.catch("break", (label,), run)
    return frame.slots.pop(items.slot)


def settle(frame: Frame, node: ir.Located, pending: Pending, declared: Type) -> Value:
    return frame.each_choice(pending.source, lambda items: _into(frame, node, items, declared))


def _into(frame: Frame, node: ir.Located, items: Value, target: Type | None) -> Value:
    if target is None or not is_concrete(target):
        return Pending("collect", items)
    head = target.head
    if head in ("Result", "Option"):
        maybe = transposed(frame, items)
        inner = UNSET if maybe.present is False else _into(frame, node, maybe.value, target.arg(0))
        return Maybe(maybe.present, inner, head == "Result", target.arg(0))
    if head == "Vec":
        return settled_as(frame, node, items, target)
    if head in MAPS or head in SETS:
        return as_table(frame, node, items, target)
    if target == Type(TUPLE):
        return UNIT
    if head == TUPLE and len(target.args) == 2:
        return tuple(_into(frame, node, _column(frame, items, str(at)), part) for at, part in enumerate(target.args))
    known = items_of(items)
    if head == "String" and known is not None:
        return map_choices(lambda *parts: concat(map(formatted, parts)), *(plain(frame, item) for item in known))
    return unknown_from(frame, node, (items,), "a collection that is not followed", target)


def as_table(frame: Frame, node: ir.Located, items: Value, target: Type) -> Value:
    known, is_set = items.items if isinstance(items, Seq) else items_of(items), target.head in SETS
    entries: dict[Value, Value] = {}
    for item in known or ():
        key, value = (item, UNIT) if is_set else (field_of(frame, item, "0"), field_of(frame, item, "1"))
        key = plain(frame, settled_as(frame, node, key, target.arg(0)))
        entries[key] = settled_as(frame, node, value, target.arg(1))
    # Of two values for one key the later stays, and a `HashMap` does not say which that is.
    is_arbitrary = isinstance(items, Seq) and items.is_shuffled and not is_set and len(entries) < len(items.items)
    table = None if known is None or is_arbitrary else table_of(entries, is_set, str(target.head).startswith("Hash"))
    return table or unknown_from(frame, node, (items,), "a map whose keys are not known", target)


def transposed(frame: Frame, items: Value) -> Maybe:
    if isinstance(items, Seq):
        maybes = [opened(frame, item) for item in items.items]
        return Maybe(conj(maybe.present for maybe in maybes), items.rebuild(tuple(maybe.value for maybe in maybes)))
    if isinstance(items, Repeated):
        maybe = opened(frame, items.item)
        return Maybe(disj([negate(is_not_empty(items.index)), maybe.present]), Repeated(items.index, maybe.value))
    return Maybe(as_maybe(items).present, items)


def _column(frame: Frame, pairs: Value, name: str) -> Value:
    if isinstance(pairs, (Seq, Repeated)):
        return pairs.rebuild(tuple(field_of(frame, pair, name) for pair in pairs.children))
    return field_of(frame, pairs, name)


def _as_asked(call: BuiltinCall, halves: tuple[Value, Value]) -> Value:
    asked = (
        Type(TUPLE, call.generics[-2:]) if call.generics[1:] else call.expected or Type(TUPLE, call.generics[:1] * 2)
    )
    return tuple(_into(call.frame, call.node, half, asked.arg(at)) for at, half in enumerate(halves))


@BUILTINS.method("iterator", "unzip")
def _unzip(call: BuiltinCall, source: Value) -> Value:
    frame = call.frame
    pairs = collected(frame, call.node, iterator_of(call, source))
    return frame.each_choice(pairs, lambda one: _as_asked(call, (_column(frame, one, "0"), _column(frame, one, "1"))))


@BUILTINS.method("iterator", "partition")
def _partition(call: BuiltinCall, source: Value, test: Value) -> Value:
    items = collected(call.frame, call.node, iterator_of(call, source))
    answers = [as_condition(call.call(test, item)) for item in items.items] if isinstance(items, Seq) else None
    if not isinstance(items, Seq) or answers is None or not all(isinstance(answer, bool) for answer in answers):
        escape(call.frame, call.node, (items, test), "`partition`")
        return call.unknown()
    pairs = list(zip(items.items, answers, strict=True))
    kept, dropped = (
        shuffled((item for item, answer in pairs if answer is side), items.is_shuffled) for side in (True, False)
    )
    return _as_asked(call, (kept, dropped))

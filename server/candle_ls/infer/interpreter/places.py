"""Places: what a `&mut` points to, and reading and writing there.

Invariant: values are immutable, so a write rebuilds the slot at the root of its place. Whatever is handed to code that
is not followed is forgotten at once. That is enough, since nothing else can read it while the `&mut` lives.
"""

from ...project.definitions import Adt
from ...syntax import ir
from ..domain.arithmetic import is_bool
from ..domain.comparison import as_maybe
from ..domain.containers import items_of, length_of
from ..domain.joins import map_choices
from ..domain.list_types import numeric_type
from ..domain.numbers import is_int
from ..domain.rust_types import Type, head_of
from ..domain.symbols import (
    HAS_BUILDER,
    HAS_REFS,
    HAS_VARIABLE,
    UNSET,
    Item,
    LoopIndex,
    Symbol,
    Unknown,
    is_opaque,
    refuse_speculation,
)
from ..domain.values import (
    UNIT,
    Builder,
    Captured,
    Choice,
    Closure,
    Focused,
    Maybe,
    Pending,
    Range,
    Ref,
    Repeated,
    Root,
    Seq,
    Shared,
    Step,
    Struct,
    Table,
    Tensor,
    Value,
    Values,
    builders_in,
    children_of,
    flags_of,
    map_children,
    refs_in,
    walk,
)
from ..resolve.inference import type_of
from ..resolve.types import TENSORS
from .events import Lost, Training
from .frame import ESCAPED, NOWHERE, Frame
from .parts import expanded, part_of


def is_place(value: Value) -> bool:
    return isinstance(value, Ref) or (isinstance(value, Choice) and any(map(is_place, value.children)))


def extended(place: Value, step: Step) -> Value:
    if isinstance(place, Ref):
        return place.then(step)
    return map_choices(lambda one: one.then(step) if isinstance(one, Ref) else UNSET, place)


def load(frame: Frame, place: Value) -> Value:
    """What is no reference stands for itself, as a shared borrow does."""
    if place is ESCAPED:
        return frame.volatile(NOWHERE, ESCAPED.reason)
    if not isinstance(place, Ref):
        return map_choices(lambda one: load(frame, one), frame.narrowed(place)) if is_place(place) else place
    value = frame.slots.get(place.slot, UNSET)
    if value is ESCAPED:
        value = frame.volatile(NOWHERE, ESCAPED.reason)
    for step in place.path:
        value = part_of(frame, value, step)
    return frame.narrowed(value)


def followed(frame: Frame, place: Value) -> tuple[Value, Value]:
    """The last place in a chain of references, and what it holds."""
    value = load(frame, place)
    while is_place(value):
        place, value = value, load(frame, value)
    return place, value


def plain(frame: Frame, value: Value) -> Value:
    """As an operator or a built-in takes it: behind no reference, and with a conversion that changes nothing done."""
    kind = type(value)
    if kind is not Ref and kind is not Pending and kind is not Choice:
        return value
    if isinstance(value, Ref):
        return plain(frame, load(frame, value))
    if isinstance(value, Pending):
        if value.how != "into" or not _converts_to_itself(value.source):
            return value
        return int(value.source) if is_int(value.source) else value.source  # its new type is not known
    assert isinstance(value, Choice)
    is_plain = not any(isinstance(one, (Ref, Pending)) for one in value.alternatives)
    return value if is_plain else map_choices(lambda one: plain(frame, one), value)


def _converts_to_itself(value: Value) -> bool:
    declared = type_of(value)
    return not is_bool(value) and not isinstance(head_of(declared), Adt) and head_of(declared) != "f32"


def frozen(frame: Frame, value: Value) -> Value:
    """With what each reference inside it points to, for a use that only looks."""
    if not flags_of(value) & HAS_REFS:
        return value
    if isinstance(value, Shared):
        return frame.volatile(NOWHERE, "the content of a shared cell")
    if isinstance(value, (Ref, Captured)):
        return frozen(frame, load(frame, value) if isinstance(value, Ref) else value.place)
    return map_children(value, lambda child: frozen(frame, child))


def reachable(frame: Frame, values: Values) -> Values:
    """The values, and all that their references lead to."""
    if not flags_of(values) & HAS_REFS:
        return values
    found, seen = list(values), set[Ref]()
    for value in found:
        for ref in refs_in(value):
            if ref not in seen:
                seen.add(ref)
                found.append(load(frame, ref))
    return tuple(found)


def store(frame: Frame, place: Value, value: Value) -> None:
    if isinstance(place, Choice):

        def store_in(one: Value) -> Value:
            store(frame, one, value)
            return UNIT

        frame.each_choice(place, store_in)
    elif isinstance(place, Ref) and (root := frame.slots.get(place.slot, UNSET)) is not ESCAPED:
        frame.slots[place.slot] = _replaced(frame, root, place.path, value)
    else:
        escape(frame, NOWHERE, (value,), "a place that is not followed")


def _replaced(frame: Frame, base: Value, path: tuple[Step, ...], value: Value) -> Value:
    if not path:
        return value
    step = path[0]
    if isinstance(base, Choice) or isinstance(step.key, Choice):
        return map_choices(
            lambda one, key: _replaced(frame, one, (step._replace(key=key), *path[1:]), value), base, step.key
        )
    if isinstance(base, Struct) and step.variant not in (None, base.variant):
        return base
    if isinstance(base, Symbol) and isinstance(adt := head_of(base.type), Adt) and "" in adt.variants:
        base = expanded(frame, base)
    part = _replaced(frame, part_of(frame, base, step), path[1:], value) if path[1:] else value
    rebuilt = _with_part(base, step, part)
    if rebuilt is not None:
        return rebuilt
    reason = (
        f"a value whose `{step.key}` is changed"
        if step.kind == "field"
        else "a list or a map that is changed at a place that is not known"
    )
    escape(frame, NOWHERE, (value,), reason)
    rest = forgotten(frame, base, reason)
    if isinstance(base, (Seq, Repeated)) and isinstance(rest, Symbol) and rest.type:  # its length stays
        index = LoopIndex("i", 0, length_of(base), -1)
        written = None if isinstance(step.key, Range) else numeric_type(part)
        return Repeated(index, Item(rest, index, declared=written or rest.type.arg(0)))
    return rest


def _with_part(base: Value, step: Step, part: Value) -> Value | None:
    key = step.key
    if isinstance(base, Focused) and key == base.index:
        return Focused(base.index, part, base.whole)
    refuse_speculation(key)
    if step.kind == "payload":
        return as_maybe(base).rebuild((part,))
    if isinstance(base, Struct) and isinstance(key, str) and key in base.names:
        return base.replace(key, part)
    if isinstance(base, tuple) and isinstance(key, str) and key.isdecimal():
        return _spliced(base, int(key), part)
    if isinstance(base, Table):
        return base.rebuild(_spliced(base.values, base.keys.index(key), part)) if key in base.keys else None
    items = items_of(base) if step.kind == "item" else None
    if items is not None and isinstance(key, int) and 0 <= key < len(items):
        return Seq(_spliced(items, key, part))
    if items is not None and isinstance(key, Range) and isinstance(key.start, int) and not isinstance(key.end, Symbol):
        inner = items_of(part)
        return None if inner is None else Seq((*items[: key.start], *inner, *items[key.start + len(inner) :]))
    return None


def _spliced(items: Values, at: int, item: Value) -> Values:
    return (*items[:at], item, *items[at + 1 :])


def new_shared(frame: Frame, kind: str, content: Value, is_counted: bool = False) -> Shared:
    """A cell for tensors or for another crate's state, such as a cache, is not followed: loading never needs it."""
    declared = type_of(content)
    is_idle = is_opaque(content) or (
        declared is not None and frame.evaluator.types.holds(Type(declared.head)) & TENSORS
    )
    if is_idle and not frame.evaluator.follows_tensors and not flags_of(content) & (HAS_BUILDER | HAS_VARIABLE):
        forget(frame, content, ESCAPED.reason)
        return Shared(kind, ESCAPED, is_counted)
    return Shared(kind, frame.new_cell(content), is_counted)


def uncounted(value: Value) -> Value:
    """A cell that is no longer known to be seen through its `Rc`."""
    if isinstance(value, Shared):
        return Shared(value.kind, value.place)
    return map_children(value, uncounted) if isinstance(value, (Choice, Maybe)) and value.flags & HAS_REFS else value


def forgotten(frame: Frame, value: Value, reason: str) -> Value:
    """What is left of a value after code that is not followed may have changed it."""
    if isinstance(value, Builder):
        return Builder("map", Root("edited", site=value.root.site)) if value.api == "map" else value
    if isinstance(value, (Ref, Shared, Closure)) or (isinstance(value, Tensor) and value.variable is not None):
        return value
    if isinstance(value, Choice):
        return map_choices(lambda one: forgotten(frame, one, reason), value)
    if isinstance(value, (Struct, tuple)) and flags_of(value) & (HAS_BUILDER | HAS_REFS):
        return map_children(value, lambda part: forgotten(frame, part, reason))
    if isinstance(value, Maybe) and value.flags & HAS_BUILDER:
        present = as_maybe(frame.unknown(NOWHERE, reason)).present
        return Maybe(present, forgotten(frame, value.value, reason), value.is_result)
    return Unknown(reason, frame.fresh_identity(), declared=type_of(value))


def forget(frame: Frame, value: Value, reason: str, seen: set[Ref] | None = None) -> None:
    """All that can be written through it is unknown from here on."""
    if not flags_of(value) & HAS_REFS:
        return
    seen = set() if seen is None else seen
    if isinstance(value, Ref):
        if value not in seen:
            seen.add(value)
            content = load(frame, value)
            forget(frame, content, reason, seen)
            store(frame, value, forgotten(frame, content, reason))
        return
    for child in children_of(value):
        forget(frame, child, reason, seen)
    for cell in refs_in(value) if isinstance(value, Shared) else ():
        if not flags_of(frame.slots.get(cell.slot, UNSET)) & HAS_BUILDER:
            frame.slots[cell.slot] = ESCAPED


def give_up_for_good(frame: Frame, node: ir.Located, value: Value, taker: str) -> None:
    """For references that are written through at a time that is not followed."""
    escape(frame, node, (value,), taker)
    frame.slots.update(dict.fromkeys((ref.slot for ref in refs_in(value)), ESCAPED))


def note_lost(frame: Frame, node: ir.Located, values: Values, taker: str, quiet: bool = False) -> None:
    """Notes the builders that go where they are not followed."""
    if flags_of(values) & (HAS_BUILDER | HAS_REFS):
        builders = tuple(dict.fromkeys(builders_in(reachable(frame, values))))
        if builders:
            frame.note(node, Lost(f"a builder goes into {taker}", builders, quiet))


def note_variables(frame: Frame, values: Values) -> None:
    """A `Var` that goes into a list or into code that is not followed may reach an optimizer."""
    for tensor in walk(values, HAS_VARIABLE):
        if isinstance(tensor, Tensor) and tensor.is_var:
            frame.note(NOWHERE, Training("escape", tensor.variable))


def escape(frame: Frame, node: ir.Located, values: Values, taker: str, quiet: bool = False) -> None:
    """For values that go where they are not followed."""
    note_lost(frame, node, values, taker, quiet)
    forget(frame, values, f"a value that is changed by {taker}")


def unknown_from(
    frame: Frame, node: ir.Located, values: Values, taker: str, declared: Type | None = None, quiet: bool = False
) -> Unknown:
    """The result of something that takes these values and is not followed."""
    escape(frame, node, values, taker, quiet)
    return frame.unknown(node, taker, declared)

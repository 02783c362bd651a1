"""What makes an iterator, and what makes one of another."""

from ...domain.comparison import ordered
from ...domain.conditions import conj
from ...domain.rust_types import head_of
from ...domain.symbols import HAS_REFS, Symbol
from ...domain.values import UNIT, BuiltinRef, Generator, Iter, Range, Repeated, Seq, Stage, Value, flags_of
from ...interpreter.builtins import BuiltinCall
from ...interpreter.cloning import is_same_as_its_clones
from ...interpreter.iteration import collected, into_iterator, staged
from ...interpreter.places import note_variables
from ...interpreter.table import Builtins

BUILTINS = Builtins()
_WITH_FUNCTION = ("map", "filter", "filter_map", "flat_map", "take_while", "skip_while", "map_while", "inspect")
_WITH_COUNT = ("skip", "take", "step_by", "windows", "chunks", "chunks_exact")
_MAKING_ITEMS = ("map", "filter_map", "flat_map", "map_while", "scan")


def iterator_of(call: BuiltinCall, source: Value, advances: bool = False) -> Value:
    """The receiver. Where it outlives the call, as behind a `&mut`, its items are taken from it one at a time."""
    if isinstance(source, (Iter, Range)) and call.place is not None and (call.is_borrowed or advances):
        return Iter(Generator("next", call.place))
    return source


@BUILTINS.method("iterator untyped", "iter", "par_iter", "into_par_iter", "peekable", "fuse")
def _iterate(call: BuiltinCall, source: Value) -> Value:
    return staged(iterator_of(call, source))


@BUILTINS.method("iterator untyped", "into_iter", "iter_mut")
def _iterate_in_place(call: BuiltinCall, source: Value) -> Value:
    if call.name == "into_iter" and not call.is_borrowed:
        return staged(source)
    return staged(call.frame.each_choice(call.borrow(source), lambda one: into_iterator(call.frame, call.node, one)))


@BUILTINS.method("iterator", "by_ref")
def _by_ref(call: BuiltinCall, source: Value) -> Value:
    return call.borrow(source)


@BUILTINS.method(
    "iterator", "progress", "progress_with", "progress_count", "progress_with_style", "tqdm", takes="whole"
)
def _with_progress_bar(call: BuiltinCall, source: Value, bar: Value = UNIT) -> Value:
    """indicatif and tqdm hand every item on."""
    return staged(iterator_of(call, source))


@BUILTINS.method("iterator", "cloned", "copied")
def _cloned(call: BuiltinCall, source: Value) -> Value:
    iterator = iterator_of(call, source)
    if not flags_of(iterator) & HAS_REFS and (call.name == "copied" or _clones_plainly(call, iterator)):
        return iterator
    return staged(iterator, Stage("map", BuiltinRef("Clone::clone")))


def _clones_plainly(call: BuiltinCall, iterator: Value) -> bool:
    """A closure may give items that the source does not hold."""
    has_functions = isinstance(iterator, Iter) and any(stage.name in _MAKING_ITEMS for stage in iterator.stages)
    return not has_functions and is_same_as_its_clones(call.frame, call.node, iterator)


@BUILTINS.method("iterator", "enumerate", "rev", "flatten", "cycle")
def _adapt(call: BuiltinCall, source: Value) -> Value:
    return staged(iterator_of(call, source), Stage(call.name))


@BUILTINS.method("iterator", *_WITH_FUNCTION, *_WITH_COUNT)
@BUILTINS.method("iterator", "zip", "chain", takes="references")
def _adapt_with(call: BuiltinCall, source: Value, argument: Value) -> Value:
    if call.name in ("step_by", "windows", "chunks", "chunks_exact") and argument == 0:
        call.frame.fail(call.node, f"`{call.name}` is given 0", panics=True)
    adapted = staged(iterator_of(call, source), Stage(call.name, argument))
    is_array = isinstance(source, (Seq, Repeated)) or (isinstance(source, Symbol) and head_of(source.type) == "Vec")
    return collected(call.frame, call.node, adapted) if is_array and call.name == "map" else adapted


@BUILTINS.method("iterator", "scan")
def _scan(call: BuiltinCall, source: Value, initial: Value, step: Value) -> Value:
    return staged(iterator_of(call, source), Stage("scan", (call.frame.new_cell(initial), step)))


@BUILTINS.function("std::once", takes="references")
def _once(call: BuiltinCall, item: Value) -> Value:
    note_variables(call.frame, (item,))
    return Iter(Seq((item,)))


@BUILTINS.function("std::empty")
def _empty(call: BuiltinCall) -> Value:
    return Iter(Seq(()))


@BUILTINS.function("std::repeat", "std::repeat_n", takes="whole")
def _repeat(call: BuiltinCall, item: Value, count: Value | None = None) -> Value | None:
    if not is_same_as_its_clones(call.frame, call.node, item):
        return None
    endless = Iter(Seq((item,)), (Stage("cycle"),))
    return endless if count is None else staged(endless, Stage("take", count))


@BUILTINS.function("std::iter::from_fn")
def _from_function(call: BuiltinCall, make: Value) -> Value:
    return Iter(Generator("call", UNIT, make))


@BUILTINS.function("std::successors")
def _successors(call: BuiltinCall, first: Value, step: Value) -> Value:
    return Iter(Generator("successors", call.frame.new_cell(first), step))


@BUILTINS.function("std::zip", takes="references")
def _zip(call: BuiltinCall, first: Value, second: Value) -> Value:
    return staged(first, Stage("zip", second))


@BUILTINS.method("iterator", "contains")
def _range_contains(call: BuiltinCall, span: Value, item: Value) -> Value | None:
    if not isinstance(span, Range):
        return None
    return conj([ordered(">=", item, span.start), span.end is None or ordered("<", item, span.end)])

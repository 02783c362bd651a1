"""`Cell`, `RefCell`, locks and atomics. Each keeps its content in a cell of the frame."""

from ...domain.numbers import INTEGERS
from ...domain.rust_types import Type
from ...domain.values import NONE, UNIT, Shared, Value, ok, some
from ...interpreter.builtins import BuiltinCall
from ...interpreter.conversion import default_of, settled_as
from ...interpreter.parts import opened
from ...interpreter.places import load, new_shared, store
from ...interpreter.table import Builtins
from ...resolve.inference import type_of

BUILTINS = Builtins()
_POISONABLE = ("Mutex", "RwLock")  # std's, whose guards come in a `Result`
_ATOMICS = {f"Atomic{name.capitalize()}": name for name in (*map(str, INTEGERS), "bool")}
_KINDS = ("Cell", "RefCell", *_POISONABLE, "parking_lot::Mutex", "parking_lot::RwLock", *_ATOMICS)
_ONCE = ("OnceCell", "OnceLock")


@BUILTINS.function(*(f"{kind}::new" for kind in _KINDS), takes="references")
def _new(call: BuiltinCall, value: Value) -> Value:
    kind = call.name.removesuffix("::new")
    declared = Type(_ATOMICS[kind]) if kind in _ATOMICS else call.owner and call.owner.arg(0)
    return new_shared(call.frame, kind, settled_as(call.frame, call.node, value, declared))


@BUILTINS.function(*(f"{kind}::new" for kind in _ONCE))
def _new_empty(call: BuiltinCall) -> Value:
    return Shared(call.name.removesuffix("::new"), call.frame.new_cell(NONE))


@BUILTINS.method("cell", "get", "borrow", "read", "load", "into_inner")
def _read(call: BuiltinCall, cell: Shared, ordering: Value = UNIT) -> Value:
    content = load(call.frame, cell.place)
    return ok(content) if cell.kind in _POISONABLE else content


@BUILTINS.method("cell", "borrow_mut", "lock", "write", "get_mut")
def _guard(call: BuiltinCall, cell: Shared) -> Value | None:
    if cell.kind in _ONCE:
        return None
    return ok(cell.place) if cell.kind in _POISONABLE else cell.place


@BUILTINS.method("cell", "set", "store", "replace", "swap", takes="references")
def _write(call: BuiltinCall, cell: Shared, value: Value, ordering: Value = UNIT) -> Value | None:
    if cell.kind in _ONCE or (call.name == "swap" and cell.kind not in _ATOMICS):
        return None
    old = load(call.frame, cell.place)
    store(call.frame, cell.place, settled_as(call.frame, call.node, value, type_of(old)))
    return old if call.name in ("replace", "swap") else UNIT


@BUILTINS.method("cell", "take")
def _take(call: BuiltinCall, cell: Shared) -> Value:
    old = load(call.frame, cell.place)
    store(call.frame, cell.place, default_of(call.frame, call.node, type_of(old)))
    return old


@BUILTINS.method("cell", "fetch_add", "fetch_sub")
def _fetch(call: BuiltinCall, cell: Shared, step: Value, ordering: Value) -> Value:
    old = load(call.frame, cell.place)
    store(call.frame, cell.place, call.frame.call_method(call.node, call.name.replace("fetch", "wrapping"), old, step))
    return old


@BUILTINS.method("cell", "get_or_init")
def _get_or_init(call: BuiltinCall, cell: Shared, make: Value) -> Value:
    old = opened(call.frame, load(call.frame, cell.place))
    value = call.frame.branch(old.present, lambda: old.value, lambda: call.call(make))
    store(call.frame, cell.place, some(value))
    return value

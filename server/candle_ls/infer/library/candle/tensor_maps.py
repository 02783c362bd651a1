"""The map that a file is loaded into, and what the code does to it before a builder reads from it."""

from ...domain.symbols import Symbol
from ...domain.values import Builder, Ref, Shape, Step, Struct, Table, Tensor, Value
from ...interpreter.builtins import BuiltinCall
from ...interpreter.frame import Frame
from ...interpreter.places import forgotten, note_lost
from ...interpreter.table import Builtins
from ...limits import MAX_ITEMS

BUILTINS = Builtins()
OPENED_MAP = "OpenedMap"  # a file's map, with its entries spelt out


@BUILTINS.method("map", "iter_mut", "values_mut", "get_mut")
def _open_map(call: BuiltinCall, tensors: Builder, *args: Value) -> Value:
    """These change no key, so with the file at hand each tensor can be followed."""
    stored = call.frame.evaluator.world.tensors(tensors.root)
    if stored is None or len(stored) > MAX_ITEMS or not isinstance(call.place, Ref):
        return _change_map(call, tensors)
    keys = tuple(sorted(stored))
    entries = Table(keys, tuple(Tensor(stored[key].shape) for key in keys))
    opened = Struct(OPENED_MAP, "", ("file", "entries"), (tensors, entries))
    call.update(opened)
    return _use_entries(call, opened, *args)


@BUILTINS.method(OPENED_MAP, "iter_mut", "values_mut", "get_mut")
def _use_entries(call: BuiltinCall, opened: Struct, *args: Value) -> Value:
    place = call.borrow(opened)
    if not isinstance(place, Ref):
        return _change_map(call, opened)
    return call.frame.call_method(call.node, call.name, place.then(Step("field", "entries")), *args)


def closed(frame: Frame, opened: Struct) -> Value:
    """The file's map again, with the shapes that differ from the file's."""
    tensors, entries = opened.values
    if not isinstance(tensors, Builder) or not isinstance(entries, Table):
        return forgotten(frame, tensors, "a map of tensors that is changed")
    stored = frame.evaluator.world.tensors(tensors.root) or {}
    reshaped: list[tuple[str, Shape | Symbol]] = []
    for key, tensor in zip(map(str, entries.keys), entries.values, strict=True):
        if not isinstance(tensor, Tensor):
            return forgotten(frame, tensors, "a map of tensors that is changed")
        if tensor.shape != stored[key].shape:
            reshaped.append((key, tensor.shape))
    return Builder("map", tensors.root, reshaped=tuple(reshaped))


@BUILTINS.method("map", "insert", "extend", "retain", "entry", "drain", "clear", takes="whole")
def _change_map(call: BuiltinCall, tensors: Value, *args: Value) -> Value:
    """From here on it is no longer the file."""
    note_lost(call.frame, call.node, (tensors,), f"`{call.name}`", quiet=True)
    call.update(forgotten(call.frame, tensors, f"`{call.name}`"))
    return call.unknown()


@BUILTINS.method("map", "into_iter", "collect")
def _whole_map(call: BuiltinCall, tensors: Builder) -> Value:
    """A list of pairs stands for the map that it is collected into. Any adaptor on the way loses it."""
    return tensors


@BUILTINS.method("map infos metadata file", "iter", "keys", "values", "into_keys", "into_values", "tensors")
@BUILTINS.method("infos metadata", "into_iter")
def _walk(call: BuiltinCall, tensors: Builder) -> Value:
    note_lost(call.frame, call.node, (tensors,) if tensors.api in ("map", "file") else (), f"`{call.name}`", quiet=True)
    return call.unknown()

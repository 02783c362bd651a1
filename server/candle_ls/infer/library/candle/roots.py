"""The functions that make a root builder."""

from ... import catalog
from ...domain.containers import items_of
from ...domain.rust_types import head_of
from ...domain.values import UNIT, Builder, Choice, Maybe, Root, SourceFile, Struct, Table, Value, ok
from ...interpreter.builtins import BuiltinCall
from ...interpreter.events import RootMade, Saved
from ...interpreter.listing import as_list
from ...interpreter.places import note_lost
from ...interpreter.table import Builtins
from ...resolve.inference import type_of
from .tensor_maps import OPENED_MAP, closed

BUILTINS = Builtins()


def files_of(source: Value) -> tuple[SourceFile, ...]:
    """Empty unless every one is a literal."""
    listed = [SourceFile(one) if isinstance(one, str) else one for one in items_of(source) or (source,)]
    files = tuple(one for one in listed if isinstance(one, SourceFile) and one.path)
    return files if len(files) == len(listed) else ()


def _is_backend(source: Value) -> bool:
    """Whether it is known to be something other than a map of tensors."""
    return isinstance(source, Builder) or head_of(type_of(source)) not in (None, "HashMap")


@BUILTINS.function(*catalog.ROOTS, takes="whole")
def _make(call: BuiltinCall, source: Value, *args: Value) -> Value:
    frame, maker = call.frame, catalog.ROOTS[call.name]
    if isinstance(source, Struct) and source.kind == OPENED_MAP:
        source = closed(frame, source)
    if maker.backing != "file" and isinstance(source, Builder) and source.api in ("varmap", "map"):
        return Builder(maker.api, source.root, reshaped=source.reshaped)
    if maker.backing == "custom" and isinstance(source, Choice):
        return frame.each_choice(source, lambda one: _make(call, one, *args))
    state = (source, *args)[maker.state] if maker.state and maker.state <= len(args) else None
    if isinstance(state, Maybe) and isinstance(state.present, bool):
        state = state.value if state.present else None
    backing = maker.backing if state is None or isinstance(state, str) else "custom"
    if maker.backing == "custom" and (call.last_name == "from_tensors" or not _is_backend(source)):
        backing = "edited"  # no checkpoint may stand for a map that is not known to be a file's
    files = files_of(as_list(frame, source)) if backing == "file" else ()
    root = Root(backing, call.name, (frame.code, call.node.start), files, state if isinstance(state, str) else None)
    note_lost(frame, call.node, (source,), f"`{call.last_name}`")
    frame.note(call.node, RootMade(root, source))
    builder = Builder(maker.api, root)
    return ok(builder) if maker.fallible else builder


@BUILTINS.function("candle_nn::VarMap::new", "candle_nn::VarMap::default")
def _new_varmap(call: BuiltinCall) -> Value:
    root = Root("varmap", "candle_nn::VarMap::new", (call.frame.code, call.node.start))
    call.frame.note(call.node, RootMade(root))
    return Builder("varmap", root)


@BUILTINS.function("candle_core::save", takes="whole")
def _save(call: BuiltinCall, tensors: Value, path: Value) -> Value:
    call.frame.note(call.node, Saved(files_of(path), tensors))
    return ok(UNIT)


@BUILTINS.method("tensor", "save_safetensors")
def _save_one(call: BuiltinCall, tensor: Value, name: Value, path: Value) -> Value:
    return _save(call, Table((name,), (tensor,)), path)

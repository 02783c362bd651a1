"""The metadata of a GGUF file, from which loaders take their layer counts."""

from ....checkpoints.model import Metadata
from ...domain.logic import BOOL
from ...domain.show import show_key
from ...domain.structure import refuse_speculation
from ...domain.values import ERROR, F32, PROBE, Builder, Maybe, Seq, Struct, Sym, Type, Value, ok
from ...interpreter.events import Probe
from ...interpreter.registry import Use, method
from ...interpreter.symbols import name_symbol, realised

VALUE = "candle_core::Value"
_KINDS = ("u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f32", "f64", "bool", "string", "vec")
_WIDENS_TO_U64 = ("U8", "U16", "U32", "Bool")  # gguf_file.rs:265


def _value(stored: Metadata, key: str) -> Struct:
    value: Value = F32(stored.value) if stored.kind == "f32" and isinstance(stored.value, float) else stored.value
    if stored.kind == "array":
        is_listed = isinstance(value, tuple)
        value = (
            Seq(tuple(_value(item, key) for item in value))
            if is_listed
            else name_symbol(key, Type("Vec", (Type(VALUE), Type(str(value)))))
        )
    return Struct(VALUE, stored.kind.capitalize(), ("0",), (value,))


@method("metadata", "get", "contains_key")
def _look_up(use: Use, metadata: Builder, name: Value) -> Value:
    frame = use.frame

    def look_up(key: Value) -> Value:
        refuse_speculation(key)
        checkpoint = frame.evaluator.world.checkpoints.get(metadata.root)
        value = realised(frame, name_symbol(show_key(key), Type(VALUE)))
        if type(value) is not Sym:
            return Maybe(True, Struct(VALUE, "", ("0",), (value,)))
        if checkpoint and type(key) is str and key in checkpoint.metadata:
            return Maybe(True, _value(checkpoint.metadata[key], key))
        atom = Sym("has", (key, metadata.root, "metadata"), BOOL, PROBE, leaf=True)
        atom.known = False if checkpoint and type(key) is str else None
        frame.note(use.node, Probe(metadata.root, key, atom, is_metadata=True))
        return Maybe(atom, value)

    found = frame.each_choice(name, look_up)
    return found if use.name == "get" else found.present


@method(VALUE, *(f"to_{kind}" for kind in _KINDS))
def _typed(use: Use, value: Value) -> Value:
    kind = use.name.removeprefix("to_")
    if type(value) is Sym:
        return ok(
            value.typed(Type("Vec", (Type(VALUE),)) if kind == "vec" else Type("String" if kind == "string" else kind))
        )
    if kind == "u64" and value.variant in _WIDENS_TO_U64:
        return ok(int(value.values[0]))
    return ok(value.values[0]) if value.variant in ("", "Array" if kind == "vec" else kind.capitalize()) else ERROR

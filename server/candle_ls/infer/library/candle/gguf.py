"""The metadata of a GGUF file, from which loaders take their layer counts."""

from ....checkpoints.model import Metadata
from ...domain.atoms import Has
from ...domain.conditions import holds
from ...domain.formatting import formatted
from ...domain.numbers import INTEGERS, Float
from ...domain.rust_types import Type
from ...domain.symbols import Input, Symbol, refuse_speculation
from ...domain.text import show_key
from ...domain.values import ERROR, Builder, Maybe, Seq, Struct, Value, ok, some
from ...interpreter.builtins import BuiltinCall
from ...interpreter.conversion import coerce
from ...interpreter.events import Probe
from ...interpreter.parts import instantiate
from ...interpreter.table import Builtins

BUILTINS = Builtins()
VALUE = "candle_core::Value"
_KINDS = ("u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f32", "f64", "bool", "string", "vec")
_WIDENS_TO_U64 = ("U8", "U16", "U32", "Bool")  # gguf_file.rs:265


def _value(stored: Metadata, key: str) -> Struct:
    data = stored.value
    value: Value
    if isinstance(data, tuple):
        value = Seq(tuple(_value(item, key) for item in data))
    elif stored.kind == "array":  # only its length is kept
        value = Input(key, declared=Type("Vec", (Type(VALUE), Type(str(data)))))
    elif isinstance(data, float):
        value = Float.of(data, stored.kind)
    else:
        value = INTEGERS[stored.kind](data) if stored.kind in INTEGERS else data
    return Struct(VALUE, stored.kind.capitalize(), ("0",), (value,))


@BUILTINS.method("metadata", "get", "contains_key")
def _look_up(call: BuiltinCall, metadata: Builder, name: Value) -> Value:
    found = _entry(call, metadata, name)
    return found if call.name == "get" else found.present


def _entry(call: BuiltinCall, metadata: Builder, name: Value) -> Maybe:
    frame, key = call.frame, name if isinstance(name, Symbol) else formatted(name)
    refuse_speculation(key)
    checkpoint = frame.evaluator.world.checkpoints.get(metadata.root)
    value = instantiate(frame, Input(show_key(key), declared=Type(VALUE)))
    if not isinstance(value, Symbol):
        return some(Struct(VALUE, "", ("0",), (value,)))
    if checkpoint and isinstance(key, str) and key in checkpoint.metadata:
        return some(_value(checkpoint.metadata[key], key))
    is_there = holds(Has(key, (metadata.root, "metadata"), fails=checkpoint is not None and isinstance(key, str)))
    frame.note(call.node, Probe(metadata.root, key, is_there, is_metadata=True))
    return Maybe(is_there, value)


@BUILTINS.method(VALUE, *(f"to_{kind}" for kind in _KINDS))
def _typed(call: BuiltinCall, value: Struct | Symbol) -> Value:
    kind = call.name.removeprefix("to_")
    declared = {"vec": Type("Vec", (Type(VALUE),)), "string": Type("String")}.get(kind, Type(kind))
    if isinstance(value, Symbol):
        return ok(value.typed(declared))
    content = value.values[0]
    if kind == "u64" and value.variant in _WIDENS_TO_U64 and isinstance(content, int):
        return ok(INTEGERS[kind](content))
    is_of_that_kind = value.variant in ("", "Array" if kind == "vec" else kind.capitalize())
    return ok(coerce(call.frame, call.node, content, declared)) if is_of_that_kind else ERROR

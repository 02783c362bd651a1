"""The methods of every kind of builder, by the catalog."""

from collections.abc import Callable

from ... import catalog
from ...domain.atoms import Has
from ...domain.comparison import as_condition, equals
from ...domain.conditions import atoms, conj, holds, negate
from ...domain.display import show
from ...domain.joins import map_choices, narrowed
from ...domain.numbers import Usize
from ...domain.symbols import Label, Symbol, refuse_speculation
from ...domain.text import Key, show_key
from ...domain.values import Builder, Choice, Compound, Maybe, Seq, Struct, Value
from ...interpreter.builtins import BuiltinCall
from ...interpreter.events import Prefix, Read
from ...interpreter.parts import field_of
from ...interpreter.places import frozen
from ...interpreter.table import Builtins
from ...interpreter.writing import displayed
from .reads import joined, key_of, probe, request, shape_of, size_of

BUILTINS = Builtins()
_KINDS = {"weight": "weight", "bias": "bias", "running_mean": "buffer", "running_var": "buffer"}


def _spec(call: BuiltinCall, builder: Builder) -> catalog.Method:
    return catalog.METHODS[builder.api][call.name]


def _push(call: BuiltinCall, builder: Builder, segment: Value) -> Value:
    text, prefix = displayed(call.frame, segment), builder.prefix if _spec(call, builder).does == "push" else None
    pushed = map_choices(lambda one: builder.under(joined(prefix, one)), text)
    call.frame.note(call.node, Prefix(pushed, text, builder))
    return pushed


def _root(call: BuiltinCall, builder: Builder) -> Value:
    return builder.under(None)


def _rename(call: BuiltinCall, builder: Builder, renamer: Value) -> Value:
    renamed = frozen(call.frame, renamer), builder
    return Builder(builder.api, builder.root, builder.prefix, renamed, builder.reshaped, builder.makes)


def _same(call: BuiltinCall, builder: Builder, setting: Value) -> Value:
    return builder


def _prefix(call: BuiltinCall, builder: Builder) -> Value:
    return builder.prefix or ""


def _inspect(call: BuiltinCall, builder: Builder) -> Value:
    return Label(call.name) if call.name in ("device", "dtype") else call.unknown()


def _probe(call: BuiltinCall, builder: Builder, name: Value) -> Value:
    frame = call.frame
    asked = Builder(builder.api, builder.root) if _spec(call, builder).does == "probe_without_prefix" else builder
    return frame.each_choice(
        displayed(frame, name), lambda one: probe(frame, call.node, asked, key_of(frame, call.node, asked, one))
    )


def _peek(call: BuiltinCall, builder: Builder, name: Value) -> Value:
    """What is stored under a key, without loading it."""
    tensors = call.frame.evaluator.world.tensors(builder.root) or {}
    found: Value = call.unknown()
    if isinstance(name, str) and name in tensors:
        found = Struct("candle_core::TensorInfo", "", ("shape",), (Seq(tuple(map(Usize, tensors[name].shape))),))
    return Maybe(as_condition(_probe(call, builder, name)), found, builder.api == "file")


def _read(call: BuiltinCall, builder: Builder, *args: Value) -> Value | None:
    frame, spec = call.frame, _spec(call, builder)
    if len(args) <= max(spec.name, spec.hints or 0):
        return None
    hints = None if spec.hints is None else args[spec.hints]
    shard = None
    if builder.api == "sharded" and isinstance(hints, (Struct, Symbol, Choice)):
        axis, parts = (size_of(frame, field_of(frame, hints, name)) for name in ("dim", "world_size"))
        if equals(parts, 1) is not True:
            refuse_speculation(axis, parts)
            shard = axis, parts
    init = None if builder.api == "sharded" else init_text(hints)
    names, other_names = _library_fallback(call, builder, displayed(frame, args[spec.name]))
    via = frame.code.short_name if _is_in_candle_nn(call) and frame.code.short_name in catalog.LAYERS else call.name

    def ask(key: Key, shape: Value | None) -> Value:
        kind = _KINDS.get(show_key(key).rpartition(".")[2], "tensor")
        read = Read(builder, key, None if shape is None else shape_of(frame, shape), kind, via, spec.source, init)
        read.checks_shape, read.shard, read.other_names = shard is None, shard, other_names
        return Maybe(*request(frame, call.node, read), spec.does == "read")

    def with_key(key: Key) -> Value:
        shape = None if spec.shape is None else args[spec.shape]
        is_several = isinstance(shape, Choice) and isinstance(shape.then, (Compound, tuple))
        return frame.each_choice(shape, lambda one: ask(key, one)) if shape and is_several else ask(key, shape)

    return frame.each_choice(names, lambda name: frame.each_choice(key_of(frame, call.node, builder, name), with_key))


def _is_in_candle_nn(call: BuiltinCall) -> bool:
    return call.frame.crate.is_candle_nn


def _library_fallback(call: BuiltinCall, builder: Builder, name: Value) -> tuple[Value, tuple[str, ...]]:
    """A name that candle-nn picks by probes with no answer, as its default and the other spellings."""
    if not isinstance(name, Choice) or not _is_in_candle_nn(call):
        return name, ()
    if builder.root.backing != "varmap" and builder.root in call.frame.evaluator.world.checkpoints:
        return name, ()
    choices = [name]
    for choice in choices:
        choices += [arm for arm in choice.children if isinstance(arm, Choice)]
    probes = [atom for choice in choices for atom in atoms(choice.condition)]
    spellings = [spelling for spelling in name.alternatives if isinstance(spelling, str)]
    if not all(isinstance(atom, Has) for atom in probes) or len(spellings) < len(name.alternatives):
        return name, ()
    usual = narrowed(name, conj(negate(holds(atom)) for atom in probes))
    if builder.root.backing == "varmap":  # it has only the variables that the same code made
        return usual, ()
    return usual, tuple(spelling for spelling in dict.fromkeys(spellings) if spelling != usual)


def init_text(init: Value | None) -> str | None:
    if not isinstance(init, Struct) or init.kind != "candle_nn::Init":
        return None
    return f"{init.variant}({', '.join(map(show, init.values))})" if init.values else init.variant


_HANDLERS: dict[str, Callable[..., Value | None]] = {
    **dict.fromkeys(("push", "set_prefix"), _push),
    **dict.fromkeys(("probe", "probe_without_prefix"), _probe),
    **dict.fromkeys(("read", "look_up"), _read),
    "root": _root,
    "rename": _rename,
    "same": _same,
    "prefix": _prefix,
    "inspect": _inspect,
    "peek": _peek,
}
for _api, _methods in catalog.METHODS.items():
    for _name, _method in _methods.items():
        if _method.does in _HANDLERS:
            BUILTINS.method(_api, _name, takes="whole")(_HANDLERS[_method.does])

"""The methods of every kind of builder, by the catalog."""

from collections.abc import Callable

from ... import catalog
from ...domain.equality import equals
from ...domain.logic import atoms, conj, given, literals, negate
from ...domain.show import show
from ...domain.structure import flat, refuse_speculation, spread
from ...domain.values import Builder, Choice, Maybe, Seq, Struct, Sym, Value
from ...interpreter.calls import lose
from ...interpreter.events import Prefix, Read
from ...interpreter.methods import displayed
from ...interpreter.places import forgotten
from ...interpreter.registry import Use, method
from ...interpreter.symbols import field_of
from .reads import joined, key_of, probe, request, shape_of

_KINDS = {"weight": "weight", "bias": "bias", "running_mean": "buffer", "running_var": "buffer"}


def _text(use: Use, name: Value) -> Value:
    return name if type(name) is str else spread(lambda one: displayed(use.frame, one), name)


def _push(use: Use, spec: catalog.Method, builder: Builder, segment: Value) -> Value:
    text, prefix = _text(use, segment), builder.prefix if spec.does == "push" else None
    pushed = spread(lambda one: Builder(builder.api, builder.root, joined(prefix, one), builder.renamed), text)
    use.frame.note(use.node, Prefix(pushed, text, builder))
    return pushed


def _root(use: Use, spec: catalog.Method, builder: Builder) -> Value:
    return Builder(builder.api, builder.root, None, builder.renamed)


def _rename(use: Use, spec: catalog.Method, builder: Builder, renamer: Value) -> Value:
    return Builder(builder.api, builder.root, builder.prefix, (renamer, builder))


def _same(use: Use, spec: catalog.Method, builder: Builder, setting: Value) -> Value:
    return builder


def _prefix(use: Use, spec: catalog.Method, builder: Builder) -> Value:
    return builder.prefix or ""


def _inspect(use: Use, spec: catalog.Method, builder: Builder) -> Value:
    return Sym("name", (use.name,)) if use.name in ("device", "dtype") else use.unknown()


def _probe(use: Use, spec: catalog.Method, builder: Builder, name: Value) -> Value:
    frame, asked = use.frame, builder if spec.does == "probe" else Builder(builder.api, builder.root)
    return frame.each_choice(
        _text(use, name), lambda one: probe(frame, use.node, asked, key_of(frame, use.node, asked, one))
    )


def _peek(use: Use, spec: catalog.Method, builder: Builder, name: Value) -> Value:
    """What is stored under a key, without loading it."""
    tensors = use.frame.evaluator.world.tensors(builder.root) or {}
    found = (
        Struct("candle_core::TensorInfo", "", ("shape",), (Seq(tensors[name].shape),))
        if type(name) is str and name in tensors
        else None
    )
    return Maybe(_probe(use, spec._replace(does="probe"), builder, name), found or use.unknown(), builder.api == "file")


def _read(use: Use, spec: catalog.Method, builder: Builder, *args: Value) -> Value:
    frame = use.frame
    if len(args) <= max(spec.name, spec.hints or 0):
        return NotImplemented
    hints = None if spec.hints is None else args[spec.hints]
    is_sharded = builder.api == "sharded" and hints is not None
    is_whole = (
        not is_sharded
        or type(hints) not in (Struct, Sym, Choice)
        or equals(field_of(frame, hints, "world_size"), 1) is True
    )

    names, other_names = _library_fallback(use, builder, _text(use, args[spec.name]))
    is_in_constructor = _is_in_candle_nn(use) and frame.code.short_name in catalog.LAYERS

    def ask(key: Value, shape: Value) -> Value:
        leaf = show(key).strip('"').rpartition(".")[2]
        read = Read(
            builder,
            key,
            None if shape is None else shape_of(frame, shape),
            _KINDS.get(leaf, "tensor"),
            frame.code.short_name if is_in_constructor else use.name,
            spec.source,
            other_names=other_names,
        )
        read.checks_shape, read.init = is_whole, init_text(hints) if type(hints) is Struct and not is_sharded else None
        if not is_whole:
            read.shard = flat(field_of(frame, hints, "dim")), flat(field_of(frame, hints, "world_size"))
            for part in read.shard:
                refuse_speculation(part)
        loads, tensor = request(frame, use.node, read)
        return Maybe(loads, tensor, spec.does == "read")

    def with_name(name: Value) -> Value:
        shape = None if spec.shape is None else args[spec.shape]
        is_several = type(shape) is Choice and type(flat(shape.then)) is Sym and type(shape.then) is not Sym
        return frame.each_choice(
            key_of(frame, use.node, builder, name),
            lambda key: frame.each_choice(shape, lambda one: ask(key, one)) if is_several else ask(key, shape),
        )

    return frame.each_choice(names, with_name)


def _is_in_candle_nn(use: Use) -> bool:
    return use.frame.code.module.crate.package.name == "candle-nn"


def _library_fallback(use: Use, builder: Builder, name: Value) -> tuple[Value, tuple[str, ...]]:
    """A name that candle-nn picks by probes with no answer, as its default and the other spellings."""
    if type(name) is not Choice or not _is_in_candle_nn(use):
        return name, ()
    if builder.root.backing != "varmap" and builder.root in use.frame.evaluator.world.checkpoints:
        return name, ()
    choices = [name]
    for choice in choices:
        choices += [arm for arm in (choice.then, choice.otherwise) if type(arm) is Choice]
    probes = [atom for choice in choices for atom in atoms(choice.condition)]
    spellings = [arm for choice in choices for arm in (choice.then, choice.otherwise) if type(arm) is not Choice]
    if any(atom.op != "has" for atom in probes) or any(type(spelling) is not str for spelling in spellings):
        return name, ()
    has_none = literals(conj(map(negate, probes)))
    while type(name) is Choice:
        name = name.then if given(name.condition, has_none) is True else name.otherwise
    if builder.root.backing == "varmap":  # it has only the variables that the same code made
        return name, ()
    return name, tuple(spelling for spelling in dict.fromkeys(spellings) if spelling != name)


def init_text(init: Value) -> str | None:
    if type(init) is not Struct or init.kind != "candle_nn::Init":
        return None
    return f"{init.variant}({', '.join(map(show, init.values))})" if init.values else init.variant


_HANDLERS: dict[str, Callable[..., Value]] = {
    "push": _push,
    "set_prefix": _push,
    "root": _root,
    "rename": _rename,
    "same": _same,
    "prefix": _prefix,
}
_HANDLERS |= {"inspect": _inspect, "probe": _probe, "probe_without_prefix": _probe, "peek": _peek}
_HANDLERS |= {"read": _read, "look_up": _read}


def _register(api: str, name: str, spec: catalog.Method) -> None:
    handler = _HANDLERS[spec.does]
    count = handler.__code__.co_argcount - 3

    @method(api, name)
    def _call(use: Use, builder: Builder, *args: Value) -> Value:
        return handler(use, spec, builder, *args) if handler is _read or len(args) == count else NotImplemented


for _api, _methods in catalog.METHODS.items():
    for _name, _spec in _methods.items():
        if _spec.does in _HANDLERS:
            _register(_api, _name, _spec)


@method("map", "insert", "extend", "retain", "entry", "get_mut", "drain", "iter_mut", "values_mut", "clear")
def _change_map(use: Use, tensors: Builder, *args: Value) -> Value:
    """From here on it is no longer the file."""
    lose(use.frame, use.node, (tensors,), f"`{use.name}`", quiet=True)
    use.update(forgotten(tensors, f"`{use.name}`"))
    return use.unknown()


@method("map", "into_iter", "collect")
def _whole_map(use: Use, tensors: Builder) -> Value:
    """A list of pairs stands for the map that it is collected into. Any adaptor on the way loses it."""
    return tensors


@method("map infos metadata file", "iter", "keys", "values", "into_keys", "into_values", "tensors")
@method("infos metadata", "into_iter")
def _walk(use: Use, tensors: Builder) -> Value:
    lose(use.frame, use.node, (tensors,) if tensors.api in ("map", "file") else (), f"`{use.name}`", quiet=True)
    return use.unknown()

"""candle-nn's constructors, evaluated from the catalog."""

import re
from collections.abc import Callable
from functools import cache

from ... import catalog
from ...domain.arithmetic import compute
from ...domain.comparison import as_condition, as_maybe, is_variant
from ...domain.conditions import Condition, conj
from ...domain.display import as_scalar
from ...domain.formatting import formatted
from ...domain.joins import join, map_choices
from ...domain.numbers import FLOATS, Float
from ...domain.rust_types import BOOL, USIZE, Type, head_of
from ...domain.symbols import Member, Symbol
from ...domain.text import Key, concat
from ...domain.values import NONE, Builder, Maybe, Pending, Root, Struct, Tensor, Value, some
from ...interpreter.builtins import BuiltinCall
from ...interpreter.conversion import coerce, convert, default_of
from ...interpreter.events import Read
from ...interpreter.frame import Frame
from ...interpreter.operators import is_users
from ...interpreter.parts import field_of
from ...interpreter.table import Builtins
from .builders import init_text
from .reads import is_stored, key_of, request, shape_of

BUILTINS = Builtins()
Arguments = dict[str, Value]


@cache
def _compiled(text: str) -> Callable[[Frame, Arguments], Value]:
    """One of the catalog's small expressions."""
    if match := re.fullmatch(r"(\S+) (\S+) (\S+)", text):
        left, operator, right = _compiled(match[1]), match[2], _compiled(match[3])
        if operator == "??":
            return lambda frame, given: _or(left(frame, given), right(frame, given))
        return lambda frame, given: map_choices(
            lambda a, b: compute(operator, as_scalar(a), as_scalar(b)), left(frame, given), right(frame, given)
        )
    name, _, field = text.partition(".")
    if field:
        return lambda frame, given: field_of(frame, given[name], field)
    return (lambda frame, given: int(name)) if name.isdigit() else (lambda frame, given: given[name])


def _or(value: Value, fallback: Value) -> Value:
    maybe = as_maybe(value)
    return join(maybe.present, maybe.value, fallback)


def _leaf_name(frame: Frame, template: str, given: Arguments) -> Value:
    if "{" not in template:
        return template
    parts: list[Value] = []
    for text, expression in re.findall(r"([^{]*)(?:\{([^}]*)\})?", template):
        parts.append(text)
        if expression:
            parts.append(
                map_choices(
                    _direction if expression.endswith("direction") else formatted, _compiled(expression)(frame, given)
                )
            )
    return map_choices(lambda *pieces: concat(pieces), *parts)


def _direction(direction: Value) -> Value:
    forward, backward = catalog.DIRECTION_SUFFIXES.values()
    if isinstance(direction, Symbol):
        return join(is_variant(direction, "Forward", tuple(catalog.DIRECTION_SUFFIXES)), forward, backward)
    return (
        catalog.DIRECTION_SUFFIXES.get(direction.variant, "") if isinstance(direction, Struct) else formatted(direction)
    )


def _config(call: BuiltinCall, value: Value, declared: Type) -> Value:
    """A norm's config may be given as its epsilon."""
    value = value.source if isinstance(value, Pending) and value.how == "into" else value
    is_float = isinstance(value, Float) or (isinstance(value, Symbol) and head_of(value.type) in FLOATS)
    is_named_so = isinstance(value, Member) and value.type is None and value.name.endswith(("eps", "epsilon"))
    if is_float or is_named_so:
        return default_of(call.frame, call.node, declared)
    if is_users(value):
        converted = convert(call.frame, call.node, value, declared)
        return call.unknown(declared) if converted is None else converted
    return coerce(call.frame, call.node, value, declared)


def _as_builder(call: BuiltinCall, value: Value) -> Builder:
    builder = coerce(call.frame, call.node, value, Type("candle_nn::VarBuilder"))
    if isinstance(builder, Builder):
        return builder
    hole = call.frame.unknown(call.node, "a builder that is not known")
    return Builder("nn", Root("unknown", site=hole), formatted(hole))


def _construct(call: BuiltinCall, layer: catalog.Layer, given: Arguments, builder: Builder) -> Value:
    frame, via = call.frame, call.name.removeprefix("candle_nn::")
    candle = frame.crate.package.candle_nn
    fallbacks = catalog.FALLBACK_NAMES.get((candle.constructors or "", layer.makes), {})

    def read(leaf: catalog.Leaf, key: Key, init: str | None) -> Value:
        shape = shape_of(frame, tuple([_compiled(dimension)(frame, given) for dimension in leaf.shape]))
        asked = Read(builder, key, shape, leaf.kind, via, layer.source, init, dimensions=leaf.shape)
        if candle.constructors is None:
            asked.guessed_for = candle.label
        if leaf.name in fallbacks and builder.root.backing not in ("varmap", "zeros"):
            _fall_back(call, asked, leaf.name, fallbacks[leaf.name])
        if "{" in leaf.name and isinstance(direction := field_of(frame, given["config"], "direction"), Symbol):
            asked.chosen_by = direction
        return Maybe(*request(frame, call.node, asked))

    def read_leaf(leaf: catalog.Leaf) -> Value:
        init = leaf.init
        if init.startswith("config."):
            setting = _compiled(init)(frame, given)
            init = init_text(setting.value if isinstance(setting, Maybe) else setting) or ""
        return frame.each_choice(
            _leaf_name(frame, leaf.name, given),
            lambda name: frame.each_choice(
                key_of(frame, call.node, builder, name), lambda key: read(leaf, key, init or None)
            ),
        )

    loads: list[Condition] = []
    fields: dict[str, Value] = {"bias": NONE}
    for leaf in layer.leaves:
        wanted: Condition = True
        if leaf.when:
            setting = _compiled(leaf.when)(frame, given)
            wanted = as_maybe(setting).present if leaf.when.endswith("_init") else as_condition(setting)
        result = as_maybe(frame.branch(wanted, lambda: read_leaf(leaf), lambda: some(Tensor(()))))  # noqa: B023
        loads.append(result.present)
        if leaf.name in ("weight", "bias"):
            fields[leaf.name] = result.value if leaf.name == "weight" else Maybe(wanted, result.value)
    return Maybe(conj(loads), Struct(f"candle_nn::{layer.makes}", "", tuple(fields), tuple(fields.values())), True)


def _fall_back(call: BuiltinCall, read: Read, usual: str, other: str) -> None:
    """One read stands for both spellings, so that the library's test for them is no condition on the user's keys."""
    frame, root = call.frame, read.builder.root
    read.other_names = (other,)
    if is_stored(frame, root, read.key) is False:
        key = key_of(frame, call.node, read.builder, other)
        if isinstance(key, (str, Symbol)) and is_stored(frame, root, key) is not False:
            read.key, read.other_names = key, (usual,)


@BUILTINS.function(*(f"candle_nn::{name}" for name in catalog.LAYERS), takes="whole")
def _layer(call: BuiltinCall, *args: Value) -> Value | None:
    frame, layer = call.frame, catalog.LAYERS[call.name.removeprefix("candle_nn::")]
    if len(args) != len(layer.parameters) + 1:
        return None
    given = dict(zip(layer.parameters, args, strict=False))
    for name, value in given.items():
        if name == "config":
            given[name] = frame.each_choice(value, lambda one: _config(call, one, Type(f"candle_nn::{layer.config}")))
        elif isinstance(value, Pending):
            given[name] = coerce(frame, call.node, value, BOOL if name == "bias" else USIZE)
    return frame.each_choice(args[-1], lambda builder: _construct(call, layer, given, _as_builder(call, builder)))


@BUILTINS.method("foreign", "weight", "bias", "embeddings")
def _parameter(call: BuiltinCall, layer: Struct) -> Value | None:
    return layer.get("bias" if call.name == "bias" else "weight")


@BUILTINS.function("candle_nn::LSTMConfig::default_no_bias", "candle_nn::GRUConfig::default_no_bias")
def _without_bias(call: BuiltinCall) -> Value:
    config = default_of(call.frame, call.node, Type(call.name.rpartition("::")[0]))
    assert isinstance(config, Struct)
    return config.replace("b_ih_init", NONE).replace("b_hh_init", NONE)

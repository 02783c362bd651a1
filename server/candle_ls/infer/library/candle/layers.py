"""candle-nn's constructors, evaluated from the catalog."""

import re
from collections.abc import Callable
from functools import cache

from ... import catalog
from ...domain.arithmetic import compute
from ...domain.equality import as_condition, is_variant, presence
from ...domain.logic import conj
from ...domain.structure import merge, spread
from ...domain.text import concat, formatted
from ...domain.values import NONE, Builder, Choice, Condition, Maybe, Root, Seq, Struct, Sym, Tensor, Type, Value, some
from ...interpreter.conversion import coerce, default_of
from ...interpreter.events import Read
from ...interpreter.frame import Frame
from ...interpreter.registry import Use, function, method
from ...interpreter.symbols import field_of
from .builders import init_text
from .reads import is_stored, key_of, request, shape_of

Arguments = dict[str, Value]
_FORWARD = Struct("candle_nn::Direction", "Forward", (), ())


@cache
def _compiled(text: str) -> Callable[[Frame, Arguments], Value]:
    """One of the catalog's small expressions."""
    if match := re.fullmatch(r"(\S+) (\S+) (\S+)", text):
        left, operator, right = _compiled(match[1]), match[2], _compiled(match[3])
        if operator == "??":
            return lambda frame, given: _or(left(frame, given), right(frame, given))
        return lambda frame, given: spread(compute, operator, left(frame, given), right(frame, given))
    name, _, field = text.partition(".")
    if field:
        return lambda frame, given: field_of(frame, given[name], field)
    return (lambda frame, given: int(name)) if name.isdigit() else (lambda frame, given: given[name])


def _or(value: Value, fallback: Value) -> Value:
    maybe = presence(value)
    return merge(maybe.present, maybe.value, fallback)


def _leaf_name(frame: Frame, template: str, given: Arguments) -> Value:
    if "{" not in template:
        return template
    parts = re.split(r"[{}]", template)
    for at in range(1, len(parts), 2):
        value = _compiled(parts[at])(frame, given)
        parts[at] = spread(_direction if parts[at].endswith("direction") else formatted, value)
    return spread(lambda *pieces: concat(pieces), *parts)


def _direction(direction: Value) -> Value:
    forward, backward = catalog.DIRECTION_SUFFIXES.values()
    if type(direction) is Sym:
        return merge(is_variant(direction, _FORWARD), forward, backward)
    return catalog.DIRECTION_SUFFIXES.get(direction.variant, "") if type(direction) is Struct else formatted(direction)


def _config(use: Use, value: Value, declared: Type) -> Value:
    """A norm's config may be given as its epsilon."""
    is_float = isinstance(value, float) or (
        type(value) is Sym and value.type is not None and value.type.head in ("f32", "f64")
    )
    if is_float or (
        type(value) is Sym and value.op == "field" and value.args[1].endswith(("eps", "epsilon")) and not value.type
    ):
        return default_of(use.frame, use.node, declared)
    return coerce(use.frame, use.node, value, declared)


def _construct(use: Use, layer: catalog.Layer, given: Arguments, builder: Value) -> Value:
    frame, via = use.frame, use.name.removeprefix("candle_nn::")
    if type(builder) is not Builder:
        builder = coerce(frame, use.node, builder, Type("candle_nn::VarBuilder"))
        if type(builder) is not Builder:
            hole = frame.unknown(use.node, "a builder that is not known")
            builder = Builder("nn", Root("unknown", site=hole), formatted(hole))

    candle = frame.code.module.crate.package.candle_nn
    fallbacks = catalog.FALLBACK_NAMES.get((candle.constructors or "", layer.makes), {})

    def read(leaf: catalog.Leaf, key: Value, init: str | None) -> Value:
        shape = shape_of(frame, tuple([_compiled(dimension)(frame, given) for dimension in leaf.shape]))
        asked = Read(builder, key, shape, leaf.kind, via, layer.source, init, dimensions=leaf.shape)
        if candle.constructors is None:
            asked.guessed_for = candle.label
        if leaf.name in fallbacks and builder.root.backing not in ("varmap", "zeros"):
            _fall_back(use, asked, leaf.name, fallbacks[leaf.name])
        if "{" in leaf.name and type(direction := field_of(frame, given["config"], "direction")) is Sym:
            asked.chosen_by = direction
        return Maybe(*request(frame, use.node, asked))

    def read_leaf(leaf: catalog.Leaf) -> Value:
        init = leaf.init
        if init.startswith("config."):
            setting = _compiled(init)(frame, given)
            init = init_text(setting.value if type(setting) is Maybe else setting) or ""
        return frame.each_choice(
            _leaf_name(frame, leaf.name, given),
            lambda name: frame.each_choice(
                key_of(frame, use.node, builder, name), lambda key: read(leaf, key, init or None)
            ),
        )

    loads: list[Condition] = []
    fields: dict[str, Value] = {"bias": NONE}
    for leaf in layer.leaves:
        wanted: Condition = True
        if leaf.when:
            setting = _compiled(leaf.when)(frame, given)
            wanted = presence(setting).present if leaf.when.endswith("_init") else as_condition(setting)
        result = frame.branch(wanted, lambda: read_leaf(leaf), lambda: some(Tensor(Seq(()))))  # noqa: B023
        loads.append(result.present)
        if leaf.name in ("weight", "bias"):
            fields[leaf.name] = result.value if leaf.name == "weight" else Maybe(wanted, result.value)
    return Maybe(conj(loads), Struct(f"candle_nn::{layer.makes}", "", tuple(fields), tuple(fields.values())), True)


def _fall_back(use: Use, read: Read, usual: str, other: str) -> None:
    """One read stands for both spellings, so that the library's test for them is no condition on the user's keys."""
    frame, root = use.frame, read.builder.root
    read.other_names = (other,)
    if is_stored(frame, root, read.key) is False:
        key = key_of(frame, use.node, read.builder, other)
        if type(key) is not Choice and is_stored(frame, root, key) is not False:
            read.key, read.other_names = key, (usual,)


def _register(name: str, layer: catalog.Layer) -> None:
    @function(f"candle_nn::{name}")
    def _call(use: Use, *args: Value) -> Value:
        if len(args) != len(layer.parameters) + 1:
            return NotImplemented
        given = dict(zip(layer.parameters, args, strict=False))
        if layer.config:
            declared = Type(f"candle_nn::{layer.config}")
            given["config"] = spread(lambda one: _config(use, one, declared), given["config"])
        return use.frame.each_choice(args[-1], lambda builder: _construct(use, layer, given, builder))


for _name, _layer in catalog.LAYERS.items():
    _register(_name, _layer)


@method("foreign", "weight", "bias", "embeddings")
def _parameter(use: Use, layer: Struct) -> Value:
    return layer.get("bias" if use.name == "bias" else "weight") or NotImplemented


@function("candle_nn::LSTMConfig::default_no_bias", "candle_nn::GRUConfig::default_no_bias")
def _without_bias(use: Use) -> Value:
    return default_of(use.frame, use.node, use.owner).replace("b_ih_init", NONE).replace("b_hh_init", NONE)

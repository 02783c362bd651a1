"""What candle asks for, as data, in the releases that `project.candle` lists.

A name is canonical: its crate and its item, without the modules between them. Source lines are those of 0.11.0, in
candle-nn's `src/` unless they name another crate.
"""

from typing import NamedTuple

from ..syntax.declarations import Segments
from .domain.numbers import Float, Usize
from .domain.values import NONE, Backing, Struct, Value, some

QUANTIZED_MODULE = ("candle_transformers", "quantized_var_builder")
# Their items share a name with the catalog's: `ops::rms_norm` loads nothing.
NAMESAKE_MODULES = ("ops", "ggml_file")
_PRIMITIVE_MODULES = (("var_builder",), ("var_map",), ("init",), ("optim",))
CRATES = ("candle_core", "candle_nn", "candle_transformers")


class Leaf(NamedTuple):
    """Each string is a small expression over the parameters: `a`, `a.field`, `4 * a`, `a / b.field`, `a ?? 1`."""

    name: str
    shape: tuple[str, ...]
    kind: str
    init: str
    when: str | None = None  # a flag, or an `Option` that must be `Some`


class Layer(NamedTuple):
    source: str
    makes: str
    parameters: tuple[str, ...]  # before the builder
    leaves: tuple[Leaf, ...]
    config: str | None = None  # the type of the parameter `config`
    sibling: str | None = None  # the same layer with or without its bias


_KAIMING, _UNIFORM, _ONES, _ZEROS = "Kaiming normal", "uniform", "Const(1)", "Const(0)"


def _with_and_without_bias(name: str, lines: tuple[int, int], layer: Layer) -> dict[str, Layer]:
    biased = layer._replace(leaves=(*layer.leaves, Leaf("bias", ("out",), "bias", _UNIFORM)))
    return {
        name: biased._replace(source=f"{layer.source}:{lines[0]}", sibling=f"{name}_no_bias"),
        f"{name}_no_bias": layer._replace(source=f"{layer.source}:{lines[1]}", sibling=name),
    }


def _convolution(name: str, lines: tuple[int, int], *shape: str) -> dict[str, Layer]:
    makes = name.title().replace("_", "").replace("D", "d")
    weight = Leaf("weight", shape, "weight", _UNIFORM if "transpose" in name else _KAIMING)
    layer = Layer("conv.rs", makes, ("in", "out", "kernel", "config"), (weight,), f"{makes}Config")
    return _with_and_without_bias(name, lines, layer)


def _recurrent(makes: str, line: int, gates: int, suffix: str) -> Layer:
    rows = f"{gates} * hidden"
    leaves = (
        Leaf(f"weight_ih_{suffix}", (rows, "in"), "weight", "config.w_ih_init"),
        Leaf(f"weight_hh_{suffix}", (rows, "hidden"), "weight", "config.w_hh_init"),
        Leaf(f"bias_ih_{suffix}", (rows,), "bias", "config.b_ih_init", "config.b_ih_init"),
        Leaf(f"bias_hh_{suffix}", (rows,), "bias", "config.b_hh_init", "config.b_hh_init"),
    )
    return Layer(f"rnn.rs:{line}", makes, ("in", "hidden", "config"), leaves, f"{makes}Config")


_LINEAR = Leaf("weight", ("out", "in"), "weight", _KAIMING)
_SCALE = Leaf("weight", ("size",), "weight", _ONES)
_SHIFT = Leaf("bias", ("size",), "bias", _ZEROS)
_LSTM_SUFFIX = "l{config.layer_idx}{config.direction}"

LAYERS: dict[str, Layer] = {
    **_with_and_without_bias("linear", (84, 97), Layer("linear.rs", "Linear", ("in", "out"), (_LINEAR,))),
    "linear_b": Layer(
        "linear.rs:103", "Linear", ("in", "out", "bias"), (_LINEAR, Leaf("bias", ("out",), "bias", _UNIFORM, "bias"))
    ),
    "embedding": Layer(
        "embedding.rs:39", "Embedding", ("count", "size"), (Leaf("weight", ("count", "size"), "weight", "Randn(0, 1)"),)
    ),
    "layer_norm": Layer(
        "layer_norm.rs:146",
        "LayerNorm",
        ("size", "config"),
        (_SCALE, _SHIFT._replace(when="config.affine")),
        "LayerNormConfig",
        "layer_norm_no_bias",
    ),
    "layer_norm_no_bias": Layer("layer_norm.rs:166", "LayerNorm", ("size", "eps"), (_SCALE,), None, "layer_norm"),
    "rms_norm": Layer("layer_norm.rs:212", "RmsNorm", ("size", "eps"), (_SCALE,)),
    "group_norm": Layer("group_norm.rs:76", "GroupNorm", ("groups", "size", "eps"), (_SCALE, _SHIFT)),
    "batch_norm": Layer(
        "batch_norm.rs:301",
        "BatchNorm",
        ("size", "config"),
        (
            Leaf("running_mean", ("size",), "buffer", _ZEROS),
            Leaf("running_var", ("size",), "buffer", _ONES),
            _SCALE._replace(when="config.affine"),
            _SHIFT._replace(when="config.affine"),
        ),
        "BatchNormConfig",
    ),
    "prelu": Layer("activation.rs:104", "PReLU", ("size",), (Leaf("weight", ("size ?? 1",), "weight", "Const(0.25)"),)),
    **_convolution("conv1d", (307, 329), "out", "in / config.groups", "kernel"),
    **_convolution("conv2d", (386, 413), "out", "in / config.groups", "kernel", "kernel"),
    **_convolution("conv_transpose1d", (345, 366), "in", "out / config.groups", "kernel"),
    **_convolution("conv_transpose2d", (434, 455), "in", "out", "kernel", "kernel"),
    "lstm": _recurrent("LSTM", 189, 4, _LSTM_SUFFIX),
    "LSTM::new": _recurrent("LSTM", 134, 4, _LSTM_SUFFIX),
    "gru": _recurrent("GRU", 345, 3, "l0"),
    "GRU::new": _recurrent("GRU", 304, 3, "l0"),
}
# By release and layer: the name that a leaf is read under where the builder has that one and not the usual one.
_OLD_NORM_NAMES = {"weight": "gamma", "bias": "beta"}
FALLBACK_NAMES = {("0.11.1", "LayerNorm"): _OLD_NORM_NAMES, ("0.11.1", "RmsNorm"): _OLD_NORM_NAMES}
DIRECTION_SUFFIXES = {"Forward": "", "Backward": "_reverse"}  # rnn.rs:141


class Method(NamedTuple):
    """`does` names a handler in `builders`. The numbers are places among the arguments."""

    does: str
    source: str
    name: int = 0
    shape: int | None = None
    hints: int | None = None


_BUILDER = {
    "get": Method("read", "var_builder.rs:213", 1, 0),
    "get_with_hints": Method("read", "var_builder.rs:203", 1, 0, 2),
    "get_with_hints_dtype": Method("read", "var_builder.rs:231", 1, 0, 2),
    "get_unchecked": Method("read", "var_builder.rs:218"),
    "get_unchecked_dtype": Method("read", "var_builder.rs:223"),
    "pp": Method("push", "var_builder.rs:162"),
    "push_prefix": Method("push", "var_builder.rs:150"),
    "set_prefix": Method("set_prefix", "var_builder.rs:139"),
    "root": Method("root", "var_builder.rs:129"),
    "rename_f": Method("rename", "var_builder.rs:709"),
    "rename": Method("rename", "var_builder.rs:714"),
    "to_dtype": Method("same", "var_builder.rs:177"),
    "set_dtype": Method("same", "var_builder.rs:257"),
    "set_device": Method("same", "var_builder.rs:245"),
    "contains_tensor": Method("probe", "var_builder.rs:197"),
    "prefix": Method("prefix", "var_builder.rs:124"),
    "device": Method("inspect", "var_builder.rs:167"),
    "dtype": Method("inspect", "var_builder.rs:172"),
}
_QUANTIZED = "candle-transformers quantized_var_builder.rs"
_MAP_QUERIES = dict.fromkeys(("len", "is_empty"), Method("inspect", "std"))

# By the `api` of a Builder value.
METHODS: dict[str, dict[str, Method]] = {
    "nn": _BUILDER,
    "sharded": _BUILDER,
    "quantized": {
        "pp": Method("push", f"{_QUANTIZED}:50"),
        "get": Method("read", f"{_QUANTIZED}:68", 1, 0),
        "get_no_shape": Method("read", f"{_QUANTIZED}:87"),
        "device": Method("inspect", f"{_QUANTIZED}:97"),
        "contains_key": Method("probe_without_prefix", f"{_QUANTIZED}:101"),
    },
    "gguf": {"tensor": Method("read", "candle-core gguf_file.rs:569", 1)},
    "infos": {"contains_key": Method("probe", "std"), "get": Method("peek", "std"), **_MAP_QUERIES},
    "metadata": {"contains_key": Method("has_metadata", "std"), "get": Method("metadata", "std")},
    "map": {
        **dict.fromkeys(("get", "remove"), Method("look_up", "candle-core safetensors.rs:408")),
        "contains_key": Method("probe", "std"),
        **_MAP_QUERIES,
    },
    "file": {"load": Method("read", "candle-core safetensors.rs:497"), "get": Method("peek", "candle-core")},
    "varmap": {"get": Method("read", "var_map.rs:95", 1, 0, 2)},
}

BUILDER_TYPES = {
    "candle_nn::VarBuilder": "nn",
    "candle_nn::VarBuilderArgs": "sharded",
    "candle_nn::ShardedVarBuilder": "sharded",
    "candle_transformers::VarBuilder": "quantized",
    "candle_core::Content": "gguf",
}
VARMAP, VAR, TENSOR = "candle_nn::VarMap", "candle_core::Var", "candle_core::Tensor"


class RootMaker(NamedTuple):
    source: str
    api: str
    backing: Backing
    format: str | None = None
    fallible: bool = True
    state: int | None = None  # the argument that names an inner dictionary


ROOTS: dict[str, RootMaker] = {
    "candle_nn::VarBuilder::from_mmaped_safetensors": RootMaker("var_builder.rs:642", "nn", "file", "safetensors"),
    "candle_nn::VarBuilder::from_buffered_safetensors": RootMaker("var_builder.rs:652", "nn", "file", "safetensors"),
    "candle_nn::VarBuilder::from_slice_safetensors": RootMaker("var_builder.rs:658", "nn", "file", "safetensors"),
    "candle_nn::VarBuilder::from_npz": RootMaker("var_builder.rs:664", "nn", "file", "npz"),
    "candle_nn::VarBuilder::from_pth": RootMaker("var_builder.rs:670", "nn", "file", "pth"),
    "candle_nn::VarBuilder::from_pth_with_state": RootMaker("var_builder.rs:676", "nn", "file", "pth", state=2),
    "candle_nn::VarBuilder::from_tensors": RootMaker("var_builder.rs:622", "nn", "custom", fallible=False),
    "candle_nn::VarBuilder::from_varmap": RootMaker("var_builder.rs:632", "nn", "varmap", fallible=False),
    "candle_nn::VarBuilder::zeros": RootMaker("var_builder.rs:616", "nn", "zeros", fallible=False),
    "candle_nn::VarBuilder::from_backend": RootMaker("var_builder.rs:597", "nn", "custom", fallible=False),
    "candle_nn::VarBuilder::new_with_args": RootMaker("var_builder.rs:109", "nn", "custom", fallible=False),
    "candle_nn::VarBuilderArgs::new_with_args": RootMaker("var_builder.rs:109", "sharded", "custom", fallible=False),
    "candle_nn::ShardedSafeTensors::var_builder": RootMaker("var_builder.rs:745", "sharded", "file", "safetensors"),
    "candle_transformers::VarBuilder::from_gguf": RootMaker(f"{_QUANTIZED}:20", "quantized", "file", "gguf"),
    "candle_transformers::VarBuilder::from_gguf_buffer": RootMaker(f"{_QUANTIZED}:35", "quantized", "file", "gguf"),
    "candle_core::Content::read": RootMaker("candle-core gguf_file.rs:469", "gguf", "file", "gguf"),
    "candle_core::load": RootMaker("candle-core safetensors.rs:408", "map", "file", "safetensors"),
    "candle_core::load_buffer": RootMaker("candle-core safetensors.rs:413", "map", "file", "safetensors"),
    "candle_core::read_all": RootMaker("candle-core pickle.rs:839", "map", "file", "pth"),
    "candle_core::read_all_with_key": RootMaker("candle-core pickle.rs:820", "map", "file", "pth", state=1),
    "candle_core::Tensor::read_npz": RootMaker("candle-core npy.rs:282", "map", "file", "npz"),
    "candle_core::MmapedSafetensors::new": RootMaker("candle-core safetensors.rs", "file", "file", "safetensors"),
    "candle_core::MmapedSafetensors::multi": RootMaker("candle-core safetensors.rs", "file", "file", "safetensors"),
}


def _variant(enum: str, name: str, *values: Value) -> Struct:
    return Struct(f"candle_nn::{enum}", name, tuple(map(str, range(len(values)))), values)


_ZERO = _variant("Init", "Const", Float.of(0, "f64"))
_ZERO_INIT = some(_ZERO)
_RNN: dict[str, Value] = dict.fromkeys(("w_ih_init", "w_hh_init"), _variant("Init", "Kaiming uniform"))
_RNN |= {"b_ih_init": _ZERO_INIT, "b_hh_init": _ZERO_INIT}
_NORM: dict[str, Value] = {"eps": Float.of(1e-5, "f64"), "remove_mean": True, "affine": True}
_STRIDED: dict[str, Value] = {"padding": Usize(0), "stride": Usize(1), "dilation": Usize(1)}
_GROUPED = _STRIDED | {"groups": Usize(1)}

# The fields of each config, with their defaults.
CONFIGS: dict[str, dict[str, Value]] = {
    "candle_nn::LayerNormConfig": _NORM,  # layer_norm.rs:42
    "candle_nn::BatchNormConfig": _NORM | {"momentum": Float.of(0.1, "f64")},  # batch_norm.rs:27
    "candle_nn::Conv1dConfig": _GROUPED | {"cudnn_fwd_algo": NONE},  # conv.rs:14
    "candle_nn::Conv2dConfig": _GROUPED | {"cudnn_fwd_algo": NONE},  # conv.rs:156
    "candle_nn::ConvTranspose1dConfig": _GROUPED | {"output_padding": Usize(0)},  # conv.rs:85
    "candle_nn::ConvTranspose2dConfig": _STRIDED | {"output_padding": Usize(0)},  # conv.rs:247
    "candle_nn::LSTMConfig": _RNN | {"layer_idx": Usize(0), "direction": _variant("Direction", "Forward")},  # rnn.rs:90
    "candle_nn::GRUConfig": _RNN,
    "candle_nn::Shard": {"dim": Usize(0), "rank": Usize(0), "world_size": Usize(1)},
}

# Each variant, with the names that serde takes for it besides its own in lower case.
ENUMS: dict[str, dict[str, tuple[str, ...]]] = {
    "candle_nn::Direction": dict.fromkeys(DIRECTION_SUFFIXES, ()),
    "candle_nn::Init": dict.fromkeys(("Const", "Randn", "Uniform", "Kaiming"), ()),
    "candle_nn::Activation": {  # activation.rs:7
        "Gelu": (),
        "NewGelu": ("gelu_new",),
        "GeluPytorchTanh": ("gelu_pytorch_tanh",),
        **dict.fromkeys(("Relu", "Relu2", "Relu6", "Silu", "Sigmoid", "HardSigmoid", "Swiglu", "Swish", "Mish"), ()),
        **dict.fromkeys(("HardSwish", "Elu", "LeakyRelu"), ()),
    },
    "candle_core::DType": dict.fromkeys(("U8", "U32", "I16", "I32", "I64", "BF16", "F16", "F32", "F64", "F8E4M3"), ()),
}

ENUMS_WITH_FIELDS = ("candle_nn::Init",)

CONSTANTS: dict[str, Value] = {  # init.rs:96
    "candle_nn::ZERO": _ZERO,
    "candle_nn::ONE": _variant("Init", "Const", Float.of(1, "f64")),
    "candle_nn::DEFAULT_KAIMING_UNIFORM": _variant("Init", "Kaiming uniform"),
    "candle_nn::DEFAULT_KAIMING_NORMAL": _variant("Init", _KAIMING),
}

# Functions that run native code, so that their source says nothing. Each has the name of its rule in `operations`.
KERNELS: dict[Segments, str] = {
    **{
        ("candle_nn", "ops", name): f"ops::{name}"
        for name in ("softmax_last_dim", "rms_norm", "layer_norm", "sigmoid", "sdpa")
    },
    **{("candle_nn", "rotary_emb", name): f"rotary_emb::{name}" for name in ("rope", "rope_i", "rope_thd")},
    **{("candle_flash_attn", f"flash_attn{kind}"): "flash_attn" for kind in ("", "_windowed", "_alibi", "_varlen")},
}

_NN_MODULES = "activation batch_norm conv embedding group_norm init layer_norm linear optim rnn var_builder var_map"
_NAMES = {name.partition("::")[0] for name in LAYERS} | {layer.makes for layer in LAYERS.values()}
_NAMES |= {*_NN_MODULES.split(), "AdamW", "SGD"}
_EXPORTED = {f"candle_nn::{name}" for name in _NAMES} | {*BUILDER_TYPES, *CONFIGS, *ENUMS, *CONSTANTS}
_EXPORTED |= {VARMAP, VAR, TENSOR, "candle_core::Shape", "candle_core::quantized", "candle_core::gguf_file"}
_EXPORTED |= {"candle_core::safetensors", "::".join(QUANTIZED_MODULE), "candle_nn::ShardedSafeTensors"}


def is_primitive(module: Segments) -> bool:
    """Whether a module stays built in where its crate is evaluated from source."""
    return module == QUANTIZED_MODULE or (module[0] == "candle_nn" and module[1:] in _PRIMITIVE_MODULES)


def is_exported(path: Segments) -> bool:
    """Whether a glob import of candle brings this name."""
    if path[0] not in CRATES:
        return False
    if path[0] == "candle_transformers":
        return path[:2] == QUANTIZED_MODULE and path[2:] in ((), ("VarBuilder",))
    return f"{path[0]}::{path[-1]}" in _EXPORTED or path[-1] in ENUMS.get(f"{path[0]}::{path[-2:][0]}", ())

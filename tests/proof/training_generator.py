"""Random programs that build a model from nested blocks, and take one step of an optimizer.

Every block maps a tensor of [2, 4, 32] to another, and the loss uses every layer. So a variable lacks a gradient only
if an operation cuts it off, and each line that can do so ends in a mark.
"""

import random
from typing import NamedTuple

MARK = "// may stop a gradient"
_MAX_DEPTH = 3


class Piece(NamedTuple):
    """In its code, `LAYER` is its field and `x` is its input."""

    forward: str
    layer: str = ""  # the type of its field
    load: str = ""


def _layer(kind: str, load: str, forward: str = "LAYER.forward(&x)?") -> Piece:
    return Piece(forward, kind, f"{load}?")


def _on_channels(call: str) -> str:
    return f"{{ let x = x.transpose(1, 2)?.contiguous()?; {call}.transpose(1, 2)? }}"


def _attention(softmax: str, rope: str) -> Piece:
    forward = (
        "{ let heads = |layer: &Linear| layer.forward(&x)?.reshape((2, 4, 2, 16))?.transpose(1, 2)?.contiguous();"
        " let angles = Tensor::ones((4, 8), DType::F32, x.device())?;"
        f" let q = rotary_emb::{rope}(&heads(&LAYER.0)?, &angles, &angles)?;"
        f" let scores = q.matmul(&heads(&LAYER.1)?.t()?)?; let weights = ops::{softmax}?;"
        " weights.matmul(&heads(&LAYER.2)?)?.transpose(1, 2)?.reshape((2, 4, 32))? }"
    )
    layers = ", ".join(f'linear_no_bias(32, 32, VB.pp("{name}"))?' for name in "qkv")
    return Piece(forward, "(Linear, Linear, Linear)", f"({layers})")


_RMS, _NORM = ("RmsNorm", "rms_norm(32, 1e-5, VB)"), ("LayerNorm", "layer_norm(32, 1e-5, VB)")
_BATCH = "BatchNorm", "batch_norm(32, 1e-5, VB)"
_LINEAR = _layer("Linear", "linear(32, 32, VB)")
_SOFTMAX, _FUSED_SOFTMAX = "softmax(&scores, D::Minus1)", "softmax_last_dim(&scores)"
_IDS = "Tensor::ones((4, 2), DType::U32, x.device())?.i((.., 0))?"
_SMOOTH = [
    *[_LINEAR] * 8,
    _layer("Linear", "linear_no_bias(32, 32, VB)", "x.apply(&LAYER)?.gelu()?"),
    _layer("LayerNorm", "layer_norm_no_bias(32, 1e-5, VB)"),
    _layer(*_RMS, "LAYER.forward_diff(&x)?"),
    _layer(*_RMS, "LAYER.forward(&x.t()?.contiguous()?.t()?)?"),
    _layer(*_BATCH, _on_channels("LAYER.forward_t(&x, true)?")),
    _layer(*_BATCH, _on_channels("LAYER.forward_t(&x, false)?")),
    _layer("GroupNorm", "group_norm(4, 32, 1e-5, VB)", _on_channels("LAYER.forward(&x)?")),
    _layer("Conv1d", "conv1d(32, 32, 1, Default::default(), VB)", _on_channels("LAYER.forward(&x)?")),
    _layer("LSTM", "lstm(32, 32, Default::default(), VB)", "LAYER.states_to_tensor(&LAYER.seq(&x.contiguous()?)?)?"),
    _layer("Tensor", 'VB.get(32, "gain")', "x.broadcast_mul(&LAYER)?"),
    _attention(_SOFTMAX, "rope_slow"),
    Piece("x.tanh()?"),
    Piece("ops::sigmoid(&x)?"),
    Piece("ops::dropout(&x, 0.1)?"),
    Piece("ops::log_softmax(&x, 1)?"),
    Piece("x.to_dtype(DType::F64)?.to_dtype(DType::F32)?"),
    Piece("(&x + (x.round()? - &x)?.detach())?"),
    Piece("x.gt(0.)?.where_cond(&x, &x.zeros_like()?)?"),
    Piece("{ let halves = x.chunk(2, 2)?; Tensor::cat(&[&halves[1].detach(), &halves[0]], 2)? }"),
    Piece("x.contiguous()?.sort_last_dim(true)?.0"),
    Piece("x.unsqueeze(1)?.avg_pool2d(2)?.upsample_nearest2d(4, 32)?.squeeze(1)?"),
    Piece(f"x.contiguous()?.index_select(&{_IDS}.contiguous()?, 1)?"),
]
_CUTTING = [
    *[_layer(*_RMS), _layer(*_NORM)] * 3,
    _layer(*_NORM, "x.contiguous()?.apply(&LAYER)?"),
    _attention(_FUSED_SOFTMAX, "rope_slow"),
    _attention(_SOFTMAX, "rope"),
    _attention(_FUSED_SOFTMAX, "rope_i"),
    Piece(
        "LAYER.forward(&x.contiguous()?)?",
        "QMatMul",
        "{ let dense = Tensor::ones((32, 32), DType::F32, VB.device())?;"
        " QMatMul::from_qtensor(QTensor::quantize(&dense, GgmlDType::Q8_0)?)? }",
    ),
    Piece("x.detach()"),
    Piece("x.floor()?"),
    Piece("x.sign()?"),
    Piece("x.ge(0.)?.to_dtype(DType::F32)?"),
    Piece("x.to_dtype(DType::I64)?.to_dtype(DType::F32)?"),
    Piece("ops::softmax_last_dim(&x.contiguous()?)?"),
    Piece("{ let x = x.contiguous()?; kv_cache::KvCache::new(1, 8).append(&x, &x)?.1 }"),
    Piece("{ let all = x.zeros_like()?; all.slice_set(&x.contiguous()?, 0, 0)?; all }"),
    Piece("Var::from_tensor(&x)?.as_tensor().clone()"),
]
_FAILING = [
    Piece("x.unsqueeze(1)?.max_pool2d_with_stride(1, 2)?.upsample_nearest2d(4, 32)?.squeeze(1)?"),
    Piece("x.unsqueeze(1)?.avg_pool2d(2)?.upsample_bilinear2d(4, 32, false)?.squeeze(1)?"),
    Piece(f"x.contiguous()?.index_select(&{_IDS}, 1)?"),
    _layer(
        "ConvTranspose1d", "conv_transpose1d(32, 32, 1, Default::default(), VB)", _on_channels("LAYER.forward(&x)?")
    ),
]
# `hidden` is the runner's, so the analysis does not see what it hands back.
_COMBINATIONS = {
    "FIRST.forward(&SECOND.forward(&x)?)?": 6,
    "(&x + FIRST.forward(&SECOND.forward(&x)?)?)?": 6,
    "(FIRST.forward(&x)? * SECOND.forward(&x)?)?.tanh()?": 3,
    "Tensor::stack(&[FIRST.forward(&x)?, SECOND.forward(&x)?], 0)?.mean(0)?": 1,
    "FIRST.forward(&SECOND.forward(&FIRST.forward(&x)?)?)?": 1,
    "(FIRST.forward(&x)? + hidden(SECOND.forward(&x)?))?": 0.3,
    "{ let y = FIRST.forward(&x)?; SECOND.forward(&if hidden(true) { y } else { x })? }": 0.3,
}
_STACKS = (
    "{ let mut x = x; for block in LAYER.iter() { x = block.forward(&x)?; } x }",
    "LAYER.iter().try_fold(x, |x, block| &x + block.forward(&x)?)?",
    "{ let all = LAYER.iter().map(|block| block.forward(&x)).collect::<Result<Vec<_>>>()?;"
    " Tensor::stack(&all, 0)?.sum(0)? }",
)
_LOSSES = (
    "loss::mse(&y, &y.ones_like()?)?",
    "loss::cross_entropy(&y.flatten_to(1)?, &ids.flatten_all()?)?",
    "y.sqr()?.mean_all()?",
)
_STEPS = (
    "opt.backward_step(&loss)?;",
    "let grads = loss.backward()?;\n    opt.step(&grads)?;",
    "for epoch in 0..2 { opt.set_learning_rate(0.); opt.backward_step(&loss)?; }",
)
_BLOCK = """
struct {name} {{ {fields} }}
impl {name} {{
    fn new(vb: VarBuilder, frozen: VarBuilder) -> Result<Self> {{
        Ok(Self {{ {loads} }})
    }}
    fn forward(&self, x: &Tensor) -> Result<Tensor> {{
        let x = x.clone();
{lines}
        Ok(x)
    }}
}}
"""
_PROGRAM = """\
use crate::hidden;
use candle_core::quantized::{{GgmlDType, QMatMul, QTensor}};
use candle_core::{{DType, Device, IndexOp, Result, Tensor, Var, D}};
use candle_nn::*;
{blocks}
pub fn train() -> Result<(VarMap, Vec<Var>, Tensor)> {{
    let (dev, map, other) = (Device::Cpu, VarMap::new(), VarMap::new());
    let vb = VarBuilder::from_varmap(&map, DType::F32, &dev);
    let model = {model}::new(vb.clone(), VarBuilder::from_varmap(&other, DType::F32, &dev))?;
    {making}
    let ids = Tensor::ones((2, 4), DType::U32, &dev)?;
    let y = model.forward(&words.forward(&ids)?)?;
    let loss = {loss};
    let mut opt = {optimizer}(held.clone(), 0.01)?;
    {step}
    Ok((map, held, loss))
}}
"""


class _Blocks:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._cutting = rng.choice((0.1, 0.25, 0.4))
        self._failing = rng.choice((0, 0, 0, 0.1))
        self.texts: list[str] = []

    def block(self, depth: int) -> str:
        """Gives the name of its type."""
        rng = self._rng
        fields: dict[str, Piece] = {}
        lines = []
        for _ in range(rng.randint(1, 3)):
            kind = rng.random() if depth < _MAX_DEPTH else 1
            if kind < 0.3:
                [forward] = rng.choices(list(_COMBINATIONS), list(_COMBINATIONS.values()))
                for part in ("FIRST", "SECOND"):
                    inner = self.block(depth + 1)
                    forward = forward.replace(part, _added(fields, Piece("", inner, f"{inner}::new(VB, FROZEN)?")))
                lines.append(f"let x = {forward};")
            else:
                piece, mark = self._stack(depth) if kind < 0.45 else self._piece()
                forward = piece.forward.replace("LAYER", _added(fields, piece) if piece.layer else "")
                lines.append(f"let x = {forward}; {mark}".rstrip())
        name = f"Block{len(self.texts)}"
        self.texts.append(
            _BLOCK.format(
                name=name,
                fields=", ".join(f"{field}: {piece.layer}" for field, piece in fields.items()),
                loads=", ".join(f"{field}: {self._load(field, piece)}" for field, piece in fields.items()),
                lines="\n".join(f"        {line}" for line in lines),
            )
        )
        return name

    def _stack(self, depth: int) -> tuple[Piece, str]:
        inner, count = self.block(depth + 1), self._rng.choice(("2", "3", "5", "hidden(2)"))
        load = f"(0..{count}).map(|i| {inner}::new(VB.pp(i), FROZEN.pp(i))).collect::<Result<Vec<_>>>()?"
        return Piece(self._rng.choice(_STACKS), f"Vec<{inner}>", load), ""

    def _piece(self) -> tuple[Piece, str]:
        chance = self._rng.random()
        if chance < self._failing + self._cutting:
            return self._rng.choice(_FAILING if chance < self._failing else _CUTTING), MARK
        return self._rng.choice(_SMOOTH), ""

    def _load(self, field: str, piece: Piece) -> str:
        builder = "frozen" if self._rng.random() < 0.08 else "vb"
        return piece.load.replace("VB", f'{builder}.pp("{field}")').replace("FROZEN", f'frozen.pp("{field}")')


def _added(fields: dict[str, Piece], piece: Piece) -> str:
    field = "abcdef"[len(fields)]
    fields[field] = piece
    return f"self.{field}"


def generate_training(seed: int, number: int) -> str:
    rng = random.Random(f"{seed} {number}")
    blocks = _Blocks(rng)
    model = blocks.block(rng.randint(0, 2))
    making = ['let words = embedding(5, 32, vb.pp("words"))?;', "let held = map.all_vars();"]
    if rng.random() < 0.2:
        making.reverse()
    return _PROGRAM.format(
        blocks="".join(blocks.texts),
        model=model,
        making="\n    ".join(making),
        loss=rng.choice(_LOSSES),
        optimizer=rng.choice(("SGD::new", "AdamW::new_lr")),
        step=rng.choice(_STEPS),
    )

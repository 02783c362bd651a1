//! A small decoder-only transformer. Hover any `linear(..)` call to see its full keys.

use candle_core::{Module, Result, Tensor};
use candle_nn::{embedding, layer_norm, linear, linear_b, linear_no_bias, ops};
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder};
use serde::Deserialize;

const NORM_EPS: f64 = 1e-5;

#[derive(Debug, Clone, Deserialize)]
pub struct Config {
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub max_position_embeddings: usize,
    #[serde(default)]
    pub attention_bias: bool,
    #[serde(default)]
    pub tie_word_embeddings: bool,
}

struct Attention {
    qkv: Linear,
    out: Linear,
    heads: usize,
}

impl Attention {
    fn load(cfg: &Config, vb: VarBuilder) -> Result<Self> {
        let width = cfg.hidden_size;
        Ok(Self {
            qkv: linear_b(width, 3 * width, cfg.attention_bias, vb.pp("qkv"))?,
            out: linear(width, width, vb.pp("out"))?,
            heads: cfg.num_attention_heads,
        })
    }
}

impl Module for Attention {
    fn forward(&self, xs: &Tensor) -> Result<Tensor> {
        let (batch, len, width) = xs.dims3()?;
        let head_dim = width / self.heads;
        let qkv = xs
            .apply(&self.qkv)?
            .reshape((batch, len, 3, self.heads, head_dim))?
            .permute((2, 0, 3, 1, 4))?
            .contiguous()?;
        let (q, k, v) = (qkv.get(0)?, qkv.get(1)?, qkv.get(2)?);

        // The logarithm turns the triangle's ones into 0 and its zeros into -inf.
        let causal_mask = Tensor::tril2(len, xs.dtype(), xs.device())?.log()?;
        let scores = (q.matmul(&k.t()?)? / (head_dim as f64).sqrt())?;
        ops::softmax_last_dim(&scores.broadcast_add(&causal_mask)?)?
            .matmul(&v)?
            .transpose(1, 2)?
            .reshape((batch, len, width))?
            .apply(&self.out)
    }
}

struct Mlp {
    up: Linear,
    down: Linear,
}

impl Mlp {
    fn load(cfg: &Config, vb: VarBuilder) -> Result<Self> {
        Ok(Self {
            up: linear(cfg.hidden_size, cfg.intermediate_size, vb.pp("up"))?,
            down: linear(cfg.intermediate_size, cfg.hidden_size, vb.pp("down"))?,
        })
    }
}

impl Module for Mlp {
    fn forward(&self, xs: &Tensor) -> Result<Tensor> {
        xs.apply(&self.up)?.gelu()?.apply(&self.down)
    }
}

struct Block {
    attn_norm: LayerNorm,
    attn: Attention,
    mlp_norm: LayerNorm,
    mlp: Mlp,
}

impl Block {
    fn load(cfg: &Config, vb: VarBuilder) -> Result<Self> {
        Ok(Self {
            attn_norm: layer_norm(cfg.hidden_size, NORM_EPS, vb.pp("attn_norm"))?,
            attn: Attention::load(cfg, vb.pp("attn"))?,
            mlp_norm: layer_norm(cfg.hidden_size, NORM_EPS, vb.pp("mlp_norm"))?,
            mlp: Mlp::load(cfg, vb.pp("mlp"))?,
        })
    }
}

impl Module for Block {
    fn forward(&self, xs: &Tensor) -> Result<Tensor> {
        let xs = (xs + xs.apply(&self.attn_norm)?.apply(&self.attn)?)?;
        &xs + xs.apply(&self.mlp_norm)?.apply(&self.mlp)?
    }
}

pub struct Transformer {
    tokens: Embedding,
    positions: Embedding,
    layers: Vec<Block>,
    norm: LayerNorm,
    lm_head: Linear,
}

impl Transformer {
    pub fn load(cfg: &Config, vb: VarBuilder) -> Result<Self> {
        let width = cfg.hidden_size;
        let tokens = embedding(cfg.vocab_size, width, vb.pp("tokens"))?;
        let positions = embedding(cfg.max_position_embeddings, width, vb.pp("positions"))?;
        let layers = (0..cfg.num_hidden_layers)
            .map(|i| Block::load(cfg, vb.pp("layers").pp(i)))
            .collect::<Result<_>>()?;
        let norm = layer_norm(width, NORM_EPS, vb.pp("norm"))?;
        let lm_head = if cfg.tie_word_embeddings {
            Linear::new(tokens.embeddings().clone(), None)
        } else {
            linear_no_bias(width, cfg.vocab_size, vb.pp("lm_head"))?
        };
        Ok(Self {
            tokens,
            positions,
            layers,
            norm,
            lm_head,
        })
    }
}

impl Module for Transformer {
    /// Maps token ids `(batch, len)` to next-token logits `(batch, len, vocab_size)`.
    fn forward(&self, ids: &Tensor) -> Result<Tensor> {
        let positions = Tensor::arange(0, ids.dim(1)? as u32, ids.device())?;
        let mut xs = ids
            .apply(&self.tokens)?
            .broadcast_add(&positions.apply(&self.positions)?)?;
        for layer in &self.layers {
            xs = xs.apply(layer)?;
        }
        xs.apply(&self.norm)?.apply(&self.lm_head)
    }
}

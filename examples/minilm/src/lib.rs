//! A BERT encoder for sentence embeddings. Cargo.toml binds it to a published checkpoint.

use candle_core::{Module, Result, Tensor};
use candle_nn::{embedding, layer_norm, linear, ops};
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder};
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
pub struct Config {
    pub vocab_size: usize,
    pub type_vocab_size: usize,
    pub max_position_embeddings: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub layer_norm_eps: f64,
}

struct Embeddings {
    words: Embedding,
    positions: Embedding,
    segments: Embedding,
    norm: LayerNorm,
}

impl Embeddings {
    fn load(cfg: &Config, vb: VarBuilder) -> Result<Self> {
        let table = |rows, name| embedding(rows, cfg.hidden_size, vb.pp(name));
        Ok(Self {
            words: table(cfg.vocab_size, "word_embeddings")?,
            positions: table(cfg.max_position_embeddings, "position_embeddings")?,
            segments: table(cfg.type_vocab_size, "token_type_embeddings")?,
            norm: layer_norm(cfg.hidden_size, cfg.layer_norm_eps, vb.pp("LayerNorm"))?,
        })
    }
}

impl Module for Embeddings {
    fn forward(&self, ids: &Tensor) -> Result<Tensor> {
        let positions = Tensor::arange(0, ids.dim(1)? as u32, ids.device())?;
        let first_segment = self.segments.embeddings().get(0)?;
        ids.apply(&self.words)?
            .broadcast_add(&positions.apply(&self.positions)?)?
            .broadcast_add(&first_segment)?
            .apply(&self.norm)
    }
}

struct Attention {
    query: Linear,
    key: Linear,
    value: Linear,
    heads: usize,
}

impl Attention {
    fn load(cfg: &Config, vb: VarBuilder) -> Result<Self> {
        let width = cfg.hidden_size;
        Ok(Self {
            query: linear(width, width, vb.pp("query"))?,
            key: linear(width, width, vb.pp("key"))?,
            value: linear(width, width, vb.pp("value"))?,
            heads: cfg.num_attention_heads,
        })
    }
}

impl Module for Attention {
    fn forward(&self, xs: &Tensor) -> Result<Tensor> {
        let (batch, len, width) = xs.dims3()?;
        let head_dim = width / self.heads;
        let by_head = |projection: &Linear| {
            xs.apply(projection)?
                .reshape((batch, len, self.heads, head_dim))?
                .transpose(1, 2)?
                .contiguous()
        };
        let scores = by_head(&self.query)?.matmul(&by_head(&self.key)?.t()?)?;
        ops::softmax_last_dim(&(scores / (head_dim as f64).sqrt())?)?
            .matmul(&by_head(&self.value)?)?
            .transpose(1, 2)?
            .reshape((batch, len, width))
    }
}

/// Ends each half of a layer: projects to the model's width, adds the residual and normalises.
struct Output {
    dense: Linear,
    norm: LayerNorm,
}

impl Output {
    fn load(input_size: usize, cfg: &Config, vb: VarBuilder) -> Result<Self> {
        Ok(Self {
            dense: linear(input_size, cfg.hidden_size, vb.pp("dense"))?,
            norm: layer_norm(cfg.hidden_size, cfg.layer_norm_eps, vb.pp("LayerNorm"))?,
        })
    }

    fn forward(&self, xs: &Tensor, residual: &Tensor) -> Result<Tensor> {
        (xs.apply(&self.dense)? + residual)?.apply(&self.norm)
    }
}

struct Layer {
    attention: Attention,
    attention_output: Output,
    intermediate: Linear,
    output: Output,
}

impl Layer {
    fn load(cfg: &Config, vb: VarBuilder) -> Result<Self> {
        let (width, inner) = (cfg.hidden_size, cfg.intermediate_size);
        Ok(Self {
            attention: Attention::load(cfg, vb.pp("attention").pp("self"))?,
            attention_output: Output::load(width, cfg, vb.pp("attention").pp("output"))?,
            intermediate: linear(width, inner, vb.pp("intermediate").pp("dense"))?,
            output: Output::load(inner, cfg, vb.pp("output"))?,
        })
    }
}

impl Module for Layer {
    fn forward(&self, xs: &Tensor) -> Result<Tensor> {
        let attended = xs.apply(&self.attention)?;
        let xs = self.attention_output.forward(&attended, xs)?;
        let expanded = xs.apply(&self.intermediate)?.gelu_erf()?;
        self.output.forward(&expanded, &xs)
    }
}

pub struct Bert {
    embeddings: Embeddings,
    layers: Vec<Layer>,
}

impl Bert {
    pub fn load(cfg: &Config, vb: VarBuilder) -> Result<Self> {
        let embeddings = Embeddings::load(cfg, vb.pp("embeddings"))?;
        let layers = (0..cfg.num_hidden_layers)
            .map(|i| Layer::load(cfg, vb.pp(format!("encoder.layer.{i}"))))
            .collect::<Result<_>>()?;
        Ok(Self { embeddings, layers })
    }
}

impl Module for Bert {
    /// Maps unpadded token ids `(batch, len)` to mean-pooled embeddings `(batch, hidden_size)`.
    fn forward(&self, ids: &Tensor) -> Result<Tensor> {
        let mut xs = ids.apply(&self.embeddings)?;
        for layer in &self.layers {
            xs = xs.apply(layer)?;
        }
        xs.mean(1)
    }
}

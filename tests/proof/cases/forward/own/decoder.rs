//! One attention with each of candle-nn's caches, rotary embeddings, and a loop that stops on a token.

use candle_core::{DType, IndexOp, Result, Tensor};
use candle_nn::kv_cache::{ConcatKvCache, KvCache, RotatingKvCache};
use candle_nn::*;

const HEADS: usize = 2;
const HEAD: usize = 4;

enum Memory {
    Fixed(KvCache),
    Window(RotatingKvCache),
    Growing(ConcatKvCache),
}

impl Memory {
    fn offset(&self) -> usize {
        match self {
            Self::Fixed(cache) => cache.current_seq_len(),
            Self::Window(cache) => cache.current_seq_len(),
            Self::Growing(cache) => cache.current_seq_len(),
        }
    }

    fn append(&mut self, k: &Tensor, v: &Tensor) -> Result<(Tensor, Tensor)> {
        match self {
            Self::Fixed(cache) => cache.append(k, v),
            Self::Window(cache) => cache.append(k, v),
            Self::Growing(cache) => cache.append(k, v),
        }
    }
}

struct Attention {
    qkv: Linear,
    angles: Tensor,
    memory: Memory,
}

impl Attention {
    fn new(memory: Memory, vb: VarBuilder) -> Result<Self> {
        let angles = Tensor::arange(0u32, 64, vb.device())?.to_dtype(vb.dtype())?.reshape((32, HEAD / 2))?;
        Ok(Self { qkv: linear(HEADS * HEAD, 3 * HEADS * HEAD, vb)?, angles, memory })
    }

    fn forward(&mut self, xs: &Tensor) -> Result<Tensor> {
        let (batch, len, width) = xs.dims3()?;
        let qkv = xs.apply(&self.qkv)?.reshape((batch, len, 3, HEADS, HEAD))?.permute((2, 0, 3, 1, 4))?;
        let angles = self.angles.narrow(0, self.memory.offset(), len)?;
        let q = rotary_emb::rope(&qkv.i(0)?.contiguous()?, &angles.cos()?, &angles.sin()?)?;
        let k = rotary_emb::rope_i(&qkv.i(1)?.contiguous()?, &angles.cos()?, &angles.sin()?)?;
        let (k, v) = self.memory.append(&k, &qkv.i(2)?.contiguous()?)?;
        let weights = ops::softmax_last_dim(&q.matmul(&k.contiguous()?.t()?)?)?;
        let mixed = weights.matmul(&v.contiguous()?)?;
        mixed.transpose(1, 2)?.reshape((batch, len, width))
    }
}

pub struct Decoder {
    embed: Embedding,
    layers: Vec<Attention>,
}

pub fn load(vb: VarBuilder) -> Result<Decoder> {
    let layers = vec![
        Attention::new(Memory::Fixed(KvCache::new(2, 6)), vb.pp(0))?,
        Attention::new(Memory::Window(RotatingKvCache::new(2, 6)), vb.pp(1))?,
        Attention::new(Memory::Growing(ConcatKvCache::new(2)), vb.pp(2))?,
    ];
    Ok(Decoder { embed: embedding(10, HEADS * HEAD, vb.pp("embed"))?, layers })
}

impl Decoder {
    pub fn forward(&mut self, ids: &Tensor) -> Result<Tensor> {
        let mut xs = self.embed.forward(ids)?;
        for layer in &mut self.layers {
            xs = (layer.forward(&xs)? + xs)?;
        }
        let last = xs.i((.., ids.dim(1)? - 1))?.contiguous()?;
        last.matmul(&self.embed.embeddings().t()?)
    }
}

pub fn run(vb: VarBuilder, batch: usize, seq: usize) -> Result<()> {
    let mut ids = Tensor::zeros((batch, seq), DType::U32, vb.device())?;
    let mut decoder = load(vb)?;
    for _ in 0..3 {
        let logits = decoder.forward(&ids)?;
        ids = logits.argmax_keepdim(1)?;
        if ids.i((0, 0))?.to_scalar::<u32>()? == 7 {
            break;
        }
    }
    let token = ids.squeeze(1)?;
    Ok(())
}

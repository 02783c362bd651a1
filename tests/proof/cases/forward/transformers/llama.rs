use crate::models::llama::*;
use candle::{DType, Result, Tensor};
use candle_nn::VarBuilder;

pub fn load(config: LlamaConfig, vb: VarBuilder) -> Result<Llama> {
    Llama::load(vb, &config.into_config(false))
}

pub fn run(config: LlamaConfig, vb: VarBuilder, batch: usize, seq: usize) -> Result<()> {
    let prompt = Tensor::zeros((batch, seq), DType::U32, vb.device())?;
    let mut cache = Cache::new(true, vb.dtype(), &config.clone().into_config(false), vb.device())?;
    let model = load(config, vb)?;
    let next = model.forward(&prompt, 0, &mut cache)?.argmax_keepdim(1)?;
    let logits = model.forward(&next, seq, &mut cache)?;
    Ok(())
}

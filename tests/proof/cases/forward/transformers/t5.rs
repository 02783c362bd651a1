use crate::models::t5::*;
use candle::{DType, Result, Tensor};
use candle_nn::VarBuilder;

pub fn load(config: Config, vb: VarBuilder) -> Result<T5ForConditionalGeneration> {
    T5ForConditionalGeneration::load(vb, &config)
}

pub fn run(config: Config, vb: VarBuilder, batch: usize, seq: usize) -> Result<()> {
    let source = Tensor::zeros((batch, seq + 2), DType::U32, vb.device())?;
    let mut model = load(config, vb)?;
    let encoded = model.encode(&source)?;
    let next = model.decode(&source.narrow(1, 0, seq)?, &encoded)?.argmax_keepdim(1)?;
    let logits = model.decode(&next, &encoded)?;
    Ok(())
}

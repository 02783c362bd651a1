use crate::models::mixtral::*;
use candle::{DType, Result, Tensor};
use candle_nn::VarBuilder;

pub fn load(config: Config, vb: VarBuilder) -> Result<Model> {
    Model::new(&config, vb)
}

pub fn run(config: Config, vb: VarBuilder, batch: usize, seq: usize) -> Result<()> {
    let prompt = Tensor::zeros((batch, seq), DType::U32, vb.device())?;
    let mut model = load(config, vb)?;
    let next = model.forward(&prompt, 0)?.argmax(2)?;
    let logits = model.forward(&next, seq)?;
    Ok(())
}

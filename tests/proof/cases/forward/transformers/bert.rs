use crate::models::bert::*;
use candle::{DType, Result, Tensor};
use candle_nn::VarBuilder;

pub fn load(config: Config, vb: VarBuilder) -> Result<BertModel> {
    BertModel::load(vb, &config)
}

pub fn run(config: Config, vb: VarBuilder, batch: usize, seq: usize) -> Result<()> {
    let ids = Tensor::zeros((batch, seq), DType::U32, vb.device())?;
    let pooled = load(config, vb)?.forward(&ids, &ids.zeros_like()?, None)?.mean(1)?;
    Ok(())
}

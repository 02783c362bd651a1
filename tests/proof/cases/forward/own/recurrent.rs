//! LSTM, GRU and one-dimensional convolutions.

use candle_core::{DType, IndexOp, Result, Tensor};
use candle_nn::*;

pub struct Tagger {
    embed: Embedding,
    down: Conv1d,
    up: ConvTranspose1d,
    lstm: LSTM,
    gru: GRU,
    norm: RmsNorm,
}

pub fn load(vb: VarBuilder) -> Result<Tagger> {
    let halving = Conv1dConfig { stride: 2, padding: 1, ..Default::default() };
    let doubling = ConvTranspose1dConfig { stride: 2, ..Default::default() };
    Ok(Tagger {
        embed: embedding(13, 6, vb.pp("embed"))?,
        down: conv1d(6, 4, 3, halving, vb.pp("down"))?,
        up: conv_transpose1d(4, 6, 2, doubling, vb.pp("up"))?,
        lstm: lstm(6, 7, LSTMConfig::default(), vb.pp("lstm"))?,
        gru: gru(7, 9, GRUConfig::default_no_bias(), vb.pp("gru"))?,
        norm: rms_norm(9, 1e-5, vb.pp("norm"))?,
    })
}

impl Module for Tagger {
    fn forward(&self, ids: &Tensor) -> Result<Tensor> {
        let (batch, len) = ids.dims2()?;
        let short = ids.apply(&self.embed)?.t()?.contiguous()?.apply(&self.down)?;
        let long = short.apply(&self.up)?.narrow(2, 0, len)?.t()?.contiguous()?;
        let states = self.lstm.seq(&long)?;
        let memory = states.last().unwrap().c();
        let outputs = self.lstm.states_to_tensor(&states)?;
        let mut state = self.gru.zero_state(batch)?;
        for step in 0..len {
            let input = outputs.i((.., step))?.contiguous()?;
            state = self.gru.step(&input, &state)?;
        }
        let all = self.gru.states_to_tensor(&self.gru.seq(&outputs)?)?;
        let summary = self.norm.forward(state.h())?;
        Ok(summary)
    }
}

pub fn run(vb: VarBuilder, batch: usize, seq: usize) -> Result<()> {
    let ids = Tensor::zeros((batch, seq), DType::U32, vb.device())?;
    let summary = load(vb)?.forward(&ids)?;
    Ok(())
}

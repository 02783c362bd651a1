//! An LSTM's tensor names come from its `LSTMConfig`: `weight_ih_l{layer_idx}`, with `_reverse`
//! appended for the backward direction. `BiLstm` fixes both in the source; `Probe` does not.

use candle_core::{Module, Result, Tensor, D};
use candle_nn::rnn::Direction;
use candle_nn::{lstm, LSTMConfig, VarBuilder, LSTM, RNN};
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
pub struct Config {
    pub input_size: usize,
    pub hidden_size: usize,
    /// The layer of a deeper, stacked LSTM that `Probe` loads.
    pub probed_layer: usize,
}

/// One bidirectional layer, named as PyTorch's `nn.LSTM(bidirectional=True)` names it.
pub struct BiLstm {
    forward: LSTM,
    backward: LSTM,
}

impl BiLstm {
    /// Resolved: all eight names are known without a config file, so there is no warning.
    pub fn load(cfg: &Config, vb: VarBuilder) -> Result<Self> {
        let forward = LSTMConfig::default();
        let backward = LSTMConfig {
            direction: Direction::Backward,
            ..forward
        };
        Ok(Self {
            forward: lstm(cfg.input_size, cfg.hidden_size, forward, vb.pp("rnn"))?,
            backward: lstm(cfg.input_size, cfg.hidden_size, backward, vb.pp("rnn"))?,
        })
    }
}

impl Module for BiLstm {
    /// Maps `(batch, len, input_size)` to `(batch, len, 2 * hidden_size)`.
    fn forward(&self, xs: &Tensor) -> Result<Tensor> {
        // `direction` only picks the names; reversing the sequence is up to the caller.
        let backward = hidden_states(&self.backward, &xs.flip(&[1])?)?.flip(&[1])?;
        Tensor::cat(&[hidden_states(&self.forward, xs)?, backward], D::Minus1)
    }
}

/// The forward half of one inner layer of a stacked bidirectional LSTM.
pub struct Probe {
    layer: LSTM,
}

impl Probe {
    /// Unresolved: the names depend on `cfg.probed_layer`, so the call gets `config-named`.
    pub fn load(cfg: &Config, vb: VarBuilder) -> Result<Self> {
        let options = LSTMConfig {
            layer_idx: cfg.probed_layer,
            ..Default::default()
        };
        let layer = lstm(2 * cfg.hidden_size, cfg.hidden_size, options, vb.pp("rnn"))?;
        Ok(Self { layer })
    }
}

impl Module for Probe {
    fn forward(&self, xs: &Tensor) -> Result<Tensor> {
        hidden_states(&self.layer, xs)
    }
}

fn hidden_states(layer: &LSTM, xs: &Tensor) -> Result<Tensor> {
    layer.states_to_tensor(&layer.seq(xs)?)
}

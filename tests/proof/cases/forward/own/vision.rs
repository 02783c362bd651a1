//! Convolutions, norms, activations, `ModuleT`, `Func` and `Sequential`.

use candle_core::{Result, Tensor, D};
use candle_nn::*;

fn residual(width: usize, vb: VarBuilder) -> Result<FuncT<'static>> {
    let config = Conv2dConfig { padding: 1, groups: 2, ..Default::default() };
    let conv = conv2d_no_bias(width, width, 3, config, vb.pp("conv"))?;
    let norm = batch_norm(width, 1e-5, vb.pp("norm"))?;
    Ok(func_t(move |xs, train| {
        let normed = xs.apply(&conv)?.apply_t(&norm, train)?;
        normed.relu()? + xs
    }))
}

pub struct Net {
    stem: Sequential,
    blocks: Vec<Box<dyn ModuleT>>,
    up: ConvTranspose2d,
    skip: Option<Conv2d>,
    pool: Func<'static>,
    dropout: Dropout,
    head: Linear,
}

pub fn load(vb: VarBuilder) -> Result<Net> {
    let stem = seq()
        .add(conv2d(3, 4, 2, Conv2dConfig { stride: 2, ..Default::default() }, vb.pp("stem"))?)
        .add(group_norm(2, 4, 1e-5, vb.pp("stem_norm"))?)
        .add(Activation::Gelu)
        .add_fn(|xs| xs.max_pool2d(2));
    let blocks: Vec<Box<dyn ModuleT>> = vec![
        Box::new(residual(4, vb.pp("first"))?),
        Box::new(prelu(Some(4), vb.pp("prelu"))?),
        Box::new(conv2d(4, 6, 1, Default::default(), vb.pp("widen"))?),
        Box::new(residual(6, vb.pp("second"))?),
        Box::new(ops::Identity::new()),
    ];
    let config = ConvTranspose2dConfig { stride: 2, ..Default::default() };
    let up = conv_transpose2d(6, 8, 2, config, vb.pp("up"))?;
    let pool = func(|xs| xs.flatten_from(2)?.mean(D::Minus1));
    Ok(Net { stem, blocks, up, skip: None, pool, dropout: Dropout::new(0.1), head: linear(8, 5, vb.pp("head"))? })
}

impl ModuleT for Net {
    fn forward_t(&self, images: &Tensor, train: bool) -> Result<Tensor> {
        let stages = self.stem.forward_all(images)?;
        let early = &stages[0];
        let mut xs = self.stem.forward(images)?;
        for block in &self.blocks {
            let before = xs.clone();
            xs = block.forward_t(&before, train)?;
        }
        let larger = xs.apply(&self.up)?.apply(&self.skip.as_ref())?;
        let shuffled = ops::pixel_shuffle(&larger, 2)?;
        let restored = ops::pixel_unshuffle(&shuffled, 2)?;
        let padded = ops::replication_pad2d(&restored, 1)?;
        let pooled = padded.apply(&self.pool)?;
        let logits = self.dropout.forward(&pooled, train)?.apply(&self.head)?;
        Ok(logits)
    }
}

pub fn run(vb: VarBuilder, batch: usize, seq: usize) -> Result<()> {
    let images = Tensor::zeros((batch, 3, 4 * seq + 5, 8), vb.dtype(), vb.device())?;
    let net = load(vb)?;
    let trained = net.forward_t(&images, true)?;
    let logits = images.apply_t(&net, false)?;
    let labels = logits.argmax(1)?;
    let hot = encoding::one_hot(labels.clone(), 5, 1f32, 0f32)?;
    let likelihood = loss::nll(&ops::log_softmax(&logits, D::Minus1)?, &labels)?;
    let entropy = loss::cross_entropy(&logits, &labels)?;
    let squared = loss::mse(&logits, &hot)?;
    let binary = loss::binary_cross_entropy_with_logit(&logits, &hot)?;
    let huber = loss::huber(&logits, &hot, 1.)?;
    for activation in [Activation::Relu2, Activation::Sigmoid, Activation::HardSwish, Activation::Elu(1.)] {
        let activated = activation.forward(&logits)?;
    }
    let gated = Activation::Swiglu.forward(&images)?;
    let leaky = ops::leaky_relu(&ops::mish(&ops::selu(&gated, 1., 1.)?)?, 0.1)?;
    Ok(())
}

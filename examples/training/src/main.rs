//! Trains a small classifier on synthetic points, and saves its weights to the given path.

use candle_core::{bail, DType, Device, Module, Result, Tensor};
use candle_nn::{linear, loss, AdamW, Linear, Optimizer, VarBuilder, VarMap};

const FEATURES: usize = 2;
const HIDDEN: usize = 16;
const CLASSES: usize = 2;
const SAMPLES: usize = 128;
const STEPS: usize = 100;
const LEARNING_RATE: f64 = 0.05;

struct Classifier {
    hidden: Linear,
    output: Linear,
}

impl Classifier {
    fn load(vb: VarBuilder) -> Result<Self> {
        Ok(Self {
            hidden: linear(FEATURES, HIDDEN, vb.pp("hidden"))?,
            output: linear(HIDDEN, CLASSES, vb.pp("output"))?,
        })
    }
}

impl Module for Classifier {
    fn forward(&self, points: &Tensor) -> Result<Tensor> {
        points.apply(&self.hidden)?.relu()?.apply(&self.output)
    }
}

/// Random points in the plane, labelled 1 inside the unit circle and 0 outside it.
fn synthetic_data(device: &Device) -> Result<(Tensor, Tensor)> {
    let points = Tensor::randn(0f32, 1., (SAMPLES, FEATURES), device)?;
    let labels = points.sqr()?.sum(1)?.lt(1f32)?.to_dtype(DType::U32)?;
    Ok((points, labels))
}

fn main() -> Result<()> {
    let Some(path) = std::env::args_os().nth(1) else {
        bail!("usage: training OUTPUT.safetensors")
    };
    let device = Device::Cpu;
    let (points, labels) = synthetic_data(&device)?;

    // The map is empty until the model asks for its tensors, so `all_vars` must come after `load`.
    let varmap = VarMap::new();
    let model = Classifier::load(VarBuilder::from_varmap(&varmap, DType::F32, &device))?;
    let mut optimizer = AdamW::new_lr(varmap.all_vars(), LEARNING_RATE)?;

    for step in 1..=STEPS {
        let loss = loss::cross_entropy(&model.forward(&points)?, &labels)?;
        optimizer.backward_step(&loss)?;
        if step % 20 == 0 {
            println!("step {step:3}  loss {:.4}", loss.to_scalar::<f32>()?);
        }
    }
    varmap.save(path)
}

//! Quantized matrices, variables that change in place, and routing whose sizes depend on values.

use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::{DType, Result, Tensor, Var, D};
use candle_nn::*;

const WIDTH: usize = 32;

pub struct Mixture {
    router: Linear,
    experts: Vec<QMatMul>,
    table: QTensor,
    average: Var,
}

pub fn load(vb: VarBuilder) -> Result<Mixture> {
    let mut experts = Vec::new();
    for index in 0..3 {
        let weight = vb.pp(index).get((2 * WIDTH, WIDTH), "weight")?;
        experts.push(QMatMul::from_qtensor(QTensor::quantize(&weight, GgmlDType::Q8_0)?)?);
    }
    let table = QTensor::quantize(&vb.get((9, WIDTH), "table")?, GgmlDType::Q4_0)?;
    let average = Var::zeros(2 * WIDTH, vb.dtype(), vb.device())?;
    Ok(Mixture { router: linear(WIDTH, 3, vb.pp("router"))?, experts, table, average })
}

impl Module for Mixture {
    fn forward(&self, ids: &Tensor) -> Result<Tensor> {
        let (batch, len) = ids.dims2()?;
        let table = self.table.dequantize(ids.device())?;
        let tokens = table.embedding(&ids.flatten_all()?)?;
        let best = tokens.apply(&self.router)?.arg_sort_last_dim(false)?.narrow(D::Minus1, 0, 1)?;
        let mut routes = vec![vec![]; self.experts.len()];
        for (row, choice) in best.to_vec2::<u32>()?.iter().enumerate() {
            routes[(choice[0] as usize + row) % 3].push(row as u32);
        }
        let mut mixed = Tensor::zeros((batch * len, 2 * WIDTH), tokens.dtype(), ids.device())?;
        for (expert, route) in self.experts.iter().zip(&routes) {
            if route.is_empty() {
                continue;
            }
            let rows = Tensor::new(route.as_slice(), ids.device())?;
            let output = expert.forward(&tokens.index_select(&rows, 0)?)?;
            mixed = mixed.index_add(&rows, &output, 0)?;
        }
        self.average.set(&mixed.mean(0)?)?;
        let centred = mixed.broadcast_sub(&self.average)?;
        centred.reshape((batch, len, ()))
    }
}

pub fn run(vb: VarBuilder, batch: usize, seq: usize) -> Result<()> {
    let ids = Tensor::ones((batch, seq), DType::U32, vb.device())?;
    let output = load(vb)?.forward(&ids)?;
    let kept = ids.get(0)?.sum_all()?.to_scalar::<u32>()? as usize;
    let trimmed = output.narrow(1, 0, kept)?;
    let again = Tensor::zeros((kept, 2), DType::F32, ids.device())?;
    Ok(())
}

//! State that layers share or hide: a list by index, a map, a lock, a cell, and a guard that restores it when dropped.

use candle_core::{DType, Result, Tensor};
use candle_nn::*;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, RwLock};

const LAYERS: usize = 4;
type Slots = Arc<Mutex<Vec<Option<Tensor>>>>;

fn extended(past: Option<&Tensor>, new: &Tensor) -> Result<Tensor> {
    past.map_or(Ok(new.clone()), |past| Tensor::cat(&[past, new], 1))
}

struct Layer {
    index: usize,
    mix: Linear,
    slots: Slots,
    own: RefCell<Option<Tensor>>,
    total: Arc<RwLock<usize>>,
}

impl Layer {
    fn forward(&self, xs: &Tensor, named: &mut HashMap<String, Tensor>) -> Result<Tensor> {
        let mut slots = self.slots.lock().unwrap();
        let listed = extended(slots[self.index].as_ref(), xs)?;
        slots[self.index] = Some(listed);
        let hidden = extended(self.own.borrow().as_ref(), xs)?;
        self.own.replace(Some(hidden));
        let name = format!("layer{}", self.index);
        let mapped = extended(named.get(&name), xs)?;
        named.insert(name, mapped);
        *self.total.write().unwrap() += xs.dim(1)?;
        xs.apply(&self.mix)
    }
}

struct Rewind<'a>(&'a RefCell<Option<Tensor>>);

impl Drop for Rewind<'_> {
    fn drop(&mut self) {
        self.0.replace(None);
    }
}

pub struct Stack {
    layers: Vec<Layer>,
    slots: Slots,
    total: Arc<RwLock<usize>>,
}

pub fn load(vb: VarBuilder) -> Result<Stack> {
    let (slots, total) = (Arc::new(Mutex::new(vec![None; LAYERS])), Arc::new(RwLock::new(0)));
    let mut layers = Vec::new();
    for index in 0..LAYERS {
        let mix = linear(6, 6, vb.pp(index))?;
        layers.push(Layer { index, mix, slots: slots.clone(), own: RefCell::new(None), total: total.clone() });
    }
    Ok(Stack { layers, slots, total })
}

impl Stack {
    pub fn forward(&self, xs: &Tensor, named: &mut HashMap<String, Tensor>) -> Result<Tensor> {
        let (_, len, _) = xs.dims3()?;
        let offset = match &self.slots.lock().unwrap()[0] {
            Some(past) => past.dim(1)?,
            None => 0,
        };
        let mask = Tensor::zeros((len, offset + len), DType::U8, xs.device())?;
        self.layers.iter().try_fold(xs.clone(), |xs, layer| layer.forward(&xs, named))
    }
}

pub fn run(vb: VarBuilder, batch: usize, seq: usize) -> Result<()> {
    let prompt = Tensor::zeros((batch, seq, 6), vb.dtype(), vb.device())?;
    let (stack, mut named) = (load(vb)?, HashMap::new());
    let first = stack.forward(&prompt, &mut named)?;
    let second = stack.forward(&first.narrow(1, 0, 1)?, &mut named)?;
    let counted = Tensor::zeros(*stack.total.read().unwrap(), DType::U8, prompt.device())?;
    let scratch = RefCell::new(None);
    {
        let _rewind = Rewind(&scratch);
        scratch.replace(Some(first));
    }
    let rewound = extended(scratch.borrow().as_ref(), &second)?;
    Ok(())
}

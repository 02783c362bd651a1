//! Runs instrumented models, and prints the tensors that their `let`s bind. rustc compiles it into each batch.

use std::any::type_name;
use std::collections::BTreeSet;
use std::panic::{catch_unwind, set_hook};
use std::sync::Mutex;

use candle_core::{DType, Device, Result, Tensor, Var};
use candle_nn::VarBuilder;
use serde_json::json;

/// A model's name, the dtype of its builder, and the function that runs it on a batch size and a length.
pub type Model = (&'static str, DType, fn(VarBuilder<'static>, usize, usize) -> Result<()>);
/// The file, line and name of a `let`, and a dtype and a shape that it had.
type Sighting = (&'static str, u32, &'static str, &'static str, Vec<usize>);

static SEEN: Mutex<BTreeSet<Sighting>> = Mutex::new(BTreeSet::new());

/// Takes any value, so that it has no say in type inference.
pub fn note<T>(file: &'static str, line: u32, name: &'static str, value: &T) {
    note_erased(file, line, name, type_name::<T>(), value as *const T as *const ());
}

fn note_erased(file: &'static str, line: u32, name: &'static str, kind: &str, value: *const ()) {
    // `Any` would refuse borrowed values. A batch links one candle, so a name stands for one type.
    let tensor: &Tensor = match kind {
        _ if kind == type_name::<Tensor>() => unsafe { &*(value as *const Tensor) },
        _ if kind == type_name::<&Tensor>() => unsafe { *(value as *const &Tensor) },
        _ if kind == type_name::<Var>() => unsafe { &*(value as *const Var) },
        _ => return,
    };
    let sighting = (file, line, name, tensor.dtype().as_str(), tensor.dims().to_vec());
    SEEN.lock().unwrap().insert(sighting);
}

/// Prints a line of JSON for each model at each size.
pub fn run_all(models: &[Model], sizes: &[(usize, usize)]) {
    set_hook(Box::new(|_| {}));
    for &(name, dtype, run) in models {
        for &(batch, seq) in sizes {
            let error = match catch_unwind(|| run(VarBuilder::zeros(dtype, &Device::Cpu), batch, seq)) {
                Ok(outcome) => outcome.err().map(|error| error.to_string()),
                Err(panic) => Some(panic.downcast().map_or("panicked".into(), |message| *message)),
            };
            let seen = std::mem::take(&mut *SEEN.lock().unwrap());
            println!("{}", json!([name, batch, seq, error, seen]));
        }
    }
}

//! Runs many generated programs in one process.

use std::sync::mpsc::channel;
use std::{panic, thread};

use candle_core::{DType, Device, Result};
use candle_nn::VarBuilder;
use serde_json::json;

use crate::backend::RecordingBackend;

/// A program's name, and the function that loads it.
pub type Program = (&'static str, fn(VarBuilder<'static>) -> Result<()>);

/// Prints a line of JSON for each program, with its tensors and its error.
pub fn run_all(programs: &[Program]) {
    let (sender, outcomes) = channel();
    // A batch compiles faster without unwinding, so a thread that panics reports it and never goes on.
    let on_panic = sender.clone();
    panic::set_hook(Box::new(move |panic| {
        on_panic.send(Some(panic.to_string())).unwrap();
        loop {
            thread::park();
        }
    }));
    for &(name, load) in programs {
        let backend = RecordingBackend::new(None);
        let vb = VarBuilder::from_backend(Box::new(backend.clone()), DType::F32, Device::Cpu);
        let on_return = sender.clone();
        thread::spawn(move || on_return.send(load(vb).err().map(|error| error.to_string())));
        let error = outcomes.recv().unwrap();
        let recording = json!({ "tensors": backend.reads(), "error": error });
        println!("{}", json!([name, recording]));
    }
}

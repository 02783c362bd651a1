//! Runs a loader on the published candle crates and reports the tensors that it read.

mod backend;
mod batch;
mod loader;

use std::error::Error;
use std::panic::{catch_unwind, AssertUnwindSafe};

use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use fancy_regex::Regex;
use serde::Deserialize;
use serde_json::{json, Value};

use backend::RecordingBackend;
pub use batch::run_all;
pub use loader::Loader;

/// A loader with its signature erased, and its path as the source spells it.
pub type Entry = (
    &'static str,
    fn(Value, VarBuilder<'static>) -> candle_core::Result<()>,
);

pub type Outcome = Result<(), Box<dyn Error>>;

/// Makes an array of [`Entry`] from the paths of loaders.
#[macro_export]
macro_rules! entries {
    ($($loader:path),* $(,)?) => {
        [$((stringify!($loader), |config, vb| $crate::Loader::run(&$loader, config, vb))),*]
    };
}

#[derive(Deserialize)]
struct Request {
    entry: String,
    config: Value,
    absent: Option<String>,
}

/// Reads one request as JSON from stdin, runs its entry, and prints the tensors and the load's error.
pub fn serve(entries: &[Entry]) -> Outcome {
    let request: Request = serde_json::from_reader(std::io::stdin())?;
    let (_, load) = entries
        .iter()
        .find(|(path, _)| *path == request.entry)
        .ok_or_else(|| format!("no entry is named {}", request.entry))?;

    let backend = RecordingBackend::new(request.absent.as_deref().map(Regex::new).transpose()?);
    let vb = VarBuilder::from_backend(Box::new(backend.clone()), DType::F32, Device::Cpu);
    // Some loaders unwrap their layers, so a missing tensor can be a panic.
    let error = match catch_unwind(AssertUnwindSafe(|| load(request.config, vb))) {
        Ok(loaded) => loaded.err().map(|error| error.to_string()),
        Err(panic) => Some(
            panic
                .downcast()
                .map_or("panicked".into(), |message| *message),
        ),
    };
    println!("{}", json!({ "tensors": backend.reads(), "error": error }));
    Ok(())
}

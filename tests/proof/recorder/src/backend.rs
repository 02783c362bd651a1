//! A checkpoint that holds whatever it is asked for, and remembers what that was.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use candle_core::{bail, DType, Device, Error, Result, Shape, Tensor};
use candle_nn::var_builder::SimpleBackend;
use candle_nn::Init;
use fancy_regex::Regex;

/// Each key that was read, with its shape if the request stated one.
pub type Reads = BTreeMap<String, Option<Vec<usize>>>;

#[derive(Clone)]
pub struct RecordingBackend {
    absent: Option<Regex>,
    reads: Arc<Mutex<Reads>>,
}

impl RecordingBackend {
    /// Keys that match `absent` are refused, as by a file that lacks them.
    pub fn new(absent: Option<Regex>) -> Self {
        Self {
            absent,
            reads: Arc::default(),
        }
    }

    pub fn reads(&self) -> Reads {
        self.reads.lock().unwrap().clone()
    }

    fn record(&self, key: &str, shape: Option<Vec<usize>>) -> Result<()> {
        if !self.contains_tensor(key) {
            return Err(Error::CannotFindTensor { path: key.into() });
        }
        // A file has one shape for each key, so the first request decides it.
        let mut reads = self.reads.lock().unwrap();
        let stored = reads.entry(key.into()).or_insert_with(|| shape.clone());
        if *stored != shape {
            bail!("{key} was read as {stored:?}, and then as {shape:?}")
        }
        Ok(())
    }
}

impl SimpleBackend for RecordingBackend {
    fn get(
        &self,
        shape: Shape,
        key: &str,
        _: Init,
        dtype: DType,
        device: &Device,
    ) -> Result<Tensor> {
        self.record(key, Some(shape.dims().to_vec()))?;
        // Broadcasting one element keeps a model of any size out of memory.
        Tensor::zeros((), dtype, device)?.broadcast_as(shape)
    }

    fn get_unchecked(&self, key: &str, dtype: DType, device: &Device) -> Result<Tensor> {
        self.record(key, None)?;
        Tensor::zeros((), dtype, device)
    }

    fn contains_tensor(&self, key: &str) -> bool {
        !self
            .absent
            .as_ref()
            .is_some_and(|absent| absent.is_match(key).unwrap())
    }
}

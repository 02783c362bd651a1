use std::fs::File;

use candle_core::quantized::gguf_file::Content;
use candle_core::Device;
use candle_transformers::models::quantized_llama::ModelWeights;

pub fn load(content: Content, file: &mut File) -> candle_core::Result<()> {
    ModelWeights::from_gguf(content, file, &Device::Cpu)?;
    Ok(())
}

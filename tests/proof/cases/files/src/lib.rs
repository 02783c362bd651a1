//! Programs that open a real file, for what only candle's own readers can tell.

use candle_core::quantized::gguf_file::Content;
use candle_core::{bail, DType, Device, Result};
use candle_nn::var_builder::{Shard, ShardedSafeTensors};
use candle_nn::VarBuilder;

pub fn by_name(entry: &str) -> fn(&str) -> Result<()> {
    match entry {
        "safetensors" => safetensors,
        "whole_map" => whole_map,
        "npz" => npz,
        "two_shards" => two_shards,
        "gguf" => gguf,
        "norm" => norm,
        _ => panic!("no entry is named {entry}"),
    }
}

fn mapped(path: &str) -> Result<VarBuilder<'static>> {
    unsafe { VarBuilder::from_mmaped_safetensors(&[path], DType::F32, &Device::Cpu) }
}

pub fn safetensors(path: &str) -> Result<()> {
    mapped(path)?.get((2, 3), "w").map(drop)
}

pub fn whole_map(path: &str) -> Result<()> {
    let tensors = candle_core::safetensors::load(path, &Device::Cpu)?;
    let vb = VarBuilder::from_tensors(tensors, DType::F32, &Device::Cpu);
    vb.get((2, 3), "w").map(drop)
}

pub fn npz(path: &str) -> Result<()> {
    let vb = VarBuilder::from_npz(path, DType::F32, &Device::Cpu)?;
    vb.get((2, 3), "w").map(drop)
}

pub fn two_shards(path: &str) -> Result<()> {
    let vb = unsafe { ShardedSafeTensors::var_builder(&[path], DType::F32, &Device::Cpu)? };
    let columns = Shard { dim: 1, rank: 0, world_size: 2 };
    vb.get_with_hints((2, 4), "w", columns).map(drop)
}

pub fn gguf(path: &str) -> Result<()> {
    let mut file = std::fs::File::open(path)?;
    let content = Content::read(&mut file)?;
    let Some(depth) = content.metadata.get("llama.block_count") else {
        bail!("the file does not give its depth")
    };
    for block in 0..depth.to_u32()? {
        content.tensor(&mut file, &format!("blk.{block}.weight"), &Device::Cpu)?;
    }
    Ok(())
}

pub fn norm(path: &str) -> Result<()> {
    candle_nn::layer_norm(3, 1e-5, mapped(path)?.pp("norm")).map(drop)
}

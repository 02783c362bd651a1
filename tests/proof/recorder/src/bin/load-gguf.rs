//! Loads a GGUF file as a quantized llama. That loader has no builder to record, so only its verdict counts.

use std::fs::File;

use candle_core::quantized::gguf_file::Content;
use recorder::Outcome;

fn main() -> Outcome {
    let path = std::env::args_os().nth(1).ok_or("usage: load-gguf FILE")?;
    let mut file = File::open(path)?;
    let content = Content::read(&mut file)?;
    let error = models::quantized_llama::load(content, &mut file)
        .err()
        .map(|error| error.to_string());
    println!("{}", serde_json::json!({ "error": error }));
    Ok(())
}

//! Records a loader from the catalog, the models or the examples.

use catalog::*;
use lstm::{BiLstm, Probe};
use minilm::Bert;
use models::*;
use recorder::{entries, serve, Entry, Outcome};
use seq_macro::seq;
use transformer::Transformer;

const CATALOG: &[Entry] = &seq!(N in 000..115 { entries![#(case_~N,)*] });

const EXAMPLES: &[Entry] = &entries![Bert::load, BiLstm::load, Probe::load, Transformer::load];

const MODELS: &[Entry] = &entries![
    bert::load,
    blip_text::load,
    deepseek2::load,
    efficientnet::load,
    encodec::load,
    falcon::load,
    gemma4::load,
    glm4::load,
    hiera::load,
    llama::load,
    mamba2::load,
    marian::load,
    mixtral::load,
    paligemma::load,
    pixtral::load,
    qwen2::load,
    qwen3_moe::load,
    resnet::load,
    rwkv_v6::load,
    sd_vae::load,
    segformer::load,
    siglip::load,
    snac::load,
    stable_lm::load,
    t5::load,
    trocr::load,
    whisper::load,
    wuerstchen_prior::load,
];

fn main() -> Outcome {
    serve(&[CATALOG, EXAMPLES, MODELS].concat())
}

import pytest
from changing_inputs import ChangingInputs
from editing import differences

SOURCE = """
    mod blocks;
    mod helpers;
    #[derive(serde::Deserialize)]
    pub struct Config { pub depth: usize, pub bias: bool }
    pub fn load(cfg: &Config, vb: VarBuilder) -> Result<()> {
        let vb = vb.pp("net");
        for i in 0..cfg.depth {
            blocks::Block::load(cfg, vb.pp("layers").pp(i))?;
        }
        helpers::dense(true, vb.pp("head"))?;
        Ok(())
    }
    //- src/blocks.rs
    use crate::{helpers::dense, Config};
    use candle_nn::{layer_norm, VarBuilder};
    pub struct Block;
    impl Block {
        pub fn load(cfg: &Config, vb: VarBuilder) -> candle_core::Result<Self> {
            layer_norm(4, 1e-5, vb.pp("norm"))?;
            dense(cfg.bias, vb.pp("up")).or_else(|_| dense(false, vb.pp("fc")))?;
            Ok(Self)
        }
    }
    //- src/helpers.rs
    pub fn dense(bias: bool, vb: candle_nn::VarBuilder) -> candle_core::Result<candle_nn::Linear> {
        fn inner(vb: candle_nn::VarBuilder) -> candle_nn::VarBuilder { vb.pp("proj") }
        let vb = inner(vb);
        candle_nn::linear_b(4, 4, bias, vb)
    }
"""
LAYER = {"norm.weight": [4], "norm.bias": [4], "up.proj.weight": [4, 4]}
STORED = {f"net.layers.{i}.{key}": shape for i in range(3) for key, shape in LAYER.items()}
STORED |= {"net.head.proj.weight": [4, 4], "net.head.proj.bias": [4]}


@pytest.mark.parametrize("seed", range(8))
def test_any_session_ends_where_a_new_server_would(crate, caplog, seed):
    binding = {"checkpoint": STORED, "config": {"depth": 3, "bias": False}} if seed % 2 else {}
    files = list(crate(SOURCE, **binding).folder.rglob("*.rs"))
    assert next(differences(files, 120, seed), None) is None
    assert caplog.records == []


MAIN = """
    //- src/main.rs
    fn main() -> anyhow::Result<()> {
        let file = hf_hub::api::sync::Api::new()?.model("org/name".to_string()).get("model.safetensors")?;
        let (dtype, device) = (candle_core::DType::F32, candle_core::Device::Cpu);
        let vb = unsafe { candle_nn::VarBuilder::from_mmaped_safetensors(&[file], dtype, &device)? };
        vb.get(4, "net.head.proj.bias")?;
        Ok(())
    }
"""
SOURCES = ["weights/model.safetensors", "weights", "shards", "shards/model.safetensors.index.json", "hf://org/name"]


@pytest.mark.parametrize(("seed", "source"), list(enumerate(SOURCES * 2)))
def test_so_does_one_in_which_checkpoints_configs_and_the_hub_cache_change(crate, caplog, monkeypatch, seed, source):
    binding = f'[[package.metadata.candle-ls.models]]\nentry = "demo::load"\ncheckpoint = "{source}"\n'
    folder = crate(SOURCE + MAIN, settings=binding).folder
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder.parent / "cache"))
    monkeypatch.setenv("HF_HUB_CACHE", str(folder.parent / "hub"))
    inputs = ChangingInputs(folder, folder.parent / "hub", STORED)
    assert next(differences(list(folder.rglob("*.rs")), 150, seed, change_inputs=inputs.change), None) is None
    assert caplog.records == []


TENSOR_CODE = """
    mod attention;
    #[derive(serde::Deserialize)]
    pub struct Config { pub depth: usize, pub bias: bool }
    pub struct Model { tokens: Embedding, layers: Vec<attention::Attention> }
    impl Model {
        pub fn load(cfg: &Config, vb: VarBuilder) -> Result<Self> {
            let layers = (0..cfg.depth).map(|i| attention::Attention::load(cfg.bias, vb.pp("layers").pp(i)));
            Ok(Self { tokens: embedding(50, 8, vb.pp("tokens"))?, layers: layers.collect::<Result<_>>()? })
        }
        pub fn forward(&mut self, ids: &Tensor) -> Result<Tensor> {
            let (_batch, seq) = ids.dims2()?;
            let mut xs = self.tokens.forward(ids)?;
            for layer in self.layers.iter_mut() {
                xs = (&xs + layer.forward(&xs)?)?;
            }
            xs.narrow(1, seq - 1, 1)
        }
    }
    //- src/attention.rs
    use candle_core::{Module, Result, Tensor};
    use candle_nn::{linear_b, Linear, VarBuilder};
    pub struct Attention { proj: Linear, cache: Option<Tensor> }
    fn split(xs: &Tensor, heads: usize) -> Result<Tensor> {
        let (b, n, width) = xs.dims3()?;
        let xs = xs.reshape((b, n, heads, width / heads))?;
        xs.transpose(1, 2)?.contiguous()
    }
    impl Attention {
        pub fn load(bias: bool, vb: VarBuilder) -> Result<Self> {
            Ok(Self { proj: linear_b(8, 8, bias, vb.pp("proj"))?, cache: None })
        }
        pub fn forward(&mut self, xs: &Tensor) -> Result<Tensor> {
            let q = split(&self.proj.forward(xs)?, 2)?;
            let k = match &self.cache { Some(old) => Tensor::cat(&[old, &q], 2)?, None => q.clone() };
            self.cache = Some(k.clone());
            let mixed = q.matmul(&k.t()?)?.matmul(&k)?;
            mixed.transpose(1, 2)?.flatten_from(2)
        }
    }
"""


@pytest.mark.parametrize("seed", range(6))
def test_so_do_the_shapes_in_forward(crate, caplog, seed):
    demo = crate(TENSOR_CODE, **({"config": {"depth": 3, "bias": False}} if seed % 2 else {}))
    assert "[b, 2, n, 4]" in demo.run("shapes")[1]
    assert next(differences(list(demo.folder.rglob("*.rs")), 80, seed), None) is None
    assert caplog.records == []

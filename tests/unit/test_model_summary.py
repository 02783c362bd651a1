"""What `candle-ls size` says of a call of the model: multiply-adds, outputs and caches."""

import json

import pytest

TRANSFORMERS = 'candle-transformers = "=0.11.0"\n'
STACK = """
    struct Block { up: Linear, down: Linear }
    impl Block {
        fn forward(&self, xs: &Tensor) -> Result<Tensor> {
            let scores = xs.matmul(&xs.t()?)?;
            self.down.forward(&self.up.forward(&scores.matmul(xs)?)?.relu()?)
        }
    }
    pub struct Model { blocks: Vec<Block>, head: Linear }
    impl Model {
        pub fn forward(&self, xs: &Tensor) -> Result<Tensor> {
            let (batch, seq, _) = xs.dims3()?;
            let mut xs = xs.reshape((batch, seq, 8))?;
            for block in &self.blocks { xs = block.forward(&xs)?; }
            self.head.forward(&xs)
        }
    }
    pub fn load(depth: usize, vb: VarBuilder) -> Result<Model> {
        let mut blocks = Vec::new();
        for i in 0..depth {
            let vb = vb.pp("blocks").pp(i);
            blocks.push(Block { up: linear(8, 32, vb.pp("up"))?, down: linear(32, 8, vb.pp("down"))? });
        }
        Ok(Model { blocks, head: linear(8, 3, vb.pp("head"))? })
    }
"""
# Each product of `xs` and a layer takes 2 * 4 * 4 multiply-adds.
TWO_LAYERS = """
    pub struct Model { a: Linear, b: Linear, flag: bool, count: usize }
    impl Model {
        pub fn forward(&self, xs: &Tensor) -> Result<Tensor> { %s }
    }
    pub fn load(flag: bool, count: usize, vb: VarBuilder) -> Result<Model> {
        Ok(Model { a: linear(4, 4, vb.pp("a"))?, b: linear(4, 4, vb.pp("b"))?, flag, count })
    }
"""
CACHED = """
    pub struct Layer { keys: Linear, cache: %s }
    impl Layer {
        fn forward(&mut self, xs: &Tensor) -> Result<Tensor> {
            let k = self.keys.forward(xs)?;
            %s
            Ok(xs.clone())
        }
    }
    pub struct Model { layers: Vec<Layer> }
    impl Model {
        pub fn forward(&mut self, xs: &Tensor) -> Result<Tensor> {
            let (batch, seq, _) = xs.dims3()?;
            let mut xs = xs.reshape((batch, seq, 8))?;
            for layer in self.layers.iter_mut() { xs = layer.forward(&xs)?; }
            Ok(xs)
        }
    }
    pub fn load(vb: VarBuilder) -> Result<Model> {
        let mut layers = Vec::new();
        for i in 0..5 { layers.push(Layer { keys: linear(8, 6, vb.pp(i))?, cache: %s }); }
        Ok(Model { layers })
    }
"""
APPENDING = "self.cache = Some(match &self.cache { Some(old) => Tensor::cat(&[old, &k], 1)?, None => k });"


def size(demo, *flags):
    [model] = demo.json("size", *flags)["models"]
    return model


def exactly(value):
    return {"value": value, "is_bound": False, "left_out": []}


def two_layers(crate, body, *flags):
    return size(crate(TWO_LAYERS % body), "--input", "xs=f32[2, 4]", *flags)


def work_by_module(model):
    return {name: one["multiply_adds"] and one["multiply_adds"]["value"] for name, one in model["modules"].items()}


def test_work_is_a_formula_in_the_open_sizes(crate):
    model = size(crate(STACK))
    [call] = model["calls"]
    assert (call["function"], call["outputs"]) == ("Model::forward", [["batch", "seq", 3]])
    assert call["multiply_adds"] == exactly("batch * (seq * (depth * (16 * seq + 512) + 24))")
    assert model["modules"]["blocks.*.up"]["outputs"] == [["batch", "seq", 32]]
    assert call["kv_cache"] is None


def test_each_module_has_its_share_and_raw_products_go_to_the_module_around_them(crate):
    model = size(crate(STACK), "--set", "depth=6", "--input", "xs=f32[2, 5, 8]")
    assert work_by_module(model) == {
        "blocks.*.up": 6 * 10 * 8 * 32,
        "blocks.*.down": 6 * 10 * 32 * 8,
        "head": 10 * 8 * 3,
        "blocks.*": 6 * 2 * (2 * 5 * 5 * 8),
    }
    assert model["calls"][0]["multiply_adds"] == exactly(sum(work_by_module(model).values()))


def test_the_text_has_one_table_for_numbers(crate):
    ran = crate(STACK).run("size", "--set", "depth=6", "--set", "batch=2", "--set", "seq=5")
    assert ran.err == ""
    assert ran.out.splitlines()[2:-1] == [
        "one call of Model::forward",
        "  input          [2, 5, xs.dim(2)]",
        "  output         [2, 5, 3]",
        "  multiply-adds  35,760",
        "by module        parameters   bytes  multiply-adds  output",
        "  blocks.*.up         1,728  6.9 kB         15,360  [2, 5, 32]",
        "  blocks.*.down       1,584  6.3 kB         15,360  [2, 5, 8]",
        "  head                   27   108 B            240  [2, 5, 3]",
        "  blocks.*                                   4,800  [2, 5, 8]",
    ]


def test_layers_with_equal_weights_are_told_apart(crate):
    model = two_layers(crate, "self.a.forward(xs)?; self.b.forward(&xs.narrow(0, 0, 1)?)")
    assert work_by_module(model) == {"a": 32, "b": 16}
    assert [one["outputs"] for one in model["modules"].values()] == [[[2, 4]], [[1, 4]]]


def test_a_module_that_is_never_called_has_no_figure(crate):
    assert work_by_module(two_layers(crate, "self.a.forward(xs)")) == {"a": 32, "b": None}


@pytest.mark.parametrize(
    ("body", "value", "is_bound"),
    [
        ("if self.flag { self.a.forward(xs) } else { self.b.forward(xs) }", 32, False),
        ("if self.flag { return self.a.forward(xs) } self.b.forward(xs)", 32, False),
        ("if self.flag && self.count > 2 { self.a.forward(xs) } else { self.b.forward(xs) }", 32, False),
        ("match self.count { 0 => xs.apply(&self.a), 1 => xs.apply(&self.b), _ => xs.apply(&self.a) }", 32, False),
        ('if self.flag { candle_core::bail!("no") } self.a.forward(xs)', 32, False),
        ("if self.flag { xs.apply(&self.a)?.apply(&self.b) } else { self.b.forward(xs) }", 64, True),
        ("if self.flag { self.a.forward(xs)?; } if self.count > 1 { self.a.forward(xs)?; } xs.relu()", 64, True),
        ("for _ in 0..self.count { self.a.forward(xs)?; } xs.relu()", "32 * count", False),
        ("for _ in 0..3 { for _ in 0..7 { self.a.forward(xs)?; } } xs.relu()", 21 * 32, False),
        ("for i in 0..2 { self.a.forward(&xs.narrow(0, 0, i + 1)?)?; } xs.relu()", 16 + 32, False),
        ("if self.flag { for _ in 0..5 { xs.apply(&self.a)?; } } else { xs.apply(&self.b)?; } xs.relu()", 160, True),
    ],
)
def test_branches_are_compared_and_loops_multiplied(crate, body, value, is_bound):
    [call] = two_layers(crate, body)["calls"]
    assert call["multiply_adds"] == {"value": value, "is_bound": is_bound, "left_out": []}


@pytest.mark.parametrize(
    ("body", "value", "reason"),
    [
        ("elsewhere::attend(&self.a.forward(xs)?)", 32, "`elsewhere::attend`, which is not followed"),
        ("self.a.forward(xs)?.apply_op1(Custom)", 32, "`apply_op1`, which is not followed"),
        ("while elsewhere::goes_on() { self.a.forward(xs)?; } xs.relu()", None, "a loop whose length is not known"),
        (
            "let rows = xs.sum_all()?.to_scalar::<f32>()? as usize; self.a.forward(&xs.narrow(0, 0, rows)?)",
            None,
            "a `matmul` whose sizes are not known",
        ),
    ],
)
def test_what_is_not_known_is_named_and_never_zero(crate, body, value, reason):
    [call] = two_layers(crate, body)["calls"]
    assert call["multiply_adds"]["value"] == value
    assert call["multiply_adds"]["left_out"] == [f"{reason} (src/lib.rs:5)"]
    text = crate(TWO_LAYERS % body).run("size", "--input", "xs=f32[2, 4]").out
    assert f"multiply-adds  {'32 + ' if value else ''}unknown\n" in text


def test_a_size_from_data_that_the_model_names_stays_in_the_formula(crate):
    body = "let xs = elsewhere::filtered(xs)?; let (rows, _) = xs.dims2()?; self.a.forward(&xs)"
    assert two_layers(crate, body)["modules"]["a"]["multiply_adds"] == exactly("16 * rows")


def test_a_call_that_fails_is_not_counted_as_whole(crate):
    [call] = two_layers(crate, "self.a.forward(xs)?.reshape(7)")["calls"]
    assert "after a failure" in call["multiply_adds"]["left_out"][0]


def test_an_entry_that_runs_its_layers_is_the_model(crate):
    source = """
        pub fn run(vb: VarBuilder, batch: usize) -> Result<()> {
            let (first, second) = (linear(4, 6, vb.pp("first"))?, linear(6, 2, vb.pp("second"))?);
            let mixing = vb.get((2, 3), "mixing")?;
            let xs = Tensor::zeros((batch, 4), DType::F32, vb.device())?;
            xs.apply(&first)?.apply(&second)?.matmul(&mixing)?;
            Ok(())
        }
    """
    model = size(crate(source))
    assert [(call["function"], call["multiply_adds"]) for call in model["calls"]] == [("run", exactly("42 * batch"))]
    assert work_by_module(model)["(other)"] == "6 * batch"


def test_a_program_that_trains_shows_one_call_and_what_is_frozen(crate):
    source = """
        struct Model { backbone: Linear, head: Linear }
        impl Model {
            fn forward(&self, xs: &Tensor) -> Result<Tensor> { xs.apply(&self.backbone)?.apply(&self.head) }
        }
        fn main() -> Result<()> {
            let (device, varmap) = (Device::Cpu, VarMap::new());
            let stored = unsafe { VarBuilder::from_mmaped_safetensors(&[path()], DType::F32, &device)? };
            let fresh = VarBuilder::from_varmap(&varmap, DType::F32, &device);
            let model = Model { backbone: linear(4, 6, stored.pp("backbone"))?, head: linear(6, 2, fresh.pp("head"))? };
            for _ in 0..100 { model.forward(&Tensor::zeros((10, 4), DType::F32, &device)?)?; }
            Ok(())
        }
    """
    demo = crate(source)
    model = size(demo)
    assert (model["parameters"], model["trained"], model["frozen"]) == (44, 14, 30)
    assert [call["multiply_adds"] for call in model["calls"]] == [exactly(360)]
    assert "backbone (frozen)" in demo.run("size").out


def test_parameters_of_a_builder_that_is_given_are_neither_trained_nor_frozen(crate):
    model = two_layers(crate, "xs.relu()")
    assert (model["parameters"], model["trained"], model["frozen"]) == (40, 0, 0)


@pytest.mark.parametrize("flags", [(), ("--input", "xs=f32[3, 6, 8]")])
@pytest.mark.parametrize(
    ("parts", "values"),
    [
        (("Option<Tensor>", APPENDING, "None"), 5 * 6),
        (("kv_cache::KvCache", "self.cache.append(&k, &k)?;", "kv_cache::KvCache::new(1, 64)"), 5 * 2 * 6),
        (("Option<Tensor>", "self.cache = Some(k.sum(1)?);", "None"), None),
    ],
)
def test_a_cache_grows_by_what_is_appended_or_written(crate, parts, values, flags):
    [call] = size(crate(CACHED % parts), *flags)["calls"]
    assert (call["kv_cache"] and call["kv_cache"]["values_per_token"]) == (values and exactly(values))


def test_a_cache_that_is_not_followed_is_unknown(crate):
    parts = "elsewhere::Cache", "elsewhere::append(&mut self.cache, &k);", "elsewhere::Cache::new()"
    assert "KV cache       unknown\n" in crate(CACHED % parts).run("size").out


def test_a_cache_keeps_the_dtype_that_the_code_gives_it(crate):
    parts = "Option<Tensor>", f"let k = k.to_dtype(DType::BF16)?; {APPENDING}", "None"
    cache = size(crate(CACHED % parts), "--dtype", "f64")["calls"][0]["kv_cache"]
    assert (cache["bytes_per_token"], cache["dtypes"]) == (exactly(60), ["bf16"])


def published(crate, returns, call, parameters="", **options):
    source = f"pub fn load({parameters}vb: VarBuilder) -> Result<{returns}> {{ {call} }}"
    return crate(f"use candle_transformers::models::*;\n{source}", settings=TRANSFORMERS, **options)


def test_resnet_18(crate):
    model = size(published(crate, "Func", "resnet::resnet18(1000, vb)"), "--input", "xs=f32[1, 3, 224, 224]")
    assert model["parameters"] == 11_689_512
    assert model["calls"][0]["multiply_adds"] == exactly(1_814_073_344)
    assert model["modules"]["layer4.*.conv2"]["outputs"] == [[1, 512, 7, 7]]


def test_vit_b_16(crate):
    demo = published(crate, "vit::Model", "vit::Model::new(&vit::Config::vit_base_patch16_224(), 1000, vb)")
    [call] = size(demo, "--input", "xs=f32[1, 3, 224, 224]")["calls"]
    layer = 197 * (4 * 768 * 768 + 2 * 768 * 3072 + 2 * 197 * 768)
    assert call["multiply_adds"] == exactly(196 * 768 * 768 + 12 * layer + 768 * 1000)
    assert round(call["multiply_adds"]["value"] / 1e9, 1) == 17.6


def test_llama_2_7b(crate, tmp_path):
    sizes = {"hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32, "num_attention_heads": 32}
    config = tmp_path / "config.json"
    config.write_text(json.dumps(sizes | {"vocab_size": 32000, "rms_norm_eps": 1e-5, "max_position_embeddings": 4096}))
    demo = published(
        crate, "llama::Llama", "llama::Llama::load(vb, &config.into_config(false))", "config: llama::LlamaConfig, "
    )
    text = demo.run("size", "--config", config, "--dtype", "f16").out
    assert "KV cache       512 KiB for each token, in f16\n" in text
    [call] = size(demo, "--config", config, "--input", "x=u32[1, 128]")["calls"]
    layer = 128 * (4 * 4096 * 4096 + 3 * 4096 * 11008 + 2 * 128 * 4096)
    assert call["multiply_adds"] == exactly(32 * layer + 4096 * 32000)
    assert call["kv_cache"]["bytes_per_token"] == exactly(1024 * 1024)


def test_the_first_call_of_a_model_with_a_cache_starts_at_offset_zero(crate):
    demo = published(crate, "mistral::Model", "mistral::Model::new(&mistral::Config::config_7b_v0_1(false), vb)")
    [call] = size(demo, "--input", "input_ids=u32[1, 16]")["calls"]
    layer = 16 * (2 * 4096 * 4096 + 2 * 4096 * 1024 + 3 * 4096 * 14336 + 2 * 16 * 4096)
    assert call["multiply_adds"] == exactly(32 * layer + 4096 * 32000)

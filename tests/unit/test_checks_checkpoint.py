"""missing-tensor, shape-mismatch, unused-tensor and config-field."""

import pytest

CONFIG = "#[derive(serde::Deserialize)] struct Config { width: usize, depth: usize }\n"
STACK = (
    CONFIG
    + """
fn layer(cfg: &Config, vb: VarBuilder) -> Result<Linear> {
    linear(cfg.width, 8, vb.pp("up"))?;
    linear(8, cfg.width, vb.pp("down"))
}
fn load(cfg: &Config, vb: VarBuilder) -> Result<()> {
    for i in 0..cfg.depth {
        layer(cfg, vb.pp("layers").pp(i))?;
    }
    embedding(10, cfg.width, vb.pp("table"))?;
    Ok(())
}"""
)
LAYER = {"up.weight": [8, 4], "up.bias": [8], "down.weight": [4, 8], "down.bias": [4]}
STORED = {f"layers.{i}.{key}": shape for i in range(3) for key, shape in LAYER.items()} | {"table.weight": [10, 4]}
SIZES = {"width": 4, "depth": 3}


def suggestions(finding):
    return {named["key"]: named.get("suggest") for named in finding["keys"]}


def brief(findings):
    return [(finding["severity"], finding["code"], len(finding["keys"])) for finding in findings]


def test_checkpoint_that_fits_is_clean_with_a_config_and_unverified_without(crate):
    assert brief(crate(STACK, checkpoint=STORED).findings()) == [("warning", "unverified", 5)]
    assert crate(STACK, checkpoint=STORED, config=SIZES).run("check").out.endswith(": loads, 13 of 13 tensors read\n")


@pytest.mark.parametrize("config", [SIZES, None])
def test_one_wrong_prefix_is_one_finding(crate, config):
    [finding] = crate(
        STACK, checkpoint={f"bert.{key}": shape for key, shape in STORED.items()}, config=config
    ).findings()
    assert finding["severity"] == "error"
    assert finding["message"].endswith(
        f"{12 if config else 4} more tensors; the file has tensors that fit under `bert.`"
    )
    assert all(meant == f"bert.{key}" for key, meant in suggestions(finding).items())


def test_wrong_segment_is_reported_on_its_pp(crate):
    source = STACK.replace(
        'vb.pp("layers").pp(i))?;', 'vb.pp("layer").pp(i))?;\n                 //^ error missing-tensor'
    )
    [finding] = crate(source, checkpoint=STORED, config=SIZES).check_findings()
    assert suggestions(finding)["layer.2.down.bias"] == "layers.2.down.bias"


def test_family_that_matches_nothing_is_no_error_without_a_config(crate):
    findings = crate(STACK.replace('"layers"', '"layer"'), checkpoint=STORED).findings()
    assert brief(findings) == [("warning", "unverified", 5), ("warning", "missing-tensor", 4)]


def test_layers_beyond_the_checkpoint_are_one_finding(crate):
    [finding] = crate(STACK, checkpoint=STORED, config=SIZES | {"depth": 5}).findings()
    assert finding["message"].endswith("no key in the file starts with `layers.{3..5}`")


def test_layers_beyond_the_config_are_a_warning(crate):
    assert brief(crate(STACK, checkpoint=STORED, config=SIZES | {"depth": 2}).findings()) == [
        ("warning", "unused-tensor", 4)
    ]


def test_one_wrong_size_is_one_finding_that_names_its_expression(crate):
    [finding] = crate(STACK, checkpoint=STORED, config=SIZES | {"width": 5}).findings()
    assert len(finding["keys"]) == 10
    assert "is [8, 4] in model.safetensors, but the code asks for [8, 5]: `cfg.width` is 5" in finding["message"]


@pytest.mark.parametrize(
    ("asked", "stored"),
    [
        ("weight", "gamma"),
        ("weight_g", "parametrizations.weight.original0"),
        ("parametrizations.weight.original1", "weight_v"),
        ("weight", "weight_v"),
    ],
)
def test_other_spelling_of_a_leaf_is_suggested(crate, asked, stored):
    source = f'fn load(vb: VarBuilder) -> Result<Tensor> {{ vb.get(4, "a.{asked}") }}'
    [finding] = crate(source, checkpoint={f"a.{stored}": [4]}).findings()
    assert suggestions(finding) == {f"a.{asked}": f"a.{stored}"}


def test_nothing_is_suggested_where_two_tensors_fit_alike(crate):
    source = 'fn load(vb: VarBuilder) -> Result<Tensor> { vb.get(4, "x.weight") }'
    [finding] = crate(source, checkpoint={"a.weight": [4], "b.weight": [4]}).findings()
    assert suggestions(finding) == {"x.weight": None}


def test_closest_arm_of_a_fallback_is_blamed(crate):
    source = """
        fn body(vb: VarBuilder) -> Result<Linear> { linear(4, 8, vb.pp("up")) }
        fn load(vb: VarBuilder) -> Result<Linear> { body(vb.clone()).or_else(|_| body(vb.pp("net"))) }
    """
    [finding] = crate(source, checkpoint={"net.up.weight": [8, 4]}).findings()
    assert suggestions(finding) == {"net.up.bias": None}


def test_swallowed_mismatch_is_a_warning(crate):
    source = 'fn load(vb: VarBuilder) -> Option<Tensor> { vb.get(4, "bias").ok() }'
    assert brief(crate(source, checkpoint={"bias": [5]}).findings()) == [("warning", "shape-mismatch", 1)]


def test_finding_steps_out_of_a_helper_that_serves_others_well(crate):
    crate(
        """
        fn dense(vb: VarBuilder) -> Result<Linear> { linear_no_bias(4, 8, vb) }
        fn load(vb: VarBuilder) -> Result<Linear> {
            dense(vb.pp("a"))?;
            dense(vb.pp("b"))
          //^ error shape-mismatch
        }
        """,
        checkpoint={"a.weight": [8, 4], "b.weight": [9, 4]},
    ).check_findings()


@pytest.mark.parametrize(
    ("extra", "severities"),
    [("layers.1.norm.weight", ["warning"]), ("pooler.dense.weight", ["information"]), ("table.position_ids", [])],
)
def test_unread_tensor_is_loud_only_inside_a_module_that_is_read(crate, extra, severities):
    findings = crate(STACK, checkpoint=STORED | {extra: [3]}, config=SIZES).findings()
    assert [finding["severity"] for finding in findings] == severities


def test_nothing_under_a_lost_builder_is_unused(crate):
    source = 'fn load(vb: VarBuilder) { vb.get(1, "a.x"); other::load(vb.pp("b")); }'
    findings = crate(source, checkpoint={"a.x": [1], "b.x": [1], "bc.x": [1]}).findings()
    assert [suggestions(finding) for finding in findings if finding["code"] == "unused-tensor"] == [{"bc.x": None}]


def test_field_that_serde_would_miss_is_reported_on_the_struct(crate):
    source = STACK.replace("depth: usize }\n", "depth: usize }\n" + " " * 58 + "//^ error config-field\n", 1)
    [finding] = crate(source, config={"width": 4, "model_depth": 3}).check_findings()
    assert suggestions(finding) == {"depth": "model_depth"}


def test_file_that_the_code_names_is_bound_with_no_settings(crate):
    demo = crate(
        """
        fn main() -> Result<()> {
            let vb = unsafe { VarBuilder::from_mmaped_safetensors(&["model.safetensors"], DType::F32, &Device::Cpu)? };
            vb.get(2, "a")?;
          //^ error shape-mismatch
            Ok(())
        }
        """,
        checkpoint={"a": [3]},
    )
    manifest = demo.folder / "Cargo.toml"
    manifest.write_text(manifest.read_text().partition("[[")[0])
    demo.check_findings()


def dense(*modules):
    return {f"{module}.{leaf}": shape for module in modules for leaf, shape in [("weight", [8, 4]), ("bias", [8])]}


def loading(crate, body, stored):
    return crate(f"fn load(vb: VarBuilder) -> Result<()> {{ {body} Ok(()) }}", checkpoint=stored).findings()


def test_projections_of_one_shape_are_told_apart_by_name(crate):
    body = "".join(f'linear(4, 8, vb.pp("{name}"))?;' for name in ("query", "key", "value"))
    findings = loading(crate, body, dense("q_proj", "k_proj", "v_proj"))
    assert [finding["keys"][0]["suggest"] for finding in findings] == [
        "q_proj.weight",
        "k_proj.weight",
        "v_proj.weight",
    ]


def test_loop_that_is_off_by_one_gets_no_misleading_suggestion(crate):
    findings = loading(crate, 'for i in 0..2 { linear(4, 8, vb.pp(format!("fc{i}")))?; }', dense("fc1", "fc2"))
    assert [suggestions(f) for f in findings if f["severity"] == "error"] == [{"fc0.weight": None, "fc0.bias": None}]


def test_swapped_arguments_are_one_finding(crate):
    assert brief(loading(crate, 'linear(8, 4, vb.pp("a"))?;', dense("a"))) == [("error", "shape-mismatch", 2)]


@pytest.mark.parametrize("skipped", ["fc2", "final_norm"])
def test_sublayer_skipped_at_the_top_is_a_warning(crate, skipped):
    assert brief(loading(crate, 'linear(4, 8, vb.pp("fc1"))?;', dense("fc1", skipped))) == [
        ("warning", "unused-tensor", 2)
    ]


def test_probe_for_a_module_can_never_hold(crate):
    findings = loading(crate, 'if vb.contains_tensor("head") { linear(4, 8, vb.pp("head"))?; }', dense("head"))
    assert ("information", "conditional-tensor", 2) in brief(findings)


def test_activation_that_candle_lacks_is_refused(crate):
    source = "#[derive(serde::Deserialize)] struct Config { act: Activation }\nfn load(cfg: Config, vb: VarBuilder) {}"
    assert brief(crate(source, config={"act": "gelu_fast"}).findings()) == [("error", "config-field", 1)]
    assert brief(crate(source, config={"act": "gelu_new"}).findings()) == [("warning", "unverified", 0)]


def test_one_absent_expert_among_hundreds_is_named_in_each_layer(crate):
    body = "for l in 0..3 { let all = (0..300).map(|e| linear(4, 8, vb.pp(l).pp(e))).collect::<Result<Vec<_>>>()?; }"
    stored = dense(*(f"{layer}.{expert}" for layer in range(3) for expert in range(300) if expert != 77))
    [finding] = loading(crate, body, stored)
    assert list(suggestions(finding)) == [f"{layer}.77.{leaf}" for layer in range(3) for leaf in ("weight", "bias")]


def test_keys_says_when_serde_would_refuse_the_config(crate):
    assert '`width` is "4", but must be a `usize`' in crate(STACK, config=SIZES | {"width": "4"}).run("keys").err


def test_wrong_name_in_a_block_that_two_towers_share_is_one_finding_on_its_line(crate):
    [finding] = crate(
        """
        fn block(vb: VarBuilder) -> Result<Linear> {
            linear(4, 8, vb.pp("qx"))?;
                       //^ error missing-tensor
            linear(4, 8, vb.pp("k"))
        }
        fn load(vb: VarBuilder) -> Result<Linear> {
            block(vb.pp("encoder.block.attention"))?;
            block(vb.pp("decoder.block.attention"))
        }
        """,
        checkpoint=dense(*(f"{tower}.block.attention.{name}" for tower in ("encoder", "decoder") for name in "qk")),
    ).check_findings()
    assert all(meant == key.replace("qx", "q") for key, meant in suggestions(finding).items())


def test_config_that_the_code_itself_rejects_is_not_passed_in_silence(crate):
    source = STACK.replace(
        "    linear(8, cfg", '    if cfg.width > 3 { candle_core::bail!("too wide") }\n    linear(8, cfg'
    )
    [finding] = crate(source, checkpoint=STORED, config=SIZES).findings()
    assert (finding["severity"], finding["code"]) == ("error", "load-fails")


@pytest.mark.parametrize(
    ("call", "refuser"),
    [('rms_norm(4, 1e-5, vb.pp("a"))', "this version of candle"), ('vb.get(4, "a.weight")', "this code")],
)
def test_message_says_what_does_not_take_gamma(crate, call, refuser):
    demo = crate(f"fn load(vb: VarBuilder) -> Result<()> {{ {call}?; Ok(()) }}", checkpoint={"a.gamma": [4]})
    manifest = demo.folder / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace('"0.11"', '"=0.11.0"'))
    [finding] = demo.findings()
    assert f"the file has `a.gamma` instead, and {refuser} does not take `gamma` and `beta`" in finding["message"]


def test_checkpoint_of_which_nothing_is_read_is_one_warning(crate):
    body = 'if vb.contains_tensor("q.weight") { linear(4, 8, vb.pp("q"))?; }'
    findings = loading(crate, body, dense("base.q", "pooler", "head"))
    assert brief(findings) == [("warning", "unused-tensor", 6)]
    assert "looks for keys such as `q.weight`, but the file's keys look like `base.q.bias`" in findings[0]["message"]


@pytest.mark.parametrize("prefix", ["", "net."])
def test_bias_of_a_renamed_sibling_is_not_suggested_for_a_layer_without_one(crate, prefix):
    body = 'conv1d(1, 8, 3, Default::default(), vb.pp("b.conv"))?; group_norm(8, 8, 1e-5, vb.pp("b.norm"))?;'
    stored = {"b.conv.weight": [8, 1, 3], "b.layer_norm.weight": [8], "b.layer_norm.bias": [8]}
    findings = loading(crate, body, {prefix + key: shape for key, shape in stored.items()})
    meant = {key: other for finding in findings for key, other in suggestions(finding).items()}
    assert meant["b.conv.bias"] is None
    assert prefix or meant["b.norm.bias"] == "b.layer_norm.bias"


def test_unread_neighbours_of_an_absent_module_are_listed_with_their_shapes(crate):
    body = 'linear(4, 8, vb.pp("attn.out"))?; linear_no_bias(4, 8, vb.pp("attn.q"))?;'
    stored = dense("attn.out") | {"pooler.weight": [4, 4], "attn.qkv.weight": [24, 4], "attn.scale": [1]}
    [error] = [finding for finding in loading(crate, body, stored) if finding["severity"] == "error"]
    assert error["message"] == (
        "model.safetensors lacks the tensor `attn.q.weight`; "
        "under `attn.`, the code does not read `qkv.weight` [24, 4] and `scale` [1]"
    )


FORK = """
//- nn/Cargo.toml
[package]
name = "candle-nn"
version = "0.11.0"
//- nn/src/lib.rs
pub mod linear;
pub mod var_builder;
pub use linear::linear;
pub use var_builder::VarBuilder;
//- nn/src/var_builder.rs
pub struct VarBuilder;
//- nn/src/linear.rs
pub fn linear(in_dim: usize, out_dim: usize, vb: crate::VarBuilder) -> Result<()> {
    vb.get((out_dim, in_dim), "kernel")?;
    vb.get(out_dim, "bias")?;
    Ok(())
}
"""


@pytest.mark.parametrize(
    ("sizes", "ending"), [("2 + 3, 8", "`2 + 3` is 5"), ("8, 4", "order (the same goes for 1 more tensor)")]
)
def test_wrong_size_in_a_forked_constructor_is_one_finding_in_the_users_terms(crate, sizes, ending):
    source = f'fn load(vb: VarBuilder) -> Result<()> {{ linear({sizes}, vb.pp("a")) }}{FORK}'
    demo = crate(source, checkpoint={"a.kernel": [8, 4], "a.bias": [8]})
    manifest = demo.folder / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace('candle-nn = "0.11"', 'candle-nn = { path = "nn" }'))
    [finding] = demo.findings()
    assert finding["message"].endswith(ending)

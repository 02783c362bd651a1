"""config-named, conditional-tensor and unresolved-key, with `allow` and the lint levels."""

import pytest

CONFIG = "#[derive(serde::Deserialize)] struct Config { name: String, tap: usize, depth: usize, bias: bool }\n"


def test_name_from_the_config_is_warned_of_until_a_config_is_bound(crate):
    source = (
        CONFIG
        + 'fn load(cfg: &Config, vb: VarBuilder) {\n    vb.pp(&cfg.name).get(1, "x");\n  //^ warning config-named\n}'
    )
    [finding] = crate(source).check_findings()
    assert "`{cfg.name}.x` depends on `cfg.name`" in finding["message"]
    assert crate(source, config={"name": "a", "tap": 0, "depth": 1, "bias": True}).findings() == []


def test_loop_index_is_no_config(crate):
    source = """fn load(cfg: &Config, vb: VarBuilder) {
        for layer_idx in (0..cfg.depth).rev() {
            lstm(1, 1, LSTMConfig { layer_idx, ..Default::default() }, vb.clone());
        }
    }"""
    assert crate(CONFIG + source).findings() == []


def test_warning_sits_where_a_wrapper_is_given_the_name(crate):
    crate(
        CONFIG
        + """
fn dense(name: &str, vb: VarBuilder) { linear(1, 1, vb.pp(name)); }
fn load(cfg: &Config, vb: VarBuilder) {
    dense(&cfg.name, vb);
  //^ warning config-named
}"""
    ).check_findings()


def test_one_deciding_value_is_one_finding_in_a_function(crate):
    [finding] = crate(
        CONFIG
        + """
fn load(cfg: &Config, vb: VarBuilder) -> Result<Linear> {
    linear_b(1, 1, cfg.bias, vb.pp("a"))?;
  //^ information conditional-tensor
    linear_b(1, 1, cfg.bias, vb.pp("b"))
}"""
    ).check_findings()
    assert finding["message"] == "`a.bias` and `b.bias` depend on `cfg.bias`"


def test_builder_that_is_lost_says_why(crate):
    [finding] = crate("""
        fn load(loader: &dyn other::Loader, vb: VarBuilder) {
            loader.load(vb.pp("a"));
          //^ hint unresolved-key
        }
    """).check_findings()
    assert finding["message"] == "a builder goes into `load`, which is not followed"


ALLOW = "// candle-ls: allow(unresolved-key, config-named)"


@pytest.mark.parametrize(
    ("above_function", "above", "beside", "left"),
    [
        ("", "", "", 2),
        ("", "", ALLOW, 1),
        ("", ALLOW, "", 1),
        (ALLOW, "", "", 0),
        ("// candle-ls: allow(unused-tensor)", "", "", 2),
    ],
)
def test_allow_silences_its_line_or_what_is_below_it(crate, above_function, above, beside, left):
    source = f"""{above_function}
        #[inline]
        fn load(cfg: &Config, vb: VarBuilder) {{
            {above}
            vb.pp(&cfg.name).get(1, "x"); {beside}
            vb.pp(cfg.tap).get(1, "y");
        }}"""
    assert len(crate(CONFIG + source).findings()) == left


@pytest.mark.parametrize(("level", "severities"), [("off", []), ("error", ["error"])])
def test_lint_level_comes_from_the_manifest(crate, level, severities):
    source = CONFIG + 'fn load(cfg: &Config, vb: VarBuilder) { vb.pp(&cfg.name).get(1, "x"); }'
    demo = crate(source, settings=f'[package.metadata.candle-ls.lints]\nconfig-named = "{level}"\n')
    assert [finding["severity"] for finding in demo.findings()] == severities

"""`loads` only where all was checked, and `fails` only where every way through fails."""

import pytest

CONFIG = "#[derive(serde::Deserialize)] struct Config { depth: usize, width: usize, bias: bool }\n"
SIZES = {"depth": 2, "width": 4, "bias": False}
STORED = {"0.w": [4], "1.w": [4]}
LOOP = 'for i in 0..cfg.depth { vb.pp(i).get(cfg.width, "w")?; }'


def loader(body, parameters="cfg: &Config", items=""):
    return f"{CONFIG}{items}\nfn load({parameters}, vb: VarBuilder) -> Result<()> {{\n{body}\nOk(())\n}}"


def line_of(demo, finding):
    return demo.main.read_text().splitlines()[finding["line"] - 1]


def test_model_with_every_read_known_loads(crate):
    demo = crate(loader(LOOP), checkpoint=STORED, config=SIZES)
    assert demo.verdicts("--strict") == (0, "loads")
    assert demo.run("check").out.endswith("`load` on model.safetensors: loads, 2 of 2 tensors read\n")


def test_key_with_a_hole_is_not_read(crate):
    demo = crate(loader(LOOP), checkpoint=STORED)
    assert demo.verdicts() == demo.verdicts("--strict") == (3, "unverified")
    assert demo.json("check")["checkpoints"][0]["read"] == 0
    assert {tensor["status"] for tensor in demo.tensors()} == {"unchecked"}
    [finding] = demo.findings()
    assert finding["message"].endswith(
        "`cfg.depth` is not known without a config; add `config` to the binding, or pass --config"
    )


GAPS = {
    "shape from a call": ('let n = other::width();\nvb.get(n, "0.w")?;', "other::width", "give `n` a value"),
    "name from a call": ("let name = other::name();\nvb.get(4, &name)?;", "other::name", "give `name` a value"),
    "lost builder": ('vb.get(4, "0.w")?;\nother::rest(vb.pp(1))?;', "other::rest", "allow(unverified)"),
    "macro": ('vb.get(4, "0.w")?;\nrest!(vb);', "rest!", "the macro `rest!`"),
    "syntax error": ('vb.get(4, "0.w")?;\nvb.get(4, "1.\n', 'vb.get(4, "1.', "a syntax error"),
    "limit of a family": ('for i in 0..600_000 {\nvb.pp(i).get(4, "w")?; }', "vb.pp(i)", "500,000"),
    "condition from a call": (
        'vb.get(4, "0.w")?;\nif other::wanted() { vb.get(4, "x")?; }',
        "other::wanted",
        "only if",
    ),
    "nothing asked": ("", "fn load", "asks for no tensor"),
}


@pytest.mark.parametrize(("body", "line", "said"), GAPS.values(), ids=GAPS)
def test_gap_is_reported_where_the_knowledge_is_lost(crate, body, line, said):
    demo = crate(loader(body), checkpoint=STORED, config=SIZES)
    assert demo.verdicts() == (3, "unverified")
    [finding] = [finding for finding in demo.findings() if finding["code"] == "unverified"]
    assert line in line_of(demo, finding)
    assert said in finding["message"]


def test_value_that_is_set_closes_its_gap(crate):
    demo = crate(loader(GAPS["shape from a call"][0]), checkpoint={"0.w": [4]})
    assert demo.verdicts("--set", "n=4") == (0, "loads")
    assert demo.verdicts("--set", "n=5") == (1, "fails")


def test_absent_dependency_names_its_remedy(crate):
    demo = crate(loader("blocks::rest(vb)?;"), checkpoint=STORED, config=SIZES)
    manifest = demo.folder / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace("serde = ", 'blocks = "999"\nserde = '))
    assert demo.verdicts() == (3, "unverified")
    assert "run `cargo fetch` to get the source of blocks" in demo.findings()[0]["message"]


def test_allowing_a_gap_accepts_it(crate):
    body = GAPS["lost builder"][0] + " // candle-ls: allow(unverified)"
    assert crate(loader(body), checkpoint=STORED, config=SIZES).verdicts("--strict") == (0, "loads with 1 accepted gap")


def test_silencing_an_error_does_not_make_the_model_load(crate):
    demo = crate(loader('vb.get(4, "x")?; // candle-ls: allow(missing-tensor)'), checkpoint={"0.w": [4]})
    assert demo.verdicts() == (1, "fails by a silenced `missing-tensor`")


ARMS = 'if large { vb.get(8, "big")?; vb.get(8, "more")?; } else { vb.get(4, "small")?; vb.get(4, "less")?; }'


@pytest.mark.parametrize(
    ("stored", "verdict"),
    [
        ({"small": [4], "less": [4]}, (0, "loads when `!large`")),
        ({"big": [8], "more": [8], "small": [4]}, (0, "loads when `large`")),
        ({"big": [8], "more": [8], "small": [4], "less": [4]}, (0, "loads")),
        ({"small": [4]}, (1, "fails")),
    ],
)
def test_run_time_value_picks_an_arm(crate, stored, verdict):
    assert crate(loader(ARMS, "large: bool"), checkpoint=stored).verdicts() == verdict


def test_closest_arm_is_blamed_where_all_fail(crate):
    findings = crate(loader(ARMS, "large: bool"), checkpoint={"small": [4]}).findings()
    assert [named["key"] for one in findings if one["severity"] == "error" for named in one["keys"]] == ["less"]


def test_gap_in_an_arm_that_fails_does_not_count(crate):
    body = 'if large { vb.get(8, "big")?; other::rest(vb)?; } else { vb.get(4, "small")?; }'
    assert crate(loader(body, "large: bool"), checkpoint={"small": [4]}).verdicts() == (0, "loads when `!large`")


def test_config_that_is_not_bound_picks_no_arm(crate):
    source = loader("linear_b(2, 2, cfg.bias, vb)?;")
    assert crate(source, checkpoint={"weight": [2, 2]}).verdicts() == (3, "unverified")
    assert crate(source, checkpoint={"weight": [2, 2], "bias": [2]}).verdicts() == (0, "loads")


VALIDATE = (
    'impl Config { fn validate(&self) -> Result<()> {\nif self.width > 3 { candle_core::bail!("wide") }\nOk(()) } }'
)
FAILURES = {
    "bail": ('if cfg.width > 3 {\ncandle_core::bail!("wide") }', "", "bail!"),
    "assert": ("assert!(cfg.width % 3 == 0);", "", "assert!"),
    "assert_eq": ('assert_eq!(cfg.depth, 3, "{}", cfg.depth);', "", "assert_eq!"),
    "error": ('if !cfg.bias {\nreturn Err(candle_core::Error::Msg("no".into())); }', "", "return Err"),
    "unwrap": ("let n = cfg.bias.then_some(1).unwrap();", "", "unwrap"),
    "division": ("let n = cfg.width / (cfg.depth - 2);", "", "cfg.width /"),
    "index": ("let n = [1, 2][cfg.depth];", "", "[1, 2]"),
    "validator": ("cfg.validate()?;", VALIDATE, "self.width > 3"),
}


@pytest.mark.parametrize(("body", "items", "line"), FAILURES.values(), ids=FAILURES)
def test_failure_on_known_values_is_an_error_on_its_line(crate, body, items, line):
    demo = crate(loader(f"{body}\n{LOOP}", items=items), checkpoint=STORED, config=SIZES)
    assert demo.verdicts() == (1, "fails")
    [finding] = demo.findings()
    assert finding["code"] == "load-fails"
    assert line in line_of(demo, finding)


def test_failure_that_the_code_recovers_from_is_none(crate):
    demo = crate(loader(f"let _ = cfg.validate().ok();\n{LOOP}", items=VALIDATE), checkpoint=STORED, config=SIZES)
    assert demo.verdicts("--strict") == (0, "loads")


def test_assertion_on_a_config_that_is_not_bound_is_a_gap(crate):
    demo = crate(loader('assert!(cfg.depth > 1);\nvb.get(4, "0.w")?;'), checkpoint={"0.w": [4]})
    assert demo.verdicts() == (3, "unverified")


def test_check_says_when_nothing_was_compared(crate):
    ran = crate(loader(LOOP)).run("check")
    assert (ran.status, "nothing was compared with a checkpoint" in ran.out) == (0, True)


def test_arms_that_read_the_same_keys_are_no_condition(crate):
    demo = crate("""
        fn load(path: &str, use_pth: bool) -> Result<Linear> {
            let vb = if use_pth {
                VarBuilder::from_pth(path, DType::F32, &Device::Cpu)?
            } else {
                unsafe { VarBuilder::from_mmaped_safetensors(&[path], DType::F32, &Device::Cpu)? }
            };
            linear(2, 2, vb)
        }""")
    assert [(tensor["key"], tensor["when"]) for tensor in demo.tensors()] == [("weight", None), ("bias", None)]
    assert demo.findings() == []


def test_bound_config_is_never_asked_for_again(crate):
    source = loader('vb.pp(&extra.name).get(4, "w")?;', "cfg: &Config, extra: &Extra", "struct Extra { name: String }")
    [finding] = crate(source, config=SIZES).findings()
    assert finding["message"].endswith("config.json does not supply that, so give it with `set`")


@pytest.mark.parametrize(
    "call",
    [
        'if let Err(e) = model(cfg, vb) { eprintln!("{e}"); }',
        "match model(cfg, vb) { Ok(_) => (), Err(_) => std::process::exit(1) }",
        'let _ = model(cfg, vb.clone()).or_else(|_| model(cfg, vb.pp("net")));',
    ],
)
@pytest.mark.parametrize(
    ("stored", "width", "verdict"),
    [(STORED, 4, (0, "loads")), ({"0.w": [4]}, 4, (1, "fails")), ({"0.w": [5], "1.w": [5]}, 5, (1, "fails"))],
)
def test_program_that_only_prints_the_error_has_not_loaded(crate, call, stored, width, verdict):
    body = f'{LOOP} if cfg.width > 4 {{ candle_core::bail!("wide") }} Ok(())'
    source = loader(call, items=f"fn model(cfg: &Config, vb: VarBuilder) -> Result<()> {{ {body} }}")
    assert crate(source, checkpoint=stored, config=SIZES | {"width": width}).verdicts() == verdict

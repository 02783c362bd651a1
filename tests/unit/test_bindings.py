"""A binding means what the user meant, and no part of it is dropped in silence."""

import json

import pytest

from crate_fixture import BINDING, MANIFEST, command
from proof.hollow_checkpoint import write_hollow_checkpoint

LOAD = 'fn load(vb: VarBuilder) -> Result<Tensor> { vb.get(2, "w") }\n'
OPEN = "unsafe {{ VarBuilder::from_mmaped_safetensors(&[{}], DType::F32, &Device::Cpu)? }}".format


def program(name, body, parameters="path: &str"):
    return f"fn {name}({parameters}) -> Result<()> {{\n{body}\nOk(()) }}\n"


def calling(name, prefix):
    return program(name, f"let vb = {OPEN('path')};\nload(vb.pp({prefix}))?;", "path: &str, n: usize")


def with_files(demo, **files):
    for name, shapes in files.items():
        write_hollow_checkpoint(demo.folder / f"{name}.safetensors", shapes)
    return demo


def errors(demo, *flags):
    return [(one["code"], one["message"]) for one in demo.findings(*flags) if one["severity"] == "error"]


@pytest.mark.parametrize(
    ("callers", "key", "verdict"),
    [
        (calling("run", '"net"'), "net.w", (0, "loads under `net`")),
        (calling("run", '"net"'), "w", (1, "fails")),
        (calling("run", '"net"') + calling("serve", '"model"'), "model.w", (0, "loads under `model`")),
        (calling("run", '"net"') + calling("serve", '"model"'), "other.w", (1, "fails")),
        (calling("run", '"net"') + calling("serve", "n"), "other.w", (3, "unverified")),
        ('fn outer(vb: VarBuilder) { load(vb.pp("net")); }', "net.w", (0, "loads under `net`")),
    ],
)
def test_entry_gets_the_prefix_of_its_callers(crate, callers, key, verdict):
    assert crate(LOAD + callers, checkpoint={key: [2]}).verdicts() == verdict


def test_public_loader_of_a_library_may_be_called_at_the_root(crate):
    source = f'pub {LOAD}pub fn outer(vb: VarBuilder) {{ load(vb.pp("net")); }}'
    assert crate(source, checkpoint={"w": [2]}).verdicts() == (0, "loads")


def test_prefix_with_no_tensors_does_not_win_by_asking_for_less(crate):
    source = """
        pub fn load(vb: VarBuilder) -> Result<()> {
            if vb.contains_tensor("scale") { vb.get(2, "scale")?; vb.get(2, "shift")?; }
            Ok(())
        }
        pub fn outer(vb: VarBuilder) { load(vb.pp("net")); }
    """
    assert crate(source, checkpoint={"scale": [2]}).verdicts() == (1, "fails")


@pytest.mark.parametrize(("prefix", "key"), [("mine", "mine.w"), ("", "w")])
def test_written_prefix_wins(crate, prefix, key):
    demo = crate(LOAD + calling("run", '"net"'), checkpoint={key: [2]}, settings=f'prefix = "{prefix}"\n')
    assert demo.verdicts() == (0, "loads")


def test_each_binding_of_one_entry_is_checked(crate):
    second = BINDING.format(entry="load") + 'checkpoint = "other.safetensors"\n'
    demo = with_files(crate(LOAD, checkpoint={"w": [2]}, settings=second), other={"w": [3]})
    assert demo.verdicts() == (1, "loads", "fails")


TWO_FILES = program("run", f'{OPEN("a")}.get(2, "text.w")?;\n{OPEN("b")}.get(3, "image.w")?;', "a: &str, b: &str")
TWO_BUILDERS = program("run", 'a.get(2, "text.w")?;\nb.get(3, "image.w")?;', "a: VarBuilder, b: VarBuilder")
BOTH = BINDING.format(entry="run") + 'checkpoint = ["image.safetensors", "text.safetensors"]\n'


@pytest.mark.parametrize("source", [TWO_FILES, TWO_BUILDERS], ids=["files", "parameters"])
def test_each_builder_gets_the_file_that_fits_it(crate, source):
    demo = with_files(crate(source, settings=BOTH), text={"text.w": [2]}, image={"image.w": [3]})
    assert demo.verdicts("--strict") == (0, "loads", "loads")
    assert with_files(demo, image={"image.w": [4]}).verdicts() == (1, "fails", "fails")


def test_two_builder_parameters_may_share_one_file(crate):
    assert crate(TWO_BUILDERS, entry="run", checkpoint={"text.w": [2], "image.w": [3]}).verdicts() == (0, "loads")


def test_builder_that_the_caller_takes_from_a_varmap_needs_no_file(crate):
    fresh = "VarBuilder::from_varmap(&VarMap::new(), DType::F32, &Device::Cpu)"
    demo = crate(
        TWO_BUILDERS + program("train", f"run({OPEN('path')}, {fresh})?;"), entry="run", checkpoint={"text.w": [2]}
    )
    assert demo.verdicts() == (0, "loads")


def test_root_with_no_file_names_the_candidates_and_the_check_goes_on(crate):
    other = BINDING.format(entry="load") + 'checkpoint = "model.safetensors"\n'
    demo = crate(TWO_FILES + LOAD, entry="run", checkpoint={"text.w": [2], "w": [2]}, settings=other)
    assert demo.verdicts() == (3, "unverified", "loads")
    [gap] = [finding for finding in demo.findings() if finding["code"] == "unverified"]
    assert "makes several root builders (lib.rs:4, lib.rs:5)" in gap["message"]


def test_export_in_another_format_is_no_proof(crate):
    source = program("run", 'VarBuilder::from_pth(path, DType::F32, &Device::Cpu)?.get(2, "w")?;')
    assert crate(source, entry="run", checkpoint={"w": [2]}).verdicts() == (3, "unverified")


SIZE = "struct Size { width: usize }\n"


@pytest.mark.parametrize(
    ("parameters", "width", "callers"),
    [
        ("prompt: &str", "2", ""),
        ("prompt: &str", "2", 'fn main() { run("hi").unwrap(); }'),
        ("prompt: &str, dev: &Device", "2", "fn main() { for line in lines() { run(&line, &Device::Cpu); } }"),
        ("prompt: String", "2", "fn a() { run(x()); }\nfn main() { a(); }"),
        ("size: &Size", "size.width", "fn main() { run(&Size { width: 2 }).unwrap(); }"),
        ("head: VarBuilder", "2", ""),
    ],
)
@pytest.mark.parametrize(("stored", "verdict"), [([2], (0, "loads")), ([3], (1, "fails"))])
def test_literal_path_is_bound_whatever_the_parameters(crate, parameters, width, callers, stored, verdict):
    source = SIZE + program("run", f'{OPEN(json.dumps("net.safetensors"))}.get({width}, "w")?;', parameters) + callers
    assert with_files(crate(source), net={"w": stored}).verdicts() == verdict


def test_literal_file_that_cannot_be_read_stops_nothing(crate):
    demo = crate(program("run", f'{OPEN(json.dumps("net.safetensors"))}.get(2, "w")?;'))
    (demo.folder / "net.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    status, out, err = demo.run("keys")
    assert (status, "w  [2]" in out, "git lfs pull" in err) == (0, True, True)
    assert demo.verdicts() == (3, "unverified")


SAVES = {
    "varmap": """let map = VarMap::new();
        VarBuilder::from_varmap(&map, DType::F32, &Device::Cpu).get(2, "w")?;
        map.save("out.safetensors")?;""",
    "map": """let one = Tensor::zeros(2, DType::F32, &Device::Cpu)?;
        candle_core::safetensors::save(&std::collections::HashMap::from([("w", one)]), "out.safetensors")?;""",
}


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
@pytest.mark.parametrize(("name", "verdict"), [("w", (0, "loads")), ("v", (1, "fails"))])
def test_file_that_is_saved_and_then_loaded_is_checked_against_what_is_saved(crate, save, name, verdict):
    demo = crate(program("run", f'{save}\n{OPEN(json.dumps("out.safetensors"))}.get(2, "{name}")?;', ""))
    assert demo.verdicts() == verdict
    assert with_files(demo, out={"v": [2]}).verdicts() == verdict


CONFIGS = """
#[derive(serde::Deserialize)] struct Config { width: usize }
#[derive(serde::Deserialize)] struct Older { dim: usize }
#[derive(serde::Deserialize)] struct Tokens { eos: usize }
"""


def parsing(path, rest=""):
    parse = f"let cfg: Config = serde_json::from_str(&std::fs::read_to_string({path})?)?;"
    body = f'{rest}\n{parse}\n{OPEN("path")}.get(cfg.width, "w")?;'
    return CONFIGS + program("run", body, "path: &str, dir: &std::path::Path")


PATHS = ['"config.json"', 'dir.join("config.json")', 'format!("{path}/config.json")', "other::config_path()"]


@pytest.mark.parametrize("path", PATHS)
def test_config_that_serde_refuses_is_an_error_however_its_path_is_made(crate, path):
    assert crate(parsing(path), entry="run", checkpoint={"w": [2]}, config={"width": 2}).verdicts() == (0, "loads")
    demo = crate(parsing(path), entry="run", checkpoint={"w": [2]}, config={"depth": 2})
    assert demo.verdicts() == (1, "fails")
    assert errors(demo) == [
        ("config-field", "serde would refuse config.json for `Config`: the file has no field `width`")
    ]


def test_parse_of_another_file_is_no_error(crate):
    other = "let tokens: Tokens = serde_json::from_slice(&std::fs::read(other::tokens())?)?;"
    demo = crate(parsing(PATHS[-1], other), entry="run", checkpoint={"w": [2]}, config={"width": 2})
    assert demo.verdicts("--strict") == (0, "loads")


@pytest.mark.parametrize(
    ("config", "verdict"), [({"width": 2}, (0, "loads")), ({"dim": 2}, (0, "loads")), ({"x": 2}, (1, "fails"))]
)
def test_refusal_that_the_code_recovers_from_is_no_error(crate, config, verdict):
    body = f"""let text = std::fs::read_to_string("config.json")?;
        let width = match serde_json::from_str::<Config>(&text) {{
            Ok(cfg) => cfg.width,
            Err(_) => serde_json::from_str::<Older>(&text)?.dim,
        }};
        {OPEN("path")}.get(width, "w")?;"""
    assert (
        crate(CONFIGS + program("run", body), entry="run", checkpoint={"w": [2]}, config=config).verdicts() == verdict
    )


@pytest.mark.parametrize(
    ("text", "cause"), [('\ufeff{"width": 3}', "byte order mark"), ('{"width": 3, "limit": Infinity}', "`Infinity`")]
)
@pytest.mark.parametrize(
    ("source", "severity"),
    [
        *((parsing(path), "error") for path in PATHS),
        (CONFIGS + program("run", 'vb.get(cfg.width, "w")?;', "cfg: Config, vb: VarBuilder"), "warning"),
    ],
)
def test_what_is_not_json_is_named_and_the_analysis_goes_on(crate, text, cause, source, severity):
    demo = crate(source, entry="run", checkpoint={"w": [2]}, config={})
    (demo.folder / "config.json").write_text(text)
    found = {finding["code"]: finding for finding in demo.findings()}
    assert (found["config-field"]["severity"], cause in found["config-field"]["message"]) == (severity, True)
    assert "asks for [3]" in found["shape-mismatch"]["message"]


TABLE = '[[package.metadata.candle-ls.models]]\nentry = "load"\ncheckpoint = "model.safetensors"\n'


@pytest.mark.parametrize(
    ("settings", "said", "verdicts"),
    [
        (TABLE.replace('"load"', '"lode"'), "no function is named `lode`", ()),
        (TABLE + 'ignore_unused = ["x"]\n', "did you mean `ignore-unused`?", ("loads",)),
        (TABLE + '[package.metadata.candle-ls.lints]\nunused-tensors = "off"\n', "`unused-tensor`?", ("loads",)),
        (TABLE + '[package.metadata.candle-ls.lints]\nunused-tensor = "allow"\n', "`off`", ("loads",)),
        (TABLE + "prefix = 3\n", "`prefix` must be a string", ("loads",)),
        (TABLE.replace("candle-ls", "candle_ls"), "`package.metadata.candle_ls` is not read", ()),
        (TABLE.replace("package.metadata", "tool"), "`tool.candle-ls` is not read", ()),
        (TABLE.replace("models", "model"), "did you mean `models`?", ()),
        (TABLE.replace("[[", "[").replace("]]", "]"), "two pairs of brackets", ()),
        (TABLE.replace("entry", "entri"), "needs an `entry`", ()),
    ],
)
def test_mistake_in_the_settings_exits_with_2_and_costs_only_itself(crate, settings, said, verdicts):
    demo = with_files(crate(LOAD, settings=settings), model={"w": [2]})
    assert demo.verdicts() == (2, *verdicts)
    assert said in demo.run("check").err


def test_named_entry_that_loads_nothing_is_no_pass(crate):
    assert crate(LOAD + "fn helper() {}").verdicts("--entry", "helper") == (3,)


def test_config_that_fits_no_entry_is_no_pass(crate):
    source = CONFIGS + LOAD + program("run", 'vb.get(cfg.width, "w")?;', "cfg: Config, vb: VarBuilder")
    demo = crate(source + "//- other.json\n{}")
    status, _, err = demo.run("check", "--config", demo.folder / "other.json")
    assert (status, "fits no entry; the closest is `Config`" in err) == (2, True)
    assert demo.verdicts("--config", demo.folder / "other.json", "--entry", "load") == (3,)


@pytest.mark.parametrize("folder", ["docs", "src"])
def test_command_in_a_folder_of_the_package_checks_the_package(crate, monkeypatch, folder):
    theirs = MANIFEST.replace('"demo"', '"blocks"')
    files = f"//- ../blocks/Cargo.toml\n{theirs}//- ../blocks/src/lib.rs\nuse candle_nn::*;\npub {LOAD}//- docs/a.md\n"
    demo = with_files(crate(files, settings=f'blocks = {{ path = "../blocks" }}\n{TABLE}'), model={"w": [3]})
    monkeypatch.chdir(demo.folder / folder)
    assert command("check").status == 1


def test_function_that_only_opens_the_file_leaves_the_entry_to_its_caller(crate):
    opener = f"fn open(&self, path: &str) -> Result<VarBuilder> {{ Ok({OPEN('path')}) }}"
    run = program("run", 'self.open(path)?.get(2, "w")?;', "&self, path: &str")
    demo = crate(f"struct Args;\nimpl Args {{ {opener}\n{run} }}")
    assert [model["entry"] for model in demo.json("keys")["models"]] == ["Args::run"]

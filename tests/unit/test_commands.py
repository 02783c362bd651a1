import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from candle_ls import __version__
from crate_fixture import command
from proof.hollow_checkpoint import write_hollow_checkpoint

COMMAND = Path(sys.executable).with_name("candle-ls")
MODEL = """
    struct Config { depth: usize, width: usize }
    fn layer(cfg: &Config, vb: VarBuilder) -> Result<Linear> {
        batch_norm(cfg.width, 1e-5, vb.pp("norm"))?;
        linear_no_bias(cfg.width, cfg.width, vb.pp("mix"))
    }
    fn load(cfg: &Config, vb: VarBuilder) -> Result<Tensor> {
        embedding(100, cfg.width, vb.pp("table"))?;
        for i in 0..cfg.depth {
            layer(cfg, vb.pp("layers").pp(i))?;
        }
        vb.get((100, cfg.width), "table.weight")
    }
"""
SET = ("--set", "cfg.depth=2", "--set", "cfg.width=32")
ONE = 'fn load(vb: VarBuilder) -> Result<Tensor> {\n\tvb.get(2, "a.x")\n}'


def test_keys_as_a_tree(crate):
    assert crate(MODEL).run("keys", "--exclude", "running").out.splitlines()[2:] == [
        "├─ table.weight  [100, cfg.width]",
        "└─ layers.{i}  i in 0..cfg.depth",
        "   ├─ norm",
        "   │  ├─ weight  [cfg.width]",
        "   │  └─ bias  [cfg.width]",
        "   └─ mix.weight  [cfg.width, cfg.width]",
    ]


def test_filter_selects_members_and_reports_an_idle_pattern(crate):
    demo, flags = crate(MODEL), (*SET, "--include", "layers.1.", "--include", "nothing", "--exclude", "norm")
    assert demo.keys(*flags) == ["layers.1.mix.weight"]
    assert demo.run("keys", *flags).err == "warning: --include `nothing` matches no key\n"


def test_check_in_rustcs_style(crate, monkeypatch):
    demo = crate(ONE, checkpoint={"a.x": [3]})
    monkeypatch.chdir(demo.folder)
    assert demo.run("check")[:2] == (
        1,
        "error[shape-mismatch]: `a.x` is [3] in model.safetensors, but the code asks for [2]\n"
        " --> src/lib.rs:4:2\n"
        "  |\n"
        '4 |     vb.get(2, "a.x")\n'
        "  |     ^^^^^^^^^^^^^^^^\n\n"
        "1 error\n"
        "`load` on model.safetensors: fails, 0 of 1 tensors read\n",
    )


def test_strict_fails_on_a_warning(crate):
    demo = crate(ONE, checkpoint={"a.x": [2], "a.y": [1]})
    assert (demo.run("check").status, demo.run("check", "--strict").status) == (0, 1)


def test_key_stays_text_in_terminals_and_annotations(crate, monkeypatch):
    demo = crate(ONE, checkpoint={"a.x": [2], "a.\x1b[31m%\n::error::": [1]})
    monkeypatch.chdir(demo.folder)
    assert "\x1b" not in demo.run("check").out
    assert demo.run("check", "--format", "github").out.splitlines()[0] == (
        "::warning file=src/lib.rs,line=4,col=2,title=unused-tensor::"
        r"`a.\u{1b}[31m%25\u{a}::error::` in model.safetensors is never read"
    )


@pytest.mark.parametrize(
    "query",
    [
        "layers.7.mix.weight",
        "Error: cannot find tensor layers.7.mix.weight\n   0: at",
        "model.layers.7.mix.weight",
        "7.mix",
    ],
)
def test_where_gives_the_call_chain(crate, query):
    [match] = json.loads(command("where", query, crate(MODEL).folder, "--format", "json").out)["matches"]
    assert [(step["function"], step["line"]) for step in match["chain"]] == [("load", 11), ("layer", 6)]


def test_where_fails_for_a_key_that_nothing_asks_for(crate):
    assert command("where", "layers.7.mix.weight", crate(MODEL).folder, *SET, "--include", "7").status == 1


def size(demo, *flags):
    [model] = demo.json("size", *flags)["models"]
    return model


def test_size_is_a_formula_until_symbols_are_set(crate):
    demo = crate(MODEL)
    assert size(demo)["parameters"] == "cfg.width * (cfg.depth * (cfg.width + 2) + 100)"
    concrete = size(demo, *SET)
    assert (concrete["parameters"], concrete["buffers"], concrete["bytes"]) == (5376, 128, 4 * 5504)
    assert concrete["modules"]["layers.*.mix"]["parameters"] == 2048


def test_size_with_only_some_tensors_converted(crate):
    dtypes = size(crate(MODEL), *SET, "--dtype", "q8_0", "--exclude", "norm")["dtypes"]
    assert {name: part["bytes"] for name, part in dtypes.items()} == {"q8_0": 5248 // 32 * 34, "f32": 256 * 4}


def test_size_takes_dtypes_from_the_checkpoint(crate, tmp_path):
    assert (
        size(crate(ONE), "--checkpoint", write_hollow_checkpoint(tmp_path / "half", {"a.x": [2]}, "BF16"))["bytes"] == 4
    )


def test_size_tells_the_members_of_a_stored_family_apart(crate):
    source = """
        fn load(vb: VarBuilder) -> Result<()> {
            for i in 0..4 { vb.pp("layers").pp(i).get(8, "w")?; vb.pp(format!("head{i}")).get(2, "w")?; }
            Ok(())
        }
    """
    stored = {f"layers.{i}.w": [8] for i in range(4)} | {f"head{i}.w": [2] for i in range(4)}
    model = size(crate(source, checkpoint=stored), "--dtype", "f16", "--include", "layers.1.")
    assert {name: one["bytes"] for name, one in model["dtypes"].items()} == {"f32": 128, "f16": 16}
    modules = {name: one["parameters"] for name, one in model["modules"].items()}
    assert modules == {"layers.*": 32, "head0": 2, "head1": 2, "head2": 2, "head3": 2}


def test_size_keeps_conditional_tensors_apart(crate):
    model = size(crate("fn load(bias: bool, vb: VarBuilder) -> Result<Linear> { linear_b(2, 3, bias, vb) }"))
    assert (model["parameters"], model["conditional"]) == (6, 3)


def test_checkpoint_goes_to_the_entry_that_it_fits(crate, tmp_path):
    demo = crate(ONE + '\nfn other(vb: VarBuilder) -> Result<Tensor> { vb.get(2, "b.x") }')
    assert demo.keys("--checkpoint", write_hollow_checkpoint(tmp_path / "b", {"b.x": [2]})) == ["b.x"]
    assert "--entry" in demo.run("keys", "--checkpoint", write_hollow_checkpoint(tmp_path / "c", {"c": [2]})).err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--entry", "lode"], "no function is named `lode`"),
        (["--checkpoint", "absent.safetensors"], "absent.safetensors: no such file or folder"),
        (["--checkpoint", "Cargo.toml"], "Cargo.toml: "),
        (["--config", "src/lib.rs"], "lib.rs is not valid JSON"),
        (["--set", "cfg.depth=many"], "must be a `usize`"),
        (["--format", "nnef"], "--set cfg.width=…"),
    ],
)
def test_unusable_input_exits_with_2(crate, monkeypatch, flags, message):
    demo = crate(MODEL)
    monkeypatch.chdir(demo.folder)
    status, out, err = demo.run("keys", *flags)
    assert (status, out) == (2, "")
    assert message in err


def test_version_and_help():
    assert subprocess.check_output([COMMAND, "--version"], text=True) == f"candle-ls {__version__}\n"
    assert "candle-ls check --strict" in subprocess.check_output([COMMAND, "check", "--help"], text=True)


def test_command_line_never_imports_the_protocol_or_the_hub(crate):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", COMMAND, "check", crate(ONE).folder], capture_output=True, text=True
    )
    assert "candle_ls.checks" in done.stderr
    assert "pygls" not in done.stderr
    assert "huggingface_hub" not in done.stderr


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_colour_in_a_terminal_honours_no_color(crate, no_color, is_coloured):
    ours, theirs = pty.openpty()
    subprocess.run(
        [COMMAND, "keys", crate(ONE).folder],
        stdout=theirs,
        env=os.environ | {"NO_COLOR": no_color, "TERM": "xterm"},
        check=True,
    )
    assert (b"\x1b[" in os.read(ours, 4096)) == is_coloured
    os.close(ours)
    os.close(theirs)


def test_closed_pipe_is_no_traceback(crate):
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([COMMAND, "keys", crate(ONE).folder], stdout=writer, stderr=subprocess.PIPE).stderr == b""
    os.close(writer)


@pytest.mark.parametrize("verb", ["keys", "check"])
def test_large_crate_gives_the_same_answer_on_one_core_as_on_all(crate, verb):
    modules = "".join(f"mod m{n};\n" for n in range(130))
    helper = "pub fn dense(cfg: &Config, vb: VarBuilder) { linear_b(1, 1, cfg.bias, vb); }\n"
    helper += "pub struct Config { bias: bool }\n"
    loader = "//- src/m{n}.rs\n"
    loader += "pub fn load(cfg: &crate::Config, vb: candle_nn::VarBuilder) {{ crate::dense(cfg, vb.pp({n})); }}\n"
    words = [COMMAND, verb, crate(modules + helper + "".join(loader.format(n=n) for n in range(130))).folder]
    core = min(os.sched_getaffinity(0))
    alone = subprocess.check_output(words, preexec_fn=lambda: os.sched_setaffinity(0, [core]))
    assert subprocess.check_output(words) == alone
    assert b".bias" in alone or b"bias  [1]" in alone


def test_keys_lists_both_spellings_until_a_checkpoint_decides(crate):
    source = 'fn load(vb: VarBuilder) -> Result<LayerNorm> { layer_norm(4, 1e-5, vb.pp("norm")) }'
    assert [(tensor["key"], tensor["when"]) for tensor in crate(source).tensors()] == [
        ("norm.weight", "the checkpoint has it, or has no gamma beside it"),
        ("norm.gamma", "the checkpoint has it, and has no weight beside it"),
        ("norm.bias", "the checkpoint has it, or has no beta beside it"),
        ("norm.beta", "the checkpoint has it, and has no bias beside it"),
    ]
    bound = crate(source, checkpoint={"norm.gamma": [4], "norm.beta": [4]})
    assert [(tensor["key"], tensor["when"]) for tensor in bound.tensors()] == [
        ("norm.gamma", None),
        ("norm.beta", None),
    ]

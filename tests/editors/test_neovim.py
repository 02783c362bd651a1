"""A real Neovim, with lsp/candle_ls.lua as its only set-up. The assertions are on what it draws."""

import shutil

import pytest
from editor_support import LSTM_CONFIG, REPOSITORY, bind_transformer, bindings_of, copy_examples, transformer_shapes
from neovim_driver import start_neovim

from proof.hollow_checkpoint import write_hollow_checkpoint

PROBE_CALL = "let layer = lstm("


@pytest.fixture
def examples(tmp_path):
    return copy_examples(tmp_path)


@pytest.fixture
def neovim(tmp_path):
    with start_neovim(tmp_path, plugin=REPOSITORY) as neovim:
        yield neovim


def test_lstm_has_hover_hints_and_a_warning_that_an_edit_removes(neovim, examples):
    neovim.open(examples / "lstm/src/lib.rs")
    neovim.expect_drawn("backward: lstm(", "rnn.", "_reverse")
    neovim.expect_hover("lstm(cfg.input_size, cfg.hidden_size, backward", "rnn.weight_ih_l0_reverse")
    neovim.expect_hover("lstm(2 *", "rnn.weight_ih_l{", "probed_layer")
    neovim.expect_problems(("config-named", PROBE_CALL))

    neovim.replace("layer_idx: cfg.probed_layer", "layer_idx: 3")
    neovim.expect_problems()
    neovim.expect_drawn(PROBE_CALL, "rnn.", "l3")
    neovim.expect_hover("lstm(2 *", "rnn.weight_ih_l3")

    neovim.replace("layer_idx: 3", "layer_idx:\ncfg.probed_layer")
    neovim.expect_problems(("config-named", PROBE_CALL))


def test_lstm_warning_is_explained_and_decided_by_a_value(neovim, examples):
    neovim.open(examples / "lstm/src/lib.rs")
    neovim.expect_problems(("config-named", PROBE_CALL))
    neovim.go_to(PROBE_CALL)
    neovim.api.command("CandleExplain")
    assert neovim.api.current.buffer.name.endswith("diagnostics.md")
    assert "config-named" in neovim.api.current.line
    neovim.api.command("close")

    neovim.fix("lstm(2 *", "Set `cfg.probed_layer`", typed="deep")
    neovim.expect_notified("The value does not fit")
    assert bindings_of(examples / "lstm") == []

    neovim.fix("lstm(2 *", "Set `cfg.probed_layer`", typed="5")
    neovim.expect_problems()
    neovim.expect_drawn(PROBE_CALL, "rnn.", "l5")


@pytest.mark.parametrize(("title", "name"), [("Use config.json", "config.json"), ("Choose a config", "deep.json")])
def test_lstm_warning_is_decided_by_a_config(neovim, examples, title, name):
    (examples / "lstm" / name).write_text(LSTM_CONFIG)
    neovim.open(examples / "lstm/src/lib.rs")
    neovim.expect_problems(("config-named", PROBE_CALL))
    neovim.fix("lstm(2 *", title, typed=str(examples / "lstm" / name))
    neovim.expect_problems()
    neovim.expect_drawn(PROBE_CALL, "rnn.", "l2")
    assert bindings_of(examples / "lstm") == [{"entry": "Probe::load", "config": name}]


def test_fallback_is_decided_by_a_checkpoint(neovim, crate):
    demo = crate('pub fn load(vb: VarBuilder) -> Result<Tensor> { vb.get(2, "new").or_else(|_| vb.get(2, "old")) }')
    write_hollow_checkpoint(demo.folder / "model.safetensors", {"old": [3]})
    neovim.open(demo.main)
    neovim.expect_drawn('vb.get(2, "old")', "old")
    neovim.fix('"old"', "Choose a checkpoint", typed=str(demo.folder / "model.safetensors"))
    neovim.expect_problems(("shape-mismatch", '"old"'))


def test_lstm_warning_is_allowed_while_the_manifest_has_unsaved_changes(neovim, examples):
    (examples / "lstm/config.json").write_text(LSTM_CONFIG)
    neovim.open(examples / "lstm/Cargo.toml")
    neovim.replace("[dependencies]", "# Not saved yet.\n[dependencies]")
    neovim.open(examples / "lstm/src/lib.rs")
    neovim.expect_problems(("config-named", PROBE_CALL))
    neovim.fix("lstm(2 *", "Use config.json")
    neovim.expect_notified("Cargo.toml has unsaved changes")

    neovim.fix("lstm(2 *", "Allow `config-named`")
    neovim.expect_problems()
    neovim.expect_drawn("// candle-ls: allow(config-named)")


def test_fix_for_an_older_manifest_is_refused(neovim, examples):
    (examples / "lstm/config.json").write_text(LSTM_CONFIG)
    neovim.open(examples / "lstm/src/lib.rs")
    neovim.expect_problems(("config-named", PROBE_CALL))
    neovim.fix("lstm(2 *", "Use config.json")
    neovim.expect_problems()
    neovim.repeat_fix()
    neovim.expect_notified("Cargo.toml has changed since this fix was offered")
    assert bindings_of(examples / "lstm") == [{"entry": "Probe::load", "config": "config.json"}]


def test_our_hints_and_rust_analyzers_are_right_after_each_edit(neovim, examples):
    neovim.enable_rust_analyzer()
    neovim.open(examples / "transformer/src/lib.rs")
    neovim.expect_drawn("let norm: LayerNorm =", "norm.{weight,bias}")
    assert neovim.clients() == ["candle_ls", "rust_analyzer"]

    name = "norm"
    for renamed in ["final_norm", "ln_f", "größe"]:
        neovim.replace(f'vb.pp("{name}")', f'vb.pp("{renamed}")')
        neovim.replace(f"let {name} =", f"let {renamed} =")
        neovim.expect_drawn(f"let {renamed}: LayerNorm =", f'vb.pp("{renamed}"))', f"{renamed}.{{weight,bias}}")
        name = renamed

    neovim.replace('vb.pp("layers")', '\nvb.pp("blocks")')
    neovim.expect_drawn("up: linear(", "blocks.{i}.mlp.up.{weight,bias}")
    neovim.expect_drawn("let größe: LayerNorm =", "größe.{weight,bias}")
    neovim.expect_not_drawn("layers.{i}")


def test_hidden_buffer_follows_an_unsaved_edit_to_its_caller(neovim, examples):
    library, head = examples / "lstm/src/lib.rs", examples / "lstm/src/head.rs"
    head.write_text('pub fn load(vb: candle_nn::VarBuilder) {\n    candle_nn::linear(2, 3, vb.pp("out"));\n}\n')
    library.write_text('mod head;\npub fn load(vb: candle_nn::VarBuilder) {\n    head::load(vb.pp("first"));\n}\n')
    neovim.open(head)
    neovim.expect_drawn("linear(2, 3", "first.out.{weight,bias}")

    neovim.open(library)
    neovim.replace("first", "second")
    neovim.expect_hover('pp("second")', "second.out")
    neovim.open(head)
    neovim.expect_drawn("linear(2, 3", "second.out.{weight,bias}")


def test_checkpoint_that_changes_on_disk_is_checked_again(neovim, examples):
    shapes = transformer_shapes()
    bind_transformer(examples, shapes | {"lm_head.weight": [999, 64]})
    neovim.open(examples / "transformer/src/lib.rs")
    neovim.expect_problems(("shape-mismatch", 'vb.pp("lm_head")'))

    write_hollow_checkpoint(examples / "transformer/model.safetensors", shapes)
    neovim.expect_problems()


def test_copied_file_works_and_takes_settings(tmp_path, examples):
    shutil.copytree(REPOSITORY / "lsp", tmp_path / "config/lsp")
    with start_neovim(tmp_path, plugin=tmp_path / "config") as neovim:
        neovim.configure({"init_options": {"hints": {"maxLength": 24}}})
        neovim.open(examples / "transformer/src/lib.rs")
        neovim.expect_drawn("up: linear(", "…", "up.{weight,bias}")
        neovim.expect_not_drawn("layers.{i}.mlp.up")


def test_second_workspace_shares_the_server(neovim, examples, tmp_path):
    neovim.open(examples / "transformer/src/lib.rs")
    neovim.expect_drawn("up: linear(", "layers.{i}.mlp.up.{weight,bias}")
    neovim.open(copy_examples(tmp_path / "other") / "lstm/src/lib.rs")
    neovim.expect_problems(("config-named", PROBE_CALL))
    assert neovim.clients() == ["candle_ls"]


def test_shapes_follow_edits_beside_rust_analyzer_and_a_failure_is_fixed(neovim, examples):
    neovim.enable_rust_analyzer()
    neovim.open(examples / "transformer/src/lib.rs")
    neovim.go_to("let scores")
    neovim.expect_drawn("let scores: Tensor =", "[batch, 4, len, len]")
    neovim.expect_hover("permute(", "[3, batch, 4, len, 16]", "line 47: `reshape(")

    neovim.replace("scores.broadcast_add(&causal_mask)", "scores.add(&causal_mask)")
    neovim.expect_problems(("op-shape", "scores.add("))
    neovim.expect_drawn("let scores: Tensor =", "[batch, 4, len, len]")
    neovim.fix("add(&causal_mask)", "Use `broadcast_add`")
    neovim.expect_problems()
    neovim.expect_drawn(".matmul(&v)?", "[batch, 4, len, 16]")

"""The VSIX in real VS Code. With CANDLE_LS_SCREENSHOT=docs/screenshot.png, a test saves the README's picture there."""

import json
import os
import re
import shutil
import sys
import threading
from functools import partial
from pathlib import Path

import pytest
from editor_support import (
    LSTM_CONFIG,
    SCRIPTS,
    TIMEOUT_SECONDS,
    bind_transformer,
    bindings_of,
    copy_candle_transformers,
    copy_examples,
    replace_in,
    transformer_shapes,
)
from playwright.sync_api import expect
from vscode_driver import install_extension, start_chromium, start_vscode

from candle_ls.ide.explanations import explanation_uri
from checkpoints.checkpoint_hub_mock import running_hub
from proof.hollow_checkpoint import write_hollow_checkpoint

UP_CALL = "up: linear("
UP_HINT = "layers.{i}.mlp.up.{weight,bias}"
OUT_CALL = "out: linear("
OUT_HINT = "layers.{i}.attn.out.{weight,bias}"
INSTALL_TIMEOUT_MILLISECONDS = 900_000
BINDING = '\n[[package.metadata.candle-ls.models]]\nentry = "{}"\ncheckpoint = "{}"\n'
SPLIT_MODEL = """
    mod other;
    pub fn load(vb: VarBuilder) -> Result<Tensor> {
        vb.get(2, "own")?;
        other::part(vb.pp("part"))
    }
    //- src/other.rs
    use candle_nn::VarBuilder;
    pub fn part(vb: VarBuilder) -> candle_core::Result<candle_core::Tensor> {
        vb.get(2, "scale")
    }
    pub fn second(vb: VarBuilder) {
        vb.get(2, "before");
    }
"""
PATH_WITHOUT_SERVER = os.pathsep.join(path for path in os.get_exec_path() if not shutil.which("candle-ls", path=path))


@pytest.fixture(scope="module")
def browser():
    with start_chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def extensions(tmp_path_factory):
    return install_extension(tmp_path_factory.mktemp("vsix"))


@pytest.fixture
def window(browser, extensions, tmp_path):
    return partial(start_vscode, browser, extensions, tmp_path)


@pytest.fixture
def examples(tmp_path):
    return copy_examples(tmp_path)


@pytest.fixture
def transformer(examples):
    return examples / "transformer/src/lib.rs"


def line_of(file: Path, text: str) -> int:
    return file.read_text().partition(text)[0].count("\n") + 1


def binding(examples: Path) -> dict:
    (model,) = bindings_of(examples / "transformer")
    return model


def test_hints_hover_tree_and_status_of_a_bound_model(window, examples, transformer):
    bind_transformer(examples, transformer_shapes())
    with window(examples, transformer) as vscode:
        expect(vscode.status).to_contain_text(re.compile(r"model\.safetensors: .*53"))

        vscode.go_to(transformer, "pub fn load")
        vscode.page.locator(".codelens-decoration a", has_text="53 tensors").click()
        expect(vscode.row("Transformer::load")).to_contain_text("53 tensors")
        vscode.expand("layers.{i}", "mlp", "up")
        expect(vscode.row("weight")).to_have_attribute("aria-label", re.compile(r"\[256, 64\].*found"))

        vscode.row("weight").click()
        vscode.expect_cursor_on_line(line_of(transformer, UP_CALL))
        expect(vscode.line(UP_CALL)).to_contain_text(UP_HINT)
        vscode.row("weight").get_by_role("button", name="Copy Key").click()
        vscode.expect_clipboard("layers.{i}.mlp.up.weight")

        vscode.go_to(transformer, "linear(cfg.hidden_size")
        hover = vscode.hover("layers.{i}.mlp.up.weight")
        expect(hover.get_by_role("row").filter(has_text="up.bias")).to_contain_text(re.compile(r"\[256\]\s*found"))

        hover.get_by_text("Transformer::load").click()
        expect(vscode.line("Block::load(cfg")).to_be_visible()


def test_wrong_shape_is_shown_in_the_hover_and_the_tree(window, examples, transformer):
    bind_transformer(examples, transformer_shapes() | {"lm_head.weight": [1024, 64]})
    with window(examples, transformer) as vscode:
        vscode.expect_problems(errors=1, warnings=0)
        vscode.run("candle-ls: Show Tensors")
        vscode.expand("layers.{i}", "attn", "qkv", "mlp", "up")
        expect(vscode.row("lm_head.weight")).to_have_attribute("aria-label", re.compile("mismatch"))
        vscode.go_to(transformer, "linear_no_bias(width")
        hover = vscode.hover("shape-mismatch")
        expect(hover.get_by_role("row").filter(has_text="lm_head.weight")).to_contain_text("[1024, 64]")
        expect(vscode.line("let norm")).to_contain_text("norm.{weight,bias}")
        expect(vscode.status).to_contain_text("model.safetensors: fails")


def test_shapes_in_forward_and_the_fix_of_a_failing_operation(window, examples, transformer):
    bind_transformer(examples, transformer_shapes())
    with window(examples, transformer) as vscode:
        expect(vscode.status).to_contain_text("model.safetensors: loads")
        vscode.run("candle-ls: Show Tensors")
        vscode.expand("layers.{i}", "attn", "qkv", "mlp", "up")
        vscode.go_to(transformer, "permute(")
        expect(vscode.line("let scores")).to_contain_text("[batch, 4, len, len]")
        expect(vscode.line("out: linear(")).to_contain_text(OUT_HINT)
        if screenshot := os.environ.get("CANDLE_LS_SCREENSHOT"):
            vscode.page.screenshot(path=screenshot, animations="disabled")
        expect(vscode.hover("Comes from")).to_contain_text("[3, batch, 4, len, 16]")

        vscode.replace(transformer, "broadcast_add(&causal", "add(&causal")
        vscode.expect_problems(errors=1, warnings=0)
        expect(vscode.status).to_contain_text("model.safetensors: fails")
        vscode.fix("Use `broadcast_add`")
        vscode.expect_problems(errors=0, warnings=0)


def test_key_or_pasted_error_leads_to_the_line_that_asks_for_it(window, examples, transformer):
    with window(examples, transformer) as vscode:
        expect(vscode.line(OUT_CALL)).to_contain_text(OUT_HINT)
        vscode.quick_open("#layers.2.mlp.up.bias", "Transformer::load")
        vscode.expect_cursor_on_line(line_of(transformer, UP_CALL))

        vscode.run("candle-ls: Find Key")
        vscode.answer("candle's error message", "Error: cannot find tensor layers.3.attn.out.weight")
        vscode.expect_cursor_on_line(line_of(transformer, OUT_CALL))


def test_lstm_warning_goes_when_its_layer_is_written_out(window, examples):
    lstm = examples / "lstm/src/lib.rs"
    with window(examples, lstm) as vscode:
        expect(vscode.status).to_contain_text("No checkpoint")
        vscode.expect_problems(errors=0, warnings=1)
        vscode.go_to(lstm, "lstm(2 *")
        expect(vscode.hover("config-named")).to_contain_text("cfg.probed_layer")

        vscode.replace(lstm, "cfg.probed_layer,", "3, ")
        vscode.expect_problems(errors=0, warnings=0)
        expect(vscode.line("let layer = lstm(")).to_contain_text("l3")


def test_find_key_and_tree_land_on_the_naming_line_in_candle_transformers(window, tmp_path):
    package = copy_candle_transformers(tmp_path)
    bert, llama = package / "src/models/bert.rs", package / "src/models/llama.rs"
    with window(package, package / "README.md") as vscode:
        vscode.run("candle-ls: Find Key")
        vscode.answer("candle's error message", "cannot find tensor encoder.layer.0.attention.self.query.weight")
        rows = vscode.page.locator(".quick-input-list .monaco-list-row")
        expect(rows.first).to_contain_text(re.compile(r"bert::BertModel::load.*bert\.rs:222"))
        assert len(set(rows.all_inner_texts())) == rows.count()
        rows.first.click()
        expect(vscode.active_tab).to_contain_text("bert.rs")
        vscode.expect_cursor_on_line(line_of(bert, 'vb.pp("query")'))

        vscode.go_to(bert, 'linear(hidden_size, all_head_size, vb.pp("query")')
        hover = vscode.hover("Other callers read")
        expect(hover.get_by_role("table")).to_have_count(1)
        assert hover.locator(".monaco-hover-content").evaluate("box => box.scrollWidth <= box.clientWidth")

        vscode.open(llama)
        vscode.run("candle-ls: Show Tensors")
        vscode.expand("model", "layers.{i}", "self_attn")
        vscode.row("q_proj.weight").click()
        vscode.expect_cursor_on_line(line_of(llama, 'vb.pp("q_proj")'))
        expect(vscode.active_tab).to_contain_text("llama.rs")

        vscode.run("candle-ls: Find Key")
        vscode.answer("candle's error message", "cannot find tensor model.layers.3.self_attn.q_proj.weight")
        expect(rows.first).to_contain_text(re.compile(r"llama::Llama::load.*llama\.rs:368"))


def test_lstm_warning_links_to_its_explanation_and_has_a_way_forward(window, examples):
    package, lstm = examples / "lstm", examples / "lstm/src/lib.rs"
    (package / "config.json").write_text(LSTM_CONFIG)
    with window(package, lstm) as vscode:
        vscode.expect_problems(errors=0, warnings=1)
        vscode.go_to(lstm, "lstm(2 *")
        vscode.follow_code_link("config-named")
        expect(vscode.active_tab).to_contain_text("diagnostics.md")
        vscode.expect_cursor_on_line(int(explanation_uri("config-named").rpartition("#L")[2]))

        vscode.open(lstm)
        vscode.run("candle-ls: Pick Checkpoint")
        vscode.choice("Probe::load").click()
        vscode.choice("Another file").click()
        vscode.browse("..", "config.json")
        expect(vscode.notifications).to_contain_text("config.json is a config, not a checkpoint")
        assert bindings_of(package) == []

        vscode.run("candle-ls: Pick Config")
        vscode.choice("Probe::load").click()
        vscode.choice("config.json").click()
        expect(vscode.line("let layer = lstm(")).to_contain_text("l2")
        assert bindings_of(package) == [{"entry": "Probe::load", "config": "config.json"}]
        vscode.expect_problems(errors=0, warnings=0)


def test_each_quick_fix_clears_the_lstm_warning(window, examples):
    package, lstm = examples / "lstm", examples / "lstm/src/lib.rs"
    (package / "config.json").write_text(LSTM_CONFIG)
    unbound = (package / "Cargo.toml").read_text()
    with window(package, lstm) as vscode:

        def start_again():
            vscode.expect_problems(errors=0, warnings=0)
            (package / "Cargo.toml").write_text(unbound)
            vscode.expect_problems(errors=0, warnings=1)
            vscode.go_to(lstm, "lstm(2 *")

        vscode.expect_problems(errors=0, warnings=1)
        vscode.go_to(lstm, "lstm(2 *")
        vscode.fix("Set `cfg.probed_layer`")
        vscode.answer("As a config would have it", "7")
        expect(vscode.line("let layer = lstm(")).to_contain_text("l7")

        start_again()
        vscode.fix("Choose a config")
        vscode.choice("config.json").click()
        expect(vscode.line("let layer = lstm(")).to_contain_text("l2")

        start_again()
        vscode.fix("Allow `config-named`")
        vscode.expect_problems(errors=0, warnings=0)


def test_tensors_view_follows_its_file_and_the_server(window, crate):
    demo = crate(SPLIT_MODEL)
    other = demo.main.with_name("other.rs")
    with window(demo.folder, demo.main) as vscode:
        vscode.run("candle-ls: Show Tensors")
        expect(vscode.sidebar).to_contain_text("demo/src/lib.rs")
        vscode.row("part.scale").click()
        expect(vscode.sidebar).to_contain_text("other.rs")
        expect(vscode.row("before")).to_be_visible()

        vscode.run("View: Close All Editors")
        replace_in(other, "before", "after")
        expect(vscode.row("after")).to_be_visible()

        vscode.open(other)
        other.unlink()
        expect(vscode.sidebar).to_contain_text("This file has been deleted.")

        vscode.open(demo.main)
        expect(vscode.row("own")).to_be_visible()
        vscode.set_setting("candle-ls.serverPath", "absent")
        expect(vscode.sidebar).to_contain_text("The candle-ls server has stopped.")


def test_pick_that_cannot_be_read_leaves_the_binding_and_each_state_shows(window, examples, transformer, tmp_path):
    package, released = examples / "transformer", threading.Event()
    bind_transformer(examples, transformer_shapes())
    (package / "pointer.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    with running_hub() as hub:
        hub.files = {"model.safetensors": (package / "model.safetensors").read_bytes()}
        env = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "NO_PROXY": "*"}
        with window(examples, transformer, env=env | {"HF_HUB_DISABLE_TELEMETRY": "1"}) as vscode:

            def pick_from_the_hub(typed):
                vscode.run("candle-ls: Pick Checkpoint")
                vscode.choice("A Hugging Face repository").click()
                vscode.answer("org/name", typed)

            vscode.status.get_by_text("model.safetensors: loads").click()
            vscode.choice("pointer.safetensors").click()
            expect(vscode.notifications).to_contain_text("Git LFS pointer")
            pick_from_the_hub("org/absent")
            expect(vscode.notifications).to_contain_text("hf://org/absent: no such")
            assert binding(examples)["checkpoint"] == "model.safetensors"

            pick_from_the_hub("https://huggingface.co/org/name/tree/main")
            expect(vscode.status).to_contain_text("org/name: loads")
            assert binding(examples)["checkpoint"] == "hf://org/name"

            hub.on_listing = lambda handler: released.wait(TIMEOUT_SECONDS) and handler.answer(404)
            replace_in(package / "Cargo.toml", "hf://org/name", "hf://org/name@v2")
            expect(vscode.status).to_contain_text("org/name@v2: fetching")
            released.set()
            expect(vscode.status).to_contain_text("org/name@v2: cannot be read")


def test_each_binding_shows_its_verdict_and_is_changed_alone(window, crate):
    source = 'pub fn load(vb: VarBuilder) -> Result<Tensor> {\n    vb.get(2, "w")\n}\n'
    demo = crate(
        source, settings=BINDING.format("load", "good.safetensors") + BINDING.format("load", "bad.safetensors")
    )
    for name, shape in {"good": [2], "bad": [3], "mended": [2]}.items():
        write_hollow_checkpoint(demo.folder / f"{name}.safetensors", {"w": shape})
    with window(demo.folder, demo.main) as vscode:
        lenses = vscode.page.locator(".codelens-decoration a")
        expect(lenses).to_contain_text(["good.safetensors: loads", "bad.safetensors: fails"])
        expect(vscode.status).to_contain_text(re.compile(r"bad\.safetensors: fails.*and 1 more"))
        vscode.run("candle-ls: Show Tensors")
        good, bad = (vscode.tree.get_by_role("treeitem").filter(has_text=name) for name in ("good.", "bad."))
        expect(good.locator(".codicon-pass")).to_be_visible()
        expect(bad.locator(".codicon-error")).to_be_visible()

        bad.hover()
        bad.get_by_role("button", name="Pick Checkpoint").click()
        vscode.choice("mended.safetensors").click()
        expect(lenses).to_contain_text(["good.safetensors: loads", "mended.safetensors: loads"])
        assert [model["checkpoint"] for model in bindings_of(demo.folder)] == ["good.safetensors", "mended.safetensors"]


def test_unverified_model_is_never_green_and_its_gap_shows_in_a_closed_file(window, crate):
    source = """
        mod part;
        pub fn load(width: usize, vb: VarBuilder) -> Result<Tensor> {
            vb.get(2, "known")?;
            part::read(width, vb)
        }
        pub fn idle(_vb: VarBuilder) {}
        //- src/part.rs
        pub fn read(width: usize, vb: candle_nn::VarBuilder) -> candle_core::Result<candle_core::Tensor> {
            vb.get(width, "w")
        }
    """
    demo = crate(source, checkpoint={"known": [2], "w": [3]}, settings=BINDING.format("idle", "other.safetensors"))
    write_hollow_checkpoint(demo.folder / "other.safetensors", {"w": [3]})
    with window(demo.folder, demo.main) as vscode:
        lenses = vscode.page.locator(".codelens-decoration a")
        expect(lenses).to_contain_text(["model.safetensors: unverified", "other.safetensors: unverified"])
        expect(vscode.status).to_contain_text("unverified")
        vscode.expect_problems(errors=0, warnings=2)
        vscode.run("candle-ls: Show Tensors")
        expect(vscode.tree.locator(".codicon-question")).to_have_count(2)
        green = vscode.tree.locator('.codicon[style*="rgb(115, 201, 145)"], .codicon[style*="iconPassed"]')
        expect(green).to_have_count(0)

        part = demo.main.with_name("part.rs")
        vscode.open(part)
        vscode.go_to(part, "vb.get")
        vscode.fix("Set `width`")
        vscode.answer("As a config would have it", "3")
        expect(vscode.status).to_contain_text("model.safetensors: loads")
        expect(green).to_have_count(3)


def test_quick_fix_and_completion_mend_a_key(window, examples, transformer):
    bind_transformer(examples, transformer_shapes())
    replace_in(transformer, 'vb.pp("down")', 'vb.pp("dwon")')
    with window(examples, transformer) as vscode:
        vscode.expect_problems(errors=1)
        vscode.go_to(transformer, "dwon")
        vscode.fix("down")
        expect(vscode.line("down: linear(")).to_contain_text('vb.pp("down")')
        vscode.expect_problems(errors=0, warnings=0)

        # The editor adds the closing quote.
        vscode.replace(transformer, '"lm_head"', '"lm')
        vscode.expect_problems(errors=1)
        vscode.complete("lm_head")
        expect(vscode.line("linear_no_bias(width")).to_contain_text('vb.pp("lm_head")')
        vscode.expect_problems(errors=0, warnings=0)


def test_picked_checkpoint_and_its_ignored_tensors_are_saved_in_the_manifest(window, examples, transformer):
    shapes = transformer_shapes() | {"lm_head.bias": [1000]}
    write_hollow_checkpoint(examples / "transformer/$(bug) tuned.safetensors", shapes)
    with window(examples, transformer) as vscode:
        vscode.status.get_by_text("No checkpoint").click()
        vscode.choice("$(bug) tuned.safetensors").click()
        expect(vscode.status).to_contain_text("$(bug) tuned.safetensors")
        assert binding(examples)["checkpoint"] == "$(bug) tuned.safetensors"

        vscode.expect_problems(errors=0, warnings=1)
        vscode.go_to(transformer, "linear_no_bias(width")
        vscode.fix("ignore")
        vscode.expect_problems(errors=0, warnings=0)
        assert binding(examples)["ignore-unused"] == ["lm_head.bias"]


def test_fix_for_an_older_manifest_is_refused(window, examples):
    source, manifest = examples / "lstm/src/lib.rs", examples / "lstm/Cargo.toml"
    (examples / "lstm/config.json").write_text(LSTM_CONFIG)
    with window(examples, source) as vscode:
        vscode.expect_problems(errors=0, warnings=1)
        vscode.go_to(source, "lstm(2 *")
        vscode.select_fix("Use config.json")
        changed = f"# Saved while the list of fixes was open.\n{manifest.read_text()}"
        manifest.write_text(changed)
        vscode.page.keyboard.press("Enter")
        expect(vscode.page.locator(".notifications-toasts")).to_contain_text("Cargo.toml has changed since this fix")
        assert manifest.read_text() == changed


def test_each_folder_of_a_workspace_has_its_own_keys(window, examples, transformer, tmp_path):
    other = copy_examples(tmp_path / "other") / "transformer/src/lib.rs"
    replace_in(other, 'vb.pp("layers")', 'vb.pp("blocks")')
    workspace = tmp_path / "both.code-workspace"
    workspace.write_text(json.dumps({"folders": [{"path": "examples"}, {"path": "other/examples"}]}))
    with window(workspace, transformer) as vscode:
        expect(vscode.line(OUT_CALL)).to_contain_text(OUT_HINT)
        vscode.open(other)
        expect(vscode.line(OUT_CALL)).to_contain_text("blocks.{i}.attn.out")
        vscode.run("candle-ls: Show Tensors")
        expect(vscode.row("blocks.{i}")).to_be_visible()


def test_long_hint_keeps_its_end(window, examples, transformer):
    replace_in(transformer, 'vb.pp("layers")', 'vb.pp("transformer_blocks")')
    with window(examples, transformer) as vscode:
        expect(vscode.line(OUT_CALL)).to_contain_text("transformer_blocks.{i}.attn.out.{weight,bias}")


def test_settings_apply_at_once_and_survive_a_restart(window, examples, transformer):
    settings = {"candle-ls.serverPath": str(SCRIPTS / "candle-ls")}
    with window(examples, transformer, settings=settings, path=PATH_WITHOUT_SERVER) as vscode:
        expect(vscode.line(OUT_CALL)).to_contain_text(OUT_HINT)
        vscode.set_setting("candle-ls.hints.maxLength", "24")
        expect(vscode.line(OUT_CALL)).to_contain_text("…")

        vscode.run("candle-ls: Restart Server")
        vscode.expect_in_log(f"Starting {SCRIPTS / 'candle-ls'}", times=2)
        vscode.replace(transformer, '"out"', '"exit"')
        expect(vscode.line(OUT_CALL)).to_contain_text(re.compile(r"….*exit\.\{weight,bias\}"))


def test_carried_server_is_installed_after_a_failure_and_outlives_a_cancelled_repair(
    window, examples, transformer, tmp_path
):
    python = tmp_path / "programs/chosen-python"
    python.parent.mkdir()
    settings, path = {"candle-ls.pythonPath": python.name}, f"{python.parent}{os.pathsep}{PATH_WITHOUT_SERVER}"
    with window(examples, transformer, settings=settings, path=path) as vscode:
        vscode.notifications.get_by_role("button", name="Install", exact=True).click()
        expect(vscode.notifications).to_contain_text("chosen-python, which is not Python 3.11 or later")

        python.symlink_to(Path(sys.executable).resolve())
        vscode.status.get_by_text("not installed").click()
        expect(vscode.notifications).to_contain_text("Installing candle-ls")
        expect(vscode.line(OUT_CALL)).to_contain_text(OUT_HINT, timeout=INSTALL_TIMEOUT_MILLISECONDS)

        vscode.run("candle-ls: Install Server")
        expect(vscode.notifications).to_contain_text("fetching its dependencies")
        vscode.notifications.get_by_role("button", name="Cancel").click()
        vscode.expect_in_log("The installation was cancelled.", times=1)
        vscode.run("candle-ls: Restart Server")
        vscode.expect_in_log(f"Starting {tmp_path}", times=2)
        vscode.replace(transformer, '"out"', '"exit"')
        expect(vscode.line(OUT_CALL)).to_contain_text("attn.exit")


def test_untrusted_workspace_cannot_choose_the_server(window, examples, transformer):
    planted = examples / "planted"
    planted.write_text('#!/bin/sh\ntouch "$0.ran"\n')
    planted.chmod(0o755)
    (examples / ".vscode").mkdir()
    (examples / ".vscode/settings.json").write_text(json.dumps({"candle-ls.serverPath": str(planted)}))
    with window(examples, transformer, settings={"candle-ls.serverPath": "planted"}, trusted=False) as vscode:
        expect(vscode.line(OUT_CALL)).to_contain_text(OUT_HINT)
        vscode.expect_in_log('"network":false', times=1)
    assert not planted.with_suffix(".ran").exists()

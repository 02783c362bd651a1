"""The VSIX in real VS Code. With CANDLE_LS_SCREENSHOT=docs/screenshot.png, a test saves the README's picture there."""

import json
import os
import re
import shutil
import sys
import tomllib
from functools import partial
from pathlib import Path

import pytest
from editor_support import SCRIPTS, bind_transformer, copy_examples, replace_in, transformer_shapes
from playwright.sync_api import expect
from vscode_driver import install_extension, start_chromium, start_vscode

from proof.hollow_checkpoint import write_hollow_checkpoint

UP_CALL = "up: linear("
UP_HINT = "layers.{i}.mlp.up.{weight,bias}"
OUT_CALL = "out: linear("
OUT_HINT = "layers.{i}.attn.out.{weight,bias}"
INSTALL_TIMEOUT_MILLISECONDS = 900_000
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
    manifest = tomllib.loads((examples / "transformer/Cargo.toml").read_text())
    (model,) = manifest["package"]["metadata"]["candle-ls"]["models"]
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
        expect(vscode.status).to_contain_text("1 error")
        if screenshot := os.environ.get("CANDLE_LS_SCREENSHOT"):
            vscode.page.screenshot(path=screenshot, animations="disabled")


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


def test_carried_server_is_installed_after_a_failure_is_explained(window, examples, transformer, tmp_path):
    python = tmp_path / "chosen-python"
    settings = {"candle-ls.pythonPath": str(python)}
    with window(examples, transformer, settings=settings, path=PATH_WITHOUT_SERVER) as vscode:
        vscode.notifications.get_by_role("button", name="Install", exact=True).click()
        expect(vscode.notifications).to_contain_text("chosen-python, which is not Python 3.11 or later")

        python.symlink_to(Path(sys.executable).resolve())
        vscode.status.get_by_text("not installed").click()
        expect(vscode.notifications).to_contain_text("Installing candle-ls")
        expect(vscode.line(OUT_CALL)).to_contain_text(OUT_HINT, timeout=INSTALL_TIMEOUT_MILLISECONDS)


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

"""Installs candle-ls in each way that a user can, and runs it away from the checkout."""

import asyncio
import json
import os
import subprocess
import sys
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest
from lsprotocol import types
from pytest_lsp import make_test_lsp_client

from candle_ls import __version__
from editors.editor_support import (
    REPOSITORY,
    TIMEOUT_SECONDS,
    bind_transformer,
    copy_examples,
    replace_in,
    transformer_shapes,
)

# Git's variables are set when the tests run from a hook, and would lead back to the checkout, as would Python's.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PYTHON"))}
GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]


def run(*command: str | Path, cwd: Path, status: int = 0) -> str:
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, timeout=900)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory) -> Path:
    """A repository of the checkout as it is now, so that uncommitted work is what gets tested."""
    folder = tmp_path_factory.mktemp("repository")
    run(*GIT, "init", cwd=folder)
    run(*GIT, "--work-tree", REPOSITORY, "add", "--all", cwd=folder)
    run(*GIT, "commit", "--message", "Snapshot", cwd=folder)
    run(*GIT, "checkout", ".", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory) -> Path:
    """`build` makes the sdist and then the wheel from it, so this shows that the sdist is whole."""
    dist = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", dist, repository, cwd=dist)
    assert (dist / f"candle_ls-{__version__}.tar.gz").is_file()
    return dist / f"candle_ls-{__version__}-py3-none-any.whl"


@pytest.fixture(scope="module", params=["wheel", "git-url"])
def command(request, repository, tmp_path_factory) -> Path:
    source = request.getfixturevalue("wheel") if request.param == "wheel" else f"git+{repository.as_uri()}"
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder)
    run(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-compile", source, cwd=folder)
    return folder / "bin/candle-ls"


@pytest.fixture
def examples(tmp_path) -> Path:
    return copy_examples(tmp_path)


def test_wheel_has_the_package_and_its_metadata(wheel, repository):
    info = f"candle_ls-{__version__}.dist-info"
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
        metadata = message_from_bytes(archive.read(f"{info}/METADATA"))
    sources = set(run("git", "ls-files", cwd=repository / "server").splitlines())
    assert {name for name in names if not name.startswith(info)} == sources | {"candle_ls/diagnostics.md"}
    assert f"{info}/licenses/LICENSE" in names
    assert (metadata["License-Expression"], metadata["Requires-Python"]) == ("MIT", ">=3.11")
    assert metadata["Description-Content-Type"] == "text/markdown"


def test_extension_has_the_version_of_the_wheel_it_carries():
    assert json.loads((REPOSITORY / "client-vscode/package.json").read_text())["version"] == __version__


def test_version_and_help(command, tmp_path):
    assert run(command, "--version", cwd=tmp_path).split() == ["candle-ls", __version__]
    assert "candle-ls check" in run(command, "--help", cwd=tmp_path)


def test_a_code_links_to_the_installed_page(command, tmp_path):
    script = "from candle_ls.ide.explanations import explanation_uri; print(explanation_uri('config-named'))"
    link = run(command.with_name("python"), "-c", script, cwd=tmp_path)
    assert link.startswith(command.parents[1].as_uri())
    assert "/candle_ls/diagnostics.md#L" in link


def test_check_passes_a_model_and_fails_it_after_a_typo(command, examples):
    bind_transformer(examples, transformer_shapes())
    run(command, "check", "--strict", cwd=examples / "transformer")

    replace_in(examples / "transformer/src/lib.rs", 'vb.pp("lm_head")', 'vb.pp("lm_haed")')
    report = run(command, "check", cwd=examples / "transformer", status=1)
    assert "error[missing-tensor]" in report
    assert "lm_haed.weight" in report


async def test_server_answers_a_hover(command, examples):
    file = examples / "transformer/src/lib.rs"
    uri, text = file.as_uri(), file.read_text()
    before = text.partition("linear(cfg.hidden_size, cfg.intermediate_size")[0].split("\n")
    client = make_test_lsp_client()
    await client.start_io(str(command), "server", "--stdio", cwd=examples, env=ENVIRONMENT)
    async with asyncio.timeout(TIMEOUT_SECONDS):
        await client.initialize_session(types.InitializeParams(types.ClientCapabilities(), root_uri=examples.as_uri()))
        client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "rust", 1, text)))
        position = types.Position(len(before) - 1, len(before[-1]))
        hover = await client.text_document_hover_async(types.HoverParams(types.TextDocumentIdentifier(uri), position))
        await client.shutdown_session()
        await client.stop()
    assert "layers.{i}.mlp.up.weight" in hover.contents.value


def test_pre_commit_hook_stops_a_typo(repository, examples, tmp_path):
    bind_transformer(examples, transformer_shapes())
    revision = run("git", "rev-parse", "HEAD", cwd=repository).strip()
    config = {"repos": [{"repo": str(repository), "rev": revision, "hooks": [{"id": "candle-ls"}]}]}
    (examples / ".pre-commit-config.yaml").write_text(json.dumps(config))
    pre_commit = ["env", f"PRE_COMMIT_HOME={tmp_path / 'hooks'}", sys.executable, "-m", "pre_commit", "run"]
    run(*GIT, "init", cwd=examples)
    run(*GIT, "add", "--all", cwd=examples)
    assert "Passed" in run(*pre_commit, cwd=examples)

    run(*GIT, "commit", "--message", "Add the examples", cwd=examples)
    replace_in(examples / "transformer/src/lib.rs", 'vb.pp("lm_head")', 'vb.pp("lm_haed")')
    run(*GIT, "add", "--all", cwd=examples)
    assert "lm_haed.weight" in run(*pre_commit, cwd=examples, status=1)

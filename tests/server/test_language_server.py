"""The server as a process, driven over stdio by pytest-lsp."""

import asyncio
import shutil
import sys
from pathlib import Path

import pytest
import pytest_lsp
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

from proof.hollow_checkpoint import write_hollow_checkpoint

COMMAND = [str(Path(sys.executable).with_name("candle-ls")), "server", "--stdio"]
EXAMPLES = Path(__file__).parents[2] / "examples"
EVERYTHING = types.Range(types.Position(0, 0), types.Position(9999, 0))
SOURCE = """
    mod block;
    fn load(vb: VarBuilder) -> Result<Linear> { /* 🕯\x0c */ block::dense(vb.pp("up")) }
    //- src/block.rs
    pub fn dense(vb: candle_nn::VarBuilder) -> candle_core::Result<candle_nn::Linear> {
        candle_nn::linear_no_bias(4, 8, vb)
    }
"""


def make_client():
    client = pytest_lsp.make_test_lsp_client()
    client.refreshes = []
    client.feature(types.WORKSPACE_INLAY_HINT_REFRESH)(lambda params: client.refreshes.append(params))
    client.feature(types.WORKSPACE_CODE_LENS_REFRESH)(lambda params: None)
    return client


@pytest_lsp.fixture(config=ClientServerConfig(server_command=COMMAND, client_factory=make_client))
async def client(lsp_client: LanguageClient):
    yield
    await lsp_client.shutdown_session()


async def start(client, *files, encoding="utf-16", options=None):
    capabilities = client_capabilities("visual-studio-code")
    capabilities.general = types.GeneralClientCapabilities(position_encodings=[encoding])
    capabilities.workspace.inlay_hint = types.InlayHintWorkspaceClientCapabilities(refresh_support=True)
    result = await client.initialize_session(types.InitializeParams(capabilities, initialization_options=options))
    for file in files:
        item = types.TextDocumentItem(file.as_uri(), "rust", 1, file.read_bytes().decode())
        client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    return result


def document(file):
    return types.TextDocumentIdentifier(file.as_uri())


def position_of(file, text, encoding="utf-16"):
    before = file.read_bytes().decode().partition(text)[0].split("\n")
    return types.Position(
        len(before) - 1, len(before[-1].encode(encoding.replace("16", "16-le"))) // (1 + ("16" in encoding))
    )


def replace(client, file, old, new, encoding="utf-16"):
    start = position_of(file, old, encoding)
    span = types.Range(start, types.Position(start.line, start.character + len(old)))
    changes = [types.TextDocumentContentChangePartial(span, new)]
    client.text_document_did_change(
        types.DidChangeTextDocumentParams(types.VersionedTextDocumentIdentifier(2, file.as_uri()), changes)
    )


async def hints(client, file):
    return await client.text_document_inlay_hint_async(types.InlayHintParams(document(file), EVERYTHING))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


def codes(client, file):
    return [diagnostic.code for diagnostic in client.diagnostics.get(file.as_uri(), [types.Diagnostic(EVERYTHING, "")])]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_edit_in_one_file_reaches_another(client, crate, encoding):
    main = crate(SOURCE).main
    block = main.with_name("block.rs")
    assert (await start(client, main, block, encoding=encoding)).capabilities.position_encoding == encoding
    assert (await hints(client, main))[-1].position == position_of(main, " }\n", encoding)
    await until(lambda: client.refreshes)
    client.refreshes.clear()

    replace(client, main, "up", "gate", encoding)

    assert [hint.label for hint in await hints(client, block)] == ["gate", "gate.weight"]
    await until(lambda: client.refreshes)


async def test_lstm_warning_goes_when_the_name_is_known(client, tmp_path):
    file = (
        shutil.copytree(EXAMPLES, tmp_path.resolve() / "examples", ignore=shutil.ignore_patterns("target"))
        / "lstm/src/lib.rs"
    )
    await start(client, file)
    await until(lambda: codes(client, file) == ["config-named"])
    hover = await client.text_document_hover_async(types.HoverParams(document(file), position_of(file, "lstm(2 *")))
    assert "`rnn.weight_ih_l{cfg.probed_layer}`" in hover.contents.value

    replace(client, file, "cfg.probed_layer,", "3,")
    await until(lambda: codes(client, file) == [])


async def test_replaced_checkpoint_is_noticed_with_no_file_watching(client, crate):
    demo = crate(SOURCE, checkpoint={"up.weight": [8, 4]})
    block = demo.main.with_name("block.rs")
    await start(client, demo.main)
    await until(lambda: codes(client, demo.main) == [])

    write_hollow_checkpoint(demo.folder / "model.safetensors", {"up.weight": [9, 4]})
    await until(lambda: codes(client, block) == ["shape-mismatch"])

    (demo.folder / "model.safetensors").write_bytes(b"version https://git-lfs.github.com/spec/v1\n")
    await until(lambda: codes(client, demo.main) == ["unreadable-input"] and codes(client, block) == [])
    assert "LFS" in client.diagnostics[demo.main.as_uri()][0].message
    assert await hints(client, demo.main)


async def test_edited_config_and_manifest_are_noticed(client, crate):
    source = '#[derive(serde::Deserialize)] struct C { n: usize }\nfn load(c: C, vb: VarBuilder) { vb.get(c.n, "x"); }'
    demo = crate(source, config={"n": 1})
    await start(client, demo.main)
    await until(lambda: codes(client, demo.main) == [])

    (demo.folder / "config.json").write_text("{}")
    await until(lambda: codes(client, demo.main) == ["config-field"])

    manifest = demo.folder / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace("config = ", "konfig = "))
    await until(lambda: codes(client, demo.main) == [] and codes(client, manifest) == ["settings"])


async def test_quick_fix_completion_lens_and_symbol(client, crate):
    main = crate(SOURCE, checkpoint={"up_proj.weight": [8, 4]}).main
    await start(client, main)
    inside, name = position_of(main, 'up"'), document(main)

    params = types.CodeActionParams(name, types.Range(inside, inside), types.CodeActionContext([]))
    [action] = await client.text_document_code_action_async(params)
    assert [(edit.range.start, edit.new_text) for edit in action.edit.changes[main.as_uri()]] == [(inside, "up_proj")]

    [item] = await client.text_document_completion_async(types.CompletionParams(name, inside))
    assert (item.label, item.text_edit.range.start) == ("up_proj", inside)

    [lens] = await client.text_document_code_lens_async(types.CodeLensParams(name))
    assert lens.command.title.endswith("model.safetensors: fails, 0 of 1 tensors read")
    await client.workspace_execute_command_async(
        types.ExecuteCommandParams(lens.command.command, lens.command.arguments)
    )
    assert "0 of 1 tensors read" in client.messages[-1].message

    [symbol] = await client.workspace_symbol_async(types.WorkspaceSymbolParams("cannot find tensor up.weight"))
    assert (symbol.location.uri, symbol.location.range.start.line) == (main.as_uri(), 3)
    assert not await client.workspace_symbol_async(types.WorkspaceSymbolParams("weight"))


async def test_tree_and_the_edit_that_binds_a_checkpoint(client, crate):
    demo = crate(SOURCE)
    await start(client, demo.main)
    name = {"textDocument": {"uri": demo.main.as_uri()}}

    [model] = await client.protocol.send_request_async("candle-ls/models", name)
    assert [(node["label"], node["description"], node["status"]) for node in model["children"]] == [
        ("up.weight", "[8, 4]", "unchecked")
    ]

    write_hollow_checkpoint(demo.folder / 'a "b".safetensors', {"up.weight": [8, 4]})
    binding = name | {"entry": model["entry"], "checkpoint": str(demo.folder / 'a "b".safetensors')}
    [[edit]] = (await client.protocol.send_request_async("candle-ls/bindCheckpoint", binding)).changes
    assert edit.newText.endswith('entry = "load"\ncheckpoint = "a \\"b\\".safetensors"\n')


async def test_project_without_candle_gets_nothing(client, crate):
    main = crate(SOURCE + '    //- Cargo.toml\n    [package]\n    name = "plain"\n').main
    await start(client, main)
    assert not await hints(client, main)
    assert not await client.text_document_code_lens_async(types.CodeLensParams(document(main)))
    assert (client.diagnostics, client.messages, client.refreshes) == ({}, [], [])


async def test_bad_settings_give_one_message_and_the_defaults(client, crate):
    main = crate(SOURCE).main
    await start(client, main, options={"hints": {"maxLength": "long"}})
    assert len(await hints(client, main)) == 2
    assert ["settings are ignored" in message.message for message in client.messages] == [True]

    client.workspace_did_change_configuration(
        types.DidChangeConfigurationParams({"candle-ls": {"hints": {"builders": False}}})
    )
    assert len(await hints(client, main)) == 1


async def test_hub_is_not_asked_when_the_network_is_off(client, crate):
    binding = '[[package.metadata.candle-ls.models]]\nentry = "load"\ncheckpoint = "hf://org/absent"\n'
    main = crate(SOURCE, settings=binding).main
    await start(client, main, options={"network": False})
    await until(lambda: codes(client, main) == ["unreadable-input"])
    assert "the network is not used" in client.diagnostics[main.as_uri()][0].message

"""The language server against a mock of the Hub."""

import asyncio
import os
import sys
import threading
from pathlib import Path

from checkpoint_files import safetensors_file
from checkpoint_hub_mock import Handler, running_hub
from lsprotocol import types
from pytest_lsp import make_test_lsp_client

COMMAND = str(Path(sys.executable).with_name("candle-ls"))
BINDING = '[[package.metadata.candle-ls.models]]\nentry = "load"\ncheckpoint = "hf://org/name"\n'


async def test_hints_do_not_wait_for_a_fetch_that_shows_progress(crate, tmp_path):
    main = crate('fn load(vb: VarBuilder) -> Result<Tensor> { vb.get(2, "w") }', settings=BINDING).main
    client, released = make_test_lsp_client(), threading.Event()
    with running_hub() as hub:
        hub.files = {"model.safetensors": safetensors_file({"w": [3]})}
        hub.on_listing = lambda handler: released.wait(60) and Handler._listing(handler)
        own = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "NO_PROXY": "*"}
        await client.start_io(
            COMMAND, "server", env={"PATH": os.environ["PATH"], "HF_HUB_DISABLE_TELEMETRY": "1", **own}
        )
        window = types.WindowClientCapabilities(work_done_progress=True)
        await client.initialize_session(types.InitializeParams(types.ClientCapabilities(window=window)))
        client.text_document_did_open(
            types.DidOpenTextDocumentParams(types.TextDocumentItem(main.as_uri(), "rust", 1, main.read_text()))
        )

        everything = types.Range(types.Position(0, 0), types.Position(9, 0))
        hints = await client.text_document_inlay_hint_async(
            types.InlayHintParams(types.TextDocumentIdentifier(main.as_uri()), everything)
        )
        assert hints[-1].label == "w"

        released.set()
        async with asyncio.timeout(60):
            while not client.diagnostics.get(main.as_uri()):
                await asyncio.sleep(0.02)
        assert [diagnostic.code for diagnostic in client.diagnostics[main.as_uri()]] == ["shape-mismatch"]
        assert "Fetching checkpoint headers" in [reports[0].title for reports in client.progress_reports.values()]
        await client.shutdown_session()
        await client.stop()

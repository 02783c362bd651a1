"""Every request gets a reply, in a form that the client takes. Messages are sent raw, since pygls would refuse them."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks"))
from lsp_client import LspClient

COMMAND = [str(Path(sys.executable).with_name("candle-ls")), "server", "--stdio"]
SOURCE = 'fn load(vb: VarBuilder) -> Result<Tensor> { vb.pp("embeddings").get(2, "cls_token") }\n'
INVALID_REQUEST, INVALID_PARAMS = "-32600", "-32602"


@pytest.fixture
def main(crate):
    return crate(SOURCE).main


@pytest.fixture
def client(main):
    capabilities = {"textDocument": {"hover": {"contentFormat": ["plaintext"]}}}
    with LspClient(COMMAND, main.parents[1], capabilities) as client:
        client.open(main)
        yield client


def test_bad_parameters_and_a_request_after_shutdown_are_refused(client, main):
    for method, params in [
        ("textDocument/hover", {"position": {"line": -1, "character": 0}}),
        ("textDocument/hover", {"position": {"line": "one", "character": 0}}),
        ("textDocument/hover", {}),
        ("textDocument/inlayHint", {"range": None}),
        ("candle-ls/bindCheckpoint", {"entry": "load"}),
    ]:
        with pytest.raises(RuntimeError, match=INVALID_PARAMS):
            client.ask(method, main, **params)
    with pytest.raises(RuntimeError, match=INVALID_PARAMS):
        client.request("candle-ls/models", None)
    assert client.hints(main, 9)

    client.request("shutdown", None)
    with pytest.raises(RuntimeError, match=INVALID_REQUEST):
        client.hints(main, 9)


def test_largest_position_means_the_end(client, main):
    end = 2**32 - 1
    client.replace(main, 2, SOURCE.index("cls_token"), end, 'mask_token") }')
    assert client.hints(main, end)[-1]["label"] == "embeddings.mask_token"
    assert client.ask("textDocument/hover", main, position={"line": 2, "character": end}) is None


def test_client_that_takes_only_plain_text_gets_it(client, main):
    hover = client.ask("textDocument/hover", main, position={"line": 2, "character": SOURCE.index("get")})
    assert hover["contents"]["kind"] == "plaintext"
    assert "| embeddings.cls_token " in hover["contents"]["value"]
    assert not set("`*") & set(hover["contents"]["value"])


def test_key_with_no_dot_is_found_and_a_plain_name_is_left_to_others(client):
    [line] = client.request("candle-ls/findKey", {"query": "cls_token"})
    [symbol] = client.request("workspace/symbol", {"query": "cls_token"})
    assert line["key"] == symbol["name"] == "embeddings.cls_token"
    assert [client.request("workspace/symbol", {"query": word}) for word in ("load", "embeddings", "")] == [[], [], []]


def test_find_key_takes_an_error_from_forward(crate):
    source = """
        pub fn run(vb: VarBuilder) -> Result<Tensor> {
            let weight = vb.get((12, 4), "weight")?;
            vb.get((1, 4), "row")?.matmul(&weight)
        }
    """
    main = crate(source).main
    with LspClient(COMMAND, main.parents[1], {}) as client:
        client.open(main)
        [line] = client.request("candle-ls/findKey", {"query": "shape mismatch in matmul, lhs: [1, 4], rhs: [12, 4]"})
    assert (line["key"], line["location"]["range"]["start"]["line"]) == ("matmul fails on [1, 4] and [12, 4]", 4)

"""hf:// against a mock of the Hub: what is fetched, what is cached, and how it fails."""

import logging
import os
import socket
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from checkpoint_files import SAMPLES, index_file, safetensors_file, shapes_of, write
from checkpoint_hub_mock import Handler, MockHub, running_hub
from huggingface_hub import close_session, constants

from candle_ls.analysis.inputs import Inputs, NotYet
from candle_ls.checkpoints.hub import cache as hub_cache
from candle_ls.checkpoints.hub import client as hub_client
from candle_ls.checkpoints.hub.headers import read_hub
from candle_ls.checkpoints.hub.source import HubSource, parse_source, source_of_url
from candle_ls.checkpoints.model import CheckpointError
from candle_ls.project.files import Files

SOURCE = "hf://org/name"
SHAPES = {"w": [500, 1_000], "b": [500]}
CONFIG = b'{"hidden_size": 500}'
TOKEN = "hf_MadeUpForTheseTests"


def use_endpoint(monkeypatch: pytest.MonkeyPatch, url: str) -> None:
    # huggingface_hub has read HF_ENDPOINT and its other variables by now.
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")


@pytest.fixture
def hub(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[MockHub]:
    """The mock as the only endpoint, with empty caches, no proxy and a made-up token."""
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    close_session()
    with running_hub() as mock:
        use_endpoint(monkeypatch, mock.url)
        mock.files = {"model.safetensors": safetensors_file(SHAPES), "config.json": CONFIG, "pytorch_model.bin": b""}
        yield mock
        close_session()


def fetched_shapes(source: str = SOURCE) -> dict[str, list[int]]:
    return shapes_of(read_hub(source, network=True))


def failure(source: str = SOURCE, *, network: bool = True) -> str:
    with pytest.raises(CheckpointError) as caught:
        read_hub(source, network=network)
    assert str(caught.value).startswith(f"{source}: ")
    return str(caught.value)


def file_requests(hub: MockHub) -> list[tuple[str, str | None]]:
    return [(request.path.rpartition("/")[2], request.range) for request in hub.requests if "/resolve/" in request.path]


def cached_file(tmp_path: Path, pattern: str) -> Path:
    (path,) = (tmp_path / "candle-ls").rglob(pattern)
    return path


def let_a_day_pass(tmp_path: Path) -> None:
    ref = cached_file(tmp_path, "refs/*")
    then = ref.stat().st_mtime - 25 * 60 * 60
    os.utime(ref, (then, then))


def download(tmp_path: Path, files: dict[str, bytes]) -> None:
    """Lay the files out as huggingface_hub and the hf-hub crate do."""
    repository = tmp_path / "huggingface" / "hub" / "models--org--name"
    snapshot = repository / "snapshots" / write(repository / "refs" / "main", b"d" * 40).read_text()
    snapshot.mkdir(parents=True)
    for number, (name, data) in enumerate(files.items()):
        write(repository / "blobs" / str(number), data)
        (snapshot / name).symlink_to(f"../../blobs/{number}")


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("hf://org/name/", ("org/name", "main", "")),
        ("hf://models/org/name@v1/unet", ("org/name", "v1", "unet")),
        ("hf://gpt2", ("gpt2", "main", "")),
        ("hf://org/name@v1.0/unet/a b.safetensors", ("org/name", "v1.0", "unet/a b.safetensors")),
        ("hf://org/name@refs/pr/21/vae", ("org/name", "refs/pr/21", "vae")),
        ("hf://org/name@feature%2Fx", ("org/name", "feature/x", "")),
    ],
)
def test_the_parts_of_a_source(text: str, parts: tuple[str, str, str]) -> None:
    assert parse_source(text) == HubSource(*parts)


@pytest.mark.parametrize(
    ("page", "source"),
    [
        ("org/name/", "org/name"),
        ("gpt2/tree/main", "gpt2"),
        ("org/name?library=transformers#usage", "org/name"),
        ("org/name/tree/v1.0/unet", "org/name@v1.0/unet"),
        ("org/name/blob/refs%2Fpr%2F21/a%20b.gguf", "org/name@refs/pr/21/a b.gguf"),
        ("org/name/resolve/feature%2Fx/model.safetensors?download=true", "org/name@feature%2Fx/model.safetensors"),
    ],
)
def test_the_source_of_a_pasted_address(page: str, source: str) -> None:
    assert source_of_url(f"https://huggingface.co/{page}") == f"hf://{source}"


@pytest.mark.parametrize("url", ["https://example.com/org/name", "https://hf.co/datasets/org/name", "https://hf.co"])
def test_an_address_of_anything_else_is_refused(url: str) -> None:
    with pytest.raises(CheckpointError, match="not the address of a model"):
        source_of_url(url)


@pytest.mark.parametrize("rest", ["", "../name", "org/name/../x", "org/name@..", "org/name@..%2Fx", "a--b/c", "a/b@"])
def test_a_malformed_source_asks_nothing(hub: MockHub, rest: str) -> None:
    assert "not of the form hf://org/name" in failure(f"hf://{rest}")
    assert hub.requests == []


def test_only_the_header_and_the_config_are_fetched(hub: MockHub) -> None:
    checkpoint = read_hub(SOURCE, network=True)
    assert (checkpoint.name, shapes_of(checkpoint)) == ("org/name", SHAPES)
    assert checkpoint.config and checkpoint.config.read_bytes() == CONFIG
    assert file_requests(hub) == [("model.safetensors", "bytes=0-99999"), ("config.json", None)]


def test_a_long_header_takes_a_second_request(hub: MockHub) -> None:
    shapes = {f"layers.{number}.weight": [100] for number in range(3_000)}
    hub.files = {"model.safetensors": safetensors_file(shapes)}
    assert fetched_shapes() == shapes
    last_of_header = len(hub.files["model.safetensors"]) - 3_000 * 400 - 1
    assert file_requests(hub)[1:] == [("model.safetensors", f"bytes=0-{last_of_header}")]


def test_a_mirror_that_ignores_ranges_is_not_read_to_the_end(hub: MockHub) -> None:
    data = hub.files["model.safetensors"]
    hub.files = {"model.safetensors": data}
    # Reading on would fail, since most of the promised bytes never come.
    hub.on_file = lambda handler: handler.answer(200, data[:200_000], {"content-length": str(len(data))})
    assert fetched_shapes() == SHAPES


def test_shards_in_a_folder_at_a_revision_with_progress(hub: MockHub) -> None:
    hub.files |= {
        "text/model.safetensors.index.json": index_file("one.safetensors", "two.safetensors"),
        "text/one.safetensors": safetensors_file({"a": [1]}),
        "text/two.safetensors": safetensors_file({"b": [2]}),
    }
    steps: list[str] = []
    checkpoint = read_hub(f"{SOURCE}@refs/pr/21/text", network=True, progress=steps.append)
    assert (shapes_of(checkpoint), checkpoint.config) == ({"a": [1], "b": [2]}, None)
    assert hub.requests[0].path == "/api/models/org/name/revision/refs%2Fpr%2F21"
    assert steps == ["Looking up org/name", *(f"Fetching headers: {done} of 2" for done in range(3))]
    assert fetched_shapes(f"{SOURCE}/text/two.safetensors") == {"b": [2]}


def test_the_network_is_used_only_when_allowed(hub: MockHub, monkeypatch: pytest.MonkeyPatch) -> None:
    assert "the network is not used" in failure(network=False)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "HF_HUB_OFFLINE is set" in failure()
    assert hub.requests == []


def test_fetched_headers_serve_offline(hub: MockHub) -> None:
    first = read_hub(SOURCE, network=True)
    hub.requests.clear()
    for source, network in [(SOURCE, True), (SOURCE, False), (f"{SOURCE}@{hub.commit}", True)]:
        again = read_hub(source, network=network)
        assert (again.tensors, again.config) == (first.tensors, first.config)
    assert hub.requests == []


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("headers", lambda data: b""),
        ("headers", lambda data: data[:-5]),
        ("headers", lambda data: data.replace(b"1000", b"1001")),
        ("config.json", lambda data: data.replace(b"500", b"501")),
    ],
    ids=["empty", "cut", "changed", "config"],
)
def test_a_damaged_entry_is_fetched_again(
    hub: MockHub, tmp_path: Path, name: str, damage: Callable[[bytes], bytes]
) -> None:
    fetched_shapes()
    path = cached_file(tmp_path, name)
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    assert "the network is not used" in failure(network=False)
    assert fetched_shapes() == SHAPES
    assert path.read_bytes() == whole


def test_a_damaged_ref_is_looked_up_again(hub: MockHub, tmp_path: Path) -> None:
    fetched_shapes()
    ref = write(cached_file(tmp_path, "refs/*"), b"../\xff")
    assert fetched_shapes() == SHAPES
    assert ref.read_text() == hub.commit


def test_an_entry_of_another_version_is_fetched_again(hub: MockHub, monkeypatch: pytest.MonkeyPatch) -> None:
    with monkeypatch.context() as older:
        older.setattr(hub_cache, "_FORMAT_VERSION", 0)
        fetched_shapes()
    hub.requests.clear()
    assert fetched_shapes() == SHAPES
    assert len(file_requests(hub)) == 2


def test_a_branch_is_looked_up_again_after_a_day(hub: MockHub, tmp_path: Path) -> None:
    fetched_shapes()
    let_a_day_pass(tmp_path)
    hub.requests.clear()
    assert fetched_shapes() == SHAPES
    assert (len(hub.requests), file_requests(hub)) == (1, [])

    hub.commit, hub.files["model.safetensors"] = "b" * 40, safetensors_file({"new": [1]})
    assert fetched_shapes() == SHAPES
    let_a_day_pass(tmp_path)
    assert fetched_shapes() == {"new": [1]}


def test_an_old_entry_serves_while_the_hub_is_down(hub: MockHub, tmp_path: Path) -> None:
    fetched_shapes()
    let_a_day_pass(tmp_path)
    hub.on_listing = lambda handler: handler.answer(503)
    assert fetched_shapes() == SHAPES


def test_a_cache_that_cannot_be_written_costs_only_a_fetch(hub: MockHub, tmp_path: Path, crate) -> None:
    write(tmp_path / "candle-ls", b"a file in the folder's place")
    source = """
        #[derive(serde::Deserialize)]
        struct Config { hidden_size: usize }
        fn load(cfg: &Config, vb: VarBuilder) -> Result<Tensor> { vb.get(cfg.hidden_size + 1, "b") }
    """
    [tensor] = crate(source).tensors("--checkpoint", SOURCE)
    assert (tensor["shape"], tensor["status"]) == ([501], "mismatch")


@pytest.mark.parametrize("is_writable", [True, False])
def test_a_fetch_is_no_reason_for_the_editor_to_fetch_again(hub: MockHub, tmp_path: Path, is_writable: bool) -> None:
    def on_its_way(source: str):
        raise NotYet

    if not is_writable:
        write(tmp_path / "candle-ls/hub/models--org--name" / hub.commit, b"a file in the entry's place")
    inputs = Inputs(Files(), on_its_way)
    with pytest.raises(NotYet):
        inputs.checkpoint((SOURCE,), tmp_path)
    inputs.deliver(SOURCE, read_hub(SOURCE, network=True))
    assert not inputs.poll()

    download(tmp_path, {"model.safetensors": safetensors_file(SHAPES)})
    assert inputs.poll()


def test_a_diffusers_pipeline_names_its_sub_folders(hub: MockHub) -> None:
    weights = safetensors_file(SHAPES)
    hub.files = {"model_index.json": b"{}", "scheduler/scheduler_config.json": b"{}"}
    hub.files |= {"unet/diffusion_pytorch_model.safetensors": weights, "text_encoder/model.safetensors": weights}
    assert failure().endswith("name one of its sub-folders: 'text_encoder', 'unet'")
    assert fetched_shapes(f"{SOURCE}/unet") == SHAPES


def test_the_hugging_face_cache_comes_first(hub: MockHub, tmp_path: Path) -> None:
    shard = safetensors_file({"local": [1]})
    download(tmp_path, {"model.safetensors.index.json": index_file("one"), "one": shard, "config.json": CONFIG})
    assert fetched_shapes() == {"local": [1]}
    assert hub.requests == []


def test_a_download_may_have_any_format(hub: MockHub, tmp_path: Path) -> None:
    download(tmp_path, {"pytorch_model.bin": (SAMPLES / "plain.pth").read_bytes()})
    assert read_hub(SOURCE, network=True).format == "pth"
    assert hub.requests == []


def test_a_partial_download_is_passed_over(hub: MockHub, tmp_path: Path) -> None:
    download(tmp_path, {"model.safetensors.index.json": index_file("one"), "config.json": CONFIG})
    assert "the shard 'one' is absent" in failure(network=False)
    assert fetched_shapes() == SHAPES


def test_a_download_without_its_config_is_completed(hub: MockHub, tmp_path: Path) -> None:
    download(tmp_path, {"model.safetensors": hub.files["model.safetensors"]})
    assert read_hub(SOURCE, network=False).config is None
    assert read_hub(SOURCE, network=True).config is not None


@pytest.mark.parametrize("stage", ["on_listing", "on_file"])
@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (403, "GatedRepo", "the model is gated"),
        (401, "GatedRepo", "the model is gated"),
        (404, "RepoNotFound", "no such model"),
        (401, "", "no such model on the Hub, or it is private"),
        (404, "RevisionNotFound", "no such revision"),
        (429, "", "limiting requests"),
        (500, "", "HTTP 500"),
    ],
)
def test_a_refusal_names_its_cause(hub: MockHub, stage: str, status: int, code: str, cause: str) -> None:
    setattr(hub, stage, lambda handler: handler.answer(status, headers={"x-error-code": code}))
    assert cause in failure()


@pytest.mark.parametrize(
    ("files", "path", "cause"),
    [
        ({"model.gguf": b""}, "", "get 'model.gguf' with `hf download` first"),
        ({"README.md": b""}, "", "holds no safetensors"),
        ({"README.md": b""}, "/unet", "no such file or folder in the model"),
        ({"model.safetensors": safetensors_file({"w": [2]})[:-1]}, "", "'model.safetensors': truncated"),
        ({"model.safetensors": b"\xff" * 100}, "", "'model.safetensors': truncated"),
        ({"model.safetensors.index.json": index_file("one.safetensors")}, "", "'one.safetensors' is absent"),
        ({"model.safetensors.index.json": index_file("../x.safetensors")}, "", "not a path inside"),
    ],
)
def test_a_model_that_cannot_be_read(hub: MockHub, files: dict[str, bytes], path: str, cause: str) -> None:
    hub.files = files
    assert cause in failure(SOURCE + path)


def test_a_listing_that_makes_no_sense(hub: MockHub) -> None:
    hub.commit = "../elsewhere"
    assert "lists no commit and files" in failure()
    hub.on_listing = lambda handler: handler.answer(200, b"<html>Sign in to this network</html>")
    assert "the Hub's answer: invalid JSON" in failure()


def test_a_hub_that_refuses_connections(hub: MockHub, monkeypatch: pytest.MonkeyPatch) -> None:
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        use_endpoint(monkeypatch, f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        assert "cannot reach the Hub" in failure()


def stay_silent(handler: Handler) -> None:
    handler.server.closing.wait()


def trickle(handler: Handler) -> None:
    handler.answer(200, headers={"content-length": "1000000"})
    while not handler.server.closing.wait(0.01):
        handler.wfile.write(b" ")


@pytest.mark.parametrize(("answer", "limit"), [(stay_silent, "SILENCE_SECONDS"), (trickle, "REQUEST_SECONDS")])
def test_a_slow_hub_times_out(
    hub: MockHub, monkeypatch: pytest.MonkeyPatch, answer: Callable[[Handler], None], limit: str
) -> None:
    monkeypatch.setattr(hub_client, limit, 0.2)
    hub.on_file = answer
    assert "did not answer in time" in failure()


def test_a_broken_connection_leaves_nothing_in_the_cache(hub: MockHub, tmp_path: Path) -> None:
    hub.on_file = lambda handler: handler.answer(200, b"only this", {"content-length": "5000"})
    assert "cannot reach the Hub" in failure()
    assert not (tmp_path / "candle-ls").exists()


def test_the_token_does_not_follow_a_redirect_to_another_server(hub: MockHub) -> None:
    with running_hub() as storage:
        storage.files = hub.files
        hub.on_file = lambda handler: handler.answer(302, headers={"location": storage.url + handler.path})
        assert fetched_shapes() == SHAPES
    assert {request.authorization for request in hub.requests} == {f"Bearer {TOKEN}"}
    assert {request.authorization for request in storage.requests} == {None}


@pytest.fixture
def debug_log(caplog: pytest.LogCaptureFixture, monkeypatch: pytest.MonkeyPatch) -> pytest.LogCaptureFixture:
    monkeypatch.setattr(constants, "HF_DEBUG", True)
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "huggingface_hub")
    return caplog


def test_the_token_reaches_no_log_message_or_cache(
    hub: MockHub, tmp_path: Path, debug_log: pytest.LogCaptureFixture, capfd: pytest.CaptureFixture[str]
) -> None:
    hub.on_file = lambda handler: handler.answer(401, f"invalid: {handler.headers['authorization']}".encode())
    with pytest.raises(CheckpointError) as caught:
        read_hub(SOURCE, network=True, progress=print)
    hub.on_file = None
    read_hub(SOURCE, network=True, progress=print)
    cached = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert hub.requests[0].authorization == f"Bearer {TOKEN}"
    assert hub.url in debug_log.text
    assert TOKEN not in "".join(
        [debug_log.text, *capfd.readouterr(), *traceback.format_exception(caught.value), *cached]
    )


@pytest.mark.parametrize("stray", ["é", "\x0b"])
def test_a_token_that_cannot_be_sent_is_not_quoted(
    hub: MockHub, monkeypatch: pytest.MonkeyPatch, debug_log: pytest.LogCaptureFixture, stray: str
) -> None:
    monkeypatch.setenv("HF_TOKEN", f"{TOKEN}{stray}x")
    message = failure()
    assert "characters that cannot be sent" in message
    assert TOKEN not in message + debug_log.text

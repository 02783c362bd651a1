"""The quick fixes for what is not known, and the choices of a checkpoint, a config or a value."""

from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from candle_ls.analysis.settings import CODES
from candle_ls.ide.diagnostics import INPUT, SETTINGS, overview
from candle_ls.ide.explanations import explanation_uri
from candle_ls.lsp import actions, binding, features
from candle_ls.lsp.protocol import BindCheckpointParams, BindConfigParams, ModelsParams, SetValueParams
from candle_ls.lsp.settings import EditorSettings
from stress.editing import EVERYTHING, Editor

CONFIG = "#[derive(serde::Deserialize)]\npub struct Config { bias: bool, depth: usize, name: String }\n"


def opened(demo, can_ask=True):
    editor = Editor("utf-8")
    editor.state.settings = EditorSettings(network=False, client_prompts=can_ask)
    editor.open(demo.main)
    return editor.state


def document(demo):
    return types.TextDocumentIdentifier(demo.main.as_uri())


def offered(state, demo):
    params = types.CodeActionParams(document(demo), EVERYTHING, types.CodeActionContext([]))
    return {action.title: action for action in actions.code_actions(state, params)}


def write(state, edit):
    """And returns the codes that are left."""
    [(uri, changes)] = edit.changes.items()
    path = Path(url2pathname(urlsplit(uri).path))
    file, text = state.session.files.get(path), path.read_bytes()
    for change in reversed(changes):
        start, end = (state.convert.offset(file, at) for at in (change.range.start, change.range.end))
        text = text[:start] + change.new_text.encode() + text[end:]
    path.write_bytes(text)
    open_files = list(state.documents)
    state.set_document(path, None)
    state.poll(at_once=True)
    return [problem.code for problem in overview(state.session, open_files).problems]


@pytest.mark.parametrize(
    "title",
    [
        "Set `cfg.bias` to true in Cargo.toml",
        "Use config.json as the config of `load`",
        "Allow `conditional-tensor` here",
    ],
)
def test_each_edit_clears_a_conditional_tensor(crate, title):
    demo = crate(CONFIG + 'pub fn load(cfg: &Config, vb: VarBuilder) {\n    linear_b(2, 2, cfg.bias, vb.pp("a"));\n}\n')
    (demo.folder / "config.json").write_text('{"bias": true, "depth": 1, "name": "a"}')
    (demo.folder / "tokenizer_config.json").write_text('{"model_max_length": 512}')
    state = opened(demo, can_ask=False)
    fixes = offered(state, demo)
    assert len(fixes) == 4
    assert write(state, fixes[title].edit) == []


def test_only_the_value_that_a_finding_is_about_is_offered(crate):
    body = "pub fn load(cfg: &Config, vb: VarBuilder) { for i in 0..cfg.depth { vb.pp(i).get(2, &cfg.name); } }"
    demo = crate(CONFIG + body)
    state = opened(demo)
    assert list(offered(state, demo))[:-1] == ["Choose a config for `load`…", "Set `cfg.name` in Cargo.toml…"]
    params = SetValueParams(text_document=document(demo), entry="load", name="cfg.name", value='say "hi"')
    assert write(state, binding.set_value(state, params)) == []
    assert demo.keys() == ['{i}.say "hi"']


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ('for i in 0..cfg.depth { vb.pp(i).get(2, "w")?; }', "cfg.depth"),
        ('vb.pp(0).get(2 * cfg.depth, "w")?;', "cfg.depth"),
        ('let depth = elsewhere::depth(); vb.pp(0).get(2 * depth, "w")?;', "depth"),
    ],
)
def test_value_that_leaves_a_model_unverified_can_be_set(crate, body, name):
    source = f"{CONFIG}pub fn load(cfg: &Config, vb: VarBuilder) -> Result<()> {{ {body} Ok(()) }}"
    demo = crate(source, checkpoint={"0.w": [2]})
    state = opened(demo)
    assert {f"Set `{name}` in Cargo.toml…", "Allow `unverified` here"} <= offered(state, demo).keys()
    params = SetValueParams(text_document=document(demo), entry="load", name=name, value="1")
    assert write(state, binding.set_value(state, params)) == []


def test_gguf_metadata_asks_for_a_checkpoint_and_not_for_a_config(crate):
    demo = crate("""
        use candle_core::quantized::gguf_file::Content;
        pub fn load(content: Content, file: &mut std::fs::File, device: &Device) -> Result<()> {
            if content.metadata["llama.expert_count"].to_u32()? > 1 {
                content.tensor(file, "router.weight", device)?;
            }
            Ok(())
        }
    """)
    titles = list(offered(opened(demo), demo))
    assert [title for title in titles if title.startswith("Choose")] == ["Choose a checkpoint for `load`…"]


def test_no_comment_is_put_into_a_string(crate):
    demo = crate('pub fn load(biased: bool, vb: VarBuilder) {\n    let _ = "a\nb"; linear_b(2, 2, biased, vb);\n}\n')
    assert [title.split()[0] for title in offered(opened(demo), demo)] == ["Set", "Set"]


@pytest.mark.parametrize(
    ("derive", "text", "reason"),
    [
        (CONFIG, "{", "not valid JSON"),
        (CONFIG, '{"weight_map": {}}', "the index of a checkpoint"),
        (CONFIG.partition("\n")[2], '{"bias": true}', "would decide nothing"),
    ],
)
def test_config_that_cannot_help_is_refused(crate, derive, text, reason):
    demo = crate(derive + "pub fn load(cfg: &Config, vb: VarBuilder) { linear_b(2, 2, cfg.bias, vb); }")
    (demo.folder / "mine.json").write_text(text)
    params = BindConfigParams(text_document=document(demo), entry="load", config=str(demo.folder / "mine.json"))
    with pytest.raises(JsonRpcException, match=reason):
        binding.bind_config(opened(demo), params)


def test_refused_pick_of_the_bound_file_still_notices_when_it_is_mended(crate):
    demo = crate('pub fn load(vb: VarBuilder) -> Result<Tensor> { vb.get(2, "w") }', checkpoint={"w": [2]})
    file = demo.folder / "model.safetensors"
    whole = file.read_bytes()
    file.write_bytes(whole[:-1])
    state = opened(demo)
    with pytest.raises(JsonRpcException, match="truncated"):
        binding.bind_checkpoint(
            state, BindCheckpointParams(text_document=document(demo), entry="load", checkpoint=str(file))
        )
    file.write_bytes(whole)
    state.poll(at_once=True)
    [model] = features.models(state, ModelsParams(document(demo)))
    assert model["checkpoint"]["verdict"] == "loads"


def test_checkpoint_that_is_tied_to_no_builder_shows_under_its_written_name(crate):
    demo = crate("pub fn load() {}", checkpoint={"w": [2]})
    [model] = features.models(opened(demo), ModelsParams(document(demo)))
    fit = model["checkpoint"]
    assert (fit["name"], fit["summary"], fit["ok"]) == ("model.safetensors", "unverified", False)


def test_keys_lists_each_binding_of_an_entry(crate):
    settings = '\n[[package.metadata.candle-ls.models]]\nentry = "load"\nset = {{ name = "{}" }}\n'
    source = "pub fn load(name: &str, vb: VarBuilder) { vb.get(2, name); }"
    assert crate(source, settings=settings.format("b") + settings.format("a")).keys() == ["b", "a"]


def test_config_goes_to_the_binding_that_was_chosen(crate):
    settings = '\n[[package.metadata.candle-ls.models]]\nentry = "load"\nprefix = "{}"\n'
    source = CONFIG + "pub fn load(cfg: &Config, vb: VarBuilder) { vb.get(2, &cfg.name); }"
    demo = crate(source, settings=settings.format("first") + settings.format("second"))
    (demo.folder / "mine.json").write_text('{"bias": true, "depth": 1, "name": "w"}')
    state = opened(demo)
    _, second = features.models(state, ModelsParams(document(demo)))
    params = BindConfigParams(text_document=document(demo), entry="load", id=second["id"], config="mine.json")
    write(state, binding.bind_config(state, params))
    assert demo.keys() == ["second.w", "first.{cfg.name}"]


@pytest.mark.parametrize("code", [*CODES, SETTINGS, INPUT])
def test_each_code_links_to_the_line_that_explains_it(code):
    link = urlsplit(explanation_uri(code))
    lines = Path(url2pathname(link.path)).read_text().split("\n")
    assert lines[int(link.fragment.removeprefix("L")) - 1] == f"### {code}"

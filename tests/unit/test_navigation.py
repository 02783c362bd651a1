"""Find Key, the tree's rows and `where` all go to the line that names a key."""

import json

import pytest

from candle_ls.ide.models import models_of
from candle_ls.ide.navigation import find_key, one_for_each_line
from candle_ls.lsp.convert import Converter
from crate_fixture import command

MODEL = """
    mod wrappers;
    use wrappers::*;
    fn attention(biased: bool, vb: VarBuilder) -> Result<()> {
        traced(vb.pp("query"))?;
        traced(
            vb.pp("key"),
        )?;
        named("value", &vb)?;
        parameter("sinks", &vb)?;
        vb.get(4, "cls_token")?;
        if biased {
            traced(vb.pp("gate"))?;
        }
        let vb = vb.pp("norm");
        vb.get(4, "weight")?;
        Ok(())
    }
    pub fn load(biased: bool, vb: VarBuilder) -> Result<()> {
        attention(biased, vb.pp("own"))?;
        attention(biased, vb.pp("cross"))
    }
    //- src/wrappers.rs
    use candle_core::{Result, Tensor};
    use candle_nn::*;
    pub fn traced(vb: VarBuilder) -> Result<Linear> { linear(4, 4, vb) }
    pub fn named(name: &str, vb: &VarBuilder) -> Result<Tensor> { vb.pp(name).get(4, "weight") }
    pub fn parameter(name: &str, vb: &VarBuilder) -> Result<Tensor> { vb.get(4, name) }
"""
LINES = {
    "own.query.weight": 'traced(vb.pp("query"))?;',
    "cross.query.bias": 'traced(vb.pp("query"))?;',
    "own.key.weight": 'vb.pp("key"),',
    "own.value.weight": 'named("value", &vb)?;',
    "own.sinks": 'parameter("sinks", &vb)?;',
    "own.cls_token": 'vb.get(4, "cls_token")?;',
    "own.norm.weight": 'vb.get(4, "weight")?;',
}


def rows_of_tree(demo):
    workspace, module = demo.located
    nodes = Converter("utf-8", {}).model(workspace, models_of(workspace, module)[0])["children"]
    for node in nodes:
        nodes += node["children"]
    return {node["key"]: node for node in nodes}


@pytest.mark.parametrize(("key", "line"), LINES.items())
def test_where_ends_at_the_line_that_names_the_key(crate, key, line):
    demo = crate(MODEL)
    [match] = json.loads(command("where", key, demo.folder, "--format", "json").out)["matches"]
    assert (demo.folder / match["file"]).read_text().split("\n")[match["line"] - 1].strip() == line
    assert command("where", key, demo.folder).out.rstrip().endswith(line)


def test_rows_of_tensors_and_modules_go_to_their_names(crate):
    demo = crate(MODEL)
    rows, text = rows_of_tree(demo), demo.main.read_text().split("\n")
    expected = LINES | {"own.query": LINES["own.query.weight"], "cross": 'attention(biased, vb.pp("cross"))'}
    assert {rows[key]["location"].uri for key in expected} == {demo.main.as_uri()}
    assert {key: text[rows[key]["location"].range.start.line].strip() for key in expected} == expected


def test_size_of_a_module_has_a_unit_and_is_never_zero(crate):
    rows = rows_of_tree(crate(MODEL))
    assert rows["own.query"]["description"] == "20 parameters"
    assert rows["own.gate"]["description"] == "20 conditional parameters"


def test_each_line_comes_once_with_the_open_and_the_bound_model_first(crate):
    loader = 'pub fn load(vb: candle_nn::VarBuilder) {{ vb.get(2, "{}"); }}\n'
    files = {"a": "model.head.scale", "bound": "model.head.scale", "open": "head.scale", "unrelated": "other.scale"}
    source = "".join(f"mod {name};\n" for name in files) + "pub fn wrapper(vb: VarBuilder) { a::load(vb); }\n"
    source += "pub fn another(vb: VarBuilder) { a::load(vb); }\n"
    source += "".join(f"//- src/{name}.rs\n{loader.format(key)}" for name, key in files.items())
    demo = crate(source, checkpoint={"model.head.scale": [2]}, entry="bound::load")
    workspace = demo.located[0]
    records = map(workspace.record, workspace.all_entries())
    matches = one_for_each_line(find_key(records, "model.head.scale", [demo.main.with_name("open.rs")]))
    assert [match.line[0].stem for match in matches] == ["open", "bound", "a"]

"""Linear layers that are stored as [inputs, outputs], as GPT-2's are."""

import pytest

TRANSPOSE = "Load the weight as it is stored, and transpose it"
SWAP = "Swap the two dimensions"
MODEL = """
fn block(vb: VarBuilder) -> Result<()> {
    OBLONG?;
    SQUARE?;
    Ok(())
}
fn load(vb: VarBuilder) -> Result<()> {
    for i in 0..2 {
        block(vb.pp("h").pp(i))?;
    }
    candle_nn::linear(4, 4, vb.pp("pooler"))?;
    Ok(())
}
"""
BY_HAND = """
fn dense(inputs: usize, outputs: usize, vb: VarBuilder) -> Result<Linear> {
    Ok(Linear::new(vb.get((outputs, inputs), "weight")?, Some(vb.get(outputs, "bias")?)))
}
"""
RIGHT = """
fn conv1d(inputs: usize, outputs: usize, vb: VarBuilder) -> Result<Linear> {
    Ok(Linear::new(vb.get((inputs, outputs), "weight")?.t()?, Some(vb.get(outputs, "bias")?)))
}
"""


def stored(oblong=(4, 12)):
    block = {"attn.qkv.weight": list(oblong), "attn.qkv.bias": [12], "attn.out.weight": [4, 4], "attn.out.bias": [4]}
    blocks = {f"h.{i}.{key}": shape for i in range(2) for key, shape in block.items()}
    return blocks | {"pooler.weight": [4, 4], "pooler.bias": [4]}


def model(oblong="linear", square="linear"):
    source = MODEL.replace("OBLONG", f'{oblong}(4, 12, vb.pp("attn.qkv"))')
    return source.replace("SQUARE", f'{square}(4, 4, vb.pp("attn.out"))')


def brief(demo):
    return [(found["severity"], found["code"], found["keys"][0]["key"]) for found in demo.findings()]


def apply_only_fix(demo):
    [fix] = demo.fixes()
    assert fix.title == TRANSPOSE
    fix.file.path.write_bytes(fix.result)
    demo.session.poll()


def test_square_weight_is_warned_of_until_it_is_transposed_too(crate):
    demo = crate(model(), checkpoint=stored())
    square = ("warning", "shape-mismatch", "h.0.attn.out.weight")
    assert brief(demo) == [("error", "shape-mismatch", "h.0.attn.qkv.weight"), square]
    apply_only_fix(demo)
    assert brief(demo) == [square]
    apply_only_fix(demo)
    assert brief(demo) == []
    text = demo.main.read_text()
    assert text.count("fn linear_transposed(") == 1
    assert 'linear_transposed(4, 4, true, vb.pp("attn.out"))?' in text


def test_helper_that_serves_only_such_layers_is_corrected_once(crate):
    demo = crate(model("dense", "dense") + BY_HAND, checkpoint=stored())
    assert [severity for severity, *_ in brief(demo)].count("warning") == 1
    apply_only_fix(demo)
    assert brief(demo) == []
    assert 'vb.get((inputs, outputs), "weight")?.t()?,' in demo.main.read_text()


def test_helper_that_also_loads_an_ordinary_square_layer_is_left_alone(crate):
    demo = crate(model("dense", "dense").replace("candle_nn::linear", "dense") + BY_HAND, checkpoint=stored())
    apply_only_fix(demo)
    assert BY_HAND in demo.main.read_text()
    assert 'linear_transposed(4, 12, true, vb.pp("attn.qkv"))' in demo.main.read_text()


@pytest.mark.parametrize(
    ("source", "checkpoint"),
    [
        (model(), stored((12, 4))),
        (model("conv1d", "conv1d") + RIGHT, stored()),
        (model("conv1d").replace('"attn.out"))?', '"attn.out"))?.weight().t()?') + RIGHT, stored()),
    ],
    ids=["ordinary layout", "transposed on loading", "transposed afterwards"],
)
def test_correct_model_is_quiet(crate, source, checkpoint):
    assert crate(source, checkpoint=checkpoint).findings() == []


def test_block_with_both_layouts_gets_no_warning(crate):
    source = model("conv1d").replace("    Ok(())", '    linear_no_bias(4, 2, vb.pp("gate"))?;\n    Ok(())', 1) + RIGHT
    assert crate(source, checkpoint=stored() | {f"h.{i}.gate.weight": [2, 4] for i in range(2)}).findings() == []


@pytest.mark.parametrize(("bias", "titles"), [([8], [TRANSPOSE]), ([4], [SWAP]), (None, [SWAP, TRANSPOSE])])
def test_stored_bias_decides_between_swapping_and_transposing(crate, bias, titles):
    source = 'fn load(vb: VarBuilder) -> Result<Linear> { linear_no_bias(4, 8, vb.pp("a")) }'
    settings = 'ignore-unused = ["a.bias"]\n'
    demo = crate(source, checkpoint={"a.weight": [4, 8]} | ({"a.bias": bias} if bias else {}), settings=settings)
    assert [fix.title for fix in demo.fixes()] == titles

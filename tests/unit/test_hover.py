import pytest

from candle_ls.ide.escape import without_markdown

LAYERS = """
    fn layer(vb: VarBuilder) -> Result<Linear> {
        lin$0ear(4, 8, vb.pp("up"))
    }
    fn load(vb: VarBuilder) -> Result<()> {
        for i in 0..3 {
            layer(vb.pp("layers").pp(i))?;
        }
        Ok(())
    }
"""


def test_constructor_shows_keys_shapes_range_chain_and_source(crate):
    demo = crate(LAYERS)
    text = demo.hover()
    assert text.startswith("**linear**: 2 tensors in each of 3 layers, 120 parameters")
    assert "| `layers.{i}.up.weight` | `[8, 4]` |\n| `layers.{i}.up.bias` | `[8]` |" in text
    uri = demo.main.as_uri()
    assert text.endswith(f"`i` in `0..3` · via [`load`]({uri}#L8) → [`layer`]({uri}#L4) · candle-nn `linear.rs:84`")


def test_checkpoint_column_says_found_missing_or_another_shape(crate):
    stored = {"layers.0.up.weight": [8, 4], "layers.1.up.weight": [8, 4], "layers.2.up.weight": [9, 4]}
    text = crate(LAYERS, checkpoint=stored).hover()
    assert "| model.safetensors |" in text
    assert "| `layers.{i}.up.weight` | `[8, 4]` | found |" in text
    assert "| `layers.{i}.up.bias` | `[8]` | **missing** |" in text
    assert "| `layers.2.up.weight` | `[8, 4]` | **has shape** `[9, 4]` |" in text


@pytest.mark.parametrize(
    "line", ['let in$0ner = vb.pp("a");', 'let inner = vb.p$0p("a");', 'let inner = vb.pp("$0a");']
)
def test_builder_shows_what_is_read_under_it(crate, line):
    text = crate(f'fn load(vb: VarBuilder) {{ {line} inner.get(2, "x")?; vb.get(2, "y")?; }}').hover()
    assert "at `a`: 1 tensor" in text
    assert "`a.x`" in text
    assert "`y`" not in text


@pytest.mark.parametrize(
    ("root", "kind"),
    [
        ("from_varmap(&VarMap::new(), DType::F32, &dev)", "trainable `Var`, init `Const(1)`"),
        ("from_pth(path, DType::F32, &dev).unwrap()", "frozen tensor"),
    ],
)
def test_backing_of_each_tensor_is_named(crate, root, kind):
    text = crate(f'fn main() {{ let vb = VarBuilder::{root}; batch_$0norm(4, 1e-5, vb.pp("bn"))?; }}').hover()
    assert f"| `bn.weight` | `[4]` | {kind} |" in text
    assert "| `bn.running_mean` | `[4]` | buffer" in text


SHARED = """
    fn dense(biased: bool, vb: VarBuilder) -> Result<Linear> { line$0ar_b(4, 4, biased, vb) }
    fn load(wide: bool, biased: bool, vb: VarBuilder) -> Result<()> {
        if wide {
            dense(biased, vb.pp("a"))?;
        }
        for name in ["b"] { dense(false, vb.pp(name))?; }
        dense(false, vb.pp("c"))?;
        dense(false, vb.pp("d"))?;
        Ok(())
    }
"""


def test_one_caller_is_shown_without_its_conditions_and_the_others_share_a_line(crate):
    text = crate(SHARED).hover()
    assert text.count("**linear\\_b**") == 1
    assert "| `a.weight` | `[4, 4]` | |\n| `a.bias` | `[4]` | `biased` |" in text
    assert "wide" not in text
    assert text.endswith("\n\nOther callers read `b.weight` or `c.weight`, and 1 more.")


def test_caller_whose_load_fails_is_the_one_shown(crate):
    stored = {"a.weight": [4, 4], "a.bias": [4], "b.weight": [4, 4], "d.weight": [4, 4]}
    assert "| `c.weight` | `[4, 4]` | **missing** |" in crate(SHARED, checkpoint=stored).hover()


def test_plain_text_has_the_keys_as_they_are_and_no_marks(crate):
    source = 'fn my_load(vb: VarBuilder) -> Result<Linear> { linear_no$0_bias(1, 2, vb.pp("`a`|**b**")) }'
    text = without_markdown(crate(source).hover())
    assert text.startswith("linear_no_bias: 1 tensor")
    assert "| `a`|**b**.weight | [2, 1] |\n\nvia my_load" in text
    assert ":-" not in text


def test_var_shows_its_shape(crate):
    source = "fn load(vb: VarBuilder) { Var::ran$0dn(0f32, 1., (2, 3), vb.device()); }"
    assert crate(source).hover() == "trainable `Var` outside any VarMap, `[2, 3]`"


def test_entry_shows_its_size_and_fit(crate):
    demo = crate('fn lo$0ad(vb: VarBuilder) { vb.get(5, "a")?; }', checkpoint={"a": [5], "b.c": [1]})
    assert demo.hover() == "**load**: 1 tensor, 5 parameters, 20 B\n\nmodel.safetensors: loads, 1 of 2 tensors read"


def test_other_code_is_left_to_rust_analyzer(crate):
    assert crate('fn load(width: usize, vb: VarBuilder) { linear(wid$0th, 2, vb.pp("a")); }').hover() is None


def test_markdown_in_a_key_stays_text(crate):
    text = crate(r'fn load(vb: VarBuilder) { vb.ge$0t(1, "` [x](command:y) \\| \u{1b}\n"); }').hover()
    assert r"| `` ` [x](command:y) \u{5c}\| \u{1b}\u{a} `` | `[1]` |" in text


@pytest.mark.parametrize(
    ("stored", "hint", "note"),
    [
        (None, "norm.{weight,bias}", "`gamma` for `weight` and `beta` for `bias`"),
        ({"norm.gamma": [4], "norm.beta": [4]}, "norm.{gamma,beta}", "`weight` for `gamma` and `bias` for `beta`"),
    ],
)
def test_other_spelling_is_named_in_the_hover_and_not_in_the_hint(crate, stored, hint, note):
    demo = crate(
        'fn load(vb: VarBuilder) -> Result<LayerNorm> { layer$0_norm(4, 1e-5, vb.pp("norm")) }', checkpoint=stored
    )
    assert demo.hints()[-1].label == hint
    assert f"\n\nalso takes {note} · via " in demo.hover()

import shutil
from pathlib import Path

import pytest

IMPORTS = "use candle_core::{DType, Device, Result};\nuse candle_nn::{linear, Linear, VarBuilder};\n"
NESTED = Path(__file__).parents[1] / "checkpoints/samples/nested.pth"


def dense(*modules, shape=(8, 4), bias=True):
    return {
        f"{m}.{leaf}": s for m in modules for leaf, s in [("weight", list(shape)), ("bias", [shape[0]])][: 1 + bias]
    }


def fixed(demo, number=0):
    """The text after a fix, which must leave nothing to report."""
    fix = demo.fixes()[number]
    fix.file.path.write_bytes(fix.result)
    assert demo.findings() == []
    return fix.result.decode()


@pytest.mark.parametrize(
    ("before", "stored", "after"),
    [
        ('vb.pp("attn.querry")', "attn.query", 'vb.pp("attn.query")'),
        ('vb.pp("model.proj")', "proj", 'vb.pp("proj")'),
        ('vb.pp("model").pp("proj")', "proj", 'vb.pp("proj")'),
        ('vb.pp("a").pp("proj")', "a.b.proj", 'vb.pp("a").pp("b").pp("proj")'),
        ('vb.pp(format!("layer_{}", 3))', "layers.3", 'vb.pp(format!("layers.{}", 3))'),
        ('vb.pp("proj")', 'pr"oj', r'vb.pp("pr\"oj")'),
    ],
)
def test_name_is_corrected(crate, before, stored, after):
    source = "fn load(vb: VarBuilder) -> Result<Linear> { linear(4, 8, BUILDER) }"
    assert source.replace("BUILDER", after) in fixed(crate(source.replace("BUILDER", before), checkpoint=dense(stored)))


@pytest.mark.parametrize(
    ("parameter", "before", "after"),
    [("VarBuilder", "vb.clone()", 'vb.pp("bert")'), ("&VarBuilder", "vb", '&vb.pp("bert")')],
)
def test_prefix_is_added_at_the_call(crate, parameter, before, after):
    source = f"""
        fn body(vb: {parameter}) -> Result<Linear> {{ linear(4, 8, vb.pp("a"))?; linear(4, 8, vb.pp("b")) }}
        fn load(vb: {parameter}) -> Result<Linear> {{ body({before})?; linear(4, 8, vb.pp("head")) }}
    """
    assert f"body({after})?" in fixed(crate(source, checkpoint=dense("bert.a", "bert.b", "head")))


def test_prefix_of_the_whole_model_is_added_at_its_top(crate):
    source = "fn load(vb: VarBuilder) -> Result<Linear> {\r\n"
    source += '    linear(4, 8, vb.pp("a"))?;\r\n    linear(4, 8, vb.pp("b"))\r\n}'
    assert '{\r\n    let vb = vb.pp("net");\r\n    linear' in fixed(crate(source, checkpoint=dense("net.a", "net.b")))


def test_doubled_prefix_is_removed(crate):
    source = """
        fn stage(label: &str, vb: VarBuilder) -> Result<Linear> { let vb = vb.pp(label); linear(4, 8, vb.pp("mix")) }
        fn load(vb: VarBuilder) -> Result<Linear> { stage("net.0", vb.pp("net.0")) }
    """
    assert "let vb = vb.clone();" in fixed(crate(source, checkpoint=dense("net.0.mix")))


@pytest.mark.parametrize(
    ("other", "imports"),
    [
        ("", "{linear_no_bias, Linear, VarBuilder}"),
        ('linear(4, 8, vb.pp("b"))?;', "{linear, linear_no_bias, Linear, VarBuilder}"),
    ],
)
def test_absent_bias_switches_the_constructor_with_its_import(crate, other, imports):
    source = f'fn load(vb: VarBuilder) -> Result<Linear> {{ {other} linear(4, 8, vb.pp("a")) }}'
    text = fixed(crate(source, checkpoint=dense("a", bias=False) | dense(*"b"[: len(other)]), prelude=IMPORTS))
    assert f"use candle_nn::{imports};" in text
    assert 'linear_no_bias(4, 8, vb.pp("a"))' in text


@pytest.mark.parametrize(
    ("before", "after"),
    [("candle_nn::linear_no_bias(4, 8,", "candle_nn::linear(4, 8,"), ("linear_b(4, 8, false,", "linear_b(4, 8, true,")],
)
def test_skipped_bias_is_read(crate, before, after):
    assert after in fixed(
        crate(f'fn load(vb: VarBuilder) -> Result<Linear> {{ {before} vb.pp("a")) }}', checkpoint=dense("a"))
    )


def test_layer_norm_with_a_config_is_not_switched_to_one_that_takes_none(crate):
    source = 'fn load(vb: VarBuilder) -> Result<LayerNorm> { layer_norm(8, LayerNormConfig::default(), vb.pp("a")) }'
    assert crate(source, checkpoint={"a.weight": [8]}).fixes() == []


@pytest.mark.parametrize(
    ("before", "after"),
    [('linear_no_bias(8, 2 + 2, vb.pp("a"))', "(2 + 2, 8, vb"), ('vb.get((4, 8), "a.weight")', "get((8, 4),")],
)
def test_transposed_dimensions_are_swapped(crate, before, after):
    assert after in fixed(
        crate(f"fn load(vb: VarBuilder) -> Result<()> {{ {before}?; Ok(()) }}", checkpoint=dense("a", bias=False))
    )


def test_nested_pytorch_file_is_entered(crate):
    demo = crate("""
        fn main() -> Result<()> {
            let vb = VarBuilder::from_pth("nested.pth", DType::F32, &Device::Cpu)?;
            vb.get_unchecked("embed.weight")?;
            Ok(())
        }
    """)
    shutil.copy(NESTED, demo.folder)
    assert (
        'from_pth_with_state("nested.pth", DType::F32, "state_dict", &Device::Cpu)' in demo.fixes()[0].result.decode()
    )


def test_unread_tensors_are_ignored_in_the_manifest(crate):
    stored = dense("a", "pooler.dense", "cls")
    demo = crate(
        'fn load(vb: VarBuilder) { linear(4, 8, vb.pp("a")); }',
        checkpoint=stored,
        settings='ignore-unused = ["cls.*"]  # why\n',
    )
    assert fixed(demo).endswith('ignore-unused = ["cls.*", "pooler.*"]  # why\n')


def test_edit_that_would_break_another_caller_is_not_offered(crate):
    source = """
        fn block(vb: VarBuilder) -> Result<Linear> { linear(4, 8, vb.pp("proj")) }
        fn load(vb: VarBuilder) -> Result<Linear> { block(vb.pp("a"))?; block(vb.pp("b")) }
    """
    assert crate(source, checkpoint=dense("a.proj", "b.project")).fixes() == []


@pytest.mark.parametrize("stored", ["attention", "net.attn"])
def test_mistake_on_several_lines_is_corrected_on_each(crate, stored):
    body = "".join(f'linear(4, 8, vb.pp("{name}"))?;' for name in ("attn.q", "attn.k", "head"))
    source = f"fn load(vb: VarBuilder) -> Result<()> {{ {body} Ok(()) }}"
    assert source.replace("attn", stored) in fixed(
        crate(source, checkpoint=dense(f"{stored}.q", f"{stored}.k", "head"))
    )


def test_ignoring_covers_every_key_of_its_finding(crate):
    source = 'fn load(vb: VarBuilder) { for i in 0..2 { linear(4, 8, vb.pp(i).pp("a")); } }'
    stored = dense(*(f"{i}.{name}" for i in range(2) for name in ("a", "fc1", "fc2", "x[0]")))
    assert 'ignore-unused = ["*.fc1.*", "*.fc2.*", "*.x[[]0].*"]' in fixed(crate(source, checkpoint=stored))


@pytest.mark.parametrize(
    "wrong", ["linear(4, 8, vb.clone())", 'linear(8, 4, vb.pp("q"))', 'linear_no_bias(4, 8, vb.pp("q"))']
)
def test_mistake_in_a_block_that_two_towers_share_has_one_finding_and_one_fix(crate, wrong):
    source = f"""
        fn block(vb: VarBuilder) -> Result<Linear> {{ linear(4, 8, vb.pp("k"))?; {wrong} }}
        fn load(vb: VarBuilder) -> Result<Linear> {{ block(vb.pp("encoder"))?; block(vb.pp("decoder")) }}
    """
    demo = crate(source, checkpoint=dense("encoder.q", "encoder.k", "decoder.q", "decoder.k"))
    assert [finding["line"] for finding in demo.findings()] == [3]
    assert 'linear(4, 8, vb.pp("q"))' in fixed(demo)


@pytest.mark.parametrize(
    ("before", "stored", "after"),
    [
        ('vb // the body\n.pp("model") // "x"\n.pp("a")', "a", 'vb // the body\n // "x"\n.pp("a")'),
        ('vb.pp( // why\n"model").pp("a")', "a", 'vb // why\n.pp("a")'),
        ('vb.pp(/* "querry" /* or */ " */ "querry")', "query", 'vb.pp(/* "querry" /* or */ " */ "query")'),
    ],
)
def test_comments_in_a_name_are_kept(crate, before, stored, after):
    source = "fn load(vb: VarBuilder) -> Result<Linear> { linear(4, 8, BUILDER) }"
    assert source.replace("BUILDER", after) in fixed(crate(source.replace("BUILDER", before), checkpoint=dense(stored)))


def test_swapped_dimensions_leave_their_comments_in_place(crate):
    source = 'fn load(vb: VarBuilder) -> Result<Tensor> { vb.get((FIRST, // rows, (\nSECOND // columns\n), "w") }'
    demo = crate(source.replace("FIRST", "2 + 2").replace("SECOND", "8"), checkpoint={"w": [8, 4]})
    assert source.replace("FIRST", "8").replace("SECOND", "2 + 2") in fixed(demo)


NO_BIAS = 'fn load(vb: candle_nn::VarBuilder) -> candle_core::Result<()> { linear(4, 8, vb.pp("a"))?; Ok(()) }\n'
USER = "use super::*;\nfn other(vb: candle_nn::VarBuilder) { NAME(1, 2, vb); }\n"
BOTH = "use candle_nn::{linear, linear_no_bias};"


@pytest.mark.parametrize(
    ("imports", "below", "expected"),
    [
        ("use candle_nn::linear;", "mod a;\n//- src/a.rs\n" + USER.replace("NAME", "linear"), BOTH),
        ("use candle_nn::linear;", "mod a { mod b; }\n//- src/a/b.rs\nuse crate::linear;", BOTH),
        ("use candle_nn::linear;", "cfg_if::cfg_if! { if #[cfg(unix)] { mod a; } }", "use candle_nn::linear;\n"),
        ("use candle_nn::linear;", "mod a;\n//- src/a.rs\n// linear(1, 2)", "use candle_nn::linear_no_bias;\n"),
        ("use candle_nn::{ // linear,\nlinear};", "", "use candle_nn::{ // linear,\nlinear_no_bias};"),
        (BOTH, "", "use candle_nn::{linear_no_bias};"),
        # A new import would be a second `linear_no_bias` in the module below, a new export, or one without its `cfg`.
        (
            "use candle_nn::linear;",
            "mod a;\n//- src/a.rs\nuse other::*;\n" + USER.replace("NAME", "linear_no_bias"),
            "{ candle_nn::linear_no_bias(4",
        ),
        ("pub use candle_nn::linear;", "", "pub use candle_nn::linear;\n" + NO_BIAS[:63] + " candle_nn::linear_no"),
        ("#[cfg(all())]\nuse candle_nn::linear;", "", "{ candle_nn::linear_no_bias(4"),
        ("mod nn { pub use candle_nn::linear; use candle_nn::linear_no_bias; }\nuse nn::linear;", "", "{ candle_nn::"),
    ],
)
def test_imports_stay_right_for_everyone_who_uses_them(crate, imports, below, expected):
    demo = crate(NO_BIAS + below, checkpoint=dense("a", bias=False), prelude=f"{imports}\n")
    assert expected in demo.fixes()[0].result.decode()


def test_flag_that_means_more_than_a_bias_is_not_flipped(crate):
    source = """
        fn attention(is_causal: bool, vb: VarBuilder) -> Result<Linear> { linear_b(4, 8, is_causal, vb) }
        fn load(vb: VarBuilder) -> Result<Linear> { attention(true, vb.pp("a")) }
    """
    assert crate(source, checkpoint=dense("a", bias=False)).fixes() == []


def test_call_that_a_macro_writes_is_not_edited(crate):
    source = """
        macro_rules! dense { ($vb:expr) => { linear(8, 4, $vb.pp("a")) }; }
        fn load(vb: VarBuilder) -> Result<Linear> { dense!(vb) }
    """
    assert crate(source, checkpoint=dense("a")).fixes() == []


def test_fix_is_offered_while_another_model_has_the_same_mistake(crate):
    source = "".join(
        f'fn {name}(vb: VarBuilder) -> Result<Linear> {{ linear(8, 4, vb.pp("a")) }}\n' for name in ("load", "copy")
    )
    settings = '[[package.metadata.candle-ls.models]]\nentry = "copy"\ncheckpoint = "model.safetensors"\n'
    assert [fix.title for fix in crate(source, checkpoint=dense("a"), settings=settings).fixes()] == [
        "Swap the two dimensions"
    ]


WRAPPERS = """
//- src/layers.rs
use candle_nn::{Linear, VarBuilder};
pub fn dense(a: usize, b: usize, vb: VarBuilder) -> candle_core::Result<Linear> { candle_nn::linear(a, b, vb) }
pub fn dense_no_bias(a: usize, b: usize, vb: VarBuilder) -> candle_core::Result<Linear> {
    candle_nn::linear_no_bias(a, b, vb)
}
"""


@pytest.mark.parametrize(
    ("stored", "after"),
    [
        (dense("a", shape=(4, 8)) | dense("b", shape=(4, 4)), "layers::dense(8, 4"),
        (dense("a", bias=False) | dense("b", shape=(4, 4)), "layers::dense_no_bias(4, 8"),
    ],
)
def test_call_is_edited_and_not_the_wrapper_that_other_models_may_use(crate, stored, after):
    body = 'layers::dense(4, 8, vb.pp("a"))?; layers::dense(4, 4, vb.pp("b"))'
    demo = crate(f"mod layers;\nfn load(vb: VarBuilder) -> Result<Linear> {{ {body} }}{WRAPPERS}", checkpoint=stored)
    assert after in fixed(demo)


def test_biases_that_are_one_finding_are_dropped_by_one_fix(crate):
    body = "".join(f'dense(4, 8, vb.pp("{name}"))?;' for name in "qkv")
    model = f"{IMPORTS}use crate::layers::dense;\nfn load(vb: VarBuilder) -> Result<()> {{ {body} Ok(()) }}\n"
    files = f"mod layers;\nmod model;{WRAPPERS}//- src/model.rs\n$0{model}"
    assert fixed(crate(files, checkpoint=dense(*"qkv", bias=False))) == model.replace("dense", "dense_no_bias")

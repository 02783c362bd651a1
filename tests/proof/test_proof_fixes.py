"""A quick fix leaves code that compiles, and that then asks candle for just what the checkpoint has."""

import pytest
from real_runs import build_loaders, record

from crate_fixture import Crate

PRELUDE = "use candle_core::Result;\nuse candle_nn::{layer_norm, linear, VarBuilder};\n"
LOAD = "pub fn load(vb: VarBuilder) -> Result<()> {\n    BODY\n    Ok(())\n}\n"
TWO = 'linear(4, 8, vb.pp("a"))?; linear(4, 8, vb.pp("b"))?; Ok(())'
HEAD = 'linear(4, 8, vb.pp("head"))?;'


def dense(*modules):
    return {f"{module}.{leaf}": shape for module in modules for leaf, shape in [("weight", [8, 4]), ("bias", [8])]}


# The body of `load`, other items, and the checkpoint.
CASES = {
    "segment": ('for i in 0..2 { linear(4, 8, vb.pp(format!("layer.{i}")))?; }', "", dense("layers.0", "layers.1")),
    "prefix_by_value": (
        f"two(vb.clone())?; {HEAD}",
        f"fn two(vb: VarBuilder) -> Result<()> {{ {TWO} }}",
        dense("n.a", "n.b", "head"),
    ),
    "prefix_by_reference": (
        f"let vb = &vb; two(vb)?; {HEAD}",
        f"fn two(vb: &VarBuilder) -> Result<()> {{ {TWO} }}",
        dense("n.a", "n.b", "head"),
    ),
    "prefix_at_the_top": (f'{HEAD} let vb = &vb.pp("x"); {HEAD}', "", dense("n.head", "n.x.head")),
    "prefix_removed": (f'let vb = vb.pp("model"); {HEAD}', "", dense("head")),
    "no_bias": (f'linear(4, 8, vb.pp("a"))?; {HEAD}', "", {"a.weight": [8, 4]} | dense("head")),
    "norm_without_bias": ('layer_norm(8, 1e-5, vb.pp("a"))?;', "", {"a.weight": [8]}),
    "transposed": ('linear(8, 4, vb.pp("a"))?;', "", dense("a")),
    "inputs_first": (
        'assert_eq!(linear(4, 8, vb.pp("a"))?.weight().dims(), [8, 4]);',
        "",
        {"a.weight": [4, 8], "a.bias": [8]},
    ),
    "inputs_first_by_get": (
        'assert_eq!(vb.get((8, 4), "a.weight").unwrap().dims(), [8, 4]); vb.get(8, "a.bias")?;',
        "",
        {"a.weight": [4, 8], "a.bias": [8]},
    ),
}


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    fixed = {}
    for name, (body, items, stored) in CASES.items():
        source = LOAD.replace("BODY", body) + items
        crate = Crate(tmp_path_factory.mktemp(name).resolve(), source, checkpoint=stored, prelude=PRELUDE)
        fixed[name] = crate.fixes()[0].result.decode()
    return build_loaders("fixed-loaders", fixed)


@pytest.mark.parametrize("name", CASES)
def test_fixed_loader_reads_the_checkpoint(batch, name):
    recording = record(f"{name}::load", program=batch.program)
    assert (recording.error, recording.tensors) == (None, CASES[name][2])

"""Each program really fails, and after its quick fix it compiles and runs."""

import pytest
from real_runs import build_loaders, record

from crate_fixture import Crate

PRELUDE = "use candle_core::{DType, Module, Result, Tensor};\nuse candle_nn::VarBuilder;\n"
ON_F32 = '\n[[package.metadata.candle-ls.models]]\nentry = "load"\ndtype = "f32"\n'
LOAD = """\
pub fn load(vb: VarBuilder) -> Result<()> {
    let x = vb.get((2, 3, 4, 6), "x")?.contiguous()?;
    let row = vb.get(6, "row")?.contiguous()?;
    let half = x.to_dtype(DType::F16)?;
    let table = vb.get((3, 2), "table")?.contiguous()?;
    let square = vb.get((6, 6), "square")?.contiguous()?;
    BODY
    Ok(())
}
"""

# The line that fails, and what the first fix makes of it.
CASES = {
    "plus": ("let y = (x + row)?;", "let y = x.broadcast_add(&row)?;"),
    "borrowed": ("let y = (&x * &row)?.sqr()?;", "let y = x.broadcast_mul(&row)?.sqr()?;"),
    "results": ("let y = (x.sqr() - row.sqr()?)?;", "let y = x.sqr()?.broadcast_sub(&row.sqr()?)?;"),
    "nested": ("let y = (&x * 2. + (&row / 2.)?)?;", "let y = (&x * 2.)?.broadcast_add(&(&row / 2.)?)?;"),
    "argument": ("let y = Result::Ok(&x / &row)??;", "let y = Result::Ok(x.broadcast_div(&row))??;"),
    "method": ("let y = x.maximum(&row)?;", "let y = x.broadcast_maximum(&row)?;"),
    "product": ("let y = x.matmul(&square)?;", "let y = x.broadcast_matmul(&square)?;"),
    "keepdim": (
        "let sum = x.sum(3)?; let y = x.broadcast_div(&sum)?;",
        "let sum = x.sum_keepdim(3)?; let y = x.broadcast_div(&sum)?;",
    ),
    "left_strides": (
        "let y = x.transpose(0, 1)?.matmul(&x.reshape((3, 2, 6, 4))?)?;",
        "let y = x.transpose(0, 1)?.contiguous()?.matmul(&x.reshape((3, 2, 6, 4))?)?;",
    ),
    "both_strides": (
        "let t = x.transpose(0, 1)?; let y = t.matmul(&t.t()?)?;",
        "let t = x.transpose(0, 1)?; let y = t.contiguous()?.matmul(&t.t()?.contiguous()?)?;",
    ),
    "kernel": (
        "let t = &x.transpose(1, 2)?; let y = candle_nn::ops::softmax_last_dim(t)?;",
        "let t = &x.transpose(1, 2)?; let y = candle_nn::ops::softmax_last_dim(&t.contiguous()?)?;",
    ),
    "chain": (
        "let y = x\n        .transpose(0, 1)?\n        .matmul(&x.reshape((3, 2, 6, 4))?)?;",
        "let y = x\n        .transpose(0, 1)?\n        .contiguous()?\n        .matmul(&x.reshape((3, 2, 6, 4))?)?;",
    ),
    "dtype_by_name": (
        "let y = half.broadcast_add(&row)?;",
        "let y = half.broadcast_add(&row.to_dtype(half.dtype())?)?;",
    ),
    "dtype_after_a_move": ("let y = (half + x)?;", "let y = (half + x.to_dtype(DType::F16)?)?;"),
    "dtype_into_a_layer": (
        "let y = candle_nn::Linear::new(square, None).forward(&half)?;",
        "let y = candle_nn::Linear::new(square, None).forward(&half.to_dtype(DType::F32)?)?;",
    ),
    "indices": ("let y = table.index_select(&row, 0)?;", "let y = table.index_select(&row.to_dtype(DType::U32)?, 0)?;"),
}


def before_and_after(tmp_path_factory, title, cases, **options):
    sources = {}
    for name, source in cases.items():
        crate = Crate(tmp_path_factory.mktemp(name).resolve(), source, **options)
        fixes = crate.fixes()
        sources[f"{name}_before"] = crate.main.read_text()
        sources[f"{name}_after"] = (fixes[0].result if fixes else crate.main.read_bytes()).decode()
    return sources, build_loaders(title, sources).program


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    cases = {name: LOAD.replace("BODY", body) for name, (body, _) in CASES.items()}
    return before_and_after(tmp_path_factory, "fixed-operations", cases, prelude=PRELUDE, settings=ON_F32)


@pytest.mark.parametrize("name", CASES)
def test_fix_makes_a_failing_program_run(programs, name):
    sources, program = programs
    assert record(f"{name}_before::load", program=program).error is not None
    assert sources[f"{name}_after"] == PRELUDE + LOAD.replace("BODY", CASES[name][1])
    assert record(f"{name}_after::load", program=program).error is None


TRAIN = """\
use candle_core::{DType, Device, Module, Result, Tensor, D};
use candle_nn::{ops, rotary_emb::rope, Optimizer, VarBuilder, VarMap};
pub fn load(_: VarBuilder) -> Result<()> {
    let map = VarMap::new();
    let vb = VarBuilder::from_varmap(&map, DType::F32, &Device::Cpu);
    let x = vb.get((2, 3, 4, 6), "x")?;
    let (row, table) = (Tensor::ones(6, DType::F32, x.device())?, Tensor::ones((4, 3), DType::F32, x.device())?);
    let norm = candle_nn::RmsNorm::new(row.clone(), 1e-5);
    let y = BODY?;
    let grads = y.sum_all()?.backward()?;
    candle_nn::SGD::new(map.all_vars(), 0.1)?.step(&grads)?;
    grads.get(&x).map(|_| ()).ok_or(candle_core::Error::Msg("no gradient".into()))
}
"""
TWINS = {
    "norm_layer": ("norm.forward(&x)", "norm.forward_diff(&x)"),
    "applied": ("x.apply(&norm)", "x.apply(&|xs: &Tensor| norm.forward_diff(xs))"),
    "softmax": ("ops::softmax_last_dim(&x)", "ops::softmax(&x, D::Minus1)"),
    "rms_norm": ("ops::rms_norm(&x, &row, 1e-5)", "ops::rms_norm_slow(&x, &row, 1e-5)"),
    "layer_norm": ("ops::layer_norm(&x, &row, &row, 1e-5)", "ops::layer_norm_slow(&x, &row, &row, 1e-5)"),
    "rope": ("rope(&x, &table, &table)", "candle_nn::rotary_emb::rope_slow(&x, &table, &table)"),
    "rope_i": (
        "candle_nn::rotary_emb::rope_i(&x, &table, &table)",
        "candle_nn::rotary_emb::rope_i_slow(&x, &table, &table)",
    ),
}


@pytest.fixture(scope="module")
def training_programs(tmp_path_factory):
    cases = {name: TRAIN.replace("BODY", body) for name, (body, _) in TWINS.items()}
    return before_and_after(tmp_path_factory, "fixed-gradients", cases, prelude="")


@pytest.mark.parametrize("name", TWINS)
def test_twin_brings_the_gradient_back(training_programs, name):
    sources, program = training_programs
    assert "no gradient" in record(f"{name}_before::load", program=program).error
    assert sources[f"{name}_after"] == TRAIN.replace("BODY", TWINS[name][1])
    assert record(f"{name}_after::load", program=program).error is None

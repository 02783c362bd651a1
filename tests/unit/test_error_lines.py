"""`where` with the errors that candle gives in `forward`."""

import json

import pytest

from candle_ls.analysis.forward.run_errors import run_error_in
from candle_ls.analysis.forward.unification import agreements
from candle_ls.ide.navigation import forward_error_in
from candle_ls.infer import HOLE, USIZE, Input, add, multiply
from crate_fixture import command

MODEL = """
    pub struct Model { first: Linear, second: Linear, scale: Tensor }
    impl Model {
        pub fn forward(&self, xs: &Tensor, ys: &Tensor) -> Result<Tensor> {
            let (batch, width) = xs.dims2()?;
            let (rows, columns) = ys.dims2()?;
            %s
        }
    }
    pub fn load(vb: VarBuilder) -> Result<Model> {
        let (first, second) = (linear(12, 4, vb.pp("first"))?, linear(6, 4, vb.pp("second"))?);
        Ok(Model { first, second, scale: vb.get(4, "scale")? })
    }
"""
FIRST_LINE = 8
MATMUL = "shape mismatch in matmul, lhs: [1, 4], rhs: [12, 4]"


def matches(crate, body, message, *flags):
    demo = crate(MODEL % "\n".join(body))
    return json.loads(command("where", message, demo.folder, "--format", "json", *flags).out)["matches"]


def lines(crate, body, message, *flags):
    """Counted from the first of the body."""
    return [match["line"] - FIRST_LINE for match in matches(crate, body, message, *flags)]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("self.first.forward(xs)", MATMUL),
        ("self.first.forward(xs)", f"Error: {MATMUL}\n   0: candle_core::error::Error::bt\n   1: [3]"),
        ("self.first.forward(xs)", "lhs: [1, 4], rhs: [12, 4]"),
        ("self.first.forward(xs)", "shape mismatch in matmul, lhs: [1, 4], rhs: [12,"),
        ("self.first.forward(&xs.unsqueeze(0)?.contiguous()?)", "shape mismatch in matmul"),
        ("xs + ys", "shape mismatch in add, lhs: [2, 3], rhs: [3, 2]"),
        ("xs.broadcast_mul(&self.scale)", "shape mismatch in broadcast_mul, lhs: [2, 3], rhs: [4]"),
        ("xs.broadcast_add(&ys.to_dtype(DType::F32)?)", "dtype mismatch in add, lhs: F16, rhs: F32"),
        ("xs.broadcast_as((batch, 5))", "cannot broadcast [2, 3] to [2, 5]"),
        ("xs.reshape((batch, 2, 2))", "shape mismatch in reshape, lhs: [3, 5], rhs: [3, 2, 2]"),
        ("xs.reshape((7, ()))", "cannot reshape tensor with 15 elements to (7, ())"),
        ("xs.narrow(1, 2, 3)", "narrow invalid args start + len > dim_len: [2, 4], dim: 1, start: 2, len:3"),
        (
            "Tensor::cat(&[xs, ys], 0)",
            "shape mismatch in cat for dim 1, shape for arg 1: [2, 3] shape for arg 2: [2, 4]",
        ),
        ("xs.transpose(0, 2)", "transpose: dimension index 2 out of range for shape [2, 3]"),
        ("self.scale.index_select(&xs.flatten_all()?, 0)", "index-select invalid index 9 with dim size 4"),
        ("ops::softmax_last_dim(&xs.contiguous()?.t()?)", "input has to be contiguous"),
        ("xs.to_vec2::<f32>()?; xs.relu()", "unexpected dtype, expected: F32, got: F16"),
    ],
)
def test_the_line_that_can_give_the_error_is_found(crate, code, message):
    assert lines(crate, ["xs.relu()?;", code], message) == [1]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("self.second.forward(xs)", MATMUL),
        ("xs.matmul(&xs.t()?)", "shape mismatch in matmul, lhs: [4, 4], rhs: [4, 4]"),
        ("xs + xs.t()?", "shape mismatch in add, lhs: [2, 3], rhs: [3, 4]"),
        ("xs - ys", "shape mismatch in add, lhs: [2, 3], rhs: [3, 2]"),
        ("xs + 1.0", "dtype mismatch in add, lhs: F16, rhs: F32"),
        ("xs + xs", "dtype mismatch in add, lhs: F16, rhs: F32"),
        ("xs + ys.to_dtype(DType::F64)?", "dtype mismatch in add, lhs: F16, rhs: F32"),
        ("xs.reshape((batch, 2, 2))", "shape mismatch in reshape, lhs: [3, 5], rhs: [4, 2, 2]"),
        ("xs.narrow(1, 2, 3)", "narrow invalid args start + len > dim_len: [2, 4], dim: 1, start: 1, len:9"),
    ],
)
def test_a_line_whose_operands_cannot_be_those_is_not_listed(crate, code, message):
    ran = command("where", message, crate(MODEL % code).folder)
    assert (ran.status, ran.out) == (1, "")
    assert "no operation" in ran.err


def test_an_input_may_have_another_rank_than_the_code_asks_for(crate):
    assert lines(crate, ["xs.relu()"], "unexpected rank, expected: 2, got: 3 ([1, 3, 8])") == [-2, -1]
    assert lines(crate, ["xs.relu()"], "unexpected rank, expected: 3, got: 2 ([3, 8])") == []


def test_a_certain_failure_comes_first_and_then_the_closest_match(crate):
    body = ["xs.matmul(ys)?;", "self.first.forward(xs)?;", "self.first.forward(&self.scale.unsqueeze(0)?)"]
    found = matches(crate, body, MATMUL)
    assert [(one["line"] - FIRST_LINE, one["likelihood"]) for one in found] == [(2, "fails"), (1, "fits"), (0, "fits")]
    assert (found[0]["operation"], found[0]["operands"]) == ("matmul", ["[1, 4]", "[12, 4]"])


def test_unknown_operands_match_anything_and_come_last(crate):
    body = ["self.first.weight().matmul(&elsewhere::made(xs)?)?;", "xs.matmul(ys)"]
    found = matches(crate, body, "shape mismatch in matmul, lhs: [4, 12], rhs: [5, 4]")
    assert [(one["line"] - FIRST_LINE, one["likelihood"]) for one in found] == [(1, "fits"), (0, "unknown")]


def test_each_caller_of_a_shared_layer_is_listed(crate):
    assert lines(crate, ["self.first.forward(xs)?;", "self.first.forward(xs)"], MATMUL) == [0, 1]


def test_a_stated_input_narrows_the_search(crate):
    assert lines(crate, ["self.first.forward(xs)"], MATMUL, "--input", "xs=f32[batch, 12]") == []


def test_the_text_shows_the_operands_and_the_line(crate):
    head, line = command("where", MATMUL, crate(MODEL % "self.first.forward(xs)").folder).out.splitlines()
    assert head == "matmul of [batch, width] and [12, 4]  in load"
    assert line.endswith(f"src/lib.rs:{FIRST_LINE}  self.first.forward(xs)")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "lm_head.weight",
        "cannot find tensor a.b",
        "shape mismatch for a.weight, expected: [2, 3], got: [3, 2]",
        'error setting a.weight using data from "w.safetensors": shape mismatch in set, lhs: [2], rhs: [3]',
    ],
)
def test_keys_and_errors_from_loading_are_no_errors_of_operations(text):
    assert forward_error_in(text) is None


def test_strides_are_not_taken_for_shapes():
    layouts = "lhs_l: Layout { shape: [2, 3], stride: [6, 2] }, rhs_l: Layout { shape: [3, 4], stride: [4, 1] }"
    error = run_error_in(f'MatMulUnexpectedStriding {{ {layouts}, msg: "non-contiguous lhs" }}')
    assert (error.kind, error.shapes) == ("layout", ((2, 3), (3, 4)))


def test_a_symbol_has_one_value_in_all_sizes():
    a, b = Input("a", declared=USIZE), Input("b", declared=USIZE)
    assert agreements([(multiply(a, b), 6), (a, 2), (add(b, 1), 4), (HOLE, 9)]) == 1
    assert agreements([(multiply(a, b), 7), (a, 2)]) is None
    assert agreements([(add(a, 5), 3)]) is None

"""What the rules know of symbols and unknowns. That they say nothing false is proved in tests/proof."""

import pytest

from candle_ls.infer.domain.numbers import INTEGERS, Float
from candle_ls.infer.domain.rust_types import USIZE
from candle_ls.infer.domain.sizes import HOLE, NO_RANK, add, multiply
from candle_ls.infer.domain.symbols import Input, LoopIndex, Unknown, show_scalar
from candle_ls.infer.domain.values import Range, Repeated, Tensor
from candle_ls.infer.operations.layout import is_contiguous
from candle_ls.infer.operations.outcome import Need
from candle_ls.infer.operations.table import OPERATIONS, apply_operation

B, SEQ, PAST, DIM, N = (Input(name, declared=USIZE) for name in ("b", "seq", "past", "dim", "n"))
INDEX = LoopIndex("i", 0, N, 0)
ALL = Range(0, None)
LOST = Tensor(NO_RANK)
VERSION = (0, 11, 0)


def tensor(*shape, dtype="f32", device=None):
    return Tensor(shape, None, False, dtype, "standard", device)


def applied(name, *args, version=VERSION):
    return apply_operation(name, args, version)


def result(name, *args, version=VERSION):
    value, fault, _ = applied(name, *args, version=version)
    assert fault is None
    return value


def text(x):
    return "?" if x.shape is NO_RANK else f"[{', '.join(map(show_scalar, x.shape))}]"


def message(name, *args, version=VERSION):
    fault = applied(name, *args, version=version).fault
    return fault and (fault.kind, fault.reason.format(*map(show_scalar, fault.sizes)), fault.operands)


def heads_first(*shape):
    return result("transpose", tensor(*shape), 1, 2)


@pytest.mark.parametrize(
    ("name", "args", "shape"),
    [
        ("reshape", (tensor(B, add(SEQ, 1), 120), (B, add(SEQ, 1), 4, ())), "[b, seq + 1, 4, 30]"),
        ("reshape", (tensor(B, SEQ, DIM), (B, SEQ, N, ())), "[b, seq, n, dim / n]"),
        ("reshape", (tensor(B, SEQ, 8), (HOLE, 8)), "[b * seq, 8]"),
        ("reshape", (LOST, (B, (), 8)), "[b, ?, 8]"),
        ("reshape", (LOST, Unknown("a list")), "?"),
        ("+", (LOST, tensor(B, 8)), "[b, 8]"),
        ("*", (Float.of(2.0), tensor(B, 8)), "[b, 8]"),
        ("add", (tensor(DIM, HOLE, Unknown("a size")), tensor(8, N, SEQ)), "[8, n, seq]"),
        ("broadcast_add", (tensor(B, 1, HOLE), tensor(N, SEQ, 8)), "[b.max(n), seq, 8]"),
        ("broadcast_add", (tensor(B, SEQ), tensor(add(PAST, SEQ))), "[b, past + seq]"),
        ("cat", ((tensor(B, PAST, 8), tensor(B, SEQ, 8)), 1), "[b, past + seq, 8]"),
        ("cat", ((LOST, tensor(B, SEQ, 8)), -2), "[b, ?, 8]"),
        ("cat", (Repeated(INDEX, tensor(B, SEQ)), 1), "[b, n * seq]"),
        ("cat", (Repeated(INDEX, tensor(B, add(INDEX, 1))), 1), "[b, ?]"),
        ("stack", (Repeated(INDEX, tensor(B, add(INDEX, 1))), 1), "[b, n, ?]"),
        ("matmul", (LOST, tensor(B, 8, N)), "[b, ?, n]"),
        ("matmul", (tensor(B, 4, SEQ, 8), LOST), "[b, 4, seq, ?]"),
        ("conv2d", (LOST, tensor(16, 3, 3, 3), 1, 1, 1, 1), "[?, 16, ?, ?]"),
        ("conv1d", (tensor(B, 3, multiply(6, SEQ)), tensor(16, 3, 3), 1, 2, 1, 1), "[b, 16, 3 * seq]"),
        ("conv_transpose1d", (tensor(B, 4, SEQ), tensor(4, 2, 4), 1, 0, 2, 1, 1), "[b, 2, 2 * seq]"),
        ("i", (tensor(B, SEQ, 8), (ALL, add(SEQ, -1), Range(2, None))), "[b, 6]"),
        ("i", (tensor(B, SEQ), Range(PAST, add(PAST, N))), "[n, seq]"),
        ("i", (tensor(B, SEQ), (INTEGERS["u32"](0), 1, 1)), "[3, seq]"),
        ("squeeze", (tensor(B, SEQ), 0), "?"),
        ("squeeze", (tensor(multiply(2, B), SEQ), 0), "[2 * b, seq]"),
        ("flatten_from", (LOST, 1), "[?, ?]"),
        ("permute", (LOST, (0, 2, 1)), "[?, ?, ?]"),
        ("sum_keepdim", (tensor(B, SEQ), N), "[?, ?]"),
        ("embedding", (tensor(100, 8), LOST), "[?, 8]"),
        ("rotary_emb::rope", (LOST, tensor(SEQ, 4), tensor(SEQ, 4)), "[?, ?, ?, 8]"),
        ("ops::sdpa", (tensor(B, 8, SEQ, 64), tensor(B, 2, N, 64), tensor(B, 2, N, 32), None), "[b, 8, seq, 32]"),
        ("flash_attn", (tensor(B, SEQ, 8, 64), LOST, LOST, None, True), "[b, seq, 8, 64]"),
        ("qmatmul", (tensor(B, SEQ, DIM), tensor(N, DIM)), "[b, seq, n]"),
    ],
)
def test_shape_is_all_that_success_implies(name, args, shape):
    assert text(result(name, *args)) == shape


def test_chunks_of_a_symbol():
    assert [text(x) for x in result("chunk", tensor(B, multiply(3, DIM)), 3, -1).items] == ["[b, dim]"] * 3
    assert [text(x) for x in result("chunk", tensor(DIM), 2, 0).items] == ["[(dim + 1) / 2]", "[dim / 2]"]
    chunks = result("chunk", tensor(multiply(N, 4)), N, 0)
    assert (chunks.index.end, text(chunks.item)) == (N, "[4]")


def test_a_broadcast_that_is_repeated_changes_nothing():
    once = result("broadcast_mul", tensor(B), tensor(N))
    assert result("broadcast_mul", tensor(N), once) == result("broadcast_mul", once, tensor(B)) == once


@pytest.mark.parametrize(
    ("name", "args", "needs"),
    [
        ("add", (tensor(B, 8), tensor(1, 8, dtype=Input("dtype"))), [(B, "==", 1), ("f32", "==", Input("dtype"))]),
        ("broadcast_add", (tensor(B), tensor(4)), [(B, "broadcasts", 4)]),
        ("narrow", (tensor(512, 8), 0, 0, SEQ), [(SEQ, "<=", 512)]),
        ("reshape", (tensor(B, SEQ, DIM), (B, SEQ, N, 64)), [(DIM, "==", multiply(64, N))]),
        ("ops::softmax_last_dim", (heads_first(B, SEQ, 12, 64),), [(SEQ, "<=", 1)]),
        ("matmul", (heads_first(B, 5, 12, 64), tensor(B, 12, 64, 5)), [(B, "<=", 1)]),
        ("add", (tensor(HOLE), tensor(B)), []),
    ],
)
def test_what_is_assumed_is_told(name, args, needs):
    assert applied(name, *args).needs == tuple(Need(*need) for need in needs)


@pytest.mark.parametrize(
    ("name", "args", "expected"),
    [
        ("+", (tensor(B, SEQ), tensor(B, add(SEQ, 1))), ("shape", "the sizes seq and seq + 1 differ", (0, 1))),
        (
            "matmul",
            (tensor(B, DIM), tensor(multiply(2, DIM), N)),
            ("shape", "the inner sizes dim and 2 * dim differ", (0, 1)),
        ),
        (
            "reshape",
            (tensor(B, 12), (B, 5)),
            ("shape", "the tensor has 12 * b elements, but the new shape has 5 * b", (0,)),
        ),
        ("reshape", (tensor(B, 12), (B, 5, ())), ("shape", "12 elements do not divide into groups of 5", (0,))),
        ("sum", (tensor(B), -2), ("shape", "dimension D::Minus2 is out of range for rank 1", (0,))),
        ("gather", (LOST, tensor(B), 0), ("dtype", "the indices must be integers, not f32", (1,))),
        ("ops::softmax_last_dim", (heads_first(B, 5, 12, DIM),), ("layout", "the tensor must be contiguous", (0,))),
    ],
)
def test_fault_is_one_for_all_values_of_the_symbols(name, args, expected):
    assert message(name, *args) == expected
    assert applied(name, *args).value == LOST


def test_value_after_a_fault_keeps_its_structure():
    assert applied("chunk", tensor(4), 2, 3).value.items == (LOST, LOST)
    assert applied("sort_last_dim", tensor(), True).value == (LOST, LOST)
    assert applied("slice_set", tensor(2), tensor(3), 0, 0).value == ()


@pytest.mark.parametrize(
    ("device", "version", "fails"),
    [("cpu", (0, 11, 0), True), ("cpu", (0, 11, 1), False), ("cpu", None, False), (None, (0, 11, 0), False)],
)
def test_dtype_that_one_backend_lacks_needs_that_device_and_version(device, version, fails):
    x = tensor(N, N, dtype="bf16", device=device)
    assert bool(message("matmul", x, x, version=version)) == fails


def test_layout_is_followed_through_views():
    moved = heads_first(B, SEQ, 12, 64)
    assert is_contiguous(moved) is None
    assert is_contiguous(heads_first(B, 1, 12, 64)) is True
    assert is_contiguous(heads_first(B, 5, 12, 64)) is False
    assert result("transpose", moved, 1, 2) == tensor(B, SEQ, 12, 64)
    assert result("to_dtype", moved, "f32") == moved
    assert result("to_dtype", moved, Input("dtype")).strides is None
    assert is_contiguous(result("cat", (heads_first(2, 5, 12, 64),) * 2, 2)) is False


@pytest.mark.parametrize(
    ("name", "args", "cost"),
    [
        ("matmul", (tensor(B, SEQ, 8), tensor(B, 8, 16)), "128 * b * seq"),
        ("broadcast_matmul", (tensor(B, SEQ, HOLE), tensor(8, 16)), "128 * b * seq"),
        ("mv", (tensor(N, 8), tensor(8)), "8 * n"),
        ("dot", (tensor(N), tensor(N)), "n"),
        ("qmatmul", (tensor(SEQ, 32), tensor(4, 32)), "128 * seq"),
        ("conv2d", (tensor(1, 3, 224, 224), tensor(64, 3, 7, 7), 3, 2, 1, 1), "118013952"),
        ("conv1d", (tensor(B, 8, SEQ), tensor(8, 1, 3), 1, 1, 1, 8), "24 * b * seq"),
        ("conv_transpose1d", (tensor(B, 4, SEQ), tensor(4, 2, 4), 1, 0, 2, 1, 1), "32 * b * seq"),
        ("ops::sdpa", (tensor(1, 8, SEQ, 64), tensor(1, 2, N, 64), tensor(1, 2, N, 32)), "768 * n * seq"),
        ("flash_attn", (tensor(1, SEQ, 8, 64), tensor(1, N, 2, 64), LOST), "1024 * n * seq"),
        ("matmul", (LOST, tensor(8, 16)), "?"),
        ("relu", (LOST,), "0"),
    ],
)
def test_multiply_adds(name, args, cost):
    assert show_scalar(OPERATIONS[name].cost(args, result(name, *args))) == cost


def test_gradient_follows_the_version():
    args = (tensor(9, 4), Tensor((3,), dtype="u32", strides=(2,)), 0)
    flows = [OPERATIONS["index_select"].gradient(args, version)[:2] for version in ((0, 11, 0), (0, 11, 1), None)]
    assert flows == [("fails", "cut"), ("flows", "cut"), (None, "cut")]

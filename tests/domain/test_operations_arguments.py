"""Whatever the evaluator hands a rule, the answer is well formed."""

import random

import pytest

from candle_ls.infer.domain.numbers import Float
from candle_ls.infer.domain.rust_types import USIZE, VEC
from candle_ls.infer.domain.sizes import HOLE, NO_RANK, add
from candle_ls.infer.domain.symbols import Input, LoopIndex, Splat, Symbol, Unknown
from candle_ls.infer.domain.values import NONE, Range, Repeated, Seq, Tensor
from candle_ls.infer.operations import arguments
from candle_ls.infer.operations.table import OPERATIONS, apply_operation

N, M = Input("n", declared=USIZE), Input("m", declared=USIZE)
INDEX = LoopIndex("i", 0, N, 0)
SIZES = [0, 1, 1, 2, 2, 3, 4, N, N, M, HOLE, add(N, 1), INDEX]
ODD = [None, True, "f32", "cpu", -1, -3, 10**30, Float.of(0.0), Float.of(2.0), Float.of(float("nan")), NONE, ()]
ODD += [Unknown("a value"), Input("list", declared=VEC), Splat(N), Range(0, None), Range(3, 1), Range(N, M)]


def tensor(rng):
    shape = tuple(rng.choices(SIZES, k=rng.choice([0, 1, 2, 3, 3, 4, 4, 5])))
    strides = rng.choice(["standard", "standard", None, tuple(rng.choices(SIZES, k=len(shape)))])
    dtype = rng.choice(["f32", "f32", "f32", "u32", None, Input("dtype")])
    return Tensor(NO_RANK if rng.random() < 0.15 else shape, "x", True, dtype, strides, rng.choice(["cpu", None]))


def anything(rng, depth=2):
    items = tuple(anything(rng, depth - 1) for _ in range(rng.randrange(4))) if depth else ()
    return rng.choice([tensor(rng), *rng.choices(SIZES, k=3), rng.choice(ODD), items, Seq(items)])


def argument(rng, reader):
    if rng.random() < 0.9:
        if reader is arguments.as_tensor:
            return tensor(rng)
        if reader is arguments.as_tensors:
            return rng.choice([Repeated(INDEX, tensor(rng)), tuple(tensor(rng) for _ in range(rng.randrange(4)))])
        if reader in (arguments.as_shape, arguments.as_target, arguments.as_axes):
            return tuple(rng.choices([*SIZES, ()], k=rng.randrange(4)))
    return anything(rng)


def tensors_in(value):
    if isinstance(value, Tensor):
        return [value]
    return [one for item in (value if isinstance(value, tuple) else value.children) for one in tensors_in(item)]


def is_size(size):
    return isinstance(size, Symbol) or (type(size) is int and size >= 0)


@pytest.mark.parametrize("name", OPERATIONS)
def test_any_arguments_give_a_well_formed_answer(name):
    rng, operation = random.Random(name), OPERATIONS[name]
    for _ in range(150):
        args = tuple(argument(rng, reader) for reader in operation.readers)
        version = rng.choice([None, (0, 9, 2), (0, 11, 0), (0, 11, 1)])
        assert len(operation.gradient(args, version)) == len(args)
        applied = apply_operation(name, args, version)
        if applied is None:
            continue
        assert is_size(operation.cost(args, applied.value))
        for one in tensors_in(applied.value):
            assert (one.variable, one.is_var) == (None, False)
            assert one.shape is NO_RANK or all(map(is_size, one.shape)), args
        if applied.fault:
            assert "{" not in applied.fault.reason.format(*["n"] * len(applied.fault.sizes))
            assert set(applied.fault.operands) <= set(range(len(args)))
        assert all(HOLE not in need for need in applied.needs)


def test_a_wrong_number_of_arguments_has_no_answer():
    x = Tensor((2, 2))
    assert apply_operation("matmul", (x,), None) is None
    assert apply_operation("t", (x, x), None) is None
    assert apply_operation("no_such_method", (x,), None) is None

"""Each of candle's operations, with its parameters and its rules."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ..domain.dimensions import Size
from ..domain.sizes import HOLE
from ..domain.values import Value
from . import (
    arguments,
    convolutions,
    costs,
    elementwise,
    gradients,
    indexing,
    joining,
    kernels,
    products,
    reductions,
    views,
)
from .arguments import UNKNOWN, as_tensor
from .call import Call
from .gradients import Flows, cut, fails
from .outcome import Applied, Refused, Version

_READERS: dict[str, Callable[[object], object]] = {
    "_": arguments.as_is,
    "axes": arguments.as_axes,
    "axis": arguments.as_int,
    "device": arguments.as_device,
    "dtype": arguments.as_dtype,
    "flag": arguments.as_flag,
    "float": arguments.as_float,
    "int": arguments.as_int,
    "items": arguments.as_items,
    "pair": arguments.as_pair,
    "shape": arguments.as_shape,
    "size": arguments.as_size,
    "target": arguments.as_target,
    "tensor": arguments.as_tensor,
    "tensors": arguments.as_tensors,
}
_TAKING_TENSORS = (arguments.as_is, arguments.as_tensor, arguments.as_tensors)


class Operation(NamedTuple):
    readers: tuple[Callable[[object], object], ...]  # one for each parameter, from the receiver on
    is_variadic: bool
    rule: Callable[..., Value | None]
    gradient_rule: Callable[..., Flows]
    cost_rule: Callable[..., Size]
    failed: Callable[..., Value]  # the value after a fault

    def read(self, args: Sequence[object]) -> list[object] | None:
        count = len(self.readers)
        if len(args) < count or (len(args) > count and not self.is_variadic):
            return None
        return [*(reader(arg) for reader, arg in zip(self.readers, args, strict=False)), *args[count:]]

    def may_take_a_tensor(self, position: int) -> bool:
        return position >= len(self.readers) or self.readers[position] in _TAKING_TENSORS

    def gradient(self, args: Sequence[object], version: Version) -> Flows:
        """What becomes of the gradient of each argument. It means nothing for one that holds no tensor."""
        read = self.read(args)
        flows = (None,) if read is None else self.gradient_rule(Call(args, version), *read)
        return (flows + flows[-1:] * len(args))[: len(args)]

    def cost(self, args: Sequence[object], result: Value) -> Size:
        """Its multiply-adds."""
        read = self.read(args)
        return HOLE if read is None else self.cost_rule(as_tensor(result), *read)


OPERATIONS: dict[str, Operation] = {}


def apply_operation(name: str, args: Sequence[object], version: Version) -> Applied | None:
    """None if there is no rule, or the rule cannot use these arguments."""
    operation = OPERATIONS.get(name)
    read = None if operation is None else operation.read(args)
    if operation is None or read is None:
        return None
    call = Call(read, version)
    try:
        value = operation.rule(call, *read)
    except Refused as refused:
        return Applied(operation.failed(*read), refused.fault)
    return None if value is None else Applied(value, None, tuple(call.needs))


def _one(*_: object) -> Value:
    return UNKNOWN


def _two(*_: object) -> Value:
    return UNKNOWN, UNKNOWN


def _unit(*_: object) -> Value:
    return ()


def _chunks(x: object, count: Size, axis: object) -> Value:
    return views.copies(UNKNOWN, count)


def _grids(parts: Sequence[object], is_xy: object) -> Value:
    return views.copies(UNKNOWN, len(parts))


def _define(
    names: str,
    parameters: str,
    rule: Callable[..., Value | None],
    gradient: Callable[..., Flows] = gradients.flows,
    cost: Callable[..., Size] = costs.free,
    failed: Callable[..., Value] = _one,
) -> None:
    """Parameters are named by their readers. `...` stands for any further ones."""
    kinds = parameters.split()
    readers = tuple([_READERS[kind] for kind in kinds if kind != "..."])
    OPERATIONS.update(dict.fromkeys(names.split(), Operation(readers, "..." in kinds, rule, gradient, cost, failed)))


_define("abs gelu gelu_erf erf relu silu", "tensor", elementwise.unary)
_define("ceil floor round sign", "tensor", elementwise.unary, cut)
_define("round_to", "tensor _", elementwise.unary, cut)
_define("affine", "tensor _ _", elementwise.unary, gradients.affine)
_define("recip neg exp log sin cos tanh sqr sqrt", "tensor", elementwise.float_unary)
_define("elu powf", "tensor _", elementwise.checked_float_unary)
_define("add sub maximum minimum", "tensor _", elementwise.binary)
_define("mul", "tensor _", elementwise.binary, gradients.multiplication)
_define("div", "tensor _", elementwise.binary)
_define("+ -", "_ _", elementwise.arithmetic)
_define("*", "_ _", elementwise.arithmetic, gradients.multiplication)
_define("/", "_ _", elementwise.division, gradients.division)
_define("clamp", "tensor _ _", elementwise.clamp)
_define("pow", "tensor tensor", elementwise.power)
_define("broadcast_pow", "tensor tensor", elementwise.broadcast_power)
_define("eq ne lt le gt ge", "tensor _", elementwise.comparison, cut)
_define("cmp", "tensor _ _", elementwise.comparison, cut)
_define("broadcast_add broadcast_sub broadcast_mul broadcast_div", "tensor tensor", elementwise.broadcast_binary)
_define("broadcast_maximum broadcast_minimum", "tensor tensor", elementwise.broadcast_binary)
_define("broadcast_eq broadcast_ne broadcast_lt", "tensor tensor", elementwise.broadcast_comparison, cut)
_define("broadcast_le broadcast_gt broadcast_ge", "tensor tensor", elementwise.broadcast_comparison, cut)
_define("where_cond", "tensor tensor tensor", elementwise.where_cond, gradients.where_cond)
_define("to_dtype", "tensor dtype", elementwise.to_dtype, gradients.to_dtype)
_define("to_device", "tensor device", elementwise.to_device)
_define("contiguous force_contiguous", "tensor", elementwise.alike)
_define("zeros_like ones_like empty_like", "tensor", elementwise.alike, cut)
_define("rand_like randn_like", "tensor _ _", elementwise.random_alike, cut)
_define("tril2 triu2 eye", "size dtype device", elementwise.square_mask, cut)
_define("zero_set one_set", "tensor", elementwise.fill, cut, failed=_unit)
_define("const_set", "tensor _", elementwise.fill, cut, failed=_unit)

_define("copy", "tensor", views.identity)
_define("detach", "tensor", views.identity, cut)
_define("reshape", "tensor target", views.reshape)
_define("flatten", "tensor axis axis", views.flatten)
_define("flatten_from", "tensor axis", views.flatten_from)
_define("flatten_to", "tensor axis", views.flatten_to)
_define("flatten_all", "tensor", views.flatten_all)
_define("squeeze", "tensor axis", views.squeeze)
_define("unsqueeze", "tensor axis", views.unsqueeze)
_define("t", "tensor", views.transpose_last)
_define("transpose", "tensor axis axis", views.transpose)
_define("permute", "tensor axes", views.permute)
_define("narrow", "tensor axis size size", views.narrow)
_define("get", "tensor size", views.get)
_define("get_on_dim", "tensor axis size", views.select)
_define("chunk", "tensor size axis", views.chunk, failed=_chunks)
_define("broadcast_as expand", "tensor shape", views.broadcast_as)
_define("broadcast_left", "tensor shape", views.broadcast_left)
_define("unfold", "tensor axis size size", views.unfold, gradients.unfold)

_define("sum mean", "tensor axes", reductions.total)
_define("sum_keepdim mean_keepdim", "tensor axes", partial(reductions.total, keepdim=True))
_define("sum_all mean_all", "tensor", reductions.total_of_all)
_define("max min", "tensor axis", reductions.extreme)
_define("max_keepdim min_keepdim", "tensor axis", partial(reductions.extreme, keepdim=True))
_define("max_all min_all", "tensor", reductions.extreme_of_all)
_define("argmax argmin", "tensor axis", reductions.position_of_extreme, cut)
_define("argmax_keepdim argmin_keepdim", "tensor axis", partial(reductions.position_of_extreme, keepdim=True), cut)
_define("var", "tensor axis", reductions.variance)
_define("var_keepdim", "tensor axis", partial(reductions.variance, keepdim=True))
_define("log_sum_exp", "tensor axes", reductions.log_sum_exp)
_define("norm", "tensor", reductions.norm)
_define("arg_sort_last_dim", "tensor _", reductions.arg_sort, cut)
_define("sort_last_dim", "tensor _", reductions.sort, failed=_two)

_define("cat", "tensors axis", joining.cat)
_define("stack", "tensors axis", joining.stack)
_define("repeat", "tensor shape", joining.repeat)
_define("meshgrid", "tensors flag", joining.meshgrid, failed=_grids)
_define("pad_with_zeros", "tensor axis size size", joining.pad)
_define("pad_with_same", "tensor axis size size", partial(joining.pad, with_edges=True))
_define("roll", "tensor int axis", joining.roll)

_SCATTER = "tensor tensor tensor axis"
_define("i", "tensor _", indexing.index, gradients.index)
_define("index_select", "tensor tensor axis", indexing.index_select, gradients.index_select)
_define("embedding", "tensor tensor", indexing.embedding, gradients.index_select)
_define("flip", "tensor axes", indexing.flip)
_define("gather", "tensor tensor axis", indexing.gather, gradients.gather)
_define("scatter", _SCATTER, indexing.scatter, gradients.scatter)
_define("scatter_add", _SCATTER, partial(indexing.scatter, adds=True), gradients.scatter_add)
_define("scatter_set", _SCATTER, indexing.scatter_in_place, cut, failed=_unit)
_define("scatter_add_set", _SCATTER, partial(indexing.scatter_in_place, adds=True), cut, failed=_unit)
_define("index_add", _SCATTER, indexing.index_add, gradients.scatter)
_define("slice_scatter", "tensor tensor axis size", indexing.slice_scatter)
_define("slice_scatter0", "tensor tensor size", indexing.slice_scatter_first)
_define("slice_set", "tensor tensor axis size", indexing.slice_set, cut, failed=_unit)
_define("slice_assign", "tensor items tensor", indexing.slice_assign)

_define("matmul", "tensor tensor", products.matmul, cost=costs.matmul)
_define("broadcast_matmul", "tensor tensor", products.broadcast_matmul, cost=costs.matmul)
_define("dot", "tensor tensor", products.dot, cost=costs.matmul)
_define("mv", "tensor tensor", products.matrix_vector, cost=costs.matmul)
_define("cumsum", "tensor axis", products.cumsum)

_CONVOLUTION = "tensor tensor size size size size"
_conv1d = partial(convolutions.convolution, rank=3)
_conv2d = partial(convolutions.convolution, rank=4)
_transposed1d = partial(convolutions.transposed_convolution, rank=3)
_transposed2d = partial(convolutions.transposed_convolution, rank=4)
_define("conv1d", _CONVOLUTION, _conv1d, cost=costs.convolution)
_define("conv1d_with_algo", f"{_CONVOLUTION} _", _conv1d, cost=costs.convolution)
_define("conv2d", _CONVOLUTION, _conv2d, gradients.convolution, costs.convolution)
_define("conv2d_with_algo", f"{_CONVOLUTION} _", _conv2d, gradients.convolution, costs.convolution)
_define("conv_transpose1d", f"{_CONVOLUTION} size", _transposed1d, fails, costs.transposed_convolution)
_define("conv_transpose2d", _CONVOLUTION, _transposed2d, gradients.transposed_convolution, costs.transposed_convolution)
_define("avg_pool2d max_pool2d", "tensor pair", convolutions.pool)
_define("avg_pool2d_with_stride max_pool2d_with_stride", "tensor pair pair", convolutions.pool, gradients.pool)
_define("interpolate1d upsample_nearest1d", "tensor size", convolutions.resize, gradients.resize)
_define("interpolate2d upsample_nearest2d", "tensor size size", convolutions.resize, gradients.resize)
_define("upsample_bilinear2d", "tensor size size _", convolutions.resize_bilinear, fails)
_define(
    "upsample_bilinear2d_with_scale", "tensor float float _", convolutions.rescale_bilinear, gradients.rescale_bilinear
)

_define("ops::sigmoid", "tensor", kernels.sigmoid)
_define("ops::softmax_last_dim", "tensor", kernels.softmax, cut)
_define("ops::rms_norm", "tensor tensor _", kernels.rms_norm, cut)
_define("ops::layer_norm", "tensor tensor tensor _", kernels.layer_norm, cut)
_define("ops::sdpa", "tensor tensor tensor ...", kernels.sdpa, cut, costs.sdpa)
_define("rotary_emb::rope rotary_emb::rope_i", "tensor tensor tensor", kernels.rope, cut)
_define("rotary_emb::rope_thd", "tensor tensor tensor", partial(kernels.rope, position_axis=1), cut)
_define("flash_attn", "tensor ...", kernels.flash_attention, cut, costs.flash_attention)
_define("qmatmul", "tensor tensor", kernels.quantized_matmul, cut, costs.quantized_matmul)

"""The fused kernels of candle-nn and candle-flash-attn, and the product with a quantized weight."""

from ..domain import sizes
from ..domain.sizes import HOLE
from ..domain.values import Tensor
from .call import INTEGER_DTYPES, Call, device_of
from .layout import copied, fresh, shape_of


def sigmoid(call: Call, x: Tensor) -> Tensor:
    call.require_float(x)
    return copied(x, x.shape)


def softmax(call: Call, x: Tensor) -> Tensor:
    call.require_float(x)
    call.require_contiguous(x)
    if x.shape == ():
        raise call.refusal("shape", "a scalar has no last dimension", [x], panics=True)
    return copied(x, x.shape)


def rms_norm(call: Call, x: Tensor, weight: Tensor, *_: object) -> Tensor:
    return _norm(call, x, {"the weight": weight})


def layer_norm(call: Call, x: Tensor, weight: Tensor, bias: Tensor, *_: object) -> Tensor:
    return _norm(call, x, {"the weight": weight, "the bias": bias})


def _norm(call: Call, x: Tensor, parameters: dict[str, Tensor]) -> Tensor:
    call.axis(x, -1)
    shape = shape_of(x)
    width = shape[-1] if shape else HOLE
    for name, parameter in parameters.items():
        [length] = call.dims(parameter, 1, name)
        width = call.same_size(width, length, f"the last size is {{0}}, but {name} has {{1}}", x, parameter)
    operands = (x, *parameters.values())
    result = fresh(shape and (*shape[:-1], width), call.same_dtype(*operands), device_of(*operands))
    call.require_float(result)
    call.refuse_on_cpu(result, result.device, ("f64",))
    call.require_contiguous(x)
    for name, parameter in parameters.items():
        call.require_contiguous(parameter, name)
    return result


def rope(call: Call, x: Tensor, cos: Tensor, sin: Tensor, position_axis: int = 2) -> Tensor:
    shape = call.dims(x, 4)
    batch, width = shape[0], shape[3]
    for name, table in (("cos", cos), ("sin", sin)):
        table_shape = shape_of(table)
        if table_shape is None:
            continue
        if len(table_shape) not in (2, 3):
            raise call.refusal("shape", f"{name} must have rank 2 or 3, but has rank {len(table_shape)}", [table])
        if len(table_shape) == 3:
            batch = call.same_size(batch, table_shape[0], f"the batch size is {{0}}, but {name} has {{1}}", x, table)
        positions, half = table_shape[-2:]
        reason = f"the last size is {{0}}, but twice that of {name} is {{1}}"
        width = call.same_size(width, sizes.multiply(2, half), reason, x, table)
        reason = f"there are {{0}} positions, but {name} has only {{1}}"
        call.require_at_most(shape[position_axis], positions, reason, x, table)
    call.require_contiguous(x)
    call.require_contiguous(cos, "cos")
    call.require_contiguous(sin, "sin")
    result = fresh((batch, *shape[1:3], width), call.same_dtype(x, cos, sin), device_of(x, cos, sin))
    call.require_float(result)
    return result


def sdpa(call: Call, q: Tensor, k: Tensor, v: Tensor, *options: object) -> Tensor:
    device = device_of(q, k, v)
    if device == "cpu":
        raise call.refusal("dtype", "it has no kernel for the CPU", [q])
    batch, heads, positions, width = call.dims(q, 4, "q")
    _, key_heads, _, key_width = call.dims(k, 4, "k")
    _, value_heads, _, value_width = call.dims(v, 4, "v")
    call.same_size(width, key_width, "the last sizes of q and k, {0} and {1}, differ", q, k)
    key_heads = call.same_size(key_heads, value_heads, "k has {0} heads, but v has {1}", k, v)
    call.require_multiple(heads, key_heads, "the {0} heads of q are not a multiple of the {1} of k", q, k)
    result = fresh((batch, heads, positions, value_width), call.same_dtype(q, k, v), device)
    call.refuse_dtypes(result, INTEGER_DTYPES | {"f64"})
    return result


def flash_attention(call: Call, q: Tensor, *_: object) -> Tensor:
    """It stands for the whole family, whose ranks and other arguments differ."""
    return copied(q, q.shape)


def quantized_matmul(call: Call, x: Tensor, weight: Tensor) -> Tensor:
    rows, columns = call.dims(weight, 2, "the weight")
    call.require_contiguous(x)
    shape = shape_of(x)
    if shape is not None:
        if len(shape) < 2:
            raise call.refusal("shape", f"the input must have rank 2 or more, but has rank {len(shape)}", [x])
        call.same_size(shape[-1], columns, "the last size is {0}, but the weight takes {1}", x, weight)
    device = device_of(x, weight)
    call.refuse_dtypes(x, INTEGER_DTYPES | {"f64"})
    if call.is_since(0, 11, 1) is False:
        call.refuse_on_cpu(x, device, ("bf16",))
    may_widen = device != "cpu" and x.dtype in ("f16", "bf16")  # some kernels for GPUs give f32
    return fresh(shape and (*shape[:-1], rows), None if may_widen else x.dtype, device)

"""`no-gradient`: an operation cuts trained variables off from the loss, or its backward fails."""

from collections.abc import Iterator

from ..analysis.forward.lost_gradients import DETACHING, LostGradient, lost_gradients_in
from ..analysis.forward.shapes import TraceShapes
from .finding import Finding, Named, listed
from .op_wording import OperationText

_FUSED = ("ops::", "rotary_emb::", "flash_attn")
_INDEXING = ("index_select", "embedding", "i")  # their backward fails only for the strides of the indices
_UNEVEN = "each axis must grow by the same whole factor"
_WHY_BACKWARD_FAILS = {
    **dict.fromkeys(("avg_pool2d_with_stride", "max_pool2d_with_stride"), "its window must equal its stride"),
    **dict.fromkeys(("interpolate1d", "interpolate2d", "upsample_nearest1d", "upsample_nearest2d"), _UNEVEN),
    **dict.fromkeys(("conv2d", "conv2d_with_algo"), "its stride must leave as much of the width as of the height"),
    **dict.fromkeys(_INDEXING, "its indices must be contiguous"),
    "conv_transpose2d": "its output padding must be less than its stride",
    "gather": "its indices must have the tensor's sizes on the other axes",
    "scatter_add": "its indices must have the tensor's shape",
    "unfold": "its windows must cover the axis exactly once",
}


def lost_gradients(shapes: TraceShapes) -> Iterator[Finding]:
    for lost in lost_gradients_in(shapes.trace):
        text, name = OperationText(shapes, lost.steps), lost.operation.name
        names = list(dict.fromkeys(name for variable in lost.variables for name in variable.names))
        keys, notes = [Named(name) for name in names], text.way()
        if not lost.fails:
            verb = "learns" if len(names) == 1 else "learn"
            message = f"{text.subject} {_why_cut(lost)}, so {listed(names)} never {verb}"
            yield Finding("no-gradient", "warning", message, text.spot, keys, cause=lost, notes=notes)
            continue
        reason = _WHY_BACKWARD_FAILS.get(name, "candle has none for this operation")
        message = f"the backward of {text.subject} fails, so training stops before {listed(names)} can learn: {reason}"
        if name in _INDEXING:
            notes += text.origin(lambda other: other.strides not in ("standard", None), "the layout")
            yield Finding("op-layout", "error", message, text.spot, keys, cause=lost, notes=notes)
        else:
            yield Finding("no-gradient", "warning", message, text.spot, keys, cause=lost, notes=notes)


def _why_cut(lost: LostGradient) -> str:
    name = lost.operation.name
    if name in DETACHING:
        return "cuts the only way back from the loss to variables that the optimizer holds"
    return "is fused and passes no gradient back" if name.startswith(_FUSED) else "passes no gradient back"

"""Reads the errors that candle's operations give, whole or in part.

The wordings are those of candle-core's error.rs, shape.rs and tensor.rs, and of candle-nn's fused kernels.
"""

import re
from typing import Literal, NamedTuple

Kind = Literal["shape", "rank", "index", "dtype", "layout"]


class RunError(NamedTuple):
    kind: Kind
    operations: frozenset[str] | None  # that can give it; None for any
    shapes: tuple[tuple[int, ...], ...]  # in the order of the operands
    dtypes: tuple[str, ...]
    text: str


_MAX_LENGTH = 2000
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_COMPARISONS = "cmp eq ne lt le gt ge"
_CONVOLUTIONS = {
    "conv1d": "conv1d conv1d_with_algo conv_transpose1d",
    "conv2d": "conv2d conv2d_with_algo conv_transpose2d",
}
_POOLS = "avg_pool2d max_pool2d avg_pool2d_with_stride max_pool2d_with_stride"
_ROPES = "rotary_emb::rope rotary_emb::rope_i rotary_emb::rope_thd"
# The operations that fail under the name of one that they are made of.
_MADE_OF = {
    **{name: f"{sign} broadcast_{name}" for name, sign in _ARITHMETIC.items()},
    **_CONVOLUTIONS,
    "maximum": "broadcast_maximum clamp",
    "minimum": "broadcast_minimum clamp",
    "cmp": _COMPARISONS + "".join(f" broadcast_{name}" for name in _COMPARISONS.split()),
    "matmul": "broadcast_matmul mv qmatmul cumsum",
    "where": "where_cond",
    "cat": "stack pad_with_zeros",
    "copy2d": "cat stack",
    "narrow": "i get get_on_dim chunk",
    "index_select": "embedding i",
    "transpose": "t",
    "rope": _ROPES,
    "rope_i": _ROPES,
    "rope_thd": _ROPES,
    "rms_norm": "ops::rms_norm",
    "rmsnorm": "ops::rms_norm",
    "layer_norm": "ops::layer_norm",
    "layernorm": "ops::layer_norm",
    "softmax": "ops::softmax_last_dim",
    "to_index": "dim",
    "sum": "sum_keepdim mean mean_keepdim",
    "max": "max_keepdim",
    "min": "min_keepdim",
}
# Besides `dimsN` and `cat`.
_ASKING_FOR_RANK = {
    "0": "to_scalar to_vec0",
    "1": "to_vec1",
    "2": f"to_vec2 {_ROPES}",
    "3": f"to_vec3 {_CONVOLUTIONS['conv1d']} interpolate1d upsample_nearest1d",
    "4": f"{_CONVOLUTIONS['conv2d']} {_POOLS} {_ROPES} interpolate2d upsample_nearest2d",
}
_NAME = r"(?P<name>[\w-]+)"
# Each with the operation that it is about, unless it names one. The first that is found counts.
_WORDINGS: tuple[tuple[str, Kind, str | None], ...] = (
    (r"unexpected rank(?:, expected: (?P<rank>\d+))?", "rank", None),
    (rf"shape mismatch in {_NAME}", "shape", None),
    (rf"dtype mismatch(?: in {_NAME})?", "dtype", None),
    (rf"unsupported dtype (?:\w+ )?for (?:op )?{_NAME}", "dtype", None),
    (r"unexpected dtype", "dtype", "to_scalar to_vec0 to_vec1 to_vec2 to_vec3"),
    (rf"{_NAME} invalid index", "index", None),
    (r"cannot broadcast", "shape", "broadcast_as expand broadcast_left"),
    (r"cannot reshape tensor", "shape", "reshape"),
    (r"narrow invalid args", "shape", "narrow"),
    (r"conv1d invalid args", "shape", "conv1d"),
    (r"in_channel mismatch", "shape", "conv2d conv_transpose1d"),
    (r"kernel-size .* is larger than the input", "shape", _POOLS),
    (r"different inner dimensions in broadcast matmul", "shape", "broadcast_matmul"),
    (rf"(?:inconsistent last dim size|dimension mismatch) in {_NAME}", "shape", None),
    (rf"{_NAME}: (?:dimension index -?\d+ out of range|duplicate dim index)", "shape", None),
    (r"MatMulUnexpectedStriding|non-contiguous [lr]hs", "layout", "matmul"),
    (rf"{_NAME} only supports contiguous tensors", "layout", None),
    (rf"has to be contiguous in {_NAME}", "layout", None),
    (r"has to be contiguous", "layout", f"softmax rms_norm layer_norm {_ROPES}"),
    (r"shape mismatch\s*$|(?<!\w)(?=lhs: \[)", "shape", None),
    (r"(?<!\w)(?=lhs: [A-Z]+\d)", "dtype", None),
)
_SHAPE = re.compile(r"(?<!stride: )(?<!dims: )(?<!dim index )\[((?:\d{1,20},? ?)*)\]")
_DTYPE = re.compile(r"\b(?:B?F16|F32|F64|U8|U32|I16|I32|I64)\b")
_WINDOW = re.compile(r"start: (\d{1,20}), len: ?(\d{1,20})|with dim size (\d{1,20})")


def run_error_in(text: str) -> RunError | None:
    """None for a key, or for an error from loading."""
    text = text[:_MAX_LENGTH]
    for wording, kind, operations in _WORDINGS:
        if found := re.search(wording, text):
            message = text[found.start() :].partition("\n")[0].strip()
            names = _operations(kind, found.groupdict(), operations)
            if kind == "dtype":
                return RunError(kind, names, (), _dtypes_in(message), message)
            return RunError(kind, names, _shapes_in(message), (), message)
    return None


def _operations(kind: Kind, found: dict[str, str | None], written: str | None) -> frozenset[str] | None:
    if kind == "rank":
        ranks = [rank] if (rank := found["rank"]) else "012345"
        return frozenset(name for one in ranks for name in f"dims{one} cat {_ASKING_FOR_RANK.get(one, '')}".split())
    names = (found.get("name") or written or "").replace("-", "_").split()
    return frozenset(one for name in names for one in (name, *_MADE_OF.get(name, "").split())) or None


def _shapes_in(message: str) -> tuple[tuple[int, ...], ...]:
    """The start and the length of a `narrow`, or the size that an index is beyond, come last as if a shape."""
    lists = [re.findall(r"\d+", sizes) for sizes in _SHAPE.findall(message)]
    return tuple(tuple(int(size) for size in sizes if size) for sizes in (*lists, *_WINDOW.findall(message)))


def _dtypes_in(message: str) -> tuple[str, ...]:
    """Those that the operands have, and not one that is expected."""
    return tuple(dtype.lower() for dtype in _DTYPE.findall(message.rpartition("got: ")[2]))

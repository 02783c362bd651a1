"""What the user states of a tensor parameter: `ids=u32[batch, seq]`."""

import re

from ..infer import StatedInput

TENSOR_DTYPES = ("u8", "u32", "i16", "i32", "i64", "bf16", "f16", "f32", "f64")
EXAMPLE = "ids=u32[batch, seq]"
_STATEMENT = re.compile(r"\s*(?P<name>\w+)\s*=\s*(?P<dtype>\w*)\s*\[(?P<sizes>[^\]]*)\]\s*")
_MAX_DIGITS = 18


def parse_input(text: str) -> StatedInput:
    """Raises ValueError."""
    found = _STATEMENT.fullmatch(text)
    if not found:
        raise ValueError(f"`{text}` is not written like `{EXAMPLE}`")
    dtype = found["dtype"].lower()
    if dtype and dtype not in TENSOR_DTYPES:
        raise ValueError(f"`{found['dtype']}` is no dtype; there are {', '.join(TENSOR_DTYPES)}")
    sizes = found["sizes"].split(",") if found["sizes"].strip() else []
    return StatedInput(found["name"], dtype or None, tuple(_size(size.strip()) for size in sizes))


def _size(text: str) -> int | str:
    if text.isdecimal() and len(text) <= _MAX_DIGITS:
        return int(text)
    if not text.isidentifier():
        raise ValueError(f"the size `{text}` is neither a number nor a name")
    return text

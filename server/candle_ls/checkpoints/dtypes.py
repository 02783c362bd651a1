"""How many bytes the elements of each dtype take."""

from collections.abc import Mapping
from typing import NamedTuple


class Block(NamedTuple):
    """The smallest run of elements that fills whole bytes."""

    elements: int
    size: int


DTYPES: Mapping[str, Block] = {
    **dict.fromkeys(("bool", "u8", "i8"), Block(1, 1)),
    **dict.fromkeys(("f8_e4m3", "f8_e4m3fnuz", "f8_e5m2", "f8_e5m2fnuz", "f8_e8m0"), Block(1, 1)),
    **dict.fromkeys(("u16", "i16", "f16", "bf16"), Block(1, 2)),
    **dict.fromkeys(("u32", "i32", "f32"), Block(1, 4)),
    **dict.fromkeys(("u64", "i64", "f64", "c64"), Block(1, 8)),
    "c128": Block(1, 16),
    "f4": Block(2, 1),
    "f6_e2m3": Block(4, 3),
    "f6_e3m2": Block(4, 3),
    "q1_0": Block(128, 18),
    "q4_0": Block(32, 18),
    "q4_1": Block(32, 20),
    "q5_0": Block(32, 22),
    "q5_1": Block(32, 24),
    "q8_0": Block(32, 34),
    "q8_1": Block(32, 36),  # as in candle; the gguf package says 40
    "q2_k": Block(256, 84),
    "q3_k": Block(256, 110),
    "q4_k": Block(256, 144),
    "q5_k": Block(256, 176),
    "q6_k": Block(256, 210),
    "q8_k": Block(256, 292),
    "iq1_s": Block(256, 50),
    "iq1_m": Block(256, 56),
    "iq2_xxs": Block(256, 66),
    "iq2_xs": Block(256, 74),
    "iq2_s": Block(256, 82),
    "iq3_xxs": Block(256, 98),
    "iq3_s": Block(256, 110),
    "iq4_nl": Block(32, 18),
    "iq4_xs": Block(256, 136),
    "tq1_0": Block(256, 54),
    "tq2_0": Block(256, 66),
    "mxfp4": Block(32, 17),
    "nvfp4": Block(64, 36),
}


def byte_size(dtype: str, count: int) -> int | None:
    """The bytes that `count` elements take, rounded up to whole blocks. None for an unknown dtype."""
    block = DTYPES.get(dtype)
    if block is None:
        return None
    return -(-count // block.elements) * block.size

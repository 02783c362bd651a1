"""Documents as serde sees them, and the parts of a `serde_json::Value`."""

import json
from typing import Any, Literal

from ..limits import MAX_ITEMS
from .numbers import Float
from .symbols import Unknown
from .values import UNIT, Json, Seq, Struct, Table, Value

Format = Literal["json", "yaml", "toml"]
Pairs = list[tuple[str, Any]]

JSON_VALUE = "serde_json::Value"
_VARIANTS = {
    type(None): "Null",
    bool: "Bool",
    int: "Number",
    float: "Number",
    str: "String",
    list: "Array",
    dict: "Object",
}


class _WithRepeats(dict[str, Any]):
    """An object that has a key twice. A map keeps the last, but a struct refuses it."""

    def __init__(self, pairs: Pairs) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def object_of(pairs: Pairs) -> dict[str, Any]:
    members = dict(pairs)
    return members if len(members) == len(pairs) else _WithRepeats(pairs)


def pairs_of(members: dict[str, Any]) -> Pairs:
    return members.pairs if isinstance(members, _WithRepeats) else list(members.items())


def parse_json(text: str | bytes) -> Any:
    """Raises ValueError or RecursionError. `NaN` and `Infinity` are taken, though serde_json refuses them."""
    return json.loads(text, object_pairs_hook=object_of, parse_int=_json_integer)


def _json_integer(digits: str) -> int | float:
    """To serde_json, one that needs more than 64 bits is a float, and so is `-0`."""
    number = int(digits)
    return number if -(1 << 63) <= number < 1 << 64 and digits != "-0" else float(digits)


def json_member(document: Json, key: str | int) -> Json | None:
    data = document.data
    if isinstance(data, dict) and isinstance(key, str):
        return Json(data[key], f"{document.trail}.{key}".lstrip(".")) if key in data else None
    is_there = isinstance(data, list) and isinstance(key, int) and 0 <= key < len(data)
    return Json(data[key], f"{document.trail}[{key}]") if is_there else None


def unpacked(document: Json, keeps_order: bool) -> Value:
    """One level of it as Rust's values. serde_json sorts an object's keys, unless it has `preserve_order`."""
    data = document.data
    if isinstance(data, (list, dict)) and len(data) > MAX_ITEMS:
        return Unknown("a JSON value with too many items", document)
    if isinstance(data, list):
        return Seq(tuple(Json(item, f"{document.trail}[{number}]") for number, item in enumerate(data)))
    if isinstance(data, dict):
        keys = tuple(data if keeps_order else sorted(data))
        values = tuple(Json(data[key], f"{document.trail}.{key}".lstrip(".")) for key in keys)
        return Table(keys, values, is_hashed=False)
    if isinstance(data, float):
        return Float.of(data, "f64")
    scalar: Value = UNIT if data is None else data
    return scalar


def as_variant(document: Json, keeps_order: bool) -> Struct:
    """As the enum that patterns see."""
    variant = _VARIANTS[type(document.data)]
    return Struct(JSON_VALUE, variant, ("0",), (document if variant == "Number" else unpacked(document, keeps_order),))

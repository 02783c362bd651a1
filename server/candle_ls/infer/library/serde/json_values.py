"""The methods of `serde_json::Value`."""

import re
from collections.abc import Callable
from typing import Any

from ...domain.documents import json_member, unpacked
from ...domain.numbers import INTEGERS, Float, is_int
from ...domain.values import NONE, Json, Value, optional, some
from ...interpreter.builtins import BuiltinCall
from ...interpreter.patterns import keeps_json_order
from ...interpreter.table import Builtins

BUILTINS = Builtins()

_KINDS: dict[str, Callable[[Any], bool]] = {
    "u64": lambda data: type(data) is int and INTEGERS["u64"].holds(data),
    "i64": lambda data: type(data) is int and INTEGERS["i64"].holds(data),
    "f64": lambda data: isinstance(data, float),
    "number": lambda data: type(data) in (int, float),
    **dict.fromkeys(("bool", "boolean"), lambda data: isinstance(data, bool)),
    **dict.fromkeys(("str", "string"), lambda data: isinstance(data, str)),
    "null": lambda data: data is None,
    "array": lambda data: isinstance(data, list),
    "object": lambda data: isinstance(data, dict),
}
_INDEX = re.compile(r"0|[1-9][0-9]{0,18}")


@BUILTINS.method("json", "get")
def _get(call: BuiltinCall, document: Json, key: Value) -> "Value | None":
    return optional(json_member(document, key)) if isinstance(key, str) or is_int(key) else None


@BUILTINS.method("json", "pointer")
def _pointer(call: BuiltinCall, document: Json, pointer: Value) -> "Value | None":
    if not isinstance(pointer, str):
        return None
    before, *tokens = pointer.split("/")
    if before:
        return NONE
    for token in tokens:
        is_index = isinstance(document.data, list) and _INDEX.fullmatch(token)
        member = json_member(document, int(token) if is_index else token.replace("~1", "/").replace("~0", "~"))
        if member is None:
            return NONE
        document = member
    return some(document)


@BUILTINS.method("json", *(f"is_{kind}" for kind in _KINDS))
def _is(call: BuiltinCall, document: Json) -> Value:
    return _KINDS[call.name.removeprefix("is_")](document.data)


@BUILTINS.method("json", "as_f64")
def _as_f64(call: BuiltinCall, document: Json) -> Value:
    return some(Float.of(document.data, "f64")) if _KINDS["number"](document.data) else NONE


@BUILTINS.method("json", "as_u64", "as_i64", "as_number", "as_bool", "as_str", "as_null", "as_array", "as_object")
def _as(call: BuiltinCall, document: Json) -> Value:
    kind = call.name.removeprefix("as_")
    if not _KINDS[kind](document.data):
        return NONE
    if kind in INTEGERS:
        return some(INTEGERS[kind](document.data))
    return some(document if kind == "number" else unpacked(document, keeps_json_order(call.frame)))

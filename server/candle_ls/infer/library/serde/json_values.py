"""`serde_json::Value`."""

from ...domain.structure import refuse_speculation, spread
from ...domain.values import NONE, Json, Seq, Struct, Sym, Table, Value, optional
from ...interpreter.registry import Use, method
from ...interpreter.symbols import MAX_ITEMS, json_member

_VARIANTS = {
    type(None): "Null",
    bool: "Bool",
    int: "Number",
    float: "Number",
    str: "String",
    list: "Array",
    dict: "Object",
}
_ACCEPTS: dict[str, tuple[type, ...]] = {"u64": (int,), "i64": (int,), "f64": (int, float), "number": (int, float)}
_ACCEPTS |= {"bool": (bool,), "boolean": (bool,), "str": (str,), "string": (str,), "null": (type(None),)}
_ACCEPTS |= {"array": (list,), "object": (dict,)}


def _unpacked(document: Json) -> Value:
    data = document.data
    if isinstance(data, list):
        return Seq(tuple(json_member(document, number) for number in range(min(len(data), MAX_ITEMS + 1))))
    if isinstance(data, dict):
        return Table(tuple((key, json_member(document, key)) for key in data))
    return () if data is None else data


def as_variant(document: Json) -> Struct:
    """As the enum that patterns see."""
    variant = _VARIANTS[type(document.data)]
    return Struct("serde_json::Value", variant, ("0",), (document if variant == "Number" else _unpacked(document),))


@method("json", "get")
def _get(use: Use, document: Json, key: Value) -> Value:
    def member(one: Value) -> Value:
        refuse_speculation(one)
        found = json_member(document, one)
        return found if type(found) is Sym else optional(found)

    return spread(member, key)


@method("json", *(f"{verb}_{kind}" for verb in ("as", "is") for kind in _ACCEPTS))
def _typed(use: Use, document: Json) -> Value:
    kind, data = use.name[3:], document.data
    fits = type(data) in _ACCEPTS[kind] and not (kind == "u64" and data < 0)
    if use.name.startswith("is"):
        return fits
    if isinstance(data, list) and len(data) > MAX_ITEMS:
        return use.unknown()
    return optional(float(data) if kind == "f64" else _unpacked(document)) if fits else NONE

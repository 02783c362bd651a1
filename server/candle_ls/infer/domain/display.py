"""Values as short Rust-like text, and as the scalars that may stand inside a symbol."""

from ..limits import MAX_CHOICES
from .arithmetic import is_integer
from .rust_types import STRING, USIZE
from .symbols import (
    COMPARISON,
    OPAQUE,
    SPECULATIVE_SHIFT,
    Either,
    Label,
    Listed,
    Payload,
    Scalar,
    Unroll,
    bounded,
    operand,
    shortened,
    show_scalar,
)
from .text import is_text
from .values import Builder, Choice, Compound, Maybe, Range, Seq, Struct, Value, Values

_MAX_LISTED = 12
_MAX_FIELDS = 8


def show(value: Value) -> str:
    if isinstance(value, tuple):
        return shortened(f"({_listed(value)})")
    return shortened(_compound(value)) if isinstance(value, Compound) else show_scalar(value)


def _compound(value: Compound) -> str:
    match value:
        case Seq():
            return f"[{_listed(value.items)}]"
        case Range():
            end = "" if value.end is None else operand(value.end, COMPARISON + 1)
            return f"{operand(value.start, COMPARISON + 1)}..{end}"
        case Choice():
            return f"if {value.condition.text} {{ {show(value.then)} }} else {{ {show(value.otherwise)} }}"
        case Maybe():
            return "None" if value.present is False else f"Some({show(value.value)})"
        case Struct():
            name = value.variant or (value.kind if isinstance(value.kind, str) else value.kind.name).rpartition("::")[2]
            if value.names[:1] == ("0",):
                return f"{name}({_listed(value.values)})"
            pairs = zip(value.names[:_MAX_FIELDS], value.values, strict=False)
            fields = ", ".join(f"{field}: {show(inner)}" for field, inner in pairs)
            return f"{name} {{ {fields} }}" if fields else name
        case Builder():
            return "vb"
    return "_"


def _listed(values: Values) -> str:
    texts = [show(value) for value in values[:_MAX_LISTED]]
    return ", ".join([*texts, "…"] if len(values) > _MAX_LISTED else texts)


def as_scalar(value: Value) -> Scalar:
    """Values that differ give scalars that differ."""
    if isinstance(value, tuple):
        return bounded(Listed(tuple(map(as_scalar, value))))
    if not isinstance(value, Compound):
        return value
    if isinstance(value, Choice):
        then, otherwise = as_scalar(value.then), as_scalar(value.otherwise)
        declared = USIZE if is_integer(then) or is_integer(otherwise) else STRING if is_text(then) else None
        return bounded(Either(value.condition, then, otherwise, declared=declared))
    if isinstance(value, Seq) and len(value.items) <= MAX_CHOICES and not value.is_shuffled:
        return as_scalar(value.items)
    if value.flags >> SPECULATIVE_SHIFT:
        raise Unroll(value.flags)
    if isinstance(value, Maybe):
        return bounded(Payload(as_scalar(value.value), value.present))
    return Label("_", hash(value), OPAQUE)

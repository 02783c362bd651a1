"""Values as `format!` writes them, through the user's `Display` and `Debug`."""

from ...project.definitions import Adt
from ..domain.formatting import formatted
from ..domain.joins import map_choices
from ..domain.rust_types import STRING
from ..domain.symbols import Symbol
from ..domain.text import concat
from ..domain.values import Choice, Pending, Struct, Value
from ..resolve.inference import type_of
from .frame import NOWHERE, Frame
from .invoking import invoke
from .parts import dereferenced
from .places import frozen, load, plain

FORMATTER = "Formatter"


def displayed(frame: Frame, value: Value, spec: str = "") -> Value:
    """A text, or a choice of texts."""
    if type(value) is str and not spec:
        return value
    value = plain(frame, value)
    if isinstance(value, Choice):
        return frame.each_choice(value, lambda one: displayed(frame, one, spec))
    if isinstance(value, Pending) and "?" not in spec:  # of the collections, only a `String` is displayed
        value = frame.evaluator.settle(frame, NOWHERE, value, STRING) if value.how == "collect" else value
    owner = type_of(value) if isinstance(value, (Struct, Symbol)) else None
    if owner is None or not isinstance(owner.head, Adt):
        return formatted(frozen(frame, value), spec)
    members = frame.evaluator.members
    function = members.function(owner, "fmt", frame.crate, "Debug" if "?" in spec else "Display")
    if function is None:
        inner = None if "?" in spec else dereferenced(frame, value)
        return formatted(frozen(frame, value), spec) if inner is None else displayed(frame, inner, spec)
    formatter = frame.new_cell(Struct(FORMATTER, "", ("text", "spec"), ("", spec)))
    invoke(frame, NOWHERE, function, (value, formatter), members.generics_for(function, owner), propagates=True)
    written = load(frame, formatter)
    del frame.slots[formatter.slot]
    return map_choices(lambda one: _text_in(frame, one), written)


def _text_in(frame: Frame, formatter: Value) -> Value:
    if isinstance(formatter, Struct):
        return formatter.values[0]
    return concat([frame.unknown(NOWHERE, "what a `Display` that is not followed writes", STRING)])

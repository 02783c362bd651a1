"""`T::deserialize`: picks the rule that reads each type."""

from ....project.definitions import Adt
from ....syntax.declarations import TUPLE
from ...domain.documents import JSON_VALUE
from ...domain.numbers import FLOATS, INTEGERS
from ...domain.rust_types import MAPS, SETS, Type
from ...domain.symbols import Symbol
from ...domain.values import Value
from ...interpreter.frame import Frame
from . import containers, scalars
from .attributes import Attributes
from .enums import Variants
from .reader import Dispatch, Reader
from .source import Source
from .structs import Fields
from .user_code import custom_deserializer, read_converted, read_with

_RULES: dict[object, Dispatch] = {
    **dict.fromkeys(INTEGERS, scalars.read_integer),
    **dict.fromkeys(FLOATS, scalars.read_float),
    **dict.fromkeys(("String", "char"), scalars.read_text),
    **dict.fromkeys(("Vec", *SETS), containers.read_list),
    **dict.fromkeys(MAPS, containers.read_map),
    "bool": scalars.read_bool,
    "Option": containers.read_option,
    TUPLE: containers.read_tuple,
    JSON_VALUE: containers.read_value,
    "serde_json::Map": containers.read_object,
    scalars.ACTIVATION: scalars.read_activation,
}


def is_deserializable(frame: Frame, declared: Type | None) -> bool:
    """Of the user's types."""
    if declared is None or not isinstance(declared.head, Adt):
        return False
    return "Deserialize" in declared.head.derives or custom_deserializer(frame, declared) is not None


def deserialize(frame: Frame, source: Source, symbol: Symbol) -> tuple[Value, Reader]:
    """As the symbol's type. The reader says whether serde accepts it."""
    reader = Reader(frame, _read)
    return reader.read(source, symbol), reader


def _read(reader: Reader, source: Source, declared: Type, symbol: Symbol) -> Value:
    if isinstance(declared.head, Adt):
        return _read_adt(reader, source, declared, declared.head, symbol)
    rule = _RULES.get(declared.head)
    return rule(reader, source, declared, symbol) if rule else reader.unread(source, symbol)


def _read_adt(reader: Reader, source: Source, declared: Type, adt: Adt, symbol: Symbol) -> Value:
    if "Deserialize" not in adt.derives:
        return read_with(reader, source, custom_deserializer(reader.frame, declared), symbol)
    attributes = Attributes.of_type(adt)
    if not attributes.is_modelled:
        return reader.unread(source, symbol)
    if "from" in attributes or "try_from" in attributes:
        return read_converted(reader, source, adt, attributes, symbol)
    if "" not in adt.variants:
        return Variants(declared, attributes, symbol).read(reader, source)
    fields = Fields(reader, declared, adt.variants[""], attributes, attributes.get("rename_all"), symbol)
    if "transparent" in attributes:
        return fields.read_transparent(source)
    return fields.read(source) if source.missing is None else reader.refuse(source, "a value", symbol)

"""Reads numbers, texts and the other types that hold nothing."""

import re

from ... import catalog
from ...domain.numbers import INTEGERS, Char, Float
from ...domain.rust_types import Type
from ...domain.symbols import Symbol
from ...domain.values import UNIT, Struct, Value
from .reader import Reader
from .source import Source

ACTIVATION = "candle_nn::Activation"
_ACTIVATIONS_WITH_A_SLOPE = ("Elu", "LeakyRelu")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,38}")
_MAX_FLOAT_BITS = 1000


def read_integer(reader: Reader, source: Source, declared: Type, symbol: Symbol) -> Value:
    kind, data = INTEGERS[declared.head], source.data
    if kind.bits > 64 and (source.is_buffered or isinstance(data, float) or source.format != "json"):
        return reader.unread(source, symbol)
    if source.is_key:
        if source.format != "json":
            return _key_of_another_format(reader, source, declared, symbol)
        if _INTEGER.fullmatch(data) and not source.is_buffered:
            data = int(data)
        elif data.lstrip("+-").isdecimal() and not source.is_buffered:  # the versions of serde_json differ on `01`
            return reader.unread(source, symbol)
    if type(data) is int and kind.holds(data):
        return kind(data)
    return reader.refuse(source, f"a `{declared.head}`", symbol)


def _key_of_another_format(reader: Reader, source: Source, declared: Type, symbol: Symbol) -> Value:
    """Whether it is accepted depends on quotes that are not kept, and on the parser's version."""
    kind = INTEGERS[declared.head]
    unknown = reader.unread(source, symbol)
    return kind(source.data) if _INTEGER.fullmatch(source.data) and kind.holds(int(source.data)) else unknown


def read_float(reader: Reader, source: Source, declared: Type, symbol: Symbol) -> Value:
    data = source.data
    if source.is_key or (type(data) is int and data.bit_length() > _MAX_FLOAT_BITS):
        return reader.unread(source, symbol)
    if source.format == "yaml" and isinstance(data, str) and data.lstrip("+-").isdecimal():  # `007` is a float too
        return reader.unread(source, symbol)
    if type(data) in (int, float):
        return Float.of(data, declared.head)
    return reader.refuse(source, "a number", symbol)


def read_bool(reader: Reader, source: Source, declared: Type, symbol: Symbol) -> Value:
    if source.is_key:
        return reader.unread(source, symbol)
    return source.data if isinstance(source.data, bool) else reader.refuse(source, "a `bool`", symbol)


def may_be_text(source: Source) -> bool:
    """serde_yaml gives a number or a flag as it is spelt, to a type that asks for text."""
    return source.format == "yaml" and isinstance(source.data, int | float)


def read_text(reader: Reader, source: Source, declared: Type, symbol: Symbol) -> Value:
    data = source.data
    if may_be_text(source):
        return reader.unread(source, symbol)
    if isinstance(data, str) and declared.head == "String":
        return data
    if isinstance(data, str) and len(data) == 1:
        return Char(data)
    return reader.refuse(source, f"a `{declared.head}`", symbol)


def read_unit(reader: Reader, source: Source, symbol: Symbol, is_struct: bool = False) -> Value:
    if source.leftovers or (source.data is None and source.missing is None):
        return UNIT
    if source.data in ({}, []) and source.format != "json":
        return reader.unread(source, symbol)
    if source.buffer == "owned" and (source.data == {} or (is_struct and source.data == [])):
        return UNIT
    return reader.refuse(source, "null", symbol)


def read_activation(reader: Reader, source: Source, declared: Type, symbol: Symbol) -> Value:
    for variant, aliases in catalog.ENUMS[ACTIVATION].items():
        if source.data in (variant.lower(), *aliases):
            return (
                reader.unread(source, symbol) if variant in _ACTIVATIONS_WITH_A_SLOPE else Struct(ACTIVATION, variant)
            )
    may_have_others = not reader.frame.crate.package.candle_nn.constructors
    if isinstance(source.data, dict) or (isinstance(source.data, str) and may_have_others):
        return reader.unread(source, symbol)
    return reader.refuse(source, "the name of one of candle-nn's activations", symbol)

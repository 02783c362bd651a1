"""Reads the fields of a struct, or of one variant of an enum."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Literal, NamedTuple

from ....project.definitions import Adt
from ....syntax.declarations import FieldDecl, VariantDecl
from ...domain.documents import Pairs
from ...domain.rust_types import Type
from ...domain.symbols import Member, Symbol
from ...domain.values import Struct, Value, Values
from ...interpreter.parts import field_of
from .attributes import Attributes
from .containers import refuse_length
from .reader import Reader, name_of
from .scalars import read_unit
from .source import Leftovers, Source
from .user_code import default_value, read_with_path

Style = Literal["unit", "newtype", "tuple", "named"]


class _Field(NamedTuple):
    declaration: FieldDecl
    attributes: Attributes
    names: list[str]  # none for one that is skipped or flattened
    symbol: Symbol

    @property
    def is_flattened(self) -> bool:
        return "flatten" in self.attributes and not self.attributes.is_skipped


class Fields:
    """`outer` are the attributes of the type, and `case` is the rule that renames these fields."""

    def __init__(
        self, reader: Reader, declared: Type, variant: VariantDecl, outer: Attributes, case: str | None, symbol: Symbol
    ) -> None:
        assert isinstance(declared.head, Adt)
        self._reader = reader
        self._adt = declared.head
        self._type_args = declared.args
        self._variant = variant
        self._outer = outer
        self._symbol = symbol
        types = reader.frame.evaluator.types.fields(declared, variant.name)
        self._fields = [self._field(one, case, types[one.name]) for one in variant.fields]
        self._is_modelled = all(field.attributes.is_modelled for field in self._fields)
        self._has_flattened = any(field.is_flattened for field in self._fields)

    def _field(self, declaration: FieldDecl, case: str | None, declared: Type | None) -> _Field:
        attributes = Attributes.of_field(self._adt, declaration)
        has_name = not attributes.is_skipped and "flatten" not in attributes
        names = attributes.names(declaration.name, case) if has_name else []
        return _Field(declaration, attributes, names, Member(self._symbol, declaration.name, declared=declared))

    @property
    def style(self) -> Style:
        if self._fields:
            if self._fields[0].declaration.name != "0":
                return "named"
            return "newtype" if len(self._fields) == 1 else "tuple"
        name = re.escape(self._variant.name or self._adt.name).encode()
        if re.search(rb"\b%s\s*\{\s*(//[^\n]*\n\s*)*\}" % name, self._adt.item.head):
            return "named"
        if re.search(rb"\b%s\s*\(\s*\)" % name, self._adt.item.head):
            return "tuple"
        written = next(one for one in self._adt.declaration.variants if one.name == self._variant.name)
        if written.fields:  # a `cfg` has removed them all
            return "tuple" if written.fields[0].name == "0" else "named"
        return "unit"

    @property
    def may_be_unit(self) -> bool:
        """A variant whose only field is skipped is read as if it had none."""
        return self.style == "newtype" and (self._fields[0].attributes.is_skipped or not self._is_modelled)

    def built(self, values: Values = ()) -> Struct:
        names = tuple(field.declaration.name for field in self._fields)
        return Struct(self._adt, self._variant.name, names, values, self._type_args)

    def read(self, source: Source, takes_list: bool = True) -> Value:
        """Named fields may be given as a list too, except in some variants."""
        style = self.style
        if style == "unit":
            read_unit(self._reader, source, self._symbol, is_struct=not self._variant.name)
            return self.built()
        if style == "newtype":
            return self._from_whole(source)
        if style == "tuple":
            return self._from_list(source)
        if isinstance(source.data, dict):
            return self._from_object(source)
        if isinstance(source.data, list) and takes_list and not self._has_flattened:
            return self._from_list(source) if source.format == "json" else self._reader.unread(source, self._symbol)
        return self._reader.refuse(source, "an object", self._symbol)

    def read_transparent(self, source: Source) -> Value:
        return self._from_whole(source) if len(self._fields) == 1 else self._reader.unread(source, self._symbol)

    def _from_whole(self, source: Source) -> Value:
        [field] = self._fields
        if not self._is_modelled or field.attributes.is_skipped:
            return self._reader.unread(source, self._symbol)
        return self.built((self._given(field, source),))

    def _from_list(self, source: Source) -> Value:
        reader = self._reader
        if not self._is_modelled or any(field.symbol.type is None for field in self._fields):
            return reader.unread(source, self._symbol)
        listed = [field for field in self._fields if not field.attributes.is_skipped]
        is_short = isinstance(source.data, list) and not all(map(self._has_default, listed[len(source.data) :]))
        if not isinstance(source.data, list) or is_short or len(source.data) > len(listed):
            if self.style == "named":
                return reader.refuse(source, "an object", self._symbol)
            return refuse_length(reader, source, len(listed), self._symbol)
        items = {field.declaration.name: source.item(n) for n, field in enumerate(listed[: len(source.data)])}
        values = []
        for field in self._fields:
            item = items.get(field.declaration.name)
            values.append(self._default(field) if item is None else self._given(field, item))
        return self.built(tuple(values))

    def _from_object(self, source: Source) -> Value:
        reader = self._reader
        owners = {name: field.declaration for field in reversed(self._fields) for name in field.names}
        if not self._is_modelled and source.leftovers:
            reader.unread(source, self._symbol)
        if self._has_flattened:
            source = source.as_map()
        offered, pairs = source.pairs, source.claim(owners)
        leftovers = Leftovers([pair for pair in pairs if pair[0] not in owners], self._is_modelled)
        unused = [key for key in source.data if key not in owners]
        values, refused = [], Pairs()
        for field in self._fields:
            given = [pair for pair in pairs if owners.get(pair[0]) is field.declaration]
            problems = len(reader.problems)
            with reader.in_field(field.declaration.name, (self._adt, field.declaration.start), unused):
                values.append(self._member(field, source, given, leftovers))
            if len(reader.problems) > problems:
                refused += given
        if source.leftovers and refused:
            _stop_at_refusal(source.leftovers, offered, refused, owners)
        if "deny_unknown_fields" in self._outer:
            self._deny(source, leftovers)
        return self.built(tuple(values))

    def _member(self, field: _Field, source: Source, given: Pairs, leftovers: Leftovers) -> Value:
        reader = self._reader
        fixed = reader.frame.evaluator.fixed(reader.frame, field.symbol)
        if fixed is not None:
            leftovers.is_known &= not field.is_flattened
            return fixed
        if not field.attributes.is_modelled:
            return self._not_modelled(field, source, given)
        if field.is_flattened:
            flattened = source.flattened(leftovers)
            return self._given(field, flattened) if leftovers.is_known else reader.unread(flattened, field.symbol)
        if len(given) > 1:
            return self._refuse_repeated(field, source, given[0][0], given[1][0])
        if given:
            member = source.member(*given[0])
            reader.used.add(member.trail)
            return self._given(field, member)
        if field.attributes.is_skipped or self._has_default(field):
            return self._default(field)
        absent = source.absent(field.names[0])
        if field.attributes.custom_reader:
            return reader.refuse(absent, "a value", field.symbol)
        return reader.read(absent, field.symbol)

    def _not_modelled(self, field: _Field, source: Source, given: Pairs) -> Value:
        """An extension changes how a value is read. It cannot refuse a field that is absent and has a default."""
        if given:
            self._reader.doubt(source.member(*given[0]))
        elif not field.names:
            self._reader.doubt(source)
        elif not self._has_default(field) and not field.attributes.makes_optional:
            self._reader.doubt(source.absent(field.names[0]))
        return field.symbol

    def _refuse_repeated(self, field: _Field, source: Source, first: str, second: str) -> Value:
        if field.symbol.type is None:  # it may be under a `cfg` that is off
            return self._reader.unread(source, field.symbol)
        if first == second:
            return self._reader.complain(f"{source.subject} has the field `{first}` twice", field.symbol)
        return self._reader.complain(f"`{first}` and `{second}` are the same field twice", field.symbol)

    def _deny(self, source: Source, leftovers: Leftovers) -> None:
        reader = self._reader
        if not leftovers.is_known:
            reader.doubt(source)
            return
        for key in dict(leftovers.pairs):
            with reader.in_field(key, name_of(self._adt), []):
                reader.complain(f"`{self._adt.name}` denies the unknown field `{key}`", self._symbol)

    def _given(self, field: _Field, source: Source) -> Value:
        if path := field.attributes.custom_reader:
            return read_with_path(self._reader, source, self._adt, path, field.symbol)
        return self._reader.read(source, field.symbol)

    def _has_default(self, field: _Field) -> bool:
        return "default" in field.attributes or "default" in self._outer or field.attributes.has_inline_default

    def _default(self, field: _Field) -> Value:
        frame = self._reader.frame
        if field.attributes.has_inline_default:
            return field.symbol
        if "default" in field.attributes or "default" not in self._outer:
            return default_value(frame, self._adt, field.attributes.get("default"), field.symbol)
        return field_of(frame, self._default_of_all, field.declaration.name)

    @cached_property
    def _default_of_all(self) -> Value:
        return default_value(self._reader.frame, self._adt, self._outer.get("default"), self._symbol)


def _stop_at_refusal(leftovers: Leftovers, offered: Pairs, refused: Pairs, names: Collection[str]) -> None:
    """A flattened struct takes no member after one that it refuses. That shows where it is inside an `Option`."""
    last = min(map(offered.index, refused))
    leftovers.pairs = [pair for at, pair in enumerate(offered) if at > last or pair[0] not in names]
    leftovers.is_known &= len(refused) == 1  # a field that is given twice may be refused at either place

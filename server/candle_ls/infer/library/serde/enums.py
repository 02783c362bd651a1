"""Reads an enum, in each of serde's four representations."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ....project.definitions import Adt
from ....syntax.declarations import VariantDecl
from ...domain.documents import Pairs, object_of
from ...domain.rust_types import Type
from ...domain.symbols import Symbol
from ...domain.values import Value
from .attributes import Attributes
from .reader import Reader, name_of
from .scalars import may_be_text
from .source import Source
from .structs import Fields

_MAX_NAMES_LISTED = 12

Attempt = Callable[[Reader, Source], Value]


class _Variant(NamedTuple):
    declaration: VariantDecl
    attributes: Attributes
    names: list[str]


class Variants:
    """Its methods take a reader, since each attempt at an untagged enum has its own."""

    def __init__(self, declared: Type, outer: Attributes, symbol: Symbol) -> None:
        assert isinstance(declared.head, Adt)
        self._declared = declared
        self._adt = declared.head
        self._outer = outer
        self._symbol = symbol
        self._tag = outer.get("tag") or ""
        self._is_modelled = True
        self._tagged: list[_Variant] = []
        self._untagged: list[_Variant] = []
        for declaration in self._adt.variants.values():
            own = Attributes.of_variant(self._adt, declaration)
            self._is_modelled &= own.is_modelled
            if not own.is_skipped:
                group = self._untagged if "untagged" in outer or "untagged" in own else self._tagged
                group.append(_Variant(declaration, own, own.names(declaration.name, outer.get("rename_all"), True)))

    def read(self, reader: Reader, source: Source) -> Value:
        if not self._is_modelled:
            return reader.unread(source, self._symbol)
        if source.missing is not None:
            return reader.refuse(source, "a value", self._symbol)
        if not self._untagged:
            return self._read_tagged(reader, source)
        attempts: list[Attempt] = [self._read_tagged] if self._tagged else []
        attempts += [partial(self._read_bare, variant) for variant in self._untagged]
        return self._first_accepted(reader, source.buffered("borrowed"), attempts)

    def _first_accepted(self, reader: Reader, source: Source, attempts: list[Attempt]) -> Value:
        possible: list[tuple[Reader, Value]] = []
        for attempt in attempts:
            trial = reader.trial()
            value = attempt(trial, source)
            if not trial.problems:
                possible.append((trial, value))
                if trial.is_sure:
                    break
        if not possible:
            return reader.refuse(source, f"one of the forms of `{self._adt.name}`", self._symbol)
        trial, value = possible[-1]
        reader.adopt(trial)
        return value if len(possible) == 1 else self._symbol

    def _read_tagged(self, reader: Reader, source: Source) -> Value:
        if not self._tag:
            return self._read_external(reader, source)
        if not isinstance(source.data, dict | list):
            return reader.refuse(source, "an object", self._symbol)
        if isinstance(source.data, list):
            return self._read_from_list(reader, source)
        content = self._outer.get("content")
        if content is None:
            return self._read_internal(reader, source)
        problems = len(reader.problems)
        value = self._read_adjacent(reader, source, content)
        if source.leftovers and len(reader.problems) > problems:
            source.leftovers.is_known = False  # it may have stopped before it took both members
        return value

    def _read_external(self, reader: Reader, source: Source) -> Value:
        """`"Gelu"`, or `{"Moe": {…}}`."""
        if not isinstance(source.data, dict):
            return self._read_name(reader, source)
        if source.format == "yaml" and not source.is_buffered:  # serde_yaml 0.8 takes a map, and 0.9 does not
            reader.doubt(source)
        pairs = source.pairs if source.leftovers is None else self._first_naming_a_variant(source)
        if pairs is None:
            return reader.unread(source, self._symbol)
        variant = self._named(pairs[0][0]) if len(pairs) == 1 else None
        if variant is None:
            return self._refuse_name(reader, source)
        content, fields = source.member(*pairs[0]), self._fields(reader, variant)
        reader.used.add(content.trail)
        if variant.attributes.custom_reader:
            return reader.unread(content, self._symbol)
        return fields.read(content, takes_list=source.value_order is None or source.is_buffered)

    def _first_naming_a_variant(self, source: Source) -> Pairs | None:
        """A flattened enum uses up that member. None if it is not known which is first."""
        assert source.leftovers
        names = {name for variant in self._tagged for name in variant.names}
        naming = [pair for pair in source.leftovers.pairs if pair[0] in names]
        if len(naming) > 1 and source.format == "toml":
            return None
        source.leftovers.pairs = [pair for pair in source.leftovers.pairs if not naming or pair is not naming[0]]
        return naming[:1]

    def _read_name(self, reader: Reader, source: Source) -> Value:
        variant = self._named(source.data)
        if variant is None:
            return self._refuse_name(reader, source)
        fields = self._fields(reader, variant)
        if variant.attributes.custom_reader or fields.may_be_unit:
            return reader.unread(source, self._symbol)
        if fields.style != "unit":
            return reader.refuse(source, f"an object with the key `{source.data}`", self._symbol)
        return fields.built()

    def _read_internal(self, reader: Reader, source: Source) -> Value:
        """`{"type": "Moe", …}`."""
        variant = self._by_tag(reader, source, source.pairs)
        if variant is None:
            return self._symbol
        others = object_of([pair for pair in source.pairs if pair[0] != self._tag])
        return self._read_beside_tag(variant, reader, source.holding(others).buffered())

    def _read_beside_tag(self, variant: _Variant, reader: Reader, source: Source) -> Value:
        fields = self._fields(reader, variant)
        if variant.attributes.custom_reader:
            return reader.unread(source, self._symbol)
        if fields.style != "unit":
            return fields.read(source)
        if isinstance(source.data, list) and source.data:
            return reader.complain(f"{source.subject} has items after its tag, but must have none", self._symbol)
        return fields.built()

    def _read_adjacent(self, reader: Reader, source: Source, key: str) -> Value:
        """`{"t": "Moe", "c": {…}}`."""
        pairs = source.claim((self._tag, key))
        keys = [name for name, _ in pairs]
        for name in keys if "deny_unknown_fields" in self._outer else ():
            if name not in (self._tag, key):
                return reader.complain(f"`{self._adt.name}` denies the unknown field `{name}`", self._symbol)
        if keys.count(key) > 1:
            return reader.complain(f"{source.subject} has the field `{key}` twice", self._symbol)
        variant = self._by_tag(reader, source, pairs)
        if variant is None:
            return self._symbol
        if key not in keys:
            fields = self._fields(reader, variant)
            return fields.built() if fields.style == "unit" else self._read_bare(variant, reader, source.absent(key))
        content = source.member(key, source.data[key])
        is_before_the_tag = keys.index(key) < keys.index(self._tag)
        return self._read_bare(variant, reader, content.buffered() if is_before_the_tag else content)

    def _read_from_list(self, reader: Reader, source: Source) -> Value:
        """`["Moe", …]`, which serde takes for a tag and its content."""
        data, is_adjacent = source.data, "content" in self._outer
        if source.format != "json":
            return reader.unread(source, self._symbol)
        variant = self._identified(source.item(0)) if data else None
        if variant is None or (is_adjacent and len(data) != 2):
            return reader.refuse(source, "an object", self._symbol)
        if is_adjacent:
            return self._read_bare(variant, reader, source.item(1))
        return self._read_beside_tag(variant, reader, source.holding(data[1:]).buffered())

    def _read_bare(self, variant: _Variant, reader: Reader, source: Source) -> Value:
        """The content alone, with no tag around it."""
        fields = self._fields(reader, variant)
        if variant.attributes.custom_reader:
            return reader.unread(source, self._symbol)
        if fields.style == "unit" and source.data is not None:
            return reader.refuse(source, "null", self._symbol)
        return fields.read(source, takes_list=False)

    def _by_tag(self, reader: Reader, source: Source, pairs: Pairs) -> _Variant | None:
        """With None, the reader has been told why."""
        tags = [source.member(*pair) for pair in pairs if pair[0] == self._tag]
        with reader.in_field(self._tag, name_of(self._adt), []):
            if not tags:
                reader.refuse(source.absent(self._tag), "a value", self._symbol)
            elif len(tags) > 1:
                reader.complain(f"{source.subject} has the field `{self._tag}` twice", self._symbol)
            elif variant := self._tagged_by(tags[0]):
                reader.used.add(tags[0].trail)
                return variant
            else:
                self._refuse_name(reader, tags[0])
        return None

    def _tagged_by(self, tag: Source) -> _Variant | None:
        """A tag beside its content is read as an enum of plain names, which may be written `{"Moe": null}`."""
        if "content" not in self._outer:
            return self._identified(tag)
        if isinstance(tag.data, dict) and len(tag.pairs) == 1:
            [(name, unit)] = tag.pairs
            return self._named(name) if unit is None or (unit == {} and tag.buffer == "owned") else None
        return self._named(tag.data)

    def _identified(self, tag: Source) -> _Variant | None:
        """By its name or, in serde's buffer, by its number."""
        if type(tag.data) is int and tag.data >= 0 and tag.is_buffered:
            return self._tagged[tag.data] if tag.data < len(self._tagged) else self._other
        return self._named(tag.data)

    @property
    def _other(self) -> _Variant | None:
        return next((variant for variant in self._tagged if "other" in variant.attributes), None)

    def _named(self, name: object) -> _Variant | None:
        if not isinstance(name, str):
            return None
        return next((variant for variant in self._tagged if name in variant.names), self._other)

    def _refuse_name(self, reader: Reader, source: Source) -> Value:
        if may_be_text(source):
            return reader.unread(source, self._symbol)
        known = ", ".join(f"`{variant.names[0]}`" for variant in self._tagged[:_MAX_NAMES_LISTED])
        if source.leftovers:
            return reader.complain(f"{source.subject} has none of the fields {known}", self._symbol)
        return reader.refuse(source, f"one of {known}", self._symbol)

    def _fields(self, reader: Reader, variant: _Variant) -> Fields:
        case = variant.attributes.get("rename_all") or self._outer.get("rename_all_fields")
        return Fields(reader, self._declared, variant.declaration, self._outer, case, self._symbol)

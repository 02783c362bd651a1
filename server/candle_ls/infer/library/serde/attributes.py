"""What `#[serde(…)]` says about a type, a variant or a field."""

import re
from collections.abc import Iterator
from itertools import takewhile

from ....project import cfg
from ....project.definitions import Adt
from ....syntax.declarations import FieldDecl, VariantDecl
from ....syntax.tokens import Meta, parse_attribute

# Those that are modelled, and those that change nothing about reading.
_OF_TYPES = {"rename", "rename_all", "rename_all_fields", "deny_unknown_fields", "tag", "content", "untagged"}
_OF_TYPES |= {"default", "transparent", "from", "try_from", "into", "bound", "crate", "expecting"}
_OF_MEMBERS = {"rename", "alias", "skip", "skip_deserializing", "with", "deserialize_with"}
_OF_MEMBERS |= {"skip_serializing", "serialize_with", "bound", "borrow"}
_OF_VARIANTS = _OF_MEMBERS | {"rename_all", "other", "untagged"}
_OF_FIELDS = _OF_MEMBERS | {"default", "flatten", "skip_serializing_if"}
# What may stand above the derive. `serde_as` and `serde_inline_default` change only the fields that name them.
_HARMLESS = {"", "derive", "serde", "doc", "cfg", "repr", "non_exhaustive", "must_use", "deprecated", "skip"}
_HARMLESS |= {"allow", "expect", "warn", "deny", "forbid", "pyclass", "pyo3", "wasm_bindgen", "napi"}
_HARMLESS |= {"serde_as", "serde_inline_default", "skip_serializing_none"}
_INLINE_DEFAULT = b"#[serde_inline_default("
_AS_OPTION = re.compile(rb'#\[serde_as\(\s*(deserialize_)?as\s*=\s*"Option<[^"]*"\s*\)')  # which adds a default


class Attributes:
    """Where `is_modelled` is false, nothing is known of how the item is read."""

    def __init__(self, adt: Adt, written: tuple[bytes, ...], known: set[str], is_rewritten: bool) -> None:
        self._metas = [meta for outer in cfg.metas(written, "serde", adt.module.crate.features) for meta in outer.args]
        self._written = written
        self.is_modelled = not is_rewritten and all(meta.name in known for meta in self._metas if meta.name)

    @staticmethod
    def of_type(adt: Adt) -> "Attributes":
        """An attribute macro can change what the derive sees only if it stands above it."""
        above = takewhile(lambda attribute: b"Deserialize" not in attribute, adt.item.attributes)
        is_rewritten = any(
            name not in _HARMLESS for attribute in above for name in _names_in(parse_attribute(attribute))
        )
        return Attributes(adt, adt.item.attributes, _OF_TYPES, is_rewritten)

    @staticmethod
    def of_variant(adt: Adt, variant: VariantDecl) -> "Attributes":
        may_be_absent = adt.module.presence(variant.attributes) is not True
        return Attributes(adt, variant.attributes, _OF_VARIANTS, may_be_absent or _has_extension(variant.attributes))

    @staticmethod
    def of_field(adt: Adt, field: FieldDecl) -> "Attributes":
        return Attributes(adt, field.attributes, _OF_FIELDS, _has_extension(field.attributes))

    def __contains__(self, name: str) -> bool:
        return any(meta.name == name for meta in self._metas)

    def all(self, name: str) -> list[str]:
        return [value for meta in self._metas if meta.name == name and (value := _for_reading(meta)) is not None]

    def get(self, name: str) -> str | None:
        return next(iter(self.all(name)), None)

    @property
    def is_skipped(self) -> bool:
        return "skip" in self or "skip_deserializing" in self

    @property
    def has_inline_default(self) -> bool:
        """Its expression is not evaluated."""
        return any(attribute.startswith(_INLINE_DEFAULT) for attribute in self._written)

    @property
    def makes_optional(self) -> bool:
        return any(map(_AS_OPTION.match, self._written))

    @property
    def custom_reader(self) -> str | None:
        """The path of the function that reads it."""
        module = self.get("with")
        return f"{module}::deserialize" if module else self.get("deserialize_with")

    def names(self, own: str, style: str | None, is_variant: bool = False) -> list[str]:
        """Every name that serde takes for it, the main one first."""
        renamed = self.get("rename")
        return [_styled(own, style, is_variant) if renamed is None else renamed, *self.all("alias")]


def _names_in(meta: Meta) -> Iterator[str]:
    if meta.name == "cfg_attr":
        for inner in meta.args[1:]:
            yield from _names_in(inner)
    else:
        yield meta.name


def _has_extension(written: tuple[bytes, ...]) -> bool:
    """Such as `#[serde_as(…)]`."""
    others = (attribute for attribute in written if not attribute.startswith(_INLINE_DEFAULT))
    names = (name for attribute in others if b"serde_" in attribute for name in _names_in(parse_attribute(attribute)))
    return any(name.startswith("serde_") for name in names)


def _for_reading(meta: Meta) -> str | None:
    return next((inner.value for inner in meta.args if inner.name == "deserialize"), meta.value)


def _styled(name: str, style: str | None, is_variant: bool) -> str:
    """serde_derive's `case.rs`."""
    snake = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower() if is_variant else name
    pascal = name if is_variant else "".join(word[:1].upper() + word[1:] for word in name.split("_"))
    return {
        "lowercase": name.lower() if is_variant else name,
        "UPPERCASE": name.upper(),
        "PascalCase": pascal,
        "camelCase": pascal[:1].lower() + pascal[1:],
        "snake_case": snake,
        "SCREAMING_SNAKE_CASE": snake.upper(),
        "kebab-case": snake.replace("_", "-"),
        "SCREAMING-KEBAB-CASE": snake.upper().replace("_", "-"),
    }.get(style or "", name)

"""What a name can stand for."""

import logging
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ..syntax import declarations, ir
from ..syntax.declarations import INFERRED, AdtDecl, FieldDecl, Generic, ImplDecl, Segments, Signature, VariantDecl
from ..syntax.lower import lower_body
from ..syntax.outline import Item
from . import cfg
from .files import File

if TYPE_CHECKING:
    from .modules import Module

_log = logging.getLogger(__name__)


class External(NamedTuple):
    """Something in a crate whose source is not followed, or in the prelude."""

    path: Segments


class Place(NamedTuple):
    file: File
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.file.lines.line_of(self.start) + 1


class Position(NamedTuple):
    """In a function. A keystroke leaves those on other lines as they were, and with them the values that hold one."""

    code: "Code"
    line: int
    column: int

    @staticmethod
    def at(code: "Code", offset: int) -> "Position":
        before = code.item.text[:offset]
        return Position(code, before.count(b"\n"), offset - before.rfind(b"\n") - 1)

    @property
    def offset(self) -> int:
        lines_above = self.code.item.text.split(b"\n")[: self.line]
        return sum(map(len, lines_above)) + self.line + self.column


class Declared:
    def __init__(self, item: Item, module: "Module", owner: "Impl | Trait | None" = None) -> None:
        self.item = item
        self.name = item.name
        self.module = module
        self.owner = owner

    def place(self, start: int, end: int) -> Place:
        """Offsets count from the item's start. What a macro made stands at its invocation."""
        if self.module.invocation:
            return self.module.invocation.place(0, len(self.module.invocation.item.head))
        start, end = self.item.start + start, self.item.start + end
        return self.module.function.place(start, end) if self.module.function else Place(self.module.file, start, end)

    @property
    def span(self) -> range:
        """In its file. What a macro made has none."""
        _, start, end = self.place(0, self.item.end - self.item.start)
        return range(0) if self.module.invocation else range(start, end + 1)

    @cached_property
    def enabled(self) -> bool:
        """Whether it may be in the build."""
        return self.module.enabled(self.item.attributes) and (self.owner is None or self.owner.enabled)

    @cached_property
    def in_tests(self) -> bool:
        return (
            self.module.in_tests or cfg.is_for_tests(self.item.attributes) or bool(self.owner and self.owner.in_tests)
        )


class Code(Declared):
    """A function or a constant."""

    def __init__(self, item: Item, module: "Module", owner: "Impl | Trait | None" = None) -> None:
        super().__init__(item, module, owner)
        self.forget_body()

    def forget_body(self) -> None:
        self._body: ir.Body | None = None
        self._scopes: dict[int, Module] = {-1: self.module}

    @property
    def body(self) -> ir.Body:
        if self._body is None:
            self._body = self.item.lowered or self._lower()
        return self._body

    def _lower(self) -> ir.Body:
        try:
            body = lower_body(self.item, self.module)
        except Exception as fault:
            _log.exception("fault in %s", self.name)
            reason = f"code on which candle-ls failed with {type(fault).__name__}; please report it"
            slots = list(range(len(self.signature.parameters) if isinstance(self, Function) else 0))
            parameters: list[ir.Pattern] = [ir.Bind(slot, "") for slot in slots]
            return ir.Body(parameters, ir.Opaque(0, 1, reason, slots), [""] * len(slots))
        self.item.lowered = None if body.contextual else body
        return body

    def scope(self, number: int) -> "Module":
        if number not in self._scopes:
            block = self.body.scopes[number]
            self._scopes[number] = self.scope(block.parent).block(block.items, self)
        return self._scopes[number]

    @property
    def type_parameters(self) -> tuple[Generic, ...]:
        """Those of its `impl`, and then its own."""
        return self.owner.generics if self.owner else ()

    @cached_property
    def short_name(self) -> str:
        return f"{self.owner.label}::{self.name}" if self.owner else self.name

    @cached_property
    def path(self) -> Segments:
        """From the crate's name."""
        return (*self.module.path, *self.short_name.split("::"))


class Function(Code):
    @property
    def type_parameters(self) -> tuple[Generic, ...]:
        return (*super().type_parameters, *self.signature.generics)

    @cached_property
    def signature(self) -> Signature:
        written = declarations.signature(self.item.head)
        if b"cfg" not in self.item.head:
            return written
        return written._replace(parameters=tuple(p for p in written.parameters if self.module.enabled(p.attributes)))


class Constant(Code):
    pass


class Alias(Declared):
    pass


class Adt(Declared):
    """A struct or an enum."""

    @cached_property
    def declaration(self) -> AdtDecl:
        return declarations.adt(self.item.head)

    @cached_property
    def variants(self) -> dict[str, VariantDecl]:
        """A struct has one, with an empty name."""
        present = (variant for variant in self.declaration.variants if self.module.enabled(variant.attributes))
        return {variant.name: variant._replace(fields=self._fields(variant)) for variant in present}

    def _fields(self, variant: VariantDecl) -> tuple[FieldDecl, ...]:
        """A field under an undecided `cfg` has no known type, and may be absent from a config."""
        found: dict[str, FieldDecl] = {}
        for field in variant.fields:
            presence = self.module.presence(field.attributes)
            if presence is False:
                continue
            if field.name.isdigit():
                field = field._replace(name=str(len(found)))
            if presence is not True:
                field = field._replace(type=INFERRED, attributes=(b"#[serde(default)]",))
            found[field.name] = field
        return tuple(found.values())

    @cached_property
    def derives(self) -> frozenset[str]:
        lists = cfg.metas(self.item.attributes, "derive", self.module.crate.features)
        return frozenset(derived.name for meta in lists for derived in meta.args)


class Variant(NamedTuple):
    adt: Adt
    name: str


class _Container(Declared):
    @cached_property
    def members(self) -> dict[str, Function | Constant | Alias]:
        found: dict[str, Function | Constant | Alias] = {}
        for item in self.item.children or ():
            if item.kind in _MEMBERS and not (
                item.name in found and self.module.enabled(found[item.name].item.attributes)
            ):
                assert isinstance(self, Impl | Trait)
                found[item.name] = _MEMBERS[item.kind](item, self.module, self)
        return found


class Trait(_Container):
    generics: tuple[Generic, ...] = ()

    @property
    def label(self) -> str:
        return self.name


class Impl(_Container):
    @cached_property
    def declaration(self) -> ImplDecl:
        return declarations.impl(self.item.head)

    @property
    def generics(self) -> tuple[Generic, ...]:
        return self.declaration.generics

    @property
    def label(self) -> str:
        return self.declaration.target.path[-1]


_MEMBERS: dict[str, type[Function | Constant | Alias]] = {"fn": Function, "const": Constant, "type": Alias}

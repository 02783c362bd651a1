"""Types, signatures, structs, enums and imports, lowered from an item's text."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from .parser import attributed, first_part, name_of, parse, parts, text_of

Segments = tuple[str, ...]
MAX_TYPE_NESTING = 32
_CACHE = 16384


class TypeRef(NamedTuple):
    """References are transparent. A type with no path has one of the names below."""

    path: Segments
    args: "tuple[TypeRef, ...]" = ()
    mutable: bool = False  # behind `&mut`


TUPLE, SLICE, BOUNDS, FUNCTION = "(tuple)", "(slice)", "(bounds)", "(fn)"
INFERRED = TypeRef(("_",))
UNIT = TypeRef((TUPLE,))
SELF = TypeRef(("Self",))


class Generic(NamedTuple):
    name: str
    bounds: tuple[TypeRef, ...]


class Parameter(NamedTuple):
    name: str
    type: TypeRef
    start: int
    end: int
    attributes: tuple[bytes, ...] = ()


class Signature(NamedTuple):
    generics: tuple[Generic, ...]
    parameters: tuple[Parameter, ...]
    returns: TypeRef

    @property
    def is_method(self) -> bool:
        return bool(self.parameters) and self.parameters[0].name == "self"


class FieldDecl(NamedTuple):
    name: str  # a number in a tuple struct
    type: TypeRef
    attributes: tuple[bytes, ...]
    start: int


class VariantDecl(NamedTuple):
    name: str  # empty for a struct
    fields: tuple[FieldDecl, ...]
    attributes: tuple[bytes, ...] = ()
    discriminant: str = ""


class AdtDecl(NamedTuple):
    generics: tuple[Generic, ...]
    variants: tuple[VariantDecl, ...]


class ImplDecl(NamedTuple):
    generics: tuple[Generic, ...]
    target: TypeRef
    trait: TypeRef | None


class Import(NamedTuple):
    name: str  # `*` for a glob
    path: Segments  # starts with an empty segment after a leading `::`


def lower_type(node: Node | None, depth: int = 0) -> TypeRef:
    if node is None or depth > MAX_TYPE_NESTING:
        return INFERRED
    field = node.child_by_field_name
    match node.type:
        case "type_identifier" | "primitive_type" | "identifier" | "scoped_type_identifier" | "scoped_identifier":
            return TypeRef(lower_path(node))
        case "generic_type" | "generic_type_with_turbofish":
            return TypeRef(lower_path(field("type")), type_arguments(field("type_arguments"), depth + 1))
        case "reference_type":
            inner = lower_type(field("type"), depth + 1)
            return inner._replace(mutable=any(child.type == "mutable_specifier" for child in node.named_children))
        case "tuple_type" | "unit_type":
            items = tuple(lower_type(child, depth + 1) for child in parts(node))
            return items[0] if len(items) == 1 and "," not in text_of(node) else TypeRef((TUPLE,), items)
        case "array_type":
            length = (TypeRef((text_of(field("length")),)),) if field("length") else ()
            return TypeRef((SLICE,), (lower_type(field("element"), depth + 1), *length))
        case "dynamic_type" | "abstract_type":
            return lower_type(field("trait"), depth + 1)
        case "bounded_type":
            return TypeRef((BOUNDS,), type_arguments(node, depth + 1))
        case "function_type":
            return TypeRef((FUNCTION,), (lower_type(field("return_type"), depth + 1),))
        case "type_binding":
            return lower_type(field("type"), depth + 1)
        case "integer_literal" | "boolean_literal":
            return TypeRef((text_of(node),))
    return INFERRED


def type_arguments(node: Node | None, depth: int = 0) -> tuple[TypeRef, ...]:
    return tuple(lower_type(child, depth) for child in parts(node) if child.type != "lifetime")


def lower_path(node: Node | None) -> Segments:
    """Without generic arguments. `<T as Trait>::f` is `T::f`."""
    backwards = []
    while node is not None:
        kind = node.type
        if kind in ("scoped_identifier", "scoped_type_identifier"):
            backwards.append(name_of(node.child_by_field_name("name")))
            node = node.child_by_field_name("path")
            if node is None:
                backwards.append("")
        elif kind in ("generic_type", "generic_type_with_turbofish", "qualified_type", "bracketed_type"):
            node = first_part(node)
        else:
            backwards.append(name_of(node))
            break
    return tuple(reversed(backwards))


def _generics(item: Node) -> tuple[Generic, ...]:
    bounds: dict[str, tuple[TypeRef, ...]] = {}
    for parameter in parts(item.child_by_field_name("type_parameters")):
        if parameter.type != "lifetime_parameter":
            name = name_of(parameter.child_by_field_name("name"))
            bounds[name] = type_arguments(parameter.child_by_field_name("bounds"))
    for clause in item.named_children if bounds else ():
        for predicate in parts(clause) if clause.type == "where_clause" else ():
            if (name := text_of(predicate.child_by_field_name("left"))) in bounds:
                bounds[name] += type_arguments(predicate.child_by_field_name("bounds"))
    return tuple(Generic(*pair) for pair in bounds.items())


def _item_node(text: bytes) -> Node:
    root = parse(text).root_node
    return first_part(root) or root


@lru_cache(maxsize=_CACHE)
def signature(head: bytes) -> Signature:
    node = _item_node(head + b";")
    parameters = []
    for parameter, attributes in attributed(node.child_by_field_name("parameters")):
        if parameter.type == "self_parameter":
            text = text_of(parameter)
            declared = SELF._replace(mutable=text.startswith("&") and "mut" in text)
            parameters.append(Parameter("self", declared, parameter.start_byte, parameter.end_byte))
        else:
            name = name_of(parameter.child_by_field_name("pattern"))
            declared = lower_type(parameter.child_by_field_name("type"))
            parameters.append(Parameter(name, declared, parameter.start_byte, parameter.end_byte, attributes))
    returns = node.child_by_field_name("return_type")
    return Signature(_generics(node), tuple(parameters), lower_type(returns) if returns else UNIT)


@lru_cache(maxsize=_CACHE)
def adt(head: bytes) -> AdtDecl:
    node = _item_node(head)
    body = node.child_by_field_name("body")
    if node.type != "enum_item":
        return AdtDecl(_generics(node), (VariantDecl("", _fields(body)),))
    variants = [
        VariantDecl(
            name_of(variant.child_by_field_name("name")),
            _fields(variant.child_by_field_name("body")),
            attributes,
            text_of(variant.child_by_field_name("value")),
        )
        for variant, attributes in attributed(body)
    ]
    return AdtDecl(_generics(node), tuple(variants))


def _fields(body: Node | None) -> tuple[FieldDecl, ...]:
    fields: list[FieldDecl] = []
    carried: tuple[bytes, ...] = ()
    for node, attributes in attributed(body):
        if node.type == "visibility_modifier":
            carried = attributes
        elif name := node.type == "field_declaration" and node.child_by_field_name("name"):
            declared = lower_type(node.child_by_field_name("type"))
            fields.append(FieldDecl(name_of(name), declared, attributes, name.start_byte))
        else:
            fields.append(FieldDecl(str(len(fields)), lower_type(node), carried + attributes, node.start_byte))
            carried = ()
    return tuple(fields)


@lru_cache(maxsize=_CACHE)
def impl(head: bytes) -> ImplDecl:
    node = _item_node(head + b"{}")
    trait = node.child_by_field_name("trait")
    return ImplDecl(_generics(node), lower_type(node.child_by_field_name("type")), lower_type(trait) if trait else None)


@lru_cache(maxsize=_CACHE)
def declared_type(head: bytes) -> tuple[tuple[Generic, ...], TypeRef]:
    """The type of a constant, or the target of an alias."""
    node = _item_node(head)
    return _generics(node), lower_type(node.child_by_field_name("type"))


@lru_cache(maxsize=_CACHE)
def imports(head: bytes) -> tuple[Import, ...]:
    node = _item_node(head)
    if node.type == "extern_crate_declaration":
        name = name_of(node.child_by_field_name("name"))
        return (Import(name_of(node.child_by_field_name("alias")) or name, ("", name)),)
    return tuple(_imports(node.child_by_field_name("argument"), ()))


def _imports(node: Node | None, above: Segments) -> Iterator[Import]:
    if node is None or len(above) > MAX_TYPE_NESTING:
        return
    field = node.child_by_field_name
    if node.type == "use_list":
        for child in parts(node):
            yield from _imports(child, above)
    elif node.type == "scoped_use_list":
        yield from _imports(field("list"), above + (lower_path(field("path")) or ("",)))
    elif node.type == "use_wildcard":
        yield Import("*", above + lower_path(first_part(node)))
    elif path := above + lower_path(field("path") if node.type == "use_as_clause" else node):
        path = path[:-1] if path[-1] == "self" and len(path) > 1 else path
        yield Import(name_of(field("alias")) or path[-1], path)


def type_in(text: str) -> TypeRef:
    """A type that an attribute names in a string."""
    return declared_type(f"type T = {text};".encode())[1]

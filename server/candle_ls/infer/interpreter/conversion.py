"""What a declared type does to a value: it settles literals and pending calls, and applies `From` and `Default`."""

from collections.abc import Iterable

from attrs import evolve

from ...project.definitions import Adt, Code, Function
from ...syntax import ir
from ...syntax.declarations import BOUNDS, TUPLE
from .. import catalog
from ..domain.arithmetic import WIDE_ENOUGH, cast, condition_of, is_bool
from ..domain.joins import join
from ..domain.numbers import FLOATS, INTEGERS, Char, Float, is_int
from ..domain.rust_types import ANY, CELLS, MAPS, SETS, Type, head_of
from ..domain.symbols import HAS_REFS, UNSET, UNSETTLED, Scalar, Symbol
from ..domain.values import (
    Choice,
    FunctionRef,
    Json,
    Maybe,
    Pending,
    Range,
    Ref,
    Repeated,
    Seq,
    Shared,
    Struct,
    Table,
    Value,
    Values,
    carries_builder,
    flags_of,
    map_children,
    some,
)
from ..resolve.inference import may_be, receiver_type, type_of
from ..resolve.types import IS_COUNTED, is_actual, is_concrete
from .frame import Frame
from .overflows import note_operands
from .parts import dereferenced, instantiate
from .places import new_shared, unknown_from

_MAY_CHANGE = UNSETTLED | HAS_REFS  # a type also says whether a cell is inside an `Rc`
_MAX_DEFAULT_ARRAY = 32  # as in std
_DEFAULTS: dict[object, Value] = {
    **{name: kind(0) for name, kind in INTEGERS.items()},
    **{name: Float.of(0, name) for name in FLOATS},
    **{name: Table((), (), name in SETS, name.startswith("Hash")) for name in (*MAPS, *SETS)},
    "bool": False,
    "char": Char("\0"),
    "String": "",
    "Vec": Seq(()),
    "PhantomData": (),
    "serde_json::Value": Json(None),
    "candle_nn::Activation": Struct("candle_nn::Activation", "Gelu"),
}


def coerce(frame: Frame, node: ir.Located, value: Value, declared: Type | None) -> Value:
    """A parameter of type `impl Into<T>` is declared as `T`, so its conversion happens here too."""
    if declared is None or declared is ANY:
        return value
    head = declared.head
    if isinstance(value, Symbol):
        if value.type is None and value is not UNSET and head != "_":
            return instantiate(frame, value.typed(declared))
        if value.type is None or value.type.head == head or not isinstance(head, Adt):
            return value
    elif isinstance(value, Pending):
        return frame.evaluator.settle(frame, node, value, declared) if is_concrete(declared) else value
    elif isinstance(value, Choice):
        is_settled = not value.flags & UNSETTLED and not isinstance(head, Adt)
        return value if is_settled else frame.each_choice(value, lambda one: coerce(frame, node, one, declared))
    elif isinstance(value, Ref):
        return value
    elif isinstance(value, Struct) and value.kind is head:
        return _with_type_args(frame, node, value, declared) if declared.args else value
    elif isinstance(head, str):
        return _coerce_known(frame, node, value, declared)
    return _coerce_to_adt(frame, node, value, declared) if isinstance(head, Adt) else value


def _coerce_known(frame: Frame, node: ir.Located, value: Value, declared: Type) -> Value:
    head = declared.head
    if is_int(value) and (kind := INTEGERS.get(head)):
        if kind.bits < WIDE_ENOUGH:
            note_operands(frame, value, kind(0))
        return kind(value) if kind.holds(value) else frame.unknown(node, f"a number that no `{head}` holds", declared)
    if head in FLOATS and (isinstance(value, Float) or is_int(value)):
        return cast(value, str(head))
    if isinstance(value, Shared) and head in CELLS:
        return Shared(value.kind, value.place, declared.arg(1) == IS_COUNTED)
    if isinstance(value, Maybe):
        if head not in ("Option", "Result"):
            return value
        if value.present is False:
            return Maybe(False, UNSET, value.is_result, declared.arg(0))
        inner = coerce(frame, node, value.value, declared.arg(0))
        return value if inner is value.value else value.rebuild((inner,))
    if head == "Option":
        return some(coerce(frame, node, value, declared.arg(0)))
    if isinstance(value, tuple) and head == TUPLE and len(value) == len(declared.args):
        return tuple([coerce(frame, node, *pair) for pair in zip(value, declared.args, strict=True)])
    if isinstance(value, Range) and head == "Range" and value.item_type is None:
        return Range(value.start, value.end, declared.arg(0))
    if isinstance(value, (Seq, Repeated, Table)) and value.flags & _MAY_CHANGE and (head == "Vec" or head in MAPS):
        inner_type = declared.arg(1 if head in MAPS else 0)
        return map_children(value, lambda item: coerce(frame, node, item, inner_type))
    return value


def _with_type_args(frame: Frame, node: ir.Located, value: Struct, declared: Type) -> Struct:
    known = Type(value.kind, value.type_args)
    args = tuple(known.arg(n) or (arg if is_actual(arg) else None) for n, arg in enumerate(declared.args))
    if args == value.type_args or len(args) < len(value.type_args):
        return value
    fields = frame.evaluator.types.fields(Type(value.kind, args), value.variant).values()
    values = tuple(settled_as(frame, node, part, one) for part, one in zip(value.values, fields, strict=False))
    return evolve(value, values=values, type_args=args)


def settled_as(frame: Frame, node: ir.Located, value: Value, declared: Type | None) -> Value:
    """For a value that must have the type already: only its literals and pending calls change."""
    return coerce(frame, node, value, declared) if flags_of(value) & UNSETTLED else value


def _coerce_to_adt(frame: Frame, node: ir.Located, value: Value, declared: Type) -> Value:
    assert isinstance(declared.head, Adt)
    if (converted := convert(frame, node, value, declared)) is not None:
        return converted
    if (inner := dereferenced(frame, value)) is not None:
        return coerce(frame, node, inner, declared)
    if carries_builder(value):
        return value
    return unknown_from(frame, node, (value,), f"a conversion to `{declared.head.name}`", declared)


def settle_into(frame: Frame, node: ir.Located, pending: Pending, declared: Type) -> Value:
    def settle(source: Value) -> Value:
        converted = converted_value(frame, node, source, declared)
        if converted is not None:
            return converted
        return unknown_from(frame, node, (source,), "a conversion that is not followed", declared)

    return frame.each_choice(pending.source, settle)


def converted_value(frame: Frame, node: ir.Located, value: Value, target: Type) -> Value | None:
    """`From`, the user's or std's. The value is no choice."""
    source, head = head_of(type_of(value)), target.head
    if source == head:
        return coerce(frame, node, value, target)
    if isinstance(head, Adt) or isinstance(source, Adt):
        converted = convert(frame, node, value, target)
        return some(value) if converted is None and head == "Option" else converted
    if is_int(value) and head in INTEGERS and not INTEGERS[head].holds(value):
        return None
    if (head in INTEGERS or head in FLOATS) and isinstance(value, (int, Float, Symbol)):
        return cast_scalar(value, str(head))
    if head == "char" and is_int(value):
        return cast(value, "char")
    if isinstance(value, Char):
        return str.__str__(value) if head == "String" else cast(value, str(head))
    is_same = head in ("String", "Vec", "Option", TUPLE) or str(head).startswith("candle_")
    return coerce(frame, node, value, target) if is_same and not isinstance(value, Table) else None


def cast_scalar(value: Scalar, to: str) -> Value:
    if isinstance(value, Symbol) and is_bool(value):
        return join(condition_of(value), cast(1, to), cast(0, to))
    return cast(value, to)


def taking(frame: Frame, members: Iterable[Code], args: Values) -> list[Function]:
    """The functions whose parameters the arguments may have."""
    given = [receiver_type(arg) for arg in args]

    def takes(function: Function) -> bool:
        open_names = {BOUNDS, *(generic.name for generic in function.signature.generics)}
        triples = zip(function.signature.parameters, frame.evaluator.types.signature(function), given, strict=False)
        return all(written.type.path[0] in open_names or may_be(wanted, actual) for written, wanted, actual in triples)

    return [member for member in members if isinstance(member, Function) and takes(member)]


def convert(frame: Frame, node: ir.Located, value: Value, target: Type, name: str = "from") -> Value | None:
    """By the user's `From`, `TryFrom` or `Into` that takes this value."""
    members, source = frame.evaluator.members, receiver_type(value)
    found = members.find(target, name, frame.crate)
    is_inherent = len(found) == 1 and members.trait_of(found[0]) is None
    fitting = taking(frame, found, (value,)) if source or is_inherent else []
    owner = target
    if not fitting and source and isinstance(source.head, Adt) and name == "from":
        into, owner = taking(frame, members.find(source, "into", frame.crate), ()), source
        fitting = [function for function in into if frame.evaluator.types.result(function, ()) == target]
    if len(fitting) != 1:
        return None
    return frame.call(node, FunctionRef(fitting[0], members.generics_for(fitting[0], owner)), value)


def settle_default(frame: Frame, node: ir.Located, pending: Pending, declared: Type) -> Value:
    return default_of(frame, node, declared)


def default_of(frame: Frame, node: ir.Located, declared: Type | None) -> Value:
    if declared is None:
        return Pending("default")
    found = (
        _default_of_adt(frame, node, declared)
        if isinstance(declared.head, Adt)
        else _default_of_std(frame, node, declared)
    )
    if found is None and not is_concrete(declared) and not isinstance(declared.head, Adt):
        return Pending("default")
    return frame.unknown(node, "a default that is not known", declared) if found is None else found


def _default_of_std(frame: Frame, node: ir.Located, declared: Type) -> Value | None:
    head = str(declared.head)
    if head == "Vec" and (size := declared.arg(1)):
        is_small = size.constant is not None and size.constant <= _MAX_DEFAULT_ARRAY
        return (
            Seq(tuple(default_of(frame, node, declared.arg(0)) for _ in range(size.constant or 0)))
            if is_small
            else None
        )
    if head == "Option":
        return Maybe(False, UNSET, False, declared.arg(0))
    if head == TUPLE:
        return tuple(default_of(frame, node, part) for part in declared.args)
    if head in CELLS and not head.startswith("Once"):
        return new_shared(frame, head, default_of(frame, node, declared.arg(0)), declared.arg(1) == IS_COUNTED)
    if fields := catalog.CONFIGS.get(head):
        return Struct(head, "", tuple(fields), tuple(fields.values()))
    return _DEFAULTS.get(head)


def _default_of_adt(frame: Frame, node: ir.Located, declared: Type) -> Value | None:
    adt, members = declared.head, frame.evaluator.members
    assert isinstance(adt, Adt)
    if "Default" not in adt.derives:
        function = members.function(declared, "default", frame.crate, "Default")
        if function is None:
            return None
        return frame.call(node, FunctionRef(function, members.generics_for(function, declared)))
    for variant in adt.variants.values():
        if not variant.name or b"#[default]" in variant.attributes:
            fields = frame.evaluator.types.fields(declared, variant.name)
            values = tuple(default_of(frame, node, one) for one in fields.values())
            return Struct(adt, variant.name, tuple(fields), values, declared.args)
    return None

"""What a declared type does to a value: `Default`, `From`, and the types that inference would give."""

from ...project.definitions import Adt, Function
from ...syntax import ir
from ...syntax.declarations import TUPLE
from .. import catalog
from ..domain.arithmetic import INTEGER_BITS
from ..domain.structure import carries_builder, spread
from ..domain.values import F32, UNSET, Choice, Maybe, Pending, Seq, Struct, Sym, Table, Type, Value, some
from ..resolve.types import type_of
from . import calls
from .frame import Frame
from .symbols import realised

_DEFAULTS: dict[object, Value] = {**dict.fromkeys(INTEGER_BITS, 0), "f32": F32(0), "f64": 0.0, "bool": False}
_DEFAULTS |= {"String": "", "Vec": Seq(()), "HashMap": Table(()), "HashSet": Table((), True)}
_DEFAULTS["candle_nn::Activation"] = Struct("candle_nn::Activation", "Gelu", (), ())


def coerce(frame: Frame, node: ir.Located, value: Value, declared: Type | None) -> Value:
    """`into()` changes nothing where it is written. The conversion happens here, where the type is known."""
    if declared is None:
        return value
    kind, head = type(value), declared.head
    if kind is Sym:
        if value.type is None and value is not UNSET and head != "_":
            return realised(frame, value.typed(declared))
        if value.type is None or value.type.head == head or not isinstance(head, Adt):
            return value
    elif kind is Pending:
        return frame.evaluator.resolved(frame, node, value, declared)
    elif kind is Maybe and head in ("Option", "Result"):
        if value.present is False:
            return Maybe(False, UNSET, value.is_result, declared.arg(0))
        inner = coerce(frame, node, value.value, declared.arg(0))
        return value if inner is value.value else Maybe(value.present, inner, value.is_result)
    elif kind is Choice:
        return spread(lambda one: coerce(frame, node, one, declared), value) if isinstance(head, Adt) else value
    elif kind is tuple and head == TUPLE and len(value) == len(declared.args):
        return tuple(coerce(frame, node, *pair) for pair in zip(value, declared.args, strict=True))
    elif head == "Option":
        return some(value)
    elif head in ("f32", "f64") and kind in (int, float, F32):
        return F32(value) if head == "f32" else float(value)
    if not isinstance(head, Adt) or (kind is Struct and value.kind is head):
        return value
    if (converted := convert(frame, node, value, declared)) is not None:
        return converted
    if (inner := frame.evaluator.dereferenced(frame, value)) is not None:
        return coerce(frame, node, inner, declared)
    return value if carries_builder(value) else frame.unknown(node, f"a conversion to `{head.name}`", declared)


def convert(frame: Frame, node: ir.Located, value: Value, target: Type, name: str = "from") -> Value:
    """By the `From` or `TryFrom` that takes this value, or None."""
    members, types, source = frame.evaluator.members, frame.evaluator.types, type_of(value)
    found = [f for f in members.find(target.head, name, frame.code.module.crate) if isinstance(f, Function)]

    def takes(function: Function) -> bool:
        wanted = types.signature(function)[0]
        if wanted is None or source is None:
            return False
        return wanted.head in (source.head, "_") or (source.head in INTEGER_BITS and wanted.head in INTEGER_BITS)

    fitting = [function for function in found if takes(function)]
    if len(found) == 1 and not (found[0].owner and b" for " in found[0].owner.item.head):
        fitting = found  # an inherent function of that name
    if not fitting and source and isinstance(source.head, Adt) and name == "from":
        into = members.find(source.head, "into", frame.code.module.crate)
        fitting = [f for f in into if isinstance(f, Function) and types.signature(f)[-1] == target]
    if len(fitting) != 1:
        return None
    return calls.call_function(frame, node, fitting[0], (value,), members.generics_for(fitting[0], target))


def default_of(frame: Frame, node: ir.Located, declared: Type | None) -> Value:
    head = declared and declared.head
    if declared and head == "Vec" and (size := declared.arg(1)):
        count = int(str(size.head)) if str(size.head).isdigit() else None
        if count is not None and count <= 32:
            return Seq((default_of(frame, node, declared.arg(0)),) * count)
    elif declared and head == "Option":
        return Maybe(False, UNSET, False, declared.arg(0))
    elif head in _DEFAULTS:
        return _DEFAULTS[head]
    if isinstance(head, str) and (fields := catalog.CONFIGS.get(head)):
        return Struct(head, "", tuple(fields), tuple(fields.values()))
    if declared and head == TUPLE:
        return tuple(default_of(frame, node, part) for part in declared.args)
    if declared and isinstance(head, Adt):
        members = frame.evaluator.members
        for function in members.find(head, "default", frame.code.module.crate):
            if isinstance(function, Function):
                return calls.call_function(frame, node, function, (), members.generics_for(function, declared))
        for variant in head.variants.values() if "Default" in head.derives else ():
            if not variant.name or b"#[default]" in variant.attributes:
                types = frame.evaluator.types.fields(declared, variant.name)
                return Struct(
                    head, variant.name, tuple(types), tuple(default_of(frame, node, t) for t in types.values())
                )
    return frame.unknown(node, "a default that is not known", declared)

"""Runs the user's own parts of a reading: defaults, conversions and hand-written deserializers."""

from collections.abc import Callable

from ....project.definitions import Adt, Function
from ....syntax.declarations import TypeRef, type_in
from ...domain.comparison import as_maybe
from ...domain.rust_types import Type
from ...domain.symbols import Symbol, is_opaque
from ...domain.values import FunctionRef, Pending, Value
from ...interpreter.conversion import coerce, convert, default_of
from ...interpreter.frame import NOWHERE, Diverged, Frame
from ...resolve.inference import unify
from .attributes import Attributes
from .reader import Reader
from .source import Source

_STD_DEFAULTS = {("Vec", "new"), ("String", "new"), ("HashMap", "new"), ("BTreeMap", "new"), ("HashSet", "new")}


def custom_deserializer(frame: Frame, declared: Type) -> FunctionRef | None:
    members = frame.evaluator.members
    function = members.function(declared, "deserialize", frame.crate, "serde::Deserialize")
    return FunctionRef(function, members.generics_for(function, declared)) if function else None


def read_with_path(reader: Reader, source: Source, adt: Adt, path: str, symbol: Symbol) -> Value:
    """For `deserialize_with`."""
    function = _function(reader.frame, adt, _path_in(path), Type("Result", (symbol.type,)))
    return read_with(reader, source, function, symbol)


def read_with(reader: Reader, source: Source, function: FunctionRef | None, symbol: Symbol) -> Value:
    if function is None or source.leftovers:  # what it takes from the other flattened fields would not be seen
        return reader.unread(source, symbol)
    result = _run(reader.frame, lambda: reader.frame.call(NOWHERE, function, Pending("deserializer", source)))
    return _accepted(reader, source, result, function.function.short_name, symbol)


def read_converted(reader: Reader, source: Source, adt: Adt, attributes: Attributes, symbol: Symbol) -> Value:
    """For `from` and `try_from`."""
    frame, target = reader.frame, symbol.type
    assert target
    how = "from" if "from" in attributes else "try_from"
    problems = len(reader.problems)
    written = frame.evaluator.types.resolve(type_in(attributes.get(how) or "_"), adt.module, ())
    raw = reader.read(source, symbol.typed(written))
    if isinstance(raw, Symbol) or len(reader.problems) > problems:
        return reader.unread(source, symbol)
    result = _run(frame, lambda: convert(frame, NOWHERE, raw, target, how))
    if how == "try_from":
        return _accepted(reader, source, result, f"{adt.name}::try_from", symbol)
    return symbol if result is None or is_opaque(result) else result


def default_value(frame: Frame, adt: Adt, path: str | None, symbol: Symbol) -> Value:
    """For `default` and `default = "path"`."""
    written = _path_in(path or "Default::default")
    value: Value | None = None
    if function := _function(frame, adt, written, symbol.type):
        value = _run(frame, lambda: coerce(frame, NOWHERE, frame.call(NOWHERE, function), symbol.type))
    elif (len(written.path) > 1 and written.path[-1] == "default") or written.path[-2:] in _STD_DEFAULTS:
        value = _run(frame, lambda: default_of(frame, NOWHERE, symbol.type))
    return symbol if value is None or isinstance(value, Symbol | Pending) else value


def _path_in(text: str) -> TypeRef:
    """A function's path reads as a type's does, but for the turbofish."""
    return type_in(text.replace("::<", "<"))


def _function(frame: Frame, adt: Adt, written: TypeRef, returns: Type | None) -> FunctionRef | None:
    """Its type parameters are those that the path gives, and then those that its result shows."""
    members, path = frame.evaluator.members, written.path
    found, rest = (adt, path[1:]) if path[0] == "Self" else members.types.names.resolve(adt.module, path, True)
    if isinstance(found, Adt) and len(rest) == 1:
        found = members.function(Type(found), rest[0], adt.module.crate)
    if not isinstance(found, Function):
        return None
    names = [generic.name for generic in found.signature.generics]
    given = (frame.evaluator.types.resolve(arg, adt.module, ()) for arg in written.args)
    generics = {name: one for name, one in zip(names, given, strict=False) if one}
    unify(found.signature.returns, returns, names, generics)
    return FunctionRef(found, tuple(generics.items()))


def _run(frame: Frame, action: Callable[[], "Value | None"]) -> "Value | None":
    """None where it panics. The reading may be only a trial, so the panic does not end the path."""
    before = frame.snapshot()
    try:
        value = action()
    except Diverged:
        frame.restore(before)
        return None
    del frame.requirements[before.requirements :]
    return value


def _accepted(reader: Reader, source: Source, result: "Value | None", taker: str, symbol: Symbol) -> Value:
    if result is None:
        return reader.unread(source, symbol)
    maybe = as_maybe(result, True)
    if maybe.present is False:
        return reader.refuse(source, f"a value that `{taker}` accepts", symbol)
    if maybe.present is not True:
        reader.doubt(source)
    if is_opaque(maybe.value):
        return symbol
    value = coerce(reader.frame, NOWHERE, maybe.value, symbol.type)
    return symbol if isinstance(value, Pending) else value

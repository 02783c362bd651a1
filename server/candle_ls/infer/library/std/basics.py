"""Methods of every type, conversions, and the wrappers that change no value."""

from ....project.definitions import Adt
from ....syntax import ir
from ...domain.arithmetic import compare, is_bool
from ...domain.comparison import as_condition
from ...domain.conditions import negate
from ...domain.formatting import formatted
from ...domain.joins import map_choices
from ...domain.numbers import INTEGERS, is_int
from ...domain.rust_types import Type, head_of
from ...domain.symbols import HAS_REFS, Symbol, is_opaque
from ...domain.text import concat
from ...domain.values import (
    ERROR,
    NONE,
    UNIT,
    Builder,
    Maybe,
    Pending,
    Seq,
    Shared,
    Struct,
    Tensor,
    Value,
    flags_of,
    ok,
    some,
)
from ...interpreter.builtins import BuiltinCall
from ...interpreter.cloning import cloned
from ...interpreter.conversion import cast_scalar, coerce, convert, converted_value, default_of, settled_as
from ...interpreter.events import Failure
from ...interpreter.operators import equality, is_users
from ...interpreter.places import load, plain, store, uncounted
from ...interpreter.table import Builtins
from ...interpreter.writing import FORMATTER, displayed
from ...resolve.inference import type_of
from ...resolve.types import converted_slots

BUILTINS = Builtins()


@BUILTINS.method("any", "into_owned", takes="whole")
@BUILTINS.function("Arc::clone", "Rc::clone", takes="whole")
@BUILTINS.function("Cow::Borrowed", "Cow::Owned", "candle_core::Shape::from_dims", takes="whole")
@BUILTINS.function("Box::new", "Box::from", "Box::leak", "std::identity", "std::black_box", takes="references")
def _same(call: BuiltinCall, value: Value) -> Value:
    return value


@BUILTINS.method("any", "as_mut", "borrow_mut", "deref_mut", "as_mut_slice", takes="whole")
def _borrow(call: BuiltinCall, value: Value) -> Value | None:
    return None if is_users(value) and call.name == "deref_mut" else call.borrow(value)


@BUILTINS.function("Arc::new", "Rc::new", "Arc::from", "Rc::from", takes="references")
def _counted(call: BuiltinCall, value: Value) -> Value:
    return Shared(value.kind, value.place, is_counted=True) if isinstance(value, Shared) else value


@BUILTINS.method("any", "as_ref", "borrow", "deref", "as_deref", takes="whole")
def _behind_pointer(call: BuiltinCall, value: Value) -> Value:
    return uncounted(value)


@BUILTINS.method("any", "clone", "to_owned", takes="whole")
def _clone(call: BuiltinCall, value: Value) -> Value:
    return cloned(call.frame, call.node, value)


@BUILTINS.function("drop", "std::drop", "std::forget", takes="references")
def _drop(call: BuiltinCall, value: Value) -> Value:
    return UNIT


@BUILTINS.function("Some", "Option::Some", takes="references")
def _some(call: BuiltinCall, value: Value) -> Value:
    return some(settled_as(call.frame, call.node, value, call.generic or (call.owner and call.owner.arg(0))))


@BUILTINS.function("Ok", "Result::Ok", takes="references")
def _ok(call: BuiltinCall, value: Value) -> Value:
    return ok(settled_as(call.frame, call.node, value, call.generic))


@BUILTINS.function("Err", "Result::Err", takes="references")
def _error(call: BuiltinCall, value: Value) -> Value:
    call.frame.failure = Failure(call.node, "the code returns an error")
    return ERROR


@BUILTINS.function("std::exit")
def _exit(call: BuiltinCall, status: Value) -> None:
    if is_int(status) and status != 0:
        call.frame.fail(call.node, f"the program exits with {status}", panics=True)


@BUILTINS.function("*::default")
def _default(call: BuiltinCall) -> Value:
    return default_of(call.frame, call.node, call.expected if call.name == "Default::default" else call.owner)


@BUILTINS.method("any", "into", takes="whole")
@BUILTINS.function("From::from", takes="whole")
def _into(call: BuiltinCall, value: Value) -> Value:
    if isinstance(value, (Builder, Tensor, Pending)) or (isinstance(value, Symbol) and value.type is None):
        return value
    receiver = call.written.receiver if isinstance(call.written, ir.MethodCall) else None
    if isinstance(receiver, ir.Local) and receiver.slot in converted_slots(call.frame.code):
        return value
    return coerce(call.frame, call.node, Pending("into", value), call.expected)


@BUILTINS.function("*::from")
def _from(call: BuiltinCall, value: Value) -> Value | None:
    return call.owner and converted_value(call.frame, call.node, value, call.owner)


@BUILTINS.function("*::try_from")
def _try_from(call: BuiltinCall, value: Value) -> Value | None:
    return call.owner and _tried(call, value, call.owner)


@BUILTINS.method("any", "try_into")
def _try_into(call: BuiltinCall, value: Value) -> Value | None:
    if call.expected and (target := call.expected.arg(0)):
        return _tried(call, value, target)
    is_taken_to_fit = call.propagates and not is_users(value)
    return ok(Pending("into", value)) if is_taken_to_fit and not (is_int(value) and value < 0) else None


def _tried(call: BuiltinCall, value: Value, target: Type) -> Value | None:
    if isinstance(target.head, Adt) or is_users(value):
        return convert(call.frame, call.node, value, target, "try_from")
    kind, size = INTEGERS.get(target.head), target.arg(1)
    if kind and is_int(value):
        return ok(kind(value)) if kind.holds(value) else ERROR
    if kind and isinstance(value, Symbol) and not is_bool(value):
        source = INTEGERS.get(head_of(value.type))
        if source is None and is_opaque(value):
            return None
        may_be_negative = source is not None and source.least < kind.least
        return Maybe(not may_be_negative or compare(">=", value, kind.least), cast_scalar(value, kind.__name__), True)
    if isinstance(value, Seq) and size and size.constant is not None:
        return ok(value) if size.constant == len(value.items) else ERROR
    return None


@BUILTINS.function("std::take", "std::replace", "std::swap", takes="references")
def _exchange(call: BuiltinCall, place: Value, other: Value | None = None) -> Value:
    frame, old = call.frame, load(call.frame, place)
    if other is None:
        store(frame, place, default_of(frame, call.node, type_of(old)))
    elif call.name == "std::replace":
        store(frame, place, settled_as(frame, call.node, other, type_of(old)))
    else:
        store(frame, place, load(frame, other))
        store(frame, other, old)
        return UNIT
    return old


@BUILTINS.function("std::from_ref", takes="whole")
def _as_slice(call: BuiltinCall, value: Value) -> Value:
    return Seq((value,))


@BUILTINS.function("LazyLock::new", "LazyCell::new", "once_cell::Lazy::new")
def _lazy(call: BuiltinCall, make: Value) -> Value | None:
    return None if flags_of(make) & HAS_REFS else call.call(make)


@BUILTINS.method("any", "to_string", takes="whole")
def _to_string(call: BuiltinCall, value: Value) -> Value:
    return displayed(call.frame, value)


@BUILTINS.method(FORMATTER, "write_str", "write_fmt", "write_char", "pad")
def _write(call: BuiltinCall, formatter: Struct, text: Value) -> Value:
    written, spec = formatter.values
    piece = displayed(call.frame, text, str(spec) if call.name == "pad" else "")
    call.update(formatter.replace("text", map_choices(lambda *texts: concat(map(formatted, texts)), written, piece)))
    return ok(UNIT)


@BUILTINS.method("any", "fmt", takes="references")
@BUILTINS.function("Display::fmt", takes="references")
def _delegate(call: BuiltinCall, value: Value, formatter: Value) -> Value | None:
    frame, state = call.frame, plain(call.frame, formatter)
    is_display = call.name == "Display::fmt" or frame.evaluator.members.trait_of(frame.code) == "Display"
    if not is_display or not isinstance(state, Struct) or state.kind != FORMATTER:
        return None
    return frame.call_method(call.node, "write_str", formatter, displayed(frame, value, str(state.values[1])))


@BUILTINS.method("any", "eq", "ne", takes="whole")
def _compare(call: BuiltinCall, a: Value, b: Value) -> Value:
    are_equal = equality(call.frame, call.node, a, b)
    return are_equal if call.name == "eq" else negate(are_equal)


@BUILTINS.method("bool", "then")
def _then(call: BuiltinCall, condition: Value, make: Value) -> Value:
    return call.frame.branch(as_condition(condition), lambda: some(call.call(make)), lambda: NONE)


@BUILTINS.method("bool", "then_some", takes="references")
def _then_some(call: BuiltinCall, condition: Value, value: Value) -> Value:
    return Maybe(as_condition(condition), value)

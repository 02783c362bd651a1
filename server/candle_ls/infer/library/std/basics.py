"""Methods of every type, numbers, booleans, and the wrappers that change no value."""

from ....project.definitions import Adt
from ....syntax import ir
from ...domain.arithmetic import INTEGER_BITS, OPERATIONS, cast, compute
from ...domain.equality import as_condition, equals
from ...domain.logic import negate
from ...domain.structure import merge, spread
from ...domain.values import ERROR, NONE, Maybe, Pending, Seq, Sym, Value, ok, some
from ...interpreter.calls import call_value
from ...interpreter.conversion import convert, default_of
from ...interpreter.events import Failure
from ...interpreter.methods import displayed
from ...interpreter.places import assign
from ...interpreter.registry import Use, function, method
from ...resolve.types import type_of

_CHECKED = {"checked_add": "+", "checked_sub": "-", "checked_mul": "*", "checked_div": "/", "checked_rem": "%"}


@method("any", "clone", "to_owned", "into", "as_ref", "borrow", "deref", "as_deref", "into_owned", "cloned", "copied")
@function("Box::new", "Arc::new", "Rc::new", "Arc::from", "Box::from", "Box::leak", "Cow::Borrowed", "Cow::Owned")
@function("*::clone", "Into::into", "candle_core::Shape::from_dims", "std::identity", "std::black_box")
def _same(use: Use, value: Value) -> Value:
    return value


@function("drop", "std::drop", "std::forget")
def _drop(use: Use, value: Value) -> Value:
    return ()


@function("Some", "Option::Some")
def _some(use: Use, value: Value) -> Value:
    return some(value)


@function("Ok", "Result::Ok")
@method("any", "try_into")
def _ok(use: Use, value: Value) -> Value:
    return ok(value)


@function("Err", "Result::Err")
def _error(use: Use, value: Value) -> Value:
    use.frame.failure = Failure(use.node, "the code returns an error")
    return ERROR


@function("std::exit")
def _exit(use: Use, status: Value) -> Value:
    if type(status) is int and status != 0:
        use.frame.fail(use.node, f"the program exits with {status}", panics=True)
    return NotImplemented


@function("*::default")
def _default(use: Use) -> Value:
    return Pending("default") if use.name == "Default::default" else default_of(use.frame, use.node, use.owner)


@function("*::from", "*::try_from")
def _from(use: Use, value: Value) -> Value:
    name, head = use.name.rpartition("::")[2], use.owner and use.owner.head
    if use.owner and isinstance(head, Adt):
        converted = value if type_of(value) == use.owner else convert(use.frame, use.node, value, use.owner, name)
        return NotImplemented if converted is None else converted
    if head in (*INTEGER_BITS, "f32", "f64"):
        value = spread(cast_number, value, head)
    elif head not in ("String", "Vec", "From", "candle_core::Shape") and not str(head).endswith("NormConfig"):
        return NotImplemented
    return value if name == "from" else ok(value)


def cast_number(value: Value, to: str) -> Value:
    if type(value) is Sym and value.type and value.type.head == "bool":
        return merge(value, cast(1, to), cast(0, to))
    return cast(value, to)


@function("std::take", "std::replace", "std::swap")
def _exchange(use: Use, old: Value, new: Value = None) -> Value:
    if type(use.node) is not ir.Call:
        return NotImplemented
    places = use.node.args
    assign(use.frame, places[0], default_of(use.frame, use.node, type_of(old)) if new is None else new)
    if use.name == "std::swap":
        assign(use.frame, places[-1], old)
    return old


@function("std::from_ref")
def _as_slice(use: Use, value: Value) -> Value:
    return Seq((value,))


@method("any", "to_string")
def _to_string(use: Use, value: Value) -> Value:
    return displayed(use.frame, value)


@method("any", "eq", "ne")
def _compare(use: Use, a: Value, b: Value) -> Value:
    return equals(a, b) if use.name == "eq" else negate(equals(a, b))


@method("number", *(name for name in OPERATIONS if name.isidentifier()))
@function("std::min", "std::max")
def _arithmetic(use: Use, *numbers: Value) -> Value:
    if use.name in ("min", "max") and len(numbers) == 1:
        return NotImplemented  # an iterator's
    return spread(compute, use.name.rpartition("::")[2], *numbers)


@method("number", *_CHECKED)
def _checked(use: Use, a: Value, b: Value) -> Value:
    """Sizes are unsigned."""
    operator = _CHECKED[use.name]
    fits = as_condition(spread(compute, ">=", a, b)) if operator == "-" else operator in "+*" or negate(equals(b, 0))
    return NONE if fits is False else Maybe(fits, spread(compute, operator, a, b))


@method("bool", "then")
def _then(use: Use, condition: Value, make: Value) -> Value:
    return use.frame.branch(condition, lambda: some(call_value(use.frame, use.node, make, ())), lambda: NONE)


@method("bool", "then_some")
def _then_some(use: Use, condition: Value, value: Value) -> Value:
    return NONE if condition is False else Maybe(condition, value)

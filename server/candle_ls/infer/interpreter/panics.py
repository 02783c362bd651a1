"""Operations that may panic, where what is known does not decide it.

The evaluation goes on as if they had succeeded, so no key depends on them, but a bound model is not verified. Only a
doubt within a loader counts: a function with no builder hands its doubt to its caller, and what `main` does with its
arguments and its tokens reaches no loader.
"""

from ...syntax import ir
from ..domain.arithmetic import compare
from ..domain.conditions import Condition, conj
from ..domain.containers import length_of
from ..domain.display import as_scalar
from ..domain.documents import JSON_VALUE
from ..domain.rust_types import MAPS, head_of
from ..domain.symbols import Scalar, Symbol, Unknown, refuse_speculation
from ..domain.text import is_text
from ..domain.values import Choice, Json, Range, Repeated, Seq, Value, carries_builder
from .events import Doubt
from .frame import Frame

_INDEX = "it is not known whether an index is in bounds"
_TENSOR_SIZES = ("chunk", "dims", "elem_count")


def may_panic(frame: Frame, node: ir.Located, reason: str) -> None:
    """The reason is a clause."""
    if not frame.evaluator.world.is_bound:
        return
    key = frame.key
    if carries_builder((key.args or (), key.cells, key.closure or ())):
        frame.note(node, Doubt(reason))
    else:
        frame.doubt = reason


def panics_unless(frame: Frame, node: ir.Located, condition: Condition, reason: str) -> None:
    if frame.evaluator.world.is_bound and (condition := frame.simplify(condition)) is not True:
        refuse_speculation(condition)
        may_panic(frame, node, reason)


def check_index(frame: Frame, node: ir.Located, base: Value, key: Value) -> None:
    """For `base[key]`, where the base is none of the user's types."""
    if isinstance(base, (Seq, Repeated, str)) and (fault := _known_fault(base, key)):
        may_panic(frame, node, fault)  # the path that leads here may depend on something that is not known
        frame.fail(node, fault, panics=True)
    if not frame.evaluator.world.is_bound:
        return
    if isinstance(base, Choice):
        frame.each_choice(base, lambda one: _checked(frame, node, one, key))
    elif isinstance(key, Choice):
        frame.each_choice(key, lambda one: _checked(frame, node, base, one))
    elif not _is_sized_by_a_tensor(length_of(base)):
        panics_unless(frame, node, _is_in_bounds(base, key), _INDEX)


def _checked(frame: Frame, node: ir.Located, base: Value, key: Value) -> Value:
    check_index(frame, node, base, key)
    return ()


def _is_sized_by_a_tensor(length: Scalar) -> bool:
    """Work on tensors is taken to succeed where their shapes are not followed."""
    if isinstance(length, Unknown):
        return length.is_call and length.reason in _TENSOR_SIZES
    return isinstance(length, Symbol) and any(map(_is_sized_by_a_tensor, length.parts))


def _known_fault(base: Seq | Repeated | str, key: Value) -> str | None:
    length = len(base.encode()) if isinstance(base, str) else length_of(base)
    if not isinstance(length, int):
        return None
    if not isinstance(key, Range):
        is_past_the_end = isinstance(key, int) and key >= length
        return f"the index is {key}, but the list has a length of {length}" if is_past_the_end else None
    ends = [end for end in (key.start, key.end) if isinstance(end, int)]
    if ends and max(ends) > length:
        return f"the index is {max(ends)}, but the list has a length of {length}"
    if ends != sorted(ends):
        return f"the slice starts at {ends[0]}, but ends at {ends[1]}"
    if isinstance(base, str) and not all(_is_boundary(base.encode(), end) for end in ends):
        return "the slice cuts a character in two"
    return None


def _is_boundary(text: bytes, offset: int) -> bool:
    return offset == len(text) or text[offset] & 0xC0 != 0x80


def _is_in_bounds(base: Value, key: Value) -> Condition:
    """False where there is no condition that says so."""
    head = head_of(base.type) if isinstance(base, Symbol) else None
    if isinstance(base, Json) or head == JSON_VALUE:
        return True  # what is absent is null
    if not isinstance(key, Range):
        return head not in MAPS and not is_text(key) and compare("<", as_scalar(key), length_of(base))
    if key.start == 0 and key.end is None:
        return True
    if is_text(base):
        refuse_speculation(base, key.start, key.end)
        return isinstance(base, str) and isinstance(key.start, int) and not isinstance(key.end, Symbol)
    end = length_of(base) if key.end is None else key.end
    return conj([key.start == 0 or compare("<=", key.start, end), compare("<=", end, length_of(base))])

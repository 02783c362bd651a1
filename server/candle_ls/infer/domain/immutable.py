"""The base and the decorator of the evaluator's values."""

from operator import attrgetter
from typing import Any, TypeVar, cast, dataclass_transform

import attrs

# Each method that attrs need not generate shortens the start of the command.
_define = attrs.define(
    eq=False,
    on_setattr=attrs.setters.NO_OP,
    weakref_slot=False,
    repr=False,
    getstate_setstate=False,
)


@attrs.define(eq=False, repr=False, weakref_slot=False, getstate_setstate=False)
class Immutable:
    _hash: int | None = attrs.field(default=None, init=False, eq=False)  # once it is asked for


T = TypeVar("T", bound=Immutable)


@dataclass_transform(field_specifiers=(attrs.field,))
def immutable(cls: type[T]) -> type[T]:
    """Compared by its fields, and hashed once. It is not frozen, since that would double the cost of making one.

    The fields are compared as a tuple, which skips a part that both values share. The `==` of attrs would walk it.
    """
    defined: Any = _define(cls)
    compared = attrgetter("__class__", *(field.name for field in attrs.fields(defined) if field.eq))

    def equals(self: T, other: object) -> bool:
        return self is other or (type(other) is defined and compared(self) == compared(other))

    def hashed(self: T) -> int:
        if self._hash is None:
            self._hash = hash(compared(self))
        return self._hash

    defined.__eq__, defined.__hash__ = equals, hashed
    return cast(type[T], defined)

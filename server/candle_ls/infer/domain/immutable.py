"""The decorator of the evaluator's values."""

from typing import TypeVar, dataclass_transform

import attrs

T = TypeVar("T")
# Each method that attrs need not generate shortens the start of the command.
_define = attrs.define(
    unsafe_hash=True,
    cache_hash=True,
    on_setattr=attrs.setters.NO_OP,
    weakref_slot=False,
    repr=False,
    getstate_setstate=False,
)


@dataclass_transform(field_specifiers=(attrs.field,))
def immutable(cls: type[T]) -> type[T]:
    """Compared by its fields, and hashed once. It is not frozen, since that would double the cost of making one."""
    return _define(cls)

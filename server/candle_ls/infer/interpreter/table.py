"""The table in which the library signs up its built-in functions and methods."""

from collections.abc import Callable, Iterable
from inspect import CO_VARARGS
from typing import Literal, NamedTuple, TypeVar

from ..domain.values import Value

FUNCTION = "function"  # the family of what has no receiver
_ANY_NUMBER = 100

Handler = TypeVar("Handler", bound=Callable[..., Value | None])
# How arguments arrive: one alternative of a choice at a time, whole, or as they are with their references.
Takes = Literal["each", "whole", "references"]


class Builtin(NamedTuple):
    """A handler takes the call, any receiver and the arguments. It gives None where it has no exact answer."""

    handler: Callable[..., Value | None]
    arity: range
    takes: Takes


class Builtins(dict[tuple[str, str], Builtin]):
    """By family and name."""

    def function(self, *names: str, takes: Takes = "each") -> Callable[[Handler], Handler]:
        """A name is canonical, or `*::name` for that function of any type."""
        return self.method(FUNCTION, *names, takes=takes)

    def method(self, families: str, *names: str, takes: Takes = "each") -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            code = handler.__code__
            most = code.co_argcount - 1
            least = most - len(handler.__defaults__ or ())
            builtin = Builtin(handler, range(least, _ANY_NUMBER if code.co_flags & CO_VARARGS else most + 1), takes)
            self.add(((family, name), builtin) for family in families.split() for name in names)
            return handler

        return register

    def add(self, entries: Iterable[tuple[tuple[str, str], Builtin]]) -> None:
        for key, builtin in entries:
            if key in self:
                raise ValueError(f"there are two built-ins for {key}")
            self[key] = builtin

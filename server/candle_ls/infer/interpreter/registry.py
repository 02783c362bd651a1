"""Where the models of std, serde and candle sign up."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import CO_VARARGS
from typing import NamedTuple, TypeVar

from ...syntax import ir
from ..domain.values import Sym, Type, Value
from .frame import Frame
from .places import assign

Handler = TypeVar("Handler", bound=Callable[..., Value])


@dataclass(slots=True)
class Use:
    """One call, as a model sees it."""

    frame: Frame
    node: ir.Located
    name: str
    generics: tuple[Type | None, ...] = ()
    owner: Type | None = None  # the type in front of an associated function

    def update(self, value: Value) -> None:
        """Changes the receiver."""
        if type(self.node) is ir.MethodCall:
            assign(self.frame, self.node.receiver, value)

    def unknown(self, declared: Type | None = None) -> Sym:
        return self.frame.unknown(self.node, f"the result of `{self.name}`", declared)

    @property
    def generic(self) -> Type | None:
        return self.generics[0] if self.generics else None


class Model(NamedTuple):
    """A handler takes the Use, any receiver and the arguments. It may decline with NotImplemented."""

    handler: Callable[..., Value]
    arity: range

    def apply(self, use: Use, args: tuple[Value, ...]) -> Value:
        return self.handler(use, *args) if len(args) in self.arity else NotImplemented


FUNCTIONS: dict[str, Model] = {}
METHODS: dict[tuple[str, str], Model] = {}  # by the receiver's family and the name


def _model(handler: Callable[..., Value]) -> Model:
    most = handler.__code__.co_argcount - 1
    least = most - len(handler.__defaults__ or ())
    return Model(handler, range(least, 100 if handler.__code__.co_flags & CO_VARARGS else most + 1))


def function(*names: str) -> Callable[[Handler], Handler]:
    """A name is canonical, or `*::name` for that function of any type."""

    def register(handler: Handler) -> Handler:
        FUNCTIONS.update(dict.fromkeys(names, _model(handler)))
        return handler

    return register


def method(families: str, *names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        METHODS.update({(family, name): _model(handler) for family in families.split() for name in names})
        return handler

    return register

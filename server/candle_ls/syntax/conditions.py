"""Code under a `#[cfg]` that cannot be decided becomes code under a condition."""

from typing import TYPE_CHECKING

from . import ir
from .hygiene import Name
from .tokens import Meta

if TYPE_CHECKING:
    from .lower import Lowerer

Presence = bool | Meta  # a predicate stands for "if this holds", and has only undecided options in it


def describe(predicate: Meta) -> str:
    return f"`cfg({_written(predicate)})`, which a build script may set"


def _written(predicate: Meta) -> str:
    if predicate.args:
        return f"{predicate.name}({', '.join(map(_written, predicate.args))})"
    return predicate.name if predicate.value is None else f'{predicate.name} = "{predicate.value}"'


class Conditions:
    """All uses of an option in one function share one node, and so one unknown value."""

    def __init__(self) -> None:
        self._options: dict[Meta, ir.Opaque] = {}

    def holds(self, presence: Presence, span: tuple[int, int]) -> ir.Expr:
        if isinstance(presence, bool):
            return ir.Const(presence)
        if not presence.args:
            return self._option(presence, span)
        joined, *others = (self.holds(inner, span) for inner in presence.args)
        if presence.name == "not":
            return ir.Unary("!", joined)
        for other in others:
            joined = ir.Binary(*span, "&&" if presence.name == "all" else "||", joined, other)
        return joined

    def _option(self, option: Meta, span: tuple[int, int]) -> ir.Opaque:
        if option not in self._options:
            self._options[option] = ir.Opaque(*span, describe(option), [])
        return self._options[option]

    def statement(
        self, lowerer: "Lowerer", predicate: Meta, lowered: ir.Expr, span: tuple[int, int], before: dict[Name, int]
    ) -> ir.Expr:
        """Without the statement, the names that it declares mean what they did `before`."""
        reason = describe(predicate)
        otherwise: list[ir.Expr] = []
        for name, slot in lowerer.locals.items():
            shadowed = before.get(name)
            if shadowed == slot:
                continue
            value: ir.Expr = ir.Opaque(*span, reason, [])
            if shadowed is not None:
                value = lowerer.use(shadowed)
            otherwise.append(ir.Assign(ir.Local(slot), value))
            if shadowed in lowerer.body.mutable:  # it misses the writes that go to its copy
                otherwise.append(lowerer.unknown(span, reason, [shadowed]))
        return ir.If(self.holds(predicate, span), ir.Block([lowered], ir.UNIT), ir.Block(otherwise, ir.UNIT))

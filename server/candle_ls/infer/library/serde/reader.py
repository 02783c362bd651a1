"""The state of one reading, which ends in one of three ways: serde accepts, serde refuses, or that is not known."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ....project.definitions import Adt
from ...domain.display import show
from ...domain.rust_types import Type
from ...domain.symbols import Symbol
from ...domain.values import Value
from ...interpreter.events import ConfigProblem
from ...interpreter.frame import Frame
from ...limits import MAX_CONFIG_DEPTH
from .field_names import likely_name
from .source import Source

_MAX_QUOTED = 60

Declaration = tuple[Adt, int]  # a type, and an offset in it
Dispatch = Callable[["Reader", Source, Type, Symbol], Value]


class Reader:
    """What is not read stays its symbol. A value is the one that serde gives if it accepts the document at all.

    `problems` lists only what serde is certain to refuse. With none, `is_sure` says that it is certain to accept.
    """

    def __init__(self, frame: Frame, dispatch: Dispatch, depth: int = 0) -> None:
        self.frame = frame
        self.problems: list[ConfigProblem] = []
        self.unchecked: list[str] = []  # the parts of the document that serde may refuse
        self.used: set[str] = set()  # the trails of the members that a field or a variant asked for by name
        self._dispatch = dispatch
        self._depth = depth
        self._field: tuple[str, Declaration | None] = ("", None)
        self._unused: list[str] = []

    @property
    def is_sure(self) -> bool:
        return not self.unchecked

    def read(self, source: Source, symbol: Symbol) -> Value:
        if symbol.type is None or self._depth > MAX_CONFIG_DEPTH:
            return self.unread(source, symbol)
        self._depth += 1
        value = self._dispatch(self, source, symbol.type, symbol)
        self._depth -= 1
        return value

    def trial(self) -> "Reader":
        """For a reading whose refusal serde recovers from."""
        self.frame.evaluator.budget.spend(1)
        return Reader(self.frame, self._dispatch, self._depth)

    def adopt(self, trial: "Reader") -> None:
        self.unchecked += trial.unchecked
        self.used |= trial.used

    def doubt(self, source: Source) -> None:
        lack = "" if source.missing is None else f" with no field `{source.missing}`"
        self.unchecked.append(source.subject + lack)

    def unread(self, source: Source, symbol: Symbol) -> Symbol:
        self.doubt(source)
        if source.leftovers:
            source.leftovers.is_known = False
        return symbol

    @contextmanager
    def in_field(self, name: str, declaration: Declaration, unused: list[str]) -> Iterator[None]:
        """Problems are blamed on this field. One of the unused keys may have been meant for it."""
        enclosing = self._field, self._unused
        self._field, self._unused = (name, declaration), unused
        yield
        self._field, self._unused = enclosing

    def complain(self, message: str, symbol: Symbol, suggest: str | None = None) -> Symbol:
        name, declaration = self._field
        self.problems.append(ConfigProblem(name or show(symbol), message, declaration, suggest))
        return symbol

    def refuse(self, source: Source, wanted: str, symbol: Symbol) -> Symbol:
        if source.missing is not None:
            suggestion = likely_name(source.missing, self._unused)
            return self.complain(f"{source.subject} has no field `{source.missing}`", symbol, suggestion)
        if source.format == "yaml" and source.data is None:  # serde_yaml may take it for an empty list or map
            return self.unread(source, symbol)
        given = json.dumps(source.data, ensure_ascii=False)
        if len(given) >= _MAX_QUOTED:
            given = given[: _MAX_QUOTED - 3] + "…"
        return self.complain(f"{source.subject} is {given}, but must be {wanted}", symbol)


def name_of(adt: Adt) -> Declaration:
    return adt, adt.item.head.find(adt.name.encode())

"""What lowering must ask of the project, and the answers that a lowered body depends on."""

from collections.abc import Callable
from typing import Protocol, TypeVar, cast

from .conditions import Presence
from .declarations import Segments
from .macro_rules import Macro
from .outline import Item

# A definition, the path of a macro whose source is not followed, or None if it is not known which is meant.
FoundMacro = Macro | Segments | None
_Answer = TypeVar("_Answer")


class Context(Protocol):
    def presence(self, attributes: tuple[bytes, ...]) -> Presence: ...
    def find_macro(self, path: Segments, user: Item, imports: tuple[Item, ...]) -> FoundMacro: ...
    def rival_cfg(self, member: Item) -> Presence: ...


class Questions:
    """A body stays valid, whatever else is edited, while a context gives the same answers."""

    def __init__(self, context: Context, item: Item) -> None:
        self._context: Context | None = context
        self._item = item
        self._asked: dict[object, tuple[Callable[[Context], object], object]] = {}

    def presence(self, attributes: tuple[bytes, ...]) -> Presence:
        return self._ask(attributes, lambda context: context.presence(attributes))

    def macro(self, path: Segments, imports: tuple[Item, ...]) -> FoundMacro:
        return self._ask((path, imports), lambda context: context.find_macro(path, self._item, imports))

    def rival_cfg(self) -> Presence:
        return self._ask(None, lambda context: context.rival_cfg(self._item))

    def _ask(self, key: object, question: Callable[[Context], _Answer]) -> _Answer:
        if key not in self._asked:
            assert self._context is not None
            self._asked[key] = question, question(self._context)
        return cast(_Answer, self._asked[key][1])

    def close(self) -> None:
        """The answers outlive the project that gave them, and must not keep it in memory."""
        self._context = None

    @property
    def were_asked(self) -> bool:
        return bool(self._asked)

    def hold_in(self, context: Context) -> bool:
        return all(question(context) == answer for question, answer in self._asked.values())

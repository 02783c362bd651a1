"""Which local or label a name means, when macros have a part in it.

Each expansion puts a new mark on the words that come from the macro's body, and leaves its arguments' words alone. A
local is known by its name and its mark. A marked name that nothing in the expansion binds is looked up again where the
macro was defined, with the mark that it had there. So `dim` in a macro's body neither captures the caller's `dim` nor
is captured by it. Items and macros are not hygienic, and ignore marks.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, slots=True, eq=False)
class Mark:
    previous: "Mark | None"  # what the word had in the definition, if another macro wrote that
    visible: "Mapping[Name, int]"  # at the definition


class Name(NamedTuple):
    text: str
    mark: Mark | None = None


class Word(str):
    """A token that has been through a macro. It compares as its text."""

    mark: Mark | None = None
    fragment: str = ""  # `expr` and the like, if the token or the group that it opens is a captured fragment


Origins = Mapping[int, Word]  # by byte offset in an expansion


def look_up(visible: Mapping[Name, int], name: Name) -> int | None:
    while name not in visible:
        if name.mark is None:
            return None
        visible, name = name.mark.visible, Name(name.text, name.mark.previous)
    return visible[name]


def origins_within(origins: Origins, start: int, end: int, moved_to: int = 0) -> Origins:
    """For a piece of the text that is parsed again, where it starts at another offset."""
    if not origins:
        return origins
    return {at - start + moved_to: origins[at] for at in range(start, end) if at in origins}

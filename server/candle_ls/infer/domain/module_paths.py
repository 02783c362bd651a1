"""The module that a weight belongs to: its key without the last name, and with `*` for each index."""

import re
from collections.abc import Iterable
from typing import TypeAlias

ModulePath: TypeAlias = tuple[str, ...]

_HOLE = re.compile(r"\{[^{}]*\}")


def module_path(key: str) -> ModulePath:
    """It is the same for all the layers of a stack, so their weights stay equal."""
    *names, _ = _HOLE.sub("*", key).split(".")
    return tuple("*" if name.isdecimal() else name for name in names)


def common_path(paths: Iterable[ModulePath]) -> ModulePath:
    """Of the innermost module that holds them all."""
    shared = []
    for names in zip(*paths, strict=False):
        if len(set(names)) > 1:
            break
        shared.append(names[0])
    return tuple(shared)

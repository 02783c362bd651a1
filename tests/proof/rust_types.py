"""The types of generated programs, and the type variables that productions are written with."""

import re
from collections.abc import Callable
from typing import NamedTuple


class Type(NamedTuple):
    name: str
    arguments: tuple["Type", ...] = ()

    def __str__(self) -> str:
        return _SPELLINGS.get(self.name, self.name).format(*self.arguments)


Substitution = dict[str, Type]

_SPELLINGS = {
    "str": "&'static str",
    "Pair": "({}, {})",
    "Array": "[{}; 3]",
    "Vec": "Vec<{}>",
    "Option": "Option<{}>",
    "Result": "Result<{}, String>",
    "Deque": "VecDeque<{}>",
    "Set": "BTreeSet<{}>",
    "Map": "BTreeMap<{}, usize>",
    "Hash": "HashMap<{}, usize>",
}
SIGNED = ("i8", "i16", "i32", "i64", "i128", "isize")
UNSIGNED = ("u8", "u16", "u32", "u64", "u128", "usize")
INTEGERS = SIGNED + UNSIGNED
FLOATS = ("f32", "f64")
SCALARS = (*INTEGERS, *FLOATS, "bool", "char", "str")
_NONTERMINALS = ("statement", "change", "read", "dim", "key", "show")
# These exist only as variables or as temporaries: they cannot be cloned, compared or stored.
_NOT_VALUES = ("Iter", "Seq", "Cell", "RefCell", "Mutex", "Fn", "FnMut", *_NONTERMINALS)


def parse_type(text: str) -> Type:
    open_lists: list[list[Type]] = [[]]
    for token in re.findall(r"\w+|[<>]", text):
        if token == "<":
            open_lists.append([])
        elif token == ">":
            arguments = tuple(open_lists.pop())
            open_lists[-1][-1] = Type(open_lists[-1][-1].name, arguments)
        else:
            open_lists[-1].append(Type(token))
    return open_lists[0][0]


def is_value(type_: Type) -> bool:
    return type_.name not in _NOT_VALUES


def is_copy(type_: Type) -> bool:
    if type_.name in ("Pair", "Option", "Array"):
        return all(map(is_copy, type_.arguments))
    return type_.name in SCALARS


def _is_ordered(type_: Type) -> bool:
    if type_.name in ("Pair", "Option", "Vec"):
        return all(map(_is_ordered, type_.arguments))
    return type_.name in (*INTEGERS, "bool", "char", "str", "String")


def _one_of(*names: str) -> Callable[[Type], bool]:
    return lambda type_: type_.name in names


# What each type variable may stand for.
BOUNDS: dict[str, Callable[[Type], bool]] = {
    "T": is_value,
    "A": is_value,
    "B": is_value,
    "C": is_copy,
    "O": _is_ordered,
    "I": _one_of(*INTEGERS),
    "J": _one_of(*INTEGERS),
    "S": _one_of(*SIGNED),
    "U": _one_of(*UNSIGNED),
    "F": _one_of(*FLOATS),
    "N": _one_of(*INTEGERS, *FLOATS),
    "D": _one_of(*SCALARS, "String"),
    # Each instantiation of a map or a sort takes rustc as long as several programs, so they get few types.
    "K": _one_of("usize", "i32", "String"),
    "R": lambda type_: type_.name.startswith("Record"),
    "E": lambda type_: type_.name.startswith("Choice"),
}


def unify(pattern: Type, type_: Type, known: Substitution) -> Substitution | None:
    """`known`, extended so that the pattern is the type."""
    if pattern.name in known:
        return known if known[pattern.name] == type_ else None
    if pattern.name in BOUNDS:
        return {**known, pattern.name: type_} if BOUNDS[pattern.name](type_) else None
    if pattern.name != type_.name:
        return None
    for inner_pattern, inner in zip(pattern.arguments, type_.arguments, strict=True):
        known = unify(inner_pattern, inner, known)
        if known is None:
            return None
    return known

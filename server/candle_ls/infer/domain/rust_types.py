"""Rust's types, as far as the evaluator tells them apart."""

from typing import NamedTuple

from ...project.definitions import Adt, Trait


class Type(NamedTuple):
    """References and smart pointers are transparent. A string names a type whose source is not followed."""

    head: Adt | Trait | str
    args: "tuple[Type | None, ...]" = ()

    def arg(self, number: int) -> "Type | None":
        return self.args[number] if number < len(self.args) else None

    @property
    def constant(self) -> int | None:
        """The number that a const argument or an array's length stands for."""
        return int(self.head) if isinstance(self.head, str) and self.head.isdecimal() else None


Generics = tuple[tuple[str, Type], ...]

BOOL, USIZE, STRING, CHAR, VEC = Type("bool"), Type("usize"), Type("String"), Type("char"), Type("Vec")
ANY = Type("_")  # a type parameter with no caller and no bound
MAPS, SETS = ("HashMap", "BTreeMap"), ("HashSet", "BTreeSet")
CELLS = ("Cell", "RefCell", "Mutex", "RwLock", "OnceCell", "OnceLock")


def head_of(declared: Type | None) -> Adt | Trait | str | None:
    return None if declared is None else declared.head

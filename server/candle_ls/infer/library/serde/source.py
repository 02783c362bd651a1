"""A place in a document, with the deserializer that serde would hand to the type that reads it."""

from collections.abc import Collection
from typing import Any, Literal

from attrs import define, evolve

from ...domain.documents import Format, Pairs, object_of, pairs_of
from ...domain.values import Compound, Json

Buffer = Literal["owned", "borrowed"]  # only an owned one takes `{}` for a unit


@define(eq=False)
class Leftovers:
    """The members that a struct's own fields did not take. Its flattened fields share them, in order."""

    pairs: Pairs
    is_known: bool = True  # false once code that is not modelled may have taken some


@define(eq=False)
class Source(Compound):
    """The same data is read differently from text, from a `serde_json::Value` and from serde's own buffer.

    Flattened fields and enums without an outer tag are read from that buffer, where `{"0": 1}` has no integer key.
    """

    data: Any
    trail: str = ""
    format: Format = "json"
    # Of a `serde_json::Value`, which holds no key twice: how its keys are ordered.
    value_order: Literal["sorted", "written"] | None = None
    buffer: Buffer | None = None
    is_key: bool = False  # of a map
    missing: str | None = None  # the name of a field that is absent; only an `Option` can be read from it
    leftovers: Leftovers | None = None  # of a flattened field

    @property
    def is_buffered(self) -> bool:
        return self.buffer is not None

    @property
    def subject(self) -> str:
        if self.is_key:
            return f"a key of `{self.trail}`" if self.trail else "a key"
        return f"`{self.trail}`" if self.trail else "the file"

    @property
    def document(self) -> Json:
        return Json(self.data, self.trail)

    @property
    def pairs(self) -> Pairs:
        """Of an object, as a visitor meets them."""
        if self.value_order is None:
            return pairs_of(self.data)
        keys = sorted(self.data) if self.value_order == "sorted" else self.data
        return [(key, self.data[key]) for key in keys]

    def holding(self, data: Any, trail: str | None = None) -> "Source":
        return Source(data, self.trail if trail is None else trail, self.format, self.value_order, self.buffer)

    def member(self, key: str, data: Any) -> "Source":
        return self.holding(data, f"{self.trail}.{key}" if self.trail else key)

    def item(self, number: int) -> "Source":
        return self.holding(self.data[number], f"{self.trail}[{number}]")

    def key(self, key: str) -> "Source":
        return evolve(self.holding(key), is_key=True)

    def absent(self, name: str) -> "Source":
        return evolve(self.holding(None), missing=name)

    def buffered(self, buffer: Buffer = "owned") -> "Source":
        """Buffering a flattened field takes nothing from the others."""
        return evolve(self, buffer=buffer, leftovers=None)

    def flattened(self, leftovers: Leftovers) -> "Source":
        return evolve(self.holding(object_of(leftovers.pairs)), buffer="owned", leftovers=leftovers)

    def as_map(self) -> "Source":
        """A flattened map sees every leftover member, and takes none."""
        return self.buffered("borrowed") if self.leftovers else self

    def claim(self, names: Collection[str]) -> Pairs:
        """The members that a struct with these fields sees. A flattened one sees only its own, and uses them up."""
        if self.leftovers is None:
            return self.pairs
        offered = self.leftovers.pairs
        self.leftovers.pairs = [pair for pair in offered if pair[0] not in names]
        return [pair for pair in offered if pair[0] in names]

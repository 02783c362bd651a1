"""A `collect` whose type is not written anywhere, where only a list is possible."""

from ..domain.containers import is_key
from ..domain.symbols import Symbol
from ..domain.text import is_text
from ..domain.values import Maybe, Pending, Repeated, Seq, Value
from .frame import Frame

_OTHER_COLLECTIONS = (b"HashSet", b"BTreeSet", b"HashMap", b"BTreeMap", b"BinaryHeap")


def as_list(frame: Frame, value: Value) -> Value:
    """Any other value is left as it is."""
    if not isinstance(value, Pending) or value.how != "collect":
        return value
    items = value.source
    first = items.children[0] if isinstance(items, (Seq, Repeated)) and items.children else None
    if first is None or is_text(first) or isinstance(first, Maybe):
        return value
    may_be_keyed = is_key(first) or isinstance(first, Symbol) or (isinstance(first, tuple) and len(first) == 2)
    words = frame.code.module.file.words
    return value if may_be_keyed and any(name in words for name in _OTHER_COLLECTIONS) else items

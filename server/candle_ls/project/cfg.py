"""`#[cfg]`, for a crate's default features on this machine."""

import sys
from collections.abc import Iterator

from ..syntax.tokens import Meta, parse_attribute

_OS = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")
_FAMILY = "windows" if _OS == "windows" else "unix"
_SET = {(_FAMILY, None), ("target_family", _FAMILY), ("target_os", _OS), ("target_pointer_width", "64")}
_SET |= {("debug_assertions", None), ("true", None), ("target_endian", "little")}


def _holds(predicate: Meta, features: frozenset[str]) -> bool:
    if predicate.name == "feature":
        return predicate.value in features
    if predicate.name in ("all", "any", "not"):
        results = [_holds(inner, features) for inner in predicate.args]
        return all(results) if predicate.name == "all" else any(results) == (predicate.name == "any")
    return (predicate.name, predicate.value) in _SET


def metas(attributes: tuple[bytes, ...], name: str, features: frozenset[str]) -> Iterator[Meta]:
    """The attributes of one name, with `cfg_attr` applied."""
    for attribute in attributes:
        if name.encode() in attribute:
            meta = parse_attribute(attribute)
            applies = meta.name == "cfg_attr" and meta.args and _holds(meta.args[0], features)
            yield from (inner for inner in (meta.args[1:] if applies else (meta,)) if inner.name == name)


def is_enabled(attributes: tuple[bytes, ...], features: frozenset[str]) -> bool:
    return all(_holds(predicate, features) for meta in metas(attributes, "cfg", features) for predicate in meta.args)


def is_for_tests(attributes: tuple[bytes, ...]) -> bool:
    return any(_needs_test(parse_attribute(attribute)) for attribute in attributes if b"test" in attribute)


def _needs_test(meta: Meta) -> bool:
    return meta.name == "test" or (meta.name in ("cfg", "all") and any(map(_needs_test, meta.args)))

"""`#[cfg]` and `#[cfg_attr]`, for a debug build on this machine.

An option that neither rustc nor Cargo sets may still come from a build script or RUSTFLAGS, and is left undecided.
"""

import os
import sys
from collections.abc import Container, Iterable, Iterator

from ..syntax.conditions import Presence
from ..syntax.tokens import Meta, parse_attribute

_OS = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")
_FAMILY = "windows" if _OS == "windows" else "unix"
if sys.platform == "win32":
    _MACHINE = os.environ.get("PROCESSOR_ARCHITEW6432", os.environ.get("PROCESSOR_ARCHITECTURE", "")).lower()
else:
    _MACHINE = os.uname().machine.lower()
_VALUES = {
    "target_os": _OS,
    "target_family": _FAMILY,
    "target_arch": {"amd64": "x86_64", "arm64": "aarch64"}.get(_MACHINE, _MACHINE),
    "target_vendor": {"windows": "pc", "macos": "apple"}.get(_OS, "unknown"),
    "target_env": {"windows": "msvc", "macos": ""}.get(_OS, "gnu"),
    "target_pointer_width": "64",
    "target_endian": "little",
}
_SET = frozenset({_FAMILY, "debug_assertions", "true"})
_UNSET = frozenset({"unix", "windows", "false", "test", "doc", "doctest", "docsrs", "miri", "clippy", "proc_macro"})
# Stands in an attribute's arguments if it is not known whether they apply. No reader knows it, so each must give up.
UNDECIDED = Meta("cfg")


def decide(predicate: Meta, features: Container[str | None]) -> Presence:
    """The answer, or what is left of the predicate when the known options are filled in."""
    name = predicate.name
    if name in ("all", "any"):
        return _joined(name, (decide(inner, features) for inner in predicate.args))
    if name == "not" and predicate.args:
        inner = decide(predicate.args[0], features)
        return not inner if isinstance(inner, bool) else Meta("not", None, (inner,))
    if name == "feature":
        return predicate.value in features
    if name in _VALUES:
        return predicate.value == _VALUES[name]
    if name in _SET or name in _UNSET:
        return name in _SET
    return Meta(name, predicate.value)


def _joined(name: str, parts: Iterable[Presence]) -> Presence:
    decisive = name == "any"
    undecided = []
    for part in parts:
        if part is decisive:
            return decisive
        if isinstance(part, Meta):
            undecided.append(part)
    if len(undecided) > 1:
        return Meta(name, None, tuple(undecided))
    return undecided[0] if undecided else not decisive


def _applied(meta: Meta, condition: Presence, features: Container[str | None]) -> Iterator[tuple[Meta, Presence]]:
    if meta.name != "cfg_attr" or not meta.args:
        yield meta, condition
    elif (applies := _joined("all", (condition, decide(meta.args[0], features)))) is not False:
        for inner in meta.args[1:]:
            yield from _applied(inner, applies, features)


def _named(attributes: tuple[bytes, ...], name: str, features: Container[str | None]) -> list[tuple[Meta, Presence]]:
    written = (parse_attribute(attribute) for attribute in attributes if name.encode() in attribute)
    relevant = (meta for meta in written if _mentions(meta, name))  # features are worked out only if they matter
    return [pair for meta in relevant for pair in _applied(meta, True, features) if pair[0].name == name]


def _mentions(meta: Meta, name: str) -> bool:
    return meta.name == name or (meta.name == "cfg_attr" and any(_mentions(inner, name) for inner in meta.args[1:]))


def metas(attributes: tuple[bytes, ...], name: str, features: Container[str | None]) -> Iterator[Meta]:
    """The attributes of one name, with `cfg_attr` applied. One that may not apply has `UNDECIDED` and no value."""
    for meta, applies in _named(attributes, name, features):
        yield meta if applies is True else Meta(name, None, (*meta.args, UNDECIDED))


def presence(attributes: tuple[bytes, ...], features: Container[str | None]) -> Presence:
    conditions = []
    for meta, applies in _named(attributes, "cfg", features):
        is_exempt = not applies if isinstance(applies, bool) else Meta("not", None, (applies,))
        conditions += [_joined("any", (is_exempt, decide(predicate, features))) for predicate in meta.args]
    return _joined("all", conditions)


def is_target(written: str) -> bool:
    """Whether a manifest's `[target.<written>]` may be this machine."""
    if written.startswith("cfg"):
        return presence((f"#[{written}]".encode(),), ()) is not False
    return written.startswith(_VALUES["target_arch"]) and {"macos": "darwin"}.get(_OS, _OS) in written


def is_for_tests(attributes: tuple[bytes, ...]) -> bool:
    return any(_needs_test(parse_attribute(attribute)) for attribute in attributes if b"test" in attribute)


def _needs_test(meta: Meta) -> bool:
    return meta.name == "test" or (meta.name in ("cfg", "all") and any(map(_needs_test, meta.args)))

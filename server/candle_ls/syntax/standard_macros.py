"""The macros whose meaning is built in, by the crate that they come from."""

from enum import Enum, auto

from .declarations import Segments


class Role(Enum):
    VALUE = auto()  # has a rule of its own
    PANIC = auto()
    BAIL = auto()
    ASSERTION = auto()
    MESSAGE = auto()  # evaluates its arguments, and only shows them
    LOG = auto()  # the same, if its level is on


_LEVELS = ("trace", "debug", "info", "warn", "error")
_COMPARISONS = dict.fromkeys(("assert_eq", "assert_ne"), Role.ASSERTION)
_STD = {
    **dict.fromkeys(("vec", "format", "format_args", "concat", "stringify", "write", "writeln"), Role.VALUE),
    **dict.fromkeys(("dbg", "matches", "cfg"), Role.VALUE),
    **dict.fromkeys(("panic", "unreachable", "unimplemented", "todo"), Role.PANIC),
    # A debug build is assumed, as it is for `cfg(debug_assertions)`.
    **dict.fromkeys(("assert", "debug_assert", "debug_assert_eq", "debug_assert_ne"), Role.ASSERTION),
    **dict.fromkeys(("print", "println", "eprint", "eprintln"), Role.MESSAGE),
    **_COMPARISONS,
}
_LOGGING = dict.fromkeys((*_LEVELS, "log", "event", "span", *(f"{level}_span" for level in _LEVELS)), Role.LOG)
_ERRORS = {"bail": Role.BAIL, "ensure": Role.ASSERTION, **dict.fromkeys(("anyhow", "eyre", "format_err"), Role.MESSAGE)}
_BY_CRATE = {
    **dict.fromkeys(("std", "core", "alloc"), _STD),
    **dict.fromkeys(("log", "tracing"), _LOGGING),
    **dict.fromkeys(("anyhow", "eyre", "color_eyre", "candle", "candle_core"), _ERRORS),
    "pretty_assertions": _COMPARISONS,
}
_UNQUALIFIED = _STD | _LOGGING | _ERRORS  # from the prelude, a glob import or `#[macro_use] extern crate`


def role_of(path: Segments) -> Role | None:
    known = _UNQUALIFIED if len(path) == 1 else _BY_CRATE.get(path[0], {})
    return known.get(path[-1])

"""The regex and fancy-regex crates, for the patterns that Python reads alike and matches quickly."""

import re

from ...domain.values import NONE, Seq, Struct, Value, ok, some
from ...interpreter.builtins import BuiltinCall
from ...interpreter.table import Builtins

BUILTINS = Builtins()
_CRATES = ("regex", "fancy_regex")
_KINDS = " ".join(f"{crate}::Regex" for crate in _CRATES)
_MAX_TEXT = 200
_MAX_REPETITIONS = 3  # Python backtracks, so each one multiplies the time by the text's length
_DIFFERS = re.compile(r"\)[*+{]|\[\[|&&|--|\\[pPzx]")


@BUILTINS.function(*(f"{crate}::Regex::new" for crate in _CRATES))
def _new(call: BuiltinCall, pattern: Value) -> Value | None:
    if not isinstance(pattern, str) or _DIFFERS.search(pattern) or len(pattern) > _MAX_TEXT:
        return None
    if len(re.findall(r"[*+{]", pattern)) > _MAX_REPETITIONS or pattern.count("?") + pattern.count("|") > 10:
        return None
    try:
        re.compile(pattern)
    except re.error:
        return None
    return ok(Struct(call.name.removesuffix("::new"), "", ("pattern",), (pattern,)))


@BUILTINS.method(_KINDS, "is_match", "captures")
def _search(call: BuiltinCall, regex: Value, text: Value) -> Value | None:
    if not isinstance(regex, Struct) or not isinstance(text, str) or len(text) > _MAX_TEXT:
        return None
    found = re.search(str(regex.values[0]), text)
    groups = () if found is None else (found[0], *found.groups())
    result: Value = found is not None
    if call.name == "captures":
        result = NONE if found is None else some(Seq(groups)) if None not in groups else call.unknown()
    return ok(result) if str(regex.kind).startswith("fancy") else result

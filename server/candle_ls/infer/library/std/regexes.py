"""The regex and fancy-regex crates, for the patterns that Python reads alike and matches quickly."""

import re

from ...domain.values import NONE, Seq, Struct, Value, ok, some
from ...interpreter.registry import Use, function, method

_CRATES = ("regex", "fancy_regex")
_KINDS = " ".join(f"{crate}::Regex" for crate in _CRATES)
_MAX_TEXT = 200
_MAX_REPETITIONS = 3  # Python backtracks, so each one multiplies the time by the text's length
_DIFFERS = re.compile(r"\)[*+{]|\[\[|&&|--|\\[pPzx]")


@function(*(f"{crate}::Regex::new" for crate in _CRATES))
def _new(use: Use, pattern: Value) -> Value:
    if type(pattern) is not str or _DIFFERS.search(pattern) or len(pattern) > _MAX_TEXT:
        return NotImplemented
    if len(re.findall(r"[*+{]", pattern)) > _MAX_REPETITIONS or pattern.count("?") + pattern.count("|") > 10:
        return NotImplemented
    try:
        re.compile(pattern)
    except re.error:
        return NotImplemented
    return ok(Struct(use.name.removesuffix("::new"), "", ("pattern",), (pattern,)))


@method(_KINDS, "is_match", "captures")
def _search(use: Use, regex: Value, text: Value) -> Value:
    if type(regex) is not Struct or type(text) is not str or len(text) > _MAX_TEXT:
        return NotImplemented
    found = re.search(regex.values[0], text)
    groups = () if found is None else (found[0], *found.groups())
    result: Value = found is not None
    if use.name == "captures":
        result = NONE if found is None else some(Seq(groups)) if None not in groups else use.unknown()
    return ok(result) if str(regex.kind).startswith("fancy") else result

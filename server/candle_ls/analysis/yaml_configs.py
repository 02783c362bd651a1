"""Reads YAML as serde_yaml does. The library only composes nodes, so no tag can make it build or run anything."""

import math
import re
from contextlib import suppress

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from ..infer import object_of

MAX_YAML_BYTES = 250_000  # the library is pure Python, and reads about that much in a second
MAX_YAML_VALUES = 250_000  # with each alias written out

_CONSTANTS: dict[str, object] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF"), math.inf),
    **dict.fromkeys(("-.inf", "-.Inf", "-.INF"), -math.inf),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]*|0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+)")
_FLOAT = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")
_TAG = re.compile(r"(&\S+\s+)?(!\S*)")


def parse_yaml(text: bytes) -> object:
    """Raises ValueError or RecursionError."""
    if len(text) > MAX_YAML_BYTES:
        raise ValueError(f"it is larger than {MAX_YAML_BYTES // 1000} kB")
    source = text.decode("utf-8-sig")
    library = YAML(typ="safe", pure=True)
    library.composer.warn_double_anchors = False
    try:
        root = library.compose(source)
    except MarkedYAMLError as error:
        place = f" (at line {error.problem_mark.line + 1})" if error.problem_mark else ""
        raise ValueError(f"{', '.join(filter(None, (error.context, error.problem)))}{place}") from None
    except (YAMLError, AssertionError, OverflowError) as error:  # the last two for a bad `%YAML` line or escape
        raise ValueError(str(error).partition("\n")[0]) from None
    return None if root is None else _Converter(source).data_of(root)


class _Converter:
    def __init__(self, source: str) -> None:
        self._source = source
        self._values = 0
        self._enclosing: set[int] = set()

    def data_of(self, node: Node) -> object:
        line = node.start_mark.line + 1
        self._values += 1
        if self._values > MAX_YAML_VALUES:
            raise ValueError(f"its aliases expand to more than {MAX_YAML_VALUES:,} values")
        if id(node) in self._enclosing:
            raise ValueError(f"the value at line {line} holds an alias of itself")
        if tagged := _TAG.match(self._source, node.start_mark.index):
            raise ValueError(f"line {line} has the tag `{tagged[2]}`, and candle-ls reads no tags")
        if isinstance(node, ScalarNode):
            return node.value if node.style else _plain(node.value)
        self._enclosing.add(id(node))
        data = self._collection(node)
        self._enclosing.remove(id(node))
        return data

    def _collection(self, node: Node) -> object:
        if isinstance(node, SequenceNode):
            return [self.data_of(item) for item in node.value]
        assert isinstance(node, MappingNode)
        for key, _ in node.value:
            if not isinstance(key, ScalarNode):
                raise ValueError(f"line {key.start_mark.line + 1} has a list or a map as a key")
        # serde_yaml takes `<<` for a key like any other.
        return object_of([(key.value, self.data_of(value)) for key, value in node.value])


def _plain(text: str) -> object:
    """`no`, `007`, `1_000` and dates are text."""
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if _INTEGER.fullmatch(text):
        with suppress(ValueError):  # it has too many digits
            return int(text, 0)
    return float(text) if _FLOAT.fullmatch(text) else text

"""Small changes to a JSON document, of the kinds that published configs have."""

import json
import random

ANY_JSON = [None, True, 0, 3, -1, 256, 2**32, 2**64, 2.0, 0.5, "gelu", "3", "", [], [4], [1, 2], {}, {"n": 6, "a": 1}]
# A dict cannot hold a key twice, so the second has this mark until it is written.
_AGAIN = "(again)"


def damage(value: object, source: random.Random) -> object:
    """A copy with one change. serde may well accept it."""
    if isinstance(value, dict) and value:
        key = source.choice(list(value))
        if source.random() < 0.55:
            return {**value, key: damage(value[key], source)}
        others = {name: member for name, member in value.items() if name != key}
        changes = [
            others,
            others,
            {**value, "unknown_field": source.choice(ANY_JSON)},
            {**value, "unknown_field": 1},
            {**others, key.swapcase(): value[key]},
            {**value, key: None},
            {**value, key + _AGAIN: source.choice([value[key], 3])},
            list(value.values()),
        ]
        return source.choice(changes)
    if isinstance(value, list) and value:
        changes = [value[1:], [*value, value[0]], [damage(value[0], source), *value[1:]], value[0]]
        return source.choice(changes)
    return source.choice([*ANY_JSON, [value], json.dumps(value)])


def to_text(document: object) -> str:
    return json.dumps(document, ensure_ascii=False).replace(_AGAIN, "") + "\n"

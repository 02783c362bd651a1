"""Puts comments and line breaks between the tokens of Rust code, at random. The code means what it did."""

import random
import re

from candle_ls.syntax.tokens import only_code

# Each holds what a search of the raw text would take for code.
FILLERS = [
    "\n",
    "\r\n        ",
    " // why\n",
    ' // vb.pp("old"), linear(1, 2\n    ',
    " // größe ) } ;\r\n",
    " /* a, b */ ",
    ' /* "open /* nested, */ .clone() */ ',
    "/* one\n   two */",
]
_GAP = re.compile(rb"(?=[(),;{}?])|(?<=[(),;{}])|(?=::)|(?<=::)|(?<=[\w)\s])(?=\.[a-z])|(?<=[\w)\s]\.)(?=[a-z])")


def scrambled(source: str, chance: random.Random, density: float = 0.3) -> str:
    text, pieces, start = source.encode(), [], 0
    # A literal is blank in this copy, and so has no gap inside.
    for gap in _GAP.finditer(only_code(text)):
        if chance.random() < density:
            pieces += [text[start : gap.start()].decode(), chance.choice(FILLERS)]
            start = gap.start()
    return "".join([*pieces, text[start:].decode()])

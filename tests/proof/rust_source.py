"""Makes generated Rust readable. rustfmt would take longer than the rest of a run."""

import re

_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'[^'\\]\'""")
_INNERMOST_GROUP = re.compile(r"\([^()\[\]]*\)|\[[^()\[\]]*\]")
_IMPORTS = {
    "candle_nn": ["VarBuilder", "embedding", "linear", "linear_b", "linear_no_bias"],
    "serde": ["Deserialize", "Deserializer"],
    "serde_json": ["Value"],
    "std::cell": ["Cell", "RefCell"],
    "std::collections": ["BTreeMap", "BTreeSet", "BinaryHeap", "HashMap", "HashSet", "VecDeque"],
    "std::rc": ["Rc"],
    "std::sync": ["Arc", "Mutex"],
}


def is_primary(expression: str) -> bool:
    """Whether it binds tighter than any operator, and so needs no parentheses."""
    outline, count = _QUOTED.sub("_", expression), 1
    while count:
        outline, count = _INNERMOST_GROUP.subn("_", outline)
    return not re.search(r"^[-!*&]|\s|\.\.", outline)


def lay_out(items: list[str]) -> str:
    """A module of the items, indented, with the imports that it needs and without the labels that it does not."""
    text = "\n\n".join(re.sub(r"\n\s*\n", "\n", item) for item in items)
    for label in re.findall(r"('label\d+): ", text):
        if len(re.findall(rf"{label}\b", text)) == 1:
            text = text.replace(f"{label}: ", "")
    words = set(re.findall(r"\w+", text))
    lines = []
    for module, names in _IMPORTS.items():
        if used := [name for name in names if name in words]:
            lines.append(f"use {module}::{{{', '.join(used)}}};")
    lines.append("")
    depth = 0
    for line in map(str.strip, text.split("\n")):
        margin = depth - 1 if line.startswith("}") else depth
        lines.append(("    " * margin + line).rstrip())
        code = _QUOTED.sub("", line)
        depth += code.count("{") - code.count("}")
    return "\n".join(lines) + "\n"

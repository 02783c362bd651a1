"""Keeps users' text as text, in terminals, Markdown and Rust."""

import re

_BACKTICKS = re.compile(r"`+")
# A code span, an escaped character, or the marks of bold text or of a link, as this module and hover write them.
_OUR_MARKDOWN = re.compile(
    r"\\(?P<escaped>.)|(?P<fence>`+)(?P<code>.+?)(?<!`)(?P=fence)(?!`)|\*\*|\[(?=`)|\]\(file:[^)]*\)"
)
_MARKUP = re.compile(r"[\\`*_{}\[\]<>()#+!|~&$:@]")


def printable(text: str) -> str:
    """With control characters written as Rust escapes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else f"\\u{{{ord(c):x}}}" for c in text)


def code(text: str) -> str:
    text = printable(text)
    fence = "`" * (1 + max(map(len, _BACKTICKS.findall(text)), default=0))
    padding = " " * (len(fence) > 1 or not text)
    return f"{fence}{padding}{text}{padding}{fence}"


def plain(text: str) -> str:
    """Markdown that shows just this text."""
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def code_cell(text: str) -> str:
    """Renderers disagree on a backslash in front of an escaped bar, so none is left there."""
    return code(text.replace("\\|", "\\u{5c}|")).replace("|", "\\|")


def without_markdown(markdown: str) -> str:
    """For a client that shows only plain text. Tables are padded so that they line up without their marks."""
    lines = (line for line in markdown.split("\n") if not line.startswith("| :-"))
    return "\n".join(_OUR_MARKDOWN.sub(_unmarked, line) for line in lines)


def _unmarked(found: re.Match[str]) -> str:
    if found["code"] is None:
        return found["escaped"] or ""
    text = found["code"][1:-1] if len(found["fence"]) > 1 else found["code"]
    return text.replace("\\|", "|") if found.string.startswith("|") else text


def rust_string(text: str, is_format: bool = False) -> str:
    """What goes between the quotes."""
    text = text.replace("{", "{{").replace("}", "}}") if is_format else text
    return printable(text.replace("\\", "\\\\").replace('"', '\\"'))

"""The source of a call's arguments, for messages that quote it and for fixes that move it."""

import re

from ..analysis.recording.record import Site
from ..syntax import ir
from ..syntax.tokens import without_comments

Span = tuple[int, int]  # from the start of the function
_LIST = re.compile(rb"(?:&\s*)?(?:vec\s*!\s*)?[(\[]")


def code_of(site: Site) -> bytes:
    """The text of its function, with spaces in place of the comments."""
    return without_comments(site.code.item.text)


def text_at(site: Site, span: Span) -> str:
    """On one line."""
    return " ".join(code_of(site)[span[0] : span[1]].decode(errors="replace").split())


def argument_text(site: Site, number: int) -> str:
    node = site.node
    if not isinstance(node, ir.Call | ir.MethodCall) or number >= len(node.arg_spans):
        return ""
    return text_at(site, node.arg_spans[number])


def dimension_spans(site: Site) -> list[Span]:
    """Of the shape that a `get` takes first: the items of a tuple or an array, or else the whole argument."""
    node, code = site.node, code_of(site)
    if not isinstance(node, ir.Call | ir.MethodCall) or not node.args:
        return []
    shape, (start, end) = node.args[0], node.arg_spans[0]
    opening = _LIST.match(code, start, end)
    if not opening or not isinstance(shape, ir.Tuple | ir.Array):
        return [(start, end)]
    items = _items(code, opening.end(), end - 1)
    # A comma may also be a closure's, or one between generic arguments.
    return items if len(items) == len(shape.items) else []


def _items(code: bytes, start: int, end: int) -> list[Span]:
    depth, commas = 0, [start - 1]
    for at in range(start, end):
        if code[at] in b"([{":
            depth += 1
        elif code[at] in b")]}":
            depth -= 1
        elif code[at] == ord(",") and depth == 0:
            commas.append(at)
    pieces = [(comma + 1, code[comma + 1 : stop]) for comma, stop in zip(commas, [*commas[1:], end], strict=True)]
    return [(at + len(piece) - len(piece.lstrip()), at + len(piece.rstrip())) for at, piece in pieces if piece.strip()]

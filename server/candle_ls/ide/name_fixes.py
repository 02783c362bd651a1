"""Ways of correcting a key in the source: in a literal, or by adding or removing a `pp`."""

import re
from collections.abc import Iterator
from itertools import islice

from ..analysis.recording.record import Record, Request, Site
from ..analysis.views.families import NUMBER_OR_HOLE
from ..analysis.views.trail import depth_of, has_prefix, pushes_of
from ..checks.call_text import code_of
from ..checks.renaming import Change
from ..infer import Builder, Prefix
from ..syntax import ir
from .edits import Edit, Fix, fix_at, indent_at, insertion, is_editable, line_ending, past_comment, replacing
from .escape import rust_string

_LITERAL = re.compile(rb'"((?:[^"\\]|\\.)*+)"')
_IN_FORMAT = re.compile(rb"format\s*!\s*[(\[{]\s*\Z")
_BUILDER_METHOD = re.compile(rb"\s*\.\s*(?:pp|push_prefix|get\w*)\s*\(")
# What follows a variable's name where it is declared.
_BORROWED = re.compile(rb"\s*[:=]\s*&(?!\s*(?:mut\b|&))")
_OWNED = re.compile(rb"\s*(?::\s*\w|=\s*\w[^;]*(?:\.\s*(?:pp|clone)\s*\([^;]*\)|Builder\s*::[^;]*)\s*;)")
_PUSHES = ("pp", "push_prefix")
_MAX_CALLERS = 3  # that a literal may come from


def name_fixes(record: Record, requests: list[Request], change: Change) -> Iterator[Fix]:
    """The smallest edits first."""
    first, span = requests[0], change.span
    old, new = ".".join(change.old), ".".join(change.new)
    pushes = pushes_of(record, first)
    near = [
        push.site
        for push in pushes
        if push.segments.start < max(span.stop, span.start + 1) and span.start <= push.segments.stop
    ]
    writers = [site for one in (*near[::-1], first) for site in islice(one.chain(), _MAX_CALLERS) if is_editable(site)]
    if not new:
        whole = (push.site for push in pushes[::-1] if len(push.segments) == len(span) and is_editable(push.site))
        yield from (fix for site in whole for fix in _without_push(site, old))
    if not old:
        yield from _with_push(record, requests, change)
    yield from _in_each_literal(record, requests, change)
    for site in writers:
        yield from _in_literals(site, change)


def _in_each_literal(record: Record, requests: list[Request], change: Change) -> Iterator[Fix]:
    """One mistake may be written out on several lines."""
    start, fixes = change.span.start, list[Fix]()
    for request in {one.call_path: one for one in requests}.values():
        pushes = [push for push in pushes_of(record, request) if start in push.segments]
        site, first = (
            (pushes[0].site, pushes[0].segments.start) if pushes else (request, depth_of(request.read.builder))
        )
        if is_editable(site):
            fixes += islice(_in_literals(site, change, start - first), 1)
    if fixes and all(fix.file is fixes[0].file for fix in fixes):
        yield fixes[0]._replace(edits=list(dict.fromkeys(edit for fix in fixes for edit in fix.edits)))


def _in_literals(site: Site, change: Change, only_at: int | None = None) -> Iterator[Fix]:
    old, new = ".".join(change.old), ".".join(change.new)
    if not old:
        title = f"Add `{new}` to the name"
    elif not new:
        title = f"Remove `{old}.` from the name"
    else:
        title = f"Change `{old}` to `{new}`"
    source, node = code_of(site), site.node
    for start, end in node.arg_spans if isinstance(node, ir.Call | ir.MethodCall) else ():
        for literal in _LITERAL.finditer(source, start, end):
            is_format = bool(_IN_FORMAT.search(source, start, literal.start()))
            segments = literal[1].decode().split(".")
            for at in range(len(segments) - len(change.old) + 1):
                written = _rewritten(segments[at : at + len(change.old)], change, is_format)
                changed = segments[:at] + (written or []) + segments[at + len(change.old) :]
                if written is not None and changed and only_at in (None, at):
                    yield fix_at(site, title, Edit(*literal.span(1), ".".join(changed)))


def _rewritten(written: list[str], change: Change, is_format: bool) -> list[str] | None:
    """The new segments, with the placeholders that stand for the old ones' numbers. None if these are not the old."""
    text, old = ".".join(written), ".".join(change.old)
    fillers = NUMBER_OR_HOLE.findall(text)
    if NUMBER_OR_HOLE.sub("0", text) != re.sub(r"\d+", "0", old):
        return None
    new = rust_string(".".join(change.new), is_format)
    if re.findall(r"\d+", new) == re.findall(r"\d+", old):
        new = re.sub(r"\d+", lambda _: fillers.pop(0), new)
    elif "{" in text:  # the placeholder's argument would be left over
        return None
    return new.split(".") if new else []


def _without_push(site: Site, old: str) -> Iterator[Fix]:
    node, code, text = site.node, code_of(site), site.code.item.text
    if type(node) is not ir.MethodCall or node.name not in _PUSHES:
        return
    dot = code.rindex(b".", 0, node.name_end)
    is_owned = type(node.receiver) is ir.MethodCall and node.receiver.name in _PUSHES
    if is_owned or _BUILDER_METHOD.match(code, node.end):
        receiver_end = len(code[:dot].rstrip())
        has_comment = bool(text[receiver_end:dot].strip())
        edit = replacing(text, dot if has_comment else receiver_end, node.end, "")
    else:
        edit = replacing(text, dot, node.end, ".clone()")
    yield fix_at(site, f"Remove the prefix `{old}.`", edit)


def _with_push(record: Record, requests: list[Request], change: Change) -> Iterator[Fix]:
    new, depth = ".".join(change.new), len(change.context)
    title, literal = f"Add the prefix `{new}`", f'"{rust_string(new)}"'
    push = f".pp({literal})"
    shared = set.intersection(*(set(request.call_path) for request in requests))
    for site in requests[0].chain():
        if site.node in shared and is_editable(site) and type(site.node) is ir.Call:
            yield from _around_argument(record, site, depth, title, literal)
    for one in pushes_of(record, requests[0]):
        node = one.site.node
        if (
            is_editable(one.site)
            and type(node) is ir.MethodCall
            and node.name in _PUSHES
            and one.segments.stop == depth
        ):
            yield fix_at(one.site, title, insertion(node.end, push))
    visits = {site.visit for site in requests[0].chain()}
    for seen in record.seen(Prefix):
        builder, slot = seen.event.builder, seen.event.slot
        is_on_the_way = seen.visit in visits and is_editable(seen) and not seen.visit.invocation.key.closure
        if slot is not None and is_on_the_way and _can_push(builder, depth):
            yield from _shadowed(seen, slot, title, push)


def _can_push(builder: object, depth: int) -> bool:
    return type(builder) is Builder and has_prefix(builder) and depth_of(builder) == depth


def _borrow_of(site: Site, slot: int) -> str | None:
    """What a new builder needs in front to have a variable's type. None if its declaration does not tell."""
    declared = next(end for own, _, end in site.code.body.mentions if own == slot)
    if _BORROWED.match(code_of(site), declared):
        return "&"
    return "" if _OWNED.match(code_of(site), declared) else None


def _around_argument(record: Record, site: Site, depth: int, title: str, literal: str) -> Iterator[Fix]:
    node, code = site.node, code_of(site)
    assert type(node) is ir.Call
    held = {s.event.slot for s in record.seen(Prefix) if s.code is site.code and _can_push(s.event.builder, depth)}
    for arg, (start, end) in zip(node.args, node.arg_spans, strict=False):
        if type(arg) is ir.MethodCall and arg.name == "clone":
            if type(arg.receiver) is ir.Local and arg.receiver.slot in held:
                renaming = Edit(arg.name_end - len(arg.name), arg.name_end, "pp")
                yield fix_at(site, title, renaming, insertion(arg.end - 1, literal))
        elif type(arg) is ir.Local and arg.slot in held:
            pushing, written = insertion(end, f".pp({literal})"), code[start:end]
            if written.removeprefix(b"&").strip() != site.code.body.names[arg.slot].encode():
                continue
            borrow = "" if written.startswith(b"&") else _borrow_of(site, arg.slot)
            if borrow:
                yield fix_at(site, title, insertion(start, borrow), pushing)
            elif borrow is not None:
                yield fix_at(site, title, pushing)


def _shadowed(site: Site, slot: int, title: str, push: str) -> Iterator[Fix]:
    """A `let` after the variable's own, or at the top of the function."""
    text, name, borrow = site.code.item.text, site.code.body.names[slot], _borrow_of(site, slot)
    if type(site.node) is ir.Let:
        end = past_comment(text, site.node.end)
        indent = indent_at(text, site.node.start)
    else:
        end = past_comment(text, len(site.code.item.head) + 1)
        indent = indent_at(text, text.find(b"\n", end) + 1)
    is_before_attribute = code_of(site)[end:].lstrip().startswith(b"#!")  # which must come first in its block
    if borrow is None or is_before_attribute:
        return
    keyword = "let mut" if slot in site.code.body.mutable else "let"
    ending = line_ending(site.code.module.file.text, site.code.place(end, end).start)
    yield fix_at(site, title, insertion(end, f"{ending}{indent}{keyword} {name} = {borrow}{name}{push};"))

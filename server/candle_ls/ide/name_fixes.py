"""Ways of correcting a key in the source: in a literal, or by adding or removing a `pp`."""

import re
from collections.abc import Iterator
from itertools import islice

from ..analysis.record import Record, Request, Site
from ..analysis.sites import is_own
from ..analysis.trail import depth_of, pushes_of
from ..checks.renaming import Change
from ..infer.events import Prefix
from ..infer.values import Builder
from ..syntax import ir
from .edits import Edit, Fix, line_ending
from .escape import rust_string

_LITERAL = re.compile(rb'"((?:[^"\\]|\\.)*+)"')
_BARE_BUILDER = re.compile(rb"(&?)\s*([\w.]+?)(?:\.clone\(\))?")
_DECLARATION = re.compile(rb"\s*(?:[:=]\s*(&)(?!\s*mut\b)|:\s*\w|=[^;]*(?:\.pp\([^;]*\)|\.clone\(\)|Builder::[^;]*);)")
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
    writers = [site for one in (*near[::-1], first) for site in islice(one.chain(), _MAX_CALLERS) if is_own(site.code)]
    if not new:
        whole = (push.site for push in pushes[::-1] if len(push.segments) == len(span) and is_own(push.site.code))
        yield from (fix for site in whole for fix in _without_push(site, old))
    if not old:
        yield from _with_push(record, requests, change)
    yield from _in_each_literal(record, requests, change)
    for site in writers:
        yield from _in_literals(site, change)


def _in_each_literal(record: Record, requests: list[Request], change: Change) -> Iterator[Fix]:
    """One mistake may be written out on several lines."""
    start, fixes = change.span.start, list[Fix]()
    for request in {tuple(site.node for site in one.chain()): one for one in requests}.values():
        pushes = [push for push in pushes_of(record, request) if start in push.segments]
        site, first = (
            (pushes[0].site, pushes[0].segments.start) if pushes else (request, depth_of(request.read.builder))
        )
        fixes += islice(_in_literals(site, change, start - first), is_own(site.code))
    if fixes and all(fix.file is fixes[0].file for fix in fixes):
        yield fixes[0]._replace(edits=list(dict.fromkeys(edit for fix in fixes for edit in fix.edits)))


def _source(site: Site) -> bytes:
    return site.code.item.text


def fix_at(site: Site, title: str, *edits: Edit) -> Fix:
    """The edits' offsets count from the start of the site's function."""
    place = site.code.place(0, 0)
    return Fix(title, place.file, [Edit(place.start + start, place.start + end, text) for start, end, text in edits])


def _in_literals(site: Site, change: Change, only_at: int | None = None) -> Iterator[Fix]:
    old, new = ".".join(change.old), ".".join(change.new)
    title = (
        f"Change `{old}` to `{new}`"
        if old and new
        else f"Add `{new}` to the name"
        if new
        else f"Remove `{old}.` from the name"
    )
    source, node = _source(site), site.node
    for start, end in node.arg_spans if isinstance(node, ir.Call | ir.MethodCall) else ():
        for literal in _LITERAL.finditer(source, start, end):
            is_format = source[: literal.start()].rstrip().endswith(b"format!(")
            segments = literal[1].decode().split(".")
            for at in range(len(segments) - len(change.old) + 1):
                written = _rewritten(segments[at : at + len(change.old)], change, is_format)
                changed = segments[:at] + (written or []) + segments[at + len(change.old) :]
                if written is not None and changed and only_at in (None, at):
                    yield fix_at(site, title, Edit(*literal.span(1), ".".join(changed)))


def _rewritten(written: list[str], change: Change, is_format: bool) -> list[str] | None:
    """The new segments, with the placeholders that stand for the old ones' numbers. None if these are not the old."""
    text, old = ".".join(written), ".".join(change.old)
    fillers = re.findall(r"\{[^{}]*\}|\d+", text)
    if re.sub(r"\{[^{}]*\}|\d+", "0", text) != re.sub(r"\d+", "0", old):
        return None
    new = rust_string(".".join(change.new), is_format)
    if re.findall(r"\d+", new) == re.findall(r"\d+", old):
        new = re.sub(r"\d+", lambda _: fillers.pop(0), new)
    elif "{" in text:  # the placeholder's argument would be left over
        return None
    return new.split(".") if new else []


def _without_push(site: Site, old: str) -> Iterator[Fix]:
    node, source = site.node, _source(site)
    if type(node) is ir.MethodCall and node.name in _PUSHES:
        start = len(source[: node.name_end - len(node.name)].rstrip().removesuffix(b".").rstrip())
        is_owned = type(node.receiver) is ir.MethodCall and node.receiver.name in _PUSHES
        is_chained = source[node.end :].lstrip().startswith((b".pp(", b".get", b".push_prefix("))
        yield fix_at(
            site, f"Remove the prefix `{old}.`", Edit(start, node.end, "" if is_owned or is_chained else ".clone()")
        )


def _with_push(record: Record, requests: list[Request], change: Change) -> Iterator[Fix]:
    new, depth = ".".join(change.new), len(change.context)
    title, push = f"Add the prefix `{new}`", f'.pp("{rust_string(new)}")'
    shared = set.intersection(*({site.node for site in request.chain()} for request in requests))
    for site in requests[0].chain():
        if site.node in shared and is_own(site.code) and type(site.node) is ir.Call:
            yield from _around_argument(record, site, depth, title, push)
    for one in pushes_of(record, requests[0]):
        node = one.site.node
        if (
            is_own(one.site.code)
            and type(node) is ir.MethodCall
            and node.name in _PUSHES
            and one.segments.stop == depth
        ):
            yield fix_at(one.site, title, Edit(node.end, node.end, push))
    visits = {site.visit for site in requests[0].chain()}
    for seen in record.seen(Prefix):
        builder, slot = seen.event.builder, seen.event.slot
        is_on_the_way = seen.visit in visits and is_own(seen.code) and not seen.visit.invocation.key.closure
        if slot is not None and is_on_the_way and _can_push(builder, depth) and _borrow_of(seen, slot) is not None:
            yield _shadowed(seen, slot, title, push)


def _can_push(builder: object, depth: int) -> bool:
    return type(builder) is Builder and builder.api in ("nn", "sharded", "quantized") and depth_of(builder) == depth


def _borrow_of(site: Site, slot: int) -> str | None:
    """What a new builder needs in front to have a variable's type. None if its declaration does not tell."""
    declared = next(end for own, _, end in site.code.body.mentions if own == slot)
    found = _DECLARATION.match(_source(site), declared)
    return None if found is None else "&" * bool(found[1])


def _around_argument(record: Record, site: Site, depth: int, title: str, push: str) -> Iterator[Fix]:
    node = site.node
    assert type(node) is ir.Call
    held = {s.event.slot for s in record.seen(Prefix) if s.code is site.code and _can_push(s.event.builder, depth)}
    for arg, (start, end) in zip(node.args, node.arg_spans, strict=False):
        local = arg.receiver if type(arg) is ir.MethodCall and arg.name == "clone" else arg
        if (
            type(local) is ir.Local
            and local.slot in held
            and (bare := _BARE_BUILDER.fullmatch(_source(site), start, end))
        ):
            borrow = bare[1].decode() if bare[1] or local is not arg else _borrow_of(site, local.slot)
            if borrow is not None:
                yield fix_at(site, title, Edit(start, end, f"{borrow}{bare[2].decode()}{push}"))


def _shadowed(site: Site, slot: int, title: str, push: str) -> Fix:
    """A `let` after the variable's own, or at the top of the function."""
    source, name = _source(site), site.code.body.names[slot]
    is_let = type(site.node) is ir.Let
    end = site.node.end if is_let else len(site.code.item.head) + 1
    line = source[source.rfind(b"\n", 0, site.node.start) + 1 :] if is_let else source[source.find(b"\n", end) + 1 :]
    indent = line[: len(line) - len(line.lstrip(b" \t"))].decode()
    mutable = "mut " * (slot in site.code.body.mutable)
    statement = f"let {mutable}{name} = {_borrow_of(site, slot)}{name}{push};"
    return fix_at(site, title, Edit(end, end, f"{line_ending(site.code.module.file.text)}{indent}{statement}"))

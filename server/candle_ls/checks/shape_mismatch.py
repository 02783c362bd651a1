"""`shape-mismatch`: a tensor is stored with another shape than the code asks for."""

import re
from collections.abc import Iterator

from ..analysis.families import shape_text
from ..analysis.ledger import Ledger
from ..analysis.record import Fate, Request, Site
from ..analysis.sites import Placer
from ..analysis.size import counted
from ..infer.candle import catalog
from ..infer.candle.reads import Shape, fits
from ..syntax import ir
from .finding import Finding, Named

CODE = "shape-mismatch"
TRANSPOSED = "transposed"
_MAX_QUOTED = 60


def shape_mismatches(ledger: Ledger) -> Iterator[Finding]:
    faulty = [request for request in ledger.requests if _is_faulty(ledger, request)]
    placer = Placer(ledger.record, faulty)
    groups: dict[object, list[Request]] = {}
    swapped: set[object] = set()  # a layer's bias is then wrong too
    for request in faulty:
        wanted, stored = _shapes(ledger, request)
        differing = frozenset((wanted[at], stored[at]) for at in _differing(wanted, stored))
        if _is_transposed(wanted, stored):
            swapped.add((request.visit, request.node))
        is_own_fault = not differing or (request.visit, request.node) in swapped
        groups.setdefault((request.fate, placer.site(request).spot if is_own_fault else differing), []).append(request)
    for requests in groups.values():
        first = requests[0]
        wanted, stored = _shapes(ledger, first)
        keys = [Named(key) for key in dict.fromkeys(key for request in requests for key in request.read.members or ())]
        message = f"`{keys[0].key}` is {shape_text(stored)} in {ledger.checkpoint.name}, "
        message += f"but the code asks for {shape_text(wanted)}" + _explanation(first, wanted, stored)
        if len(keys) > 1:
            message += f" (the same goes for {counted(len(keys) - 1, 'more tensor')})"
        if first.fate is Fate.RECOVERED:
            message += "; the code ignores this error, so the model runs without the tensor"
        spot = placer.site(first).spot
        cause = TRANSPOSED if _is_transposed(wanted, stored) else None
        yield Finding(CODE, "error" if first.fate is Fate.FAILS else "warning", message, spot, keys, requests, cause)


def _is_faulty(ledger: Ledger, request: Request) -> bool:
    read = request.read
    if not read.checks_shape:
        return False
    if read.status == "unsure":  # the loop's range is not known, but no stored member fits
        is_checked = read.members and request.is_required and not request.guard and request.fate is Fate.READ
        return bool(is_checked) and not any(fits(read.shape, ledger.tensors[key].shape) for key in read.members or ())
    if read.status != "mismatch":
        return False
    is_dropped = request.fate is Fate.RECOVERED and not request.guard and not ledger.failures
    return request.fate is Fate.FAILS or (is_dropped and ledger.read.isdisjoint(read.members or ()))


def _shapes(ledger: Ledger, request: Request) -> tuple[Shape, tuple[int, ...]]:
    return request.read.shape or (), ledger.tensors[(request.read.members or [])[0]].shape


def _differing(wanted: Shape, stored: tuple[int, ...]) -> list[int]:
    if len(wanted) != len(stored):
        return []
    return [at for at, dimension in enumerate(wanted) if type(dimension) is int and dimension != stored[at]]


def _is_transposed(wanted: Shape, stored: tuple[int, ...]) -> bool:
    return len(wanted) > 1 and (wanted[1], wanted[0], *wanted[2:]) == stored


def _explanation(request: Request, wanted: Shape, stored: tuple[int, ...]) -> str:
    if _is_transposed(wanted, stored):
        return ": the first two dimensions are in the opposite order"
    at = next(iter(_differing(wanted, stored)), None)
    expression = None if at is None else _expression(request, at)
    return (
        f": `{expression}` is {wanted[at]}" if at is not None and expression and expression != str(wanted[at]) else ""
    )


def _expression(request: Request, at: int) -> str | None:
    """The source of one dimension."""
    # A constructor that is evaluated from its source has no dimensions from the catalog, and its node is a `get`.
    layer = catalog.LAYERS.get(request.read.via) if request.read.dimensions else None
    node = request.node
    if not isinstance(node, ir.Call | ir.MethodCall):
        return None
    if layer is None:
        first = argument_text(request, 0)
        parts = split_items(first[1:-1]) if first[:1] in "([" else [first]
        return _traced(request, parts[at]) if len(parts) == len(request.read.shape or ()) else None
    if len(node.arg_spans) != len(layer.parameters) + 1:
        return None
    written = {name: _traced(request, argument_text(request, n)) for n, name in enumerate(layer.parameters)}
    formula = request.read.dimensions[at].partition(" ??")[0].removesuffix(" / config.groups")
    text = re.sub(r"[a-z]+", lambda word: written[word[0]], formula)
    is_grouped = "groups" in request.read.dimensions[at] and b"groups" in (request.code.item.body or b"")
    return f"{text} / groups" if is_grouped else text


def argument_text(site: Site, number: int) -> str:
    node, item = site.node, site.code.item
    if not isinstance(node, ir.Call | ir.MethodCall) or number >= len(node.arg_spans):
        return ""
    start, end = node.arg_spans[number]
    return item.text[start:end].decode(errors="replace")


def split_items(text: str) -> list[str]:
    """At the commas that no bracket encloses."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        parts[-1:] = [parts[-1], ""] if character == "," and not depth else [parts[-1] + character]
    return [part.strip() for part in parts if part.strip()]


def _traced(site: Site, text: str) -> str:
    """A variable's name says little, so it gives way to what it was set to, or to what the caller passes."""
    while (body := site.code.body).names.count(text) == 1 and body.names.index(text) not in body.mutable:
        caller, names = site.visit.caller, [p.name if type(p) is ir.Bind else None for p in body.parameters]
        if (
            text in names
            and caller
            and type(caller.node) is ir.Call
            and len(names) == len(caller.node.args)
            and not site.visit.invocation.key.closure
        ):
            site, text = caller, argument_text(caller, names.index(text))
        elif (let := re.search(rf"\blet {text} = ([^;]+);", (site.code.item.body or b"").decode())) and let[
            1
        ] not in body.names:
            text = let[1]
        else:
            break
    text = " ".join(text.split())
    return text if len(text) <= _MAX_QUOTED else text[:_MAX_QUOTED] + "…"

"""`shape-mismatch`: a tensor is stored with another shape than the code asks for."""

import re
from collections.abc import Iterator

from ..analysis.ledger import Ledger
from ..analysis.recording.record import Fate, Request, Site, Spot
from ..analysis.views.families import shape_text
from ..analysis.views.sites import Placer
from ..analysis.views.size import counted
from ..infer import Shape, catalog, fits, show, show_key
from ..syntax import ir
from .call_text import argument_text, code_of, dimension_spans, text_at
from .finding import Finding, Named, listed
from .weight_layout import Layout, Layouts

CODE = "shape-mismatch"
_MAX_QUOTED = 60


def shape_mismatches(ledger: Ledger) -> Iterator[Finding]:
    layouts = Layouts(ledger)
    yield from _refused_shapes(ledger, layouts)
    yield from _misread_squares(ledger, layouts)


def _refused_shapes(ledger: Ledger, layouts: Layouts) -> Iterator[Finding]:
    faulty = [request for request in ledger.requests if _is_faulty(ledger, request)]
    placer = Placer(ledger.record, faulty)
    groups: dict[object, list[Request]] = {}
    swapped: set[object] = set()  # a layer's bias is then wrong too
    for request in faulty:
        wanted, stored = _shapes(ledger, request)
        differing = frozenset((wanted[at], stored[at]) for at in _differing(wanted, stored))
        if _is_transposed(wanted, stored):
            swapped.add(_layer_of(request))
        is_own_fault = not differing or _layer_of(request) in swapped
        groups.setdefault((request.fate, placer.site(request).spot if is_own_fault else differing), []).append(request)
    for requests in groups.values():
        first = requests[0]
        wanted, stored = _shapes(ledger, first)
        keys, layout = _keys(requests), layouts.of(first) if _is_transposed(wanted, stored) else None
        message = f"`{keys[0].key}` is {shape_text(stored)} in {ledger.checkpoint.name}, "
        message += f"but the code asks for {shape_text(wanted)}" + _explanation(first, wanted, stored, layout)
        if len(keys) > 1:
            message += f" (the same goes for {counted(len(keys) - 1, 'more tensor')})"
        if first.fate is Fate.RECOVERED:
            message += "; the code ignores this error, so the model runs without the tensor"
        spot = placer.site(first).spot
        yield Finding(CODE, "error" if first.fate is Fate.FAILS else "warning", message, spot, keys, requests, layout)


def _misread_squares(ledger: Ledger, layouts: Layouts) -> Iterator[Finding]:
    misread = list(layouts.misread_squares())
    placer = Placer(ledger.record, misread)
    groups: dict[Spot, list[Request]] = {}
    for request in misread:
        groups.setdefault(placer.site(request).spot, []).append(request)
    for spot, requests in groups.items():
        keys = _keys(requests)
        message = (
            f"{ledger.checkpoint.name} stores `{layouts.example_beside(requests[0])}` as [inputs, outputs], "
            f"and so probably {listed(named.key for named in keys)} too; a square weight loads either way, "
            "but the layer gives wrong results unless the code transposes it"
        )
        yield Finding(CODE, "warning", message, spot, keys, requests, Layout.INPUTS_FIRST)


def _layer_of(request: Request) -> object:
    """Where a constructor is evaluated from its source, each of its tensors has a `get` of its own."""
    return request.visit, show_key(request.key).rpartition(".")[0]


def _keys(requests: list[Request]) -> list[Named]:
    return [Named(key) for key in dict.fromkeys(key for request in requests for key in request.read.members or ())]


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
    return [at for at, dimension in enumerate(wanted) if isinstance(dimension, int) and dimension != stored[at]]


def _is_transposed(wanted: Shape, stored: tuple[int, ...]) -> bool:
    return len(wanted) > 1 and (wanted[1], wanted[0], *wanted[2:]) == stored


def _explanation(request: Request, wanted: Shape, stored: tuple[int, ...], layout: Layout | None) -> str:
    if layout is Layout.INPUTS_FIRST:
        return ": the file stores this weight as [inputs, outputs], so load it in that shape and transpose it"
    if layout:
        return ": the first two dimensions are in the opposite order"
    differing = _differing(wanted, stored)
    if not differing:
        return ""
    expression, value = _expression(request, differing[0]), show(wanted[differing[0]])
    return f": `{expression}` is {value}" if expression and expression != value else ""


def _expression(request: Request, at: int) -> str | None:
    """The source of one dimension."""
    # A constructor that is evaluated from its source has no dimensions from the catalog, and its node is a `get`.
    layer = catalog.LAYERS.get(request.read.via) if request.read.dimensions else None
    node = request.node
    if not isinstance(node, ir.Call | ir.MethodCall):
        return None
    if layer is None:
        spans = dimension_spans(request)
        return _traced(request, text_at(request, spans[at])) if len(spans) == len(request.read.shape or ()) else None
    if len(node.arg_spans) != len(layer.parameters) + 1:
        return None
    written = {name: _traced(request, argument_text(request, n)) for n, name in enumerate(layer.parameters)}
    formula = request.read.dimensions[at].partition(" ??")[0].removesuffix(" / config.groups")
    text = re.sub(r"[a-z]+", lambda word: written[word[0]], formula)
    is_grouped = "groups" in request.read.dimensions[at] and b"groups" in (request.code.item.body or b"")
    return f"{text} / groups" if is_grouped else text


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
        elif (value := _value_of(site, text)) and value not in body.names:
            text = value
        else:
            break
    return text if len(text) <= _MAX_QUOTED else text[:_MAX_QUOTED] + "…"


def _value_of(site: Site, variable: str) -> str | None:
    found = re.search(rb"\blet\s+%s\s*=([^;]+);" % re.escape(variable.encode()), code_of(site))
    return text_at(site, found.span(1)) if found else None

"""The line that names a key. A helper that only adds `weight` to the builder it is handed is not that line."""

from collections.abc import Sequence

from ..infer import Text, Value, catalog, pieces_of
from .recording.record import Record, Request, Site
from .views.families import segments_of
from .views.rows import key_text
from .views.sites import Placer, common_site, is_own, own_site
from .views.trail import pushes_of

# What a layer calls its own tensors. They say nothing about which layer it is.
LAYER_LEAVES = frozenset({"weight", "bias", "weight_g", "weight_v", "running_mean", "running_var"})


def naming_site(record: Record, request: Request) -> Site:
    """Of a tensor: the read, or the call that leads to it from the function in which its layer gets its name."""
    segments = segments_of(key_text(request.key))
    is_layer_leaf = request.read.via in catalog.LAYERS or segments[-1] in LAYER_LEAVES or not is_own(request.code)
    if not is_layer_leaf or len(segments) == 1:
        return own_site(_supplier(request, segments[-1]))
    if request.read.builder.renamed:
        return Placer(record, [request]).site(request)
    namer = _namer(record, request, len(segments) - 2)
    if namer is None:
        return own_site(_supplier(request, segments[-2]))
    return own_site(_call_beside(namer, request))


def module_site(record: Record, requests: Sequence[Request], prefix: str) -> Site:
    """Of the module that holds these tensors: the call that adds the last segment of its prefix."""
    namer = _namer(record, requests[0], len(segments_of(prefix)) - 1)
    return own_site(namer or common_site(requests) or requests[0])


def _namer(record: Record, request: Request, number: int) -> Site | None:
    """The call that spells out a segment of the key. None if no `pp` adds it."""
    segments = segments_of(key_text(request.key))
    for push in pushes_of(record, request):
        if number in push.segments and number < len(segments):
            return _supplier(push.site, segments[number])
    return None


def _supplier(site: Site, segment: str) -> Site:
    """Steps out of the functions that are handed the segment as an argument."""
    while site.visit.caller and any(_spells(arg, segment) for arg in site.visit.inputs):
        site = site.visit.caller
    return site


def _spells(value: Value, segment: str) -> bool:
    pieces = pieces_of(value) if isinstance(value, str | Text) else ()
    return any(isinstance(piece, str) and segment in piece.split(".") for piece in pieces)


def _call_beside(namer: Site, request: Request) -> Site:
    """The call on the way to the request that is in the namer's function, or in the nearest caller of both."""
    calls = {site.visit: site for site in request.chain()}
    for outer in namer.chain():
        if call := calls.get(outer.visit):
            is_argument = call.node.start <= outer.node.start and outer.node.end <= call.node.end
            is_on_a_later_line = is_argument and outer.place.line != call.place.line
            return outer if is_on_a_later_line else call
    return request

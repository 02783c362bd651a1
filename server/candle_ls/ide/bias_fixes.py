"""Ways of loading a layer with or without its bias: the constructor's sibling, or a flag."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..analysis.recording.record import Request, Site
from ..checks.call_text import Span, argument_text
from ..infer import catalog
from ..project.definitions import Function
from ..project.names import Definition
from ..syntax import ir
from ..syntax.declarations import Segments
from .call_fixes import callees_of, editable_calls
from .edits import Edit, Fix, placed
from .imports import Callee, crate_and_name, resolved

_NO_BIAS = "_no_bias"
_EPSILON = re.compile(r"[\d_.]+(e-?\d+)?(f64)?|[\w.]*(eps|epsilon|EPS)")
_BIAS_FLAG = re.compile(r"bias|affine|(^|_)b$")


class _Sibling(NamedTuple):
    site: Site
    callee: Callee
    path: Segments

    @property
    def title(self) -> str:
        return f"Use `{self.path[-1]}`"

    def edits(self, together: Sequence[Site]) -> list[Edit]:
        return self.callee.calling(self.path, together)


class _Flag(NamedTuple):
    site: Site
    span: Span
    value: str

    @property
    def title(self) -> str:
        return f"Pass `{self.value}` for the bias"

    def edits(self, together: Sequence[Site]) -> list[Edit]:
        return placed(self.site, Edit(*self.span, self.value))


def bias_fixes(requests: Sequence[Request], with_bias: bool) -> Iterator[Fix]:
    """One finding may cover several calls, such as those for the query, the key and the value."""
    distinct = {request.call_path: request for request in requests}.values()
    for changes in zip(*(_changes(request, with_bias) for request in distinct), strict=False):
        sites, titles = [change.site for change in changes], {change.title for change in changes}
        files = {site.code.module.file for site in sites}
        if len(files) == 1:
            general = "Load these layers with a bias" if with_bias else "Load these layers without a bias"
            edits = dict.fromkeys(edit for change in changes for edit in change.edits(sites))
            yield Fix(titles.pop() if len(titles) == 1 else general, files.pop(), list(edits))


def _changes(request: Request, with_bias: bool) -> Iterator[_Sibling | _Flag]:
    """Outermost first, where the edit touches the fewest layers."""
    old, new = ("false", "true") if with_bias else ("true", "false")
    for site, call in reversed(editable_calls(request)):
        if _other_name(site.code.name) in site.code.module.by_name:
            return  # its callers choose between the two, and other models rely on what each does
        if sibling := _sibling(site, call, with_bias):
            yield sibling
        for number, span in enumerate(call.arg_spans):
            if argument_text(site, number) == old and _may_be_bias_flag(request, site, number):
                yield _Flag(site, span, new)


def _may_be_bias_flag(request: Request, site: Site, number: int) -> bool:
    """A flag with another name may also change what the model computes, which no check would notice."""
    callee = callees_of(request).get(site)
    if callee is None:
        return True
    parameter = next(iter(callee.body.parameters[number : number + 1]), None)
    return type(parameter) is ir.Bind and bool(_BIAS_FLAG.search(parameter.name))


def _other_name(name: str) -> str:
    return name.removesuffix(_NO_BIAS) if name.endswith(_NO_BIAS) else name + _NO_BIAS


def _sibling(site: Site, call: ir.Call, with_bias: bool) -> _Sibling | None:
    if type(call.callee) is not ir.Path or call.callee.generics:
        return None
    callee = Callee(site, call, call.callee)
    _, name = crate_and_name(callee.target) or ("", "")
    if not name or name.endswith(_NO_BIAS) != with_bias:
        return None
    for path in callee.paths_to(_other_name(name)):
        if _takes_the_same(site, callee.target, resolved(callee.scope, path)):
            return _Sibling(site, callee, path)
    return None


def _takes_the_same(site: Site, ours: Definition | None, theirs: Definition | None) -> bool:
    crate, name = crate_and_name(ours) or ("", "")
    if crate == "candle_nn" and name in catalog.LAYERS:
        # `layer_norm` takes a config or an epsilon, and its sibling only an epsilon.
        is_call_kept = name != "layer_norm" or bool(_EPSILON.fullmatch(argument_text(site, 1).replace(" ", "")))
        return is_call_kept and crate_and_name(theirs) == (crate, catalog.LAYERS[name].sibling)
    if isinstance(ours, Function) and isinstance(theirs, Function) and ours.module is theirs.module:
        types = [([one.type for one in f.signature.parameters], f.signature.returns) for f in (ours, theirs)]
        return types[0] == types[1]
    return False

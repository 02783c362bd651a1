"""Ways of correcting a call: another constructor, swapped dimensions, or another root."""

import re
from collections.abc import Iterator

from ..analysis.record import Request, Site
from ..checks.call_text import Span, argument_text, dimension_spans
from ..infer.candle import catalog
from ..project.definitions import Code, Function
from ..project.names import Definition
from ..syntax import ir
from .edits import Edit, Fix, fix_at, insertion, is_editable
from .escape import rust_string
from .imports import Callee, crate_and_name, resolved

_NO_BIAS = "_no_bias"
_EPSILON = re.compile(r"[\d_.]+(e-?\d+)?(f64)?|[\w.]*(eps|epsilon|EPS)")


def editable_calls(request: Request) -> list[tuple[Site, ir.Call]]:
    """Innermost first."""
    return [(site, site.node) for site in request.chain() if type(site.node) is ir.Call and is_editable(site)]


def bias_fixes(request: Request, with_bias: bool) -> Iterator[Fix]:
    """Outermost first, where the edit touches the fewest layers."""
    old, new = ("false", "true") if with_bias else ("true", "false")
    for site, call in reversed(editable_calls(request)):
        if _other_name(site.code.name) in site.code.module.by_name:
            return  # its callers choose between the two, and other models rely on what each does
        if type(call.callee) is ir.Path and not call.callee.generics:
            yield from _sibling_fix(site, Callee(site, call, call.callee), with_bias)
        for number, span in enumerate(call.arg_spans):
            if argument_text(site, number) == old and _may_be_bias_flag(request, site, number):
                yield fix_at(site, f"Pass `{new}` for the bias", Edit(*span, new))


def _may_be_bias_flag(request: Request, site: Site, number: int) -> bool:
    """A flag with another name may also change what the model computes, which no check would notice."""
    callee = callees_of(request).get(site)
    if callee is None:
        return True
    parameter = next(iter(callee.body.parameters[number : number + 1]), None)
    return type(parameter) is ir.Bind and bool(re.search(r"bias|affine|(^|_)b$", parameter.name))


def callees_of(request: Request) -> dict[Site | None, Code]:
    return {inner.visit.caller: inner.code for inner in request.chain()}


def _other_name(name: str) -> str:
    return name.removesuffix(_NO_BIAS) if name.endswith(_NO_BIAS) else name + _NO_BIAS


def _sibling_fix(site: Site, callee: Callee, with_bias: bool) -> Iterator[Fix]:
    _, name = crate_and_name(callee.target) or ("", "")
    if not name or name.endswith(_NO_BIAS) != with_bias:
        return
    sibling = _other_name(name)
    for path in callee.paths_to(sibling):
        if _takes_the_same(site, callee.target, resolved(callee.scope, path)):
            yield Fix(f"Use `{sibling}`", site.code.module.file, callee.calling(path))
            return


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


def swapping(site: Site, first: Span, second: Span) -> list[Edit]:
    text = site.code.item.text
    return [Edit(*first, text[slice(*second)].decode()), Edit(*second, text[slice(*first)].decode())]


def swap_fixes(request: Request) -> Iterator[Fix]:
    title = "Swap the two dimensions"
    if type(request.node) is ir.MethodCall and is_editable(request) and len(spans := dimension_spans(request)) > 1:
        yield fix_at(request, title, *swapping(request, spans[0], spans[1]))
    callees = callees_of(request)
    for site, call in editable_calls(request):
        for at in range(len(call.arg_spans) - 1):
            are_sizes = at == 0 if site is request else _takes_two_sizes(callees[site], at)
            if are_sizes and argument_text(site, at) != argument_text(site, at + 1):
                yield fix_at(site, title, *swapping(site, call.arg_spans[at], call.arg_spans[at + 1]))


def _takes_two_sizes(callee: Code, at: int) -> bool:
    return (
        isinstance(callee, Function)
        and [one.type.path for one in callee.signature.parameters[at : at + 2]] == [("usize",)] * 2
    )


def state_fixes(site: Site, state: str) -> Iterator[Fix]:
    """var_builder.rs:676 takes the path, the dtype, the inner dictionary's name and the device."""
    call, name = site.node, f'"{rust_string(state)}"'
    if type(call) is not ir.Call or type(call.callee) is not ir.Path or not is_editable(site):
        return
    if call.callee.segments[-1] == "from_pth" and len(call.args) == 3:
        edits = insertion(call.name_end, "_with_state"), insertion(call.arg_spans[1][1], f", {name}")
        yield fix_at(site, "Use `from_pth_with_state`", *edits)
    elif call.callee.segments[-1] == "from_pth_with_state" and len(call.args) == 4:
        yield fix_at(site, f"Read the dictionary `{state}`", Edit(*call.arg_spans[2], name))

"""Ways of correcting a call: swapped dimensions, or another root."""

from collections.abc import Iterator

from ..analysis.recording.record import Request, Site
from ..checks.call_text import Span, argument_text, dimension_spans
from ..project.definitions import Code, Function
from ..syntax import ir
from .edits import Edit, Fix, fix_at, insertion, is_editable
from .escape import rust_string


def editable_calls(request: Request) -> list[tuple[Site, ir.Call]]:
    """Innermost first."""
    return [(site, site.node) for site in request.chain() if type(site.node) is ir.Call and is_editable(site)]


def callees_of(request: Request) -> dict[Site | None, Code]:
    return {inner.visit.caller: inner.code for inner in request.chain()}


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

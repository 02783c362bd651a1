"""Ways of correcting a call: another constructor, swapped dimensions, or another root."""

import re
from collections.abc import Iterator

from ..analysis.record import Request, Site
from ..analysis.sites import is_own
from ..checks.shape_mismatch import argument_text, split_items
from ..infer.candle import catalog
from ..project.definitions import Code, External, Function
from ..project.names import Definition
from ..syntax import ir
from .edits import Edit, Fix, line_ending
from .escape import rust_string
from .name_fixes import fix_at

_NO_BIAS = "_no_bias"
_EPSILON = re.compile(r"[\d_.]+(e-?\d+)?(f64)?|[\w.]*(eps|epsilon|EPS)")


def _own_calls(request: Request) -> Iterator[tuple[Site, ir.Call]]:
    return ((site, site.node) for site in request.chain() if type(site.node) is ir.Call and is_own(site.code))


def bias_fixes(request: Request, with_bias: bool) -> Iterator[Fix]:
    for site, call in _own_calls(request):
        for arg, span in zip(call.args, call.arg_spans, strict=False):
            if type(arg) is ir.Const and arg.value is (not with_bias):
                flag = str(with_bias).lower()
                yield fix_at(site, f"Pass `{flag}` for the bias", Edit(*span, flag))
        if type(call.callee) is ir.Path:
            yield from _sibling_fix(site, call, call.callee, with_bias)


def _resolve(site: Site, path: ir.Path, segments: tuple[str, ...]) -> Definition | None:
    found, rest = site.code.module.crate.project.names.resolve(site.code.scope(path.scope), segments, True)
    return None if rest else found


def _sibling_fix(site: Site, call: ir.Call, path: ir.Path, with_bias: bool) -> Iterator[Fix]:
    written, target = path.segments[-1], _resolve(site, path, path.segments)
    name = target.path[-1] if isinstance(target, External | Function) else ""
    if not name or name.endswith(_NO_BIAS) != with_bias or path.generics:
        return
    sibling = name.removesuffix(_NO_BIAS) if with_bias else name + _NO_BIAS
    imports = site.code.module.imports.get(written, []) if len(path.segments) == 1 else []
    home = imports[0][0].path[:-1] if imports else path.segments[:-1]
    if not _takes_the_same(site, target, _resolve(site, path, (*home, sibling))):
        return
    title, callee = f"Use `{sibling}`", (call.name_end - len(written.encode()), call.name_end)
    present = _resolve(site, path, (sibling,))
    if not imports or present == _resolve(site, path, (*home, sibling)):
        yield fix_at(site, title, Edit(*callee, sibling))
    elif present == External((sibling,)) and sibling not in site.code.body.names:
        fix = fix_at(site, title, Edit(*callee, sibling))
        yield fix._replace(edits=[*fix.edits, _import(site, written, home, sibling)])
    else:
        yield fix_at(site, title, Edit(*callee, "::".join([*home, sibling])))


def _takes_the_same(site: Site, ours: Definition | None, theirs: Definition | None) -> bool:
    if isinstance(ours, Function) and isinstance(theirs, Function):
        types = [([one.type for one in f.signature.parameters], f.signature.returns) for f in (ours, theirs)]
        return types[0] == types[1]
    if not isinstance(ours, External) or not isinstance(theirs, External) or ours.path[0] != "candle_nn":
        return False
    layer = catalog.LAYERS.get(ours.path[-1])
    # `layer_norm` takes a config or an epsilon, and its sibling only an epsilon.
    is_call_kept = ours.path[-1] != "layer_norm" or bool(_EPSILON.fullmatch(argument_text(site, 1)))
    return layer is not None and layer.sibling == theirs.path[-1] and theirs.path[0] == "candle_nn" and is_call_kept


def _import(site: Site, written: str, home: tuple[str, ...], sibling: str) -> Edit:
    """Beside the old name, or in its place if this call was its only use."""
    module = site.code.module
    imported, item = module.imports[written][0]
    text, word = module.file.text, re.compile(rb"(?<![\w.])%s\b(?!\s*:)" % re.escape(written.encode()))
    name = word.search(text, item.start, item.end)
    if name and imported.path[-1] == written and not item.public:
        if len(re.findall(word.pattern + rb"(?=\s*[(,;)}])", text)) == 2:
            return Edit(*name.span(), sibling)
        if text[: name.start()].rstrip().endswith((b"{", b",")):
            return Edit(name.end(), name.end(), f", {sibling}")
    indent = text[text.rfind(b"\n", 0, item.start) + 1 : item.start].decode("utf-8-sig")
    return Edit(item.end, item.end, f"{line_ending(text)}{indent * indent.isspace()}use {'::'.join([*home, sibling])};")


def swap_fixes(request: Request) -> Iterator[Fix]:
    title, node = "Swap the two dimensions", request.node
    shape = argument_text(request, 0)
    if (
        type(node) is ir.MethodCall
        and is_own(request.code)
        and shape[:1] == "("
        and len(parts := split_items(shape[1:-1])) > 1
    ):
        yield fix_at(request, title, Edit(*node.arg_spans[0], f"({', '.join([parts[1], parts[0], *parts[2:]])})"))
    callees = {inner.visit.caller: inner.code for inner in request.chain()}
    for site, call in _own_calls(request):
        for at in range(len(call.arg_spans) - 1):
            first, second = argument_text(site, at), argument_text(site, at + 1)
            if first != second and (at == 0 if site is request else _takes_two_sizes(callees[site], at)):
                yield fix_at(site, title, Edit(*call.arg_spans[at], second), Edit(*call.arg_spans[at + 1], first))


def _takes_two_sizes(callee: Code, at: int) -> bool:
    return (
        isinstance(callee, Function)
        and [one.type.path for one in callee.signature.parameters[at : at + 2]] == [("usize",)] * 2
    )


def state_fixes(site: Site, state: str) -> Iterator[Fix]:
    """var_builder.rs:676 takes the path, the dtype, the inner dictionary's name and the device."""
    call, name = site.node, f'"{rust_string(state)}"'
    if type(call) is not ir.Call or type(call.callee) is not ir.Path or not is_own(site.code):
        return
    if call.callee.segments[-1] == "from_pth" and len(call.args) == 3:
        end = call.arg_spans[1][1]
        yield fix_at(
            site,
            "Use `from_pth_with_state`",
            Edit(call.name_end, call.name_end, "_with_state"),
            Edit(end, end, f", {name}"),
        )
    elif call.callee.segments[-1] == "from_pth_with_state" and len(call.args) == 4:
        yield fix_at(site, f"Read the dictionary `{state}`", Edit(*call.arg_spans[2], name))

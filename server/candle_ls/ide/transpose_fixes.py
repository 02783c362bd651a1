"""Ways of loading a weight that is stored as [inputs, outputs], so that the code still gets [outputs, inputs]."""

from collections.abc import Iterator, Sequence
from itertools import count

from ..analysis.recording.record import Record, Request, Site
from ..checks.call_text import code_of, dimension_spans
from ..checks.weight_layout import LINEARS
from ..project.definitions import Code, Function
from ..project.modules import Module
from ..syntax import ir
from .call_fixes import callees_of, editable_calls, swapping
from .edits import Edit, Fix, fix_at, indent_at, insertion, is_editable, line_ending, past_comment, placed
from .imports import Callee, crate_and_name, dependency_name, resolved

_TITLE = "Load the weight as it is stored, and transpose it"
_NAME = "linear_transposed"
_LOADER = """\
/// Loads a linear layer whose weight is stored as `(in_dim, out_dim)`, as GPT-2's are.
fn {name}(in_dim: usize, out_dim: usize, bias: bool, vb: {VarBuilder}) -> {Result}<{Linear}> {{
    let init = {candle_nn}::init::DEFAULT_KAIMING_NORMAL;
    let weight = vb.get_with_hints((in_dim, out_dim), "weight", init)?.t()?;
    let bias = bias.then(|| vb.get(out_dim, "bias")).transpose()?;
    Ok({Linear}::new(weight, bias))
}}"""
_TYPES = {"VarBuilder": "candle-nn", "Linear": "candle-nn", "Result": "candle-core"}
_SIZE, _FLAG = ("usize",), ("bool",)


def transpose_fixes(record: Record, request: Request, shown_in: Module, misread: Sequence[Request]) -> Iterator[Fix]:
    """`misread` are the square weights that need it too. Any other square one would be spoilt, and still load."""
    if len(request.read.shape or ()) != 2 or request.read.builder.api == "quantized":
        return
    spared = [one for one in record.live if _is_square(record, one) and one not in misread]
    kept = {site.node for one in spared for site in one.chain()}

    def may_change(site: Site) -> bool:
        # A helper in another file may serve models that are not bound.
        return site.node not in kept and site.code.module.file is shown_in.file

    if type(request.node) is ir.MethodCall and is_editable(request) and may_change(request):
        yield from _transposed_get(request, request.node)
    callees = callees_of(request)
    for site, call in editable_calls(request):
        if type(call.callee) is ir.Path and may_change(site):
            callee = Callee(site, call, call.callee)
            is_linear = crate_and_name(callee.target) in [("candle_nn", name) for name in LINEARS]
            if is_linear or _is_plain_linear(callees.get(site)):
                yield from _with_loader(record, site, call, callee)


def _is_square(record: Record, request: Request) -> bool:
    tensors = record.world.tensors(request.root) or {}
    stored = tensors.get(next(iter(request.read.members or ()), ""))
    return stored is not None and len(stored.shape) == 2 and stored.shape[0] == stored.shape[1]


def _transposed_get(request: Request, call: ir.MethodCall) -> Iterator[Fix]:
    if len(spans := dimension_spans(request)) == 2:
        is_tried = code_of(request)[call.end :].lstrip().startswith(b"?")
        transposing = insertion(call.end, "?.t()" if is_tried else ".and_then(|weight| weight.t())")
        yield fix_at(request, _TITLE, *swapping(request, *spans), transposing)


def _is_plain_linear(code: Code | None) -> bool:
    """A function of the user's that does what candle-nn's `linear` does: it gets tensors and makes a `Linear`."""
    if not isinstance(code, Function) or not code.body.methods <= {"get", "get_with_hints"}:
        return False
    parameters, returns = [one.type.path for one in code.signature.parameters], code.signature.returns
    if parameters[:-1] not in ([_SIZE, _SIZE], [_SIZE, _SIZE, _FLAG]) or returns is None or not returns.args:
        return False
    written = {"VarBuilder": parameters[-1], "Result": returns.path, "Linear": returns.args[0].path}
    calls = {path.segments[-1] for path in code.body.paths}
    only_builds = calls <= {"Ok", "Some", "None", "new", *LINEARS}
    return only_builds and all(_is_candles(code.module, path, name) for name, path in written.items())


def _is_candles(scope: Module, path: tuple[str, ...], name: str) -> bool:
    return crate_and_name(resolved(scope, path, False)) == (_TYPES[name].replace("-", "_"), name)


def _with_loader(record: Record, site: Site, call: ir.Call, callee: Callee) -> Iterator[Fix]:
    module, builder = site.code.module.named, call.arg_spans[-1]
    if isinstance(callee.target, Function) and b"&" in callee.target.item.head:
        return  # it borrows the builder that the loader would take
    edits = []
    if len(call.args) == 3:
        flag = "true" if _reads_a_bias(record, site) else "false"
        edits += placed(site, insertion(builder[0], f"{flag}, "))
    for name in (_NAME if number == 1 else f"{_NAME}_{number}" for number in count(1)):
        if _is_loader(resolved(callee.scope, (name,))) and name not in site.code.body.names:
            break
        if name.encode() not in module.file.words:
            if (loader := _new_loader(site, name)) is None:
                return
            edits.append(loader)
            break
    yield Fix(_TITLE, module.file, [*callee.calling_local(name), *edits])


def _reads_a_bias(record: Record, site: Site) -> bool:
    biases = (request for request in record.requests if request.read.kind == "bias")
    return any(outer.node is site.node for request in biases for outer in request.chain())


def _is_loader(found: object) -> bool:
    """One that an earlier fix wrote."""
    if not isinstance(found, Function):
        return False
    parameters = [one.type.path for one in found.signature.parameters]
    return parameters[:-1] == [_SIZE, _SIZE, _FLAG] and "t" in found.body.methods


def _new_loader(site: Site, name: str) -> Edit | None:
    """After the item that the call is in."""
    module = site.code.module.named
    crates = {package: dependency_name(module, package) for package in _TYPES.values()}
    if module.function or None in crates.values():
        return None
    types = {one: one if _is_candles(module, (one,), one) else f"{crates[home]}::{one}" for one, home in _TYPES.items()}
    text, at = module.file.text, site.place.start
    item = next(item for item in module.items if item.start <= at < item.end)
    lines = _LOADER.format(name=name, candle_nn=crates["candle-nn"], **types).split("\n")
    ending, indent = line_ending(text, item.end), indent_at(text, item.start)
    return insertion(past_comment(text, item.end), ending + "".join(ending + indent + line for line in lines))

"""`op-shape`, `op-dtype` and `op-layout`: an operation fails on the tensors that reach it."""

from collections.abc import Iterator

from ..analysis.forward.failures import Failure, failures_in
from ..analysis.forward.shapes import TraceShapes
from ..analysis.forward.trace import Scenario
from ..analysis.recording.record import node_spot
from ..analysis.views.sites import is_own
from ..infer import CONFIG, COUNTER, LOADS, OPAQUE, PROBE, Decision, Fault, Invocation, Size, Tensor, conjuncts, show
from ..infer import Failure as Ending
from .finding import Finding, Note, Severity
from .op_wording import OperationText

_MAX_CONDITIONS = 2  # more often contradict each other in ways that are not seen
_UNFINISHED = ("todo!", "unimplemented!", "unreachable!")


def failing_operations(shapes: TraceShapes) -> Iterator[Finding]:
    """One for each operation, and for each mismatch that several meet."""
    said: set[object] = set()
    tried_methods: set[object] = set()
    for scenario in shapes.trace.scenarios:
        tried = scenario.tried
        if tried and (tried.method, tried.has_past) in tried_methods:
            continue  # another rank of an input
        tried_methods.add(tried and (tried.method, tried.has_past))
        failures = failures_in(scenario)
        for failure in sorted(failures, key=lambda one: one.condition is not True):
            text, fault = OperationText(shapes, failure.steps), failure.operation.fault
            assert fault
            causes: set[object] = {text.written.noted.node}
            if fault.sizes or fault.kind == "dtype":
                causes.add((fault.reason, fault.sizes))
            if said.isdisjoint(causes) and (finding := _finding(text, failure, fault, scenario)):
                said |= causes
                yield finding
        if not failures and tried is None:
            yield from _refusals(scenario)


def _finding(text: OperationText, failure: Failure, fault: Fault, scenario: Scenario) -> Finding | None:
    circumstances = _circumstances(failure, scenario)
    if circumstances is None:
        return None
    reason = fault.reason.format(*map(text.size, fault.sizes))
    verb = "panics" if fault.panics else "fails"
    message = f"{text.subject} {verb} on {text.operands(fault.operands)}{circumstances}: {reason}"
    related = text.way() + [note for position in fault.operands for note in _origins(text, fault, position)]
    severity: Severity = "information" if circumstances else "error"
    return Finding(f"op-{fault.kind}", severity, message, text.spot, cause=failure, notes=related)


def _circumstances(failure: Failure, scenario: Scenario) -> str | None:
    """Empty for a failure that is certain. None where nothing says that the run can get there."""
    condition, tried = failure.condition, scenario.tried
    parts = []
    if isinstance(condition, Decision):
        is_a_setting = condition.flags & CONFIG and not condition.flags & (OPAQUE | COUNTER | LOADS | PROBE)
        if not is_a_setting or len(conjuncts(condition)) > _MAX_CONDITIONS:
            return None
        parts.append(f" when `{show(condition)}`")
    if tried and tried.has_past:
        parts.append(f" in a second call of `{tried.method.short_name}`")
    if tried and tried.open_ranks and not parts and not tried.always_fails:
        return None
    return "".join(parts)


def _origins(text: OperationText, fault: Fault, position: int) -> Iterator[Note]:
    return (note for tensor in text.tensors_at(position) for note in _origin(text, fault, tensor))


def _origin(text: OperationText, fault: Fault, tensor: Tensor) -> list[Note]:
    if fault.kind == "dtype":
        return text.origin(lambda other: other.dtype == tensor.dtype, f"the dtype {tensor.dtype}")
    if fault.kind == "layout":
        return text.origin(lambda other: other.strides not in ("standard", None), "the layout")
    if tensor.contents:
        return text.origin(lambda other: other.contents == tensor.contents, "what the tensor holds")
    size = next((size for size in fault.sizes if _has(tensor, size)), None)
    if size is None:
        return text.origin(lambda other: other.shape == tensor.shape, f"the shape {text.shape(tensor)}")
    return text.origin(lambda other: _has(other, size), f"the size {text.size(size)}")


def _has(tensor: Tensor, size: Size) -> bool:
    return isinstance(tensor.shape, tuple) and size in tensor.shape


def _refusals(scenario: Scenario) -> Iterator[Finding]:
    """The code's own checks of a tensor: a `bail!`, an assertion, or an index into `dims()`."""
    outermost = (call.invocation for call in scenario.calls if call.caller is None)
    for invocation in outermost:
        endings = list(_endings(invocation))
        if not endings:
            continue
        innermost, ending = endings[-1]
        tensors = [arg for arg in innermost.key.args or () if isinstance(arg, Tensor)]
        if not tensors or ending.callee or any(macro in ending.reason for macro in _UNFINISHED):
            continue
        spots = [node_spot(one.code, failure.node) for one, failure in reversed(endings) if failure.node.end]
        shown = next((spot for spot in spots if is_own(spot.declared)), None)
        if shown:
            message = f"`{innermost.code.short_name}` fails on the tensors that it is given: {ending.reason}"
            notes = [(spot, "through this") for spot in spots[: spots.index(shown)]]
            yield Finding("op-shape", "error", message, shown, notes=notes)


def _endings(invocation: Invocation | None) -> Iterator[tuple[Invocation, Ending]]:
    while invocation and invocation.failure:
        yield invocation, invocation.failure
        invocation = invocation.failure.callee

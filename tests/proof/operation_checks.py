"""Compares the rules for operations with real runs. As a program, it does so on a sample of any size."""

import argparse
import random
from collections import Counter
from collections.abc import Iterator

from operation_cases import FLOATS, MAKERS, Axis, Case, Fixed, Operand, Span, generate_case, map_parts, parts_of
from operation_runs import RealRun, RealTensor, run_cases

from candle_ls.infer.domain import sizes
from candle_ls.infer.domain.numbers import Float
from candle_ls.infer.domain.rust_types import USIZE
from candle_ls.infer.domain.sizes import HOLE, NO_RANK
from candle_ls.infer.domain.substitution import Substitution
from candle_ls.infer.domain.symbols import CONFIG, OPAQUE, Input, LoopIndex, Symbol, Unknown, is_opaque
from candle_ls.infer.domain.values import Range, Repeated, Seq, Tensor
from candle_ls.infer.operations.layout import is_contiguous, strides_of
from candle_ls.infer.operations.table import OPERATIONS, apply_operation

# Whether their result is contiguous can depend on the stride of an axis of size 1, which the rules do not keep.
_BUILT_ON_CAT = ("cat", "stack", "repeat", "roll", "pad_with_zeros", "pad_with_same")
_EXTREMES = ("min", "max", "argmin", "argmax", "log_sum_exp")


class Known:
    """Turns a case into the arguments of a rule. An operand is what the rules make of its views."""

    device = "cpu"

    def __init__(self, release: str) -> None:
        self.version = tuple(map(int, release.split(".")))
        self.world = {}

    def arguments(self, case: Case) -> tuple:
        return map_parts(case.args, self.part)

    def part(self, part):
        if isinstance(part, Operand):
            return self.tensor(part)
        if isinstance(part, Span):
            return Range(self.size(part.start), None if part.end is None else self.size(part.end))
        if isinstance(part, float):
            return Float.of(part)
        if isinstance(part, (Axis, Fixed)):
            return int(part)
        return self.size(part) if type(part) is int else part

    def size(self, size):
        return size

    def tensor(self, operand: Operand) -> Tensor:
        x = Tensor(tuple(map(self.size, operand.base)), None, False, operand.dtype, "standard", self.device)
        for name, *args in operand.views:
            args = map_parts(tuple(args), lambda arg: int(arg) if isinstance(arg, Axis) else self.size(arg))
            x = apply_operation(name, (x, *args), self.version).value
        return x

    def number(self, size):
        """With the numbers put back."""
        return Substitution(self.world.get, CONFIG | OPAQUE).scalar(size)


class Hidden(Known):
    """Hides some of a case behind symbols and unknowns."""

    def __init__(self, release: str, rng: random.Random) -> None:
        super().__init__(release)
        self._rng = rng
        self._sizes = {}
        self._loss = rng.choice((0, 0, 0.1, 0.3))
        self.version = self._or(self.version, None)
        self.device = self._or("cpu", None)

    def _or(self, value, unknown):
        return unknown if self._rng.random() < self._loss else value

    def _symbol(self, value, declared=USIZE):
        symbol = Input(f"x{len(self.world)}", declared=declared)
        self.world[symbol] = value
        return symbol

    def arguments(self, case: Case) -> tuple:
        args = super().arguments(case)
        parts = case.args[0]
        if case.name in ("cat", "stack") and len(set(parts)) == 1 and self._rng.random() < 0.7:
            return Repeated(LoopIndex("i", 0, self.size(len(parts)), 0), args[0][0]), args[1]
        return args

    def part(self, part):
        if self._rng.random() >= self._loss / 3:
            return super().part(part)
        unknown = Unknown("an argument", len(self.world))
        self.world[unknown] = part
        return unknown

    def size(self, size):
        """Mostly, equal numbers are one expression."""
        if size not in self._sizes or self._rng.random() < 0.15:
            self._sizes[size] = self._expression(size)
        return self._or(self._sizes[size], HOLE)

    def _expression(self, size):
        how, part = self._rng.randrange(8), self._rng.randint(1, max(size, 1))
        if how < 2:
            return size
        if how == 2 and size:
            return sizes.add(self._symbol(size - part), self._rng.choice((part, self._symbol(part))))
        if how == 3 and size and size % part == 0:
            return sizes.multiply(self.size(size // part) if part > 1 else self._symbol(size), part)
        if how == 4:
            return sizes.floor_divide(self._symbol(2 * size + part % 2), 2)
        return self._symbol(size)

    def tensor(self, operand: Operand) -> Tensor:
        x = super().tensor(operand)
        dtype = self._or(self._rng.choice((x.dtype, x.dtype, self._symbol(x.dtype, None))), None)
        shape, strides = self._or(x.shape, NO_RANK) if operand.shape else x.shape, self._or(x.strides, None)
        if shape is NO_RANK and strides != "standard":
            strides = None
        return Tensor(shape, None, False, dtype, strides, x.device)


def has_empty_tensor(real: RealRun) -> bool:
    return any(0 in x.shape for x in real.operands + real.results)


def is_beyond_the_rules(case: Case, real: RealRun) -> bool:
    """Whether candle failed for a reason that the rules leave out."""
    if real.error is None:
        return False
    if case.name == "conv_transpose1d" and "subtract with overflow" in real.error:
        return True  # only a debug build does, if the length comes out right in the end
    if case.name == "conv_transpose1d" and "for op matmul" in real.error:
        return not real.operands[1].contiguous  # it picks a product for each group of the kernel that is contiguous
    if case.name.startswith("conv2d") and "range start index" in real.error:
        return real.operands[1].shape[2:] == [1, 1]  # before 0.11.1, it reads a copy of the kernel at the old offset
    if case.name == "i" and "range start index" in real.error:
        spans = [part for part in parts_of(case.args) if isinstance(part, Span)]
        return any(span.end is not None and span.end <= span.start for span in spans)  # an empty view, out of bounds
    if "pool" in case.name and 0 in parts_of(case.args[1]):
        return True  # whether an empty window is read out of bounds depends on the storage
    if "divide by zero" in real.error and case.name.startswith(_EXTREMES):
        return 0 in real.operands[0].strides  # the kernel divides by the stride of an axis of size 1
    return case.name == "qmatmul" and "quantized tensor" in real.error  # there is no such weight


def results_of(value, known: Known) -> list[Tensor] | None:
    """None if their number is not known."""
    if isinstance(value, Repeated):
        count = None if value.index.end is None else known.number(value.index.end)
        return None if count is None else [value.item] * count
    return [value] if isinstance(value, Tensor) else list(value.items if isinstance(value, Seq) else value)


def contradictions(ours: Tensor, real: RealTensor, known: Known) -> Iterator[str]:
    if ours.dtype is not None and known.number(ours.dtype) != real.dtype:
        yield "dtype"
    if is_contiguous(ours) not in (None, real.contiguous):
        yield "contiguity"
    if ours.shape is NO_RANK:
        return
    shape = [known.number(size) for size in ours.shape]
    if len(shape) != len(real.shape) or any(
        not is_opaque(a) and a != b for a, b in zip(shape, real.shape, strict=True)
    ):
        yield "shape"
    elif strides := strides_of(ours):
        axes = zip(real.shape, map(known.number, strides), real.strides, strict=True)
        if 0 not in real.shape and any(size > 1 and not is_opaque(a) and a != b for size, a, b in axes):
            yield "strides"


def holds(need, known: Known) -> bool:
    left, right = known.number(need.left), known.number(need.right)
    if isinstance(left, Symbol) or isinstance(right, Symbol):
        return False
    if need.relation == "<=":
        return left <= right
    return left == right or (need.relation == "broadcasts" and 1 in (left, right))


def check_exact(case: Case, real: RealRun, release: str) -> Iterator[str]:
    """With everything known, the rule says just what candle does. It may say less of an empty tensor."""
    known = Known(release)
    args = known.arguments(case)
    for ours, theirs in zip([x for x in parts_of(args) if isinstance(x, Tensor)], real.operands, strict=True):
        yield from (f"an operand's {part}" for part in contradictions(ours, theirs, known))
    value, fault, needs = apply_operation(case.name, args, known.version)
    may_say_less = has_empty_tensor(real)
    if real.error is not None or fault is not None:
        if real.error is None:
            yield f"false fault: {fault}"
        elif fault is None and not may_say_less and not is_beyond_the_rules(case, real):
            yield "missed fault"
        elif fault is not None and fault.panics and not real.panicked:
            yield f"candle does not panic: {fault}"
        return
    results = results_of(value, known)
    if needs or len(results) != len(real.results):
        yield "needs, or the number of results"
        return
    for ours, theirs in zip(results, real.results, strict=True):
        yield from contradictions(ours, theirs, known)
        is_layout_open = case.name in _BUILT_ON_CAT and any(1 in x.shape for x in real.operands)
        if may_say_less:
            continue
        if ours.shape is NO_RANK or HOLE in ours.shape or ours.dtype is None or ours.device != "cpu":
            yield "unknown shape, dtype or device"
        if is_contiguous(ours) is None and not is_layout_open:
            yield "unknown contiguity"


def check_hidden(case: Case, real: RealRun, hidden: Hidden) -> Iterator[str]:
    """With some of it hidden, the rule says nothing false."""
    if has_empty_tensor(real) or real.error is not None or breaks_an_assumption(case, real):
        return
    args = hidden.arguments(case)
    applied = apply_operation(case.name, args, hidden.version)
    if applied is None:
        return
    faults = [f"false fault: {applied.fault}"] if applied.fault else []
    faults += [f"false need: {shown(need)}" for need in applied.needs if not holds(need, hidden)]
    results = results_of(applied.value, hidden)
    if results is not None and len(results) != len(real.results):
        faults.append("the number of results")
    elif results is not None:
        faults += [part for pair in zip(results, real.results, strict=True) for part in contradictions(*pair, hidden)]
    faults += _gradient_faults(case, real, args, hidden.version, must_know=False)
    world = {symbol.text: value for symbol, value in hidden.world.items()}
    yield from (f"{fault}, as {shown(args)} gave {shown(applied.value)} where {world}" for fault in faults)


def breaks_an_assumption(case: Case, real: RealRun) -> bool:
    """candle allows these, but a rule that cannot tell takes them not to happen."""
    if case.name == "chunk":
        return len(real.results) < case.args[1]
    if case.name.startswith(("conv1d", "conv2d")):
        return real.results[0].shape[1] != case.args[1].shape[0]
    return case.name == "repeat" and 0 in case.args[1]


def check_gradients(case: Case, real: RealRun, release: str) -> Iterator[str]:
    if real.error is None and not has_empty_tensor(real) and not breaks_an_assumption(case, real):
        known = Known(release)
        yield from _gradient_faults(case, real, known.arguments(case), known.version, must_know=True)


def is_odd_backward(case: Case, real: RealRun) -> bool:
    """Whether the backward failed for a reason that the rules leave out."""
    if any(x.dtype in ("i16", "i32") for x in real.operands):
        return "unsupported dtype" in real.backward_error  # it takes fewer dtypes of index than the forward
    if case.name == "matmul":
        return real.operands[0].shape[:-2] != real.operands[1].shape[:-2]
    if case.name.startswith("conv1d") and "subtract with overflow" in real.backward_error:
        return True  # only in a debug build
    return case.name.startswith("conv") and "divide by zero" in real.backward_error  # a dilation of 0


def _gradient_faults(case: Case, real: RealRun, args: tuple, version, must_know: bool) -> Iterator[str]:
    """Only on f32 and f64, for which the CPU has every kernel that a backward needs."""
    if any(x.dtype in ("f16", "bf16") for x in real.operands + real.results):
        return
    if not must_know and any(part == 0 for part in parts_of(case.args) if isinstance(part, float)):
        return  # a scale that is not known is taken not to be 0
    if real.backward_error and is_odd_backward(case, real):
        return
    flows = OPERATIONS[case.name].gradient(args, version)
    operands = [(x, flow) for arg, flow in zip(case.args, flows, strict=True) for x in parts_of(arg)]
    operands = [(x, flow) for x, flow in operands if isinstance(x, Operand)]
    for at, (x, flow) in enumerate(operands):
        if x.dtype not in FLOATS or (at == 0 and not real.results):
            continue  # the receiver of an operation in place keeps the gradient that it had
        actual = "fails" if real.gradients is None else "flows" if real.gradients[at] else "cut"
        if flow != actual and (flow is not None or must_know):
            yield f"the gradient of operand {at} {actual}, not {flow}"


def shown(value) -> str:
    if isinstance(value, Tensor):
        return f"<{shown(value.dtype)} {shown(value.shape)} strides {shown(value.strides)} on {value.device}>"
    if isinstance(value, Range):
        return f"{shown(value.start)}..{shown(value.end)}"
    if isinstance(value, Repeated):
        return f"[{shown(value.item)}; {shown(value.index.end)}]"
    if isinstance(value, (tuple, Seq)):
        return f"({', '.join(map(shown, value if isinstance(value, tuple) else value.items))})"
    if isinstance(value, Float):
        return value.digits[0]
    return value.text if isinstance(value, Symbol) else str(value)


def sample(seed: int, count: int, release: str, names=MAKERS) -> list[tuple[Case, RealRun]]:
    cases = [generate_case(seed, name, number) for name in names for number in range(count)]
    return list(zip(cases, run_cases(cases, release), strict=True))


def disagreements(runs: list[tuple[Case, RealRun]], release: str, how: str) -> list[str]:
    found = []
    for case, real in runs:
        if how == "hidden":
            rng = random.Random(repr(case))
            faults = [fault for _ in range(3) for fault in check_hidden(case, real, Hidden(release, rng))]
        else:
            faults = list({"exact": check_exact, "gradients": check_gradients}[how](case, real, release))
        if faults:
            outcome = real.error or real.backward_error or real.results
            found.append(f"{case.name}: {faults[0]}\n  {shown(Known(release).arguments(case))}\n  candle: {outcome}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=MAKERS, help="operations; all by default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=200, help="cases for each operation")
    parser.add_argument("--release", default="0.11.0")
    options = parser.parse_args()
    runs = sample(options.seed, options.count, options.release, options.names)
    print(f"{len(runs)} cases, of which candle refuses {sum(real.error is not None for _, real in runs)}")
    total = 0
    for how in ("exact", "hidden", "gradients"):
        found, seen = disagreements(runs, options.release, how), Counter()
        for text in found:
            name = text.partition(": ")[0]
            seen[name] += 1
            if seen[name] <= 2:
                print(text)
        print(f"{how}: {len(found)} disagreements {dict(seen)}")
        total += len(found)
    return min(total, 1)


if __name__ == "__main__":
    raise SystemExit(main())

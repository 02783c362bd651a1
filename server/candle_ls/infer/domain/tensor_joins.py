"""One tensor for two paths, axis by axis, so that choices do not multiply along a model."""

from collections.abc import Callable, Hashable

from attrs import evolve

from .arithmetic import condition_of
from .atoms import Is
from .conditions import Decision, Guard, conjuncts, negate, under
from .dimensions import Size, polynomial, subtract
from .gradient_states import joined
from .rewriting import factors_in, rewritten
from .rust_types import USIZE
from .sizes import HOLE, NO_RANK, is_hole
from .symbols import COUNTER, LOADS, PROBE, VOLATILE, Either, Scalar, Symbol, Widened, leaves_of
from .values import Shape, Strides, Tensor, flags_of

_MAX_CASES_SIZE = 40  # operators and operands in a size that depends on conditions
_MAX_CASES = 4  # of one tensor, that are listed


def join_tensors(condition: Decision, then: Tensor, otherwise: Tensor) -> Tensor | None:
    """None if they must stay apart, as where their ranks differ."""
    if (then.variable, then.is_var) != (otherwise.variable, otherwise.is_var):
        return None
    if then.module != otherwise.module and None not in (then.module, otherwise.module):
        return None
    ours, theirs = then.shape, otherwise.shape
    shape: Shape | Symbol = NO_RANK
    if ours == theirs:
        shape = ours
    elif isinstance(ours, tuple) and isinstance(theirs, tuple) and len(ours) == len(theirs):
        shape = tuple([_join_sizes(condition, a, b) for a, b in zip(ours, theirs, strict=True)])
    elif NO_RANK not in (ours, theirs) and not condition.flags & VOLATILE:  # no later test can tell those apart
        return None
    dtype = then.dtype
    if then.dtype is None or otherwise.dtype is None:
        dtype = None
    elif then.dtype != otherwise.dtype:
        dtype = Either(condition, then.dtype, otherwise.dtype)
        dtype = dtype if dtype.size <= _MAX_CASES_SIZE else None
    return _with_common_parts(then, otherwise, shape, dtype)


def _join_sizes(condition: Decision, then: Size, otherwise: Size) -> Size:
    if then == otherwise:
        return then
    if is_hole(then) or is_hole(otherwise):
        return HOLE
    if _is_special_case(condition, then, otherwise):
        return otherwise
    if _is_special_case(negate(condition), otherwise, then):
        return then
    either = Either(condition, then, otherwise, declared=USIZE)
    return either if either.size <= _MAX_CASES_SIZE else HOLE


def _is_special_case(condition: object, special: Size, general: Size) -> bool:
    """As `heads` is of `heads * copies` where `copies == 1`."""
    atom = condition.sole_atom if isinstance(condition, Decision) else None
    if not isinstance(atom, Is) or not isinstance(atom.constant, int):
        return False
    subject, constant = atom.subject, atom.constant
    return rewritten(subtract(general, special), lambda part: constant if part == subject else None) == 0


def widen_tensors(before: Tensor, after: Tensor, identity: Hashable) -> Tensor:
    ours, theirs = before.shape, after.shape
    shape: Shape | Symbol = NO_RANK
    if isinstance(ours, tuple) and isinstance(theirs, tuple) and len(ours) == len(theirs):
        pairs = enumerate(zip(ours, theirs, strict=True))
        shape = tuple([_widen_sizes(a, b, (identity, axis)) for axis, (a, b) in pairs])
    return _with_common_parts(before, after, shape, before.dtype if before.dtype == after.dtype else None)


def _widen_sizes(before: Size, after: Size, identity: Hashable) -> Size:
    """A size that grows with each pass is what a cache holds. All that are named `past` are shown as one."""
    if before == after or (isinstance(before, Widened) and before.identity == identity):
        return before
    if is_hole(before) or is_hole(after):
        return HOLE
    grows = all(count >= 0 for count in polynomial(subtract(after, before)).values())
    name = "grown" if flags_of(before) & COUNTER else "past"
    return Widened(name, identity, True, declared=USIZE) if grows else HOLE


def _with_common_parts(a: Tensor, b: Tensor, shape: Shape | Symbol, dtype: str | Symbol | None) -> Tensor:
    strides: Strides = a.strides if a.strides == b.strides and isinstance(shape, tuple) else None
    if a.strides == b.strides == "standard":
        strides = "standard"
    variable = a.variable if a.variable == b.variable else None
    device, module = a.device if a.device == b.device else None, a.module if a.module == b.module else None
    gradient = joined(a.gradient, b.gradient)
    return Tensor(shape, variable, a.is_var and b.is_var, dtype, strides, device, module=module, gradient=gradient)


def without_symbols(tensor: Tensor, is_dropped: Callable[[Symbol], bool]) -> Tensor:
    """With a hole for each size that has such a leaf."""

    def kept(sizes: Shape) -> Shape:
        return tuple([HOLE if any(map(is_dropped, leaves_of(size))) else size for size in sizes])

    shape = kept(tensor.shape) if isinstance(tensor.shape, tuple) else tensor.shape
    strides = kept(tensor.strides) if isinstance(tensor.strides, tuple) else tensor.strides
    dtype = None if any(map(is_dropped, leaves_of(tensor.dtype))) else tensor.dtype
    return evolve(tensor, shape=shape, dtype=dtype, strides=strides)


def cases_of(tensor: Tensor, guard: Guard, most: int = _MAX_CASES) -> list[Tensor]:
    """The tensors that a joined one stands for where a guard holds.

    With too many, some sizes stay joined, and so does one that depends on what a checkpoint holds.
    """
    parts = (*factors_in(tensor), tensor.dtype)
    either = next((part for part in parts if isinstance(part, Either) and not part.flags & (LOADS | PROBE)), None)
    if either is None or most < 2:
        return [tensor]
    condition = condition_of(either.condition)
    answer = under(condition, guard) if isinstance(condition, Decision) else condition
    sides = [side for side in (True, False) if answer is not (not side)]
    found = []
    for side in sides:
        taken = conjuncts(condition if side else negate(condition))
        case = _on_side(tensor, either.condition, side)
        found += [case] if case == tensor else cases_of(case, guard + taken, most // len(sides))
    return found


def _on_side(tensor: Tensor, condition: Symbol, side: bool) -> Tensor:
    def taken(part: object) -> Scalar | None:
        if not isinstance(part, Either) or part.condition != condition:
            return None
        return part.then if side else part.otherwise

    def taken_size(part: Symbol) -> Size | None:
        size = taken(part)
        return size if isinstance(size, (int, Symbol)) else None

    shape, dtype = tensor.shape, taken(tensor.dtype)
    if isinstance(shape, tuple):
        shape = tuple([rewritten(size, taken_size) for size in shape])
    dtype = dtype if isinstance(dtype, (str, Symbol)) else tensor.dtype
    return Tensor(shape, tensor.variable, tensor.is_var, dtype, tensor.strides, tensor.device)

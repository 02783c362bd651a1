"""One request for a tensor: its key, its shape, and what the checkpoint says to it."""

from ....syntax import ir
from ....syntax.declarations import TUPLE
from ...domain.arithmetic import is_integer
from ...domain.atoms import Has, Loads
from ...domain.comparison import as_condition
from ...domain.conditions import Condition, holds
from ...domain.containers import as_size, items_of
from ...domain.dimensions import Size
from ...domain.display import as_scalar
from ...domain.formatting import formatted
from ...domain.gradient_states import CONSTANT, Gradient, of_variable, source_of
from ...domain.keys import fits, has_rank, member_count, members_of, pattern_of
from ...domain.module_paths import module_path
from ...domain.rust_types import USIZE, Type
from ...domain.sizes import NO_RANK
from ...domain.symbols import OPAQUE, Label, Splat, StoredUnalike, Symbol, is_opaque, refuse_speculation
from ...domain.text import Key, concat, show_key
from ...domain.values import Builder, Choice, Pending, Root, Shape, Struct, Tensor, Value
from ...interpreter.conversion import coerce, convert
from ...interpreter.events import Probe, Read
from ...interpreter.frame import NOWHERE, Frame
from ...interpreter.parts import field_of
from ...interpreter.places import plain
from ...interpreter.writing import displayed
from ...limits import KEYS_PER_STEP

_SHAPE = Type("candle_core::Shape")
GIVEN_DTYPE = Label("vb.dtype()", declared=Type("candle_core::DType"))
_SURELY_SHORT = 1000  # characters of a prefix, below which no limit needs checking


def joined(prefix: Key | None, segment: Key) -> Key:
    if isinstance(prefix, str) and isinstance(segment, str) and len(prefix) < _SURELY_SHORT:
        return f"{prefix}.{segment}"
    return segment if prefix is None else concat((prefix, ".", segment))


def key_of(frame: Frame, node: ir.Located, builder: Builder, name: Key) -> Value:
    """The name that reaches the backend. It is a choice if a renamer makes it one."""
    key = joined(builder.prefix, name)
    if builder.renamed is None:
        return key
    renamer, inner = builder.renamed
    renamed = (
        frame.call_method(node, "rename", renamer, key)
        if isinstance(renamer, Struct)
        else frame.call(node, renamer, key)
    )
    return frame.each_choice(displayed(frame, renamed), lambda one: key_of(frame, node, inner, one))


def size_of(frame: Frame, value: Value) -> Size:
    if not isinstance(value, (int, Symbol)):
        value = as_size(plain(frame, coerce(frame, NOWHERE, value, USIZE)))
    return int(value) if isinstance(value, int) else value


def shape_of(frame: Frame, value: Value) -> Shape:
    """`Into<Shape>`."""
    if isinstance(value, Pending) and value.how in ("into", "collect"):
        value = value.source
    if isinstance(value, Struct) and (converted := convert(frame, NOWHERE, value, _SHAPE)) is not None:
        value = plain(frame, converted)
    if isinstance(value, Symbol) and value.type and value.type.head == TUPLE:
        value = tuple(field_of(frame, value, str(number)) for number in range(len(value.type.args)))
    dimensions = value if isinstance(value, tuple) else items_of(value)
    if dimensions is None:
        one = as_scalar(value)
        dimensions = (one if is_integer(one) else Splat(one),)
    shape = tuple([size_of(frame, one) for one in dimensions])
    refuse_speculation(*shape)
    return shape


def _can_split(stored: tuple[int, ...], axis: Size, parts: Size) -> bool:
    """Whether the sharded backend takes a part of it (var_builder.rs:797). False only where it is certain."""
    if not isinstance(axis, int) or not isinstance(parts, int):
        return True
    return axis < min(len(stored), 2) and parts > 0 and stored[axis] % parts == 0


def request(frame: Frame, node: ir.Located, read: Read) -> tuple[Condition, Tensor]:
    """Whether it loads, and the tensor that the code then has."""
    if read.builder.reshaped:
        _look_past_edits(read)
    key, root = read.key, read.builder.root
    if is_opaque(key):
        refuse_speculation(key)
    if isinstance(key, Symbol):
        frame.evaluator.budget.spend(member_count(key) // KEYS_PER_STEP)
    stored = _compare(frame, read)
    if root.backing in ("varmap", "zeros"):
        read.loads = read.shape is not None  # they make what is asked for, and for that they need a shape
    elif read.status != "found":
        read.loads = holds(Loads(key, (read.shape, root), fails=read.status in ("missing", "mismatch", "unreadable")))
    frame.note(node, read)
    shape, variable = _shape_after(read, stored), "in a VarMap" if root.backing == "varmap" else None
    if not frame.evaluator.follows_tensors:
        return read.loads, Tensor(shape, variable)
    template = template_of(frame, read.builder)
    shape = shape if isinstance(shape, tuple) else NO_RANK  # so that the layers of a stack are equal
    module = module_path(show_key(key)) if frame.evaluator.world.marks_weights else None
    gradient = _gradient_of(read) if frame.evaluator.world.trains else None
    return read.loads, Tensor(
        shape, variable, False, template.dtype, "standard", template.device, None, module, gradient
    )


def _gradient_of(read: Read) -> Gradient | None:
    """A backend that is not known may hand out variables."""
    root = read.builder.root
    if root.backing == "varmap":
        return CONSTANT if read.is_statistic else of_variable(source_of(root, read.key, read.shape))
    return CONSTANT if root.backing in ("file", "zeros", "given") else None


def template_of(frame: Frame, builder: Builder) -> Tensor:
    """A tensor with the dtype and the device that a builder gives."""
    if builder.makes:
        return builder.makes
    if builder.root.backing != "given" or builder.api not in ("nn", "sharded"):
        return Tensor(NO_RANK)
    return Tensor(NO_RANK, dtype=frame.evaluator.world.dtype or GIVEN_DTYPE)


def _look_past_edits(read: Read) -> None:
    """A tensor that the code has replaced is checked here, and the file then answers only for its key."""
    refuse_speculation(read.key)
    builder, reshaped = read.builder, dict(read.builder.reshaped)
    if isinstance(read.key, str) and read.key not in reshaped:
        return
    if isinstance(read.key, str) and read.shape in (None, reshaped[read.key]):
        read.shape, read.checks_shape = None, False
    else:
        read.builder = Builder(builder.api, Root("edited", site=builder.root.site), builder.prefix)


def _shape_after(read: Read, stored: tuple[int, ...] | None) -> Shape | Symbol:
    if stored is not None and read.checks_shape:
        return stored
    match read.shard:
        case (int(axis), int(parts)) if stored is not None:
            return *stored[:axis], stored[axis] // parts, *stored[axis + 1 :]
    if read.shape is not None and read.checks_shape and has_rank(read.shape):
        return read.shape
    return Label(f"dims({show_key(read.key)})", hash(read.key), OPAQUE)


def _compare(frame: Frame, read: Read) -> tuple[int, ...] | None:
    """Sets the status. Returns the stored shape where there is just one."""
    world, key = frame.evaluator.world, read.key
    tensors = world.tensors(read.builder.root)
    if tensors is None:
        return None
    members = members_of(key, only_exact=True)
    if members is None:
        read.members = list(filter(pattern_of(key).fullmatch, tensors))
        read.status = "unsure"
        return None
    read.members = members
    found = [tensors.get(member) for member in members]
    shapes = {stored and stored.shape for stored in found}
    obstacles = world.obstacles.get(world.checkpoints[read.builder.root])
    are_refused = {one in obstacles and obstacles[one].is_certain for one in members} if obstacles else {False}
    if len(shapes) > 1 or len(are_refused) > 1:
        assert isinstance(key, Symbol)
        raise StoredUnalike(key.flags)
    shape = shapes.pop()
    if shape is None:
        read.status = "missing"
    elif True in are_refused:
        read.status = "unreadable"
    elif read.shard:
        read.status = "found" if _can_split(shape, *read.shard) else "mismatch"
    else:
        read.status = "found" if fits(read.shape, shape) else "mismatch"
    if read.guessed_for and read.status != "found":
        read.status, read.members = "unsure", members if shape is not None else []
    return shape if read.status == "found" else None


def probe(frame: Frame, node: ir.Located, builder: Builder, key: Value) -> Condition:
    """Whether the backend has a key."""
    if isinstance(key, Choice):
        return as_condition(frame.each_choice(key, lambda one: probe(frame, node, builder, one)))
    root, key = builder.root, formatted(key)
    if root.backing == "zeros":
        return True
    if root.backing == "varmap":
        refuse_speculation(key)
    known = is_stored(frame, root, key)
    answer = known or holds(Has(key, (root, node.start if root.backing == "varmap" else 0), fails=known is False))
    frame.note(node, Probe(root, key, answer, builder=builder))
    return answer


def is_stored(frame: Frame, root: Root, key: Key) -> bool | None:
    """None if it is not known. What a VarMap has depends on the order of events, so the record answers for it."""
    tensors = frame.evaluator.world.tensors(root)
    if tensors is None or root.backing == "varmap":
        return None
    members = members_of(key, only_exact=True)
    if members is None:
        return None if any(map(pattern_of(key).fullmatch, tensors)) else False
    answers = {member in tensors for member in members}
    if len(answers) > 1:
        assert isinstance(key, Symbol)
        raise StoredUnalike(key.flags)
    return answers.pop()

"""One request for a tensor: its key, its shape, and what the checkpoint says to it."""

from ....syntax import ir
from ....syntax.declarations import TUPLE
from ...domain.arithmetic import is_integer
from ...domain.keys import member_count, members_of, pattern_of
from ...domain.logic import BOOL
from ...domain.show import show_key
from ...domain.structure import StoredUnalike, flat, refuse_speculation
from ...domain.text import concat, formatted
from ...domain.values import LOADS, OPAQUE, PROBE, Builder, Choice, Condition, Root, Seq, Struct, Sym, Tensor, Value
from ...interpreter.calls import call_value
from ...interpreter.events import Probe, Read
from ...interpreter.frame import Frame
from ...interpreter.methods import call_method
from ...interpreter.registry import Use
from ...interpreter.symbols import field_of, items_of
from ...limits import KEYS_PER_STEP

Shape = tuple[Value, ...]


def joined(prefix: str | Sym | None, segment: str | Sym) -> str | Sym:
    if type(prefix) is str and type(segment) is str and len(prefix) < 1000:
        return f"{prefix}.{segment}"
    return segment if prefix is None else concat((prefix, ".", segment))


def key_of(frame: Frame, node: ir.Located, builder: Builder, name: str | Sym) -> Value:
    """The name that reaches the backend. It is a choice if a renamer makes it one."""
    key = joined(builder.prefix, name)
    if builder.renamed is None:
        return key
    renamer, inner = builder.renamed
    if type(renamer) is Struct:
        renamed = call_method(Use(frame, ir.Located(node.start, node.end), "rename"), renamer, (key,))
    else:
        renamed = call_value(frame, node, renamer, (key,))
    return frame.each_choice(renamed, lambda one: key_of(frame, node, inner, formatted(one)))


def shape_of(frame: Frame, value: Value) -> Shape:
    """`Into<Shape>`. A `spread` stands for dimensions whose number is not known."""
    declared = value.type if type(value) is Sym else None
    if declared and declared.head == TUPLE:
        value = tuple(field_of(frame, value, str(number)) for number in range(len(declared.args)))
    dimensions = value if type(value) is tuple else items_of(value)
    if dimensions is None:
        one = flat(value)
        dimensions = (one if is_integer(one) else Sym("spread", (one,)),)
    shape = tuple([one if type(one) is int else flat(one) for one in dimensions])
    for dimension in shape:
        refuse_speculation(dimension)
    return shape


def has_rank(shape: Shape) -> bool:
    return not any(type(dimension) is Sym and dimension.op == "spread" for dimension in shape)


def fits(shape: Shape | None, stored: tuple[int, ...]) -> bool:
    """False only where it is certain."""
    if shape is None or shape == stored or not has_rank(shape):
        return True
    return len(shape) == len(stored) and all(type(a) is not int or a == b for a, b in zip(shape, stored, strict=True))


def can_split(stored: tuple[int, ...], axis: Value, parts: Value) -> bool:
    """Whether the sharded backend takes a part of it (var_builder.rs:797). False only where it is certain."""
    if type(axis) is not int or type(parts) is not int:
        return True
    return axis < min(len(stored), 2) and parts > 0 and stored[axis] % parts == 0


def request(frame: Frame, node: ir.Located, read: Read) -> tuple[Condition, Tensor]:
    """Whether it loads, and the tensor that the code then has."""
    key, root = read.key, read.builder.root
    if type(key) is Sym and key.flags & OPAQUE:
        refuse_speculation(key)
    if type(key) is Sym:
        frame.evaluator.spend(member_count(key) // KEYS_PER_STEP)
    stored_shape = _compare(frame, read)
    if root.backing in ("varmap", "zeros"):
        read.loads = read.shape is not None  # they make what is asked for, and for that they need a shape
    elif read.status != "found":
        read.loads = Sym("loads", (key, read.shape, root), BOOL, LOADS, leaf=True)
        read.loads.known = False if read.status in ("missing", "mismatch", "unreadable") else None
    frame.note(node, read)
    variable = "in a VarMap" if root.backing == "varmap" else None
    if stored_shape is not None and read.checks_shape:
        return read.loads, Tensor(Seq(stored_shape), variable)
    if stored_shape is not None and read.shard and type(read.shard[0]) is int and type(read.shard[1]) is int:
        axis, parts = read.shard
        return read.loads, Tensor(Seq((*stored_shape[:axis], stored_shape[axis] // parts, *stored_shape[axis + 1 :])))
    is_stated = read.shape is not None and read.checks_shape and has_rank(read.shape)
    shape = Seq(read.shape or ()) if is_stated else Sym("name", (f"dims({show_key(key)})", hash(key)), None, OPAQUE)
    return read.loads, Tensor(shape, variable)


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
        assert isinstance(key, Sym)
        raise StoredUnalike(key.flags)
    shape = shapes.pop()
    if shape is None:
        read.status = "missing"
    elif True in are_refused:
        read.status = "unreadable"
    elif read.shard:
        read.status = "found" if can_split(shape, *read.shard) else "mismatch"
    else:
        read.status = "found" if fits(read.shape, shape) else "mismatch"
    if read.guessed_for and read.status != "found":
        read.status, read.members = "unsure", members if shape is not None else []
    return shape if read.status == "found" else None


def probe(frame: Frame, node: ir.Located, builder: Builder, key: Value) -> Condition:
    """Whether the backend has a key."""
    if type(key) is Choice:
        answer: Condition = frame.each_choice(key, lambda one: probe(frame, node, builder, one))
        return answer
    root = builder.root
    if root.backing == "zeros":
        return True
    if root.backing == "varmap":
        refuse_speculation(key)
    atom = Sym("has", (key, root, node.start if root.backing == "varmap" else 0), BOOL, PROBE, leaf=True)
    atom.known = is_stored(frame, root, key)
    answer = atom.known or atom
    frame.note(node, Probe(root, key, answer, builder=builder))
    return answer


def is_stored(frame: Frame, root: Root, key: str | Sym) -> bool | None:
    """None if it is not known. What a VarMap has depends on the order of events, so the record answers for it."""
    tensors = frame.evaluator.world.tensors(root)
    if tensors is None or root.backing == "varmap":
        return None
    members = members_of(key, only_exact=True)
    if members is None:
        return None if any(map(pattern_of(key).fullmatch, tensors)) else False
    answers = {member in tensors for member in members}
    if len(answers) > 1:
        assert isinstance(key, Sym)
        raise StoredUnalike(key.flags)
    return answers.pop()

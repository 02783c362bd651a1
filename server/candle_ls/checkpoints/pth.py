"""PyTorch's zip format: the tensors that candle finds in data.pkl, and those that it passes over."""

from zipfile import ZipInfo

from .archive import Archive, is_deflated
from .inert_pickle import Built, Call, Global, Persistent, is_global, load
from .limits import HEADER_BYTES, PICKLE_STEPS, RANK, ZIP_CONTENT_BYTES, Budget
from .messages import quoted
from .model import Checkpoint, CheckpointError, Stored

_STORAGES = {
    "FloatStorage": "f32",
    "DoubleStorage": "f64",
    "HalfStorage": "f16",
    "BFloat16Storage": "bf16",
    "ByteStorage": "u8",
    "LongStorage": "i64",
}
# How deep to look for tensors that candle cannot reach, in order to say where they are.
_SEARCH_DEPTH = 8
_STEPS_PER_ENTRY = 8


def pickles(archive: Archive) -> list[ZipInfo]:
    return [member for member in archive.members if member.filename.endswith("data.pkl")]


def read_pth(name: str, archive: Archive, budget: Budget) -> Checkpoint:
    search = _Search(budget)
    for member in pickles(archive):
        ZIP_CONTENT_BYTES.check(member.file_size)
        budget.spend(HEADER_BYTES, member.file_size)
        with archive.open(member) as stream:
            search.visit(_top_dictionary(load(stream.read(member.file_size), budget)))
    # TorchScript compresses its code, which candle never opens.
    opened = [*pickles(archive), *(member for member in archive.members if "data/" in member.filename)]
    deflated = set(search.tensors).union(*search.nested.values()) if any(map(is_deflated, opened)) else set()
    return Checkpoint(name, "pth", search.tensors, nested=search.nested, skipped=search.skipped, deflated=deflated)


def _top_dictionary(root: object) -> dict[str, object]:
    match root:
        case dict():
            return root
        case Built(Call(Global("__torch__", "Module")), dict(attributes)):
            return attributes
    raise CheckpointError("holds no dictionary, so candle finds no tensors in it; save `model.state_dict()`")


class _Search:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.tensors: dict[str, Stored] = {}
        self.nested: dict[str, dict[str, Stored]] = {}
        self.skipped: dict[str, str] = {}

    def visit(self, dictionary: dict[str, object], path: tuple[str, ...] = ()) -> None:
        self._budget.spend(PICKLE_STEPS, _STEPS_PER_ENTRY * len(dictionary))
        for key, value in dictionary.items():
            if isinstance(value, Call):
                self._record(key, self._tensor(value), path)
            elif isinstance(value, dict) and len(path) < _SEARCH_DEPTH:
                self.visit(value, (*path, key))

    def _record(self, key: str, found: Stored | str | None, path: tuple[str, ...]) -> None:
        if found is None:
            return
        if isinstance(found, str):
            self.skipped[key] = found
        elif len(path) > 1:
            self.skipped[key] = f"it is {len(path)} dictionaries deep in {quoted(path[0])}, and candle enters only one"
        elif path:
            self.nested.setdefault(path[0], {})[key] = found
        else:
            self.tensors[key] = found

    def _tensor(self, call: Call) -> Stored | str | None:
        """The tensor that a call would make, or why candle skips it, or None if it makes something else."""
        match call:
            case Call(Global("torch._tensor", "_rebuild_from_type_v2"), (function, _, arguments, *_)):
                call = Call(function, arguments)
            case Call(Global("torch._utils", "_rebuild_parameter"), (Call() as data, *_)):
                call = data
        if is_global(call.function, "torch._utils", "_rebuild_tensor_v2"):
            return self._rebuilt(call.arguments)
        match call.function:
            case Global("torch._utils", name) if name.startswith("_rebuild_"):
                return f"candle does not read tensors saved through {quoted(name)}"
        return None

    def _rebuilt(self, arguments: object) -> Stored | str:
        match arguments:
            case (Persistent((_, Global(_, storage), str(), _, int(), *_)), int(), tuple(shape), tuple(strides), *_):
                RANK.check(len(shape))
                self._budget.spend(PICKLE_STEPS, _STEPS_PER_ENTRY + 2 * len(shape))
                if storage not in _STORAGES:
                    return f"candle does not read a {quoted(storage)}"
                if len(strides) != len(shape) or not all(type(dim) is int and 0 <= dim < 2**31 for dim in shape):
                    return "candle does not read its shape"
                if not (_is_dense(shape, strides) or _is_dense(shape[::-1], strides[::-1])):
                    return "it is a strided view, which candle does not read; save it after `.contiguous()`"
                return Stored(shape, _STORAGES[storage])
        return "its entry is damaged"


def _is_dense(shape: tuple[int, ...], strides: tuple[object, ...]) -> bool:
    """Whether the elements lie side by side, with the first dimension changing fastest."""
    expected = 1
    for dim, stride in zip(shape, strides, strict=True):
        if dim > 1 and stride != expected:
            return False
        expected *= dim
    return True

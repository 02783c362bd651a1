"""NumPy's npz: a zip file of arrays, each with a short text header."""

import re
from zipfile import ZipExtFile

from .archive import Archive, is_deflated
from .limits import NAME_LENGTH, NPY_HEADER_BYTES, RANK, ZIP_CONTENT_BYTES, Budget
from .messages import naming, quoted
from .model import Checkpoint, CheckpointError, Stored

_LENGTH_SIZES = {b"\x93NUMPY\x01": 2, b"\x93NUMPY\x02": 4, b"\x93NUMPY\x03": 4}
# Fields come in alphabetical order; the greedy start passes over the field names of a record array.
_SHAPE = re.compile(rb"(?s).*'shape': *\(([0-9L, ]*)\)")
_NUMERIC = re.compile(rb"'descr': *'[<>|=]?([biufc])([0-9]{1,2})'")
_DIMENSION = re.compile(rb"[0-9]+")
_UNREADABLE = {  # npy.rs:155 and 427
    re.compile(rb"'fortran_order': *True"): "it is in Fortran order; save it after `numpy.ascontiguousarray`",
    re.compile(rb"'descr': *'>"): "it is big-endian; save it in little-endian order",
}


def read_npz(name: str, archive: Archive, budget: Budget) -> Checkpoint:
    tensors, unreadable, deflated = {}, {}, set()
    for member in archive.members:
        NAME_LENGTH.check(len(member.filename))
        if member.filename.endswith(".npy"):
            with archive.open(member) as stream, naming(quoted(member.filename)):
                header = _read_header(stream, budget)
                key = member.filename.removesuffix(".npy")
                tensors[key] = Stored(_shape(header), _dtype(header))
            for pattern, reason in _UNREADABLE.items():
                if pattern.search(header):
                    unreadable[key] = reason
            if is_deflated(member):
                deflated.add(key)
    if archive.members and not tensors:
        raise CheckpointError("a zip file that holds neither PyTorch's data.pkl nor NumPy arrays")
    return Checkpoint(name, "npz", tensors, unreadable=unreadable, deflated=deflated)


def _read_header(stream: ZipExtFile, budget: Budget) -> bytes:
    length_size = _LENGTH_SIZES.get(stream.read(8)[:7])
    if length_size is None:
        raise CheckpointError("not a NumPy array")
    length = int.from_bytes(stream.read(length_size), "little")
    NPY_HEADER_BYTES.check(length)
    budget.spend(ZIP_CONTENT_BYTES, length)
    return stream.read(length)


def _shape(header: bytes) -> tuple[int, ...]:
    found = _SHAPE.match(header)
    if found is None:
        raise CheckpointError("damaged: its header states no shape")
    dims = _DIMENSION.findall(found[1])
    RANK.check(len(dims))
    if any(len(dim) > 19 for dim in dims):
        raise CheckpointError("damaged: a dimension is impossibly large")
    return tuple(map(int, dims))


def _dtype(header: bytes) -> str:
    found = _NUMERIC.search(header)
    if found is None:
        return "object"  # also strings, dates and records
    return "bool" if found[1] == b"b" else f"{found[1].decode()}{8 * int(found[2])}"

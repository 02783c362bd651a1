"""Zip files with a bound on every read, for PyTorch's and NumPy's formats."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipExtFile, ZipFile, ZipInfo

from .limits import ZIP_CONTENT_BYTES, ZIP_DIRECTORY_BYTES, ZIP_MEMBERS, Budget
from .messages import quoted
from .model import CheckpointError

_ENCRYPTED = 0x1
# zipfile lets all of these out of a damaged archive.
_DAMAGE = (BadZipFile, EOFError, NotImplementedError, OverflowError, ValueError, struct.error, zlib.error)


class _MeteredFile:
    """Charges each read before it happens, since zipfile believes the sizes that an archive states."""

    def __init__(self, file: BinaryIO, file_size: int, budget: Budget) -> None:
        self._file, self._file_size, self._budget = file, file_size, budget
        self.limit = ZIP_DIRECTORY_BYTES

    def read(self, size: int = -1) -> bytes:
        left = max(self._file_size - self.tell(), 0)
        size = left if size < 0 else min(size, left)
        self._budget.spend(self.limit, size)
        return self._file.read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def seekable(self) -> bool:
        return True


class Archive:
    def __init__(self, zip_file: ZipFile, budget: Budget) -> None:
        self._zip_file, self._budget = zip_file, budget
        self.members = zip_file.infolist()

    def open(self, member: ZipInfo) -> ZipExtFile:
        self._budget.spend(ZIP_MEMBERS)
        # zipfile expands the other methods without a bound.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or member.flag_bits & _ENCRYPTED:
            raise CheckpointError(f"{quoted(member.filename)} is encrypted, or compressed other than by deflate")
        if member.header_offset < 0:
            raise BadZipFile
        stream = cast(ZipExtFile, self._zip_file.open(member))
        stream.MIN_READ_SIZE = 128  # the default reads far into an array's data
        return stream


def is_deflated(member: ZipInfo) -> bool:
    return member.compress_type != ZIP_STORED


@contextmanager
def open_archive(file: BinaryIO, file_size: int, budget: Budget) -> Iterator[Archive]:
    metered = _MeteredFile(file, file_size, budget)
    try:
        with ZipFile(metered) as zip_file:
            metered.limit = ZIP_CONTENT_BYTES
            yield Archive(zip_file, budget)
    except _DAMAGE:
        raise CheckpointError("a truncated or damaged zip file") from None

"""Every read of a project's files. Open buffers win over the disk."""

import os
import re
import stat
from collections.abc import ItemsView, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from ..syntax.outline import Item, Outliner, adopt_bodies
from ..syntax.text import Lines

MAX_FILE_BYTES = 4_000_000
_MISSES_BEFORE_INDEX = 8
_SEPARATORS = bytes(b if chr(b).isalnum() or b == ord("_") or b > 127 else ord(" ") for b in range(256))
_IMPL_HEADER = re.compile(rb"impl[ <\n][^{;()]{0,300}")
_DECLARES_MODULE = re.compile(rb"mod\s+(?:r#)?\w+\s*;")
_USE = re.compile(rb"use [^;]{1,5000};")
_MEMBER_NAME = re.compile(rb"(?:fn|const|type) (\w+)")

Stamp = tuple[int, ...] | None


def stamp_of(path: Path) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def words_of(text: bytes) -> frozenset[bytes]:
    return frozenset(text.translate(_SEPARATORS).split())


class Words:
    """A set of words as one text, which takes a tenth of the memory.

    Most files are asked for a few words that they lack. A search says so, and the set is never made.
    """

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._joined: bytes | None = None
        self._misses = 0

    def __contains__(self, word: bytes) -> bool:
        if self._joined is None:
            if self._misses < _MISSES_BEFORE_INDEX and word not in self._text:
                self._misses += 1
                return False
            self._joined = b" ".join([b"", *words_of(self._text), b""])
        return b" %s " % word in self._joined


class _Index:
    """What is worked out from one version of a file's text, without parsing it."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self._searched: dict[bytes, bool] = {}

    def contains(self, part: bytes) -> bool:
        if part not in self._searched:
            self._searched[part] = part in self.text
        return self._searched[part]

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.text)

    @cached_property
    def words(self) -> Words:
        return Words(self.text)

    @cached_property
    def trait_words(self) -> frozenset[bytes]:
        """The names that the members of its traits may have."""
        return frozenset(_MEMBER_NAME.findall(self.text)) if b"trait " in self.text else frozenset()

    @cached_property
    def impl_words(self) -> frozenset[bytes]:
        """The words in the headers of its `impl` blocks."""
        return words_of(b" ".join(_IMPL_HEADER.findall(self.text)))

    @cached_property
    def declares_modules(self) -> bool:
        return bool(_DECLARES_MODULE.search(self.text))

    @cached_property
    def exported_words(self) -> frozenset[bytes]:
        """Of the imports that other modules can see: the public ones, or all if it has modules below it."""
        text = self.text
        uses = _USE.finditer(text) if self.declares_modules or b"pub use" in text or b") use" in text else ()
        return words_of(
            b" ".join(
                use[0] for use in uses if self.declares_modules or text.endswith((b"pub ", b") "), 0, use.start())
            )
        )


class File:
    def __init__(self, path: Path, text: bytes, problem: str | None = None) -> None:
        self.path = path
        self.text = text
        self.problem = problem  # why it is not analysed
        self.outliner: Outliner | None = None  # holds the tree while the file is open
        self._items: list[Item] | None = None
        self._index = _Index(text)

    @property
    def items(self) -> list[Item]:
        if self._items is None:
            self._items = [] if self.problem else (self.outliner or Outliner()).outline(self.text)
        return self._items

    def contains(self, part: bytes) -> bool:
        """For a search that is made again after each edit of any file."""
        return self._index.contains(part)

    @property
    def lines(self) -> Lines:
        return self._index.lines

    @property
    def words(self) -> Words:
        return Words(b"") if self.problem else self._index.words

    @property
    def trait_words(self) -> frozenset[bytes]:
        return self._index.trait_words

    @property
    def impl_words(self) -> frozenset[bytes]:
        return self._index.impl_words

    @property
    def declares_modules(self) -> bool:
        return self._index.declares_modules

    @property
    def exported_words(self) -> frozenset[bytes]:
        return self._index.exported_words

    def replace(self, text: bytes, problem: str | None) -> list[Item] | None:
        """Returns the functions whose bodies changed, or None if more than bodies did."""
        old = self._items
        self.text, self.problem = text, problem
        self._items, self._index = None, _Index(text)
        changed = None if old is None else adopt_bodies(old, self.items)
        if old is not None and changed is not None:
            self._items = old
        return changed


class Listing(Mapping[str, bool]):
    """Each name in a folder, and whether it is a folder.

    It remembers what was asked of it. Looking for one Cargo.toml in a home folder must not make the analysis depend on
    everything else there.
    """

    def __init__(self, names: dict[str, bool]) -> None:
        self._names = names
        self._asked: set[str] = set()
        self._was_walked = False

    def __getitem__(self, name: str) -> bool:
        self._asked.add(name)
        return self._names[name]

    def __iter__(self) -> Iterator[str]:
        self._was_walked = True
        return iter(self._names)

    def items(self) -> ItemsView[str, bool]:
        """The inherited one would ask for each name, an editor's swap files too."""
        self._was_walked = True
        return self._names.items()

    def __len__(self) -> int:
        return len(self._names)

    def replace(self, names: dict[str, bool]) -> bool:
        """Whether that changes an answer which it gave."""
        differing, self._names = self._names.items() ^ names.items(), names
        if any(name in self._asked for name, _ in differing):
            return True
        return self._was_walked and any(is_folder or name.endswith(".rs") for name, is_folder in differing)


class Files:
    def __init__(self) -> None:
        self._files: dict[Path, File] = {}
        self._buffers: set[Path] = set()
        self._stamps: dict[Path, Stamp] = {}
        self._listings: dict[Path, Listing] = {}

    def get(self, path: Path) -> File:
        if path not in self._files:
            self._files[path] = File(path, *self._read(path))
        return self._files[path]

    def _read(self, path: Path) -> tuple[bytes, str | None]:
        stamp = self._stamps[path] = stamp_of(path)
        if stamp is None:
            return b"", "it does not exist"
        if not stat.S_ISREG(stamp[0]):
            return b"", "it is not a regular file"
        if problem := _size_problem(stamp[1]):
            return b"", problem
        try:
            text = path.read_bytes()
            text.decode()
        except OSError as error:
            return b"", str(error.strerror).lower()
        except UnicodeDecodeError:
            return b"", "it is not UTF-8"
        return text, None

    def listing(self, folder: Path) -> Listing:
        if folder not in self._listings:
            self._listings[folder] = Listing(self._list(folder))
        return self._listings[folder]

    def _list(self, folder: Path) -> dict[str, bool]:
        self._stamps[folder] = stamp_of(folder)
        try:
            names = {entry.name: _is_folder(entry) for entry in os.scandir(folder)}
        except (OSError, ValueError):
            names = {}
        names.update((path.name, False) for path in self._buffers if path.parent == folder)
        return dict(sorted(names.items()))

    def is_open(self, path: Path) -> bool:
        return path in self._buffers

    def is_file(self, path: Path) -> bool:
        return self.listing(path.parent).get(path.name) is False

    def set_buffer(self, path: Path, text: bytes | None) -> list[Item] | None:
        """Opens, changes or (with None) closes a buffer. Returns what `File.replace` does."""
        file, toggled = self.get(path), (text is None) == (path in self._buffers)
        if text is None:
            self._buffers.discard(path)
            file.outliner = None
            text, problem = self._read(path)
        else:
            self._buffers.add(path)
            file.outliner = file.outliner or Outliner()
            problem = _size_problem(len(text))
        changed = [] if (text, problem) == (file.text, file.problem) else file.replace(text, problem)
        return None if toggled and self._relist(path.parent) else changed

    def _relist(self, folder: Path) -> bool:
        return folder in self._listings and self._listings[folder].replace(self._list(folder))

    def poll(self) -> bool:
        """Takes in what changed on disk, and says whether anything did."""
        changed = False
        for path, stamp in list(self._stamps.items()):
            if path not in self._buffers and stamp_of(path) != stamp:
                changed |= self._relist(path)
                if (file := self._files.get(path)) and (fresh := self._read(path)) != (file.text, file.problem):
                    self._files[path] = File(path, *fresh)
                    changed = True
        return changed


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """The listing says so, except of a link, which may be broken or go in a circle."""
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()


def _size_problem(size: int) -> str | None:
    return f"it is larger than {MAX_FILE_BYTES // 1_000_000} MB" if size > MAX_FILE_BYTES else None

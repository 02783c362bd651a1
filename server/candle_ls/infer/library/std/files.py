"""Follows a literal file name to the builder that reads it. No file is opened here."""

import posixpath
import re

from ...domain.text import pieces_of
from ...domain.values import SourceFile, Struct, Sym, Value, ok
from ...interpreter.registry import Use, function, method

_REPOSITORY = "hf_hub::Repo"
_FILE_NAME = re.compile(r"[\w./-]+\.\w+")  # as against the separator of a list's `join`


@function("Path::new", "PathBuf::from")
@method("text file", "to_path_buf", "as_path", "as_slice", "as_bytes")
@function("BufReader::new", "Cursor::new")
def _same(use: Use, path: Value) -> Value:
    return path


@method("text untyped file", "join")
def _join(use: Use, folder: Value, name: Value) -> Value:
    is_surely_path = type(folder) is not Sym or folder.type is not None
    if type(name) is not str or not (is_surely_path or _FILE_NAME.fullmatch(name)):
        return NotImplemented
    return posixpath.join(folder, name) if type(folder) is str else SourceFile(name, is_whole=False, origin=folder)


@function("std::read", "std::read_to_string", "File::open")
def _open(use: Use, path: Value) -> Value:
    if type(path) in (str, SourceFile):
        return ok(SourceFile(path) if type(path) is str else path)
    ending = pieces_of(path)[-1]
    name = ending.rpartition("/")[2] if type(ending) is str and "/" in ending else ""
    return ok(SourceFile(name, is_whole=False, origin=path))


@function("hf_hub::Repo::model", "hf_hub::Repo::new", "hf_hub::Repo::with_revision")
def _repository(use: Use, name: Value, kind: Value = None, revision: Value = "main") -> Value:
    if type(name) is not str or type(revision) is not str:
        return NotImplemented
    return Struct(_REPOSITORY, "", ("source",), (f"hf://{name}@{revision}",))


@method("untyped", "model", "repo")
def _open_repository(use: Use, api: Value, name: Value) -> Value:
    if use.name == "repo":
        return name if type(name) is Struct and name.kind == _REPOSITORY else NotImplemented
    return (
        _repository(use, name)
        if type(name) is str and "hf-hub" in use.frame.code.module.crate.package.dependencies
        else NotImplemented
    )


@method(_REPOSITORY, "get", "download")
def _download(use: Use, repository: Struct, name: Value) -> Value:
    return ok(SourceFile(name, repository.values[0])) if type(name) is str else NotImplemented

"""Follows a literal file name to the builder that reads it. No file is opened here."""

import posixpath
import re

from ...domain.symbols import Symbol
from ...domain.text import pieces_of
from ...domain.values import UNIT, SourceFile, Struct, Value, ok
from ...interpreter.builtins import BuiltinCall
from ...interpreter.table import Builtins

BUILTINS = Builtins()
_REPOSITORY = "hf_hub::Repo"
_FILE_NAME = re.compile(r"[\w./-]+\.\w+")  # as against the separator of a list's `join`


@BUILTINS.function("Path::new", "PathBuf::from", "BufReader::new", "Cursor::new", takes="whole")
@BUILTINS.method("text file", "to_path_buf", "as_path")
@BUILTINS.method("file", "as_slice", "as_bytes", "as_str")
def _same(call: BuiltinCall, path: Value) -> Value:
    return path


@BUILTINS.method("text untyped file", "join")
def _join(call: BuiltinCall, folder: Value, name: Value) -> Value | None:
    is_surely_path = not isinstance(folder, Symbol) or folder.type is not None
    if not isinstance(name, str) or not (is_surely_path or _FILE_NAME.fullmatch(name)):
        return None
    return posixpath.join(folder, name) if isinstance(folder, str) else SourceFile(name, is_whole=False, origin=folder)


@BUILTINS.function("std::read", "std::read_to_string", "File::open")
def _open(call: BuiltinCall, path: Value) -> Value:
    if isinstance(path, (str, SourceFile)):
        return ok(SourceFile(path) if isinstance(path, str) else path)
    ending = pieces_of(path)[-1] if isinstance(path, Symbol) else ""
    name = ending.rpartition("/")[2] if isinstance(ending, str) and "/" in ending else ""
    return ok(SourceFile(name, is_whole=False, origin=path))


@BUILTINS.function("hf_hub::Repo::model", "hf_hub::Repo::new", "hf_hub::Repo::with_revision")
def _repository(call: BuiltinCall, name: Value, kind: Value = UNIT, revision: Value = "main") -> Value | None:
    if not isinstance(name, str) or not isinstance(revision, str):
        return None
    return Struct(_REPOSITORY, "", ("source",), (f"hf://{name}@{revision}",))


@BUILTINS.method("untyped", "model", "repo")
def _open_repository(call: BuiltinCall, api: Value, name: Value) -> Value | None:
    if call.name == "repo":
        return name if isinstance(name, Struct) and name.kind == _REPOSITORY else None
    return _repository(call, name) if "hf-hub" in call.frame.crate.package.dependencies else None


@BUILTINS.method(_REPOSITORY, "get", "download")
def _download(call: BuiltinCall, repository: Struct, name: Value) -> Value | None:
    return ok(SourceFile(name, str(repository.values[0]))) if isinstance(name, str) else None

"""The editor's open texts. pygls splits lines where LSP does not, so they are kept here."""

import os
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path

from ..syntax.text import Lines


@dataclass(frozen=True)
class Document:
    uri: str
    path: Path
    text: bytes
    version: int

    def changed(self, params: types.DidChangeTextDocumentParams, encoding: str) -> "Document":
        text = self.text
        for change in params.content_changes:
            start, end = 0, len(text)
            if isinstance(change, types.TextDocumentContentChangePartial):
                lines = Lines(text)
                start, end = sorted(
                    lines.offset(at.line, at.character, encoding) for at in (change.range.start, change.range.end)
                )
            text = text[:start] + encoded(change.text) + text[end:]
        return Document(self.uri, self.path, text, params.text_document.version)


def encoded(text: str) -> bytes:
    """A lone surrogate becomes a character of the same length in every encoding."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def path_of(uri: str) -> Path | None:
    """None for what is not a file, such as an unsaved buffer or a diff."""
    path = to_fs_path(uri.replace(";", "%3B"))
    return Path(os.path.realpath(path)) if path and "\0" not in path else None
